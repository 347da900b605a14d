//! Python source to bytecode: ruff's parser, then scopes, then one pass that emits instructions.
//!
//! Nothing outside this module sees the syntax tree. A feature outside the subset becomes an instruction that refuses
//! it, so a program stops only if it gets there. No Python code runs here, and every constant is pinned.

mod calls;
mod comprehensions;
mod consumers;
mod control;
mod definitions;
mod displays;
mod emitter;
mod expressions;
mod patterns;
mod scopes;
mod statements;
mod survey;
mod variables;

use std::rc::Rc;

use ruff_python_ast::{PySourceType, PythonVersion};
use ruff_python_parser::ParseOptions;
use ruff_text_size::{Ranged, TextSize};
use rustc_hash::FxHashMap;

use crate::bytecode::Code;
use crate::heap::Gc;
use crate::object::{Module, Variable};
use crate::vm::Vm;
use emitter::Frame;
use scopes::{Scopes, VariableId};
use survey::Survey;

/// The largest source file.
pub const MAX_SOURCE_BYTES: usize = 32 << 20;

/// The prefix of a `CheckBound`'s name when the variable belongs to an enclosing function.
pub const FREE_VARIABLE: &str = "<free>";

#[derive(Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub line: u32,
    pub message: String,
}

/// A mistake at a place in the source.
struct Mistake {
    at: TextSize,
    message: String,
}

/// Where each line starts.
struct Lines(Vec<usize>);

impl Lines {
    fn new(source: &[u8]) -> Self {
        Self(memchr::memchr_iter(b'\n', source).map(|newline| newline + 1).collect())
    }

    fn at(&self, offset: impl Into<usize>) -> u32 {
        let offset = offset.into();
        self.0.partition_point(|&start| start <= offset) as u32 + 1
    }
}

/// The state of translating one module.
struct Translator<'a> {
    vm: &'a mut Vm,
    source: &'a str,
    lines: &'a Lines,
    file: Rc<str>,
    module: Gc<Module>,
    survey: &'a Survey,
    scopes: &'a Scopes,
    /// The `__class__` of each class that is made only once. Unlike a cell, it is a constant to the compiler.
    class_variables: FxHashMap<VariableId, Gc<Variable>>,
    frame: Frame<'a>,
    /// Those of the enclosing definitions, as in `def f[T]`. They may appear only in annotations.
    type_parameters: Vec<&'a str>,
    instruction_count: usize,
    /// The first one. Translation carries on after it, and its result is dropped.
    mistake: Option<Mistake>,
}

/// Translates a module's source, with its globals bound to `module`.
pub fn translate(vm: &mut Vm, source: &[u8], file: &str, module: Gc<Module>) -> Result<Gc<Code>, SyntaxError> {
    if source.len() > MAX_SOURCE_BYTES {
        let message = format!("the file is larger than {} MiB; split it into modules", MAX_SOURCE_BYTES >> 20);
        return Err(SyntaxError { line: 1, message });
    }
    let source = str::from_utf8(source).map_err(|error| SyntaxError {
        line: Lines::new(source).at(error.valid_up_to()),
        message: "the file is not UTF-8; save it in that encoding".into(),
    })?;
    let source = source.strip_prefix('\u{feff}').unwrap_or(source).replace("\r\n", "\n").replace('\r', "\n");
    let lines = Lines::new(source.as_bytes());
    translate_text(vm, &source, &lines, file, module).map_err(|mistake| {
        let last = source.trim_end().len();
        SyntaxError { line: lines.at(last.min(mistake.at.into())), message: mistake.message }
    })
}

fn translate_text(
    vm: &mut Vm,
    source: &str,
    lines: &Lines,
    file: &str,
    module: Gc<Module>,
) -> Result<Gc<Code>, Mistake> {
    survey::check_tokens(source)?;
    let options = ParseOptions::from(PySourceType::Python).with_target_version(PythonVersion::PY314);
    let parsed = ruff_python_parser::parse_unchecked(source, options);
    if let Some(error) = parsed.errors().first() {
        return Err(Mistake { at: error.location.start(), message: error.error.to_string() });
    }
    if let Some(error) = parsed.unsupported_syntax_errors().first() {
        return Err(Mistake { at: error.start(), message: error.to_string() });
    }
    let body = parsed.syntax().as_module().map_or(&[][..], |module| &module.body);
    let survey = Survey::of(body)?;
    let scopes = Scopes::of(body, &survey, &mut vm.names)?;
    let mut translator = Translator {
        vm,
        source,
        lines,
        file: file.into(),
        module,
        survey: &survey,
        scopes: &scopes,
        class_variables: FxHashMap::default(),
        frame: Frame::new(Scopes::MODULE, "<module>".into(), 1),
        type_parameters: Vec::new(),
        instruction_count: 0,
        mistake: None,
    };
    let code = translator.module_body(body);
    translator.mistake.map_or(Ok(code), Err)
}
