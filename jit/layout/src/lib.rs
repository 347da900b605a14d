//! Plans where a JIT's basic blocks go, and proves that the plan keeps the control flow.
//!
//! The caller supplies a [`Graph`]: block sizes, owners, terminators and counts. [`plan`] returns a
//! [`Placement`]: each block's offset and the branches that end it. [`check`] proves a placement right without
//! trusting the planner. The crate never sees machine code; all it knows of x86-64 is the size of its branches.
//! The same graph, strategy and options always give the same placement.
//!
//! ```
#![doc = include_str!("../examples/diamond.rs")]
//! ```

mod checker;
mod cost;
mod graph;
mod options;
mod order;
mod place;
mod placement;
mod strategy;

pub use checker::{Violation, check};
pub use graph::{Block, BlockId, Call, Edge, Encoding, Function, FunctionId, Graph, Role, Terminator};
pub use options::{Costs, Options};
pub use placement::{Branch, Jump, PlacedBlock, Placement, Width};
pub use strategy::{Algorithm, Strategy, UnknownStrategy};

/// Bytes in a page. A placement's alignments hold if it is emitted at a multiple of this.
pub const PAGE: u32 = 4096;
/// Bytes in a cache line.
pub const LINE: u32 = 64;

/// Why a graph cannot be planned.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlanError {
    #[error("the graph refers to {0}, which it does not hold")]
    MissingBlock(BlockId),
    #[error("{0} belongs to a function that the graph does not hold")]
    MissingFunction(BlockId),
    #[error("an alignment of {0} bytes is not a power of two up to {PAGE}")]
    BadAlignment(u32),
    #[error("the code would span over 2 GiB, which a 32-bit branch cannot cross; plan fewer functions at once")]
    TooLarge,
}

/// Plans `graph` with the default [`Options`].
pub fn plan(graph: &Graph, strategy: Strategy) -> Result<Placement, PlanError> {
    plan_with(graph, strategy, &Options::default())
}

/// Plans `graph` with the given alignments, seed and costs.
pub fn plan_with(graph: &Graph, strategy: Strategy, options: &Options) -> Result<Placement, PlanError> {
    graph.validate()?;
    options.validate()?;
    let order = order::choose(graph, strategy.algorithm, options)?;
    let placement = place::place(graph, &order, options)?;
    Ok(Placement { huge_pages: strategy.huge_pages, ..placement })
}
