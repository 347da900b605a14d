//! Web pages: one file each, which loads nothing and works offline.
//!
//! The template escapes all text. Only two things go in as they are: SVG from plotters, which escapes its own text,
//! and the explorer's data, which is base64.

mod explorer;

use std::io::{self, Write};

use askama::Template;
use jitscope_analysis::findings::Findings;

use crate::charts;
use crate::document::{Block, Document, Tone};
use crate::pages::{self, Medium, ReportOptions};

/// A report with its charts, flame graph, function table and disassembly.
pub fn report(findings: &Findings, options: ReportOptions, out: &mut dyn Write) -> io::Result<()> {
    let document = pages::report(findings, ReportOptions { by: None, ..options }, Medium::Web);
    write(&document, Some(explorer::pack(findings)?), out)
}

/// Any other page, worded for [`Medium::Web`].
pub fn page(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    write(document, None, out)
}

fn write(document: &Document, explorer: Option<String>, out: &mut dyn Write) -> io::Result<()> {
    Page { document, dark_charts: charts::dark_style(), explorer }.write_into(out)
}

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    document: &'a Document,
    dark_charts: String,
    explorer: Option<String>,
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Faint => "faint",
            Self::Good => "good",
            Self::Bad => "bad",
        }
    }
}

mod filters {
    #[askama::filter_fn]
    pub fn plain(text: &str, _: &dyn askama::Values) -> askama::Result<String> {
        Ok(crate::printable(text).into_owned())
    }
}
