//! The built-in Python programs, which repeat the study of MJIT on Rails at three sizes.
//!
//! Each takes an optional amount of work as its only argument, and prints one line with a checksum.

mod app;
mod logic;
mod source;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use app::App;

/// A self-contained Python program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workload {
    pub name: String,
    pub source: String,
}

impl Workload {
    /// Writes the program to `NAME.py` in `folder`, and gives that path.
    pub fn write_to(&self, folder: &Path) -> io::Result<PathBuf> {
        let path = folder.join(format!("{}.py", self.name));
        fs::write(&path, &self.source).map(|()| path)
    }
}

/// `loop`, a tight emulator; `service`, a small router with templates; and `app`, a large, flat web application.
pub fn built_in() -> Vec<Workload> {
    let sources = [
        ("loop", include_str!("../../workloads/loop.py").to_owned()),
        ("service", include_str!("../../workloads/service.py").to_owned()),
        ("app", App::default().source()),
    ];
    sources.map(|(name, source)| Workload { name: name.to_owned(), source }).into()
}
