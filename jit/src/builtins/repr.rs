//! `repr`, `str` and `ascii` of any value.

use std::fmt::Write;

use super::collection::{dict, range};
use super::native::buffer;
use super::number::{Int, digits};
use super::text::unicode;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{AnySet, Array, Dict, Kind, Slice, Str, Tuple};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

impl Vm {
    pub fn repr(&mut self, value: Value) -> PyResult<Gc<Str>> {
        self.build_string(|vm, out| write_repr(vm, out, value))
    }

    #[inline]
    pub fn str(&mut self, value: Value) -> PyResult<Gc<Str>> {
        match (value.cast(), value.as_small_int()) {
            (Some(text), _) => Ok(text),
            (_, Some(int)) => Ok(Str::new(&mut self.heap, itoa::Buffer::new().format(int))),
            _ if value.is_object() => self.text_by_method(value, Name::STR),
            _ => self.repr(value),
        }
    }

    pub fn ascii(&mut self, value: Value) -> PyResult<Gc<Str>> {
        let text = self.repr(value)?.text();
        self.build_string(|_, out| {
            text.chars()
                .for_each(|letter| if letter.is_ascii() { out.push(letter) } else { write_escape(out, letter) });
            Ok(())
        })
    }

    fn text_by_method(&mut self, value: Value, method: Name) -> PyResult<Gc<Str>> {
        self.check_stack()?;
        Ok(self.call_conversion(value, method, "string", Value::cast)?.expect("`object` has both methods"))
    }
}

/// `__repr__` of the builtin classes.
pub fn repr_method(vm: &mut Vm, receiver: Value) -> PyResult<Gc<Str>> {
    vm.build_string(|vm, out| match write_builtin(vm, out, vm.payload(receiver), receiver)? {
        true => Ok(()),
        false => Err(super::native::wrong_type(vm, "a builtin value", receiver)),
    })
}

#[inline]
pub fn write_str(vm: &mut Vm, out: &mut String, value: Value) -> PyResult<()> {
    if value.is_object() { vm.str(value).map(|text| out.push_str(text.text())) } else { write_repr(vm, out, value) }
}

pub fn write_repr(vm: &mut Vm, out: &mut String, value: Value) -> PyResult<()> {
    if !write_builtin(vm, out, value, value)? {
        out.push_str(vm.text_by_method(value, Name::REPR)?.text());
    }
    vm.check_text_size(out.len())
}

/// Appends a character as `\x`, `\u` or `\U` and its number.
fn write_escape(out: &mut String, letter: char) {
    let _ = match u32::from(letter) {
        code @ ..0x100 => write!(out, "\\x{code:02x}"),
        code @ ..0x1_0000 => write!(out, "\\u{code:04x}"),
        code => write!(out, "\\U{code:08x}"),
    };
}

fn write_quoted(out: &mut String, bytes: &[u8], letters: impl Iterator<Item = char>, kind: Kind) {
    let quote = if bytes.contains(&b'\'') && !bytes.contains(&b'"') { '"' } else { '\'' };
    out.push(quote);
    for letter in letters {
        match letter {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if letter == quote || letter == '\\' || (letter == '\'' && kind == Kind::ByteArray) => {
                out.extend(['\\', letter])
            }
            _ if unicode::is_printable(letter) && (kind == Kind::Str || letter.is_ascii()) => out.push(letter),
            _ => write_escape(out, letter),
        }
    }
    out.push(quote);
}

/// Appends the `repr` of a builtin value, which is `owner` or its payload, or gives `false` for any other.
fn write_builtin(vm: &mut Vm, out: &mut String, value: Value, owner: Value) -> PyResult<bool> {
    match (value, Int::of(value), value.as_float(), value.as_str(), value.kind()) {
        (Value::NONE, ..) => out.push_str("None"),
        (Value::TRUE, ..) => out.push_str("True"),
        (Value::FALSE, ..) => out.push_str("False"),
        (_, Some(int), ..) => digits::write_int(vm, out, int)?,
        (_, _, Some(float), ..) => digits::write_float(out, float),
        (.., Some(text), _) => write_quoted(out, text.as_bytes(), text.chars(), Kind::Str),
        (.., Some(kind @ (Kind::Bytes | Kind::ByteArray))) => {
            let (bytes, named) = (buffer(value).unwrap_or_default(), kind == Kind::ByteArray);
            out.push_str(&if named { format!("{}(b", vm.class_name(owner)) } else { "b".into() });
            write_quoted(out, bytes, bytes.iter().map(|&byte| byte.into()), kind);
            out.extend(named.then_some(')'));
        }
        (.., Some(kind)) if is_container(kind) => {
            vm.check_stack()?;
            if vm.builtins.being_shown.contains(&value) {
                write_recurrence(vm, out, kind, owner);
                return Ok(true);
            }
            vm.builtins.being_shown.push(value);
            let written = write_container(vm, out, value, owner);
            vm.builtins.being_shown.pop();
            written?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn is_container(kind: Kind) -> bool {
    use Kind::{Array, Dict, DictItems, DictKeys, DictValues, FrozenSet, List, Range, Set, Slice, Tuple, WideRange};
    matches!(
        kind,
        List | Tuple | Dict | Set | FrozenSet | DictKeys | DictValues | DictItems | Array | Range | WideRange | Slice
    )
}

/// What stands for a container inside itself.
fn write_recurrence(vm: &Vm, out: &mut String, kind: Kind, owner: Value) {
    match kind {
        Kind::List => out.push_str("[...]"),
        Kind::Tuple => out.push_str("(...)"),
        Kind::Dict => out.push_str("{...}"),
        Kind::Set | Kind::FrozenSet => out.extend([&vm.class_name(owner), "(...)"]),
        _ => out.push_str("..."),
    }
}

fn write_items(vm: &mut Vm, out: &mut String, opening: &str, items: Value, closing: &str) -> PyResult<()> {
    let mut separator = "";
    out.push_str(opening);
    vm.for_each(items, |vm, item| {
        out.push_str(std::mem::replace(&mut separator, ", "));
        write_repr(vm, out, item)
    })?;
    out.push_str(closing);
    Ok(())
}

fn write_container(vm: &mut Vm, out: &mut String, value: Value, owner: Value) -> PyResult<()> {
    if let Some(dict) = value.cast::<Dict>() {
        out.push('{');
        for (index, (key, value)) in dict.items().enumerate() {
            out.push_str(if index == 0 { "" } else { ", " });
            write_repr(vm, out, key)?;
            out.push_str(": ");
            write_repr(vm, out, value)?;
        }
        out.push('}');
        return Ok(());
    }
    match (value.kind(), value.cast::<Tuple>()) {
        (_, Some(tuple)) => return write_items(vm, out, "(", value, if tuple.tail().len() == 1 { ",)" } else { ")" }),
        (Some(Kind::List), _) => return write_items(vm, out, "[", value, "]"),
        (Some(Kind::Set), _) if owner == value && super::truth(value) => return write_items(vm, out, "{", value, "}"),
        _ => out.extend([&vm.class_name(owner), "("]),
    }
    if let Some(array) = value.cast::<Array>() {
        out.extend(['\'', array.typecode.into(), '\'']);
    }
    let parts =
        range::parts(value).or_else(|| value.cast::<Slice>().map(|slice| [slice.start, slice.stop, slice.step]));
    match parts {
        Some(parts) => {
            let shown = if parts[2] == Value::int(1) && value.kind() != Some(Kind::Slice) { 2 } else { 3 };
            let parts = Tuple::new(&mut vm.heap, &parts[..shown]).value();
            write_items(vm, out, "", parts, ")")
        }
        None if dict::viewed(value).is_some() => write_items(vm, out, "[", value, "])"),
        None if !super::truth(value) => write_items(vm, out, "", value, ")"),
        None if AnySet::of(value).is_some() => write_items(vm, out, "{", value, "})"),
        None => write_items(vm, out, ", [", value, "])"),
    }
}
