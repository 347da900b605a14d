//! Records each program under `lazy`, predicts the other layouts from that recording alone, and measures them.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use jitscope_analysis::Error;
use jitscope_analysis::experiment::{self, Experiment, JitStats, Program, Span, Variant, Verdict};
use jitscope_analysis::model::{Estimate, Frontend};
use jitscope_analysis::what_if::{self, Algorithm, Strategy};

use crate::programs::{self, Subject};
use crate::quantile;

const JITSCOPE: &str = env!("CARGO_BIN_EXE_jitscope");
/// The control comes last.
const LAYOUTS: [Algorithm; 5] =
    [Algorithm::Paged, Algorithm::Compact, Algorithm::HotCold, Algorithm::Tuned, Algorithm::Random];
/// Seconds of steady state in a timed run, and in the recorded one.
const TIMED: f64 = 0.03;
const RECORDED: f64 = 0.6;
const BURSTS: usize = 16;
/// The least share of a timed run that is steady. With much less, `compare` times whole runs.
const STEADY_SHARE: f64 = 0.125;
/// Rounds of timing; fewer for a program that takes longer than [`SLOW`] seconds with its warm-up.
const ROUNDS: [usize; 2] = [15, 9];
const SLOW: f64 = 0.3;
/// Layouts closer than this to `lazy` are left out of the summary.
const DIFFERENT: f64 = 1.03;

/// One program's results.
pub struct Proof {
    name: String,
    pub unseen: bool,
    hot_bytes: u64,
    recorded: Frontend,
    /// In the order of [`LAYOUTS`].
    pub pairs: Vec<Pair>,
}

/// One layout's speed-up over `lazy`.
pub struct Pair {
    pub measured: Estimate,
    pub predicted: Estimate,
    verdict: Verdict,
}

impl Pair {
    fn differs(&self) -> bool {
        self.verdict != Verdict::NoDifference && self.measured.value.ln().abs() > DIFFERENT.ln()
    }

    fn error(&self) -> f64 {
        (self.predicted.value / self.measured.value - 1.0).abs()
    }

    fn has_right_direction(&self) -> bool {
        (self.predicted.value > 1.0) == (self.measured.value > 1.0)
    }
}

/// The results of the `wanted` programs, and a line for each that gave none.
pub fn run(wanted: impl Fn(&Subject) -> bool) -> Result<(Vec<Proof>, String)> {
    let folder = tempfile::tempdir()?;
    let (mut proofs, mut left_out) = (Vec::new(), String::new());
    for subject in programs::all(folder.path())?.into_iter().filter(wanted) {
        match prove(&subject, &folder.path().join("stats.json")) {
            Ok(proof) => {
                eprintln!("{}", row(&proof));
                proofs.push(proof);
            }
            Err(error) if matches!(error.downcast_ref(), Some(Error::Interrupted)) => return Err(error),
            Err(error) => writeln!(left_out, "\n`{}` is left out: {error}.", subject.name())?,
        }
    }
    Ok((proofs, left_out))
}

fn prove(subject: &Subject, scratch: &Path) -> Result<Proof> {
    let lazy = Variant::layout(Algorithm::Lazy.into());
    let layouts = LAYOUTS.map(Strategy::new);
    let (work, stats) = enough_work(subject, scratch)?;

    let long = subject.with_work((work as f64 * RECORDED / stats.steady_seconds.unwrap_or(TIMED)).ceil() as u64);
    let recording = experiment::record_steady_state(JITSCOPE.as_ref(), &long, &lazy, BURSTS)?;
    let options = what_if::Options { layouts: layouts.into(), ..what_if::Options::quick() };
    let what_if = what_if::predict(&recording, &options, |_| {})?;

    let experiment = Experiment {
        variants: [lazy].into_iter().chain(layouts.map(Variant::layout)).collect(),
        budget: Duration::ZERO,
        rounds: Some(ROUNDS[usize::from(stats.total_seconds > SLOW)]),
        trace: false,
        ..Experiment::new(JITSCOPE.into(), vec![subject.with_work(work)])
    };
    let comparison = experiment::run(&experiment, &mut |_| {})?.remove(0);
    ensure!(!comparison.output_differs(), "the output differs between layouts");
    ensure!(comparison.outcomes.iter().all(|outcome| outcome.measured.span == Span::Steady), "no steady state");
    let pairs = comparison.outcomes[1..].iter().zip(&what_if.layouts).map(|(outcome, prediction)| Pair {
        measured: outcome.measured.speedup,
        predicted: prediction.speedup,
        verdict: outcome.measured.verdict,
    });
    let (name, unseen, pairs) = (subject.name().to_owned(), subject.unseen, pairs.collect());
    Ok(Proof { name, unseen, hot_bytes: stats.hot_bytes, recorded: what_if.recorded, pairs })
}

/// An amount of work that gives a steady state long enough to time.
fn enough_work(subject: &Subject, scratch: &Path) -> Result<(u64, JitStats)> {
    let mut work = subject.least_work;
    loop {
        let Program { path, arguments, .. } = subject.with_work(work);
        let mut command = Command::new(JITSCOPE);
        command.args(["run", "--layout=lazy", "--stats"]).args([scratch, &path]).args(arguments);
        ensure!(command.stdout(Stdio::null()).status()?.success(), "the program failed");
        let stats: JitStats = serde_json::from_slice(&fs::read(scratch)?)?;
        let steady = stats.steady_seconds.unwrap_or(0.0);
        if steady >= TIMED.max(STEADY_SHARE * stats.total_seconds) {
            return Ok((work, stats));
        }
        ensure!(stats.total_seconds < 8.0, "the code does not settle");
        let most = if stats.total_seconds < TIMED { 8.0 } else { 2.0 };
        work = (work as f64 * (1.2 * TIMED / steady).clamp(1.2, most)).ceil() as u64;
    }
}

pub fn summary(proofs: &[Proof]) -> String {
    let mut table = String::from(
        "| Programs | Layouts that differ | Right direction | Median error | 90th percentile | Intervals overlap |\n\
         |---|--:|--:|--:|--:|--:|\n",
    );
    for (label, unseen) in [("Seen", Some(false)), ("Unseen", Some(true)), ("**All**", None)] {
        let proofs = || proofs.iter().filter(|proof| unseen.is_none_or(|unseen| proof.unseen == unseen));
        let all = || proofs().flat_map(|proof| &proof.pairs);
        let pairs = || all().filter(|pair| pair.differs());
        let percent = |holds: fn(&&Pair) -> bool| 100.0 * pairs().filter(holds).count() as f64 / pairs().count() as f64;
        let _ = writeln!(
            table,
            "| {label}: {} | {} of {} | {:.0}% | {:.1}% | {:.1}% | {:.0}% |",
            proofs().count(),
            pairs().count(),
            all().count(),
            percent(|pair| pair.has_right_direction()),
            100.0 * quantile(pairs().map(Pair::error), 0.5),
            100.0 * quantile(pairs().map(Pair::error), 0.9),
            percent(|pair| pair.predicted.low <= pair.measured.high && pair.measured.low <= pair.predicted.high),
        );
    }
    let without_control =
        || proofs.iter().flat_map(|proof| &proof.pairs[..LAYOUTS.len() - 1]).filter(|pair| pair.differs());
    let _ = writeln!(
        table,
        "\nWithout `random`, {} layouts differ: {} have the right direction, and the median error is {:.1}%.",
        without_control().count(),
        without_control().filter(|pair| pair.has_right_direction()).count(),
        100.0 * quantile(without_control().map(Pair::error), 0.5)
    );
    let others = || proofs.iter().flat_map(|proof| &proof.pairs).filter(|pair| !pair.differs());
    let [median, high] = [0.5, 0.9].map(|share| 100.0 * quantile(others().map(Pair::error), share));
    table
        + &format!(
            "On layouts that do not differ, the median error is {median:.1}%, and the 90th percentile {high:.1}%.\n"
        )
}

pub fn table(proofs: &[Proof]) -> String {
    let names = LAYOUTS.map(|algorithm| format!("`{}`", algorithm.name())).join(" | ");
    let head =
        format!("| Program | Hot KB | Mispredicts | Bound | {names} |\n|---|{}\n", "--:|".repeat(3 + LAYOUTS.len()));
    proofs.iter().fold(head, |table, proof| table + &row(proof) + "\n")
}

fn row(Proof { name, unseen, hot_bytes, recorded, pairs }: &Proof) -> String {
    let cells = pairs.iter().map(|pair| {
        let missed = pair.error() > 0.15 || pair.differs() && !pair.has_right_direction();
        let mark = if missed { "**" } else { "" };
        format!("{mark}{:.2} / {:.2}{mark}", pair.predicted.value, pair.measured.value)
    });
    format!(
        "| {name}{} | {} | {:.1} | {:.0}% | {} |",
        if *unseen { " †" } else { "" },
        hot_bytes / 1000,
        1000.0 * recorded.counts.mispredicts as f64 / recorded.counts.instructions as f64,
        100.0 * recorded.bound.value,
        cells.collect::<Vec<_>>().join(" | ")
    )
}
