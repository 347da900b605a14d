//! A trace's blocks as one layout has them: for each way through each block, the bytes that the CPU fetches.

use std::ops::Range;

use super::{LINE, Step};
use crate::trace::{Block, Terminator};

/// How a [`Span`] ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// With no branch.
    Onward,
    /// In a conditional branch, not taken.
    NotTaken,
    /// In a conditional branch, taken.
    Taken,
    /// In a direct jump or call.
    Direct,
    Indirect,
    Return,
}

impl Exit {
    /// The exit of a block as recorded. `taken` matters only to a conditional branch.
    pub fn of(terminator: Terminator, taken: bool) -> Self {
        match terminator {
            Terminator::FallThrough => Self::Onward,
            Terminator::Branch { .. } if taken => Self::Taken,
            Terminator::Branch { .. } => Self::NotTaken,
            Terminator::Jump { .. } | Terminator::Call { .. } => Self::Direct,
            Terminator::IndirectJump | Terminator::IndirectCall => Self::Indirect,
            Terminator::Return => Self::Return,
        }
    }

    pub fn is_taken(self) -> bool {
        !matches!(self, Self::Onward | Self::NotTaken)
    }
}

/// Consecutive instructions, of which only the last can be a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub address: u64,
    /// Never zero.
    pub bytes: u32,
    pub instructions: u16,
    pub exit: Exit,
}

impl Span {
    pub fn recorded(block: &Block, taken: bool) -> Self {
        let exit = Exit::of(block.terminator, taken);
        Self { address: block.address, bytes: block.code.len() as u32, instructions: block.instructions, exit }
    }

    /// How many cache lines it touches.
    pub fn lines(&self) -> usize {
        (self.address % LINE + u64::from(self.bytes)).div_ceil(LINE) as usize
    }
}

pub(crate) struct Image {
    spans: Vec<Span>,
    /// Where each path's spans start, by [`Step::path`], and then where the last ends.
    starts: Vec<u32>,
    /// The addresses that lie on huge pages.
    pub huge: Range<u64>,
}

impl Image {
    /// The layout that the trace ran with.
    pub fn recorded(blocks: &[Block]) -> Self {
        Self::build(blocks.len(), |block, taken, spans| spans.push(Span::recorded(&blocks[block], taken)))
    }

    /// Asks `path` to append the spans of each block, with its branch not taken and then taken.
    pub fn build(blocks: usize, mut path: impl FnMut(usize, bool, &mut Vec<Span>)) -> Self {
        let (mut spans, mut starts) = (Vec::with_capacity(2 * blocks), vec![0]);
        for index in 0..2 * blocks {
            path(index / 2, index % 2 == 1, &mut spans);
            starts.push(spans.len() as u32);
        }
        Self { spans, starts, huge: 0..0 }
    }

    /// The same, with the blocks that `moves` picks lying `bytes` higher.
    pub fn shifted(&self, bytes: u64, moves: impl Fn(usize) -> bool) -> Self {
        let mut spans = self.spans.clone();
        for (_, &[start, end]) in self.starts.array_windows().enumerate().filter(|(path, _)| moves(path / 2)) {
            spans[start as usize..end as usize].iter_mut().for_each(|span| span.address += bytes);
        }
        Self { spans, starts: self.starts.clone(), huge: self.huge.clone() }
    }

    pub fn spans(&self, step: Step) -> &[Span] {
        &self.spans[self.starts[step.path()] as usize..self.starts[step.path() + 1] as usize]
    }
}
