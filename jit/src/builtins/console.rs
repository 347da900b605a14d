//! The standard streams, `print` and `input`.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};

use super::file::write_text;
use super::native::{Parameter, Signature, Table, natives};
use super::text::codec::Codec;
use crate::heap::Gc;
use crate::object::{Args, File, Module, Newlines, Stream};
use crate::output;
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const FUNCTIONS: Table = natives! {
    "print" ["**"] => print,
    "input" => input,
};

const STANDARD_NAMES: [&str; 3] = ["stdin", "stdout", "stderr"];

/// Makes the files for this process's standard streams. Each has a descriptor of its own, which the program may close.
pub fn open_standard_streams(vm: &mut Vm) {
    let (input, output, errors) = (io::stdin(), io::stdout(), io::stderr());
    let descriptors: [BorrowedFd<'_>; 3] = [input.as_fd(), output.as_fd(), errors.as_fd()];
    for (index, descriptor) in descriptors.into_iter().enumerate() {
        let (readable, by_line) = (index == 0, index == 2 || descriptor.is_terminal());
        let stream = descriptor
            .try_clone_to_owned()
            .ok()
            .map(|own| output::register(Stream::new(own.into(), readable, by_line)));
        let (name, mode) =
            (vm.string(&format!("<{}>", STANDARD_NAMES[index])), vm.string(if readable { "r" } else { "w" }));
        let (codec, newlines) = (Some(Codec::UTF8), Newlines::Plain);
        vm.builtins.standard[index] =
            vm.heap.alloc(File { stream, name, mode, codec, newlines, readable, writable: !readable }).into();
    }
}

/// Gives `sys` its standard streams.
pub fn install_streams(vm: &mut Vm, sys: Gc<Module>) {
    for (name, file) in STANDARD_NAMES.into_iter().zip(vm.builtins.standard) {
        vm.define(sys, name, file);
        vm.define(sys, &format!("__{name}__"), file);
    }
    vm.builtins.redirections = STANDARD_NAMES.map(|name| sys.globals.find(vm.names.intern(name)));
    vm.define_functions(sys, super::number::digits::SYS_FUNCTIONS);
}

/// A standard stream as `sys` now has it.
fn standard_stream(vm: &Vm, index: usize) -> Value {
    vm.builtins.redirections[index].and_then(|variable| variable.load()).unwrap_or(vm.builtins.standard[index])
}

/// Writes `str(value)` to a file or to any object with a `write` method.
#[inline]
fn write_to(vm: &mut Vm, target: Value, value: Value) -> PyResult<()> {
    let Some(file) = target.cast::<File>() else {
        let (method, text) = (vm.names.intern("write"), vm.str(value)?.value());
        return vm.call_method(target, method, &[text]).map(drop);
    };
    let text = vm.str(value)?;
    write_text(vm, file, text.text())
}

fn flush(vm: &mut Vm, target: Value) -> PyResult<()> {
    let method = vm.names.intern("flush");
    vm.call_method(target, method, &[]).map(drop)
}

fn print(vm: &mut Vm, args: Args<'_>) -> PyResult<()> {
    let options = Signature::new("print", &["sep", "end", "file", "flush"]).keywords_of(vm, args)?;
    let [separator, end, target, flushes] = options.map(|option| option.filter(|value| !value.is_none()));
    for (name, option) in [("sep", separator), ("end", end)] {
        if let Some(wrong) = option.filter(|&text| vm.payload(text).as_str().is_none()) {
            return raise!(vm, TypeError, "{name} must be None or a string, not {}", vm.class_name(wrong));
        }
    }
    let (target, space, newline) = (target.unwrap_or(standard_stream(vm, 1)), vm.character(' '), vm.character('\n'));
    if target.is_none() {
        return Ok(());
    }
    for (index, &value) in args.positional.iter().enumerate() {
        if index > 0 {
            write_to(vm, target, separator.unwrap_or(space))?;
        }
        write_to(vm, target, value)?;
    }
    write_to(vm, target, end.unwrap_or(newline))?;
    if flushes.map_or(Ok(false), |flushes| vm.truth(flushes))? { flush(vm, target) } else { Ok(()) }
}

fn input(vm: &mut Vm, prompt: Option<Value>) -> PyResult {
    let (source, target, method) = (standard_stream(vm, 0), standard_stream(vm, 1), vm.names.intern("readline"));
    prompt.map_or(Ok(()), |prompt| write_to(vm, target, prompt))?;
    flush(vm, target)?;
    let line = vm.call_method(source, method, &[])?;
    match <&str>::convert(vm, line)? {
        "" => raise!(vm, EOFError, "EOF when reading a line"),
        line => Ok(vm.string(line.strip_suffix('\n').unwrap_or(line))),
    }
}
