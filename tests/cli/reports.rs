//! What `report`, `annotate` and `compare` show, in the terminal, as JSON and in a browser.

use std::path::PathBuf;

use jitscope_analysis::counters::{Core, CoreReadings, GroupReading, Signal};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{browse, jitscope, json_of, repository, stderr_of_failure, stdout_of};
use crate::synthetic::{AWKWARD_NAMES, Recipe};

pub fn saved(recipe: Recipe) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("jitscope.data");
    recipe.record().save(&file).unwrap();
    (folder, file)
}

fn awkward() -> (TempDir, PathBuf) {
    saved(Recipe { names: AWKWARD_NAMES, ..Recipe::default() })
}

#[test]
fn the_first_screen_has_its_parts_in_order_and_fits() {
    let (folder, _) = saved(Recipe::default());
    let screen = stdout_of(jitscope().current_dir(&folder).arg("report"));
    let places =
        ["Verdict", "optimized", "vm (main)", "Hot footprint", "Functions", "Remedies"].map(|part| screen.find(part));
    assert!(places[0].is_some() && places.is_sorted(), "{screen}");
    assert!(screen.lines().all(|line| line.chars().count() <= 80) && screen.lines().count() <= 50, "{screen}");
}

#[test]
fn samples_alone_read_as_they_should() {
    let (_folder, file) = saved(Recipe { bursts: 0, names: AWKWARD_NAMES, ..Recipe::default() });
    let report = |args: &[&str]| stdout_of(jitscope().arg("report").arg(&file).args(args));
    let annotation = stdout_of(jitscope().arg("annotate").arg(&file).arg("handler_7"));
    insta::assert_snapshot!([report(&[]), report(&["--by", "caller", "--top", "2"]), annotation].join("\n"));
}

#[test]
fn names_never_reach_the_terminal_as_commands() {
    let (_folder, file) = awkward();
    let file = file.to_str().unwrap();
    for args in
        [&["report", file, "--top", "600"][..], &["annotate", file, "cleared"], &["report", file, "--export", "folded"]]
    {
        let screen = stdout_of(jitscope().args(args).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR"));
        assert!(screen.contains(r"\u{1b}[2J") && !screen.contains("\x1b[2J") && !screen.contains(['\x07', '\u{202e}']));
    }
}

#[test]
fn json_has_the_documented_fields() {
    let (_folder, file) = awkward();
    let report = json_of(jitscope().arg("report").arg(&file).arg("--json"));
    assert_eq!((&report["schema"], &report["frontend"]["source"]), (&json!(1), &json!("simulated")));
    assert_eq!(report["samples"], json!({ "total": 3000, "unnamed": 0, "ambiguous": 0, "lost": 0 }));
    let functions = report["functions"].as_array().unwrap();
    for count in ["instructions", "l1i_misses", "itlb_misses", "btb_misses"] {
        assert_eq!(report["frontend"][count], functions.iter().map(|f| f[count].as_u64().unwrap()).sum::<u64>());
    }
    assert!(functions.len() == 600 && AWKWARD_NAMES.iter().all(|name| functions.iter().any(|f| f["name"] == *name)));

    let comparison = json_of(jitscope().arg("compare").arg(&file).args(["--layouts", "recorded,hot-cold", "--json"]));
    let layouts = &comparison["workloads"][0]["layouts"];
    assert_eq!(comparison["workloads"][0]["baseline"], "recorded");
    assert!(layouts[0]["predicted"].is_null() && layouts[1]["measured"].is_null());
    assert!(layouts[1]["predicted"]["speedup"].as_f64().unwrap() > 1.0, "{comparison}");

    let manual = std::fs::read_to_string(repository("docs/json.md")).unwrap();
    let diff = json_of(jitscope().arg("diff").args([&file, &file]).arg("--json"));
    for key in [report, comparison, diff].iter().flat_map(keys) {
        assert!(manual.contains(&format!("`{key}`")), "docs/json.md lacks {key}");
    }
}

fn keys(value: &Value) -> Vec<String> {
    match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, value)| [vec![key.clone()], keys(value)].concat()).collect()
        }
        Value::Array(items) => items.iter().take(2).flat_map(keys).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn what_is_unknown_is_null() {
    let (_folder, file) = saved(Recipe { bursts: 0, ..Recipe::default() });
    let report = json_of(jitscope().arg("report").arg(&file).arg("--json"));
    assert!(report["frontend"].is_null() && report["functions"][0]["l1i_misses"].is_null());
    assert!(stderr_of_failure(jitscope().arg("compare").arg(&file), 1).contains("trace"));
}

#[test]
fn the_page_works_offline_in_a_browser() {
    let (folder, file) = awkward();
    let page = folder.path().join("report.html");
    stdout_of(jitscope().arg("report").arg(&file).arg("--html").arg(&page));
    let Some(seen) = browse(&page, "</SCRIPT>") else { return };

    assert_eq!((&seen["errors"], &seen["requests"], &seen["escaped"]), (&json!([]), &json!(1), &json!(false)));
    assert_eq!((&seen["matches"], &seen["charts"]), (&json!("600 of 600"), &json!(7)));
    assert_eq!(seen["bytesDescending"][0], "168");
    assert_eq!(seen["found"], json!([AWKWARD_NAMES[0]]));
    let detail = seen["detail"].as_str().unwrap();
    assert!(["Called by", "app.js:12", "jne .L1"].iter().all(|part| detail.contains(part)), "{detail}");
    assert_eq!((&seen["zoomed"], &seen["reweighted"]), (&json!(true), &json!(true)));
    for colour in ["page", "chartText"] {
        assert_ne!(seen["light"][colour], seen["dark"][colour]);
    }
}

#[test]
fn counters_give_the_verdict_and_stand_beside_the_model() {
    use Signal::{BackendSlots, Cycles, EmptyCycles, FrontendSlots, Instructions, RetiringSlots};
    let counts = vec![
        (Cycles, 1000),
        (Instructions, 500),
        (FrontendSlots, 3200),
        (EmptyCycles, 300),
        (BackendSlots, 2000),
        (RetiringSlots, 2400),
    ];
    let groups = vec![GroupReading { enabled: 1, running: 1, counts }];
    let mut recording = Recipe::default().record();
    recording.counters.cores.push(CoreReadings {
        core: Core::Zen5,
        smt: false,
        hybrid: false,
        groups,
        refused: Vec::new(),
    });
    let folder = tempfile::tempdir().unwrap();
    recording.save(&folder.path().join("jitscope.data")).unwrap();

    let screen = stdout_of(jitscope().current_dir(&folder).args(["report", "--html", "page.html"]));
    let said = [
        "measured by hardware counters",
        "Frontend-bound: 40% of pipeline slots",
        "fetch latency 30%",
        "\n  simulated  ",
    ];
    assert!(said.iter().all(|part| screen.contains(part)), "{screen}");
    assert!(std::fs::read_to_string(folder.path().join("page.html")).unwrap().contains("backend 25.0%"));
    let report = json_of(jitscope().current_dir(&folder).args(["report", "--json", "--no-remedies"]));
    assert_eq!([&report["frontend"]["source"], &report["simulated"]["source"]], ["measured", "simulated"]);
    assert!(report["frontend"]["bound"] == 0.4 && report["frontend"]["l1i_misses"].is_null());
}
