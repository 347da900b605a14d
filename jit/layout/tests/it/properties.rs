use fastrand::Rng;
use jitscope_layout::{Algorithm, Graph, Options, Placement, Terminator, Width, check, plan, plan_with};

use crate::generate::{arbitrary, structured};

#[test]
fn every_plan_of_any_graph_is_correct_and_repeatable() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let graph = arbitrary(&mut rng, (seed * seed / 1000) as u32);
        let mut options = Options { seed, ..Options::default() };
        if rng.bool() {
            (options.function_alignment, options.loop_alignment) = (1 << rng.u32(..13), 1 << rng.u32(..7));
            (options.costs.btb_entries, options.costs.l1i_ways) = (rng.u32(..20), rng.u32(..2));
        }
        for algorithm in Algorithm::ALL {
            let placement = plan_with(&graph, algorithm.into(), &options).unwrap();
            assert_eq!(check(&graph, &placement), Ok(()), "seed {seed}, {algorithm:?}");
            assert_eq!(plan_with(&graph, algorithm.into(), &options).unwrap(), placement);
            let entries = graph.functions.iter().flat_map(|function| &function.entries);
            for placed in entries.filter_map(|&entry| placement.get(entry)) {
                assert!(placed.offset >= placement.hot.end || placed.offset % options.function_alignment == 0);
            }
        }
    }
}

#[test]
fn no_branch_is_wider_than_it_need_be() {
    let graph = structured(&mut Rng::with_seed(1), 3000, 20);
    for algorithm in [Algorithm::Lazy, Algorithm::HotCold, Algorithm::ExtTsp] {
        let placement = plan(&graph, algorithm.into()).unwrap();
        for (_, placed) in placement.iter() {
            let Some(branch) = placed.branch.filter(|branch| branch.width == Width::Rel32) else { continue };
            let distance =
                i64::from(placement.get(branch.target).unwrap().offset) - i64::from(placed.branch_offset() + 2);
            assert!(!(-128..128).contains(&distance));
        }
    }
}

fn taken_branches(graph: &Graph, placement: &Placement) -> u64 {
    let taken = placement.iter().map(|(id, placed)| match (graph[id].terminator, placed.branch) {
        _ if placed.jump.is_some() => graph[id].count,
        (Terminator::Branch { taken, not_taken }, Some(branch)) => {
            if branch.inverted {
                not_taken.count
            } else {
                taken.count
            }
        }
        _ => 0,
    });
    taken.sum()
}

#[test]
fn better_strategies_take_fewer_branches() {
    let graph = structured(&mut Rng::with_seed(2), 5000, 30);
    let [random, lazy, hot_cold, ext_tsp, tuned] =
        [Algorithm::Random, Algorithm::Lazy, Algorithm::HotCold, Algorithm::ExtTsp, Algorithm::Tuned]
            .map(|algorithm| taken_branches(&graph, &plan(&graph, algorithm.into()).unwrap()));
    assert!(lazy < random && hot_cold * 3 < lazy, "{random} {lazy} {hot_cold}");
    assert!(ext_tsp.max(tuned) <= hot_cold + hot_cold / 100, "{hot_cold} {ext_tsp} {tuned}");
}
