//! The life of the main module: running it, and reporting how it ended.

use std::fmt::Write as _;
use std::io::Write as _;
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
/// CPython's status when it cannot flush its output.
const FLUSH_FAILED: u8 = 120;

/// The text that tells a user about an uncaught exception.
#[derive(Default)]
struct Report {
    text: String,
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
    /// Runs a program to its end, and gives its exit status.
    #[inline(never)]
    pub fn run_main(&mut self, program: &Path, source: &[u8], arguments: &[String]) -> u8 {
        let home =
            std::fs::canonicalize(program).ok().and_then(|path| Some(path.parent()?.to_string_lossy().into_owned()));
        let search_path = std::env::var("PYTHONPATH").unwrap_or_default();
        let folders = home.as_deref().into_iter().chain(search_path.split(':').filter(|folder| !folder.is_empty()));
        self.define_strings("path", folders);
        self.define_strings(
            "argv",
            [&*program.to_string_lossy()].into_iter().chain(arguments.iter().map(String::as_str)),
        );

        let main = self.new_module("__main__");
        self.set_global(main, Name::PACKAGE, Value::NONE);
        let result = self.register_module(main).and_then(|_| self.run_file(main, source, program));
        let mut report = Report::default();
        let mut status = if result.is_ok() { 0 } else { self.report_uncaught(&mut report) };
        if let Err(error) = crate::output::flush_all() {
            if error.kind() != std::io::ErrorKind::BrokenPipe {
                _ = writeln!(report.text, "OSError: the program's output could not be written: {error}");
            }
            status = FLUSH_FAILED;
        }
        _ = std::io::stderr().write_all(report.text.as_bytes());
        status
    }

    fn define_strings<'text>(&mut self, name: &str, texts: impl Iterator<Item = &'text str>) {
        let strings: Vec<Value> = texts.map(|text| self.string(text)).collect();
        let list = List::new(&mut self.heap, &strings);
        self.define(self.runtime.sys, name, list.into());
    }

    fn report_uncaught(&mut self, report: &mut Report) -> u8 {
        let Some(exit) = self.catch(Exception::SystemExit) else {
            let exception = std::mem::take(&mut self.raising);
            self.report_chain(exception, report);
            return 1;
        };
        let code = self.names.intern("code");
        let code = self.get_attribute(exit, code).unwrap_or(Value::int(1));
        if code.is_none() || self.is_instance(code, self.classes.int) {
            return if code.is_none() { 0 } else { self.index(code).unwrap_or(-1) as u8 };
        }
        _ = writeln!(report.text, "{}", self.str(code).map_or("", Gc::text));
        1
    }

    /// Reports an exception after those that led to it.
    fn report_chain(&mut self, exception: Value, report: &mut Report) {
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
