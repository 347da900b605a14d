//! Calls of Python functions: binding the parameters at compile time, then inlining the code or calling it.

use std::mem::offset_of;

use super::linkage::Argument;
use super::objects::field;
use super::registers::{Location, Moves, Source};
use super::{Step, Stop, Translator, of_kind};
use crate::bytecode::Code;
use crate::compiler::assembler::CALL;
use crate::compiler::blocks::Callee;
use crate::compiler::chunk::DraftCallee;
use crate::compiler::context::{Form, Frame, Id, Ids, Phase, Then};
use crate::compiler::entry::{ARGUMENT_REGISTERS, Convention};
use crate::compiler::helpers::Helper;
use crate::compiler::lir::{Alu, Cond, Lir, Reg, Src, Width};
use crate::heap::Gc;
use crate::lattice::Type;
use crate::name::Name;
use crate::object::{Function, Kind};
use crate::value::Value;

/// A site that has seen this many functions calls whichever it is given, by its generic entry.
const MOST_CALLEES: u8 = 4;
/// Sizes in bytecode instructions. A tiny function is inlined whatever the unit has grown to.
const TINY_FUNCTION: usize = 12;
const SMALL_FUNCTION: usize = 90;
const SMALL_LOOPING_FUNCTION: usize = 30;
const SMALL_RECURSIVE_FUNCTION: usize = 24;
const MOST_INLINED: u32 = 2500;
const DEEPEST_INLINING: usize = 7;

/// A call of a Python function.
#[derive(Clone, Copy)]
pub(super) struct Invocation<'a> {
    pub function: Id,
    /// Positional arguments, then the values of the keywords.
    pub arguments: &'a [Id],
    pub keywords: &'a [Name],
    pub then: Then,
}

impl Translator<'_> {
    /// Calls a method that takes only these arguments, for the instruction's result.
    pub(super) fn call_method(&mut self, function: Id, arguments: &[Id]) -> Step<Id> {
        self.invoke(Invocation { function, arguments, keywords: &[], then: Then::Store })
    }

    pub(super) fn invoke(&mut self, call: Invocation<'_>) -> Step<Id> {
        let Some(code) = self.callee_code(call.function)? else { return self.call_unknown(call) };
        let slots = self.bind(code, call)?;
        if code.is_generator {
            if call.then != Then::Store {
                return Err(Stop::Generic);
            }
            let words = [Argument::Word(code.value().bits()), Argument::Word(slots.len() as u64)];
            return self.call_helper(Helper::StartGenerator, &words, &slots, Then::Store, of_kind(Kind::Generator));
        }
        if !self.vm.compiler.admit(code) {
            return Err(Stop::Generic);
        }
        if self.should_inline(code) {
            Err(self.inline(code, &slots, call))
        } else {
            self.call_directly(code, &slots, call)
        }
    }

    /// The code of a function, guarded if it is not known; `None` once the site has seen too many.
    fn callee_code(&mut self, function: Id) -> Step<Option<Gc<Code>>> {
        let known = match self.cx[function].words().first() {
            Some(&code) => self.cx[code].constant().and_then(Value::cast::<Code>).ok_or(Stop::Generic).map(Some)?,
            None => self.cx[function].constant().and_then(Value::cast::<Function>).map(|function| function.code),
        };
        if known.is_some() || self.cx.attempt >= MOST_CALLEES {
            return Ok(known);
        }
        let code = self.sample(function)?.cast::<Function>().ok_or(Stop::Generic)?.code;
        let register = self.scoped(|this| this.register(function));
        self.emit(Lir::Constant(Reg::SCRATCH, code.value().bits()));
        self.emit(Lir::Alu(Alu::Cmp, Reg::SCRATCH, Src::Mem(field(register, offset_of!(Function, code)))));
        self.retry_if(Cond::NOT_EQUAL);
        Ok(Some(code))
    }

    /// The callee's first slots. Anything that would be an error, or puts a keyword in a dict, is left to the runtime.
    fn bind(&mut self, code: Gc<Code>, call: Invocation<'_>) -> Step<Ids> {
        let signature = &code.signature;
        let (positional, keyword_values) = call.arguments.split_at(call.arguments.len() - call.keywords.len());
        let (named, extra) = positional.split_at(positional.len().min(signature.positional.into()));
        if !extra.is_empty() && !signature.variadic {
            return Err(Stop::Generic);
        }
        let mut bound: smallvec::SmallVec<_, 8> = named.iter().copied().map(Some).collect();
        bound.resize(signature.names.len(), None);
        for (name, &value) in call.keywords.iter().zip(keyword_values) {
            let index = signature
                .names
                .iter()
                .position(|other| other == name)
                .filter(|&index| index >= signature.positional_only.into());
            if index.is_none_or(|index| bound[index].replace(value).is_some()) {
                return Err(Stop::Generic);
            }
        }
        let mut slots = Ids::from([call.function]);
        for (value, default) in bound.into_iter().zip(&signature.defaults) {
            slots.push(value.or_else(|| Some(self.function_item(call.function, (*default)?))).ok_or(Stop::Generic)?);
        }
        if signature.variadic {
            slots.push(self.tuple(extra)?);
        }
        if signature.variadic_keywords {
            slots.push(self.empty_dict()?);
        }
        Ok(slots)
    }

    fn should_inline(&self, code: Gc<Code>) -> bool {
        let (options, size) = (&self.vm.compiler.options, code.instructions.len());
        let largest = match self.cx.frames.iter().filter(|frame| frame.code == code).count() {
            0 if self.vm.compiler.unit(self.unit).inlined > MOST_INLINED => TINY_FUNCTION,
            0 if code.flow().has_loop => SMALL_LOOPING_FUNCTION,
            0 => SMALL_FUNCTION,
            1 if !code.flow().has_loop => SMALL_RECURSIVE_FUNCTION,
            _ => 0,
        };
        options.inline && options.max_versions > 0 && size <= largest && self.cx.frames.len() < DEEPEST_INLINING
    }

    /// Settles the calling frame, which keeps the instance if the callee is its `__init__`.
    fn begin_call(&mut self, call: Invocation<'_>) {
        self.commit_to_call(call.then);
        self.cx.top_mut().kept = (call.then == Then::Construct).then(|| call.arguments[0]);
    }

    fn inline(&mut self, code: Gc<Code>, passed: &[Id], call: Invocation<'_>) -> Stop {
        self.begin_call(call);
        self.vm.compiler.unit_mut(self.unit).inlined += code.instructions.len() as u32;
        self.vm.compiler.stats.inlined_calls += 1;
        let live = code.flow().live(0);
        let slot = |slot| {
            live.contains(slot).then(|| passed.get(slot).copied().unwrap_or_else(|| self.constant(Value::UNDEFINED)))
        };
        let slots = (0..code.slot_count.into()).map(slot).collect();
        self.cx.frames.push(Frame { forked: code.flow().has_loop, ..Frame::new(code, 0, slots) });
        self.go_to(0)
    }

    fn call_directly(&mut self, code: Gc<Code>, slots: &[Id], call: Invocation<'_>) -> Step<Id> {
        if slots.len() > ARGUMENT_REGISTERS.len() {
            return Err(Stop::Generic);
        }
        self.check_stack();
        let live = code.flow().live(0);
        let passed = || slots.iter().copied().enumerate().filter(|&(slot, _)| live.contains(slot));
        passed().try_for_each(|(_, id)| self.materialise(id))?;
        let mut types = vec![Type::EMPTY; slots.len()];
        passed().for_each(|(slot, id)| types[slot] = if slot == 0 { of_kind(Kind::Function) } else { self.cx[id].ty });
        let types = if self.vm.compiler.options.max_versions == 0 { &[][..] } else { &types };
        let entry = self.vm.compiler.entry_for(code, 0, Convention::Registers, types);

        let mut arguments = smallvec::SmallVec::<_, 8>::new();
        for (slot, id) in passed() {
            let wanted = self.vm.compiler.entry(entry);
            let (register, is_needed) = (wanted.register_of(slot), wanted.type_of(slot).singleton().is_none());
            if register.is_float() && self.cx[id].form != Form::Unboxed {
                let copy = self.copy(id);
                self.unbox(copy);
                arguments.push((register, copy));
            } else if is_needed {
                arguments.push((register, if register.is_float() { id } else { self.tagged(id)? }));
            }
        }
        self.pass_arguments(&arguments, call);
        let context = self.suspend_frame(u32::MAX, Phase::Returned);
        self.transfer(CALL, DraftCallee::Known(Callee::Entry(entry)), Some(context));
        if call.then != Then::Construct {
            self.cx.top_mut().kept = Some(self.constant(code.into()));
        }
        Err(self.receive(Type::DEFINED))
    }

    fn pass_arguments(&mut self, arguments: &[(Reg, Id)], call: Invocation<'_>) {
        self.begin_call(call);
        self.save_registers(u32::MAX);
        let source = |&(register, id): &(Reg, Id)| -> (Location, Source) { (Location::Reg(register), self.source(id)) };
        self.move_all(arguments.iter().map(source).collect::<Moves>());
    }

    /// Calls whatever function this is, if it is compiled and takes just these arguments.
    fn call_unknown(&mut self, call: Invocation<'_>) -> Step<Id> {
        if !call.keywords.is_empty() || call.arguments.len() >= ARGUMENT_REGISTERS.len() {
            return Err(Stop::Generic);
        }
        let code_of = |function| Lir::Load(Reg::SCRATCH, field(function, offset_of!(Function, code)));
        let function = self.scoped(|this| this.register(call.function));
        self.emit(code_of(function));
        self.emit(Lir::CompareMem(
            Width::Double,
            field(Reg::SCRATCH, offset_of!(Code, compiled.arity)),
            call.arguments.len() as i32,
        ));
        self.bail_if(Cond::NOT_EQUAL);
        self.check_stack();
        let slots = std::iter::once(&call.function).chain(call.arguments);
        let arguments = ARGUMENT_REGISTERS
            .into_iter()
            .zip(slots)
            .map(|(register, &id)| Ok((register, self.tagged(id)?)))
            .collect::<Step<Vec<_>>>()?;
        self.pass_arguments(&arguments, call);
        let context = self.suspend_frame(u32::MAX, Phase::Returned);
        self.emit(code_of(ARGUMENT_REGISTERS[0]));
        self.emit(Lir::CallMem(field(Reg::SCRATCH, offset_of!(Code, compiled.entry))));
        self.site(DraftCallee::Known(Callee::Indirect), Some(context));
        Err(self.receive(Type::DEFINED))
    }
}
