//! Emitting all live code again, without counters, where the chosen strategy puts it.
//!
//! New code burns one unit of fuel at each counter, and when the fuel runs out it is laid out with all the rest. So the
//! moment depends on counts alone, and is the same under every strategy. Block bodies are copied unchanged. Every frame
//! on the stack is stopped at a call or at a counter, and carries on in the copy.

use std::ops::Range;
use std::time::Instant;

use jitscope_layout::{self as layout, PlacedBlock, Placement, Width};

use super::Compiler;
use super::assembler::{JUMP, branch_opcode};
use super::blocks::{BlockId, Branch, SiteId};
use super::entry::Convention;
use super::lir::Cond;
use super::memory::{Address, HUGE_PAGE, PAGE};
use super::profile::{Node, Profile};
use crate::clock;
use crate::stats::CodeRange;

/// The fuel for the first layout. It doubles with each, up to a limit, so that a program settles.
const FIRST_FUEL: i64 = 40_000;
const MOST_DOUBLINGS: u64 = 7;
/// Laying out takes time in proportion to the number of blocks, so the fuel grows with it.
const FUEL_PER_BLOCK: i64 = 40;
const STRESS_FUEL: i64 = 60;

/// No-ops of each length that padding is made of.
const NO_OPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

impl Compiler {
    pub(super) fn fuel_per_block(&self) -> i64 {
        if self.options.stress { 0 } else { FUEL_PER_BLOCK }
    }

    pub(super) fn refuel(&mut self) {
        let blocks = self.blocks.ids().filter(|&id| self.is_alive(id)).count() as i64;
        self.fuel = if self.options.stress {
            STRESS_FUEL + blocks / 8
        } else {
            (FIRST_FUEL << self.stats.relayouts.min(MOST_DOUBLINGS)) + blocks * FUEL_PER_BLOCK
        };
    }

    /// Called from a counter, whose block goes on in the new code.
    pub(super) fn relayout(&mut self) {
        let started = Instant::now();
        let frames = self.frames();
        let mut counted = self.blocks.ids().skip(self.blocks.first_counted as usize);
        let interrupted =
            counted.find(|&id| self.blocks[id].role().is_counted() && self.blocks[id].address == frames[0].1);
        self.read_counters();
        self.clear_counters();
        let interrupted = self.prune_blocks(interrupted.expect("a counter comes just before its block"));
        self.prune_contexts();
        let site_of = |&(frame, returning)| Some((frame, self.blocks.site_returning_to(returning)?));
        let waiting: Vec<_> = frames.iter().skip(1).filter_map(site_of).collect();

        let profile = self.profile();
        let placement = self.plan(&profile.graph);
        let base = self.make_room(&placement);
        self.emit(&profile, &placement, base);
        self.relink();
        frames[0].0.set_return_address(self.memory.absolute(self.blocks[interrupted].address));
        for (frame, site) in waiting {
            frame.set_return_address(self.memory.absolute(self.blocks.return_address(site)));
        }
        self.announce_placement(&profile, &placement, base);
        self.settle(base / PAGE * PAGE..(base + placement.size).next_multiple_of(PAGE));
        self.record_placement(&profile, &placement);
        self.stats.relayout_seconds += started.elapsed().as_secs_f64();
        self.stats.steady_from_nanoseconds = Some(clock::nanoseconds(libc::CLOCK_MONOTONIC));
        self.steady_from_seconds = Some(clock::seconds(libc::CLOCK_THREAD_CPUTIME_ID));
    }

    fn clear_counters(&mut self) {
        let used = self.blocks.next_id().0 - self.blocks.first_counted;
        self.memory.release(self.memory.counter_address(0)..self.memory.counter_address(used) + PAGE);
    }

    fn plan(&self, graph: &layout::Graph) -> Placement {
        let align = self.options.align;
        let options = layout::Options { function_alignment: align, loop_alignment: align, ..Default::default() };
        let placement =
            layout::plan_with(graph, self.options.layout, &options).unwrap_or_else(|_| self.memory.exhausted());
        if self.options.stress {
            layout::check(graph, &placement).expect("a placement keeps the control flow");
        }
        placement
    }

    /// The address for a placement: after the code in use, or back at the start when half the region is used up.
    fn make_room(&mut self, placement: &Placement) -> Address {
        let alignment = if placement.huge_pages { HUGE_PAGE } else { PAGE };
        let shift = self.options.code_offset.next_multiple_of(self.options.align.max(placement.alignment));
        let size = placement
            .size
            .saturating_add(shift)
            .checked_next_multiple_of(alignment)
            .unwrap_or_else(|| self.memory.exhausted());
        let first = self.shims.end.next_multiple_of(alignment);
        let wraps = self.in_use.end > self.memory.capacity() / 2 && size < self.in_use.start.saturating_sub(first) / 2;
        let start = if wraps { first } else { self.in_use.end.next_multiple_of(alignment) };
        if size > self.memory.capacity().saturating_sub(start) {
            self.memory.exhausted();
        }
        if placement.huge_pages {
            self.memory.use_huge_pages(start..start + size);
        }
        self.memory.fill_with_traps(start + shift..start + shift + placement.size);
        start + shift
    }

    fn emit(&mut self, profile: &Profile, placement: &Placement, base: Address) {
        let address_of = |place| placement.get(place).map(|placed| base + placed.offset);
        for (place, placed) in placement.iter() {
            match profile.nodes[place.index()] {
                Node::Stub(edge) => self.write_stub(base + placed.offset, edge),
                Node::Block(id) if self.is_alive(id) => {
                    self.memory.copy(self.blocks[id].body(), base + placed.offset);
                    self.emit_exits(id, placed, base, |target| {
                        address_of(target).expect("a branch leads to a placed block")
                    });
                }
                Node::Block(_) => {}
            }
        }
        for id in self.blocks.ids() {
            self.blocks[id].address = address_of(profile.places[id.0 as usize]).unwrap_or(0);
        }
    }

    fn emit_exits(
        &mut self,
        id: BlockId,
        placed: &PlacedBlock,
        base: Address,
        address_of: impl Fn(layout::BlockId) -> Address,
    ) {
        let block = &mut self.blocks[id];
        let (bytes, inverted) = placed.branch.map_or((0, false), |branch| (branch.size(), branch.inverted));
        let cond = block.branch().cond;
        block.set_branch(Branch { cond, bytes, inverted });
        let cond = if inverted { cond.negated() } else { cond };
        if let Some(branch) = placed.branch {
            self.write_branch(base + placed.branch_offset(), Some(cond), branch.width, address_of(branch.target));
        }
        if let Some(jump) = placed.jump {
            self.write_branch(base + placed.jump_offset(), None, jump.width, address_of(jump.target));
        }
        let (mut at, end) = (base + placed.end() - placed.padding, base + placed.end());
        while at < end {
            let no_op = NO_OPS[((end - at) as usize).min(NO_OPS.len()) - 1];
            self.memory.write(at, no_op);
            at += no_op.len() as u32;
        }
    }

    fn write_branch(&mut self, at: Address, cond: Option<Cond>, width: Width, target: Address) {
        if width == Width::Rel8 {
            return self
                .memory
                .write(at, &[cond.map_or(0xeb, |cond| 0x70 + cond.0), target.wrapping_sub(at + 2) as u8]);
        }
        let conditional = cond.map(branch_opcode);
        let opcode = conditional.as_ref().map_or(&[JUMP][..], |opcode| opcode);
        self.memory.write(at, opcode);
        self.memory.link(at + opcode.len() as u32 + 4, target);
    }

    /// Points every call and entry at the new code.
    fn relink(&mut self) {
        (0..self.blocks.sites.len() as u32).for_each(|id| self.link_site(SiteId(id)));
        let mut returns = std::mem::take(&mut self.blocks.returns);
        returns.sort_unstable_by_key(|&id| self.blocks.return_address(id));
        self.blocks.returns = returns;
        self.landing_addresses.clear();
        for entry in
            self.entries.iter().filter(|entry| entry.convention == Convention::Registers && entry.types.is_empty())
        {
            if let Some(block) = entry.block {
                entry.code.compiled.entry.set(self.memory.absolute(self.blocks[block].address));
            }
        }
    }

    fn announce_placement(&mut self, profile: &Profile, placement: &Placement, base: Address) {
        let graph = &profile.graph;
        let is_adjacent = |&a: &layout::BlockId, &b: &layout::BlockId| {
            let gap = placement.get(a).zip(placement.get(b)).map_or(0, |(a, b)| b.offset - a.end());
            graph[a].function == graph[b].function && gap < layout::LINE
        };
        for run in placement.order.chunk_by(is_adjacent).filter(|run| graph[run[0]].live) {
            let (Some(first), Some(last)) = (placement.get(run[0]), placement.get(run[run.len() - 1])) else {
                continue;
            };
            let blocks = run
                .iter()
                .filter_map(|place| if let Node::Block(id) = profile.nodes[place.index()] { Some(id) } else { None });
            self.announce(
                super::unit::UnitId(graph[run[0]].function.0),
                base + first.offset..base + last.end(),
                blocks,
            );
        }
    }

    /// Gives back the old code and what was needed only while the program was warming up.
    fn settle(&mut self, in_use: Range<Address>) {
        let old = std::mem::replace(&mut self.in_use, in_use);
        self.memory.release(old.start..old.end.next_multiple_of(PAGE));
        self.blocks.shrink();
        self.dependents.settle(|unit| self.units[unit.0 as usize].alive);
        self.units.iter_mut().for_each(|unit| unit.versions.shrink_to_fit());
        self.seen.iter().for_each(|code| code.forget_flow());
        self.stats.relayouts += 1;
        self.refuel();
    }

    fn record_placement(&mut self, profile: &Profile, placement: &Placement) {
        self.stats.code_map.clear();
        for (place, placed) in placement.iter().filter(|(place, _)| profile.graph[*place].live) {
            let (offset, bytes, hot) =
                (placed.offset.into(), u64::from(placed.end() - placed.offset), profile.graph[place].count > 0);
            match self.stats.code_map.last_mut() {
                Some(last) if last.hot == hot && last.offset + last.bytes == offset => last.bytes += bytes,
                _ if bytes > 0 => self.stats.code_map.push(CodeRange { offset, bytes, hot }),
                _ => {}
            }
        }
    }
}
