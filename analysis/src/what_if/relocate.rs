//! Maps a trace through a placement: new addresses, inverted branches, and jumps added and dropped.
//!
//! One thing is left out: where a call ends a cell and the placement adds a jump after it, that jump is not replayed.

use std::sync::Arc;

use jitscope_layout::{PlacedBlock, Placement, Strategy};

use super::graph::{Rebuilt, id};
use super::{Piece, Plan};
use crate::Recording;
use crate::model::{Exit, Image, Span};

/// Where moved code is taken to lie: on a huge page's boundary, above all that Linux maps by default.
const BASE: u64 = 1 << 48;

pub(super) struct Relocated<'a> {
    pub code: &'a Rebuilt<'a>,
    pub placement: &'a Placement,
}

impl Relocated<'_> {
    fn placed(&self, cell: usize) -> &PlacedBlock {
        self.placement.get(id(cell)).expect("every cell is live")
    }

    /// Where the byte recorded at `address` of `cell` goes. A byte of the terminator goes to the body's end.
    fn moved(&self, cell: usize, address: u64) -> u64 {
        let placed = self.placed(cell);
        BASE + u64::from(placed.offset)
            + address.saturating_sub(self.code.cells[cell].addresses.start).min(placed.body.into())
    }

    pub fn addresses(&self) -> Vec<u64> {
        let blocks = self.code.blocks.iter().zip(&self.code.cells_of);
        blocks
            .map(|(block, cells)| cells.clone().next().map_or(block.address, |cell| self.moved(cell, block.address)))
            .collect()
    }

    pub fn image(&self, huge_pages: bool) -> Image {
        let mut image = Image::build(self.code.blocks.len(), |block, taken, spans| self.path(block, taken, spans));
        if huge_pages {
            image.huge = BASE..BASE + u64::from(self.placement.size);
        }
        image
    }

    fn path(&self, index: usize, taken: bool, spans: &mut Vec<Span>) {
        let (block, cells) = (&self.code.blocks[index], self.code.cells_of[index].clone());
        let Some(last) = cells.clone().next_back() else { return spans.push(Span::recorded(block, taken)) };
        let mut emit = |start: u64, end: u64, instructions: u16, exit| {
            if end > start || exit != Exit::Onward {
                spans.push(Span { address: start, bytes: (end - start).max(1) as u32, instructions, exit });
            }
        };
        let at = |offset: u32| BASE + u64::from(offset);

        // The trace does not say where instructions start, so cells share them out by size.
        let (mut instructions, mut address) = (block.instructions, block.address);
        for cell in cells.start..last {
            let (placed, end) = (self.placed(cell), self.code.cells[cell].addresses.end);
            let (start, body_end) = (self.moved(cell, address), at(placed.branch_offset()));
            let share = (u64::from(instructions - 1) * (body_end - start) / (block.end() - address)) as u16;
            match placed.jump {
                Some(_) => emit(start, at(placed.end()), share + 1, Exit::Direct),
                None => emit(start, body_end, share, Exit::Onward),
            }
            (instructions, address) = (instructions - share, end);
        }

        let (placed, start) = (self.placed(last), self.moved(last, address));
        if self.code.terminated_by(index).is_none() {
            return emit(start, self.moved(last, block.end()), instructions, Exit::of(block.terminator, taken));
        }
        match (placed.branch, placed.jump) {
            (Some(branch), _) if taken != branch.inverted => {
                emit(start, at(placed.jump_offset()), instructions, Exit::Taken)
            }
            (Some(_), jump) => {
                emit(start, at(placed.jump_offset()), instructions, Exit::NotTaken);
                if jump.is_some() {
                    emit(at(placed.jump_offset()), at(placed.end()), 1, Exit::Direct);
                }
            }
            (None, Some(_)) => emit(start, at(placed.end()), instructions, Exit::Direct),
            (None, None) => emit(start, at(placed.branch_offset()), instructions - 1, Exit::Onward),
        }
    }

    /// The placement, in terms of the recorded code that ran. Neighbours that stay neighbours are one piece.
    pub fn plan(&self, recording: &Recording, strategy: Strategy) -> Plan {
        let Rebuilt { cells, cells_of, regions, .. } = self.code;
        let mut ran = vec![false; cells.len()];
        cells_of.iter().for_each(|cells| ran[cells.clone()].fill(true));
        let mut names: Vec<Option<Arc<str>>> = vec![None; regions.len()];
        let mut order: Vec<Piece> = Vec::new();
        let mut previous = None;
        for (block, placed) in self.placement.iter() {
            let index = block.index();
            let Some(cell) = cells.get(index).filter(|_| ran[index]) else {
                previous = None;
                continue;
            };
            let (address, size) = (cell.addresses.start, (cell.addresses.end - cell.addresses.start) as u32);
            let (region, hot) = (&regions[cell.region], placed.offset < self.placement.cold.start);
            match order.last_mut() {
                Some(piece) if previous == Some((address, cell.region, hot)) => piece.size += size,
                _ => {
                    let name = names[cell.region]
                        .get_or_insert_with(|| recording.functions[region.function].name.as_str().into());
                    let function_offset = address - region.addresses.start;
                    order.push(Piece {
                        function: name.clone(),
                        address,
                        function_offset,
                        size,
                        offset: placed.offset,
                        hot,
                    });
                }
            }
            previous = Some((cell.addresses.end, cell.region, hot));
        }
        let Placement { hot, cold, .. } = self.placement;
        Plan { layout: strategy.to_string(), base: BASE, hot: hot.clone(), cold: cold.clone(), order }
    }
}
