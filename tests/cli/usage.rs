//! Help, completions, the man page and exit statuses.

use crate::support::{jitscope, output_of};

#[test]
fn help_succeeds() {
    assert!(output_of(jitscope().arg("--help")).status.success());
}
