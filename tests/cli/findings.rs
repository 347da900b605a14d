//! Findings against the plainest way to compute each.

use std::collections::{BTreeMap, BTreeSet};

use jitscope_analysis::findings::{CallTree, Findings, Metric, Structure};
use jitscope_analysis::recording::{FunctionId, Id};
use jitscope_analysis::trace::{BlockCounts, Exact};
use jitscope_analysis::{Recording, model};

use crate::synthetic::Recipe;

/// Few functions and many samples make for much recursion.
fn recordings() -> impl Iterator<Item = Recording> {
    (1..6).map(|seed| Recipe { seed, functions: 3 << seed, stride: 180, calls: 900, ..Recipe::default() }.record())
}

#[test]
fn total_times_and_callers_match_a_walk_of_each_sample() {
    for recording in recordings() {
        let mut totals: BTreeMap<FunctionId, u64> = BTreeMap::new();
        let mut calls: BTreeMap<(FunctionId, FunctionId), u64> = BTreeMap::new();
        for sample in &recording.samples {
            let stack: Vec<_> =
                recording.frames_of(sample.stack).map(|frame| recording.frames[frame].function).collect();
            for function in stack.iter().copied().collect::<BTreeSet<_>>() {
                *totals.entry(function).or_default() += sample.period;
                if let Some(&caller) = stack.get(stack.iter().rposition(|&other| other == function).unwrap() + 1) {
                    *calls.entry((function, caller)).or_default() += sample.period;
                }
            }
        }
        let functions = Findings::of(&recording).unwrap().functions;
        let found = functions.iter().flat_map(|f| f.callers.iter().map(|by| ((f.id, by.function), by.time)));
        assert_eq!(found.collect::<BTreeMap<_, _>>(), calls);
        for function in functions {
            assert_eq!(function.total_time, Some(totals.get(&function.id).copied().unwrap_or(0)));
        }
    }
}

#[test]
fn every_grouping_and_weight_adds_up_to_the_whole() {
    for recording in recordings() {
        let findings = Findings::of(&recording).unwrap();
        let whole = findings.traced.as_ref().unwrap().frontend.counts;
        for groups in [&findings.tiers, &findings.threads, &findings.mappings] {
            assert_eq!(groups.iter().map(|group| group.cost.samples).sum::<u64>(), recording.samples.len() as u64);
            assert_eq!(groups.iter().map(|group| group.cost.counts.unwrap().l1i_misses).sum::<u64>(), whole.l1i_misses);
        }
        let tree = CallTree::of(&findings);
        let root = |key| tree.totals(tree.weight(key).unwrap())[0];
        assert_eq!(Some(root(None)), findings.total.time);
        for metric in Metric::ALL {
            assert_eq!(root(Some(metric.key())), metric.of(&whole));
        }
    }
}

#[test]
fn the_footprint_matches_a_set_of_every_byte_that_ran() {
    for recording in recordings() {
        let trace = recording.trace.as_ref().unwrap();
        let mut bytes: BTreeMap<u64, f64> = BTreeMap::new();
        for (burst, stands_for) in trace.bursts.iter().zip(model::simulate(&recording).unwrap().bursts) {
            let weight = stands_for.instructions as f64 / burst.instructions as f64;
            for &id in &burst.blocks.decode()[burst.warm_up as usize..] {
                let block = &trace.blocks[id];
                for byte in block.address..block.end() {
                    *bytes.entry(byte).or_default() += weight * f64::from(block.instructions) / block.code.len() as f64;
                }
            }
        }
        let mut lines: BTreeMap<u64, f64> = BTreeMap::new();
        bytes.iter().for_each(|(byte, weight)| *lines.entry(byte / 64).or_default() += weight);
        let pages: BTreeSet<_> = bytes.keys().map(|byte| byte / 4096).collect();
        let footprint = Findings::of(&recording).unwrap().footprint.unwrap();
        let counts = [footprint.executed_bytes, footprint.lines.count, footprint.pages.count];
        assert_eq!(counts, [bytes.len(), lines.len(), pages.len()].map(|count| count as u64));

        let mut weights: Vec<_> = lines.into_values().collect();
        weights.sort_by(|a, b| b.total_cmp(a));
        let covered = |lines: u64| weights[..lines as usize].iter().sum::<f64>() / weights.iter().sum::<f64>();
        let needed = footprint.reach.iter().find(|reach| reach.structure == Structure::L1i).unwrap().needs_90 / 64;
        assert!(covered(needed - 1) < 0.9 && covered(needed) >= 0.9);
    }
}

#[test]
fn exact_counts_replace_those_of_the_bursts() {
    let mut recording = Recipe { samples: 0, ..Recipe::default() }.record();
    let sampled = Findings::of(&recording).unwrap().total.counts.unwrap();
    let trace = recording.trace.as_mut().unwrap();
    let blocks = trace.blocks.iter().map(|_| BlockCounts { executions: 1000, l1i_misses: 7, itlb_misses: 2 }).collect();
    let instructions = trace.blocks.iter().map(|block| 1000 * u64::from(block.instructions)).sum();
    trace.exact = Some(Exact { blocks, instructions, native_instructions: 5, untraced_stretches: 0 });

    let findings = Findings::of(&recording).unwrap();
    let counts = findings.traced.unwrap().frontend.counts;
    assert_eq!((counts.instructions, counts.l1i_misses, counts.itlb_misses), (instructions + 5, 7 * 1200, 2 * 1200));
    let rates = [sampled, counts].map(|counts| counts.taken_branches as f64 / counts.instructions as f64);
    assert!((rates[0] / rates[1] - 1.0).abs() < 0.001, "{rates:?}");
    let first = findings.functions.iter().find(|function| function.id.index() == 0).unwrap();
    assert_eq!((first.cost.counts.unwrap().l1i_misses, first.cost.time), (14, None));
}

#[test]
fn a_flat_profile_is_told_from_a_peaked_one() {
    let focus = |functions| {
        let recording = Recipe { functions, bursts: 0, ..Recipe::default() }.record();
        Findings::of(&recording).unwrap().focus.unwrap()
    };
    assert!(focus(20).concentrated);
    assert!(!focus(20_000).concentrated);
}
