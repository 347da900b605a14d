//! The wording of each report.

mod annotate;
mod compare;
mod diff;
mod doctor;
mod report;
mod verdict;

use jitscope_analysis::model::Estimate;

pub use self::annotate::annotate;
pub(crate) use self::annotate::{Row, Sheet};
pub use self::compare::compare;
pub use self::diff::{diff, tripped_gate};
pub use self::doctor::doctor;
pub(crate) use self::report::time_column;
pub use self::report::{Grouping, ReportOptions, report};
use crate::document::{Section, Tone};

/// Where a page will be read. A terminal gets what fits on a screen, and a browser more rows and the charts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    Terminal,
    Web,
}

/// `1.28x (1.20–1.36)`
fn speedup(estimate: &Estimate) -> String {
    format!("{} {}", crate::units::speedup(estimate.value), interval(estimate))
}

/// `(1.20–1.36)`, or in no more columns `(.007–.008)`.
fn interval(&Estimate { value, low, high }: &Estimate) -> String {
    if value < 0.1 { format!("({low:.3}–{high:.3})").replace("0.", ".") } else { format!("({low:.2}–{high:.2})") }
}

fn doubts(doubts: &[String]) -> Option<Section> {
    let mut section = Section::new("Doubts", "");
    for doubt in doubts {
        // A doubt is a problem, a semicolon and a fix.
        match doubt.split_once("; ") {
            Some((problem, fix)) => section.advice(problem, Tone::Bad, format!("→ {fix}")),
            None => section.advice(doubt, Tone::Bad, ""),
        }
    }
    (!doubts.is_empty()).then_some(section)
}
