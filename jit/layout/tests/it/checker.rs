use fastrand::Rng;
use jitscope_layout::{Algorithm, BlockId, Encoding, Graph, PlacedBlock, Placement, Violation, Width, check, plan};

use crate::generate::structured;

fn planned() -> (Graph, Placement) {
    let graph = structured(&mut Rng::with_seed(3), 300, 20);
    let placement = plan(&graph, Algorithm::Lazy.into()).unwrap();
    (graph, placement)
}

/// Damages each block in turn. `damage` gives `None` where it does not apply.
fn assert_caught(damage: impl Fn(&mut PlacedBlock) -> Option<()>) {
    let (graph, placement) = planned();
    let mut tried = 0;
    for id in graph.ids() {
        let mut damaged = placement.clone();
        // With both edges to one block, a branch can be damaged and stay right.
        let distinct = !matches!(Vec::from_iter(graph[id].edges())[..], [a, b] if a.target == b.target);
        if distinct && damage(damaged.blocks[id.index()].as_mut().unwrap()).is_some() {
            assert!(check(&graph, &damaged).is_err(), "{id}");
            tried += 1;
        }
    }
    assert!(tried > 0);
}

#[test]
fn wrong_branches_are_caught() {
    assert_caught(|placed| placed.branch.as_mut().map(|branch| branch.inverted ^= true));
    assert_caught(|placed| placed.branch.as_mut().map(|branch| branch.target.0 += 1));
    assert_caught(|placed| placed.branch.take().map(drop));
    assert_caught(|placed| placed.jump.take().map(drop));
    assert_caught(|placed| placed.jump.as_mut().map(|jump| jump.target.0 -= 1));
}

#[test]
fn a_short_branch_that_cannot_reach_is_caught() {
    assert_caught(|placed| {
        placed.branch.as_mut().filter(|branch| branch.width == Width::Rel32)?.width = Width::Rel8;
        placed.padding += 4;
        Some(())
    });
}

#[test]
fn wrong_offsets_and_sizes_are_caught() {
    assert_caught(|placed| placed.offset.checked_sub(1).map(|offset| placed.offset = offset));
    assert_caught(|placed| placed.offset.checked_add(1).map(|offset| placed.offset = offset));
    assert_caught(|placed| placed.body.checked_sub(1).map(|body| placed.body = body));
}

#[test]
fn lost_blocks_and_ignored_encodings_are_caught() {
    let (mut graph, placement) = planned();
    let mut damaged = placement.clone();
    damaged.order.remove(5);
    assert_eq!(check(&graph, &damaged), Err(Violation::Order));
    damaged.blocks[5] = None;
    assert_eq!(check(&graph, &damaged), Err(Violation::Missing(BlockId(5))));
    assert_eq!(check(&graph, &Placement { size: 1, ..placement.clone() }), Err(Violation::Ranges));
    graph.blocks[0].encoding = Encoding::Patchable;
    assert!(matches!(check(&graph, &placement), Err(Violation::NotWide { from: BlockId(0), .. })));
}
