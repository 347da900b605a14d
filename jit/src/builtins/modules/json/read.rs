//! JSON text to values.

use super::ESCAPES;
use crate::builtins::native::{OrNone, Parameter};
use crate::builtins::number::parse;
use crate::heap::Gc;
use crate::object::{Args, Dict, List, Str};
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

struct Reader {
    document: Gc<Str>,
    rest: &'static str,
    /// Is given each object as a list of pairs.
    pairs_hook: Option<Value>,
    parse_float: Option<Value>,
    parse_int: Option<Value>,
    /// Recent keys by their hashes, so that objects of one form share theirs.
    keys: [Option<Gc<Str>>; 32],
}

pub fn read(
    vm: &mut Vm,
    document: Gc<Str>,
    pairs_hook: OrNone<Value>,
    floats: OrNone<Value>,
    ints: OrNone<Value>,
) -> PyResult {
    let (pairs_hook, parse_float, parse_int) = (pairs_hook.0, floats.0, ints.0);
    let mut reader = Reader { document, rest: document.text(), pairs_hook, parse_float, parse_int, keys: [None; _] };
    let value = reader.value(vm)?;
    if reader.peek().is_some() { Err(reader.error(vm, "Extra data", reader.rest)) } else { Ok(value) }
}

impl Reader {
    #[cold]
    fn error(&self, vm: &mut Vm, message: &str, at: &str) -> Raised {
        let arguments =
            [vm.string(message), self.document.value(), Value::size(self.document.chars() - at.chars().count())];
        vm.library_error("json", "JSONDecodeError", &arguments)
    }

    /// Skips white space, and gives the byte after it.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        self.rest =
            &self.rest[self.rest.bytes().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')).count()..];
        self.rest.bytes().next()
    }

    #[inline]
    fn take(&mut self, word: &str) -> bool {
        self.rest.strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self, vm: &mut Vm) -> PyResult {
        match self.peek() {
            Some(b'"') => self.string(vm),
            Some(b'[') => {
                let list = List::new(&mut vm.heap, &[]);
                self.members(vm, "]", "array", |reader, vm| reader.value(vm).map(|item| list.push(vm, item)))?;
                Ok(list.value())
            }
            Some(b'{') => self.object(vm),
            Some(b'n') if self.take("null") => Ok(Value::NONE),
            Some(b't') if self.take("true") => Ok(Value::TRUE),
            Some(b'f') if self.take("false") => Ok(Value::FALSE),
            Some(b'N') if self.take("NaN") => Ok(vm.float(f64::NAN)),
            Some(b'I') if self.take("Infinity") => Ok(vm.float(f64::INFINITY)),
            Some(b'-') if self.take("-Infinity") => Ok(vm.float(f64::NEG_INFINITY)),
            _ => self.number(vm),
        }
    }

    /// Reads from an opening bracket to its partner.
    fn members(
        &mut self,
        vm: &mut Vm,
        closing: &str,
        what: &str,
        mut member: impl FnMut(&mut Self, &mut Vm) -> PyResult<()>,
    ) -> PyResult<()> {
        vm.check_stack()?;
        self.rest = &self.rest[1..];
        self.peek();
        while !self.take(closing) {
            member(self, vm)?;
            self.peek();
            let comma = self.rest;
            if !self.rest.starts_with(closing) && !self.take(",") {
                return Err(self.error(vm, "Expecting ',' delimiter", self.rest));
            }
            if self.peek() == closing.bytes().next() && comma.starts_with(',') {
                return Err(self.error(vm, &format!("Illegal trailing comma before end of {what}"), comma));
            }
        }
        Ok(())
    }

    fn object(&mut self, vm: &mut Vm) -> PyResult {
        let (dict, hook) = (Dict::new(&mut vm.heap), self.pairs_hook.map(|hook| (hook, List::new(&mut vm.heap, &[]))));
        self.members(vm, "}", "object", |reader, vm| {
            if reader.peek() != Some(b'"') {
                return Err(reader.error(vm, "Expecting property name enclosed in double quotes", reader.rest));
            }
            let key = reader.key(vm)?;
            if reader.peek().is_none() || !reader.take(":") {
                return Err(reader.error(vm, "Expecting ':' delimiter", reader.rest));
            }
            let value = reader.value(vm)?;
            let Some((_, pairs)) = hook else { return dict.insert(vm, key, value) };
            let pair = crate::object::Tuple::new(&mut vm.heap, &[key, value]);
            pairs.push(vm, pair.value());
            Ok(())
        })?;
        hook.map_or(Ok(dict.value()), |(hook, pairs)| vm.call(hook, Args::new(&[pairs.value()])))
    }

    fn number(&mut self, vm: &mut Vm) -> PyResult {
        let bytes = self.rest.as_bytes();
        let digits = |from: usize| {
            Some(from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count()).filter(|&end| end > from)
        };
        let is_at = |offset: usize, letters: &[u8]| bytes.get(offset).is_some_and(|byte| letters.contains(byte));
        let start = usize::from(is_at(0, b"-"));
        let whole = if is_at(start, b"0") { Some(start + 1) } else { digits(start) };
        let whole = whole.ok_or_else(|| self.error(vm, "Expecting value", self.rest))?;
        let end = if is_at(whole, b".") { digits(whole + 1).unwrap_or(whole) } else { whole };
        let end =
            if is_at(end, b"eE") { digits(end + 1 + usize::from(is_at(end + 1, b"+-"))).unwrap_or(end) } else { end };
        let text;
        (text, self.rest) = self.rest.split_at(end);
        match if end == whole { self.parse_int } else { self.parse_float } {
            None if end > whole => Ok(vm.float(text.parse().unwrap_or_default())),
            None if end < 19 => Ok(vm.int(text.parse().unwrap_or_default())),
            hook => {
                let text = vm.string(text);
                match hook {
                    Some(hook) => vm.call(hook, Args::new(&[text])),
                    None => parse::convert_to_int(vm, text),
                }
            }
        }
    }

    fn key(&mut self, vm: &mut Vm) -> PyResult {
        let key: Gc<Str> = self.string(vm).and_then(|key| Parameter::convert(vm, key))?;
        let place = &mut self.keys[key.hash_code() as usize % self.keys.len()];
        Ok(place.insert(place.filter(|recent| recent.equals(key)).unwrap_or(key)).value())
    }

    fn string(&mut self, vm: &mut Vm) -> PyResult {
        let (opening, mut unescaped) = (self.rest, String::new());
        self.rest = &opening[1..];
        loop {
            let end = self.rest.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20));
            let Some(end) = end.filter(|&end| &self.rest[end..] != "\\") else {
                return Err(self.error(vm, "Unterminated string starting at", opening));
            };
            let plain;
            (plain, self.rest) = self.rest.split_at(end);
            if self.take("\"") {
                return Ok(if unescaped.is_empty() { vm.string(plain) } else { vm.string(&(unescaped + plain)) });
            }
            unescaped.push_str(plain);
            unescaped.push(self.escape(vm)?);
        }
    }

    fn escape(&mut self, vm: &mut Vm) -> PyResult<char> {
        let start = self.rest;
        if start.starts_with("\\u") {
            let first = self.code_unit(vm)?;
            let paired = (0xd800..0xdc00).contains(&first) && self.rest.starts_with("\\u");
            let second = if paired { Some(self.code_unit(vm)?) } else { None };
            let letter = char::decode_utf16([first].into_iter().chain(second)).next().and_then(Result::ok);
            return letter.ok_or_else(|| vm.unsupported("surrogate characters"));
        }
        if !self.take("\\") {
            return Err(self.error(vm, "Invalid control character at", start));
        }
        let known = ESCAPES.iter().chain(&[('/', '/')]).find(|(_, name)| self.rest.starts_with(*name));
        let &(letter, _) = known.ok_or_else(|| self.error(vm, "Invalid \\escape", start))?;
        self.rest = &self.rest[1..];
        Ok(letter)
    }

    fn code_unit(&mut self, vm: &mut Vm) -> PyResult<u16> {
        let digits = self.rest.get(2..6).filter(|digits| !digits.starts_with('+'));
        let unit = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        let unit = unit.ok_or_else(|| self.error(vm, "Invalid \\uXXXX escape", &self.rest[1..]))?;
        self.rest = &self.rest[6..];
        Ok(unit)
    }
}
