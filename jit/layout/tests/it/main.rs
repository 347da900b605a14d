//! The planner against its checker, and the checker against damaged plans.

mod checker;
mod generate;
mod properties;
mod strategies;
