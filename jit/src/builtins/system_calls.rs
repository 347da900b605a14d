//! System calls on paths, and the `OSError` for one that fails.
//!
//! CPython closes a file when its last reference goes, and programs rely on that. So whatever looks at the file system
//! first flushes every file, and running out of descriptors collects garbage and tries again.

use std::io;

use super::native::Parameter;
use crate::output;
use crate::runtime::Exception;
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

/// Raises the subclass of `OSError` for a failed system call.
pub fn os_error(vm: &mut Vm, error: &io::Error, path: Option<Value>) -> Raised {
    let Some(code) = error.raw_os_error() else { return vm.error(Exception::ValueError, &error.to_string()) };
    let class = match code {
        libc::ENOENT => Exception::FileNotFoundError,
        libc::EEXIST => Exception::FileExistsError,
        libc::EISDIR => Exception::IsADirectoryError,
        libc::ENOTDIR => Exception::NotADirectoryError,
        libc::EACCES | libc::EPERM => Exception::PermissionError,
        libc::EPIPE => Exception::BrokenPipeError,
        _ => Exception::OSError,
    };
    let text = error.to_string();
    let arguments =
        [Value::int(code), vm.string(text.split(" (os error").next().unwrap_or(&text)), path.unwrap_or_default()];
    vm.error_with(class, &arguments[..2 + usize::from(path.is_some())])
}

impl Vm {
    /// Makes a system call on a path, once all that the program has written is there for it to see.
    pub(super) fn on_path<T>(&mut self, path: Value, call: impl Fn(&str) -> io::Result<T>) -> PyResult<T> {
        let text = <&str>::convert(self, path)?;
        output::flush_all().map_err(|error| os_error(self, &error, None))?;
        let retry = |error: io::Error| {
            if !matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) {
                return Err(error);
            }
            self.collect_garbage(true);
            call(text)
        };
        call(text).or_else(retry).map_err(|error| os_error(self, &error, Some(path)))
    }
}
