//! Filling builtin classes and modules with functions written in Rust.
//!
//! Each row of a table is bound under the part of its name after the last dot.

use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Builtin, Class, ClassMethod, Module, Namespace, NativeFunction, Property};
use crate::value::Value;
use crate::vm::Vm;

type Row = (&'static str, NativeFunction);

pub(super) fn short_name(qualified_name: &str) -> &str {
    qualified_name.rsplit_once('.').map_or(qualified_name, |(_, name)| name)
}

impl Vm {
    pub fn new_module(&mut self, name: &str) -> Gc<Module> {
        let module = self.heap.alloc(Module { name: self.names.intern(name), globals: Namespace::default() });
        self.name_module(module);
        module
    }

    pub(super) fn name_module(&mut self, module: Gc<Module>) {
        let name = self.name_string(module.name);
        self.set_global(module, Name::NAME, name);
    }

    pub(super) fn set_global(&mut self, module: Gc<Module>, name: Name, value: Value) {
        module.edit(&mut self.heap).globals.variable(&mut self.heap, name).store(self, value);
    }

    pub fn define(&mut self, module: Gc<Module>, name: &str, value: Value) {
        let name = self.names.intern(name);
        self.set_global(module, name, value);
    }

    pub fn define_attribute(&mut self, class: Gc<Class>, name: &str, value: Value) {
        let name = self.names.intern(name);
        self.store_class_attribute(class, name, value);
    }

    pub(super) fn builtin(&mut self, (qualified_name, function): Row, is_method: bool) -> Value {
        self.heap.alloc(Builtin { qualified_name, function, is_method }).into()
    }

    pub fn define_functions(&mut self, module: Gc<Module>, table: &[Row]) {
        for &row in table {
            let function = self.builtin(row, false);
            self.define(module, short_name(row.0), function);
        }
    }

    fn define_each(&mut self, class: Gc<Class>, table: &[Row], attribute: fn(&mut Self, Row) -> Value) {
        for &row in table {
            let attribute = attribute(self, row);
            self.define_attribute(class, short_name(row.0), attribute);
        }
    }

    /// A method's receiver is its first argument: unchecked, maybe missing, maybe an instance of a subclass.
    pub fn define_methods(&mut self, class: Gc<Class>, table: &[Row]) {
        self.define_each(class, table, |vm, row| vm.builtin(row, true));
    }

    pub fn define_static_methods(&mut self, class: Gc<Class>, table: &[Row]) {
        self.define_each(class, table, |vm, row| vm.builtin(row, false));
    }

    pub fn define_class_methods(&mut self, class: Gc<Class>, table: &[Row]) {
        self.define_each(class, table, |vm, row| {
            let function = vm.builtin(row, false);
            vm.heap.alloc(ClassMethod { function }).into()
        });
    }

    pub fn define_getters(&mut self, class: Gc<Class>, table: &[Row]) {
        self.define_each(class, table, |vm, row| {
            let getter = vm.builtin(row, false);
            vm.heap.alloc(Property { getter, setter: Value::NONE, deleter: Value::NONE, doc: Value::NONE }).into()
        });
    }

    /// Makes attributes that `define_getters` has just defined writable.
    pub fn define_setters(&mut self, class: Gc<Class>, table: &[Row]) {
        for &row in table {
            let (name, setter) = (self.names.intern(short_name(row.0)), self.builtin(row, false));
            if let Some(property) = class.own_attribute(name).and_then(Value::cast::<Property>) {
                property.edit(&mut self.heap).setter = setter;
            }
        }
    }

    /// `constructor` makes an exact value from a call's arguments. If the class also has an `__init__` of its own, an
    /// instance of a subclass starts from a call with no arguments.
    pub fn define_constructor(&mut self, class: Gc<Class>, constructor: NativeFunction) {
        class.edit_plain().constructor = Some(constructor);
        self.define_static_methods(class, &[("__new__", super::model::new_builtin)]);
    }
}
