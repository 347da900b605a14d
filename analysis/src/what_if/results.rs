//! What a what-if finds. Everything here is predicted: a real trace under layouts that never ran.

use std::ops::Range;

use jitscope_layout::Strategy;
use serde::Serialize;

use crate::model::{Estimate, Frontend};

/// Layouts compared with the one that a recording ran with.
#[derive(Clone, Debug, PartialEq)]
pub struct WhatIf {
    /// The recorded layout, on the part of the trace that the others are scored on.
    pub recorded: Frontend,
    /// The speed-up that a perfect frontend would give.
    pub ceiling: Estimate,
    /// The share of executed instructions that lie in code that was free to move.
    pub movable_share: f64,
    /// For each block of the trace, whether it ran in a burst that was planned or scored on. No other block moves.
    pub replayed: Vec<bool>,
    /// In the order asked for.
    pub layouts: Vec<Prediction>,
}

/// One layout's outcome, for the whole program.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    pub strategy: Strategy,
    /// Recorded time over predicted time.
    pub speedup: Estimate,
    /// False if the gain is under 2%, or its interval includes none.
    pub worth_it: bool,
    pub frontend: Frontend,
    /// The new address of each block of the trace; its old one if it did not move.
    pub addresses: Vec<u64>,
    /// If it was asked for.
    pub plan: Option<Plan>,
}

/// A layout, in the form in which it is exported.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Plan {
    pub layout: String,
    /// The made-up address that offsets count from in [`Prediction::addresses`].
    pub base: u64,
    /// Offsets.
    pub hot: Range<u32>,
    pub cold: Range<u32>,
    /// The moved code, by rising offset. Bytes that never ran in those bursts are not listed; they are cold.
    pub order: Vec<Piece>,
}

/// Code that stays contiguous.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Piece {
    /// The function's name.
    pub function: std::sync::Arc<str>,
    /// Where the code was recorded.
    pub address: u64,
    /// How far that is from the start of its function.
    pub function_offset: u64,
    /// Its bytes as recorded.
    pub size: u32,
    /// Where it goes.
    pub offset: u32,
    pub hot: bool,
}
