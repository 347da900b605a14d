//! Holds the model's predictions against a stopwatch, and writes the chart and tables of `docs/accuracy.md`.
//!
//! `cargo bench --bench accuracy [-- layouts shares]`, after `scripts/install-python-peers`. While you work on the model,
//! ask for `seen`, or for programs by name, which keeps the others out of sight and leaves the page alone.

mod chart;
mod layouts;
mod programs;
mod shares;

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use jitscope_analysis::calibration::Calibration;
use programs::Subject;

fn main() -> Result<()> {
    let python_path = programs::python_path()?;
    if env::var_os("PYTHONPATH").as_ref() != Some(&python_path) {
        // Every run inherits it, and a process cannot safely change its own environment.
        return Err(Command::new(env::current_exe()?)
            .args(env::args_os().skip(1))
            .env("PYTHONPATH", python_path)
            .exec()
            .into());
    }
    let asked: Vec<String> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let wants = |part: &str| asked.is_empty() || asked.iter().any(|asked| asked == part);
    eprintln!("calibrating");
    let calibration = Calibration::measure()?;
    let machine = format!(
        "Measured on {} ({}), where the calibration gave its own probes with a median error of {:.1}%.\n\n",
        calibration.cpu.brand,
        calibration.cpu.core,
        calibration.error * 100.0
    );
    if wants("shares") {
        publish("shares", &(machine.clone() + &shares::run(&calibration)?))?;
    }
    if wants("layouts") {
        let (results, left_out) = layouts::run(|_| true)?;
        chart::draw(&results, &docs().join("accuracy.svg"))?;
        publish("summary", &(machine + &layouts::summary(&results)))?;
        publish("programs", &(layouts::table(&results) + &left_out))?;
    }
    let is_chosen =
        |subject: &Subject| asked.iter().any(|part| part == subject.name() || part == "seen" && !subject.unseen);
    if asked.iter().any(|part| part != "layouts" && part != "shares") {
        println!("{}", layouts::summary(&layouts::run(is_chosen)?.0));
    }
    Ok(())
}

fn docs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("docs")
}

/// Prints `text`, and puts it between the page's markers for `section`.
fn publish(section: &str, text: &str) -> Result<()> {
    println!("{text}");
    let path = docs().join("accuracy.md");
    let page = fs::read_to_string(&path)?;
    let (open, close) = (format!("<!-- {section} -->\n"), format!("<!-- /{section} -->"));
    let parts = page.split_once(&open).and_then(|(before, rest)| Some((before, rest.split_once(&close)?.1)));
    let (before, after) = parts.with_context(|| format!("{} has no markers for {section}", path.display()))?;
    Ok(fs::write(&path, [before, &open, text, &close, after].concat())?)
}

/// The value below which `share` of `values` lie; NaN if there are none.
fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get((values.len().saturating_sub(1) as f64 * share).round() as usize).copied().unwrap_or(f64::NAN)
}
