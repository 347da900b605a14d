//! The tracer on real processes. The programs are compiled with the system's C compiler.
#![allow(unsafe_code)]

mod deaths;
mod generate;
mod hazards;
mod stepping;
mod support;
