//! `jitscope report`: verdict, tiers and threads, footprint, functions, remedies and doubts, in that order.

use jitscope_analysis::findings::{
    Cost, Findings, Focus, Footprint, Function, Group, Metric, Placement, Reach, Structure, Traced, share, title,
};
use jitscope_analysis::model::PAGE;
use jitscope_analysis::recording::Unit;

use super::{Medium, compare, verdict};
use crate::charts::{self, Series};
use crate::document::{Cell, Document, Section, Table, Tone};
use crate::units::{self, percent, whole_percent};

#[derive(Clone, Copy, Debug, Default)]
pub struct ReportOptions {
    /// The most rows of a table, if not what suits the medium.
    pub top: Option<usize>,
    /// Show this one table at length, and not the summary.
    pub by: Option<Grouping>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Function,
    Tier,
    Thread,
    Mapping,
    /// Functions by total time, each with its callers.
    Caller,
}

pub fn report(findings: &Findings, options: ReportOptions, medium: Medium) -> Document {
    let web = medium == Medium::Web;
    let rows = |on_one_screen| options.top.unwrap_or(if web { 10 } else { on_one_screen });
    let mut sections = Vec::new();
    if let Some(by) = options.by {
        let top = options.top.unwrap_or(40);
        sections.push(match by {
            Grouping::Function => functions(findings, top),
            Grouping::Tier => groups(findings, "Tiers", &[("tier", &findings.tiers, top)]),
            Grouping::Thread => groups(findings, "Threads", &[("thread", &findings.threads, top)]),
            Grouping::Mapping => groups(findings, "Mappings", &[("mapping", &findings.mappings, top)]),
            Grouping::Caller => callers(findings, top),
        });
    } else {
        let (tiers, threads) = (("tier", &*findings.tiers, rows(6)), ("thread", &*findings.threads, rows(3)));
        let mappings = ("mapping", &*findings.mappings, rows(3));
        let tables = if web || findings.traced.is_none() { &[tiers, threads, mappings][..] } else { &[tiers, threads] };
        sections.push(verdict::section(findings, medium));
        sections.push(groups(findings, if findings.total.ran() { "Where it runs" } else { "Code by tier" }, tables));
        match (&findings.footprint, &findings.placement) {
            (Some(hot), _) => sections.push(footprint(hot, medium)),
            (None, Some(code)) => sections.push(placement(code, medium)),
            (None, None) => {}
        }
        sections.push(functions(findings, rows(if findings.traced.is_some() { 5 } else { 10 })));
        sections.extend(other_events(findings, rows(3)));
        sections.extend(findings.remedies.as_ref().map(|remedies| compare::remedies(remedies, medium)));
    }
    sections.extend(super::doubts(&findings.doubts));
    if let (true, Some(traced)) = (web, &findings.traced) {
        sections.extend(over_time(traced));
        sections.extend(findings.placement.as_ref().map(|code| placement(code, medium)));
    }
    sections.retain(|section| !section.blocks.is_empty() || !section.figures.is_empty());
    Document { title: title(findings.recording), subtitle: subtitle(findings), sections }
}

fn subtitle(findings: &Findings) -> String {
    let samples = findings.samples;
    let sampled = findings.main_event.map(|_| {
        let troubles = [(samples.unnamed, "unnamed"), (samples.ambiguous, "ambiguous"), (samples.lost, "lost")];
        let troubles = troubles.iter().filter(|(count, _)| *count > 0);
        let troubles = troubles.map(|&(count, what)| format!(", {} {what}", units::exact(count)));
        units::plural(samples.total, "sample") + &troubles.collect::<String>()
    });
    let time = findings.cpu_seconds().map(|seconds| format!("{} of CPU time", units::seconds(seconds)));
    [time, sampled, findings.recording.machine.cpu.clone()].into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// What the main event's column is called, and what it is.
pub(crate) fn time_column<'a>(findings: &Findings<'a>) -> Option<(&'static str, String)> {
    let event = &findings.recording.events[findings.main_event?];
    Some(match event.unit {
        Unit::Nanoseconds | Unit::Cycles if findings.other_events.is_empty() => ("time", "time measured".to_owned()),
        Unit::Nanoseconds | Unit::Cycles => ("time", format!("time measured by {}", event.name)),
        Unit::Count => ("events", format!("{} measured", event.name)),
    })
}

fn sources(findings: &Findings) -> String {
    match (time_column(findings), findings.traced.is_some()) {
        (Some((_, time)), true) => format!("{time}, the rest simulated; misses per 1,000 instructions"),
        (Some((_, time)), false) => time,
        (None, true) => "simulated; misses per 1,000 instructions".to_owned(),
        (None, false) => "as the JIT announced it".to_owned(),
    }
}

fn with_time(table: Table, findings: &Findings, costs: &[&Cost]) -> Table {
    let heading = time_column(findings).map_or("", |(heading, _)| heading);
    table.figures(heading, costs.iter().map(|cost| cost.time_share(&findings.total).map(percent)))
}

fn with_counts(table: Table, findings: &Findings, costs: &[&Cost]) -> Table {
    // Code that no burst reached, such as the kernel's, has unknown counts.
    let reached = |cost: &&Cost| cost.counts.filter(|counts| counts.instructions > 0).map(|_| **cost);
    let costs: Vec<_> = costs.iter().map(reached).collect();
    let table = table
        .figures("instr", costs.iter().map(|cost| cost.as_ref()?.instruction_share(&findings.total).map(percent)))
        .figures("stalls", costs.iter().map(|cost| cost.as_ref()?.stall_share(&findings.total).map(percent)));
    Metric::MISSES.into_iter().fold(table, |table, metric| {
        let rate = |cost: &Option<Cost>| metric.per_thousand(&cost.as_ref()?.counts?).map(units::figure);
        table.figures(metric.short_name(), costs.iter().map(rate))
    })
}

fn groups(findings: &Findings, title: &str, tables: &[(&str, &[Group], usize)]) -> Section {
    let mut section = Section::new(title, sources(findings));
    let mut rows: Vec<(&str, &str, &Cost, Option<u64>)> = Vec::new();
    for &(heading, groups, top) in tables {
        let first = |index| if index == 0 { heading } else { "" };
        let matters = |group: &&Group| {
            let shares = [group.cost.time_share(&findings.total), group.cost.stall_share(&findings.total)];
            tables.len() == 1 || !findings.total.ran() || shares.into_iter().flatten().any(|share| share >= 0.005)
        };
        let shown = groups.iter().filter(matters).take(top).enumerate();
        rows.extend(shown.map(|(index, group)| (first(index), &*group.name, &group.cost, group.bytes)));
    }
    if rows.is_empty() {
        return section;
    }
    if findings.traced.is_some() {
        rows.push(("all", "", &findings.total, None));
    }
    let costs: Vec<_> = rows.iter().map(|row| row.2).collect();
    let table = Table::default()
        .words("", rows.iter().map(|row| Cell::new(row.0, Tone::Faint)))
        .words("", rows.iter().map(|row| row.1));
    let table = with_counts(with_time(table, findings, &costs), findings, &costs);
    let sized = findings.traced.is_none() && rows.iter().any(|row| row.3.is_some());
    section.table(
        table.figures("code", rows.iter().map(|row| sized.then(|| row.3.map(units::bytes).unwrap_or_default()))),
    );
    section
}

fn footprint(footprint: &Footprint, medium: Medium) -> Section {
    let mut section = Section::new("Hot footprint", "simulated: what it takes to cover 90% and 99% of the run");
    let rows = || footprint.reach.iter();
    let size = |reach: &Reach, amount| match reach.structure {
        Structure::OpCache => format!("{} ops", units::count(amount)),
        Structure::L1i | Structure::L2 => units::bytes(amount),
        Structure::Itlb => units::plural(amount, "page"),
        Structure::Btb => format!("{} branches", units::count(amount)),
    };
    let demand = |reach: &Reach| match reach.needs_99 as f64 / reach.holds as f64 {
        ..=1.0 => Cell::new("fits", Tone::Good),
        times @ ..10.0 => Cell::new(format!("{times:.1}x"), Tone::Bad),
        times => Cell::new(format!("{times:.0}x"), Tone::Bad),
    };
    section.table(
        Table::default()
            .words("", rows().map(|reach| name(reach.structure)))
            .figures("90%", rows().map(|reach| Some(size(reach, reach.needs_90))))
            .figures("99%", rows().map(|reach| Some(size(reach, reach.needs_99))))
            .figures("it holds", rows().map(|reach| Some(size(reach, reach.holds))))
            .figures("need", rows().map(|reach| Some(demand(reach))))
            .figures("misses", rows().map(|reach| Some(units::figure(reach.misses_per_thousand)))),
    );
    section.note(format!(
        "{} ran, filling {} of its cache lines and {} of its pages.",
        units::bytes(footprint.executed_bytes),
        whole_percent(footprint.lines.mean),
        whole_percent(footprint.pages.mean)
    ));
    if medium == Medium::Web {
        let curve =
            |name, points: &[(u64, f64)]| Series { name, points: points.iter().map(|&(x, y)| (x as f64, y)).collect() };
        let curves = [curve("in cache lines", &footprint.lines.curve), curve("in pages", &footprint.pages.curve)];
        let marks = rows().filter_map(|reach| match reach.structure {
            Structure::L1i | Structure::L2 => Some((name(reach.structure), reach.holds)),
            Structure::Itlb => Some((name(reach.structure), reach.holds * PAGE)),
            Structure::OpCache | Structure::Btb => None,
        });
        section.figure(
            charts::working_set(&curves, &marks.collect::<Vec<_>>()),
            "The working set. Read lines against L1i and L2, and pages against the iTLB. \
             The gap between the curves is what packing could save.",
        );
        let panels = [("bytes used of each line", &footprint.lines), ("bytes used of each page", &footprint.pages)];
        section.figure(
            charts::histograms(&panels.map(|(axis, usage)| (axis, &usage.histogram[..]))),
            format!(
                "How full the {} and {} that were fetched are. Weight on the left is room for a better layout.",
                units::plural(footprint.lines.count, "line"),
                units::plural(footprint.pages.count, "page")
            ),
        );
    }
    section
}

fn name(structure: Structure) -> &'static str {
    match structure {
        Structure::OpCache => "op cache",
        Structure::L1i => "L1i",
        Structure::L2 => "L2",
        Structure::Itlb => "iTLB",
        Structure::Btb => "BTB",
    }
}

fn placement(code: &Placement, medium: Medium) -> Section {
    let mut section = Section::new("Code size and placement", "as the JIT announced it");
    section.text(format!(
        "{} in {} of {}. The {} still in place fill {} of {}, in {} of 2 MiB.",
        units::bytes(code.emitted_bytes),
        units::plural(code.versions, "version"),
        units::plural(code.functions, "function"),
        units::bytes(code.live_bytes),
        units::or_unknown(code.fill, whole_percent),
        units::plural(code.pages, "page"),
        units::plural(code.huge_pages, "region"),
    ));
    if medium == Medium::Web {
        let caption = "How full the address space is with JIT code, by rising address. Long gaps are shortened.";
        section.figure(charts::heat_maps(&[("all JIT code", &code.map)]), caption);
    }
    section
}

fn functions(findings: &Findings, top: usize) -> Section {
    let ran = findings.total.ran();
    let mut section =
        Section::new(if ran { "Functions" } else { "Largest functions" }, if ran { "versions merged" } else { "" });
    if let Some(Focus { top_share, top_is_unnamed, functions_for_half, concentrated }) = findings.focus {
        let what = match time_column(findings) {
            Some((time, _)) if findings.total.stall_share(&findings.total).is_none() => time,
            _ => "stalls",
        };
        let many = units::plural(functions_for_half as u64, "function");
        section.text(match (concentrated, functions_for_half) {
            (true, _) if top_is_unnamed => {
                format!("Code without names has {} of the {what}.", whole_percent(top_share))
            }
            (true, 1) => format!("One function has {} of the {what}.", whole_percent(top_share)),
            (true, _) => {
                format!("The first has {} of the {what}, and the top {many} have half.", whole_percent(top_share))
            }
            (false, _) => format!("None dominates: it takes {many} to make up half of the {what}."),
        });
    }
    let shown: Vec<_> = findings.functions.iter().take_while(|f| !ran || f.cost.ran()).take(top).collect();
    if shown.is_empty() {
        return section;
    }
    let costs: Vec<_> = shown.iter().map(|function| &function.cost).collect();
    let mut table = with_time(Table::default(), findings, &costs);
    if findings.traced.is_some() {
        table = with_counts(table, findings, &costs);
    } else {
        table = table
            .figures("total", shown.iter().map(|function| total_share(findings, function)))
            .figures("code", shown.iter().map(|function| function.bytes.map(units::bytes)))
            .figures("versions", shown.iter().map(|function| (!ran).then(|| units::exact(function.versions.into()))))
            .words("tier", shown.iter().map(|function| function.class.name()));
    }
    section.table(table.words("function", shown.iter().map(|function| function.name)));
    section
}

fn other_events(findings: &Findings, top: usize) -> Option<Section> {
    let mut rows = Vec::new();
    for event in &findings.other_events {
        let mut functions: Vec<_> = findings.functions.iter().filter(|function| event.of(function) > 0).collect();
        functions.sort_by_key(|function| std::cmp::Reverse(event.of(function)));
        rows.extend(functions.iter().take(top).enumerate().map(|(index, function)| {
            (
                if index == 0 { event.name } else { "" },
                share(event.of(function), event.total).map(percent),
                function.name,
            )
        }));
    }
    let mut section = Section::new("Other sampled events", "measured");
    section.table(
        Table::default()
            .words("event", rows.iter().map(|row| row.0))
            .figures("share", rows.iter().map(|row| row.1.clone()))
            .words("function", rows.iter().map(|row| row.2)),
    );
    (!rows.is_empty()).then_some(section)
}

fn total_share(findings: &Findings, function: &Function) -> Option<String> {
    share(function.total_time?, findings.total.time?).map(percent)
}

fn callers(findings: &Findings, top: usize) -> Section {
    const CALLERS: usize = 3;
    let mut section = Section::new("Callers", time_column(findings).map(|(_, source)| source).unwrap_or_default());
    let mut shown: Vec<_> = findings.functions.iter().filter(|function| function.total_time > Some(0)).collect();
    if shown.is_empty() {
        section.text("The samples have no call stacks; use `jitscope record` or `perf record -g`.");
        return section;
    }
    shown.sort_by_key(|function| std::cmp::Reverse(function.total_time));
    let mut rows = Vec::new();
    for function in shown.into_iter().take(top) {
        let own = function.cost.time_share(&findings.total).map(percent);
        rows.push((total_share(findings, function), own, Cell::from(function.name)));
        rows.extend(function.callers.iter().take(CALLERS).map(|caller| {
            let part =
                units::or_unknown(function.total_time.and_then(|total| share(caller.time, total)), whole_percent);
            let name = &findings.recording.functions[caller.function].name;
            (Some(String::new()), Some(String::new()), Cell::new(format!("  {part} from {name}"), Tone::Faint))
        }));
    }
    section.table(
        Table::default()
            .figures("total", rows.iter().map(|row| row.0.clone()))
            .figures("self", rows.iter().map(|row| row.1.clone()))
            .words("function", rows.into_iter().map(|row| row.2)),
    );
    section
}

fn over_time(traced: &Traced) -> Option<Section> {
    let series = Metric::MISSES.map(|metric| {
        let points = traced.moments.iter().filter_map(|at| Some((at.seconds, metric.per_thousand(&at.counts)?)));
        Series { name: metric.name(), points: points.collect() }
    });
    let mut section = Section::new("Misses over time", "simulated");
    section.figure(
        charts::over_time("seconds since the start", "per 1,000 instructions", &series),
        "A point for each burst, in whichever thread it fell. Warm-up shows as a slope before the steady state.",
    );
    (traced.moments.len() > 1).then_some(section)
}
