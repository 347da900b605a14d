//! Calls: choosing, by the callee, between a Python function, a builtin and making an instance. Also making functions.

use super::intrinsics::{made_by, result_of};
use super::invocations::Invocation;
use super::{Step, Stop, Translator, of_kind};
use crate::bytecode::Code;
use crate::compiler::context::{Id, Then};
use crate::compiler::invalidate::Assumption;
use crate::heap::Gc;
use crate::lattice::Type;
use crate::name::Name;
use crate::object::{Builtin, Class, Kind, ShapeId};

impl Translator<'_> {
    pub(super) fn make_function(&mut self, code: Gc<Code>, tail: &[Id]) -> Step<Id> {
        let head = [self.constant(code.into()), self.none()];
        self.new_object(ShapeId::of(Kind::Function), tail.len() as u16, &[&head, tail].concat())
    }

    /// A cell, captured value or default of a function.
    pub(super) fn function_item(&mut self, function: Id, index: u16) -> Id {
        self.refine(function, of_kind(Kind::Function));
        self.fixed_word(function, 2 + usize::from(index), Type::DEFINED)
    }

    pub(super) fn call(&mut self, callee: Id, arguments: &[Id], keywords: &[Name]) -> Step<Id> {
        let ty = self.classify(callee)?;
        match self.kind(callee) {
            Some(Kind::Function) => {
                self.invoke(Invocation { function: callee, arguments, keywords, then: Then::Store })
            }
            Some(Kind::BoundMethod) => {
                let (function, receiver) =
                    (self.fixed_word(callee, 0, Type::OBJECT), self.fixed_word(callee, 1, Type::DEFINED));
                if !matches!(self.peek(function)?.shape().kind(), Some(Kind::Function | Kind::Builtin)) {
                    return Err(Stop::Generic);
                }
                self.call(function, &[&[receiver], arguments].concat(), keywords)
            }
            Some(Kind::Builtin) if keywords.is_empty() => {
                let builtin = self.pin(callee)?.cast::<Builtin>().ok_or(Stop::Generic)?;
                match self.intrinsic(builtin, arguments) {
                    Err(Stop::Generic) => {
                        let receiver = arguments.first().and_then(|&receiver| self.kind(receiver));
                        self.call_native(builtin.function, arguments, result_of(builtin.qualified_name, receiver))
                    }
                    inlined => inlined,
                }
            }
            Some(Kind::Class) => {
                let class = self.pin(callee)?.cast::<Class>().ok_or(Stop::Generic)?;
                if !class.is_builtin {
                    self.construct(class, arguments, keywords)
                } else if keywords.is_empty() {
                    match (self.convert(class, arguments), made_by(&class.qualified_name).zip(class.constructor)) {
                        (Err(Stop::Generic), Some((result, constructor))) => {
                            self.call_native(constructor, arguments, result)
                        }
                        (converted, _) => converted,
                    }
                } else {
                    Err(Stop::Generic)
                }
            }
            Some(Kind::Instance) => {
                let function = self.python_method(self.class_of(ty)?, Name::CALL)?.ok_or(Stop::Generic)?;
                self.invoke(Invocation {
                    function,
                    arguments: &[&[callee], arguments].concat(),
                    keywords,
                    then: Then::Store,
                })
            }
            _ => Err(Stop::Generic),
        }
    }

    fn construct(&mut self, class: Gc<Class>, arguments: &[Id], keywords: &[Name]) -> Step<Id> {
        self.assume(Assumption::RootShape(class));
        if let Some(metaclass) = class.metaclass
            && let Some(function) = self.python_method(metaclass, Name::CALL)?
        {
            let class = self.constant(class.into());
            return self.invoke(Invocation {
                function,
                arguments: &[&[class], arguments].concat(),
                keywords,
                then: Then::Store,
            });
        }
        if !class.instantiable_inline() || !self.inherits_from_object(class, Name::NEW)? {
            return Err(Stop::Generic);
        }
        let initialiser = self.python_method(class, Name::INIT)?;
        if initialiser.is_none() && !(arguments.is_empty() && self.inherits_from_object(class, Name::INIT)?) {
            return Err(Stop::Generic);
        }
        let instance = self.new_object(class.root_shape, self.vm.shapes[class.root_shape].capacity + 1, &[])?;
        let Some(function) = initialiser else { return Ok(instance) };
        self.invoke(Invocation {
            function,
            arguments: &[&[instance], arguments].concat(),
            keywords,
            then: Then::Construct,
        })
    }
}
