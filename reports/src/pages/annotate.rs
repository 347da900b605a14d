//! `jitscope annotate`: disassembly with source lines, counts, misses and the edges of cache lines.

use jitscope_analysis::Recording;
use jitscope_analysis::annotate::{Instruction, Listing, Traced};
use jitscope_analysis::findings::{Class, Findings};

use crate::document::{Block, Document, Section};
use crate::units;

/// A listing as rows of text, for the terminal and the web page alike.
#[derive(Debug)]
pub(crate) struct Sheet {
    /// The columns of figures. The address and the text follow them.
    pub figures: Vec<&'static str>,
    pub rows: Vec<Row>,
}

#[derive(Debug)]
pub(crate) enum Row {
    /// A source position or a label.
    Remark(String),
    Instruction {
        figures: Vec<String>,
        address: String,
        text: String,
        starts_cache_line: bool,
        ran: bool,
    },
}

type Figure = (&'static str, fn(&Traced) -> u64);

const TRACED: [Figure; 4] = [
    ("runs", |traced| traced.executions),
    ("L1i", |traced| traced.l1i_misses),
    ("iTLB", |traced| traced.itlb_misses),
    ("BTB", |traced| traced.btb_misses),
];

/// `listings` are the versions of one function.
pub fn annotate(findings: &Findings, listings: &[Listing]) -> Document {
    let recording = findings.recording;
    let section = |listing: &Listing| {
        let mut section = Section::new(Sheet::heading(recording, listing), "");
        section.blocks.push(Block::Listing(Sheet::new(findings, listing)));
        section
    };
    let function = listings.first().map(|listing| &recording.functions[recording.code[listing.code].function]);
    Document {
        title: function.map(|function| function.name.clone()).unwrap_or_default(),
        subtitle: Sheet::key(findings).to_owned(),
        sections: listings.iter().map(section).collect(),
    }
}

impl Sheet {
    pub fn new(findings: &Findings, listing: &Listing) -> Self {
        let sampled = findings.samples.total > 0;
        let traced = if findings.traced.is_some() { &TRACED[..] } else { &[] };
        let start = findings.recording.code[listing.code].start;
        let mut rows = Vec::new();
        let mut source = None;
        for instruction in &listing.instructions {
            let Instruction { address, starts_cache_line, samples, .. } = *instruction;
            if let Some((file, line)) = instruction.source.filter(|&here| source.replace(here) != Some(here)) {
                rows.push(Row::Remark(match &*findings.recording.files[file] {
                    "" => format!("; line {line}, file unknown"),
                    file => format!("; {file}:{line}"),
                }));
            }
            rows.extend(instruction.label.iter().map(|label| Row::Remark(format!("{label}:"))));
            let counts = instruction.traced.unwrap_or_default();
            let figures = sampled.then_some(samples).into_iter().chain(traced.iter().map(|(_, of)| of(&counts)));
            let split = if instruction.splits_cache_line { "  ; spans two lines" } else { "" };
            rows.push(Row::Instruction {
                figures: figures.map(|count| if count == 0 { String::new() } else { units::count(count) }).collect(),
                address: format!("{:x}", address.wrapping_sub(start)),
                text: format!("  {}{split}", instruction.text),
                starts_cache_line,
                ran: traced.is_empty() || samples > 0 || counts.executions > 0,
            });
        }
        let figures = sampled.then_some("samples").into_iter().chain(traced.iter().map(|&(title, _)| title));
        Self { figures: figures.collect(), rows }
    }

    pub fn heading(recording: &Recording, listing: &Listing) -> String {
        let code = &recording.code[listing.code];
        format!("{} code, {} at {:#x}", Class::of_code(recording, code).name(), units::bytes(code.size), code.start)
    }

    pub fn key(findings: &Findings) -> &'static str {
        match findings.traced {
            Some(_) => {
                "Samples are measured; runs and misses are simulated, and a block's misses go to its first \
                        instruction. A rule starts each 64-byte cache line."
            }
            None => "Samples are measured. A rule starts each 64-byte cache line.",
        }
    }
}
