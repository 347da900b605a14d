//! Folded stacks, as flamegraph.pl, inferno and speedscope read them: `outer;inner 12`.

use std::io::{self, Write};

use jitscope_analysis::Recording;
use jitscope_analysis::findings::{CallTree, Weight};

use crate::text::printable;

/// Writes a line for each stack that has some of `weight`, which is one of `tree`'s.
pub fn folded(recording: &Recording, tree: &CallTree, weight: &Weight, out: &mut dyn Write) -> io::Result<()> {
    // The format has no escape for its separator, which Java's signatures hold.
    let names: Vec<_> =
        recording.functions.iter().map(|function| printable(&function.name).replace(';', ":")).collect();
    let mut stack = Vec::new();
    for (node, own) in weight.own.iter().enumerate().filter(|&(_, &own)| own > 0) {
        stack.clear();
        stack.extend(tree.functions_of(node).map(|function| names[function.0 as usize].as_str()));
        stack.reverse();
        writeln!(out, "{} {own}", stack.join(";"))?;
    }
    Ok(())
}
