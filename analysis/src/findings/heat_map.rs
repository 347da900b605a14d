//! Pictures of an address space: a row of equal cells, each with a shade.
//!
//! Code lies in a few regions far apart, so long empty stretches are left out.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::placement::{pages, union};
use crate::Recording;
use crate::experiment::CodeRange;
use crate::model::{Counts, LINE};

#[derive(Clone, Debug)]
pub struct HeatMap {
    pub shading: Shading,
    /// A power of two.
    pub cell_bytes: u64,
    /// In order of address. Zero is an empty cell, and [`HeatMap::SHADES`] less one the darkest.
    pub cells: Vec<u8>,
    /// The distinct bytes shown.
    pub bytes: u64,
    /// The pages that they touch.
    pub pages: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shading {
    /// By the hottest block in the cell, from the last 0.1% of instructions to the first 50%.
    Heat,
    /// By how much of the cell holds code, in fifths.
    Fill,
    /// Cold code alone, and then by how much of the cell holds hot code, in quarters.
    HotFill,
}

/// Ranges of addresses with their heat, by rising start.
pub(super) struct Spread(Vec<(Range<u64>, u8)>);

const MOST_CELLS: u64 = 128 * 16;
/// Longer gaps shrink to this many cells.
const LONGEST_GAP: u64 = 32;
/// The share of instructions in hotter blocks than those of each shade, darkest first.
const HOTTER_SHARES: [f64; 4] = [0.5, 0.9, 0.99, 0.999];

impl Spread {
    /// The generated code that ran in the busiest process, or all its code if none was generated or `native_too`.
    /// Only the `shown` blocks count, and `addresses` moves them.
    pub fn of(
        recording: &Recording,
        counts: &[Counts],
        shown: &[bool],
        addresses: Option<&[u64]>,
        native_too: bool,
    ) -> Self {
        let blocks = recording.trace.iter().flat_map(|trace| trace.blocks.iter());
        let mut blocks: Vec<_> = (blocks.zip(counts).zip(&recording.block_frames).enumerate())
            .filter(|&(index, ((_, counts), _))| shown[index] && counts.instructions > 0)
            .map(|(index, ((block, counts), &frame))| {
                let kind = recording.functions[recording.frames[frame].function].kind;
                let start = addresses.map_or(block.address, |addresses| addresses[index]);
                ((native_too || kind.is_generated(), block.pid), start, block, counts.instructions)
            })
            .collect();
        let mut work: FxHashMap<(bool, u32), u64> = FxHashMap::default();
        for &(place, .., instructions) in &blocks {
            *work.entry(place).or_default() += instructions;
        }
        let busiest = work.into_iter().max_by_key(|&((generated, pid), instructions)| (generated, instructions, pid));
        let Some((busiest, whole)) = busiest else { return Self(Vec::new()) };
        blocks.retain(|&(place, ..)| place == busiest);
        blocks.sort_by_key(|&(.., block, instructions)| Reverse(instructions / u64::from(block.instructions)));

        let mut hotter = 0;
        let shade = |(_, start, block, instructions): (_, u64, &crate::trace::Block, u64)| {
            let cooler = HOTTER_SHARES.iter().filter(|&&share| hotter as f64 >= share * whole as f64).count();
            hotter += instructions;
            (start..start.saturating_add(block.code.len() as u64), (HeatMap::SHADES - 1 - cooler) as u8)
        };
        let mut ranges: Vec<_> = blocks.into_iter().map(shade).collect();
        ranges.sort_by_key(|(range, _)| range.start);
        Self(ranges)
    }

    fn covered(&self) -> Vec<Range<u64>> {
        union(self.0.iter().map(|(range, _)| range.clone()))
    }
}

impl HeatMap {
    pub const SHADES: usize = HOTTER_SHARES.len() + 2;

    /// Maps of heat whose cells are all the same size, so that they can be compared.
    pub(super) fn to_one_scale(spreads: &[Spread]) -> Vec<Self> {
        let covered: Vec<_> = spreads.iter().map(Spread::covered).collect();
        let cell_bytes = covered.iter().map(|ranges| cell_size(ranges)).max().unwrap_or(LINE);
        let map = |(spread, covered): (&Spread, &Vec<_>)| {
            let mut map = Self::empty(Shading::Heat, cell_bytes, covered);
            let mut cursor = Cursor::new(cell_bytes);
            for (range, shade) in &spread.0 {
                for cell in &mut map.cells[cursor.cells(range)] {
                    *cell = (*cell).max(*shade);
                }
            }
            map
        };
        spreads.iter().zip(&covered).map(map).collect()
    }

    /// A map of how full the address space is. The ranges rise and do not overlap.
    pub(super) fn of_fill(covered: &[Range<u64>]) -> Self {
        let mut map = Self::empty(Shading::Fill, cell_size(covered), covered);
        map.shade_by_fill(covered.iter().map(|range| (range.clone(), true)), 0);
        map
    }

    /// Maps of our JIT's own placements, to one scale.
    pub(super) fn of_hot_and_cold(placements: &[&[CodeRange]]) -> Vec<Self> {
        let range = |code: &CodeRange| code.offset..code.offset + code.bytes;
        let covered: Vec<_> = placements.iter().map(|placement| union(placement.iter().map(range))).collect();
        let cell_bytes = covered.iter().map(|ranges| cell_size(ranges)).max().unwrap_or(LINE);
        let map = |(placement, covered): (&&[CodeRange], &Vec<_>)| {
            let mut map = Self::empty(Shading::HotFill, cell_bytes, covered);
            map.shade_by_fill(placement.iter().filter(|code| code.bytes > 0).map(|code| (range(code), code.hot)), 1);
            map
        };
        placements.iter().zip(&covered).map(map).collect()
    }

    /// Gives `base` to each cell that a range touches, and darkens it by how much the flagged ranges fill it.
    fn shade_by_fill(&mut self, ranges: impl Iterator<Item = (Range<u64>, bool)>, base: u8) {
        let size = self.cell_bytes;
        let mut filled: Vec<Option<u64>> = vec![None; self.cells.len()];
        let mut cursor = Cursor::new(size);
        for (range, counts) in ranges {
            for (bytes, cell) in filled[cursor.cells(&range)].iter_mut().zip(range.start / size..) {
                let overlap = (range.end - cell * size).min(size) - range.start.saturating_sub(cell * size);
                *bytes.get_or_insert(0) += if counts { overlap } else { 0 };
            }
        }
        let steps = f64::from(Self::SHADES as u8 - 1 - base);
        let shade = |bytes: u64| base + ((bytes as f64 / size as f64).min(1.0) * steps).ceil() as u8;
        self.cells = filled.into_iter().map(|bytes| bytes.map_or(0, shade)).collect();
    }

    fn empty(shading: Shading, cell_bytes: u64, covered: &[Range<u64>]) -> Self {
        let cells = vec![0; cell_count(covered, cell_bytes) as usize];
        let bytes = covered.iter().map(|range| range.end - range.start).sum();
        Self { shading, cell_bytes, cells, bytes, pages: pages(covered) }
    }
}

fn cell_size(covered: &[Range<u64>]) -> u64 {
    let sizes = (LINE.ilog2()..u64::BITS).map(|power| 1 << power);
    sizes.into_iter().find(|&size| cell_count(covered, size) <= MOST_CELLS).unwrap_or(1 << 63)
}

fn cell_count(covered: &[Range<u64>], cell_bytes: u64) -> u64 {
    let mut cursor = Cursor::new(cell_bytes);
    covered.iter().map(|range| cursor.cells(range).end as u64).last().unwrap_or(0)
}

/// Turns ranges of addresses, by rising start, into ranges of cells.
struct Cursor {
    cell_bytes: u64,
    /// Cells left out so far.
    skipped: u64,
    /// The cell after the last with code, counted from address zero.
    end: Option<u64>,
}

impl Cursor {
    fn new(cell_bytes: u64) -> Self {
        Self { cell_bytes, skipped: 0, end: None }
    }

    fn cells(&mut self, range: &Range<u64>) -> Range<usize> {
        let (first, end) = (range.start / self.cell_bytes, range.end.div_ceil(self.cell_bytes));
        self.skipped += first.saturating_sub(self.end.map_or(0, |end| end + LONGEST_GAP));
        self.end = self.end.max(Some(end));
        (first - self.skipped) as usize..(end - self.skipped) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_gaps_shrink_and_short_ones_stay() {
        let map = HeatMap::of_fill(&[0x1000..0x1040, 0x1080..0x1090, 1 << 40..(1 << 40) + 96]);
        let gap = [0; LONGEST_GAP as usize];
        assert_eq!(map.cells, [&[5, 0, 2], &gap[..], &[5, 3]].concat());
        assert_eq!((map.cell_bytes, map.bytes, map.pages), (64, 176, 2));
    }

    #[test]
    fn a_range_over_all_memory_still_fits() {
        assert!(HeatMap::of_fill(std::slice::from_ref(&(0..u64::MAX))).cells.len() <= MOST_CELLS as usize);
    }

    #[test]
    fn maps_share_the_scale_of_the_widest() {
        let strewn = Spread((0..4096).map(|page| (page * 4096..page * 4096 + 64, 5)).collect());
        let maps = HeatMap::to_one_scale(&[strewn, Spread(vec![(0..4096 * 64, 5)])]);
        assert_eq!(maps[0].cell_bytes, maps[1].cell_bytes);
        assert_eq!(maps[0].cells.len(), 64 * maps[1].cells.len());
    }
}
