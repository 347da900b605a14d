//! Cut and mutated files of every kind, and the recording's own file.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use jitscope_dump::jitdump::Move;
use jitscope_dump::{Code, SourceLine};

use super::fixture::{HEAP, PID, Run, SECOND, dump, open_bytes, stacks};
use crate::annotate::Annotator;
use crate::import::{Options, open};
use crate::recording::{Doubt, FORMAT};
use crate::{Error, Recording};

/// Mutations of each seed. Set `JITSCOPE_MUTATIONS` for a longer search.
const MUTATIONS: u64 = 600;

fn varied_dump() -> Vec<u8> {
    let mut dump = dump(&[(11, 0, "f"), (13, 8, "g")]);
    let lines = [SourceLine { offset: 0, file: "a.py", line: 1 }];
    dump.load(11 * SECOND, &Code::new("h", HEAP + 32, &[0xe8, 0, 1, 0, 0, 0xc3]).with_lines(&lines)).unwrap();
    dump.moved(&Move { timestamp: 13 * SECOND, old_address: HEAP + 32, new_address: HEAP + 64, size: 6, index: 2 });
    dump.bytes().to_vec()
}

fn varied_run() -> Run {
    let mut run = Run::with_dump(&varied_dump());
    run.at(12).stack(&[HEAP, HEAP + 37]).sample(HEAP + 32).fork(PID + 1).at(14).sample(HEAP + 64).exec("sh").sample(1);
    run
}

/// Whatever the bytes, there is an error or a sound recording.
fn survives_mutation(seed: &[u8], mut open: impl FnMut(&[u8]) -> crate::Result<Recording>) {
    let rounds = std::env::var("JITSCOPE_MUTATIONS").map_or(MUTATIONS, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let (mut random, mut bytes) = (fastrand::Rng::with_seed(round), seed.to_vec());
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            let end = bytes.len().min(at + random.usize(1..=8));
            match random.u8(..8) {
                0 => bytes.truncate(at + 1),
                1 => bytes[at..end].fill(0),
                2 | 3 => bytes[at..end].fill(0xff),
                4 => _ = bytes.splice(at..at, seed[random.usize(..seed.len())..].iter().take(64).copied()),
                _ => bytes[at] ^= 1 << random.u8(..8),
            }
        }
        if let Ok(recording) = open(&bytes) {
            assert_eq!(recording.check(), Ok(()), "round {round}");
            let annotator = Annotator::new(&recording, []);
            recording.functions.entries().for_each(|(function, _)| _ = annotator.function(function));
        }
    }
}

#[test]
fn mutated_perf_data_never_panics() {
    let run = varied_run();
    for seed in [run.file(), run.pipe()] {
        survives_mutation(&seed, |bytes| open(&run.write("perf.data", bytes), &Options::default()));
    }
}

#[test]
fn mutated_side_files_never_panic() {
    let map = b"70000000 10 f\n0x70000008 0xffffffff JS:*g a\nb.js:1:1\nfffffffffffffff0 f h\n";
    for (name, seed) in [(format!("jit-{PID}.dump"), varied_dump()), (format!("perf-{PID}.map"), map.to_vec())] {
        let run = varied_run();
        survives_mutation(&seed, |bytes| open(&run.write(&name, bytes), &Options::default()).map(|_| run.open()));
    }
}

#[test]
fn mutated_recordings_never_panic() {
    // The changes go under the checksum, which would catch them all.
    survives_mutation(&postcard::to_vec(&varied_run().open()).unwrap(), |bytes| {
        open_bytes(&[&b"JITSCOPE"[..], &FORMAT.to_le_bytes(), &zstd::bulk::compress(bytes, 1).unwrap()].concat())
    });
}

#[test]
fn a_cut_perf_data_gives_its_whole_samples_and_the_offset() {
    let mut run = Run::with_map("70000000 10 f\n");
    let good = run.sample(HEAP).file().len();
    let whole = run.sample(HEAP).file();
    for length in good..whole.len() {
        let recording = open(&run.write("perf.data", &whole[..length]), &Options::default()).unwrap();
        assert_eq!(stacks(&recording), ["f"]);
        assert!(matches!(recording.doubts[..], [Doubt::Damaged { offset, .. }] if offset == good as u64));
    }
}

#[test]
fn a_killed_perf_leaves_samples_that_are_read() {
    let mut bytes = Run::started().sample(HEAP).file();
    bytes[48..56].fill(0);
    let recording = open_bytes(&bytes).unwrap();
    assert_eq!(recording.samples.len(), 1);
    assert!(recording.doubts[0].to_string().contains("perf did not finish it"));
}

#[test]
fn other_files_are_refused_with_the_cause() {
    for (bytes, cause) in
        [(&b""[..], "is empty"), (b"hello\n", "no format"), (b"\x1f\x8b..", "unpack"), (b"PERFILE2", "byte 8")]
    {
        let error = open_bytes(bytes).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn saving_is_private_and_keeps_the_previous_file() {
    let run = varied_run();
    let (folder, recording) = (tempfile::tempdir().unwrap(), run.open());
    let path = folder.path().join("jitscope.data");
    Recording::default().save(&path).unwrap();
    recording.save(&path).unwrap();
    drop(run);

    assert_eq!(format!("{:?}", open(&path, &Options::default()).unwrap()), format!("{recording:?}"));
    assert!(Recording::load(&folder.path().join("jitscope.data.old")).unwrap().samples.is_empty());
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_failed_save_names_the_cause() {
    assert!(Recording::default().save("/dev/full".as_ref()).unwrap_err().to_string().contains("No space left"));
    assert!(Recording::default().save("/not/here/x.data".as_ref()).unwrap_err().to_string().contains("No such"));
}

#[test]
fn a_small_file_cannot_expand_far_and_whatever_is_saved_loads() {
    let mut recording = Recording::default();
    recording.files.push("x".repeat(24 << 20));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saved");
    recording.save(&path).unwrap();
    assert!(Recording::load(&path).unwrap().files == recording.files);
    let unpadded = &fs::read(&path).unwrap()[..10_000];
    assert!(open_bytes(unpadded).unwrap_err().to_string().contains("expands to over 100 times"));
}

#[test]
fn a_damaged_or_newer_recording_is_refused() {
    let run = varied_run();
    let path = run.folder.path().join("saved");
    run.open().save(&path).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    for length in 8..bytes.len() {
        let error = Recording::decode(&bytes[..length], &path).unwrap_err();
        assert!(matches!(error, Error::Damaged { offset, .. } if offset == length as u64), "{length}: {error}");
    }
    bytes[8] += 1;
    assert!(open_bytes(&bytes).unwrap_err().to_string().contains(&format!("format {}", FORMAT + 1)));
}
