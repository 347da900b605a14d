//! The life of the main module: its arguments, its run and its exit status.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;

use super::Exception;
use super::report::Report;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::List;
use crate::value::Value;
use crate::vm::Vm;

/// CPython's status when it cannot flush its output.
const FLUSH_FAILED: u8 = 120;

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
}
