//! The text that tells a user about an uncaught exception.

use std::fmt::Write as _;
use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Exception;
use super::imports::LIBRARY;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{List, Traceback, Tuple};
use crate::value::Value;
use crate::vm::Vm;

/// A frame that recurs is shown this many times.
const REPEATS_SHOWN: usize = 3;
/// Of a longer traceback, only the innermost entries are shown.
const ENTRIES_SHOWN: usize = 1000;

#[derive(Default)]
pub(super) struct Report {
    pub text: String,
    sources: FxHashMap<Rc<str>, Vec<String>>,
}

impl Report {
    fn place(&mut self, file: &Rc<str>, line: u32, suffix: &str) {
        _ = writeln!(self.text, "  File \"{file}\", line {line}{suffix}");
        let lines = self.sources.entry(file.clone()).or_insert_with(|| {
            let source =
                Some(Path::new(&**file)).filter(|path| path.is_file()).and_then(|path| super::read_source(path).ok());
            String::from_utf8_lossy(&source.unwrap_or_default()).lines().map(str::to_owned).collect()
        });
        if let Some(source) = lines.get((line as usize).wrapping_sub(1)) {
            let shown = source.trim_start_matches('\u{feff}').trim().chars().filter(|&c| c == '\t' || !c.is_control());
            _ = writeln!(self.text, "    {}", shown.take(200).collect::<String>());
        }
    }
}

fn entries(traceback: Value) -> Vec<Gc<Traceback>> {
    std::iter::successors(traceback.cast::<Traceback>(), |entry| entry.next.cast()).collect()
}

impl Vm {
    /// Reports an exception after those that led to it.
    pub(super) fn report_chain(&mut self, exception: Value, report: &mut Report) {
        let (chain, mut links) = (List::new(&mut self.heap, &[exception]), vec![""]);
        while let Some(state) = chain.items().last().and_then(|&last| self.exception_state(last)) {
            let (earlier, link) = match state.cause {
                Value::NONE if state.suppress_context => break,
                Value::NONE => {
                    (state.context, "\nDuring handling of the above exception, another exception occurred:\n\n")
                }
                cause => (cause, "\nThe above exception was the direct cause of the following exception:\n\n"),
            };
            if earlier.is_none() || chain.items().contains(&earlier) || links.len() == ENTRIES_SHOWN {
                break;
            }
            chain.push(self, earlier);
            links.push(link);
        }
        for (&exception, link) in chain.items().iter().zip(links).rev() {
            self.report_traceback(exception, report);
            self.report_message(exception, report);
            report.text.push_str(link);
        }
    }

    fn report_traceback(&mut self, exception: Value, report: &mut Report) {
        let mut entries = entries(self.exception_info(exception)[2]);
        entries.retain(|entry| !entry.code.file.starts_with(LIBRARY));
        if !entries.is_empty() {
            report.text.push_str("Traceback (most recent call last):\n");
        }
        let runs: Vec<_> = entries.chunk_by(|a, b| a.code == b.code && a.line == b.line).collect();
        for run in &runs[runs.len().saturating_sub(ENTRIES_SHOWN)..] {
            for entry in run.iter().take(REPEATS_SHOWN) {
                report.place(&entry.code.file, entry.line, &format!(", in {}", self.names.text(entry.code.name)));
            }
            if run.len() > REPEATS_SHOWN {
                _ = writeln!(report.text, "  [Previous line repeated {} more times]", run.len() - REPEATS_SHOWN);
            }
        }
    }

    fn report_message(&mut self, mut exception: Value, report: &mut Report) {
        let (class, arguments) = (self.class_of(exception), self.exception_arguments(exception));
        if class == self.classes.unsupported {
            let feature = arguments.first().and_then(|feature| feature.as_str()).unwrap_or_default();
            _ = writeln!(
                report.text,
                "Unsupported: {feature} is outside jitscope's subset of Python (see docs/python.md)"
            );
            return;
        }
        if let (true, &[message, place]) =
            (class.is_subclass(self.classes.exception(Exception::SyntaxError)), arguments)
            && let Some([file, line, ..]) = place.cast::<Tuple>().map(Gc::tail)
            && let (Some(file), Some(line)) = (file.as_str(), line.as_small_int())
        {
            report.place(&file.into(), line as u32, "");
            exception = message;
        }
        let module = class.own_attribute(Name::MODULE).and_then(Value::as_str).filter(|&module| module != "__main__");
        report.text.extend(module.into_iter().flat_map(|module| [module, "."]));
        _ = match self.str(exception).map_or("<exception str() failed>", Gc::text) {
            "" => writeln!(report.text, "{}", class.qualified_name),
            message => writeln!(report.text, "{}: {message}", class.qualified_name),
        };
    }
}
