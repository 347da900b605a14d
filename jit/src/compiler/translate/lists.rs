//! Making, growing and shrinking lists, while keeping each one's shape true to what it holds.

use super::objects::{MOST_WORDS, field};
use super::sequences::{Element, ITEMS, LEN};
use super::{Step, Stop, Translator};
use crate::compiler::context::Id;
use crate::compiler::lir::{Alu, Cond, Lir, Mem, Reg, Src};
use crate::compiler::traps::Trap;
use crate::heap::{GcVec, Header};
use crate::lattice::Type;
use crate::object::{Kind, ShapeId};
use crate::value::Value;

const CAPACITY: usize = GcVec::<Value>::CAPACITY_OFFSET;

impl Translator<'_> {
    /// A value as it is to be stored in a list of an exact shape, and the shape that the list must then have.
    pub(super) fn admit(&mut self, shape: ShapeId, value: Id) -> Step<(Id, ShapeId)> {
        let mut wider = ShapeId::MIXED_LIST;
        if shape != wider {
            let ty = self.peek(value)?;
            wider = shape.holding(ty);
            // A mixed list may hold anything, so only a narrower one needs the test.
            if wider != ShapeId::MIXED_LIST {
                self.expect(value, ty);
            }
        }
        Ok((self.tagged_for(value, wider.element_type())?, wider))
    }

    pub(super) fn reshape_list(&mut self, list: Id, shape: ShapeId) -> Step {
        if shape != self.cx[list].ty.shape() {
            self.vm.destabilise(self.cx[list].ty.shape());
            self.check_alive()?;
            self.scoped(|this| this.change_shape(list, shape));
        }
        Ok(())
    }

    pub(super) fn append(&mut self, list: Id, item: Id) -> Step<Id> {
        self.classify_fully(list)?;
        let (item, shape) = self.admit(self.cx[list].ty.shape(), item)?;
        self.reshape_list(list, shape)?;
        let (base, len, items) = (self.register(list), self.temporary(), self.temporary());
        self.emit(Lir::Load(len, field(base, LEN)));
        self.emit(Lir::Alu(Alu::Cmp, len, Src::Mem(field(base, CAPACITY))));
        self.slow_path(Cond::ABOVE_EQUAL, |this| {
            this.emit(Lir::Move(Reg::SCRATCH, base));
            this.call_trap(Trap::GrowList);
        });
        self.barrier(list, item);
        self.emit(Lir::Load(items, field(base, ITEMS)));
        self.store(Mem::indexed(items, len, 4, 0), item);
        self.emit(Lir::Alu(Alu::Add, len, Src::Imm(2)));
        self.emit(Lir::Store(field(base, LEN), len));
        self.heap_changed = true;
        Ok(self.none())
    }

    /// `list.pop()`
    pub(super) fn pop_last(&mut self, list: Id) -> Step<Id> {
        self.classify_sequence(list)?;
        let last = self.constant(Value::int(-1));
        let index = self.check_index(list, Element::Value, last)?;
        let item = self.item_at(list, index);
        self.set_word(list, LEN / 8, index);
        Ok(item)
    }

    pub(super) fn build_list(&mut self, items: &[Id]) -> Step<Id> {
        if items.len() > MOST_WORDS {
            return Err(Stop::Generic);
        }
        let mut shape = ShapeId::EMPTY_LIST;
        for &item in items {
            if shape != ShapeId::MIXED_LIST {
                shape = shape.holding(self.peek(item)?);
            }
        }
        let stored = items.iter().map(|&item| Ok(Some(self.admit(shape, item)?.0))).collect::<Step<Vec<_>>>()?;
        let len = Some(self.constant(Value::size(items.len())));
        let storage =
            (!items.is_empty()).then(|| self.allocate(Header::new(Kind::Blob, ShapeId::of(Kind::Blob), 0), &stored));
        // Without storage, the pointer need only be aligned and not null.
        let dangling = Some(self.constant(Value::from_bits(size_of::<Value>() as u64)));
        let list = self.allocate(Header::new(Kind::List, shape, 0), &[len, dangling, len]);
        if let Some(storage) = storage {
            self.emit(Lir::Lea(storage, field(storage, 0)));
            self.emit(Lir::Store(field(list, ITEMS), storage));
        }
        let id = self.define(list, Type::object(shape));
        self.cx[id].unwatched = true;
        Ok(id)
    }
}
