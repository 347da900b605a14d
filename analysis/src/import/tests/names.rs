//! What real runtimes do to their side files, and what people have reported going wrong with other tools.

use jitscope_dump::jitdump::{Encoder, Move};
use jitscope_dump::{Code, SourceLine};

use super::fixture::{HEAP, PID, Run, SECOND, dump, open_bytes, stacks, warnings};
use crate::annotate::Annotator;
use crate::import::Options;
use crate::recording::{Doubt, Kind, Tier};

const UNNAMED: &str = "[unnamed generated code]";

#[test]
fn a_reused_address_has_the_name_of_its_moment() {
    let mut run = Run::with_dump(dump(&[(11, 0, "old"), (11, 16, "caller"), (13, 0, "new")]).bytes());
    // The return address is one past the caller's end, as after a call that never returns.
    let chain = [HEAP + 4, HEAP + 32];
    let recording = run.at(14).stack(&chain).at(12).stack(&chain).open();
    assert_eq!(stacks(&recording), ["old < caller", "new < caller"]);
    assert_eq!((recording.ambiguous_samples(), warnings(&recording).as_str()), (0, ""));
    assert_eq!(recording.code[recording.leaf(&recording.samples[0]).code.unwrap()].replaced, Some(13 * SECOND));
}

#[test]
fn moved_code_keeps_its_name_and_bytes_and_leaves_its_old_place() {
    let mut dump = dump(&[(11, 0, "mover")]);
    dump.moved(&Move { timestamp: 13 * SECOND, old_address: HEAP, new_address: HEAP + 64, size: 16, index: 0 });
    dump.load(13 * SECOND, &Code::new("empty", HEAP + 68, &[])).unwrap();
    let recording = Run::with_dump(dump.bytes()).at(12).sample(HEAP).at(14).sample(HEAP).sample(HEAP + 68).open();
    assert_eq!(stacks(&recording), ["mover", UNNAMED, "mover"]);
    assert_eq!(recording.code.iter().map(|code| code.bytes.len()).collect::<Vec<_>>(), [16, 16, 0]);
}

#[test]
fn any_history_of_loads_agrees_with_a_search_of_the_log() {
    let mut random = fastrand::Rng::with_seed(3);
    let names: Vec<_> = (0..300).map(|index| format!("f{index}")).collect();
    let loads: Vec<_> =
        names.iter().zip(0..).map(|(name, index)| (11 + 4 * index, random.u64(..200), &**name)).collect();
    let mut run = Run::with_dump(dump(&loads).bytes());
    let mut expected = Vec::new();
    for seconds in (13..1211).step_by(4).flat_map(|seconds| [seconds; 5]) {
        let (leaf, caller) = (random.u64(..216), random.u64(..8) * 25);
        let name = |offset: u64| {
            let holder = loads.iter().rfind(|load| load.0 <= seconds && (load.1..load.1 + 16).contains(&offset));
            holder.map_or(UNNAMED, |load| load.2)
        };
        expected.push(format!("{} < {}", name(leaf), name(caller)));
        run.at(seconds).stack(&[HEAP + leaf, HEAP + caller + 1]);
    }
    assert_eq!(stacks(&run.open()), expected);
}

#[test]
fn many_loads_write_no_files() {
    let loads: Vec<_> = (0..20_000).map(|index| (11, 16 * index, "f")).collect();
    let mut run = Run::with_dump(dump(&loads).bytes());
    let recording = run.at(12).sample(HEAP).open();
    assert_eq!((recording.code.len(), recording.functions.len()), (20_000, 1));
    assert_eq!(std::fs::read_dir(&run.folder).unwrap().count(), 2);
}

#[test]
fn names_hold_in_any_memory_and_through_later_mappings() {
    for memory in ["//anon", "/memfd:doublemapper (deleted)", "/dev/zero (deleted)", "/dev/shm/cache", "[anon:jit]"] {
        let map = format!("{HEAP:x} 10 hot\n");
        for mut run in [Run::with_dump(dump(&[(11, 0, "hot")]).bytes()), Run::with_map(&map)] {
            assert_eq!(
                stacks(&run.at(12).map(HEAP, 0x1000, 0, memory).at(13).sample(HEAP).open()),
                ["hot"],
                "{memory}"
            );
        }
    }
}

#[test]
fn a_map_gives_a_reused_address_its_last_name_and_counts_the_doubt() {
    let mut run = Run::with_map("70000000 20 first\n70000010 10 second\n");
    let recording = run.sample(HEAP).sample(HEAP + 16).open();
    assert_eq!(stacks(&recording), ["first", "second"]);
    assert_eq!(recording.doubts, [Doubt::Ambiguous { samples: 1 }]);
}

#[test]
fn blocks_that_share_a_name_are_one_function_and_may_overlap() {
    let recording = Run::with_map("70000026 a [JIT] f@a.rb:1\n70000022 9 [JIT] f@a.rb:1\n").sample(HEAP + 0x27).open();
    assert_eq!((recording.functions.len(), recording.code.len(), recording.ambiguous_samples()), (1, 2, 0));
}

#[test]
fn a_stale_map_is_reported_with_the_unnamed_share() {
    let recording = Run::with_map("70000000 10 alive\n").sample(HEAP).sample(HEAP + 64).open();
    assert!(matches!(recording.doubts[..], [Doubt::StaleSideFile { unnamed: 1, samples: 2, .. }]));
}

#[test]
fn maps_are_read_as_runtimes_and_editors_write_them() {
    let map =
        "\u{feff}0x70000020 0x10 int Main.größe()\r\n\r\n0x70000010 10 JS:*f a\nb.js:1:2\nnonsense\n70000000 10 c";
    let recording = Run::with_map(map).sample(HEAP).sample(HEAP + 16).sample(HEAP + 32).open();
    assert_eq!(stacks(&recording), ["c", "JS:*f a\nb.js:1:2", "int Main.größe()"]);
    assert!(matches!(recording.doubts[..], [Doubt::SkippedLines { count: 1, first: 5, .. }]));
}

#[test]
fn bytecode_and_an_earlier_process_s_lines_are_not_code() {
    let map =
        "1234000 99 left over\n5000000 40 JS:~f a.js:1:1\n70000000 10 JS:*f a.js:1:1\n70000010 10 JS:^g a.js:2:1\n";
    let tiers = |recording: crate::Recording| recording.code.iter().map(|code| code.tier).collect::<Vec<_>>();
    assert_eq!(tiers(Run::with_map(map).sample(HEAP).open()), [Tier::Optimized, Tier::Baseline]);
    assert_eq!(tiers(open_bytes(map.as_bytes()).unwrap())[1], Tier::Bytecode);
}

#[test]
fn a_forked_child_has_its_parent_s_code_until_it_runs_a_program() {
    for mut run in [Run::with_dump(dump(&[(11, 0, "shared")]).bytes()), Run::with_map("70000000 10 shared\n")] {
        run.write(&format!("perf-{}.map", PID + 1), b"70000010 10 own\n");
        run.at(12).fork(PID + 1).at(13).sample(HEAP).sample(HEAP + 16);
        run.pid = PID;
        run.at(14).fork(PID + 2).at(15).exec("other").at(16).sample(HEAP);
        assert_eq!(stacks(&run.open()), ["shared", "own", "[unnamed]"]);
    }
}

#[test]
fn files_from_a_container_have_another_pid() {
    let mut run = Run::started();
    run.write("jit-1.dump", dump(&[(11, 0, "dumped")]).bytes());
    run.write("perf-1.map", b"70000010 10 mapped\n");
    let recording = run.map(0x1000, 0x1000, 0, "/not/here/jit-1.dump").at(12).sample(HEAP).sample(HEAP + 16).open();
    assert_eq!(stacks(&recording), ["dumped", "mapped"]);
}

#[test]
fn a_named_file_goes_to_the_chosen_process_or_the_busiest() {
    let mut run = Run::started();
    run.at(11).sample(HEAP).sample(HEAP).at(12).fork(PID + 1).exec("vm").map(HEAP, 64, 0, "//anon").at(13).sample(HEAP);
    let mut options = Options { perf_maps: vec![run.write("names.txt", b"70000000 10 hot\n")], ..Options::default() };
    assert_eq!(stacks(&run.open_with(&options)), ["hot", "hot", UNNAMED]);
    options.pid = Some(PID + 1);
    assert_eq!(stacks(&run.open_with(&options)), [UNNAMED, UNNAMED, "hot"]);
}

#[test]
fn a_failed_search_says_where_it_looked() {
    let said = warnings(&Run::started().sample(HEAP).open());
    assert!(said.contains(&format!("/tmp/jit-{PID}.dump")) && said.contains(&format!("/tmp/perf-{PID}.map")), "{said}");
}

#[test]
fn a_dump_without_a_marker_is_used_and_the_lack_is_named() {
    let mut run = Run::started();
    run.write(&format!("jit-{PID}.dump"), dump(&[(11, 0, "hot")]).bytes());
    let recording = run.at(12).sample(HEAP).open();
    assert_eq!(stacks(&recording), ["hot"]);
    assert!(matches!(recording.doubts[..], [Doubt::NoMarker { .. }]));
}

#[test]
fn a_cut_dump_gives_its_good_records_its_offset_and_way_to_the_map() {
    let (whole, good) = (dump(&[(11, 0, "first"), (11, 16, "second")]), dump(&[(11, 0, "first")]).bytes().len());
    let mut run = Run::with_dump(&whole.bytes()[..good + 30]);
    run.write(&format!("perf-{PID}.map"), b"70000000 10 first\n70000010 10 second\n");
    let recording = run.at(12).sample(HEAP).sample(HEAP + 16).open();
    assert_eq!((stacks(&recording).join(" ").as_str(), recording.code.len()), ("first second", 2));
    assert!(matches!(recording.doubts[..], [Doubt::Damaged { offset, .. }] if offset == good as u64));
}

#[test]
fn a_skipped_record_does_not_hide_a_later_cut() {
    let (whole, first) = (dump(&[(11, 0, "bad"), (11, 16, "good"), (11, 32, "cut")]), dump(&[]).bytes().len());
    let mut bytes = whole.bytes()[..whole.bytes().len() - 1].to_vec();
    // The size of the code.
    bytes[first + 41] = 1;
    let recording = Run::with_dump(&bytes).at(12).sample(HEAP + 16).open();
    assert_eq!(stacks(&recording), ["good"]);
    assert!(
        matches!(&recording.doubts[..], [Doubt::Other(said), Doubt::Damaged { .. }] if said.contains("skipped 1 "))
    );
}

#[test]
fn after_the_cut_a_map_s_later_code_outranks_the_dump() {
    let whole = dump(&[(11, 0, "old"), (13, 32, "last"), (15, 8, "new")]);
    let mut run = Run::with_dump(&whole.bytes()[..whole.bytes().len() - 1]);
    run.write(&format!("perf-{PID}.map"), b"70000000 10 old\n70000020 10 last\n70000008 10 new\n");
    let recording = run.at(12).sample(HEAP + 8).at(16).sample(HEAP + 8).open();
    assert_eq!((stacks(&recording).join(" ").as_str(), recording.ambiguous_samples()), ("old new", 1));
}

#[test]
fn another_clock_means_timeless_names_and_a_warning() {
    let mut perf_clock = Run::with_dump(dump(&[(11, 0, "old"), (13, 0, "new")]).bytes());
    perf_clock.monotonic = false;
    let wall_clock = Run::with_dump(dump(&[(1_700_000_000, 0, "old"), (1_700_000_001, 0, "new")]).bytes());
    for mut run in [perf_clock, wall_clock] {
        let recording = run.at(12).sample(HEAP).open();
        assert_eq!(stacks(&recording), ["new"]);
        assert!(matches!(recording.doubts[..], [Doubt::ClockMismatch { .. }, Doubt::Ambiguous { samples: 1 }]));
    }
}

#[test]
fn code_that_is_announced_just_after_it_ran_is_named() {
    let mut run = Run::with_dump(dump(&[(12, 0, "late"), (20, 16, "much later")]).bytes());
    run.time = 12 * SECOND - 1000;
    assert_eq!(stacks(&run.sample(HEAP).sample(HEAP + 16).at(21).sample(HEAP).open()), ["late", UNNAMED, "late"]);
}

#[test]
fn two_engines_can_append_to_one_dump() {
    let both = [dump(&[(11, 0, "one")]).bytes(), dump(&[(11, 16, "two")]).bytes()].concat();
    assert_eq!(stacks(&Run::with_dump(&both).at(12).sample(HEAP).sample(HEAP + 16).open()), ["one", "two"]);
}

#[test]
fn odd_headers_stray_bytes_and_unwritten_code_do_no_harm() {
    let mut encoder = dump(&[(11, 0, "py::f")]);
    encoder.load(11 * SECOND, &Code::new("stub<1>", HEAP + 16, &[0; 8])).unwrap();
    let mut bytes = [encoder.bytes(), b"stray"].concat();
    bytes[12..16].fill(0);
    bytes[24..32].copy_from_slice(&1_700_000_000_000_000u64.to_le_bytes());
    let recording = Run::with_dump(&bytes).at(12).sample(HEAP).sample(HEAP + 16).open();
    assert_eq!(stacks(&recording), ["py::f", "stub<1>"]);
    assert_eq!(recording.code.iter().map(|code| code.bytes.len()).collect::<Vec<_>>(), [16, 0]);
    assert!(open_bytes(&bytes).unwrap().machine.is_x86_64());
}

#[test]
fn callers_outside_any_code_are_dropped() {
    let recording = Run::with_map("70000000 10 f\n").stack(&[HEAP, 0xdead, HEAP + 2]).open();
    assert_eq!(stacks(&recording), ["f < f"]);
}

/// Maps this test's own program twice, as V8 does with its builtins, and samples one function in each.
fn in_own_program(change: impl FnOnce(&mut Run, &std::path::Path)) -> crate::Recording {
    #[inline(never)]
    fn landmark() -> u32 {
        std::hint::black_box(7)
    }
    let address = landmark as *const () as u64;
    let maps = procfs::process::Process::myself().unwrap().maps().unwrap();
    let text = maps.iter().find(|map| (map.address.0..map.address.1).contains(&address)).unwrap();
    let (program, within) = (std::env::current_exe().unwrap(), address - text.address.0);
    let mut run = Run::with_dump(dump(&[(11, within, "freed")]).bytes());
    for start in [HEAP, 2 * HEAP] {
        run.at(12).map(start, text.address.1 - text.address.0, text.offset, program.to_str().unwrap());
        run.at(13).sample(start + within);
    }
    change(&mut run, &program);
    run.open_with(&Options { names_only: true, ..Options::default() })
}

#[test]
fn a_binary_names_its_code_at_any_address_even_over_freed_jit_code() {
    let recording = in_own_program(|_, _| {});
    assert_eq!(stacks(&recording), ["jitscope_analysis::import::tests::names::in_own_program::landmark"; 2]);
    assert_eq!(recording.functions[recording.leaf(&recording.samples[0]).function].kind, Kind::Native);
}

#[test]
fn a_rebuilt_or_missing_binary_gives_no_names() {
    let recording = in_own_program(|run, program| {
        run.build_id(program, [7; 20]).map(3 * HEAP, 64, 0, "/not/here/libgone.so").sample(3 * HEAP);
    });
    assert!(stacks(&recording)[1].starts_with("[unnamed in jitscope_analysis"));
    assert!(matches!(recording.doubts[..], [Doubt::RebuiltBinary { .. }, Doubt::MissingBinary { samples: 1, .. }]));
}

#[test]
fn a_binary_that_is_newer_than_its_perf_data_gives_no_names() {
    let mut run = Run::started();
    let program = run.write("program", &std::fs::read("/bin/sh").unwrap());
    let tomorrow = std::time::SystemTime::now() + std::time::Duration::from_secs(86_400);
    std::fs::File::open(&program).unwrap().set_modified(tomorrow).unwrap();
    let recording = run.map(2 * HEAP, 0x1000, 0, program.to_str().unwrap()).sample(2 * HEAP).open();
    assert!(matches!(recording.doubts[..], [Doubt::RebuiltBinary { .. }]), "{:?}", recording.doubts);
}

#[test]
fn a_name_finds_the_hottest_tier_but_never_another_function() {
    for (names, query, same) in [
        (["JS:^f a.js", "JS:*f a.js"], "f", true),
        (["JS:+'f a.js", "JS:o*f a.js"], "f", true),
        (["void A::F()[QuickJitted]", "void A::F()[OptimizedTier1]"], "A::F", true),
        (["A::operator+", "A::operator*"], "operator", false),
    ] {
        let mut run = Run::with_map(&format!("70000000 10 {}\n70000010 10 {}\n", names[0], names[1]));
        let recording = run.sample(HEAP).sample(HEAP + 16).sample(HEAP + 16).open();
        let found = Annotator::new(&recording, []).find(query).ok().map(|id| &*recording.functions[id].name);
        assert_eq!(found, same.then_some(names[1]));
    }
}

#[test]
fn annotation_names_targets_and_marks_lines_and_cache_lines() {
    let mut dump = Encoder::new(PID);
    // dec ecx; call callee; jne back; ret
    let code = [0xff, 0xc9, 0xe8, 0x3d, 0, 0, 0, 0x75, 0xf7, 0xc3];
    let lines = [SourceLine { offset: 0, file: "a.py", line: 3 }, SourceLine { offset: 7, file: "a.py", line: 4 }];
    dump.load(11 * SECOND, &Code::new("JS:*spin a.js", HEAP + 60, &code).with_lines(&lines)).unwrap();
    dump.load(11 * SECOND, &Code::new("JS:*spinner a.js", HEAP + 128, &[0xc3])).unwrap();
    let recording = Run::with_dump(dump.bytes()).at(12).sample(HEAP + 67).sample(HEAP + 67).open();

    let annotator = Annotator::new(&recording, []);
    let listings = annotator.function(annotator.find("spin").unwrap()).unwrap();
    let rows: Vec<_> = (listings[0].instructions.iter())
        .map(|at| {
            (
                at.label.as_deref(),
                &*at.text,
                at.source.unwrap().1,
                at.starts_cache_line,
                at.splits_cache_line,
                at.samples,
            )
        })
        .collect();
    let expected = [
        (Some(".L1"), "dec ecx", 3, true, false, 0),
        (None, "call JS:*spinner a.js", 3, false, true, 0),
        (None, "jne .L1", 4, true, false, 2),
        (None, "ret", 4, false, false, 0),
    ];
    assert_eq!(rows, expected);
    assert!(annotator.find("absent").unwrap_err().to_string().contains("no function matches"));
}
