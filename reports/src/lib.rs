//! Renders jitscope's findings for terminals, browsers and other profilers.
