//! What the fuzz targets share: whatever the bytes, opening them gives an error or a recording that every report takes.

use std::io::sink;
use std::path::Path;

use jitscope_analysis::findings::{CallTree, Findings};
use jitscope_analysis::import::{Options, open};
use jitscope_reports::pages::{self, Medium, ReportOptions};
use jitscope_reports::{export, html, json, terminal};

/// Opens `bytes` as a user's file, and writes every report of it.
pub fn report(bytes: &[u8]) {
    report_beside(bytes, |_| {});
}

/// Opens a side file alone, and then as `name` beside a perf.data that has samples in its process.
pub fn report_side_file(bytes: &[u8], name: &str) {
    report(bytes);
    report_beside(include_bytes!("../seeds/perf_data/file"), |folder| {
        std::fs::write(folder.join(name), bytes).unwrap()
    });
}

fn report_beside(bytes: &[u8], add_files: impl FnOnce(&Path)) {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("input");
    std::fs::write(&input, bytes).unwrap();
    add_files(folder.path());
    let Ok(recording) = open(&input, &Options::default()) else { return };
    let Ok(findings) = Findings::with_remedies(&recording) else { return };
    terminal::render(&pages::report(&findings, ReportOptions::default(), Medium::Terminal));
    json::report(&findings, &mut sink()).unwrap();
    let annotator = findings.annotator();
    for listings in findings.functions.iter().take(4).filter_map(|function| annotator.function(function.id).ok()) {
        terminal::render(&pages::annotate(&findings, &listings));
    }
    // These cost more than all the rest together.
    if bytes.len().is_multiple_of(8) {
        html::report(&findings, ReportOptions::default(), &mut sink()).unwrap();
        export::pprof(&findings, &mut sink()).unwrap();
        export::firefox(&findings, &mut sink()).unwrap();
        let tree = CallTree::of(&findings);
        tree.weights.iter().for_each(|weight| export::folded(&recording, &tree, weight, &mut sink()).unwrap());
    }
}
