//! Formatting with `%`. Bytes go through the same code as text, one character for each.

use super::spec::{Spec, formatted_character, take, take_number};
use super::{Flavor, Text};
use crate::builtins::bytes::bytes_by_method;
use crate::builtins::native::{Parameter, buffer};
use crate::builtins::number::{Int, parse};
use crate::builtins::repr::write_str;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Kind, Tuple};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

fn widened(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

fn narrowed(text: &str) -> Vec<u8> {
    text.chars().map(|letter| letter as u8).collect()
}

pub fn format(vm: &mut Vm, template: Value, operand: Value) -> PyResult {
    let (text, single) = (Text::convert(vm, template)?, [operand]);
    let unused = vm.payload(operand).cast::<Tuple>().map_or(&single[..], Gc::tail);
    let mut formatter = Formatter { operand, unused, flavor: text.flavor };
    if let Some(template) = template.as_str() {
        return vm.build_string(|vm, out| formatter.write(vm, out, template)).map(Gc::value);
    }
    let mut out = String::new();
    formatter.write(vm, &mut out, &widened(text.bytes))?;
    Ok(text.flavor.make(vm, &narrowed(&out)))
}

struct Formatter<'values> {
    operand: Value,
    unused: &'values [Value],
    flavor: Flavor,
}

impl Formatter<'_> {
    fn write(&mut self, vm: &mut Vm, out: &mut String, template: &str) -> PyResult<()> {
        let rest = &mut &*template;
        while let Some(percent) = rest.bytes().position(|byte| byte == b'%') {
            out.push_str(&rest[..percent]);
            *rest = &rest[percent + 1..];
            if take(rest, |letter| letter == '%').is_some() {
                out.push('%');
                continue;
            }
            let named = take(rest, |letter| letter == '(').map(|_| self.named(vm, rest)).transpose()?;
            let spec = self.parse(vm, rest)?;
            let value = named.map_or_else(|| self.next(vm), Ok)?;
            if !self.convert(vm, out, spec, value)? {
                let (code, index) = (spec.code.unwrap_or('?'), template.chars().count() - rest.chars().count() - 1);
                let shown = if matches!(code, ' '..='~') { code } else { '?' };
                return raise!(
                    vm,
                    ValueError,
                    "unsupported format character '{shown}' ({:#x}) at index {index}",
                    u32::from(code)
                );
            }
            vm.check_text_size(out.len())?;
        }
        out.push_str(rest);
        if !self.unused.is_empty() && !self.has_mapping(vm) {
            let what = if self.flavor == Flavor::Str { "string" } else { "bytes" };
            return raise!(vm, TypeError, "not all arguments converted during {what} formatting");
        }
        Ok(())
    }

    fn has_mapping(&self, vm: &mut Vm) -> bool {
        let operand = vm.payload(self.operand);
        let like_template = self.flavor != Flavor::Str && buffer(operand).is_some();
        !matches!(operand.kind(), Some(Kind::Tuple | Kind::Str))
            && !like_template
            && vm.lookup(vm.class_of(self.operand), Name::GETITEM).is_some()
    }

    #[inline]
    fn next(&mut self, vm: &mut Vm) -> PyResult {
        let next = self.unused.split_off_first().copied();
        next.map_or_else(|| raise!(vm, TypeError, "not enough arguments for format string"), Ok)
    }

    fn named(&mut self, vm: &mut Vm, rest: &mut &str) -> PyResult {
        if !self.has_mapping(vm) {
            return raise!(vm, TypeError, "format requires a mapping");
        }
        let mut depth = 1;
        let closes = |letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth == 0
        };
        let Some((key, after)) = rest.split_once(closes) else {
            return raise!(vm, ValueError, "incomplete format key");
        };
        (*rest, self.unused) = (after, &[]);
        let key = if self.flavor == Flavor::Str { vm.string(key) } else { vm.bytes(&narrowed(key)) };
        vm.get_item(self.operand, key)
    }

    /// A width or a precision, from the template or from the values.
    #[inline]
    fn number(&mut self, vm: &mut Vm, rest: &mut &str) -> PyResult<i64> {
        if take(rest, |letter| letter == '*').is_none() {
            return Ok(take_number(vm, rest)?.unwrap_or(0) as i64);
        }
        let value = self.next(vm)?;
        let Some(int) = Int::of(vm.payload(value)) else { return raise!(vm, TypeError, "* wants int") };
        let number = vm.index(int.value())?;
        vm.check_text_size(number.unsigned_abs() as usize).map(|()| number)
    }

    #[inline]
    fn parse(&mut self, vm: &mut Vm, rest: &mut &str) -> PyResult<Spec> {
        let mut spec = Spec::default();
        if !rest.starts_with(['s', 'd', 'r']) {
            while let Some(flag) = take(rest, |letter| matches!(letter, '-' | '+' | ' ' | '#' | '0')) {
                match flag {
                    '-' => spec.align = Some('<'),
                    '#' => spec.alternate = true,
                    '0' => spec.zero_pad = true,
                    sign => spec.sign = spec.sign.max(Some(sign)),
                }
            }
            let width = self.number(vm, rest)?;
            (spec.width, spec.align) = (width.unsigned_abs() as usize, spec.align.or((width < 0).then_some('<')));
            spec.zero_pad &= spec.align.is_none();
            if take(rest, |letter| letter == '.').is_some() {
                spec.precision = Some(self.number(vm, rest)?.max(0) as usize);
            }
            take(rest, |letter| matches!(letter, 'h' | 'l' | 'L'));
        }
        spec.code = take(rest, |_| true);
        if spec.code.is_none() { raise!(vm, ValueError, "incomplete format") } else { Ok(spec) }
    }

    /// Writes one value, or gives `false` for an unknown code.
    #[inline]
    fn convert(&self, vm: &mut Vm, out: &mut String, spec: Spec, value: Value) -> PyResult<bool> {
        let (is_str, as_text) =
            (self.flavor == Flavor::Str, Spec { align: spec.align.or(Some('>')), zero_pad: false, ..spec });
        match spec.code.unwrap_or('?') {
            's' if is_str && spec.width == 0 && spec.precision.is_none() => write_str(vm, out, value)?,
            's' if is_str => as_text.write_text(out, vm.str(value)?.text()),
            'r' if is_str => as_text.write_text(out, vm.repr(value)?.text()),
            'r' | 'a' => as_text.write_text(out, vm.ascii(value)?.text()),
            's' | 'b' if !is_str => match bytes_by_method(vm, value)?.or(buffer(vm.payload(value))) {
                Some(bytes) => as_text.write_text(out, &widened(bytes)),
                None => {
                    return raise!(
                        vm,
                        TypeError,
                        "%b requires a bytes-like object, or an object that implements __bytes__, not '{}'",
                        vm.class_name(value)
                    );
                }
            },
            'c' => {
                Spec { precision: None, ..as_text }.write_text(out, self.character(vm, value)?.encode_utf8(&mut [0; 4]))
            }
            code @ ('d' | 'i' | 'u' | 'o' | 'x' | 'X') => {
                let int = integer(vm, value, code)?;
                spec.write_int(vm, out, int, if matches!(code, 'i' | 'u') { 'd' } else { code })?;
            }
            'e'..='g' | 'E'..='G' => spec.write_float(out, vm.real(value)?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn character(&self, vm: &mut Vm, value: Value) -> PyResult<char> {
        let (is_str, given) = (self.flavor == Flavor::Str, vm.payload(value));
        match (given.as_str().map(str::parse), buffer(given), vm.try_index(value)?) {
            (Some(Ok(letter)), ..) if is_str => Ok(letter),
            (_, Some(&[byte]), _) if !is_str => Ok(byte.into()),
            (.., Some(int)) if is_str || (0..256).contains(&int.clamped()) => formatted_character(vm, int),
            (.., Some(_)) => raise!(vm, OverflowError, "%c arg not in range(256)"),
            _ => raise!(vm, TypeError, "%c requires an int or a unicode character, not {}", vm.class_name(value)),
        }
    }
}

#[inline]
fn integer(vm: &mut Vm, value: Value, code: char) -> PyResult<Int> {
    if let Some(int) = vm.try_index(value)? {
        return Ok(int);
    }
    let is_decimal = matches!(code, 'd' | 'i' | 'u');
    if is_decimal && vm.lookup(vm.class_of(value), Name::INT).is_some() {
        return parse::convert_to_int(vm, value).and_then(|int| vm.any_index(int));
    }
    let wanted = if is_decimal { "a real number" } else { "an integer" };
    raise!(vm, TypeError, "%{code} format: {wanted} is required, not {}", vm.class_name(value))
}
