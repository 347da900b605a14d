//! Where results and messages go.
//!
//! Styles reach only a terminal that wants them. A reader that closes its pipe is no error. A file appears whole or
//! not at all, and never in place of an input.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use jitscope_analysis::Error;
use jitscope_analysis::output_file::{Contents, OutputFile};
use jitscope_reports::{Document, printable, terminal};

/// Draws a document on standard output.
pub fn show(document: &Document) -> Result<()> {
    let written = anstream::stdout().write_all(terminal::render(document).as_bytes());
    forgive_closed_pipe(written.map_err(Error::system("write to standard output")))
}

/// Draws a document on standard error, for commands whose standard output is their program's.
pub fn show_aside(document: &Document) {
    let _ = write!(anstream::stderr(), "\n{}", terminal::render(document));
}

/// Writes data to standard output as it is.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    Destination::standard_output()?.write(write)
}

/// A message for the user, on standard error. It may hold names from their program.
pub fn tell(message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    let _ = writeln!(io::stderr(), "jitscope: {}", lines.join("\n  "));
}

fn forgive_closed_pipe(result: Result<(), Error>) -> Result<()> {
    match result {
        Err(Error::File { cause, .. } | Error::System { cause, .. }) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

/// Where a report goes.
pub struct Destination(OutputFile);

impl Destination {
    pub fn standard_output() -> Result<Self> {
        Self::new(Path::new("-"), &[])
    }

    fn new(path: &Path, inputs: &[&Path]) -> Result<Self> {
        let output = OutputFile::new(path)?;
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        if output.file().and_then(identity).is_some_and(|own| inputs.iter().any(|input| identity(input) == Some(own))) {
            bail!("{} is also an input; name another file to write", path.display());
        }
        Ok(Self(output))
    }

    pub fn optional(path: Option<&PathBuf>, inputs: &[&Path]) -> Result<Option<Self>> {
        path.map(|path| Self::new(path, inputs)).transpose()
    }

    pub fn is_standard_output(&self) -> bool {
        self.0.is_standard_output()
    }

    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        forgive_closed_pipe(self.0.write(Contents::Report, write))
    }

    /// As [`Destination::write`], and says where the file is.
    pub fn save(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.write(write)?;
        if let Some(file) = self.0.file() {
            tell(&format!("wrote {}", file.display()));
        }
        Ok(())
    }
}
