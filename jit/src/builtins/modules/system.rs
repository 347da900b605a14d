//! Clocks, and the system calls behind the `os` module.

use std::fs;
use std::time::Duration;

use crate::builtins::native::{Table, natives};
use crate::builtins::system_calls::os_error;
use crate::clock;
use crate::heap::Gc;
use crate::object::{Dict, List};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const TIME_FUNCTIONS: Table = natives! {
    "time.time" => seconds::<{ libc::CLOCK_REALTIME }>,
    "time.time_ns" => nanoseconds::<{ libc::CLOCK_REALTIME }>,
    "time.monotonic" => seconds::<{ libc::CLOCK_MONOTONIC }>,
    "time.monotonic_ns" => nanoseconds::<{ libc::CLOCK_MONOTONIC }>,
    "time.perf_counter" => seconds::<{ libc::CLOCK_MONOTONIC }>,
    "time.perf_counter_ns" => nanoseconds::<{ libc::CLOCK_MONOTONIC }>,
    "time.process_time" => seconds::<{ libc::CLOCK_PROCESS_CPUTIME_ID }>,
    "time.process_time_ns" => nanoseconds::<{ libc::CLOCK_PROCESS_CPUTIME_ID }>,
    "time.thread_time" => seconds::<{ libc::CLOCK_THREAD_CPUTIME_ID }>,
    "time.thread_time_ns" => nanoseconds::<{ libc::CLOCK_THREAD_CPUTIME_ID }>,
    "time.sleep" => sleep,
};

pub const FUNCTIONS: Table = natives! {
    "_native.getpid" => |_: &mut Vm| Ok(i64::from(std::process::id())),
    "_native.getcwd" => |vm: &mut Vm| {
        std::env::current_dir().map(|path| path.to_string_lossy().into_owned()).map_err(|error| os_error(vm, &error, None))
    },
    "_native.environment" => environment,
    "_native.stat" => |vm: &mut Vm, path| {
        let status = vm.on_path(path, |path| fs::metadata(path))?;
        Ok((i64::from(std::os::unix::fs::MetadataExt::mode(&status)), status.len() as i64))
    },
    "_native.readlink" => |vm: &mut Vm, path| vm.on_path(path, |path| Ok(fs::read_link(path)?.to_string_lossy().into_owned())),
    "_native.listdir" => list_directory,
    "_native.mkdir" => |vm: &mut Vm, path| vm.on_path(path, |path| fs::create_dir(path)),
    "_native.rmdir" => |vm: &mut Vm, path| vm.on_path(path, |path| fs::remove_dir(path)),
    "_native.remove" => |vm: &mut Vm, path| vm.on_path(path, |path| fs::remove_file(path)),
    "_native.rename" => |vm: &mut Vm, from, to: &str| vm.on_path(from, |from| fs::rename(from, to)),
};

fn nanoseconds<const CLOCK: libc::clockid_t>(_: &mut Vm) -> PyResult<i64> {
    Ok(clock::nanoseconds(CLOCK) as i64)
}

fn seconds<const CLOCK: libc::clockid_t>(_: &mut Vm) -> PyResult<f64> {
    Ok(clock::seconds(CLOCK))
}

fn sleep(vm: &mut Vm, seconds: f64) -> PyResult<()> {
    match Duration::try_from_secs_f64(seconds) {
        Err(_) if seconds > 0.0 => raise!(vm, OverflowError, "timestamp out of range for C PyTime_t"),
        Err(_) => raise!(vm, ValueError, "sleep length must be non-negative"),
        Ok(duration) => {
            std::thread::sleep(duration);
            Ok(())
        }
    }
}

fn environment(vm: &mut Vm) -> PyResult<Gc<Dict>> {
    let variables = Dict::new(&mut vm.heap);
    for (name, value) in std::env::vars_os() {
        let [name, value] = [name, value].map(|text| vm.string(&text.to_string_lossy()));
        variables.insert(vm, name, value)?;
    }
    Ok(variables)
}

fn list_directory(vm: &mut Vm, path: Value) -> PyResult<Gc<List>> {
    let entries: Vec<_> = vm.on_path(path, |path| fs::read_dir(path)?.collect())?;
    let names: Vec<_> = entries.iter().map(|entry| vm.string(&entry.file_name().to_string_lossy())).collect();
    Ok(List::new(&mut vm.heap, &names))
}
