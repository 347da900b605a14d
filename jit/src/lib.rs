//! A basic-block-versioning JIT for a subset of Python, with selectable code layouts.
