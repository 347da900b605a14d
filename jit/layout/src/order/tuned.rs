//! Searches for the order with the least estimated cost (see [`crate::cost`]).
//!
//! The search starts from `ext-tsp` and tries one change at a time, keeping each that lowers the estimate:
//!
//! 1. Chains built on what each edge would cost if taken. Where the BTB overflows, a lukewarm edge costs more than its
//!    count suggests, since it is the one evicted.
//! 2. The split between hot and cold moved to either side.
//! 3. Chains in the order first run, and by density, in place of call-chain clusters.
//! 4. Chains aligned where the fetches saved outweigh the bytes lost.

use super::heat::{self, Tiers};
use super::{Chain, Order, by_function, cluster, cold_order, ext_tsp};
use crate::cost::{self, Estimate};
use crate::place::place;
use crate::{Graph, LINE, Options, Placement, PlanError, Terminator};

/// A change must gain this share, since the estimate is no finer.
const MIN_GAIN: f64 = 0.001;

struct Candidate {
    order: Order,
    placement: Placement,
    cost: Estimate,
}

struct Search<'a> {
    graph: &'a Graph,
    options: &'a Options,
    best: Candidate,
}

impl Candidate {
    fn new(graph: &Graph, options: &Options, order: Order) -> Result<Self, PlanError> {
        let placement = place(graph, &order, options)?;
        Ok(Self { cost: cost::estimate(graph, &placement, &options.costs), placement, order })
    }
}

pub(super) fn search(graph: &Graph, kept: &[crate::BlockId], options: &Options) -> Result<Order, PlanError> {
    let mut tiers = Tiers::new(graph, kept, heat::RARE);
    let mut chains = ext_tsp::chains(graph, &tiers.hot, |count| count);
    let mut cold = cold_order(graph, &tiers);
    let clustered =
        |chains: &[Chain], cold: &Chain| Order::new(cluster::by_calls(graph, chains.to_vec()).concat(), cold.clone());
    let mut search = Search { graph, options, best: Candidate::new(graph, options, clustered(&chains, &cold))? };

    let (costs, btb_time) = (&options.costs, search.best.cost.btb_time);
    let price = |count: f64| count * (costs.taken_branch + costs.btb_miss * cost::miss_chance(count, btb_time));
    for rare in [heat::RARE, heat::RARE / 8, u64::MAX] {
        let other = Tiers::new(graph, kept, rare);
        if other.hot == tiers.hot && (rare != heat::RARE || btb_time.is_infinite()) {
            continue;
        }
        let (other_chains, other_cold) = (ext_tsp::chains(graph, &other.hot, price), cold_order(graph, &other));
        if search.offer(clustered(&other_chains, &other_cold)) {
            (tiers, chains, cold) = (other, other_chains, other_cold);
        }
    }

    search.offer(Order::new(by_function(graph, &chains).concat(), cold.clone()));
    search.offer(Order::new(cluster::by_density(graph, chains).concat(), cold));
    search.offer(search.aligned());
    Ok(search.best.order)
}

impl Search<'_> {
    /// Keeps `order` if it is better, and says so.
    fn offer(&mut self, order: Order) -> bool {
        let better = |candidate: &Candidate| candidate.cost.total < self.best.cost.total * (1.0 - MIN_GAIN);
        let candidate = Candidate::new(self.graph, self.options, order).ok().filter(better);
        candidate.map(|candidate| self.best = candidate).is_some()
    }

    /// The best order, with each hot run of blocks that nothing falls into moved up to the boundary that suits it.
    fn aligned(&self) -> Order {
        let Candidate { order, placement, cost } = &self.best;
        let byte_price = cost.misses / f64::from(placement.hot.end.max(1));
        let hot: Vec<_> =
            placement.iter().take(order.cold_start).map(|(id, placed)| (&self.graph[id], placed)).collect();
        let mut aligned = order.clone();
        let (mut position, mut offset) = (0, 0u32);
        for run in hot.split_inclusive(|(block, placed)| placed.jump.is_some() || block.terminator == Terminator::None)
        {
            let (start, end) = (run[0].1.offset, run[run.len() - 1].1.end());
            let price = |alignment: u32| {
                let at = offset.next_multiple_of(alignment);
                // The line that holds the byte before this one, or the first if the run starts here.
                let line = |boundary: u32| (at + (boundary - start).saturating_sub(1)) / LINE;
                let crossings = |(block, placed): &(&crate::Block, &crate::PlacedBlock)| {
                    block.count as f64 * f64::from(line(placed.end()) - line(placed.offset))
                };
                self.options.costs.line_fetch * run.iter().map(crossings).sum::<f64>()
                    + byte_price * f64::from(at - offset)
            };
            let choices = [1, LINE / 4, LINE / 2, LINE].map(|alignment| (price(alignment), alignment));
            let alignment = choices.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |best| best.1);
            aligned.alignments[position] = alignment;
            (position, offset) = (
                position + run.len(),
                offset.next_multiple_of(alignment).saturating_add(end - start).min(i32::MAX as u32),
            );
        }
        aligned
    }
}
