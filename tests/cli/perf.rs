//! Stock perf sees the JIT's code: names, source lines, instructions and callers.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use jitscope_dump::{JitDump, perf_map};
use tempfile::TempDir;

use crate::support::{JITSCOPE, missing, output_of, program, stdout_of};

/// Nearly all of its time goes to lines 4 and 5, under `middle` and `outer`.
const PROGRAM: &str = "\
def inner(count):
    total = 0
    for number in range(count):
        total = (total * 31 + number) % 1000003
        total ^= number >> 3
    return total
def middle(count):
    return inner(count) + 1
def outer():
    total = 0
    for _ in range(6000):
        total += middle(10000)
    return total
print(outer())
";

/// One run of the program under `perf record`, in a folder that also takes perf's ELF files and build-id cache.
struct Profile {
    perf: PathBuf,
    folder: TempDir,
    data: &'static str,
}

impl Profile {
    fn record(perf_flags: &[&str], jit_flags: &[&str]) -> Option<Self> {
        let profile = Self { perf: program("perf")?, folder: tempfile::tempdir().unwrap(), data: "perf.data" };
        if !output_of(profile.perf().args(["stat", "-e", "cpu-clock:u", "true"])).status.success() {
            return missing("perf_event_open is forbidden");
        }
        fs::write(profile.folder.path().join("program.py"), PROGRAM).unwrap();
        let mut record = profile.perf();
        record
            .args(["record", "--no-buildid", "--no-bpf-event", "-o", profile.data, "-e", "cpu-clock:u", "-F", "2000"])
            .args(perf_flags);
        stdout_of(record.args(["--", JITSCOPE, "run", "--no-inline"]).args(jit_flags).arg("program.py"));
        Some(profile)
    }

    fn injected(perf_flags: &[&str], jit_flags: &[&str]) -> Option<Self> {
        let mut profile = Self::record(&[&["-k", "mono"], perf_flags].concat(), &[&["--jitdump"], jit_flags].concat())?;
        stdout_of(profile.perf().args(["inject", "--jit", "-i", profile.data, "-o", "injected.data"]));
        profile.data = "injected.data";
        Some(profile)
    }

    fn perf(&self) -> Command {
        let mut perf = Command::new(&self.perf);
        perf.current_dir(&self.folder).env("HOME", self.folder.path()).env("JITDUMPDIR", self.folder.path());
        perf
    }

    fn read(&self, arguments: &[&str]) -> String {
        stdout_of(self.perf().args(arguments).args(["-i", self.data]))
    }

    fn pid(&self) -> u32 {
        self.read(&["script", "-F", "pid"]).split_whitespace().next().unwrap().parse().unwrap()
    }

    /// Checks that `perf report` names 99% of the samples in JIT code, and that `inner` has nearly all of those.
    fn assert_named(&self) {
        let report = self.read(&["report", "--stdio", "-q", "-F", "sample,dso,sym", "-s", "dso,sym"]);
        let samples = |is_wanted: &dyn Fn(&str) -> bool| -> f64 {
            let rows = report.lines().filter(|row| ["[JIT]", "jitted-", "anon"].iter().any(|dso| row.contains(dso)));
            rows.filter(|row| is_wanted(row))
                .map(|row| row.split_whitespace().next().unwrap().parse::<f64>().unwrap())
                .sum()
        };
        let in_jit = samples(&|_| true);
        assert!(in_jit >= 50.0, "{report}");
        assert!(samples(&|row| row.contains("] 0x")) <= 0.01 * in_jit, "{report}");
        assert!(samples(&|row| row.contains("inner")) >= 0.9 * in_jit, "{report}");
    }

    /// Checks that samples in `inner` have their Python callers, in order, and then the runtime's `main`.
    fn assert_callers(&self) {
        let script = self.read(&["script", "--no-inline", "-F", "ip,sym"]);
        let stacks: Vec<Vec<&str>> = script.split("\n\n").map(|stack| stack.trim().lines().collect()).collect();
        let in_inner: Vec<_> =
            stacks.iter().filter(|stack| stack.first().is_some_and(|leaf| leaf.contains("inner"))).collect();
        let is_whole = |stack: &[&str]| matches!(stack, [_, caller, oldest, ..] if caller.contains("middle") && oldest.contains("outer"));
        let whole = in_inner.iter().filter(|stack| is_whole(stack)).count();
        assert!(
            whole >= 20 && whole * 10 >= in_inner.len() * 9,
            "{whole} of {}, such as {:#?}",
            in_inner.len(),
            in_inner.last()
        );
    }
}

#[test]
fn the_map_names_the_code() {
    let Some(profile) = Profile::record(&[], &["--perf-map"]) else { return };
    let map = tempfile::TempPath::try_from_path(perf_map::path_for(profile.pid())).unwrap();
    assert_eq!(fs::metadata(&map).unwrap().mode() & 0o777, 0o600);
    profile.assert_named();
}

#[test]
fn the_dump_names_the_code_after_it_has_moved() {
    let Some(profile) = Profile::injected(&[], &["--layout=hot-cold"]) else { return };
    let path = profile.folder.path().join(format!("jit-{}.dump", profile.pid()));
    assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o600);
    let bytes = fs::read(path).unwrap();
    let dump = JitDump::parse(&bytes).unwrap();
    assert_eq!((dump.events().find_map(Result::err), dump.unwind_overlaps()), (None, vec![]));
    let loads =
        dump.events().functions().filter(|function| String::from_utf8_lossy(function.load.name).contains("inner"));
    assert!(loads.count() >= 2, "inner is announced again when it moves");
    profile.assert_named();
}

#[test]
fn annotate_shows_instructions_under_their_python_lines() {
    let Some(_objdump) = program("objdump") else { return };
    let Some(profile) = Profile::injected(&[], &[]) else { return };
    let listing = profile.read(&["annotate", "--stdio"]);
    assert!(listing.contains("total = (total * 31 + number) % 1000003") && listing.contains("xor"), "{listing}");
    assert!(!listing.contains("(bad)"), "{listing}");
}

#[test]
fn frame_pointers_give_the_callers() {
    let Some(profile) = Profile::injected(&["--call-graph", "fp"], &[]) else { return };
    profile.assert_callers();
}

#[test]
fn dwarf_unwinding_gives_the_callers() {
    let Some(profile) = Profile::injected(&["--call-graph", "dwarf,2048"], &[]) else { return };
    profile.assert_callers();
}
