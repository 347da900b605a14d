//! How long the web page of a very large recording takes to write and to open, and how big it is.
//!
//! `cargo bench --bench page [-- FUNCTIONS]`. Opening needs Node, Chromium and `scripts/install-readers`.

#[path = "../tests/cli/support.rs"]
mod support;
#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../tests/cli/synthetic.rs"]
mod synthetic;

use std::process::ExitCode;
use std::time::Instant;

use support::{browse, jitscope, stdout_of};
use synthetic::Recipe;

fn main() -> ExitCode {
    let functions = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(50_000);
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    let (input, page) = (folder.path().join("jitscope.data"), folder.path().join("report.html"));
    let recipe = Recipe { functions, samples: 3 * functions, bursts: 32, calls: 150_000, ..Recipe::default() };
    let recording = recipe.record();
    recording.save(&input).expect("the recording can be saved");
    println!(
        "{functions} functions, {} samples, {} stacks, {} bursts",
        recipe.samples,
        recording.stacks.len(),
        recipe.bursts
    );

    let least_of_three = |measure: &dyn Fn() -> Option<f64>| (0..3).filter_map(|_| measure()).reduce(f64::min);
    let write = least_of_three(&|| {
        let start = Instant::now();
        stdout_of(jitscope().arg("report").arg(&input).arg("--html").arg(&page));
        Some(start.elapsed().as_secs_f64())
    });
    let megabytes = page.metadata().ok().map(|metadata| metadata.len() as f64 / 1e6);
    let open = least_of_three(&|| browse(&page, "handler_7 ")?["openSeconds"].as_f64());

    let mut status = ExitCode::SUCCESS;
    for (what, figure, limit, unit) in
        [("write", write, 3.0, "s"), ("size", megabytes, 10.0, "MB"), ("open", open, 2.0, "s")]
    {
        match figure {
            Some(figure) => println!("{what:5} {figure:5.2} {unit:2}  (floor: under {limit} {unit})"),
            None => println!("{what:5} not measured"),
        }
        if figure.is_some_and(|figure| figure >= limit) {
            status = ExitCode::FAILURE;
        }
    }
    status
}
