//! Values to JSON text.

use super::ESCAPES;
use crate::builtins::collection::{sequence, sort};
use crate::builtins::native::{OrNone, Parameter};
use crate::builtins::number::Number;
use crate::builtins::repr::write_repr;
use crate::heap::Gc;
use crate::object::{Args, Kind, List, Str};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

struct Writer {
    indent: Option<&'static str>,
    item_separator: &'static str,
    key_separator: &'static str,
    sort_keys: bool,
    ensure_ascii: bool,
    /// Gives something that can be written in place of any other object.
    default: Value,
    depth: usize,
    /// The objects being written, to find cycles.
    open: Gc<List>,
}

/// `encoder` is a `json.JSONEncoder`.
pub fn write(vm: &mut Vm, encoder: Value, value: Value) -> PyResult<Gc<Str>> {
    fn option<T: Parameter>(vm: &mut Vm, encoder: Value, name: &str) -> PyResult<T> {
        let name = vm.names.intern(name);
        vm.get_attribute(encoder, name).and_then(|value| T::convert(vm, value))
    }
    let mut writer = Writer {
        indent: option::<OrNone<_>>(vm, encoder, "_indent")?.0,
        item_separator: option(vm, encoder, "item_separator")?,
        key_separator: option(vm, encoder, "key_separator")?,
        sort_keys: option(vm, encoder, "sort_keys")?,
        ensure_ascii: option(vm, encoder, "ensure_ascii")?,
        default: option(vm, encoder, "default")?,
        depth: 0,
        open: List::new(&mut vm.heap, &[]),
    };
    vm.build_string(|vm, out| writer.value(vm, out, value))
}

/// Writes a number, a bool or `None`, or gives `false` for anything else.
fn write_scalar(vm: &mut Vm, out: &mut String, value: Value) -> PyResult<bool> {
    match (value, Number::of(value)) {
        (Value::NONE, _) => out.push_str("null"),
        (Value::TRUE, _) => out.push_str("true"),
        (Value::FALSE, _) => out.push_str("false"),
        (_, Some(Number::Float(float))) if float.is_nan() => out.push_str("NaN"),
        (_, Some(Number::Float(float))) if float.is_infinite() => {
            out.push_str(if float < 0.0 { "-Infinity" } else { "Infinity" })
        }
        (_, Some(_)) => write_repr(vm, out, value)?,
        (_, None) => return Ok(false),
    }
    Ok(true)
}

impl Writer {
    fn value(&mut self, vm: &mut Vm, out: &mut String, original: Value) -> PyResult<()> {
        let value = vm.payload(original);
        if let Some(text) = value.as_str() {
            self.string(out, text);
        } else if !write_scalar(vm, out, value)? {
            if self.open.items().contains(&original) {
                return raise!(vm, ValueError, "Circular reference detected");
            }
            vm.check_stack()?;
            self.open.push(vm, original);
            match value.kind() {
                Some(Kind::List | Kind::Tuple) => self.members(vm, out, ['[', ']'], value, Self::value)?,
                Some(Kind::Dict) => self.object(vm, out, original)?,
                _ => vm.call(self.default, Args::new(&[original])).and_then(|instead| self.value(vm, out, instead))?,
            }
            self.open.rearrange().pop();
        }
        vm.check_text_size(out.len())
    }

    fn object(&mut self, vm: &mut Vm, out: &mut String, dict: Value) -> PyResult<()> {
        let mut items = match dict.cast() {
            Some(dict) => vm.heap.alloc::<crate::object::DictItems>(crate::object::View(dict)).value(),
            None => {
                let name = vm.names.intern("items");
                vm.call_method(dict, name, &[])?
            }
        };
        if self.sort_keys {
            items = sort::sorted(vm, items, OrNone(None), None)?.value();
        }
        self.members(vm, out, ['{', '}'], items, |writer, vm, out, item| {
            let Some(&[key, value]) = sequence::values(item) else {
                return raise!(vm, ValueError, "items must return 2-tuples");
            };
            match vm.payload(key).as_str() {
                Some(text) => writer.string(out, text),
                None => {
                    out.push('"');
                    if !write_scalar(vm, out, vm.payload(key))? {
                        return raise!(
                            vm,
                            TypeError,
                            "keys must be str, int, float, bool or None, not {}",
                            vm.class_name(key)
                        );
                    }
                    out.push('"');
                }
            }
            out.push_str(writer.key_separator);
            writer.value(vm, out, value)
        })
    }

    fn members(
        &mut self,
        vm: &mut Vm,
        out: &mut String,
        [opening, closing]: [char; 2],
        items: Value,
        member: fn(&mut Self, &mut Vm, &mut String, Value) -> PyResult<()>,
    ) -> PyResult<()> {
        let mut empty = true;
        out.push(opening);
        self.depth += 1;
        vm.for_each(items, |vm, item| {
            if !std::mem::take(&mut empty) {
                out.push_str(self.item_separator);
            }
            self.new_line(out);
            member(self, vm, out, item)
        })?;
        self.depth -= 1;
        if !empty {
            self.new_line(out);
        }
        out.push(closing);
        Ok(())
    }

    fn new_line(&self, out: &mut String) {
        if let Some(indent) = self.indent {
            out.push('\n');
            out.extend(std::iter::repeat_n(indent, self.depth));
        }
    }

    fn string(&self, out: &mut String, mut rest: &str) {
        let needs_escape = |byte| matches!(byte, b'"' | b'\\' | ..0x20) || (byte >= 0x7f && self.ensure_ascii);
        out.push('"');
        while let Some(at) = rest.bytes().position(needs_escape) {
            out.push_str(&rest[..at]);
            let mut letters = rest[at..].chars();
            let letter = letters.next().unwrap_or_default();
            match ESCAPES.iter().find(|(escaped, _)| *escaped == letter) {
                Some(&(_, name)) => out.extend(['\\', name]),
                None => letter.encode_utf16(&mut [0; 2]).iter().for_each(|&unit| {
                    let digit = |shift: u16| char::from(b"0123456789abcdef"[usize::from(unit >> shift & 15)] & 0x7f);
                    out.extend(['\\', 'u', digit(12), digit(8), digit(4), digit(0)]);
                }),
            }
            rest = letters.as_str();
        }
        out.extend([rest, "\""]);
    }
}
