//! Subscripts: choosing, by the container and the key, between indexing, slicing, a dict and a method.

use super::{Step, Stop, Translator};
use crate::bytecode::BinaryOp;
use crate::compiler::context::{Id, Ids};
use crate::compiler::helpers::Helper;
use crate::compiler::lir::{Alu, Cond, Lir, Src};
use crate::lattice::Type;
use crate::name::Name;
use crate::object::{Dict, Kind, ShapeId};
use crate::value::Value;

impl Translator<'_> {
    fn is_index(&self, key: Id) -> Step<bool> {
        Ok(self.peek(key)?.is(Type::INT.join(Type::BOOL)))
    }

    pub(super) fn get_item(&mut self, container: Id, key: Id) -> Step<Id> {
        if let Some(method) = self.instance_method(container, Name::GETITEM)? {
            return self.call_method(method, &[container, key]);
        }
        let (outer, container) = (container, self.unwrapped(container, None)?);
        match self.peek(container)?.shape().kind() {
            Some(Kind::Dict) if outer != container => {
                self.call_on(Helper::DictSubclassItem, &[container, key, outer], &[], Type::DEFINED)
            }
            Some(Kind::Dict) => {
                self.classify(container)?;
                self.call_on(Helper::DictItem, &[container, key], &[], Type::DEFINED)
            }
            Some(Kind::List | Kind::Tuple | Kind::Bytes | Kind::ByteArray | Kind::Array | Kind::Str)
                if self.is_index(key)? =>
            {
                self.index(container, key)
            }
            Some(Kind::Range) if self.peek(key)? == Type::INT => self.range_item(container, key),
            Some(Kind::List) => {
                let parts = self.slice_parts(key)?;
                self.classify(container)?;
                // The slice has the list's shape, and nothing can reach it to change that.
                self.call_on(Helper::SliceList, &[container], &parts, self.cx[container].ty)
            }
            _ => Err(Stop::Generic),
        }
    }

    pub(super) fn set_item(&mut self, container: Id, key: Id, value: Id) -> Step<Id> {
        if let Some(method) = self.instance_method(container, Name::SETITEM)? {
            return self.call_method(method, &[container, key, value]);
        }
        let container = self.unwrapped(container, None)?;
        match self.peek(container)?.shape().kind() {
            Some(Kind::Dict) => {
                self.classify(container)?;
                self.call_on(Helper::SetDictItem, &[container, key, value], &[], Type::NONE)
            }
            Some(Kind::List | Kind::ByteArray | Kind::Array) if self.is_index(key)? => {
                self.set_index(container, key, value)
            }
            Some(Kind::List) if self.peek(value)?.shape() == ShapeId::LIST => {
                let parts = self.slice_parts(key)?;
                let (old, new) = (self.classify_fully(container)?.shape(), self.classify_fully(value)?.shape());
                if old.holding(new.element_type()) != old {
                    return Err(Stop::Generic);
                }
                self.call_on(Helper::SetListSlice, &[container, value], &parts, Type::NONE)
            }
            _ => Err(Stop::Generic),
        }
    }

    /// A dict stays virtual only while it is empty, which is what most `**keywords` are.
    pub(super) fn empty_dict(&mut self) -> Step<Id> {
        let words = Dict::EMPTY_WORDS.map(|bits| self.constant(Value::from_bits(bits)));
        self.record(Kind::Dict, &words)
    }

    pub(super) fn is_empty_dict(&self, id: Id) -> bool {
        self.cx[id].is_virtual() && self.kind(id) == Some(Kind::Dict)
    }

    /// The parts of a slice that is written in place, if they are ints or `None` and the step is a fit constant.
    fn slice_parts(&mut self, key: Id) -> Step<Ids> {
        let parts = Ids::from(self.cx[key].words());
        let has_step = |this: &Self| {
            this.cx[parts[2]].ty == Type::NONE || this.int_constant(parts[2]).is_some_and(|step| step != 0)
        };
        if self.kind(key) != Some(Kind::Slice) || parts.is_empty() || !has_step(self) {
            return Err(Stop::Generic);
        }
        for &part in &parts {
            if !matches!(self.classify(part)?, Type::INT | Type::NONE) {
                return Err(Stop::Generic);
            }
        }
        Ok(parts)
    }

    /// An item, counted from the start, of a range with a step of one.
    fn range_item(&mut self, range: Id, index: Id) -> Step<Id> {
        self.classify(range)?;
        self.classify(index)?;
        let [start, stop, step] = [0, 1, 2].map(|word| self.fixed_word(range, word, Type::INT));
        self.compare_with(step, Value::int(1));
        self.bail_if(Cond::NOT_EQUAL);
        let position = self.register(index);
        self.emit(Lir::Test(position, position));
        self.bail_if(Cond::SIGN);
        let item = self.int_binary(BinaryOp::Add, start, index)?;
        let (register, limit) = (self.register(item), self.register(stop));
        self.emit(Lir::Alu(Alu::Cmp, register, Src::Reg(limit)));
        self.bail_if(Cond::GREATER_EQUAL);
        Ok(item)
    }
}
