//! `open`, and the methods of files.

use std::fs;
use std::io::{self, IsTerminal, SeekFrom};
use std::os::fd::{AsFd, AsRawFd};

use super::native::{OrNone, Parameter, Table, natives};
use super::system_calls::os_error;
use super::text::codec::Codec;
use crate::heap::Gc;
use crate::object::{File, List, Newlines, Str, Stream};
use crate::output;
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const FUNCTIONS: Table = natives! {
    "open" ["file", "mode", "buffering", "encoding", "errors", "newline"] => open,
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
    "TextIOWrapper.reconfigure" ["*", "encoding", "errors", "newline", "line_buffering", "write_through"] => reconfigure,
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
        _ if name.as_small_int().is_some() && (name != Value::int(0) || !read || update) => {
            return Err(vm.unsupported("opening a file descriptor other than the standard input"));
        }
        None if !binary => Newlines::Translated,
        None | Some("\n") => Newlines::Plain,
        Some("") => Newlines::Universal,
        Some(other) => return Err(vm.unsupported(&format!("newline={other:?}"))),
    };
    let codec = if binary { None } else { Some(Codec::named(vm, encoding, errors)?) };
    let (readable, writable) = (read || update, !read || update);
    let open_path = |path: &str| {
        let mut options = fs::File::options();
        options.read(readable).write(writable).append(append).truncate(write).create(!read).create_new(exclusive);
        let mut file = options.open(path)?;
        if file.metadata()?.is_dir() {
            return Err(io::Error::from_raw_os_error(libc::EISDIR));
        }
        let at_start = !append || io::Seek::seek(&mut file, SeekFrom::End(0)).unwrap_or(0) == 0;
        Ok((file, at_start))
    };
    let (file, at_start) = match name.as_small_int() {
        Some(_) => (io::stdin().as_fd().try_clone_to_owned().map_err(|error| os_error(vm, &error, None))?.into(), true),
        None => vm.on_path(name, open_path)?,
    };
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
pub fn write_text(vm: &mut Vm, file: Gc<File>, text: &str) -> PyResult<()> {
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

fn reconfigure(
    vm: &mut Vm,
    file: Gc<File>,
    OrNone(encoding): OrNone<&str>,
    OrNone(errors): OrNone<&str>,
    newline: Option<Value>,
    by_line: Option<Value>,
    write_through: Option<Value>,
) -> PyResult<()> {
    if file.codec.is_none() || encoding.is_none() || newline.or(by_line).or(write_through).is_some() {
        return Err(vm.unsupported("reconfiguring anything but the encoding of a text file"));
    }
    file.edit_plain().codec = Some(Codec::named(vm, encoding, errors)?);
    with_stream(vm, file, Stream::flush)
}

fn close(vm: &mut Vm, file: Gc<File>) -> PyResult<()> {
    let flushed = if file.stream.is_some() { with_stream(vm, file, Stream::flush) } else { Ok(()) };
    file.edit_plain().stream = None;
    flushed
}
