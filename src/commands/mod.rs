//! One module for each command: its flags, and the calls that they turn into.

pub mod annotate;
pub mod compare;
pub mod diff;
pub mod doctor;
pub mod manual;
pub mod record;
pub mod report;
pub mod run;

use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jitscope_analysis::{Recording, import};
use jitscope_reports::Document;

use crate::output::{self, Destination};
use crate::progress::Progress;

/// Where `record` saves, and so where `report` looks.
const DEFAULT_RECORDING: &str = "jitscope.data";

/// Wrong usage that shows only once the arguments are read together. The exit status is 2.
#[derive(Debug)]
pub struct Misuse(String);

impl fmt::Display for Misuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Misuse {}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Side files", group = clap::ArgGroup::new("side_file").multiple(true))]
struct SideFiles {
    /// A jitdump for a perf.data file, if it is not found by itself
    #[arg(long, value_name = "FILE", group = "side_file")]
    jitdump: Vec<PathBuf>,
    /// A perf map for a perf.data file, if it is not found by itself
    #[arg(long, value_name = "FILE", group = "side_file")]
    perf_map: Vec<PathBuf>,
    /// The process that those files describe, if they name another, as in a container
    #[arg(long, requires = "side_file")]
    pid: Option<u32>,
}

/// How much of an input a command needs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    Names,
    Code,
}

impl SideFiles {
    fn open(&self, input: &Path, detail: Detail) -> Result<Recording> {
        let _progress = Progress::spinner(&format!("reading {}", input.display()));
        let options = import::Options {
            jitdumps: self.jitdump.clone(),
            perf_maps: self.perf_map.clone(),
            pid: self.pid,
            names_only: detail == Detail::Names,
        };
        Ok(import::open(input, &options)?)
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.jitdump.iter().chain(&self.perf_map).map(PathBuf::as_path)
    }
}

#[derive(clap::Args)]
struct Formats {
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Also write a web page: one file, with charts, that works offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Formats {
    /// Checks the page's file now, so that long work is not wasted.
    fn prepare(&self, inputs: &[&Path]) -> Result<Sinks> {
        let page = Destination::optional(self.html.as_ref(), inputs)?;
        if self.json && page.as_ref().is_some_and(Destination::is_standard_output) {
            return Err(Misuse("--json and `--html -` both want standard output; give the page a file".into()).into());
        }
        Ok(Sinks { json: self.json, page })
    }
}

struct Sinks {
    json: bool,
    page: Option<Destination>,
}

impl Sinks {
    fn emit(
        &self,
        terminal: impl FnOnce() -> Document,
        json: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        html: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        match &self.page {
            Some(page) if page.is_standard_output() => {}
            _ if self.json => output::print(json)?,
            _ => output::show(&terminal())?,
        }
        self.page.as_ref().map_or(Ok(()), |page| page.save(html))
    }
}
