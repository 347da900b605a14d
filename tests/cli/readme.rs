//! The README's commands run, and the manual's links lead somewhere.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{jitscope, program, repository, stdout_of};
use crate::synthetic::Recipe;

const APP_JS: &str = "
    function render(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) | 0; return s; }
    for (const end = process.cpuUsage().user + 300000; process.cpuUsage().user < end; ) render(1e6);
";
const PROGRAM_PY: &str = "total = 0\nfor i in range(200000):\n    total += i % 7\nprint(total)\n";

/// The arguments of each command in the README that runs jitscope. CI itself runs the cargo commands that do not.
fn commands() -> Vec<Vec<String>> {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let blocks = readme.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap());
    let lines = blocks
        .flat_map(str::lines)
        .filter(|line| !line.starts_with("cargo test") && !line.starts_with("cargo install"));
    lines
        .map(|line| {
            let arguments = line.strip_prefix("jitscope ").or(line.strip_prefix("cargo run --release -- ")).unwrap();
            arguments.split('#').next().unwrap().split_whitespace().map(str::to_owned).collect()
        })
        .collect()
}

#[test]
fn the_readmes_commands_run() {
    let (Some(_), Some(perf)) = (program("node"), program("perf")) else { return };
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("app.js"), APP_JS).unwrap();
    fs::write(folder.path().join("program.py"), PROGRAM_PY).unwrap();
    for name in ["old.data", "new.data"] {
        Recipe::default().record().save(&folder.path().join(name)).unwrap();
    }
    let sampled = [
        "record",
        "--quiet",
        "--no-buildid-cache",
        "--output=perf.data",
        "-e",
        "cpu-clock:u",
        "--",
        "node",
        "--version",
    ];
    stdout_of(Command::new(perf).current_dir(&folder).args(sampled));

    let commands = commands();
    assert_eq!(commands[0], ["compare"]);
    for arguments in commands {
        // Timing is cut to the least that still goes through every step.
        let shorter: &[&str] = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["compare"] => &["--workloads", "service", "--layouts", "lazy,hot-cold", "--rounds", "2", "--no-trace"],
            ["compare", "program.py", ..] => &["--rounds", "2"],
            _ => &[],
        };
        let shown = stdout_of(jitscope().current_dir(&folder).args(&arguments).args(shorter));
        assert_eq!(shown.is_empty(), arguments[0] == "record", "{arguments:?}");
    }
    assert!(folder.path().join("report.html").is_file());
}

#[test]
fn every_page_is_listed_and_every_link_leads_to_a_file() {
    let readme = repository("README.md");
    let docs = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages: Vec<_> = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect();
    let links = |page: &Path| -> Vec<_> {
        let text = fs::read_to_string(page).unwrap();
        let prose = text.split('`').step_by(2).collect::<String>();
        let targets = prose.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        targets
            .filter(|target| !target.is_empty() && !target.contains("://"))
            .map(|target| page.with_file_name(target))
            .collect()
    };
    let listed = links(&readme);
    assert_eq!(
        pages.iter().filter(|page| !listed.contains(page)).collect::<Vec<_>>(),
        [] as [&Path; 0],
        "not in README.md"
    );
    let broken: Vec<_> =
        pages.iter().chain([&readme]).flat_map(|page| links(page)).filter(|file| !file.exists()).collect();
    assert!(broken.is_empty(), "{broken:?}");
}
