//! Runs a Python program on the JIT alone, which builds much sooner than the whole `jitscope` binary.
//!
//! `cargo run -p jitscope-jit --example run -- [--interpret] [--stress] [--layout NAME] [--stats FILE] PROGRAM...`

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use jitscope_jit::Options;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let (mut arguments, mut options, mut stats) = (std::env::args().skip(1), Options::default(), None);
    let mut next = || arguments.next().ok_or("expected a program, or an option's value");
    let program = loop {
        match next()?.as_str() {
            "--interpret" => options.interpret = true,
            "--stress" => options.stress = true,
            "--no-inline" => options.inline = false,
            "--count-type-tests" => options.count_type_tests = true,
            "--perf-map" => options.perf_map = true,
            "--jitdump" => options.jitdump = true,
            "--max-versions" => options.max_versions = next()?.parse()?,
            "--max-functions" => options.max_functions = Some(next()?.parse()?),
            "--layout" => options.layout = next()?.parse()?,
            "--stats" => stats = Some(next()?),
            "run" => {}
            program => break program.to_owned(),
        }
    };
    let outcome = jitscope_jit::run(Path::new(&program), &arguments.collect::<Vec<_>>(), &options)?;
    if let Some(path) = stats {
        std::fs::write(path, format!("{:#?}\n", jitscope_jit::Stats { code_map: Vec::new(), ..outcome.stats }))?;
    }
    Ok(outcome.exit_code.into())
}
