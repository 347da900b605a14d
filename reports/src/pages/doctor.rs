//! `jitscope doctor`: what this machine can measure.

use jitscope_analysis::calibration::Calibration;
use jitscope_analysis::doctor::{Check, Status};

use crate::document::{Document, Section, Table, Tone};
use crate::units;

/// Lists the costs too, if given a calibration.
pub fn doctor(checks: &[Check], calibration: Option<&Calibration>) -> Document {
    let mut abilities = Section::new("Abilities", "");
    for check in checks {
        let (status, tone) = match check.status {
            Status::Works => ("works", Tone::Good),
            Status::Limited => ("limited", Tone::Bad),
            Status::Missing => ("missing", Tone::Bad),
        };
        let fix = check.fix.as_ref().map(|fix| format!(" Fix: {fix}")).unwrap_or_default();
        abilities.advice(
            format!("{}: {status}", check.name),
            tone,
            format!("{}.{fix}", check.detail.trim_end_matches('.')),
        );
    }
    let costs = calibration.map(|calibration| {
        let costs = calibration.costs.named();
        let mut section = Section::new("Costs", "measured by timing probes");
        let names = Table::default().words("", costs.iter().map(|&(name, _)| name));
        section.table(names.figures("ns", costs.iter().map(|&(_, cost)| Some(units::figure(cost)))));
        section
    });
    let title = "What jitscope can measure on this machine".to_owned();
    Document { title, subtitle: String::new(), sections: [abilities].into_iter().chain(costs).collect() }
}
