//! Dropping the records that will never be read again: dead blocks, and the contexts of stubs that have been compiled.

use jitscope_layout::Algorithm;

use super::Compiler;
use super::blocks::{BlockId, Callee, Side, SiteId, Target};
use super::store::{ContextId, Repacked};

/// The longest chain of bare jumps that is followed. A loop that does nothing is an endless one.
const LONGEST_CHAIN: usize = 16;

impl Compiler {
    /// Renumbers the blocks and sites, without those that are dead or only jump, and gives `held`'s new number. The
    /// code must be emitted again before any of it runs.
    pub(super) fn prune_blocks(&mut self, held: BlockId) -> BlockId {
        // These two layouts stand for compilers that leave dead code where it is.
        let keeps_dead = matches!(self.options.layout.algorithm, Algorithm::Paged | Algorithm::Lazy);
        let is_alive: Vec<bool> = self.blocks.ids().map(|id| self.is_alive(id)).collect();
        let destinations: Vec<BlockId> = self.blocks.ids().map(|id| self.destination(id)).collect();
        let is_kept = |id: BlockId| destinations[id.0 as usize] == id && (is_alive[id.0 as usize] || keeps_dead);
        let block_numbers = numbers(self.blocks.ids().map(is_kept));
        let site_numbers = numbers(self.blocks.sites.iter().map(|site| is_alive[site.block.0 as usize]));
        let block = |id: BlockId| BlockId(block_numbers[destinations[id.0 as usize].0 as usize]);
        let site = |id: SiteId| SiteId(site_numbers[id.0 as usize]);

        let blocks = &mut self.blocks;
        let is_live = |from: &SiteId| is_alive[blocks.sites[from.0 as usize].block.0 as usize];
        blocks.landings = blocks
            .landings
            .iter()
            .filter(|(from, _)| is_live(from))
            .map(|(&from, &to)| (site(from), block(to)))
            .collect();
        blocks.returns.retain(|id| is_alive[blocks.sites[id.0 as usize].block.0 as usize]);
        blocks.returns.iter_mut().for_each(|id| *id = site(*id));
        blocks.sites.retain(|site| is_alive[site.block.0 as usize]);
        for site in &mut blocks.sites {
            site.block = block(site.block);
            if let Callee::Block(copy) = &mut site.callee {
                *copy = block(*copy);
            }
        }
        let mut kept = blocks.ids().map(is_kept);
        blocks.blocks.retain(|_| kept.next().unwrap_or(true));
        for (from, side) in blocks.ids().flat_map(|id| [(id, Side::Next), (id, Side::Taken)]) {
            if let Some(Target::Block(to)) = blocks[from].exit(side) {
                blocks[from].set_exit(side, Target::Block(block(to)));
            }
        }
        blocks.first_counted = blocks.next_id().0;

        self.symbols.lines.retain(|&(id, ..)| is_alive[id.0 as usize] && is_kept(id));
        self.symbols.lines.iter_mut().for_each(|(id, ..)| *id = block(*id));
        self.entries.iter_mut().for_each(|entry| entry.block = entry.block.map(block));
        for unit in &mut self.units {
            unit.versions.iter_mut().for_each(|version| version.block = block(version.block));
        }
        block(held)
    }

    /// The block that does the work, if this one only jumps.
    fn destination(&self, start: BlockId) -> BlockId {
        let mut id = start;
        for _ in 0..LONGEST_CHAIN {
            let block = &self.blocks[id];
            match (block.size(), block.exit(Side::Taken), block.exit(Side::Next)) {
                (0, None, Some(Target::Block(next))) => id = next,
                _ => return id,
            }
        }
        start
    }

    /// Stores again, in the order in which they were made, just the contexts that something still refers to.
    pub(super) fn prune_contexts(&mut self) {
        let mut wanted: Vec<Vec<ContextId>> = vec![Vec::new(); self.units.len()];
        self.each_context(|unit, id| wanted[unit].push(*id));
        let repacked: Vec<Repacked> =
            (self.units.iter_mut().zip(wanted)).map(|(unit, wanted)| unit.contexts.repack(wanted)).collect();
        self.each_context(|unit, id| *id = repacked[unit].renumber(*id));
    }

    /// Visits every reference to a context, with the number of its unit.
    fn each_context(&mut self, mut visit: impl FnMut(usize, &mut ContextId)) {
        let blocks = &mut self.blocks;
        for block in blocks.blocks.iter_mut().filter(|block| self.units[block.unit().0 as usize].alive) {
            for side in [Side::Next, Side::Taken] {
                if let Some(Target::Stub(mut id)) = block.exit(side) {
                    visit(block.unit().0 as usize, &mut id);
                    block.set_exit(side, Target::Stub(id));
                }
            }
        }
        for site in &mut blocks.sites {
            site.context.iter_mut().for_each(|id| visit(blocks.blocks[site.block.0 as usize].unit().0 as usize, id));
        }
        for (number, unit) in self.units.iter_mut().enumerate() {
            unit.versions.iter_mut().for_each(|version| visit(number, &mut version.context));
        }
    }
}

/// For each item, and for the end, how many of those before it are kept.
fn numbers(kept: impl Iterator<Item = bool>) -> Vec<u32> {
    kept.chain([false]).scan(0, |count, kept| Some(std::mem::replace(count, *count + u32::from(kept)))).collect()
}
