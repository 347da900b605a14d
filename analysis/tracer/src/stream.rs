//! What the tracer tells its caller.

use serde::{Deserialize, Serialize};

/// How a basic block ends. Recordings store this type, so add variants only at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Terminator {
    /// No branch: the block was cut by its length, a system call or a signal.
    FallThrough,
    /// A conditional branch.
    Branch { target: u64 },
    /// A direct jump.
    Jump { target: u64 },
    /// A direct call.
    Call { target: u64 },
    /// A jump through a register or memory.
    IndirectJump,
    /// A call through a register or memory.
    IndirectCall,
    /// A near return.
    Return,
}
