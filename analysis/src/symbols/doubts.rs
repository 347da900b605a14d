//! Explains the samples that got no name or an unsure one, and says what would fix each group.

use std::cmp::Reverse;

use super::Origin;
use super::binaries::Image;
use super::side_files::SideFiles;
use super::world::World;
use crate::recording::{Doubt, Id, Kind, Tier};

/// A group of unnamed samples is worth a warning from this share on.
const NOTABLE_SHARE: f64 = 0.01;

/// At most this many processes are listed.
const MOST_PROCESSES: usize = 5;

/// Samples in the generated code of one process.
#[derive(Clone, Copy, Default)]
struct Generated {
    unnamed: u64,
    all: u64,
}

pub(super) fn add(world: &mut World, side_files: &[SideFiles]) {
    let recording = &world.names.recording;
    let mut doubts = Vec::new();
    for source in &world.jit.sources {
        let is_used = world.jit.entries[source.entries.clone()].iter().any(|entry| entry.code.is_some());
        if is_used || source.file.origin != Origin::Guessed || source.entries.is_empty() {
            doubts.extend_from_slice(&source.doubts);
        }
    }

    let mut generated = vec![Generated::default(); recording.processes.len()];
    let mut unnamed_by_mapping = vec![0; recording.mappings.len()];
    let mut unnamed_in_kernel = 0;
    for sample in &recording.samples {
        let frame = recording.leaf(sample);
        let unnamed = u64::from(frame.code.is_none());
        match (recording.functions[frame.function].kind, frame.mapping) {
            (Kind::Kernel, _) => unnamed_in_kernel += unnamed,
            (Kind::Native, Some(mapping)) => unnamed_by_mapping[mapping.index()] += unnamed,
            (Kind::Jit, _) | (Kind::Unknown, Some(_)) => {
                let process = &mut generated[recording.threads[sample.thread].process.index()];
                *process = Generated { unnamed: process.unnamed + unnamed, all: process.all + 1 };
            }
            _ => {}
        }
    }
    let is_notable = |count: u64, of: u64| count > 0 && count as f64 >= NOTABLE_SHARE * of as f64;
    let total = recording.samples.len() as u64;

    let mut processes: Vec<_> = generated.iter().zip(recording.processes.iter()).zip(side_files).collect();
    processes.retain(|((samples, _), _)| is_notable(samples.unnamed, samples.all));
    processes.sort_by_key(|((samples, _), _)| Reverse(samples.unnamed));
    for ((&Generated { unnamed, all }, process), own) in processes.into_iter().take(MOST_PROCESSES) {
        let pid = process.pid;
        doubts.push(match own.files.last() {
            Some(file) => Doubt::StaleSideFile { pid, path: file.path.display().to_string(), unnamed, samples: all },
            None => {
                let searched = own.searched.iter().map(|path| path.display().to_string()).collect();
                Doubt::NoSideFiles { pid, samples: unnamed, searched }
            }
        });
    }

    for (mapping, image) in world.binaries.all.iter().filter_map(|binary| binary.opened.as_ref()) {
        let samples = std::mem::take(&mut unnamed_by_mapping[mapping.index()]);
        let path = recording.mappings[*mapping].path.clone();
        doubts.extend(match image {
            _ if !is_notable(samples, total) => None,
            Image::Rebuilt => Some(Doubt::RebuiltBinary { path, samples }),
            Image::Missing(reason) => Some(Doubt::MissingBinary { path, reason: reason.clone(), samples }),
            // The vDSO has symbols for its entry points alone, and no package adds the rest.
            _ => (path != "[vdso]").then_some(Doubt::StrippedBinary { path, samples }),
        });
    }
    if let (Some(Err(reason)), 1..) = (&world.binaries.kernel_symbols, unnamed_in_kernel) {
        doubts.push(Doubt::KernelUnnamed { samples: unnamed_in_kernel, reason: (*reason).into() });
    }
    if let samples @ 1.. = recording.ambiguous_samples() {
        doubts.push(Doubt::Ambiguous { samples });
    }
    if let count @ 1.. = recording.code.iter().filter(|code| code.tier == Tier::Bytecode).count() {
        let advice = format!(
            "lists bytecode in its map, so the {count} entries marked `~` are not machine code; \
             the dump that --perf-prof writes has machine code alone"
        );
        doubts.push(Doubt::Runtime { runtime: "V8".into(), advice });
    }
    world.names.recording.doubts.append(&mut doubts);
}
