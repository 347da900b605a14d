//! `sum`, and the running total that a generator expression inside it adds to.

use super::number::Int;
use crate::bytecode::BinaryOp;
use crate::object::Kind;
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// A sum of floats with the rounding error so far (Neumaier's variant of Kahan summation).
#[derive(Clone, Copy)]
pub struct Compensated {
    total: f64,
    error: f64,
}

impl Compensated {
    #[inline]
    pub fn add(self, float: f64) -> Self {
        let total = self.total + float;
        let lost =
            if self.total.abs() >= float.abs() { (self.total - total) + float } else { (float - total) + self.total };
        Self { total, error: self.error + lost }
    }

    fn result(self) -> f64 {
        if self.error != 0.0 && self.error.is_finite() { self.total + self.error } else { self.total }
    }
}

/// A sum goes through these stages in order, as in CPython, where only the second is compensated.
#[derive(Clone, Copy)]
pub enum Total {
    Int(i64),
    Float(Compensated),
    Any(Value),
}

impl crate::heap::Trace for Total {
    fn trace(&self, tracer: &mut crate::heap::Tracer) {
        if let Self::Any(total) = self {
            total.trace(tracer);
        }
    }
}

impl Total {
    pub fn starting_at(start: Value) -> Self {
        start.as_small_int().map_or_else(|| Self::after_ints(start), Self::Int)
    }

    fn after_ints(value: Value) -> Self {
        value.as_float().map_or(Self::Any(value), |total| Self::Float(Compensated { total, error: 0.0 }))
    }

    pub fn value(self, vm: &mut Vm) -> Value {
        match self {
            Self::Int(int) => vm.int(int),
            Self::Float(sum) => vm.float(sum.result()),
            Self::Any(value) => value,
        }
    }

    #[inline(always)]
    pub fn add(self, vm: &mut Vm, item: Value) -> PyResult<Self> {
        match self {
            Self::Int(total) => {
                if let Some(total) = Int::of(item).and_then(|int| total.checked_add(int.to_i64()?)) {
                    return Ok(Self::Int(total));
                }
            }
            Self::Float(total) => {
                if let Some(float) = item.as_float() {
                    return Ok(Self::Float(total.add(float)));
                }
                if let Some(int) = Int::of(vm.payload(item)) {
                    return Ok(Self::Float(total.add(int.to_float(vm)?)));
                }
            }
            Self::Any(_) => {}
        }
        let total = self.value(vm);
        vm.binary(BinaryOp::Add, total, item).map(if let Self::Int(_) = self { Self::after_ints } else { Self::Any })
    }
}

pub fn sum(vm: &mut Vm, items: Value, start: Option<Value>) -> PyResult {
    let start = start.unwrap_or(Value::int(0));
    match vm.payload(start).kind() {
        Some(Kind::Str) => return raise!(vm, TypeError, "sum() can't sum strings [use ''.join(seq) instead]"),
        Some(Kind::Bytes | Kind::ByteArray) => {
            return raise!(vm, TypeError, "sum() can't sum {} [use b''.join(seq) instead]", vm.class_name(start));
        }
        _ => {}
    }
    let mut total = Total::starting_at(start);
    vm.for_each(items, |vm, item| total.add(vm, item).map(|sum| total = sum))?;
    Ok(total.value(vm))
}
