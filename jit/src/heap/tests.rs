//! The collector against a model: a graph of tuples whose contents are also kept in ordinary memory.

use super::{Gc, GcVec, Heap, Trace};
use crate::object::{List, Tuple};
use crate::value::Value;

/// Each node is `(number, left, right, padding...)`; the model has the numbers of each node's two children.
fn check(root: Value, model: &[[Option<usize>; 2]]) {
    let (mut pending, mut seen) = (vec![root], vec![false; model.len()]);
    while let Some(node) = pending.pop() {
        let number_of =
            |node: Value| node.cast::<Tuple>().and_then(|node| node.tail()[0].as_small_int()).map(|n| n as usize);
        let (Some(number), Some(tuple)) = (number_of(node), node.cast::<Tuple>()) else { continue };
        if !std::mem::replace(&mut seen[number], true) {
            assert_eq!([number_of(tuple.tail()[1]), number_of(tuple.tail()[2])], model[number]);
            pending.extend(&tuple.tail()[1..3]);
        }
    }
}

#[inline(never)]
fn churn(heap: &mut Heap, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut roots, mut model) = (Vec::<(usize, Gc<Tuple>)>::new(), Vec::new());
    for step in 0..4000 {
        let len = if random.u8(..50) == 0 { random.usize(1000..1500) } else { random.usize(3..20) };
        let node = Tuple::filled(heap, len, Value::NONE);
        node.edit_tail(heap)[0] = Value::size(model.len());
        roots.push((model.len(), node));
        model.push([None, None]);
        let ((parent, from), (child, to), side) =
            (roots[random.usize(..roots.len())], roots[random.usize(..roots.len())], random.usize(..2));
        from.edit_tail(heap)[1 + side] = to.into();
        model[parent][side] = Some(child);
        if roots.len() > 30 {
            roots.swap_remove(random.usize(..roots.len()));
        }
        if step % 7 == 0 {
            heap.collect(step % 350 == 0, |tracer| roots.iter().for_each(|(_, root)| root.trace(tracer)));
            roots.iter().take(3).for_each(|(_, root)| check(root.value(), &model));
        }
    }
}

#[test]
fn reachable_objects_survive_young_and_full_collections() {
    let base = 0_usize;
    for seed in 0..4 {
        churn(&mut Heap::new(&raw const base as usize, true).unwrap(), seed);
    }
}

#[inline(never)]
fn allocate_garbage(heap: &mut Heap) -> usize {
    let mut most_kept = 0;
    for _ in 0..2_000_000 {
        let items = GcVec::filled(heap, 12, Value::NONE);
        List::from_vec(heap, items);
        if heap.wants_collection() {
            heap.collect(false, |_| {});
            most_kept = most_kept.max(heap.space.marked_bytes);
        }
    }
    most_kept
}

#[test]
fn garbage_is_not_kept() {
    let base = 0_usize;
    let mut heap = Heap::new(&raw const base as usize, false).unwrap();
    assert!(allocate_garbage(&mut heap) < 1 << 20);
    assert!(heap.collections() > 100);
}
