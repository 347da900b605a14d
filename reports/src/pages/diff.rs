//! `jitscope diff`: two recordings side by side.

use jitscope_analysis::diff::{Change, Diff, FunctionChange, Side};
use jitscope_analysis::model::Estimate;

use super::Medium;
use crate::charts;
use crate::document::{Cell, Document, Section, Table, Tone};
use crate::units;

pub fn diff(diff: &Diff, top: Option<usize>, medium: Medium) -> Document {
    let top = top.unwrap_or(if medium == Medium::Web { 200 } else { 15 });
    let sections = [Some(totals(diff, medium)), functions(&diff.functions, top), super::doubts(&diff.doubts)];
    Document {
        title: "Two recordings compared".to_owned(),
        subtitle: format!("old: {} · new: {}", diff.old.name, diff.new.name),
        sections: sections.into_iter().flatten().collect(),
    }
}

/// Why `--fail-above` failed.
pub fn tripped_gate(diff: &Diff, limit: f64) -> String {
    let growth = units::or_unknown(diff.cost.and_then(|cost| cost.relative()), units::change);
    let noisy = diff.cost.is_some_and(|cost| !cost.changed);
    let advice = if noisy { "; that is within noise, so record longer runs or raise the limit" } else { "" };
    format!("the frontend's cost per instruction changed by {growth}, above the limit of {limit}%{advice}")
}

fn totals(diff: &Diff, medium: Medium) -> Section {
    let mut section = Section::new("In total", "noise is the 95% range of chance");
    match diff.cost.and_then(|cost| Some((cost, cost.relative()?))) {
        Some((cost, growth)) => {
            let (verb, tone) = judge(&cost, ["rose", "fell", "is the same, within noise"]);
            section.headline(format!("The frontend's cost per instruction {verb}: {}.", units::change(growth)), tone);
        }
        None => section.headline("The frontend's cost is unknown: that needs a trace in both recordings.", Tone::Plain),
    }
    let rates = diff.rates.iter().map(|(metric, change)| (format!("{} per 1,000", metric.name()), change));
    let simulated: Vec<_> = diff.cost.iter().map(|cost| ("ns per 1,000 instr".to_owned(), cost)).chain(rates).collect();

    let mut rows: Vec<[Cell; 6]> = Vec::new();
    for (index, (name, change)) in simulated.iter().enumerate() {
        let scale = if index == 0 { 1000.0 } else { 1.0 };
        let [old, new] = [change.old, change.new].map(|figure| Cell::from(units::figure(figure * scale)));
        let noise = Some(change.noise / change.old).filter(|noise| noise.is_finite());
        let noise = units::or_unknown(noise, |noise| format!("±{}", units::percent(noise)));
        let (word, tone) = judge(change, ["worse", "better", "noise"]);
        let growth = Cell::new(format!("{} {word}", units::or_unknown(change.relative(), units::change)), tone);
        rows.push([name.as_str().into(), old, new, growth, noise.into(), Cell::new("simulated", Tone::Faint)]);
    }
    type Fact = (&'static str, fn(&Side) -> Option<f64>, fn(f64) -> String, &'static str);
    let facts: [Fact; 3] = [
        ("instructions", |side| Some(side.instructions? as f64), |count| units::count(count as u64), "counted"),
        ("CPU time, one run", |side| side.cpu_seconds, units::seconds, "measured"),
        ("JIT code", |side| Some(side.jit_bytes? as f64), |bytes| units::bytes(bytes as u64), "counted"),
    ];
    for (name, of, format, source) in facts {
        if let (Some(old), Some(new)) = (of(&diff.old), of(&diff.new)) {
            let growth = units::or_unknown((old > 0.0).then(|| new / old - 1.0), units::change);
            let (unknown, source) = (Cell::new(units::UNKNOWN, Tone::Faint), Cell::new(source, Tone::Faint));
            rows.push([name.into(), format(old).into(), format(new).into(), growth.into(), unknown, source]);
        }
    }
    let column = |index: usize| rows.iter().map(move |row| row[index].clone());
    if !rows.is_empty() {
        let table = Table::default().words("", column(0));
        let table = table.figures("old", column(1).map(Some)).figures("new", column(2).map(Some));
        section.table(table.words("change", column(3)).figures("noise", column(4).map(Some)).words("", column(5)));
    }
    if medium == Medium::Web && !simulated.is_empty() {
        let estimate = |change: &Change| {
            let (value, noise) = (100.0 * change.relative()?, 100.0 * change.noise / change.old);
            noise.is_finite().then_some(Estimate { value, low: value - noise, high: value + noise })
        };
        let rows: Vec<_> = simulated.iter().map(|(name, change)| (name.clone(), vec![estimate(change)])).collect();
        let chart = charts::intervals("change in percent", 0.0, &["simulated"], &rows);
        section.figure(chart, "A bar that crosses the line is noise. Right of the line is worse.");
    }
    section
}

/// Picks from the words for more, less and the same.
fn judge(change: &Change, [more, less, same]: [&'static str; 3]) -> (&'static str, Tone) {
    match (change.changed, change.new > change.old) {
        (true, true) => (more, Tone::Bad),
        (true, false) => (less, Tone::Good),
        (false, _) => (same, Tone::Plain),
    }
}

fn functions(functions: &[FunctionChange], top: usize) -> Option<Section> {
    const NOISY_ROWS: usize = 5;
    let first = functions.first().filter(|first| first.time.or(first.stall).is_some())?;
    let sources = [
        first.time.map(|_| "time measured"),
        first.stall.map(|_| "stalls simulated, in ns per 1,000 instructions of the run"),
    ];
    let mut section = Section::new("Functions", sources.into_iter().flatten().collect::<Vec<_>>().join("; "));
    let changed = functions.iter().take_while(|function| function.changed()).count();
    section.text(match changed {
        0 => "None changed by more than noise. The largest differences:".to_owned(),
        _ => format!("{} changed by more than noise, where marked ▲ or ▼.", units::plural(changed as u64, "function")),
    });
    let shown = &functions[..(if changed == 0 { NOISY_ROWS } else { changed }).min(top).min(functions.len())];
    let cell = |change: Option<Change>, format: fn(f64) -> String| {
        let change = change?;
        let (mark, tone) = judge(&change, ["▲", "▼", " "]);
        Some(Cell::new(format!("{} → {} {mark}", format(change.old), format(change.new)), tone))
    };
    section.table(
        Table::default()
            .figures("time  ", shown.iter().map(|function| cell(function.time, units::percent)))
            .figures("stalls  ", shown.iter().map(|function| cell(function.stall, units::figure)))
            .words("function", shown.iter().map(|function| function.name.as_str())),
    );
    Some(section)
}
