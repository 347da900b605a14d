//! The data behind a report's function table and flame graph, as `templates/explorer.js` reads it.
//!
//! Every function is in the table. Disassembly and the flame graph have budgets, which keep the page small enough
//! to send whatever the size of the recording.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, BufWriter};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use jitscope_analysis::findings::{CallTree, Findings, Function, Metric, share};
use jitscope_analysis::recording::{Id, Kind};
use serde::Serialize;

use crate::pages::{Row, Sheet, time_column};
use crate::printable;
use crate::text::fit;

/// Rows of disassembly in the page, and for any one function.
const LISTED_ROWS: usize = 120_000;
const LONGEST_LISTING: usize = 4_000;
const CALLERS: usize = 5;
/// A frame is kept if it has this share of any weight. It takes a tenfold zoom to see one so narrow.
const NARROWEST_FRAME: f64 = 0.0002;
const MOST_FRAMES: usize = 150_000;
/// C++ templates make names of many kilobytes.
const LONGEST_NAME: usize = 400;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Explorer<'a> {
    source: String,
    names: Vec<Cow<'a, str>>,
    tiers: Vec<&'static str>,
    kinds: Vec<Kind>,
    columns: Vec<Column>,
    /// Rows, and their percentages of the callee's time.
    callers: Vec<Vec<(usize, u32)>>,
    listings: BTreeMap<usize, Listing>,
    flame: Flame,
}

#[derive(Serialize)]
struct Column {
    title: String,
    values: Vec<Option<u64>>,
    /// If there is one, values show as shares of it.
    whole: Option<u64>,
}

#[derive(Serialize)]
struct Listing {
    note: String,
    titles: Vec<&'static str>,
    /// A CSS class, then the cells.
    rows: Vec<Vec<String>>,
}

#[derive(Default, Serialize)]
struct Flame {
    parents: Vec<usize>,
    functions: Vec<usize>,
    weights: Vec<Weight>,
}

#[derive(Serialize)]
struct Weight {
    title: String,
    source: &'static str,
    totals: Vec<u64>,
}

/// Gzipped JSON in base64.
pub(super) fn pack(findings: &Findings) -> io::Result<String> {
    let functions = &findings.functions;
    let mut row_of = vec![0; functions.len()];
    for (row, function) in functions.iter().enumerate() {
        row_of[function.id.index()] = row;
    }
    let callers = |function: &Function| {
        let percent = |time| (100.0 * share(time, function.total_time.unwrap_or(0)).unwrap_or(0.0)).round() as u32;
        function.callers.iter().take(CALLERS).map(|by| (row_of[by.function.index()], percent(by.time))).collect()
    };
    let sources =
        [time_column(findings).map(|(_, source)| source), findings.traced.as_ref().map(|_| "counts simulated".into())];
    let explorer = Explorer {
        source: sources
            .into_iter()
            .flatten()
            .chain(["click a row for callers and disassembly".into()])
            .collect::<Vec<_>>()
            .join("; "),
        names: functions.iter().map(|function| shortened(function.name)).collect(),
        tiers: functions.iter().map(|function| function.class.name()).collect(),
        kinds: functions.iter().map(|function| function.class.kind).collect(),
        columns: columns(findings),
        callers: functions.iter().map(callers).collect(),
        listings: listings(findings),
        flame: flame(findings, &row_of),
    };
    let mut gzip = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(3)));
    serde_json::to_writer(&mut gzip, &explorer)?;
    Ok(STANDARD.encode(gzip.into_inner()?.finish()?))
}

fn shortened(name: &str) -> Cow<'_, str> {
    if name.len() > LONGEST_NAME { fit(&printable(name), LONGEST_NAME).into_owned().into() } else { printable(name) }
}

fn columns(findings: &Findings) -> Vec<Column> {
    let column = |title: &str, whole, of: &dyn Fn(&Function) -> Option<u64>| Column {
        title: printable(title).into_owned(),
        whole,
        values: findings.functions.iter().map(of).collect(),
    };
    let counts = |function: &Function| function.cost.counts.filter(|_| function.class.kind != Kind::Kernel);
    let stalls = findings.total.counts.map(|total| total.stall_ns.total() as u64);
    let mut columns = vec![
        column(time_column(findings).map_or("", |(title, _)| title), findings.total.time, &|function| {
            function.cost.time
        }),
        column("total", findings.total.time, &|function| function.total_time),
        column("stalls", stalls, &|function| Some(counts(function)?.stall_ns.total() as u64)),
    ];
    columns.extend(
        Metric::ALL.map(|metric| column(metric.short_name(), None, &|function| Some(metric.of(&counts(function)?)))),
    );
    columns.extend(
        findings
            .other_events
            .iter()
            .map(|event| column(event.name, Some(event.total), &|function| Some(event.of(function)))),
    );
    columns.push(column("bytes", None, &|function| function.bytes));
    columns.push(column("versions", None, &|function| Some(function.versions.into())));
    columns.retain(|column| column.values.iter().any(Option::is_some));
    columns
}

/// The hottest version of each function, from the top of the table until the budget is spent.
fn listings(findings: &Findings) -> BTreeMap<usize, Listing> {
    let annotator = findings.annotator();
    let mut listings = BTreeMap::new();
    let mut rows = 0;
    for (index, function) in findings.functions.iter().enumerate() {
        if rows >= LISTED_ROWS {
            break;
        }
        let Some(hottest) = annotator.function(function.id).ok().and_then(|all| all.into_iter().next()) else {
            continue;
        };
        let Sheet { figures, rows: mut lines } = Sheet::new(findings, &hottest);
        rows += lines.len().min(2 * LONGEST_LISTING);
        let mut note = format!("{}. {}", Sheet::heading(findings.recording, &hottest), Sheet::key(findings));
        if lines.len() > LONGEST_LISTING {
            lines.retain(|line| !matches!(line, Row::Instruction { ran: false, .. }));
            lines.truncate(LONGEST_LISTING);
            note += " This long listing is cut; jitscope annotate shows all of it.";
        }
        let cells = |line| match line {
            Row::Remark(text) => {
                let blanks = std::iter::repeat_n(String::new(), figures.len() + 1);
                ["remark".to_owned()].into_iter().chain(blanks).chain([printable(&text).into_owned()]).collect()
            }
            Row::Instruction { figures, address, text, starts_cache_line, ran } => {
                let class = [if starts_cache_line { "line " } else { "" }, if ran { "" } else { "cold" }].concat();
                [class].into_iter().chain(figures).chain([address, printable(&text).into_owned()]).collect()
            }
        };
        let rows = lines.into_iter().map(cells).collect();
        listings.insert(index, Listing { note, rows, titles: figures.into_iter().chain(["offset", ""]).collect() });
    }
    listings
}

fn flame(findings: &Findings, row_of: &[usize]) -> Flame {
    let tree = CallTree::of(findings);
    let totals: Vec<_> = tree.weights.iter().map(|weight| tree.totals(weight)).collect();
    let width = |node: usize| totals.iter().filter_map(|totals| share(totals[node], totals[0])).fold(0.0, f64::max);
    let mut kept: Vec<_> = (0..tree.nodes.len()).filter(|&node| width(node) >= NARROWEST_FRAME).collect();
    // A parent is never narrower than its child and comes before it, so this keeps whole paths.
    kept.sort_by_cached_key(|&node| std::cmp::Reverse(width(node).to_bits()));
    kept.truncate(MOST_FRAMES);
    kept.sort_unstable();

    let position = |node: u32| kept.partition_point(|&other| other < node as usize);
    let weights = tree.weights.iter().zip(&totals).filter(|(_, totals)| totals[0] > 0).map(|(weight, totals)| {
        let (title, source) = match weight.simulated {
            Some(metric) => (metric.name().to_owned(), "simulated, and shared among each function's stacks by time"),
            None => (printable(&weight.key).into_owned(), "measured"),
        };
        Weight { title, source, totals: kept.iter().map(|&node| totals[node]).collect() }
    });
    Flame {
        parents: kept.iter().map(|&node| position(tree.nodes[node].parent)).collect(),
        functions: kept.iter().map(|&node| tree.nodes[node].function.map_or(0, |id| row_of[id.index()])).collect(),
        weights: weights.collect(),
    }
}
