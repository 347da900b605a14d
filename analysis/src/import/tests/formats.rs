//! The forms that perf.data takes, and the public files in `JITSCOPE_CORPUS`.

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};

use linux_perf_data::linux_perf_event_reader::RecordType;
use linux_perf_data::{PerfFileReader, PerfFileRecord};

use super::fixture::{HEAP, PID, Run, dump, open_bytes, stacks, warnings};
use crate::findings::Findings;
use crate::import::perf::sample_field as field;
use crate::import::{Options, open};
use crate::recording::{Doubt, EventId, Source};

const MAP: &str = "70000000 10 f\n70000010 10 g\n70000020 10 h\n";

#[test]
fn pipes_compression_and_byte_order_change_nothing() {
    for (big_endian, compression) in [(false, None), (true, None), (false, Some(81)), (false, Some(83))] {
        let mut run = Run { big_endian, ..Run::empty() };
        run.write(&format!("perf-{}.map", run.pid), MAP.as_bytes());
        run.exec("vm").map(HEAP, 64, 0, "//anon");
        (0..3000).for_each(|_| _ = run.stack(&[HEAP, HEAP + 20]));
        if let Some(kind) = compression {
            // perf cuts its stream anywhere, even inside a record.
            for piece in zstd::encode_all(&*std::mem::take(&mut run.records), 1).unwrap().chunks(50) {
                let size = if kind == 83 { run.words(&[piece.len() as u64]) } else { Vec::new() };
                run.record(kind, 0, &[&size, piece].concat());
            }
        }
        for bytes in [run.file(), run.pipe()] {
            let recording = open(&run.write("perf.data", &bytes), &Options::default()).unwrap();
            assert_eq!((stacks(&recording), recording.doubts), (vec!["f < g".into(); 3000], vec![]));
        }
    }
}

#[test]
fn a_group_read_counts_for_each_member_that_advanced() {
    let mut run = Run { events: 2, read_format: 0b1100, ..Run::started() };
    run.sample_type = field::IP | field::TID | field::TIME | field::READ;
    let recording = run.sample_with(HEAP, &[2, 100, 1, 5, 2]).sample_with(HEAP, &[2, 250, 1, 5, 2]).open();
    let samples: Vec<_> = recording.samples.iter().map(|sample| (sample.event, sample.period)).collect();
    assert_eq!(samples, [(EventId(0), 100), (EventId(1), 5), (EventId(0), 150)]);
}

#[test]
fn inherited_counters_advance_for_each_thread_apart() {
    let mut run = Run { inherited: true, read_format: 0b1100, ..Run::started() };
    run.sample_type = field::IP | field::TID | field::TIME | field::READ;
    let recording = run.sample_with(HEAP, &[1, 100, 1]).fork(PID + 1).sample_with(HEAP, &[1, 90, 1]).open();
    assert_eq!(recording.samples.iter().map(|sample| sample.period).collect::<Vec<_>>(), [100, 90]);
}

#[test]
fn cycles_on_every_kind_of_core_are_time_and_annotation_counts_nothing_else() {
    let mut run = Run { events: 3, read_format: 0b1100, ..Run::with_dump(dump(&[(11, 0, "f")]).bytes()) };
    run.sample_type = field::IP | field::TID | field::TIME | field::READ;
    run.name_event(1, "cpu_atom/cycles/P").name_event(2, "cpu_core/cycles/P").name_event(3, "cpu_core/icache.misses/");
    let recording = run.at(12).sample_with(HEAP, &[3, 100, 1, 50, 2, 7, 3]).open();
    let findings = Findings::of(&recording).unwrap();
    assert_eq!((findings.total.time, findings.other_events.len()), (Some(150), 1));
    assert_eq!(findings.annotator().function(findings.functions[0].id).unwrap()[0].samples, 2);
}

#[test]
fn stacks_that_the_kernel_cut_are_counted() {
    let said = warnings(&Run::with_map(MAP).stack(&[HEAP + 1; 126]).stack(&[HEAP + 1; 127]).open());
    assert!(said.contains("stacks of 1 samples at 127 frames"), "{said}");
}

#[test]
fn branch_stacks_are_summed() {
    let mut run = Run::with_map(MAP);
    run.sample_type = field::IP | field::TID | field::TIME | field::BRANCH_STACK;
    let recording = run.sample_with(HEAP, &[2, HEAP + 1, HEAP + 16, 1, HEAP + 1, HEAP + 16, 2]).open();
    let [branch] = recording.branches[..] else { panic!("{:?}", recording.branches) };
    assert_eq!((recording.frames[branch.to].address, branch.count, branch.mispredicted), (HEAP + 16, 2, 1));
}

#[test]
fn copied_stacks_are_walked_by_frame_pointers_and_not_by_unwind_tables() {
    let mut run = Run::with_map(MAP);
    run.sample_type = field::IP | field::TID | field::TIME | field::REGS_USER | field::STACK_USER;
    // The second frame points to itself.
    let (registers, stack) = ([2, 0x908, 0x900, HEAP], [40, 0, 0x918, HEAP + 20, 0x918, HEAP + 36, 40]);
    assert_eq!(stacks(&run.sample_with(HEAP, &[&registers[..], &stack].concat()).open()), ["f < g < h"]);
}

#[test]
fn a_dump_or_a_map_alone_gives_sizes_and_places() {
    let (dumped, mapped) =
        (open_bytes(dump(&[(1, 0, "f"), (2, 0, "f")]).bytes()).unwrap(), open_bytes(MAP.as_bytes()).unwrap());
    assert_eq!((&dumped.source, &mapped.source), (&Source::Jitdump, &Source::PerfMap));
    let places = |recording: &crate::Recording| {
        recording.code.iter().map(|code| (code.start - HEAP, code.size, code.replaced.is_some())).collect::<Vec<_>>()
    };
    assert_eq!(places(&dumped), [(0, 16, true), (0, 16, false)]);
    assert_eq!(places(&mapped), [(0, 16, false), (16, 16, false), (32, 16, false)]);
}

/// Each file with its samples, as perf 6.1 or 6.12 counts them where either can, or with its code loads.
const CORPUS: [(&str, usize); 23] = [
    ("autofdo/propeller_sample_1.perfdata1", 3740),
    ("linux-perf-data/fibo.compressed2.pipe.data", 547),
    ("linux-perf-data/sleep.compressed.pipe.data", 8),
    ("linux-perf-data/sleep.compressed2.data", 7),
    ("linux-perf-data/sleep.data", 7),
    ("parca-agent/nodejs-perf-map", 28),
    ("parca-testdata/dotnet.dump", 1106),
    ("parca-testdata/jitlink.dump", 3),
    ("parca-testdata/julia.dump", 21),
    ("parca-testdata/nodejs.dump", 1740),
    ("parca-testdata/php.dump", 39),
    ("parca-testdata/wasmtime.dump", 246),
    ("perf_data_converter/perf.data.branch-4.14", 13),
    ("perf_data_converter/perf.data.branch_stack_spec", 8),
    ("perf_data_converter/perf.data.callgraph_and_branch-3.8", 1856),
    ("perf_data_converter/perf.data.ctx_switch_namespaces-4.14", 2),
    ("perf_data_converter/perf.data.group_desc-4.14", 13),
    ("perf_data_converter/perf.data.hybrid_topology", 7),
    ("perf_data_converter/perf.data.lost_samples-4.4", 191),
    ("perf_data_converter/perf.data.piped.header_features_aligned-6.12", 9),
    ("perf_data_converter/perf.data.piped.hw_and_sw-3.4", 4275),
    ("perf_data_converter/perf.data.remmap-3.2", 198),
    ("perf_data_converter/perf.data.weight_struct", 14),
];

/// The time and event of each sample, by another reader.
fn judged_samples(path: &Path) -> Vec<(u64, u32)> {
    let file = BufReader::new(File::open(path).unwrap());
    let is_pipe = path.to_string_lossy().contains("pipe");
    let mut reader = if is_pipe { PerfFileReader::parse_pipe(file) } else { PerfFileReader::parse_file(file) }.unwrap();
    let mut samples = Vec::new();
    while let Ok(Some(record)) = reader.record_iter.next_record(&mut reader.perf_file) {
        if let PerfFileRecord::EventRecord { attr_index, record } = record
            && record.record_type == RecordType::SAMPLE
        {
            samples.push((record.timestamp().unwrap_or(0), attr_index as u32));
        }
    }
    samples.sort_unstable();
    samples
}

#[test]
fn every_public_file_opens_whole() {
    let Some(corpus) = std::env::var_os("JITSCOPE_CORPUS").map(PathBuf::from) else {
        assert!(std::env::var_os("CI").is_none(), "CI must set JITSCOPE_CORPUS");
        return writeln!(std::io::stderr(), "skipped the corpus: JITSCOPE_CORPUS is not set").unwrap();
    };
    for (name, count) in CORPUS {
        let recording = open(&corpus.join(name), &Options::default()).unwrap();
        recording.check().unwrap();
        assert!(!recording.doubts.iter().any(|doubt| matches!(doubt, Doubt::Damaged { .. })), "{name}");
        if matches!(recording.source, Source::PerfData { .. }) {
            let mut samples: Vec<_> = recording.samples.iter().map(|sample| (sample.time, sample.event.0)).collect();
            samples.sort_unstable();
            assert_eq!(samples.len(), count, "{name}");
            assert!(samples == judged_samples(&corpus.join(name)), "{name}");
        } else {
            assert_eq!(recording.code.len(), count, "{name}");
        }
    }
}
