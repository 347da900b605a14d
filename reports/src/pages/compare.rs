//! `jitscope compare`, and the remedies of a report: which layout is fastest, and why.

use jitscope_analysis::counters::Counts;
use jitscope_analysis::experiment::{Span, Variant};
use jitscope_analysis::findings::{Cause, Comparison, Layout, Measured, Metric, Workload, share};
use jitscope_analysis::model::{Estimate, Frontend, Grounding};
use jitscope_analysis::what_if::{Algorithm, Strategy};

use super::{Medium, interval, speedup, verdict};
use crate::charts;
use crate::document::{Cell, Document, Section, Table, Tone};
use crate::units::{self, whole_percent};

pub fn compare(comparison: &Comparison, medium: Medium) -> Document {
    let mut sections: Vec<_> = comparison.workloads.iter().map(|workload| section(workload, medium)).collect();
    let mut doubts: Vec<String> = Vec::new();
    for Workload { name, doubts: own, .. } in &comparison.workloads {
        doubts.extend(
            own.iter().map(|doubt| if sections.len() > 1 { format!("{name}: {doubt}") } else { doubt.clone() }),
        );
    }
    sections.extend(super::doubts(&doubts));
    Document {
        title: "Code layouts compared".to_owned(),
        subtitle:
            "Intervals are 95%. Bound is the share of time lost to the frontend; misses are per 1,000 instructions."
                .to_owned(),
        sections,
    }
}

fn section(workload: &Workload, medium: Medium) -> Section {
    let layouts = || workload.layouts.iter();
    let timed = layouts().any(|layout| layout.measured.is_some());
    let source = if timed { "time and speed-up measured, the frontend simulated" } else { "predicted" };
    let mut section = Section::new(&workload.name, source);
    conclude(&mut section, workload);

    let is_baseline = |layout: &Layout| layout.name == workload.baseline;
    let baseline = || Cell::new("baseline", Tone::Faint);
    let measured = |layout: &Layout| {
        let measured = layout.measured?;
        let emphasis = match (measured.differs, measured.speedup.value > 1.0) {
            (false, _) => Tone::Faint,
            (true, true) => Tone::Good,
            (true, false) => Tone::Bad,
        };
        let text = if measured.differs {
            speedup(&measured.speedup)
        } else {
            format!("no diff {}", interval(&measured.speedup))
        };
        Some(if is_baseline(layout) { baseline() } else { Cell::new(text, emphasis) })
    };
    let predicted = |layout: &Layout| match layout.predicted {
        Some(predicted) if timed => Some(Cell::from(units::speedup(predicted.speedup.value))),
        Some(predicted) => Some(Cell::new(speedup(&predicted.speedup), tone(predicted.worth_it))),
        None => (!timed && is_baseline(layout)).then(baseline),
    };
    let steady = layouts().any(|layout| layout.measured.is_some_and(|measured| measured.span == Span::Steady));
    let time = |measured: Measured| {
        units::seconds(measured.seconds) + if steady && measured.span == Span::Whole { "*" } else { " " }
    };
    let table = Table::default()
        .words("layout", layouts().map(|layout| layout.name.as_str()))
        .figures("time ", layouts().map(|layout| layout.measured.map(time)))
        .figures("speed-up", layouts().map(measured))
        .figures(if timed { "predicted" } else { "speed-up" }, layouts().map(predicted))
        .figures("bound", layouts().map(|layout| layout.frontend.as_ref().map(bound)));
    section.table(Metric::MISSES.into_iter().fold(table, |table, metric| {
        let rate = |layout: &Layout| metric.per_thousand(&layout.frontend.as_ref()?.counts).map(units::figure);
        table.figures(metric.short_name(), layouts().map(rate))
    }));
    let counted = |layout: &'_ Layout| layout.counters.first().cloned();
    if layouts().any(|layout| !layout.counters.is_empty()) {
        let rate =
            |misses: Option<u64>, counts: Counts| Some(units::figure(1000.0 * share(misses?, counts.instructions?)?));
        section.table(
            Table::default()
                .words("by hardware counters", layouts().map(|layout| layout.name.as_str()))
                .figures("bound", layouts().map(|layout| counted(layout)?.top_down.frontend.map(whole_percent)))
                .figures("L1i", layouts().map(counted).map(|core| rate(core.as_ref()?.counts.l1i_misses, core?.counts)))
                .figures(
                    "iTLB",
                    layouts().map(counted).map(|core| rate(core.as_ref()?.counts.itlb_misses, core?.counts)),
                )
                .figures(
                    "BTB",
                    layouts().map(counted).map(|core| rate(core.as_ref()?.counts.btb_misses, core?.counts)),
                ),
        );
    }
    if timed {
        let whole =
            steady && layouts().any(|layout| layout.measured.is_some_and(|measured| measured.span == Span::Whole));
        let traced = layouts().filter(|layout| layout.frontend.is_some() && !layout.frontend_is_predicted);
        let traced: Vec<_> = traced.map(|layout| &*layout.name).collect();
        let some_predicted = layouts().any(|layout| layout.frontend_is_predicted);
        let notes = [
            whole.then(|| "* Whole runs compared.".to_owned()),
            some_predicted.then(|| format!("Frontend simulated for {}, predicted for the rest.", traced.join(", "))),
        ];
        section.note(notes.into_iter().flatten().collect::<Vec<_>>().join(" "));
    } else {
        add_limits(&mut section, workload, "; --move-native moves the rest");
    }
    if medium == Medium::Web {
        add_figures(&mut section, workload, layouts());
    }
    section
}

fn tone(worth_it: Option<bool>) -> Tone {
    if worth_it == Some(true) { Tone::Good } else { Tone::Faint }
}

fn bound(frontend: &Frontend) -> String {
    match frontend.grounding {
        Grounding::None => verdict::range(frontend.bound.low, frontend.bound.high),
        _ => whole_percent(frontend.bound.value),
    }
}

fn conclude(section: &mut Section, workload: &Workload) {
    let baseline = &workload.baseline;
    let Some(best) = workload.best() else {
        let timed = workload.layouts.iter().any(|layout| layout.measured.is_some());
        let measurably = format!("No layout is measurably faster than {baseline}.");
        return section.headline(if timed { &measurably } else { "No other layout is worth it." }, Tone::Plain);
    };
    let name = &best.name;
    let headline = match (best.measured, best.predicted) {
        (Some(measured), _) => {
            format!("{name} is fastest: {} as fast as {baseline}.", units::speedup(measured.speedup.value))
        }
        (None, Some(predicted)) => format!("{name} would run {} as fast.", units::speedup(predicted.speedup.value)),
        (None, None) => return,
    };
    section.headline(headline, Tone::Good);
    if let Some(why) =
        workload.baseline().and_then(|baseline| why(baseline.frontend.as_ref()?, best.frontend.as_ref()?))
    {
        section.text(why);
    }
}

fn why(before: &Frontend, after: &Frontend) -> Option<String> {
    let cuts: Vec<_> = (Cause::savings(&before.counts, &after.counts).into_iter().take(3))
        .map(|(cause, cut)| format!("{} by {}", cause.name(), whole_percent(cut)))
        .collect();
    (!cuts.is_empty()).then(|| format!("It cuts the stalls from {}.", cuts.join(", ")))
}

fn add_limits(section: &mut Section, workload: &Workload, to_move_more: &str) {
    let ceiling = workload.ceiling.map(|ceiling| format!("A perfect frontend would give {}.", speedup(&ceiling)));
    let movable = workload
        .movable_share
        .filter(|&share| share < 0.9 && !workload.layouts[1..].iter().all(|layout| layout.moves_native));
    let movable =
        movable.map(|share| format!("JIT code runs {} of the instructions{to_move_more}.", whole_percent(share)));
    section.note(ceiling.into_iter().chain(movable).collect::<Vec<_>>().join(" "));
}

/// The section of a report that ranks what to do.
pub(super) fn remedies(workload: &Workload, medium: Medium) -> Section {
    let mut section = Section::new("Remedies", "predicted speed-up of the whole program");
    let predicted = workload.layouts.iter().filter_map(|layout| Some((layout, layout.predicted?)));
    let (worthy, others): (Vec<_>, Vec<_>) = predicted.partition(|(_, predicted)| predicted.worth_it == Some(true));
    let advice = |layout: &Layout| match layout.name.parse() {
        Ok(strategy) if !layout.moves_native => remedy(strategy),
        _ => "reorder native code too, as BOLT does".to_owned(),
    };
    if !worthy.is_empty() {
        section.table(
            Table::default()
                .words("", worthy.iter().map(|(_, predicted)| Cell::new(speedup(&predicted.speedup), Tone::Good)))
                .words("", worthy.iter().map(|(layout, _)| layout.name.as_str()))
                .words("", worthy.iter().map(|(layout, _)| advice(layout))),
        );
    }
    if let Some((_, best)) = others.first() {
        let names: Vec<_> = others.iter().map(|(layout, _)| label(layout)).collect();
        section.text(format!("Not worth it: {}; at best {}.", names.join(", "), speedup(&best.speedup)));
    }
    add_limits(&mut section, workload, "");
    if medium == Medium::Web {
        let best = worthy.iter().chain(&others).map(|&(layout, _)| layout).find(|layout| layout.map.is_some());
        add_figures(&mut section, workload, workload.baseline().into_iter().chain(best));
    }
    section
}

fn label(layout: &Layout) -> String {
    if layout.moves_native { format!("{} of all code", layout.name) } else { layout.name.clone() }
}

fn remedy(strategy: Strategy) -> String {
    let order = match strategy.algorithm {
        Algorithm::Paged => "give each function its own page",
        Algorithm::Lazy => "emit blocks as they first run",
        Algorithm::Compact => "pack live code together",
        Algorithm::HotCold => "pack, and move cold blocks away",
        Algorithm::CallGraph => "put callees near callers",
        Algorithm::ExtTsp => "chain hot blocks",
        Algorithm::Tuned => "order blocks for this CPU",
        Algorithm::Random => "shuffle the blocks",
    };
    if strategy.huge_pages { format!("{order}, on 2 MiB pages") } else { order.to_owned() }
}

fn add_figures<'a>(section: &mut Section, workload: &'a Workload, mapped: impl Iterator<Item = &'a Layout>) {
    type Source = (&'static str, fn(&Layout) -> Option<Estimate>);
    let sources: [Source; 2] = [
        ("measured", |layout| Some(layout.measured?.speedup)),
        ("predicted", |layout| Some(layout.predicted?.speedup)),
    ];
    let sources: Vec<_> = sources.iter().filter(|(_, of)| workload.layouts.iter().any(|l| of(l).is_some())).collect();
    let others = workload.layouts.iter().filter(|layout| layout.name != workload.baseline);
    // The interpreter is so much slower that it would squeeze the layouts into a corner.
    let others = others.filter(|layout| layout.name != Variant::Interpreter.to_string());
    let rows: Vec<_> =
        others.map(|layout| (label(layout), sources.iter().map(|(_, of)| of(layout)).collect())).collect();
    if !rows.is_empty() {
        let names: Vec<_> = sources.iter().map(|(name, _)| *name).collect();
        let chart = charts::intervals(&format!("speed-up over {}", workload.baseline), 1.0, &names, &rows);
        section.figure(chart, "Layouts with their 95% intervals. Right of the line is faster.");
    }
    let maps: Vec<_> = mapped.filter_map(|layout| Some((&*layout.name, layout.map.as_ref()?))).collect();
    if !maps.is_empty() {
        section.figure(
            charts::heat_maps(&maps),
            "Where hot and cold code lie, by rising address and to one scale. Long gaps are shortened.",
        );
    }
}
