//! Module globals and class attributes, which compiled code treats as constants until they change.

use rustc_hash::FxHashMap;

use crate::compiler::Assumption;
use crate::heap::{Gc, Heap, Trace, Tracer, trace_fields};
use crate::lattice::Type;
use crate::name::Name;
use crate::value::Value;
use crate::vm::Vm;

#[repr(C)]
pub struct Variable {
    /// [`Value::UNDEFINED`] while unbound.
    value: Value,
    /// Every value held since it was first bound.
    held: Type,
    /// Whether it has changed since it was first bound.
    varies: bool,
}
trace_fields!(Variable: value);

impl Variable {
    pub fn unbound(heap: &mut Heap) -> Gc<Self> {
        heap.alloc(Self { value: Value::UNDEFINED, held: Type::EMPTY, varies: false })
    }

    #[inline]
    pub fn load(&self) -> Option<Value> {
        self.value.defined()
    }

    /// The type of its values if it varies; `None` while it is still a constant or has never been bound.
    pub fn varying_type(&self) -> Option<Type> {
        self.varies.then_some(self.held)
    }
}

impl Gc<Variable> {
    /// Binds the variable, or unbinds it with [`Value::UNDEFINED`].
    #[inline]
    pub fn store(self, vm: &mut Vm, value: Value) {
        if self.value == value {
            return;
        }
        let variable = self.edit(&mut vm.heap);
        let was_constant = !variable.varies;
        variable.varies |= !variable.value.is_undefined();
        variable.value = value;
        let wider = vm.shapes.widened(variable.held, Type::of(value));
        variable.held = wider.unwrap_or(variable.held);
        if was_constant || wider.is_some() {
            vm.invalidate(Assumption::Variable(self));
        }
    }
}

/// Variables by name, in the order of their creation. A deleted name keeps its variable, unbound.
#[derive(Default)]
pub struct Namespace {
    variables: Vec<(Name, Gc<Variable>)>,
    by_name: FxHashMap<Name, Gc<Variable>>,
}

impl Trace for Namespace {
    fn trace(&self, tracer: &mut Tracer) {
        self.variables.trace(tracer);
    }
}

impl Namespace {
    #[inline]
    pub fn find(&self, name: Name) -> Option<Gc<Variable>> {
        self.by_name.get(&name).copied()
    }

    /// The name's variable, made unbound if it is new.
    pub fn variable(&mut self, heap: &mut Heap, name: Name) -> Gc<Variable> {
        *self.by_name.entry(name).or_insert_with(|| {
            let variable = Variable::unbound(heap);
            self.variables.push((name, variable));
            variable
        })
    }

    pub fn bound(&self) -> impl Iterator<Item = (Name, Value)> {
        self.variables.iter().filter_map(|(name, variable)| Some((*name, variable.load()?)))
    }
}

pub struct Module {
    pub name: Name,
    pub globals: Namespace,
}
trace_fields!(Module: globals);
