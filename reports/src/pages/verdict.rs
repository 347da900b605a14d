//! The first section of a report: how frontend-bound, by what cause, and how sure.

use jitscope_analysis::counters::Measured;
use jitscope_analysis::findings::{Cause, Findings, Level, Metric, Traced, Verdict, share};
use jitscope_analysis::model::Grounding;
use jitscope_analysis::recording::Source;

use super::Medium;
use crate::charts::{self, Stack};
use crate::document::{Section, Table, Tone};
use crate::units::{self, whole_percent};

pub(super) fn section(findings: &Findings, medium: Medium) -> Section {
    let Some(verdict) = &findings.verdict else { return unknown(findings) };
    let traced = findings.traced.as_ref();
    let source = match traced {
        Some(traced) if !verdict.measured => simulated_from(findings, traced),
        _ => "measured by hardware counters".to_owned(),
    };
    let mut section = Section::new("Verdict", source);
    let grounding = traced.filter(|_| !verdict.measured).map(|traced| traced.frontend.grounding);
    let (headline, tone) = headline(verdict, grounding);
    section.headline(headline, tone);

    let causes = verdict.causes.iter().filter(|(_, share)| *share >= 0.005);
    let causes: Vec<_> = causes.map(|(cause, share)| format!("{} {}", cause.name(), whole_percent(*share))).collect();
    if !causes.is_empty() {
        section.text(format!("By cause: {}.", causes.join(", ")));
    }
    if grounding == Some(Grounding::None) {
        section.note(if traced.is_some_and(|traced| traced.exact) {
            "A range, since the speed of the untraced program is unknown; record without --exact to measure it."
        } else {
            "A range, since the speed of the untraced program could not be measured; a longer run helps."
        });
    }
    if !findings.measured.is_empty() {
        section.table(side_by_side(&findings.measured, traced));
    }
    if medium == Medium::Web {
        add_bars(&mut section, &findings.measured, traced);
    }
    section
}

fn headline(verdict: &Verdict, grounding: Option<Grounding>) -> (String, Tone) {
    let (answer, tone) = match verdict.level {
        Level::Yes => ("Frontend-bound", Tone::Bad),
        Level::Somewhat => ("Somewhat frontend-bound", Tone::Bad),
        Level::No => ("Not frontend-bound", Tone::Good),
        Level::Unsure => ("Perhaps frontend-bound", Tone::Plain),
    };
    let (value, range) = (whole_percent(verdict.bound.value), range(verdict.bound.low, verdict.bound.high));
    let amount = match grounding {
        None => format!("{value} of pipeline slots are"),
        Some(Grounding::None) => format!("{range} of the time is"),
        Some(_) => format!("{value} ({range}) of the time is"),
    };
    (format!("{answer}: {amount} lost to fetching code."), tone)
}

pub(super) fn range(low: f64, high: f64) -> String {
    format!("{:.0}–{:.0}%", low * 100.0, high * 100.0)
}

fn simulated_from(findings: &Findings, traced: &Traced) -> String {
    let instructions = units::count(traced.frontend.counts.instructions);
    let core = findings.recording.calibration.as_ref().map_or("", |calibration| &calibration.cpu.core);
    if traced.exact {
        format!("simulated on {core}, from all {instructions} instructions")
    } else {
        let bursts = units::plural(traced.moments.len() as u64, "burst");
        format!("simulated on {core}, from {instructions} instructions in {bursts}")
    }
}

fn unknown(findings: &Findings) -> Section {
    let mut section = Section::new("Verdict", "");
    let (reason, fix) = match findings.recording.source {
        Source::Jitdump | Source::PerfMap => ("this file lists code, not what ran", "`jitscope record -- COMMAND`"),
        Source::PerfData { .. } => ("samples alone cannot tell", "`jitscope record -- COMMAND`"),
        Source::Attached { .. } => ("there are no counters and no trace", "`jitscope record --pid PID --trace`"),
        Source::Launched { .. } => ("there are no counters and no trace", "`jitscope record` without --no-trace"),
    };
    section.headline(format!("Frontend share unknown: {reason}."), Tone::Plain);
    section.text(format!("{fix} finds it, even with no hardware counters."));
    section
}

fn side_by_side(cores: &[Measured], traced: Option<&Traced>) -> Table {
    let measured = cores.iter().map(|core| {
        let counts = core.counts;
        let rate = |misses: Option<u64>| Some(share(misses?, counts.instructions?)? * 1000.0);
        let rates = [counts.l1i_misses, counts.itlb_misses, counts.btb_misses].map(rate);
        (format!("measured on {}", core.core.name()), core.top_down.frontend, counts.instructions, rates)
    });
    let simulated = traced.map(|Traced { frontend, .. }| {
        let rates = Metric::MISSES.map(|metric| metric.per_thousand(&frontend.counts));
        ("simulated".to_owned(), Some(frontend.bound.value), Some(frontend.counts.instructions), rates)
    });
    let rows: Vec<_> = measured.chain(simulated).collect();
    let table = Table::default()
        .words("", rows.iter().map(|row| row.0.as_str()))
        .figures("frontend", rows.iter().map(|row| row.1.map(units::percent)))
        .figures("instr", rows.iter().map(|row| row.2.map(units::count)));
    Metric::MISSES.iter().enumerate().fold(table, |table, (index, metric)| {
        table.figures(&format!("{}/1k", metric.short_name()), rows.iter().map(|row| row.3[index].map(units::figure)))
    })
}

fn add_bars(section: &mut Section, cores: &[Measured], traced: Option<&Traced>) {
    for Measured { core, top_down, .. } in cores.iter().filter(|core| core.top_down.frontend.is_some()) {
        let parts = [
            ("frontend", top_down.frontend.filter(|_| top_down.fetch_latency.is_none())),
            ("fetch latency", top_down.fetch_latency),
            ("fetch bandwidth", top_down.fetch_bandwidth),
            ("bad speculation", top_down.bad_speculation),
            ("backend", top_down.backend),
            ("retiring", top_down.retiring),
            ("other thread", top_down.smt_contention),
        ];
        let parts = parts.into_iter().filter_map(|(name, share)| Some((name, share?))).collect();
        let bar = charts::stacked_shares(&Stack { label: "share of pipeline slots", parts });
        section.figure(bar, format!("Top-down on {}, measured.", core.name()));
    }
    if let Some(traced) = traced {
        let parts = Cause::split(&traced.frontend.causes).map(|(cause, share)| (cause.name(), share)).into();
        section.figure(
            charts::stacked_shares(&Stack { label: "share of time", parts }),
            "Top-down, simulated. The first three are fetch latency and the next two fetch bandwidth. \
             The empty part is everything else: useful work, data misses and wrong-path work.",
        );
    }
}
