//! Getting, setting and deleting the items of builtin containers.

use super::slice::{Bounds, Span};
use super::{range, sequence};
use crate::builtins::bytes::{byte, collect_bytes};
use crate::builtins::modules::array;
use crate::builtins::native::buffer;
use crate::builtins::operators::plain_length;
use crate::builtins::text::Flavor;
use crate::heap::Gc;
use crate::object::{Array, ByteArray, Dict, Kind, List, Slice, Str, Tuple};
use crate::runtime::Exception;
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

/// Characters further apart than this are looked up sooner than those between them are skipped.
const FAR_APART: usize = 64;

/// What a key selects in a sequence.
enum Place {
    Item(usize),
    Span(Span),
}

/// The position that an index names, counting from the end if it is negative.
#[inline]
pub fn position(index: i64, length: usize) -> Option<usize> {
    let position = if index < 0 { index + length as i64 } else { index } as usize;
    (position < length).then_some(position)
}

#[inline(always)]
fn place(vm: &mut Vm, sequence: Value, key: Value, assigning: bool) -> PyResult<Place> {
    if let Some(slice) = key.cast::<Slice>() {
        return Ok(Place::Span(Bounds::of(vm, &slice)?.span(plain_length(sequence).unwrap_or(0))));
    }
    let Some(index) = vm.try_index(key)? else { return Err(bad_key(vm, sequence, key)) };
    let index = index.to_i64().ok_or_else(|| vm.error(Exception::IndexError, sequence::TOO_LARGE))?;
    let position = position(index, plain_length(sequence).unwrap_or(0));
    position.map(Place::Item).ok_or_else(|| out_of_range(vm, sequence, assigning))
}

#[cold]
pub fn bad_key(vm: &mut Vm, sequence: Value, key: Value) -> Raised {
    let message = match (&*vm.class_name(sequence), vm.class_name(key)) {
        ("str", key) => format!("string indices must be integers, not '{key}'"),
        ("bytes", key) => format!("byte indices must be integers or slices, not {key}"),
        ("array", _) => "array indices must be integers".into(),
        (class, key) => format!("{class} indices must be integers or slices, not {key}"),
    };
    vm.error(Exception::TypeError, &message)
}

#[cold]
fn out_of_range(vm: &mut Vm, sequence: Value, assigning: bool) -> Raised {
    let message = match &*vm.class_name(sequence) {
        "str" => "string index out of range".into(),
        "bytes" => "index out of range".into(),
        class @ ("list" | "array") if assigning => format!("{class} assignment index out of range"),
        class => format!("{class} index out of range"),
    };
    vm.error(Exception::IndexError, &message)
}

#[cold]
pub fn missing_key(vm: &mut Vm, key: Value) -> Raised {
    vm.error_with(Exception::KeyError, &[key])
}

pub fn get_item(vm: &mut Vm, container: Value, key: Value) -> PyResult<Option<Value>> {
    let item = match container.kind() {
        Some(Kind::Dict) => {
            container.cast().map(|dict: Gc<Dict>| dict.lookup(vm, key)?.ok_or_else(|| missing_key(vm, key)))
        }
        Some(Kind::List) => container.cast().map(|list| list_item(vm, list, key)),
        Some(Kind::Tuple) => container.cast().map(|tuple| tuple_item(vm, tuple, key)),
        Some(Kind::Str) => container.cast().map(|text| str_item(vm, text, key)),
        Some(Kind::Bytes | Kind::ByteArray) => Some(bytes_item(vm, container, key)),
        Some(Kind::Array) => container.cast().map(|array| array_item(vm, array, key)),
        Some(Kind::Range | Kind::WideRange) => Some(range::item(vm, container, key)),
        _ => None,
    };
    item.transpose()
}

#[inline]
fn list_item(vm: &mut Vm, list: Gc<List>, key: Value) -> PyResult {
    Ok(match place(vm, list.value(), key, false)? {
        Place::Item(position) => list.items()[position],
        Place::Span(span) => {
            let items = span.select(&mut vm.heap, list.items(), 1);
            list.derive(&mut vm.heap, items).into()
        }
    })
}

fn tuple_item(vm: &mut Vm, tuple: Gc<Tuple>, key: Value) -> PyResult {
    Ok(match place(vm, tuple.value(), key, false)? {
        Place::Item(position) => tuple.tail()[position],
        Place::Span(span) => match span.run(1) {
            Some(run) if run.len() == tuple.tail().len() => tuple.into(),
            Some(run) => Tuple::new(&mut vm.heap, &tuple.tail()[run]).into(),
            None => {
                let items = span.select(&mut vm.heap, tuple.tail(), 1);
                Tuple::new(&mut vm.heap, &items).into()
            }
        },
    })
}

fn str_item(vm: &mut Vm, text: Gc<Str>, key: Value) -> PyResult {
    let span = match place(vm, text.value(), key, false)? {
        Place::Item(position) => return Ok(vm.character_at(text, position)),
        Place::Span(span) => span,
    };
    Ok(match span.run(1) {
        Some(run) if run.len() == text.chars() => text.into(),
        Some(run) => vm.substring(text, run),
        None if text.is_ascii => {
            let bytes = span.select(&mut vm.heap, text.text().as_bytes(), 1);
            Flavor::Str.make(vm, &bytes)
        }
        None if span.step.unsigned_abs() > FAR_APART => {
            let letters: Vec<_> = span.positions().map(|position| vm.character_at(text, position)).collect();
            vm.join_strings(&letters)?
        }
        None => {
            let (first, step) = (vm.byte_offset(text, span.start), span.step.unsigned_abs());
            let (forward, backward) =
                (&text.text()[first..], &text.text()[..text.text().ceil_char_boundary(first + 1)]);
            let letters = vm.build_string(|_, out| {
                match span.step {
                    -1 => out.extend(backward.chars().rev().take(span.count)),
                    ..0 => out.extend(backward.chars().rev().step_by(step).take(span.count)),
                    _ => out.extend(forward.chars().step_by(step).take(span.count)),
                }
                Ok(())
            });
            letters?.into()
        }
    })
}

fn bytes_item(vm: &mut Vm, container: Value, key: Value) -> PyResult {
    let place = place(vm, container, key, false)?;
    let bytes = buffer(container).unwrap_or_default();
    Ok(match place {
        Place::Item(position) => Value::int(bytes[position].into()),
        Place::Span(span) => match span.run(1) {
            Some(run) if run.len() == bytes.len() && container.kind() == Some(Kind::Bytes) => container,
            Some(run) => Flavor::of(container).make(vm, &bytes[run]),
            None => {
                let selected = span.select(&mut vm.heap, bytes, 1);
                Flavor::of(container).make(vm, &selected)
            }
        },
    })
}

fn array_item(vm: &mut Vm, array: Gc<Array>, key: Value) -> PyResult {
    Ok(match place(vm, array.value(), key, false)? {
        Place::Item(position) => array::item(vm, array, position),
        Place::Span(span) => {
            let bytes = span.select(&mut vm.heap, &array.bytes, array::width(array));
            vm.heap.alloc(Array { bytes, typecode: array.typecode }).into()
        }
    })
}

pub fn set_item(vm: &mut Vm, container: Value, key: Value, value: Value) -> PyResult<Option<()>> {
    let done = match container.kind() {
        Some(Kind::Dict) => container.cast().map(|dict: Gc<Dict>| dict.insert(vm, key, value)),
        Some(Kind::List) => container.cast().map(|list| set_in_list(vm, list, key, value)),
        Some(Kind::ByteArray) => container.cast().map(|array| set_in_bytes(vm, array, key, value)),
        Some(Kind::Array) => container.cast().map(|array| set_in_array(vm, array, key, value)),
        _ => None,
    };
    done.transpose()
}

#[inline]
fn set_in_list(vm: &mut Vm, list: Gc<List>, key: Value, value: Value) -> PyResult<()> {
    let Some(slice) = key.cast::<Slice>() else {
        if let Place::Item(position) = place(vm, list.value(), key, true)? {
            list.set(vm, position, value);
        }
        return Ok(());
    };
    let bounds = Bounds::of(vm, &slice)?;
    let new = match sequence::values(value) {
        Some(items) if value != list.value() => items,
        _ => vm.collect(value)?.items(),
    };
    let items = list.admit(vm, new);
    bounds.span(items.len()).assign(vm, items, 1, new)
}

/// An index as an int. A bad key is reported before a bad value, but converting the value may move the end.
#[inline]
fn plain_key(vm: &mut Vm, sequence: Value, key: Value) -> PyResult {
    let index = vm.try_index(key)?.ok_or_else(|| bad_key(vm, sequence, key))?;
    index.to_i64().map(|_| index.value()).ok_or_else(|| vm.error(Exception::IndexError, sequence::TOO_LARGE))
}

fn set_in_bytes(vm: &mut Vm, array: Gc<ByteArray>, key: Value, value: Value) -> PyResult<()> {
    if key.kind() != Some(Kind::Slice) {
        let key = plain_key(vm, array.value(), key)?;
        let byte = byte(vm, value)?;
        if let Place::Item(position) = place(vm, array.value(), key, true)? {
            array.edit_plain().bytes[position] = byte;
        }
        return Ok(());
    }
    place(vm, array.value(), key, true)?;
    let new = collect_bytes(vm, value)?;
    match place(vm, array.value(), key, true)? {
        Place::Span(span) if !new.is_empty() => {
            let bytes = &mut array.edit(&mut vm.heap).bytes;
            span.assign(vm, bytes, 1, &new)
        }
        _ => delete_item(vm, array.value(), key).map(drop),
    }
}

fn set_in_array(vm: &mut Vm, array: Gc<Array>, key: Value, value: Value) -> PyResult<()> {
    let width = array::width(array);
    if key.kind() != Some(Kind::Slice) {
        let key = plain_key(vm, array.value(), key)?;
        place(vm, array.value(), key, true)?;
        let item = array::encode(vm, array, value)?;
        if let Place::Item(position) = place(vm, array.value(), key, true)? {
            array.edit_plain().bytes[position * width..][..width].copy_from_slice(&item[..width]);
        }
        return Ok(());
    }
    place(vm, array.value(), key, true)?;
    let new = array::alike(vm, array, value)?.bytes.to_vec();
    match place(vm, array.value(), key, true)? {
        Place::Span(span) if !new.is_empty() => {
            let bytes = &mut array.edit(&mut vm.heap).bytes;
            span.assign(vm, bytes, width, &new)
        }
        _ => delete_item(vm, array.value(), key).map(drop),
    }
}

pub fn delete_item(vm: &mut Vm, container: Value, key: Value) -> PyResult<Option<()>> {
    if let Some(dict) = container.cast::<Dict>() {
        return dict.remove(vm, key)?.map(|_| Some(())).ok_or_else(|| missing_key(vm, key));
    }
    if !matches!(container.kind(), Some(Kind::List | Kind::ByteArray | Kind::Array)) {
        return Ok(None);
    }
    let span = match place(vm, container, key, true)? {
        Place::Item(position) => Span::single(position),
        Place::Span(span) => span,
    };
    if let (Some(array), 0, 1) = (container.cast::<ByteArray>(), span.start, span.step) {
        array.drop_front(span.count);
        return Ok(Some(()));
    }
    match sequence::resizable_bytes(vm, container) {
        Some((bytes, width)) => span.delete(bytes, width),
        None => container.cast::<List>().into_iter().for_each(|list| span.delete(list.rearrange(), 1)),
    }
    Ok(Some(()))
}
