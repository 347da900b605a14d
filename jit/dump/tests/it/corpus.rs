//! Files that real runtimes wrote, found through `JITSCOPE_CORPUS`.

use std::path::Path;
use std::{env, fs};

use jitscope_dump::{JitDump, perf_map};

fn corpus(file: &str) -> Option<Vec<u8>> {
    let Some(folder) = env::var_os("JITSCOPE_CORPUS") else {
        eprintln!("skipped: JITSCOPE_CORPUS is not set");
        return None;
    };
    Some(fs::read(Path::new(&folder).join(file)).unwrap())
}

#[test]
fn every_dump_is_read_to_its_last_byte() {
    for (runtime, loads) in
        [("nodejs", 1740), ("dotnet", 1106), ("wasmtime", 246), ("php", 39), ("julia", 21), ("jitlink", 3)]
    {
        let Some(bytes) = corpus(&format!("parca-testdata/{runtime}.dump")) else { return };
        let dump = JitDump::parse(&bytes).unwrap();
        assert_eq!(dump.events().find_map(Result::err), None, "{runtime}");
        assert_eq!(dump.events().functions().count(), loads, "{runtime}");
        assert!(dump.events().functions().all(|function| function.load.address != 0), "{runtime}");
    }
}

#[test]
fn biased_and_batched_lines_land_in_their_functions() {
    for runtime in ["nodejs", "julia", "jitlink"] {
        let Some(bytes) = corpus(&format!("parca-testdata/{runtime}.dump")) else { return };
        let functions: Vec<_> = JitDump::parse(&bytes).unwrap().events().functions().collect();
        let first_offsets: Vec<u32> = functions.iter().filter_map(|f| Some(f.lines().next()?.offset)).collect();
        assert!(first_offsets.iter().any(|&offset| offset < 0x40), "{runtime}: {first_offsets:?}");
        if runtime == "jitlink" {
            assert_eq!(first_offsets, [0; 3]);
        }
    }
}

#[test]
fn nodes_map_is_read_whole() {
    let Some(map) = corpus("parca-agent/nodejs-perf-map") else { return };
    let entries: Vec<_> = perf_map::entries(&map).collect::<Result<_, _>>().unwrap();
    assert_eq!(entries.len(), str::from_utf8(&map).unwrap().lines().count());
    assert_eq!((entries[0].address, entries[0].size, entries[0].name), (0x3ef4_14c0, 0x398, &b"RegExp:[{(]"[..]));
}
