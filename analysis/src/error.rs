//! What can go wrong in this crate. Each message names the cause and, where there is one, the next step.

use std::io;
use std::path::{Path, PathBuf};

/// The result of this crate's fallible operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure that leaves no result. Trouble that still leaves one is a [`crate::recording::Doubt`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused an operation on a file or a program.
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: io::Error },

    /// The system refused some other operation.
    #[error("cannot {action}: {cause}")]
    System { action: &'static str, cause: io::Error },

    /// The input is in none of the formats that we read.
    #[error("{} {what}; expected a jitscope recording, a perf.data file, a jitdump or a perf map", path.display())]
    UnknownFormat { path: PathBuf, what: &'static str },

    /// Nothing can be saved from a file.
    #[error("{} is damaged at byte {offset}: {reason}; copy it again or record again", path.display())]
    Damaged { path: PathBuf, offset: u64, reason: String },

    /// A later release of jitscope wrote the recording.
    #[error("{} is a recording in format {found}, and this jitscope reads up to format {newest}; upgrade jitscope", path.display())]
    NewerFormat { path: PathBuf, found: u32, newest: u32 },

    /// The command to record could not be started. Shells exit with 127 for `NotFound` and 126 otherwise.
    #[error("cannot run {}: {cause}", program.display())]
    Launch { program: PathBuf, cause: io::Error },

    /// The user asked us to stop.
    #[error("interrupted")]
    Interrupted,

    /// The request cannot be met. The text says why, and what to do.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    /// For `map_err`: "cannot `action` `path`: cause".
    pub fn file<'a, E: Into<io::Error>>(action: &'static str, path: &'a Path) -> impl FnOnce(E) -> Self + 'a {
        move |cause| Self::File { action, path: path.to_owned(), cause: cause.into() }
    }

    /// For `map_err`: "cannot `action`: cause".
    pub fn system<E: Into<io::Error>>(action: &'static str) -> impl FnOnce(E) -> Self {
        move |cause| Self::System { action, cause: cause.into() }
    }
}
