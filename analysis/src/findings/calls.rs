//! What call stacks say: total times, callers, and the tree behind flame graphs.
//!
//! Each stack is visited once, however many samples share it, and without recursion, however deep it is.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Findings, Function, Metric};
use crate::recording::{EventId, FunctionId, Id, StackId};
use crate::{Error, Recording, Result};

/// One function's calls of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caller {
    pub function: FunctionId,
    /// The callee's total time under this caller. A recursive function's goes to whoever entered it first.
    pub time: u64,
}

/// Fills in total times and callers. `functions` is indexed like the recording's.
pub(super) fn add_totals(recording: &Recording, event: EventId, functions: &mut [Function]) {
    const NONE: u32 = u32::MAX;
    let stacks = &recording.stacks;
    if stacks.iter().all(|stack| stack.caller.is_none()) {
        return;
    }
    let mut time = vec![0u64; stacks.len()];
    for sample in recording.samples.iter().filter(|sample| sample.event == event) {
        time[sample.stack.index()] = time[sample.stack.index()].saturating_add(sample.period);
    }
    let (mut first_child, mut next_sibling) = (vec![NONE; stacks.len()], vec![NONE; stacks.len()]);
    let mut first_root = NONE;
    for (id, stack) in stacks.entries().rev() {
        let first = stack.caller.map_or(&mut first_root, |caller| &mut first_child[caller.index()]);
        next_sibling[id.index()] = std::mem::replace(first, id.0);
        if let Some(caller) = stack.caller {
            time[caller.index()] = time[caller.index()].saturating_add(time[id.index()]);
        }
    }

    // Depth first, counting how often each function is on the path, so that recursion counts once.
    let function_of: Vec<_> = recording.frames.iter().map(|frame| frame.function).collect();
    let mut on_path = vec![0u32; functions.len()];
    let mut totals = vec![0u64; functions.len()];
    let mut calls: FxHashMap<(FunctionId, FunctionId), u64> = FxHashMap::default();
    let mut path: Vec<(u32, FunctionId)> = Vec::new();
    let mut next = first_root;
    loop {
        if next == NONE {
            let Some((left, function)) = path.pop() else { break };
            on_path[function.index()] -= 1;
            next = next_sibling[left as usize];
            continue;
        }
        let (function, time) = (function_of[stacks[StackId(next)].frame.index()], time[next as usize]);
        if on_path[function.index()] == 0 && time > 0 {
            totals[function.index()] = totals[function.index()].saturating_add(time);
            if let Some(&(_, caller)) = path.last() {
                let call = calls.entry((function, caller)).or_default();
                *call = call.saturating_add(time);
            }
        }
        on_path[function.index()] += 1;
        path.push((next, function));
        next = first_child[next as usize];
    }

    for ((callee, function), time) in calls {
        functions[callee.index()].callers.push(Caller { function, time });
    }
    for (function, total) in functions.iter_mut().zip(totals) {
        function.total_time = Some(total);
        function.callers.sort_unstable_by_key(|caller| (Reverse(caller.time), caller.function));
    }
}

/// Stacks of functions, merged. Node 0 is the root, and a parent comes before its children.
#[derive(Clone, Debug)]
pub struct CallTree {
    pub nodes: Vec<Node>,
    /// The main event first, then other events, then simulated counts.
    pub weights: Vec<Weight>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub parent: u32,
    /// `None` for the root.
    pub function: Option<FunctionId>,
}

/// One way to weigh a [`CallTree`].
#[derive(Clone, Debug)]
pub struct Weight {
    /// An event's name, or a [`Metric::key`].
    pub key: String,
    /// A trace has no stacks, so each function's count is shared among its sampled stacks by their time.
    pub simulated: Option<Metric>,
    /// For each node, without its children: the event's summed periods, or the count.
    pub own: Vec<u64>,
}

impl CallTree {
    pub fn of(findings: &Findings) -> Self {
        let recording = findings.recording;
        let mut nodes = vec![Node { parent: 0, function: None }];
        let mut known = FxHashMap::default();
        let mut node = |parent, function| {
            *known.entry((parent, function)).or_insert_with(|| {
                nodes.push(Node { parent, function: Some(function) });
                nodes.len() as u32 - 1
            })
        };
        let mut of_stack: Vec<u32> = Vec::with_capacity(recording.stacks.len());
        for stack in recording.stacks.iter() {
            let parent = stack.caller.map_or(0, |caller| of_stack[caller.index()]);
            of_stack.push(node(parent, recording.frames[stack.frame].function));
        }
        // A function that no sample fell in still has counts. They go to a stack that it was on, or else to the root.
        let mut on_stack = vec![0; recording.functions.len()];
        for (stack, &node) in recording.stacks.iter().zip(&of_stack).rev() {
            on_stack[recording.frames[stack.frame].function.index()] = node;
        }
        let mut unsampled = vec![0; recording.functions.len()];
        for function in findings.functions.iter().filter(|f| f.cost.ran() && f.cost.time.unwrap_or(0) == 0) {
            let known = on_stack[function.id.index()];
            unsampled[function.id.index()] = if known == 0 { node(0, function.id) } else { known };
        }

        let mut events: Vec<Vec<u64>> = vec![Vec::new(); recording.events.len()];
        for sample in &recording.samples {
            let own = &mut events[sample.event.index()];
            own.resize(nodes.len(), 0);
            let own = &mut own[of_stack[sample.stack.index()] as usize];
            *own = own.saturating_add(sample.period);
        }
        let mut events: Vec<_> = recording.events.entries().zip(events).filter(|(_, own)| !own.is_empty()).collect();
        events.sort_by_key(|&((id, _), _)| Some(id) != findings.main_event);
        let weights =
            events.into_iter().map(|((_, event), own)| Weight { key: event.name.clone(), simulated: None, own });
        let mut tree = Self { weights: weights.collect(), nodes };
        if findings.traced.is_some() {
            let shared = Metric::ALL.map(|metric| tree.share_out(findings, metric, &unsampled));
            tree.weights.extend(shared);
        }
        tree
    }

    /// The weight with this key, or else the first.
    pub fn weight(&self, key: Option<&str>) -> Result<&Weight> {
        self.weights.iter().find(|weight| key.is_none_or(|key| weight.key.eq_ignore_ascii_case(key))).ok_or_else(|| {
            let keys: Vec<_> = self.weights.iter().map(|weight| weight.key.as_str()).collect();
            Error::Refused(format!(
                "this input has no weight {:?}; it has {}",
                key.unwrap_or_default(),
                keys.join(", ")
            ))
        })
    }

    /// The functions of a node's stack, innermost first.
    pub fn functions_of(&self, node: usize) -> impl Iterator<Item = FunctionId> {
        let nodes = std::iter::successors(Some(self.nodes[node]), |node| Some(self.nodes[node.parent as usize]));
        nodes.map_while(|node| node.function)
    }

    /// For each node, its weight with its children's.
    pub fn totals(&self, weight: &Weight) -> Vec<u64> {
        let mut totals = weight.own.clone();
        for (index, node) in self.nodes.iter().enumerate().skip(1).rev() {
            totals[node.parent as usize] = totals[node.parent as usize].saturating_add(totals[index]);
        }
        totals
    }

    /// `unsampled` gives the node of each function that took no time, or zero.
    fn share_out(&self, findings: &Findings, metric: Metric, unsampled: &[u32]) -> Weight {
        let mut own = vec![0; self.nodes.len()];
        // Each function's count and time that are still to be placed. Taking from both leaves no rounding error.
        let mut left = vec![(0, 0); unsampled.len()];
        for function in &findings.functions {
            let count = function.cost.counts.map_or(0, |counts| metric.of(&counts));
            match unsampled[function.id.index()] {
                0 => left[function.id.index()] = (count, function.cost.time.unwrap_or(0)),
                node => own[node as usize] = count,
            }
        }
        let times = self.weights.first().into_iter().flat_map(|time| &time.own);
        for ((node, own), &time) in self.nodes.iter().zip(&mut own).zip(times).filter(|&(_, &time)| time > 0) {
            let Some((count, time_left)) = node.function.map(|function| &mut left[function.index()]) else { continue };
            *own = (u128::from(*count) * u128::from(time) / u128::from(time.max(*time_left))) as u64;
            (*count, *time_left) = (*count - *own, time_left.saturating_sub(time));
        }
        Weight { key: metric.key().to_owned(), simulated: Some(metric), own }
    }
}
