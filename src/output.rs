//! Where results and messages go.
//!
//! Styles reach only a terminal that wants them. A reader that closes its pipe is no error. A file appears whole or
//! not at all, and never in place of an input.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use jitscope_reports::{Document, printable, terminal};

/// Draws a document on standard output.
pub fn show(document: &Document) -> Result<()> {
    forgive_closed_pipe(anstream::stdout().write_all(terminal::render(document).as_bytes()))
}

/// Draws a document on standard error, for commands whose standard output is their program's.
pub fn show_aside(document: &Document) {
    let _ = write!(anstream::stderr(), "\n{}", terminal::render(document));
}

/// Writes data to standard output as it is.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    forgive_closed_pipe(buffered(io::stdout().lock(), write))
}

/// A message for the user, on standard error. It may hold names from their program.
pub fn tell(message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    let _ = writeln!(io::stderr(), "jitscope: {}", lines.join("\n  "));
}

fn forgive_closed_pipe(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => bail!("cannot write to standard output: {error}"),
        _ => Ok(()),
    }
}

fn buffered(out: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write(&mut out)?;
    out.flush()
}

/// A file that was asked for, and checked before the work that fills it.
pub enum Destination {
    StandardOutput,
    /// A device or a pipe, which cannot be replaced.
    Stream(PathBuf),
    File {
        given: PathBuf,
        resolved: PathBuf,
    },
}

impl Destination {
    /// `-` is standard output.
    pub fn new(path: &Path, inputs: &[&Path]) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::StandardOutput);
        }
        if let Ok(existing) = fs::metadata(path) {
            let is_same = |input: fs::Metadata| (input.dev(), input.ino()) == (existing.dev(), existing.ino());
            if existing.is_dir() {
                bail!("{} is a folder; name a file to write", path.display());
            } else if !existing.is_file() {
                return Ok(Self::Stream(path.to_owned()));
            } else if inputs.iter().filter_map(|input| fs::metadata(input).ok()).any(is_same) {
                bail!("{} is also an input; name another file to write", path.display());
            }
        }
        let resolved = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        tempfile::tempfile_in(folder(&resolved)).map_err(cannot_write(path))?;
        Ok(Self::File { given: path.to_owned(), resolved })
    }

    pub fn optional(path: Option<&PathBuf>, inputs: &[&Path]) -> Result<Option<Self>> {
        path.map(|path| Self::new(path, inputs)).transpose()
    }

    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match self {
            Self::StandardOutput => print(write),
            Self::Stream(path) => File::create(path).and_then(|file| buffered(file, write)).map_err(cannot_write(path)),
            Self::File { given, resolved } => replace(resolved, write).map_err(cannot_write(given)),
        }
    }

    /// As [`Destination::write`], and says where the file is.
    pub fn save(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.write(write)?;
        if let Self::File { given, .. } = self {
            tell(&format!("wrote {}", given.display()));
        }
        Ok(())
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let permissions = fs::metadata(path).map_or(Permissions::from_mode(0o666), |existing| existing.permissions());
    let file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder(path))?;
    buffered(file.as_file(), write)?;
    file.persist(path)?;
    Ok(())
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> anyhow::Error {
    move |error| anyhow!("cannot write {}: {error}", path.display())
}
