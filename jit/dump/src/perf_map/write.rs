//! Appends to this process's perf map.

use std::path::PathBuf;
use std::process;

use super::path_for;
use crate::WriteError;
use crate::private_file::{PerProcess, PrivateFile};

static MAP: PerProcess<PrivateFile> = PerProcess::new();

/// perf skips lines whose name is shorter than this.
const SHORTEST_NAME: usize = 3;

/// A handle on `/tmp/perf-<pid>.map`.
///
/// All handles in a process share the file, also with other libraries that have it open. A forked child starts its own
/// on its first entry. Nothing is buffered, so a crash loses nothing. Open a handle whenever profiling is switched on.
///
/// perf applies a map only to anonymous memory, not to code mapped from a file or a memfd.
#[derive(Clone, Copy, Debug)]
pub struct PerfMapWriter(());

impl PerfMapWriter {
    /// Creates the map, unless this process already has.
    pub fn open() -> Result<Self, WriteError> {
        MAP.with(open_file, |_| Ok(Self(())))
    }

    /// Names `size` bytes of code at `address`. Empty code is left out.
    pub fn add(&self, address: u64, size: u64, name: &str) -> Result<(), WriteError> {
        if size == 0 {
            return Ok(());
        }
        let line = line(address, size, name);
        MAP.with(open_file, |file| file.append(line.as_bytes()))
    }

    /// The map's path.
    pub fn path(&self) -> PathBuf {
        path_for(process::id())
    }
}

fn open_file(pid: u32) -> Result<PrivateFile, WriteError> {
    let path = path_for(pid);
    let advice = "perf looks nowhere else, so make /tmp writable and remove any file of that name";
    PrivateFile::join(&path).map_or_else(|| PrivateFile::create(path, advice), Ok)
}

fn line(address: u64, size: u64, name: &str) -> String {
    let name = name.replace(char::is_control, " ");
    format!("{address:x} {size:x} {name:SHORTEST_NAME$}\n")
}

#[cfg(test)]
mod tests {
    use super::line;

    #[test]
    fn names_stay_on_one_line_and_are_long_enough_for_perf() {
        assert_eq!(line(0x1000, 0x2a, "a\nb\0c"), "1000 2a a b c\n");
        assert_eq!(line(0x1000, 1, "f"), "1000 1 f  \n");
    }
}
