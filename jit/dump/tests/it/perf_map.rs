//! Perf maps as runtimes write them and as people save them.

use jitscope_dump::perf_map::{SkipReason, SkippedLine, entries, is_perf_map};

fn read(map: &str) -> Vec<(u64, u64, &str)> {
    entries(map.as_bytes()).flatten().map(|e| (e.address, e.size, str::from_utf8(e.name).unwrap())).collect()
}

#[test]
fn every_spelling_gives_the_same_entries() {
    for map in [
        "7fa0 1b int A.größe(int)\n10 0 f\n",
        "0x00007fa0 0x0000001b int A.größe(int)\n0x10 0 f\n",
        "\u{feff}0X7FA0 1B int A.größe(int)\r\n\r\n10 0 f\r\n",
        "7fa0 1b int A.größe(int)\r\r10 0 f\r",
        "\n  7fa0\t1b\tint A.größe(int) \n10  0  f",
    ] {
        assert_eq!(read(map), [(0x7fa0, 0x1b, "int A.größe(int)"), (0x10, 0, "f")], "{map:?}");
        assert!(entries(map.as_bytes()).all(|entry| entry.is_ok()) && is_perf_map(map.as_bytes()));
    }
}

#[test]
fn skipped_lines_say_where_and_why() {
    let map = "oops\n10 zz f\n10 4\nffffffffffffffff 2 f\n10 4 good\n";
    let skipped: Vec<_> = entries(map.as_bytes()).filter_map(Result::err).collect();
    let expected =
        [(1, 0, SkipReason::Address), (2, 5, SkipReason::Size), (3, 13, SkipReason::Name), (4, 18, SkipReason::Size)];
    assert_eq!(skipped, expected.map(|(line, offset, reason)| SkippedLine { line, offset, reason }));
    assert_eq!(read(map), [(0x10, 4, "good")]);
}

#[test]
fn a_newline_in_a_node_script_name_does_not_split_the_entry() {
    let map = "10 4 JS:*f /two\nlines.js:1:2\n20 4 JS:~ \n30 4 other\nstray:1\n";
    assert_eq!(read(map), [(0x10, 4, "JS:*f /two\nlines.js:1:2"), (0x20, 4, "JS:~"), (0x30, 4, "other")]);
    assert_eq!(entries(map.as_bytes()).filter_map(Result::err).map(|skipped| skipped.line).collect::<Vec<_>>(), [5]);
}

#[test]
fn other_files_are_not_maps() {
    for other in [&b""[..], b"print('hello')\n", b"PERFILE2\0\0\n10 4 f\n", &crate::jitdump::sample()] {
        assert!(!is_perf_map(other));
    }
}

#[test]
fn a_carriage_return_inside_a_name_is_part_of_it() {
    assert_eq!(read("10 4 one\rtwo\n20 4 three\n"), [(0x10, 4, "one\rtwo"), (0x20, 4, "three")]);
}
