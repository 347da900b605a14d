//! `open`, the methods of files, the standard streams and `print`.
//!
//! CPython closes a file when its last reference goes, and programs rely on that. So whatever looks at the file system
//! first flushes every file, and running out of descriptors collects garbage and tries again.

use std::fs;
use std::io::{self, IsTerminal, SeekFrom};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use super::native::{OrNone, Parameter, Signature, Table, natives};
use super::text::codec::Codec;
use crate::heap::Gc;
use crate::object::{Args, File, List, Module, Newlines, Str, Stream};
use crate::output;
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

pub const FUNCTIONS: Table = natives! {
    "open" ["file", "mode", "buffering", "encoding", "errors", "newline"] => open,
    "print" ["**"] => print,
    "input" => input,
};

pub const METHODS: Table = natives! {
    "TextIOWrapper.read" => |vm: &mut Vm, file, most| read(vm, file, most, false),
    "TextIOWrapper.readline" => |vm: &mut Vm, file, most| read(vm, file, most, true),
    "TextIOWrapper.readlines" => read_lines,
    "TextIOWrapper.write" => write,
    "TextIOWrapper.writelines" => |vm: &mut Vm, file, lines| vm.for_each(lines, |vm, line| write(vm, file, line).map(drop)),
    "TextIOWrapper.flush" => |vm: &mut Vm, file| with_stream(vm, file, Stream::flush),
    "TextIOWrapper.seek" => seek,
    "TextIOWrapper.tell" => |vm: &mut Vm, file| with_stream(vm, file, Stream::position).map(|position| position as i64),
    "TextIOWrapper.truncate" => truncate,
    "TextIOWrapper.fileno" => |vm: &mut Vm, file: Gc<File>| {
        let standard = vm.builtins.standard.iter().position(|&stream| stream == file.value());
        with_stream(vm, file, |stream| Ok(standard.unwrap_or(stream.file().as_raw_fd() as usize)))
    },
    "TextIOWrapper.close" => close,
    "TextIOWrapper.readable" => |vm: &mut Vm, file: Gc<File>| with_stream(vm, file, |_| Ok(file.readable)),
    "TextIOWrapper.writable" => |vm: &mut Vm, file: Gc<File>| with_stream(vm, file, |_| Ok(file.writable)),
    "TextIOWrapper.seekable" => |vm: &mut Vm, file| with_stream(vm, file, |stream| Ok(stream.position().is_ok())),
    "TextIOWrapper.isatty" => |vm: &mut Vm, file| with_stream(vm, file, |stream| Ok(stream.file().is_terminal())),
    "TextIOWrapper.__enter__" => |vm: &mut Vm, file: Gc<File>| with_stream(vm, file, |_| Ok(file)),
    "TextIOWrapper.__exit__" => |vm: &mut Vm, file, _: Value, _: Value, _: Value| close(vm, file),
};

pub const GETTERS: Table = natives! {
    "TextIOWrapper.name" => |_: &mut Vm, file: Gc<File>| Ok(file.name),
    "TextIOWrapper.mode" => |_: &mut Vm, file: Gc<File>| Ok(file.mode),
    "TextIOWrapper.closed" => |_: &mut Vm, file: Gc<File>| Ok(file.stream.is_none()),
    "TextIOWrapper.buffer" => |vm: &mut Vm, file: Gc<File>| {
        Ok(vm.heap.alloc(File { stream: file.stream.clone(), codec: None, newlines: Newlines::Plain, ..*file }))
    },
};

const STANDARD_NAMES: [&str; 3] = ["stdin", "stdout", "stderr"];

/// Raises the subclass of `OSError` for a failed system call.
pub fn os_error(vm: &mut Vm, error: &io::Error, path: Option<Value>) -> Raised {
    let Some(code) = error.raw_os_error() else { return vm.error(Exception::ValueError, &error.to_string()) };
    let class = match code {
        libc::ENOENT => Exception::FileNotFoundError,
        libc::EEXIST => Exception::FileExistsError,
        libc::EISDIR => Exception::IsADirectoryError,
        libc::ENOTDIR => Exception::NotADirectoryError,
        libc::EACCES | libc::EPERM => Exception::PermissionError,
        libc::EPIPE => Exception::BrokenPipeError,
        _ => Exception::OSError,
    };
    let text = error.to_string();
    let arguments =
        [Value::int(code), vm.string(text.split(" (os error").next().unwrap_or(&text)), path.unwrap_or_default()];
    vm.error_with(class, &arguments[..2 + usize::from(path.is_some())])
}

impl Vm {
    /// Makes a system call on a path, once all that the program has written is there for it to see.
    pub(super) fn on_path<T>(&mut self, path: Value, call: impl Fn(&str) -> io::Result<T>) -> PyResult<T> {
        let text = <&str>::convert(self, path)?;
        output::flush_all().map_err(|error| os_error(self, &error, None))?;
        let retry = |error: io::Error| {
            if !matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) {
                return Err(error);
            }
            self.collect_garbage(true);
            call(text)
        };
        call(text).or_else(retry).map_err(|error| os_error(self, &error, Some(path)))
    }
}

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

fn open(
    vm: &mut Vm,
    name: Value,
    mode: Option<&str>,
    buffering: Option<i64>,
    OrNone(encoding): OrNone<&str>,
    OrNone(errors): OrNone<&str>,
    OrNone(newline): OrNone<&str>,
) -> PyResult<Gc<File>> {
    let mode = mode.unwrap_or("r");
    let count = |letters: &str| mode.matches(|letter| letters.contains(letter)).count();
    if count("rwax") != 1 || count("bt") > 1 || count("+") > 1 || count("rwaxbt+") != mode.len() {
        return raise!(vm, ValueError, "invalid mode: '{mode}'");
    }
    let [read, write, append, exclusive, update, binary] =
        ['r', 'w', 'a', 'x', '+', 'b'].map(|letter| mode.contains(letter));
    let newlines = match newline {
        _ if binary && encoding.or(errors).or(newline).is_some() => {
            return raise!(vm, ValueError, "binary mode doesn't take an encoding, errors or newline argument");
        }
        _ if name.as_small_int().is_some() => return Err(vm.unsupported("opening a file descriptor")),
        None if !binary => Newlines::Translated,
        None | Some("\n") => Newlines::Plain,
        Some("") => Newlines::Universal,
        Some(other) => return Err(vm.unsupported(&format!("newline={other:?}"))),
    };
    let codec = if binary { None } else { Some(Codec::named(vm, encoding, errors)?) };
    let (readable, writable) = (read || update, !read || update);
    let (file, at_start) = vm.on_path(name, |path| {
        let mut options = fs::File::options();
        options.read(readable).write(writable).append(append).truncate(write).create(!read).create_new(exclusive);
        let mut file = options.open(path)?;
        if file.metadata()?.is_dir() {
            return Err(io::Error::from_raw_os_error(libc::EISDIR));
        }
        let at_start = !append || io::Seek::seek(&mut file, SeekFrom::End(0)).unwrap_or(0) == 0;
        Ok((file, at_start))
    })?;
    vm.heap.charge(Stream::BUFFER_BYTES);
    let stream = Some(output::register(Stream::new(file, readable, buffering == Some(1))));
    let (mode, codec) = (vm.string(mode), codec.map(|codec| if at_start { codec } else { codec.continued() }));
    Ok(vm.heap.alloc(File { stream, name, mode, codec, newlines, readable, writable }))
}

#[inline]
fn with_stream<T>(vm: &mut Vm, file: Gc<File>, action: impl FnOnce(&mut Stream) -> io::Result<T>) -> PyResult<T> {
    let Some(stream) = &file.stream else { return raise!(vm, ValueError, "I/O operation on closed file.") };
    let result = action(&mut output::lock(stream));
    result.map_err(|error| os_error(vm, &error, None))
}

fn require(vm: &mut Vm, file: Gc<File>, allowed: bool, complaint: &str) -> PyResult<()> {
    if allowed || file.stream.is_none() {
        return Ok(());
    }
    let complaint = vm.string(complaint);
    Err(vm.library_error("io", "UnsupportedOperation", &[complaint]))
}

/// The codec for the next text, of which only the first has a byte order mark.
#[inline]
fn next_codec(file: Gc<File>) -> Option<Codec> {
    std::mem::replace(&mut file.edit_plain().codec, file.codec.map(Codec::continued))
}

fn read(vm: &mut Vm, file: Gc<File>, OrNone(most): OrNone<i64>, one_line: bool) -> PyResult {
    require(vm, file, file.readable, "not readable")?;
    let most = most.and_then(|most| usize::try_from(most).ok()).unwrap_or(usize::MAX);
    let bytes = with_stream(vm, file, |stream| match file.codec {
        None if !one_line => stream.read_bytes(most.min(Str::MAX_BYTES + 1)),
        codec => stream.read(most, one_line, file.newlines, codec.is_some_and(Codec::is_utf8)),
    })?;
    vm.check_text_size(bytes.len())?;
    match next_codec(file) {
        Some(codec) => codec.decode(vm, &bytes).map(|text| vm.string(&text)),
        None => Ok(vm.bytes(&bytes)),
    }
}

pub fn next_line(vm: &mut Vm, file: Gc<File>) -> PyResult<Option<Value>> {
    Ok(Some(read(vm, file, OrNone(None), true)?).filter(|&line| super::truth(line)))
}

fn read_lines(vm: &mut Vm, file: Gc<File>, OrNone(hint): OrNone<i64>) -> PyResult<Gc<List>> {
    let (lines, mut room) = (List::new(&mut vm.heap, &[]), hint.filter(|&hint| hint > 0).unwrap_or(i64::MAX));
    while room >= 0
        && let Some(line) = next_line(vm, file)?
    {
        lines.push(vm, line);
        room -= vm.len(line)? as i64;
    }
    Ok(lines)
}

#[inline]
fn write_text(vm: &mut Vm, file: Gc<File>, text: &str) -> PyResult<()> {
    require(vm, file, file.writable, "not writable")?;
    let Some(codec) = next_codec(file) else {
        return raise!(vm, TypeError, "a bytes-like object is required, not 'str'");
    };
    let bytes = codec.encode(vm, text)?;
    with_stream(vm, file, |stream| stream.write(&bytes))
}

fn write(vm: &mut Vm, file: Gc<File>, data: Value) -> PyResult<usize> {
    if file.codec.is_some() {
        let text = Gc::<Str>::convert(vm, data)?;
        return write_text(vm, file, text.text()).map(|()| text.chars());
    }
    require(vm, file, file.writable, "write")?;
    let bytes = <&[u8]>::convert(vm, data)?;
    with_stream(vm, file, |stream| stream.write(bytes)).map(|()| bytes.len())
}

fn seek(vm: &mut Vm, file: Gc<File>, offset: i64, whence: Option<i64>) -> PyResult<i64> {
    let whence = whence.unwrap_or(0);
    require(vm, file, file.codec.is_none() || whence == 0 || offset == 0, "can't do nonzero relative seeks")?;
    let to = match whence {
        0 if offset < 0 && file.codec.is_some() => return raise!(vm, ValueError, "negative seek position {offset}"),
        0 => SeekFrom::Start(offset as u64),
        1 => SeekFrom::Current(offset.max(Value::MIN_INT)),
        2 => SeekFrom::End(offset),
        _ => return raise!(vm, ValueError, "invalid whence ({whence}, should be 0, 1 or 2)"),
    };
    with_stream(vm, file, |stream| stream.seek(to)).map(|position| position as i64)
}

fn truncate(vm: &mut Vm, file: Gc<File>, OrNone(size): OrNone<i64>) -> PyResult<i64> {
    require(vm, file, file.writable, "truncate")?;
    with_stream(vm, file, |stream| {
        let size = size.unwrap_or(stream.position()? as i64);
        stream.file().set_len(size as u64).map(|()| size)
    })
}

fn close(vm: &mut Vm, file: Gc<File>) -> PyResult<()> {
    let flushed = if file.stream.is_some() { with_stream(vm, file, Stream::flush) } else { Ok(()) };
    file.edit_plain().stream = None;
    flushed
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
