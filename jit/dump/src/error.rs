//! Why a perf map or jitdump could not be written.

use std::io;
use std::path::PathBuf;

/// A failure to write. The file still holds every earlier entry, whole.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// The file could not be created, or something at its path could not be removed.
    #[error("cannot create {}: {source}; {advice}", path.display())]
    Create {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
        /// What to do next.
        advice: &'static str,
    },
    /// Another library in this process writes the jitdump, and perf reads only one per process.
    #[error("another JIT in this process already writes {}; turn its jitdump off, or use a perf map", path.display())]
    InUse {
        /// The file.
        path: PathBuf,
    },
    /// The executable mapping by which perf finds the dump was refused.
    #[error("cannot map {} as executable, so perf would not find it: {source}; \
             set JITDUMPDIR to a folder that is not mounted noexec", path.display())]
    Marker {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// An entry could not be appended.
    #[error("cannot write to {}: {source}; check the free space there", path.display())]
    Append {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// Source lines were out of order or outside their code.
    #[error("the source lines of {name} must have ascending offsets inside its code")]
    Lines {
        /// The code's name.
        name: String,
    },
    /// A record would overflow the format's 32-bit sizes.
    #[error("{name} is too large for a jitdump record; announce it in pieces of under 1 GiB")]
    TooLarge {
        /// The code's name.
        name: String,
    },
}
