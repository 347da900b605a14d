//! JSON for scripts, as `docs/json.md` describes it. Fields may be added, but never renamed. `null` is unknown.

use std::collections::BTreeMap;
use std::io::{self, Write};

use jitscope_analysis::calibration::Calibration;
use jitscope_analysis::counters::Measured;
use jitscope_analysis::diff::Diff;
use jitscope_analysis::doctor::Check;
use jitscope_analysis::findings::{
    self, Comparison, Cost, Findings, Footprint, Function, Group, Layout, Level, Placement, Samples, Workload,
};
use jitscope_analysis::model::{Estimate, Frontend};
use jitscope_analysis::recording::Kind;
use jitscope_analysis::what_if::WhatIf;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

const SCHEMA: u32 = 1;

/// Writes any object with the schema's number as its first field.
pub fn versioned(body: impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        schema: u32,
        #[serde(flatten)]
        body: T,
    }
    serde_json::to_writer(&mut *out, &Versioned { schema: SCHEMA, body })?;
    writeln!(out)
}

pub fn report(findings: &Findings, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Report<'a> {
        name: String,
        samples: Samples,
        cpu_seconds: Option<f64>,
        verdict: Option<Level>,
        frontend: Option<Value>,
        simulated: Option<Value>,
        measured: &'a [Measured],
        tiers: Vec<GroupRow<'a>>,
        threads: Vec<GroupRow<'a>>,
        mappings: Vec<GroupRow<'a>>,
        footprint: Option<&'a Footprint>,
        code: Option<&'a Placement>,
        bursts: Vec<Value>,
        remedies: Option<Value>,
        functions: Functions<'a>,
        warnings: &'a [String],
    }
    let traced = findings.traced.as_ref();
    let simulated =
        traced.map(|traced| merged(frontend(&traced.frontend, "simulated"), json!({ "exact": traced.exact })));
    let measured = findings
        .measured
        .first()
        .map(|core| merged(json!(core.counts), json!({ "source": "measured", "bound": core.top_down.frontend })));
    let by_counters = findings.verdict.as_ref().is_none_or(|verdict| verdict.measured);
    let moments = traced.iter().flat_map(|traced| &traced.moments);
    let report = Report {
        name: findings::title(findings.recording),
        samples: findings.samples,
        cpu_seconds: findings.cpu_seconds(),
        verdict: findings.verdict.as_ref().map(|verdict| verdict.level),
        frontend: if by_counters { measured } else { simulated.clone() },
        simulated,
        measured: &findings.measured,
        tiers: groups(&findings.tiers, &findings.total),
        threads: groups(&findings.threads, &findings.total),
        mappings: groups(&findings.mappings, &findings.total),
        footprint: findings.footprint.as_ref(),
        code: findings.placement.as_ref(),
        bursts: moments.map(|moment| merged(json!(moment.counts), json!({ "seconds": moment.seconds }))).collect(),
        remedies: findings.remedies.as_ref().map(workload),
        functions: Functions(findings),
        warnings: &findings.doubts,
    };
    versioned(report, out)
}

pub fn compare(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    versioned(json!({ "workloads": comparison.workloads.iter().map(workload).collect::<Vec<_>>() }), out)
}

pub fn diff(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Body<'a> {
        misses_per_thousand: Value,
        #[serde(flatten)]
        diff: &'a Diff,
    }
    let rates = diff.rates.iter().map(|(metric, change)| (metric.key().replace('-', "_"), json!(change)));
    versioned(Body { misses_per_thousand: diff.cost.map_or(Value::Null, |_| rates.collect()), diff }, out)
}

/// The planned order of code under each layout.
pub fn plans(what_if: &WhatIf, out: &mut dyn Write) -> io::Result<()> {
    let plans: Vec<_> = what_if.layouts.iter().flat_map(|layout| &layout.plan).collect();
    versioned(BTreeMap::from([("plans", plans)]), out)
}

pub fn doctor(checks: &[Check], calibration: Option<&Calibration>, out: &mut dyn Write) -> io::Result<()> {
    versioned(json!({ "checks": checks, "calibration": calibration }), out)
}

fn workload(workload: &Workload) -> Value {
    let layout = |layout: &Layout| {
        let measured = layout
            .measured
            .map(|m| merged(speedup(m.speedup), json!({ "seconds": m.seconds, "differs": m.differs, "span": m.span })));
        let predicted = layout.predicted.map(|p| merged(speedup(p.speedup), json!({ "worth_it": p.worth_it })));
        let source = if layout.frontend_is_predicted { "predicted" } else { "simulated" };
        let frontend = layout.frontend.as_ref().map(|figures| frontend(figures, source));
        json!({ "name": layout.name, "measured": measured, "predicted": predicted, "frontend": frontend, "counters": layout.counters, "moves_native": layout.moves_native })
    };
    json!({
        "name": workload.name,
        "baseline": workload.baseline,
        "best": workload.best().map(|best| &best.name),
        "layouts": workload.layouts.iter().map(layout).collect::<Vec<_>>(),
        "ceiling": workload.ceiling.map(speedup),
        "movable_share": workload.movable_share,
        "warnings": workload.doubts,
    })
}

fn speedup(estimate: Estimate) -> Value {
    json!({ "speedup": estimate.value, "interval": [estimate.low, estimate.high] })
}

fn frontend(frontend: &Frontend, source: &str) -> Value {
    let Frontend { counts, bound, causes, grounding } = frontend;
    let interval = [bound.low, bound.high];
    let verdict = json!({ "source": source, "bound": bound.value, "interval": interval, "causes": causes, "grounding": grounding });
    merged(json!(counts), verdict)
}

/// The fields of two objects.
fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

#[derive(Serialize)]
struct Figures {
    samples: u64,
    time_share: Option<f64>,
    instructions: Option<u64>,
    l1i_misses: Option<u64>,
    itlb_misses: Option<u64>,
    btb_misses: Option<u64>,
    stall_share: Option<f64>,
}

impl Figures {
    fn new(cost: &Cost, total: &Cost, kind: Option<Kind>) -> Self {
        // The tracer sees user mode only.
        let counts = cost.counts.filter(|_| kind != Some(Kind::Kernel));
        Self {
            samples: cost.samples,
            time_share: cost.time_share(total),
            instructions: counts.map(|counts| counts.instructions),
            l1i_misses: counts.map(|counts| counts.l1i_misses),
            itlb_misses: counts.map(|counts| counts.itlb_misses),
            btb_misses: counts.map(|counts| counts.btb_misses),
            stall_share: counts.and(cost.stall_share(total)),
        }
    }
}

#[derive(Serialize)]
struct GroupRow<'a> {
    name: &'a str,
    bytes: Option<u64>,
    #[serde(flatten)]
    figures: Figures,
}

fn groups<'a>(groups: &'a [Group], total: &Cost) -> Vec<GroupRow<'a>> {
    let row = |group: &'a Group| GroupRow {
        name: &group.name,
        bytes: group.bytes,
        figures: Figures::new(&group.cost, total, None),
    };
    groups.iter().map(row).collect()
}

/// There may be a million, so their rows are made as they are written.
struct Functions<'a>(&'a Findings<'a>);

impl Serialize for Functions<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Row<'a> {
            name: &'a str,
            kind: Kind,
            tier: &'a str,
            versions: u32,
            bytes: Option<u64>,
            #[serde(flatten)]
            figures: Figures,
            total_time_share: Option<f64>,
            events: BTreeMap<&'a str, u64>,
            callers: Vec<CallerRow<'a>>,
        }
        #[derive(Serialize)]
        struct CallerRow<'a> {
            name: &'a str,
            time_share: Option<f64>,
        }
        let Findings { recording, functions, total, other_events, .. } = self.0;
        let share = |time| findings::share(time, total.time?);
        serializer.collect_seq(functions.iter().map(|function @ Function { name, class, callers, .. }| {
            Row {
                name,
                kind: class.kind,
                tier: class.name(),
                versions: function.versions,
                bytes: function.bytes,
                figures: Figures::new(&function.cost, total, Some(class.kind)),
                total_time_share: function.total_time.and_then(share),
                events: other_events.iter().map(|event| (event.name, event.of(function))).collect(),
                callers: (callers.iter())
                    .map(|caller| CallerRow {
                        name: &recording.functions[caller.function].name,
                        time_share: share(caller.time),
                    })
                    .collect(),
            }
        }))
    }
}
