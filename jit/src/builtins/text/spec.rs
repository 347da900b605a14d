//! The format specification mini-language, and laying out strs and numbers by it.

use crate::builtins::functions::code_point;
use crate::builtins::number::digits::{write_magnitude, write_unsigned_float};
use crate::builtins::number::{Int, Number};
use crate::builtins::repr::write_str;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::Str;
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

#[derive(Clone, Copy, Default)]
pub struct Spec {
    pub fill: Option<char>,
    pub align: Option<char>,
    pub sign: Option<char>,
    /// `z`: a negative number that rounds to zero loses its sign.
    pub positive_zero: bool,
    pub alternate: bool,
    pub zero_pad: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub code: Option<char>,
}

/// Takes the next character if it passes a test.
#[inline]
pub fn take(rest: &mut &str, test: impl Fn(char) -> bool) -> Option<char> {
    let letter = rest.chars().next().filter(|&letter| test(letter))?;
    *rest = &rest[letter.len_utf8()..];
    Some(letter)
}

/// Takes a width or a precision.
#[inline]
pub fn take_number(vm: &mut Vm, rest: &mut &str) -> PyResult<Option<usize>> {
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    match digits.parse::<isize>() {
        _ if digits.is_empty() => Ok(None),
        Ok(number) => vm.check_text_size(number as usize).map(|()| Some(number as usize)),
        Err(_) => raise!(vm, ValueError, "Too many decimal digits in format string"),
    }
}

impl Spec {
    fn parse(vm: &mut Vm, text: &str, value: Value) -> PyResult<Self> {
        let (is_align, is_grouping) =
            (|letter| matches!(letter, '<' | '>' | '=' | '^'), |letter| matches!(letter, ',' | '_'));
        let rest = &mut &*text;
        let mut spec = Self {
            fill: if text.chars().nth(1).is_some_and(is_align) { take(rest, |_| true) } else { None },
            align: take(rest, is_align),
            sign: take(rest, |letter| matches!(letter, '+' | '-' | ' ')),
            positive_zero: take(rest, |letter| letter == 'z').is_some(),
            alternate: take(rest, |letter| letter == '#').is_some(),
            zero_pad: rest.starts_with('0'),
            width: take_number(vm, rest)?.unwrap_or(0),
            grouping: take(rest, is_grouping),
            ..Self::default()
        };
        if take(rest, |letter| letter == '.').is_some() {
            spec.precision = take_number(vm, rest)?;
            if rest.starts_with(is_grouping) {
                return Err(vm.unsupported("grouping the digits of a fraction"));
            }
            if spec.precision.is_none() {
                return raise!(vm, ValueError, "Format specifier missing precision");
            }
        }
        spec.code = take(rest, |_| true);
        if !rest.is_empty() {
            return raise!(
                vm,
                ValueError,
                "Invalid format specifier '{text}' for object of type '{}'",
                vm.class_name(value)
            );
        }
        match (spec.grouping, spec.code.or(vm.payload(value).as_str().map(|_| 's'))) {
            (Some('_'), Some('b' | 'o' | 'x' | 'X')) | (_, Some('d' | 'e'..='g' | 'E'..='G' | '%')) => Ok(spec),
            (Some(grouping), Some(code)) => raise!(vm, ValueError, "Cannot specify '{grouping}' with '{code}'."),
            _ => Ok(spec),
        }
    }

    /// Pads what has been written since `start`. Its digits, if it is a number, begin at `digits`.
    #[inline]
    pub fn pad(&self, out: &mut String, start: usize, digits: Option<usize>) {
        let missing = if self.width == 0 { 0 } else { self.width.saturating_sub(out[start..].chars().count()) };
        if missing == 0 {
            return;
        }
        let fill = self.fill.unwrap_or(if self.zero_pad { '0' } else { ' ' });
        let (at, before) = match (self.align, digits) {
            (Some('<'), _) | (None, None) => (start, 0),
            (Some('^'), _) => (start, missing / 2),
            (Some('='), Some(digits)) => (digits, missing),
            (None, Some(digits)) if self.zero_pad && self.fill.is_none() => (digits, missing),
            _ => (start, missing),
        };
        match before {
            ..=32 => (0..before).for_each(|_| out.insert(at, fill)),
            _ => out.insert_str(at, &fill.to_string().repeat(before)),
        }
        out.extend(std::iter::repeat_n(fill, missing - before));
    }

    /// Puts separators among the whole digits, and as many zeros before them as zero padding asks for.
    fn group(&self, out: &mut String, start: usize, digits: usize, radix: u32) {
        let Some(separator) = self.grouping else { return };
        let (size, count) = (
            if radix == 10 { 3 } else { 4 },
            out[digits..].chars().take_while(|letter| letter.is_digit(radix)).count(),
        );
        let zero_padded = self.fill.map_or(self.zero_pad, |fill| fill == '0')
            && self.align.map_or(self.zero_pad, |align| align == '=');
        let least = if zero_padded && count > 0 { self.width.saturating_sub(out.len() - start - count) } else { 0 };
        let total = count.max(least - least.saturating_sub(1) / (size + 1));
        let all = std::iter::repeat_n('0', total - count).chain(out[digits..digits + count].chars());
        let separated =
            |(index, digit)| (index > 0 && (total - index) % size == 0).then_some(separator).into_iter().chain([digit]);
        let grouped: String = all.enumerate().flat_map(separated).collect();
        out.replace_range(digits..digits + count, &grouped);
    }

    fn write_sign(&self, out: &mut String, negative: bool) {
        out.extend(if negative { Some('-') } else { self.sign.filter(|&sign| sign != '-') });
    }

    pub fn write_text(&self, out: &mut String, text: &str) {
        let (start, end) = (out.len(), self.precision.and_then(|precision| text.char_indices().nth(precision)));
        out.push_str(end.map_or(text, |(end, _)| &text[..end]));
        self.pad(out, start, None);
    }

    /// `code` is one of `d`, `b`, `o`, `x` and `X`. A precision, which only `%` allows, is the least number of digits.
    #[inline]
    pub fn write_int(&self, vm: &mut Vm, out: &mut String, int: Int, code: char) -> PyResult<()> {
        let start = out.len();
        self.write_sign(out, int.clamped() < 0);
        if self.alternate && code != 'd' {
            out.extend(['0', code]);
        }
        let digits = out.len();
        write_magnitude(vm, out, int, code)?;
        if let Some(width) = self.precision {
            Self { width, zero_pad: true, ..Self::default() }.pad(out, digits, Some(digits));
        }
        self.group(out, start, digits, if code == 'd' { 10 } else { 16 });
        self.pad(out, start, Some(digits));
        Ok(())
    }

    pub fn write_float(&self, out: &mut String, float: f64) {
        let (start, (float, code)) = (
            out.len(),
            match self.code {
                Some('%') => (float * 100.0, Some('f')),
                Some('n') => (float, Some('g')),
                code => (float, code.map(|code| code.to_ascii_lowercase())),
            },
        );
        self.write_sign(out, float.is_sign_negative() && !float.is_nan());
        let digits = out.len();
        write_unsigned_float(out, float, code, self.precision, self.alternate);
        if self.positive_zero
            && out[start..].starts_with('-')
            && out[digits..].chars().all(|letter| "0.e+".contains(letter))
        {
            out.truncate(start);
            return self.write_float(out, 0.0);
        }
        match self.code {
            Some('%') => out.push('%'),
            Some('E'..='G') => out[digits..].make_ascii_uppercase(),
            _ => {}
        }
        self.group(out, start, digits, 10);
        self.pad(out, start, Some(digits));
    }

    fn write_value(&self, vm: &mut Vm, out: &mut String, value: Value) -> PyResult<()> {
        let complaint = match (vm.payload(value).as_str(), Number::of(vm.payload(value)), self.code) {
            (Some(text), _, None | Some('s')) => match *self {
                Self { sign: Some(' '), .. } => "Space not allowed in string format specifier",
                Self { sign: Some(_), .. } => "Sign not allowed in string format specifier",
                Self { positive_zero: true, .. } => "Negative zero coercion (z) not allowed in string format specifier",
                Self { alternate: true, .. } => "Alternate form (#) not allowed in string format specifier",
                Self { align: Some('='), .. } => "'=' alignment not allowed in string format specifier",
                _ => {
                    self.write_text(out, text);
                    return Ok(());
                }
            },
            (_, Some(Number::Int(int)), code @ (None | Some('b' | 'c' | 'd' | 'n' | 'o' | 'x' | 'X'))) => {
                match (*self, code) {
                    (Self { precision: Some(_), .. }, _) => "Precision not allowed in integer format specifier",
                    (Self { positive_zero: true, .. }, _) => {
                        "Negative zero coercion (z) not allowed in integer format specifier"
                    }
                    (Self { sign: Some(_), .. }, Some('c')) => "Sign not allowed with integer format specifier 'c'",
                    (Self { alternate: true, .. }, Some('c')) => {
                        "Alternate form (#) not allowed with integer format specifier 'c'"
                    }
                    (_, Some('c')) => {
                        let start = out.len();
                        out.push(formatted_character(vm, int)?);
                        self.pad(out, start, Some(start));
                        return Ok(());
                    }
                    _ => return self.write_int(vm, out, int, code.filter(|&code| code != 'n').unwrap_or('d')),
                }
            }
            (_, Some(number), None | Some('e'..='g' | 'E'..='G' | 'n' | '%')) => {
                return number.to_float(vm).map(|float| self.write_float(out, float));
            }
            (.., code) => {
                &format!("Unknown format code '{}' for object of type '{}'", code.unwrap_or('s'), vm.class_name(value))
            }
        };
        raise!(vm, ValueError, "{complaint}")
    }
}

/// The character for the format code `c`.
pub fn formatted_character(vm: &mut Vm, int: Int) -> PyResult<char> {
    match int.clamped() {
        0..0x11_0000 => code_point(vm, int),
        _ => raise!(vm, OverflowError, "%c arg not in range(0x110000)"),
    }
}

/// `__format__` of strs and numbers.
pub fn format_method(vm: &mut Vm, value: Value, spec: &str) -> PyResult<Gc<Str>> {
    if spec.is_empty() {
        return vm.str(value);
    }
    vm.build_string(|vm, out| Spec::parse(vm, spec, value)?.write_value(vm, out, value))
}

/// Appends `format(value, spec)`.
#[inline]
pub fn write_formatted(vm: &mut Vm, out: &mut String, value: Value, spec: &str) -> PyResult<()> {
    match value.as_str().is_some() || Number::of(value).is_some() {
        true if spec.is_empty() => write_str(vm, out, value),
        true => Spec::parse(vm, spec, value)?.write_value(vm, out, value),
        false => vm.format(value, spec).map(|text| out.push_str(text.text())),
    }
}

impl Vm {
    pub fn format(&mut self, value: Value, spec: &str) -> PyResult<Gc<Str>> {
        if value.as_str().is_some() || Number::of(value).is_some() {
            return format_method(self, value, spec);
        }
        let spec = self.string(spec);
        let result = self.call_special(value, Name::FORMAT, &[spec])?.unwrap_or(Value::NONE);
        let text = self.payload(result).cast();
        text.map_or_else(
            || raise!(self, TypeError, "__format__ must return a str, not {}", self.class_name(result)),
            Ok,
        )
    }
}
