//! The process's own files. Each writer has one test, as there is one file per process.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::{fs, process, thread};

use jitscope_dump::{Code, JitDump, JitDumpWriter, PerfMapWriter, jitdump, perf_map};

/// Runs `engine` on four threads at once, with 100 addresses each.
fn four_engines(engine: impl Fn(u64) + Sync) {
    thread::scope(|scope| {
        for first in [0, 100, 200, 300] {
            let engine = &engine;
            scope.spawn(move || (first..first + 100).for_each(engine));
        }
    });
}

#[test]
fn engines_share_one_private_marked_dump() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(jitdump::file_name(process::id()));
    fs::write(&path, "left by an earlier process with this pid").unwrap();
    assert_eq!(JitDumpWriter::open_in(folder.path()).unwrap().path(), path);
    four_engines(|address| JitDumpWriter::open().unwrap().load(&Code::new("f", address, &[0xc3])).unwrap());

    let bytes = fs::read(&path).unwrap();
    let loads: Vec<_> = JitDump::parse(&bytes).unwrap().events().functions().map(|function| function.load).collect();
    assert_eq!(loads.iter().map(|load| load.index).collect::<HashSet<_>>().len(), 400);
    assert_eq!(loads.iter().map(|load| load.tid).collect::<HashSet<_>>().len(), 4);
    assert!(loads.is_sorted_by_key(|load| load.timestamp));
    assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o600);
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let markers: Vec<_> = maps.lines().filter(|line| line.ends_with(path.to_str().unwrap())).collect();
    assert!(matches!(markers[..], [marker] if marker.contains("r-xp")), "{markers:?}");
}

#[test]
fn engines_share_one_private_map() {
    four_engines(|address| PerfMapWriter::open().unwrap().add(address, 1, "two\nlines").unwrap());
    let path = PerfMapWriter::open().unwrap().path();
    let (map, mode) = (fs::read(&path).unwrap(), fs::metadata(&path).unwrap().mode());
    fs::remove_file(path).unwrap();
    assert_eq!(perf_map::entries(&map).map(|entry| entry.unwrap().address).collect::<HashSet<_>>().len(), 400);
    assert_eq!(mode & 0o777, 0o600);
}
