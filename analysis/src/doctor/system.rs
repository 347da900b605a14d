//! Checks of what the kernel and its settings allow.

use std::fs;
use std::process::{Command, Stdio};

use nix::sys::ptrace;
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{AccessFlags, Pid, access, geteuid};

use super::{Check, Status};
use crate::counters::{Probe, paranoia};

fn setting(path: &str) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

pub(super) fn sampling() -> Check {
    match Probe::UserSamples.run() {
        Ok(()) => Check::new("sampling", Status::Works, "user-mode samples and call stacks"),
        Err(reason) => Check::new("sampling", Status::Missing, "perf_event_open is refused").fix(reason.to_string()),
    }
}

pub(super) fn kernel_samples() -> Check {
    if Probe::KernelSamples.run().is_ok() {
        return Check::new("kernel time", Status::Works, "samples in the kernel are allowed");
    }
    let check = Check::new("kernel time", Status::Limited, "time in the kernel is left out of profiles");
    match paranoia() {
        Some(2..) => check.fix("to include it, run `sudo sysctl kernel.perf_event_paranoid=1`"),
        _ => check.fix("to include it, give the process the capability PERFMON"),
    }
}

/// Seizes a child of our own that waits for the end of its input.
pub(super) fn tracing() -> Check {
    let mut waiter = Command::new("/bin/sh");
    let seized = waiter.args(["-c", "read line"]).stdin(Stdio::piped()).spawn().and_then(|mut child| {
        let seized = ptrace::seize(Pid::from_raw(child.id() as i32), ptrace::Options::empty());
        child.kill()?;
        child.wait()?;
        Ok(seized?)
    });
    match seized {
        Ok(()) => Check::new("tracing", Status::Works, "programs that jitscope starts can be traced"),
        Err(error) => Check::new(
            "tracing",
            Status::Missing,
            format!("ptrace failed ({error}), so nothing can be simulated or predicted"),
        )
        .fix(ptrace_fix(yama_scope())),
    }
}

pub(super) fn attaching() -> Check {
    attaching_under(yama_scope(), geteuid().is_root())
}

fn yama_scope() -> u8 {
    setting("/proc/sys/kernel/yama/ptrace_scope").and_then(|scope| scope.parse().ok()).unwrap_or(0)
}

fn attaching_under(scope: u8, is_root: bool) -> Check {
    if scope == 0 || (is_root && scope < 3) {
        return Check::new(
            "attaching",
            Status::Works,
            "no ptrace scope stops `record --pid --trace` on your own processes",
        );
    }
    let detail = format!("kernel.yama.ptrace_scope is {scope}, so a running process can be sampled but not traced");
    Check::new("attaching", Status::Limited, detail).fix(ptrace_fix(scope))
}

fn ptrace_fix(scope: u8) -> &'static str {
    match scope {
        0 => "in a container, add the capability SYS_PTRACE (`docker run --cap-add SYS_PTRACE`)",
        1 | 2 => "run as root, or run `sudo sysctl kernel.yama.ptrace_scope=0`",
        _ => "set kernel.yama.ptrace_scope below 3 in /etc/sysctl.d and reboot; it cannot be lowered while running",
    }
}

pub(super) fn huge_pages() -> Check {
    huge_pages_under(setting("/sys/kernel/mm/transparent_hugepage/enabled").as_deref())
}

fn huge_pages_under(modes: Option<&str>) -> Check {
    let unmeasured = "so `+huge` layouts can be predicted but run on ordinary pages";
    match modes {
        Some(modes) if !modes.contains("[never]") => {
            Check::new("huge pages", Status::Works, "`+huge` layouts can be measured")
        }
        Some(_) => Check::new("huge pages", Status::Limited, format!("transparent huge pages are off, {unmeasured}"))
            .fix("run `echo madvise | sudo tee /sys/kernel/mm/transparent_hugepage/enabled`"),
        None => {
            Check::new("huge pages", Status::Limited, format!("the kernel has no transparent huge pages, {unmeasured}"))
        }
    }
}

/// perf finds a jitdump through an executable mapping of it.
pub(super) fn jitdump_folder() -> Check {
    let folder = jitscope_dump::JitDumpWriter::default_folder();
    let trouble = match (access(&folder, AccessFlags::W_OK), statvfs(&folder)) {
        (Err(error), _) | (_, Err(error)) => format!("cannot be written to ({})", error.desc()),
        (_, Ok(mount)) if mount.flags().contains(FsFlags::ST_NOEXEC) => "is mounted noexec".to_owned(),
        _ => return Check::new("jitdump", Status::Works, format!("dumps can be written to {}", folder.display())),
    };
    Check::new("jitdump", Status::Missing, format!("{} {trouble}, so `run --jitdump` will fail", folder.display()))
        .fix("set JITDUMPDIR to a writable folder that is not mounted noexec")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yama_limits_attaching_except_for_root() {
        let status =
            [(0, false), (1, false), (2, true), (3, true)].map(|(scope, root)| attaching_under(scope, root).status);
        assert_eq!(status, [Status::Works, Status::Limited, Status::Works, Status::Limited]);
        assert!(attaching_under(3, true).fix.unwrap().contains("reboot"));
    }

    #[test]
    fn huge_pages_need_any_mode_but_never() {
        assert_eq!(huge_pages_under(Some("always [madvise] never")).status, Status::Works);
        assert!(huge_pages_under(Some("always madvise [never]")).fix.is_some());
    }
}
