//! The work of the `struct` module.

use super::scalar::{Scalar, Sort};
use crate::builtins::native::{Table, buffer, natives, split_receiver};
use crate::heap::Gc;
use crate::object::{Args, Bytes, Tuple};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

pub const FUNCTIONS: Table = natives! {
    "_native.calcsize" => |vm: &mut Vm, format| Layout::default().parse(vm, format),
    "_native.pack" => pack,
    "_native.unpack" => unpack,
};

#[cold]
fn error(vm: &mut Vm, message: &str) -> Raised {
    let message = vm.string(message);
    vm.library_error("struct", "error", &[message])
}

/// A run of items of one type. A string is one item.
#[derive(Clone, Copy)]
struct Run {
    code: u8,
    scalar: Option<Scalar>,
    offset: usize,
    width: usize,
    count: usize,
}

#[derive(Default)]
struct Layout {
    runs: smallvec::SmallVec<Run, 8>,
    big_endian: bool,
}

impl Layout {
    /// Fills in an empty layout, and gives its size. To return one would take as long as to parse it.
    #[inline(always)]
    fn parse(&mut self, vm: &mut Vm, format: Value) -> PyResult<usize> {
        let Some(format) = format.as_str().map(str::as_bytes).or_else(|| buffer(format)) else {
            return raise!(
                vm,
                TypeError,
                "Struct() argument 1 must be a str or bytes object, not {}",
                vm.class_name(format)
            );
        };
        let (order, codes) = match format {
            [order @ (b'@' | b'=' | b'<' | b'>' | b'!'), codes @ ..] => (*order, codes),
            _ => (b'@', format),
        };
        self.big_endian = matches!(order, b'>' | b'!');
        let (mut count, mut size) = (None::<usize>, 0_usize);
        for &code in codes {
            let scalar = match code {
                b'0'..=b'9' => {
                    count = Some(count.unwrap_or(0).saturating_mul(10).saturating_add((code - b'0').into()));
                    continue;
                }
                _ if code.is_ascii_whitespace() && count.is_none() => continue,
                b'e' | b'p' | b'F' | b'D' => {
                    return Err(vm.unsupported(&format!("the struct format '{}'", char::from(code))));
                }
                b's' | b'c' | b'x' | b'?' => None,
                b'l' | b'L' if order != b'@' => Scalar::of(code).map(|scalar| Scalar { width: 4, ..scalar }),
                b'n' | b'N' | b'P' if order == b'@' => Scalar::of(if code == b'n' { b'q' } else { b'Q' }),
                _ => Some(Scalar::of(code).ok_or_else(|| error(vm, "bad char in struct format"))?),
            };
            let (count, width) = (count.take().unwrap_or(1), scalar.map_or(1, |scalar| scalar.width));
            let offset = if order == b'@' { size.next_multiple_of(width) } else { size };
            size = offset.saturating_add(count.saturating_mul(width));
            if size > Value::MAX_INT as usize {
                return Err(error(vm, "total struct size too long"));
            }
            let (count, width) = if code == b's' { (1, count) } else { (count, width) };
            if code != b'x' {
                self.runs.push(Run { code, scalar, offset, width, count });
            }
        }
        if count.is_some() { Err(error(vm, "repeat count given without format specifier")) } else { Ok(size) }
    }

    fn count(&self) -> usize {
        self.runs.iter().map(|run| run.count).sum()
    }

    /// Each item's run and bytes.
    fn fields(&self) -> impl Iterator<Item = (&Run, std::ops::Range<usize>)> {
        self.runs.iter().flat_map(|run| {
            (0..run.count).map(move |index| (run, run.offset + index * run.width..run.offset + (index + 1) * run.width))
        })
    }
}

fn pack(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let (format, values) = split_receiver(vm, args)?;
    let mut layout = Layout::default();
    let size = layout.parse(vm, format)?;
    if values.len() != layout.count() {
        return Err(error(vm, &format!("pack expected {} items for packing (got {})", layout.count(), values.len())));
    }
    vm.check_text_size(size)?;
    let packed = Bytes::zeros(&mut vm.heap, size);
    for ((run, range), &value) in layout.fields().zip(values) {
        let field = &mut packed.edit_tail(&mut vm.heap)[range];
        match (run.scalar, run.code, buffer(vm.payload(value))) {
            (Some(scalar), ..) => {
                let bits = u64::from_le_bytes(pack_number(vm, scalar, run.code, value)?);
                store(field, if layout.big_endian { bits.swap_bytes() >> (64 - 8 * run.width) } else { bits });
            }
            (_, b'?', _) => field[0] = vm.truth(value)?.into(),
            (_, b'c', Some(&[byte])) => field[0] = byte,
            (_, b'c', _) => return Err(error(vm, "char format requires a bytes object of length 1")),
            (.., Some(text)) => field.iter_mut().zip(text).for_each(|(place, &byte)| *place = byte),
            (.., None) => return Err(error(vm, "argument for 's' must be a bytes object")),
        }
    }
    Ok(packed.value())
}

/// Fills a number's field from the low bytes of a word.
#[inline]
fn store(field: &mut [u8], bits: u64) {
    match field.len() {
        1 => field[0] = bits as u8,
        2 => field.copy_from_slice(&(bits as u16).to_le_bytes()),
        4 => field.copy_from_slice(&(bits as u32).to_le_bytes()),
        _ => field.copy_from_slice(&bits.to_le_bytes()),
    }
}

#[inline]
fn pack_number(vm: &mut Vm, scalar: Scalar, code: u8, value: Value) -> PyResult<[u8; 8]> {
    if scalar.sort == Sort::Float {
        let float = vm.try_real(value)?.ok_or_else(|| error(vm, "required argument is not a float"))?;
        if scalar.width == 4 && float.is_finite() && (float as f32).is_infinite() {
            return raise!(vm, OverflowError, "float too large to pack with f format");
        }
    } else if vm.try_index(value)?.is_none() {
        return Err(error(vm, "required argument is not an integer"));
    }
    scalar.encode(vm, value)?.ok_or_else(|| {
        let (least, greatest) = scalar.limits();
        error(vm, &format!("'{}' format requires {least} <= number <= {greatest}", char::from(code)))
    })
}

fn unpack(vm: &mut Vm, format: Value, bytes: &[u8]) -> PyResult<Gc<Tuple>> {
    let mut layout = Layout::default();
    let size = layout.parse(vm, format)?;
    if bytes.len() != size {
        return Err(error(vm, &format!("unpack requires a buffer of {size} bytes")));
    }
    vm.check_size(layout.count(), size_of::<Value>())?;
    let values = Tuple::filled(&mut vm.heap, layout.count(), Value::NONE);
    for ((run, range), place) in layout.fields().zip(values.edit_tail(&mut vm.heap)) {
        let field = &bytes[range];
        *place = match run.scalar {
            Some(scalar) if layout.big_endian => scalar.decode(vm, field.iter()),
            Some(scalar) => scalar.decode(vm, field.iter().rev()),
            None if run.code == b'?' => Value::bool(field[0] != 0),
            None => vm.bytes(field),
        };
    }
    Ok(values)
}
