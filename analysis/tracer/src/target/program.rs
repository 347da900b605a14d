//! Programs that must not run under a tracer, as far as their files show it.
#![allow(unsafe_code)]

use std::ffi::{CString, OsStr};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use libc::user_regs_struct;

use super::inject::{self, Site};
use super::{maps, proc};
use crate::ptrace::Tid;

/// Reads an extended attribute, or with an empty `value`, only finds whether it exists.
pub fn attribute(path: &Path, name: &std::ffi::CStr, value: &mut [u8]) -> bool {
    let Ok(path) = CString::new(path.as_os_str().as_bytes()) else { return false };
    // SAFETY: both strings end in NUL, and the kernel writes within `value`.
    unsafe { libc::getxattr(path.as_ptr(), name.as_ptr(), value.as_mut_ptr().cast(), value.len()) >= 0 }
}

/// The file that `tid` runs.
pub fn running(tid: Tid) -> PathBuf {
    format!("/proc/{}/exe", tid.0).into()
}

/// Our name for the file whose path `tid` has at `address`.
pub fn named_at(tid: Tid, address: u64) -> PathBuf {
    let mut bytes = [0; libc::PATH_MAX as usize];
    let length = tid.read(address, &mut bytes);
    let name = Path::new(OsStr::from_bytes(bytes[..length].split(|&byte| byte == 0).next().unwrap_or_default()));
    match name.strip_prefix("/") {
        Ok(rest) => Path::new(&format!("/proc/{}/root", tid.0)).join(rest),
        Err(_) => Path::new(&format!("/proc/{}/cwd", tid.0)).join(name),
    }
}

/// Whether `program` has privileges that the kernel withholds if we are attached at its `exec`.
pub fn is_privileged(program: &Path) -> bool {
    let set_id = |file: fs::Metadata| file.is_file() && file.mode() & (libc::S_ISUID | libc::S_ISGID) != 0;
    (fs::metadata(program).is_ok_and(set_id) || attribute(program, c"security.capability", &mut []))
        && !proc::may_trace_anything()
}

/// Whether `program` links LeakSanitizer, which stops its threads with `ptrace` at exit and fails if it cannot.
pub fn checks_for_leaks(program: &Path) -> bool {
    // Linkers put the dynamic strings near the start.
    let mut start = Vec::new();
    let _ = File::open(program).and_then(|file| file.take(256 << 10).read_to_end(&mut start));
    ["\0libasan.so", "\0liblsan.so", "\0__asan_init\0", "\0__lsan_init\0"]
        .iter()
        .any(|name| memchr::memmem::find(&start, name.as_bytes()).is_some())
}

/// Has a thread at the first instruction of a program repeat its `exec`, from what that left on the stack.
pub fn start_again(tid: Tid, r: &user_regs_struct) -> io::Result<()> {
    let [count] = tid.read_quads(r.rsp).ok_or(io::ErrorKind::PermissionDenied)?;
    let (arguments, environment) = (r.rsp + 8, r.rsp + 8 * (count + 2));

    // The name that was used becomes the process's name, but it may be a script's or a closed descriptor's.
    let auxiliary = fs::read(format!("/proc/{}/auxv", tid.0))?;
    let words: Vec<u64> = auxiliary.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    let used = words.as_chunks().0.iter().find_map(|&[key, value]| (key == libc::AT_EXECFN).then_some(value));
    let identity = |path: PathBuf| fs::metadata(path).map(|file| (file.dev(), file.ino())).ok();
    let path = match used.filter(|&name| identity(named_at(tid, name)) == identity(running(tid))) {
        Some(name) => name,
        None => {
            inject::overwrite(tid, r.rsp - 16, b"/proc/self/exe\0")?;
            r.rsp - 16
        }
    };
    inject::leave_to_call(tid, Site::find(tid, &maps::read(tid)?)?, libc::SYS_execve, &[path, arguments, environment])
}
