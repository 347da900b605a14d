//! Progress on standard error. It shows only on a terminal, and leaves nothing behind.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const STEPS: u64 = 1000;
const TICK: Duration = Duration::from_millis(120);

/// Gone when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// For work whose share done is known. It draws only when told, so that it does not disturb timings.
    pub fn bar(label: &str) -> Self {
        Self::new("{bar:30} {percent:>3}%  {wide_msg}", label)
    }

    /// For work of unknown length.
    pub fn spinner(label: &str) -> Self {
        let progress = Self::new("{spinner} {wide_msg}", label);
        if !progress.0.is_hidden() {
            progress.0.enable_steady_tick(TICK);
        }
        progress
    }

    fn new(template: &str, label: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let progress = Self(ProgressBar::new(STEPS).with_style(style).with_finish(ProgressFinish::AndClear));
        progress.label(label);
        progress
    }

    pub fn label(&self, label: &str) {
        self.0.set_message(jitscope_reports::printable(label).into_owned());
    }

    /// `share` runs from 0 to 1.
    pub fn done(&self, share: f64) {
        self.0.set_position((share * STEPS as f64) as u64);
    }
}
