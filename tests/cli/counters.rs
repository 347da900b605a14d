//! Hardware events: our encodings against perf's own, and a live count wherever there is a PMU.

use std::fs;
use std::path::Path;
use std::process::Command;

use jitscope_analysis::counters::{Core, Encoding};

use crate::support::{jitscope, json_of, output_of, program, skip, stdout_of, text};

/// A vendor, family and model for each table, and the first version of perf that has that model's events.
const CPUS: [(&str, u8, u8, (u32, u32)); 11] = [
    ("GenuineIntel", 6, 0x5e, (6, 1)),
    ("GenuineIntel", 6, 0x6a, (6, 1)),
    ("GenuineIntel", 6, 0x7e, (6, 1)),
    ("GenuineIntel", 6, 0x8c, (6, 1)),
    ("GenuineIntel", 6, 0x8f, (6, 1)),
    ("GenuineIntel", 6, 0xcf, (6, 12)),
    ("GenuineIntel", 6, 0xbe, (6, 12)),
    ("AuthenticAMD", 0x17, 0x31, (6, 1)),
    ("AuthenticAMD", 0x19, 0x01, (6, 1)),
    ("AuthenticAMD", 0x19, 0x11, (6, 12)),
    ("AuthenticAMD", 0x1a, 0x02, (6, 12)),
];

/// A sysfs with a `cpu` PMU, which is all that perf needs to encode the events of the CPU in `PERF_CPUID`.
fn write_mock_sysfs(root: &Path) {
    let pmu = root.join("bus/event_source/devices/cpu");
    for (path, contents) in [
        (root.join("devices/system/cpu/online"), "0"),
        (pmu.join("type"), "4"),
        (pmu.join("format/event"), "config:0-7,32-35"),
        (pmu.join("format/umask"), "config:8-15"),
        (pmu.join("format/edge"), "config:18"),
        (pmu.join("format/cmask"), "config:24-31"),
        (pmu.join("format/frontend"), "config1:0-23"),
    ] {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{contents}\n")).unwrap();
    }
}

/// The raw events among the attributes that `perf stat -vv` prints.
fn encodings(log: &str) -> Vec<Encoding> {
    let field = |attribute: &str, label: &str| {
        let value = attribute.lines().find_map(|line| line.trim().strip_prefix(label))?.split_whitespace().next()?;
        u64::from_str_radix(value.trim_start_matches("0x"), 16).ok()
    };
    let encoding = |attribute| {
        Some(Encoding {
            config: field(attribute, "config ")?,
            config1: field(attribute, "{ bp_addr, config1 }").unwrap_or(0),
        })
    };
    let mut encodings: Vec<_> = log.split("perf_event_attr:").filter_map(encoding).collect();
    // perf prints an event again each time that it retries it.
    encodings.dedup();
    encodings
}

#[test]
fn events_are_encoded_as_perf_encodes_them() {
    let Some(perf) = program("perf") else { return };
    let sysfs = tempfile::tempdir().unwrap();
    write_mock_sysfs(sysfs.path());
    let version = stdout_of(Command::new(&perf).arg("--version"));
    let mut numbers = version.split([' ', '.', '\n']).filter_map(|part| part.parse::<u32>().ok());
    let version = (numbers.next().unwrap(), numbers.next().unwrap());

    for (vendor, family, model, since) in CPUS {
        let (core, cpuid) = (Core::identify(vendor, family, model, "cpu"), format!("{vendor}-{family}-{model:X}-0"));
        if version < since {
            skip(&format!("perf {}.{} does not know {cpuid} ({})", version.0, version.1, core.name()));
            continue;
        }
        let perf = |arguments: &[&str]| {
            output_of(Command::new(&perf).env("SYSFS_PATH", sysfs.path()).env("PERF_CPUID", &cpuid).args(arguments))
        };
        // Intel renames events from time to time, so a version of perf may lack a few of our names.
        let listed = text(&perf(&["list", "--raw-dump", "--deprecated", "pmu"]).stdout);
        let is_listed = |name: &str| listed.split_whitespace().any(|listed| name.split(',').next() == Some(listed));
        let (known, unknown): (Vec<_>, Vec<_>) =
            core.named_events().into_iter().partition(|event| is_listed(event.name));
        assert!(unknown.len() <= 2, "perf does not know {unknown:?} on {cpuid}");
        unknown.iter().for_each(|event| skip(&format!("this perf does not know {} on {cpuid}", event.name)));

        let events: Vec<_> = known.iter().map(|event| format!("cpu/{}/u", event.name)).collect();
        let theirs = encodings(&text(&perf(&["stat", "-vv", "-e", &events.join(","), "true"]).stderr));
        assert_eq!(theirs, known.iter().map(|event| event.encoding).collect::<Vec<_>>(), "{cpuid}: {events:?}");
    }
}

#[test]
fn live_counts_agree_with_perf_stat() {
    let Some(perf) = program("perf") else { return };
    let work = ["sh", "-c", "i=0; while [ $i -lt 300000 ]; do i=$((i + 1)); done"];
    let counted_by_perf = |command: &[&str]| {
        let log =
            text(&output_of(Command::new(&perf).args(["stat", "-x,", "-e", "instructions:u"]).args(command)).stderr);
        log.lines().filter_map(|line| line.split(',').next()?.parse::<f64>().ok()).reduce(f64::max)
    };
    if counted_by_perf(&["true"]).is_none_or(|instructions| instructions == 0.0) {
        return skip("perf cannot count instructions on this machine");
    }
    let folder = tempfile::tempdir().unwrap();
    stdout_of(jitscope().current_dir(&folder).args(["record", "--no-trace", "--"]).args(work));
    let frontend = &json_of(jitscope().current_dir(&folder).args(["report", "--json"]))["frontend"];
    assert_eq!(frontend["source"], "measured");
    let ratio = frontend["instructions"].as_f64().unwrap() / counted_by_perf(&work).unwrap();
    assert!((0.8..1.25).contains(&ratio), "{ratio} times perf's count");
    assert!(frontend["bound"].as_f64().is_none_or(|share| (0.0..1.0).contains(&share)), "{frontend}");
}

#[test]
fn the_doctor_knows_whether_there_are_counters() {
    let Some(perf) = program("perf") else { return };
    let log = text(&output_of(Command::new(perf).args(["stat", "-x,", "-e", "instructions:u", "true"])).stderr);
    let perf_counts = log.starts_with(|first: char| ('1'..='9').contains(&first));
    let report = json_of(jitscope().args(["doctor", "--json"]));
    let counters = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == "counters").unwrap();
    assert_eq!(counters["status"], if perf_counts { "works" } else { "missing" }, "{counters}");
}
