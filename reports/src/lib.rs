//! Renders jitscope's findings for terminals, browsers and other profilers.
//!
//! This crate computes nothing: it words, formats and draws what `jitscope-analysis` found. A page in [`pages`] is
//! worded once as a [`Document`], which [`terminal`] and [`html`] both draw. Names from a user's program stay text
//! in every format.

mod charts;
mod document;
pub mod export;
pub mod html;
pub mod json;
pub mod pages;
pub mod terminal;
mod text;
mod units;

pub use document::Document;
pub use text::printable;
