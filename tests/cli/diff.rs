//! `diff`: noise, change and the gate.

use jitscope_analysis::diff::Diff;

use crate::reports::saved;
use crate::support::{jitscope, json_of, stderr_of_failure, stdout_of};
use crate::synthetic::Recipe;

#[test]
fn other_samples_of_the_same_work_are_mostly_noise() {
    let recording = |seed| Recipe { seed, functions: 200, calls: 1500, ..Recipe::default() }.record();
    let diffs: Vec<_> = (0..20).map(|pair| Diff::of(&recording(2 * pair), recording(2 * pair + 1)).unwrap()).collect();
    let alarms = |raised: fn(&Diff) -> bool| diffs.iter().filter(|diff| raised(diff)).count();
    assert!(alarms(|diff| diff.cost.unwrap().changed) <= 3);
    assert!(alarms(|diff| diff.functions[0].changed()) <= 3);
}

#[test]
fn a_function_that_takes_over_is_named() {
    let (old, mut new) = (
        Recipe { bursts: 0, ..Recipe::default() }.record(),
        Recipe { seed: 2, bursts: 0, ..Recipe::default() }.record(),
    );
    let rare = new.samples.iter().find(|sample| new.leaf(sample).function.0 > 400).copied().unwrap();
    new.samples.iter_mut().step_by(20).for_each(|sample| sample.stack = rare.stack);
    let name = new.functions[new.leaf(&rare).function].name.clone();
    let diff = Diff::of(&old, new).unwrap();
    assert_eq!(diff.functions.iter().filter(|f| f.changed()).map(|f| &f.name).collect::<Vec<_>>(), [&name]);
}

#[test]
fn the_gate_trips_on_a_worse_layout_only() {
    let (folder, packed) = saved(Recipe { stride: 180, ..Recipe::default() });
    let (_other, strewn) = saved(Recipe { stride: 4096, seed: 2, ..Recipe::default() });
    let gate = |old, new| {
        let mut command = jitscope();
        command.arg("diff").args([old, new]).args(["--fail-above", "5"]);
        command
    };
    assert!(stderr_of_failure(&mut gate(&packed, &strewn), 1).contains("above the limit of 5%"));
    let page = folder.path().join("diff.html");
    assert!(stdout_of(gate(&strewn, &packed).arg("--html").arg(&page)).contains("cost per instruction fell"));
    assert!(std::fs::read_to_string(page).unwrap().contains("<svg"));
    assert_eq!(json_of(gate(&packed, &packed).arg("--json"))["cost"]["changed"], false);

    let (_third, untraced) = saved(Recipe { bursts: 0, ..Recipe::default() });
    assert!(stderr_of_failure(&mut gate(&packed, &untraced), 1).contains("needs a trace"));
}
