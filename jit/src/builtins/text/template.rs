//! `str.format`: replacement fields, and finding their values.

use super::codec;
use super::spec::{format_method, write_formatted};
use crate::builtins::collection::items::missing_key;
use crate::builtins::native::{Table, natives, split_receiver};
use crate::heap::Gc;
use crate::object::{Args, Str};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const STR_METHODS: Table = natives! {
    "str.format" ["**"] => |vm: &mut Vm, args: Args<'_>| {
        let (template, positional) = split_receiver(vm, args)?;
        fill(vm, template, Args { positional, ..args }, None)
    },
    "str.format_map" => |vm: &mut Vm, template, mapping| fill(vm, template, Args::new(&[]), Some(mapping)),
    "str.__format__" => format_method,
    "str.__str__" => |_: &mut Vm, text: Gc<Str>| Ok(text),
    "str.encode" ["encoding", "errors"] => codec::encode,
};

/// A specification may hold fields, but theirs may not.
const DEEPEST: u8 = 2;

fn fill(vm: &mut Vm, template: &str, args: Args<'_>, mapping: Option<Value>) -> PyResult<Gc<Str>> {
    vm.build_string(|vm, out| Fields { args, mapping, next: 0, numbered: false }.write(vm, out, template, DEEPEST))
}

struct Fields<'call> {
    args: Args<'call>,
    mapping: Option<Value>,
    /// The number of fields so far that had no name.
    next: usize,
    numbered: bool,
}

/// Where the field ends whose opening brace came just before this text, and where its name ends.
fn field_ends(text: &str) -> Option<(usize, usize)> {
    let (mut name_end, mut in_key, mut depth) = (None, false, 1);
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            b'[' | b']' if name_end.is_none() => in_key = byte == b'[',
            _ if in_key => {}
            b'!' | b':' => name_end = name_end.or(Some(offset)),
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some((offset, name_end.unwrap_or(offset))),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn number_in(text: &str) -> Option<usize> {
    text.parse().ok().filter(|&number| !text.starts_with('+') && number <= Value::MAX_INT as usize)
}

impl Fields<'_> {
    fn write(&mut self, vm: &mut Vm, out: &mut String, mut rest: &str, depth: u8) -> PyResult<()> {
        while let Some(at) = rest.bytes().position(|byte| matches!(byte, b'{' | b'}')) {
            out.push_str(&rest[..at]);
            let (brace, after) = rest[at..].split_at(1);
            if let Some(after) = after.strip_prefix(brace) {
                out.push_str(brace);
                rest = after;
                continue;
            }
            if brace == "}" || after.is_empty() {
                return raise!(vm, ValueError, "Single '{brace}' encountered in format string");
            }
            let Some((end, name_end)) = field_ends(after) else {
                return raise!(vm, ValueError, "expected '}}' before end of string");
            };
            if depth == 0 {
                return raise!(vm, ValueError, "Max string recursion exceeded");
            }
            let value = self.value(vm, &after[..name_end])?;
            let (value, spec) = converted(vm, value, &after[name_end..end])?;
            let spec = match spec.contains('{') {
                true => vm.build_string(|vm, out| self.write(vm, out, spec, depth - 1))?.text(),
                false => spec,
            };
            write_formatted(vm, out, value, spec)?;
            vm.check_text_size(out.len())?;
            rest = &after[end + 1..];
        }
        out.push_str(rest);
        Ok(())
    }

    fn value(&mut self, vm: &mut Vm, name: &str) -> PyResult {
        if name.contains('{') {
            return raise!(vm, ValueError, "unexpected '{{' in field name");
        }
        let (first, mut rest) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
        let mut value = self.argument(vm, first)?;
        while !rest.is_empty() {
            let (part, after) =
                match (rest.strip_prefix('.'), rest.strip_prefix('[').and_then(|key| key.split_once(']'))) {
                    (Some(path), _) => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
                    (_, Some(key_and_rest)) => key_and_rest,
                    _ => return raise!(vm, ValueError, "Only '.' or '[' may follow ']' in format field specifier"),
                };
            value = if part.is_empty() {
                return raise!(vm, ValueError, "Empty attribute in format string");
            } else if rest.starts_with('.') {
                let name = vm.names.intern(part);
                vm.get_attribute(value, name)?
            } else {
                let key = number_in(part).map_or_else(|| vm.string(part), Value::size);
                vm.get_item(value, key)?
            };
            rest = after;
        }
        Ok(value)
    }

    fn argument(&mut self, vm: &mut Vm, name: &str) -> PyResult {
        let index = match number_in(name) {
            None if name.is_empty() && self.numbered => {
                return raise!(
                    vm,
                    ValueError,
                    "cannot switch from manual field specification to automatic field numbering"
                );
            }
            None if name.is_empty() => {
                self.next += 1;
                self.next - 1
            }
            None => return self.keyword(vm, name),
            Some(_) if self.next > 0 => {
                return raise!(
                    vm,
                    ValueError,
                    "cannot switch from automatic field numbering to manual field specification"
                );
            }
            Some(index) => {
                self.numbered = true;
                index
            }
        };
        match self.args.positional.get(index) {
            Some(&value) => Ok(value),
            None if self.mapping.is_some() => raise!(vm, ValueError, "Format string contains positional fields"),
            None => raise!(vm, IndexError, "Replacement index {index} out of range for positional args tuple"),
        }
    }

    fn keyword(&self, vm: &mut Vm, name: &str) -> PyResult {
        if let Some(position) = self.args.keyword_names.iter().position(|&other| **vm.names.text(other) == *name) {
            return Ok(self.args.keyword_values[position]);
        }
        let key = vm.string(name);
        match self.mapping {
            Some(mapping) => vm.get_item(mapping, key),
            None => Err(missing_key(vm, key)),
        }
    }
}

/// Applies the conversion, if any, that starts what follows a field's name. Also gives the specification.
fn converted<'text>(vm: &mut Vm, value: Value, options: &'text str) -> PyResult<(Value, &'text str)> {
    let (conversion, spec) = options.split_once(':').unwrap_or((options, ""));
    let value = match conversion {
        "" => value,
        "!s" => vm.str(value)?.value(),
        "!r" => vm.repr(value)?.value(),
        "!a" => vm.ascii(value)?.value(),
        _ if conversion.chars().count() == 2 => {
            return raise!(vm, ValueError, "Unknown conversion specifier {}", &conversion[1..]);
        }
        _ => return raise!(vm, ValueError, "expected ':' after conversion specifier"),
    };
    Ok((value, spec))
}
