//! Type tests, and the facts that they and the runtime's assumptions establish.

use std::mem::offset_of;

use super::objects::header_field;
use super::{Step, Stop, Translator};
use crate::compiler::context::{Form, Id};
use crate::compiler::invalidate::Assumption;
use crate::compiler::lir::{Alu, Cond, Lir, Mem, Reg, Src, Width};
use crate::heap::{Gc, Header};
use crate::lattice::Type;
use crate::object::{Class, Kind, ShapeId};
use crate::value::Value;
use crate::vm::Vm;

/// Whether an object of this shape can come to have another.
fn can_change(shape: ShapeId) -> bool {
    shape.kind() == Some(Kind::Instance)
        || [ShapeId::EMPTY_LIST, ShapeId::INT_LIST, ShapeId::FLOAT_LIST].contains(&shape)
}

/// Whether all values of the type have the same class and representation.
fn is_exact(ty: Type) -> bool {
    [Type::INT, Type::FLOAT, Type::NONE, Type::BOOL, Type::TRUE, Type::FALSE, Type::UNDEFINED].contains(&ty)
        || (ty.is(Type::OBJECT) && ty.shape() != ShapeId::ANY)
}

impl Translator<'_> {
    /// The value that a datum has in the waiting run.
    pub(super) fn sample(&self, id: Id) -> Step<Value> {
        let may_be_stale =
            |value: &Value| self.heap_changed && value.header().is_some_and(|header| can_change(header.shape));
        let missing = if self.progressed { Stop::Defer } else { Stop::Generic };
        self.cx[id].sample.filter(|value| !may_be_stale(value)).ok_or(missing)
    }

    /// Gives a datum that was just read from an object the sample that the object's own sample holds.
    pub(super) fn derive_sample(&mut self, id: Id, from: Id, read: impl FnOnce(Value) -> Option<Value>) -> Id {
        if self.cx[id].form == Form::Tagged && !self.heap_changed {
            self.cx[id].sample =
                self.cx[from].sample.and_then(read).filter(|&value| Type::of(value).is(self.cx[id].ty));
        }
        id
    }

    /// Records that a datum is of a type.
    pub(super) fn refine(&mut self, id: Id, ty: Type) {
        let datum = &mut self.cx[id];
        let refined = datum.ty.meet(ty);
        if refined == Type::EMPTY || datum.form == Form::Unboxed {
            return;
        }
        datum.ty = refined;
        if let Some(value) = refined.singleton().filter(|_| datum.form == Form::Tagged) {
            self.make_constant(id, value);
        }
    }

    fn make_constant(&mut self, id: Id, value: Value) {
        self.release(id);
        self.keep(value);
        let datum = &mut self.cx[id];
        (datum.form, datum.home, datum.sample, datum.unwatched) = (Form::Constant(value), None, Some(value), false);
    }

    /// The exact type that a datum has in the waiting run, without testing it. All lists count as one type.
    pub(super) fn peek(&self, id: Id) -> Step<Type> {
        let known = self.cx[id].ty;
        let ty = if is_exact(known) { known } else { Type::of(self.sample(id)?) };
        Ok(match ty {
            _ if ty.is(known) && ty.shape().is_list() => Type::object(ShapeId::LIST),
            Type::TRUE | Type::FALSE if Type::BOOL.is(known) => Type::BOOL,
            _ if ty.is(known) => ty,
            // The sample's shape is from before a change that this chunk makes.
            _ => return Err(if self.progressed { Stop::Defer } else { Stop::Generic }),
        })
    }

    /// Makes a datum's type exact, by a test if need be. All lists count as one type.
    pub(super) fn classify(&mut self, id: Id) -> Step<Type> {
        let ty = self.peek(id)?;
        self.expect(id, ty);
        Ok(ty)
    }

    /// The same, but a list's shape, which says what it holds, is made exact too.
    pub(super) fn classify_fully(&mut self, id: Id) -> Step<Type> {
        let mut ty = self.peek(id)?;
        if ty.shape() == ShapeId::LIST {
            let known = self.cx[id].ty;
            ty = if known.shape().is_list() && known.shape() != ShapeId::LIST {
                Type::object(known.shape())
            } else {
                Type::of(self.sample(id)?)
            };
        }
        self.expect(id, ty);
        Ok(ty)
    }

    /// Makes a datum's type known well enough to store it in a place of this type, or to widen that.
    pub(super) fn classify_for(&mut self, id: Id, place: Type) -> Step {
        let place = self.vm.shapes.trusted(place);
        if self.cx[id].ty.is(place) {
            Ok(())
        } else if place.shape() == ShapeId::LIST {
            self.classify(id).map(drop)
        } else {
            self.classify_fully(id).map(drop)
        }
    }

    /// Guards that a datum is of an exact type.
    pub(super) fn expect(&mut self, id: Id, ty: Type) {
        let known = self.cx[id].ty;
        if known.is(ty) {
            return;
        }
        self.count_type_test();
        self.scoped(|this| {
            let register = this.register(id);
            if ty.may_be_object() {
                this.expect_object(id, register, ty.shape());
            } else {
                this.test_immediate(register, ty);
                this.retry_without(id, ty);
            }
        });
        self.refine(id, ty);
    }

    fn count_type_test(&mut self) {
        self.vm.compiler.stats.type_tests += 1;
        if self.vm.compiler.options.count_type_tests {
            self.emit(Lir::AddMem(Mem::vm(offset_of!(Vm, compiler.type_tests_executed)), 1));
        }
    }

    /// Sets the zero flag if the value is of this immediate type.
    fn test_immediate(&mut self, register: Reg, ty: Type) {
        match (ty, ty.singleton()) {
            (_, Some(value)) => self.emit(Lir::Alu(Alu::Cmp, register, Src::Imm(value.bits() as i32))),
            (Type::INT, _) => self.emit(Lir::TestLowByte(register, 1)),
            (Type::FLOAT, _) => self.test_tag(register, Value::FLOAT_TAG, 3),
            _ => {
                self.emit(Lir::Move(Reg::SCRATCH, register));
                self.emit(Lir::Alu(Alu::Or, Reg::SCRATCH, Src::Imm((Value::TRUE.bits() ^ Value::FALSE.bits()) as i32)));
                self.emit(Lir::Alu(Alu::Cmp, Reg::SCRATCH, Src::Imm(Value::TRUE.bits() as i32)));
            }
        }
    }

    fn test_tag(&mut self, register: Reg, tag: u64, mask: u8) {
        self.emit(Lir::Lea(Reg::SCRATCH, Mem::at(register, -(tag as i32))));
        self.emit(Lir::TestLowByte(Reg::SCRATCH, mask));
    }

    /// Retries unless the zero flag is set, knowing there that the datum is not of this immediate type.
    fn retry_without(&mut self, id: Id, ty: Type) {
        let known = self.cx[id].ty;
        self.cx[id].ty = known.without(ty);
        self.retry_if(Cond::NOT_EQUAL);
        self.cx[id].ty = known;
    }

    fn expect_object(&mut self, id: Id, register: Reg, shape: ShapeId) {
        let known = self.cx[id].ty;
        let immediates = Type::from_parts(known.mask() & !Type::OBJECT.mask(), ShapeId::ANY);
        if let Some(value) = immediates.singleton() {
            self.emit(Lir::Alu(Alu::Cmp, register, Src::Imm(value.bits() as i32)));
            self.retry_if(Cond::EQUAL);
        } else if immediates != Type::EMPTY {
            self.test_tag(register, Value::OBJECT_TAG, 7);
            self.retry_if(Cond::NOT_EQUAL);
        }
        self.refine(id, Type::OBJECT);
        if known.shape().is(shape) {
            return;
        }
        self.emit(match shape {
            ShapeId::LIST => {
                Lir::CompareMem(Width::Byte, header_field(register, offset_of!(Header, kind)), Kind::List as i32)
            }
            _ => Lir::CompareMem(Width::Double, header_field(register, offset_of!(Header, shape)), shape.0 as i32),
        });
        self.retry_if(Cond::NOT_EQUAL);
    }

    /// Guards that a datum is the very object that it is in the waiting run, which makes it a constant.
    pub(super) fn pin(&mut self, id: Id) -> Step<Value> {
        if let Some(value) = self.cx[id].constant() {
            return Ok(value);
        }
        let value = self.sample(id)?;
        self.compare_with(id, value);
        self.retry_if(Cond::NOT_EQUAL);
        self.make_constant(id, value);
        self.cx[id].ty = self.trust(Type::of(value));
        Ok(value)
    }

    /// Compares a tagged datum with a constant.
    pub(super) fn compare_with(&mut self, id: Id, value: Value) {
        self.scoped(|this| {
            let constant = this.constant(value);
            let (left, right) = (this.register(id), this.operand(constant));
            this.emit(Lir::Alu(Alu::Cmp, left, right));
        });
    }

    /// What can be relied on, from now until the unit dies, of a type that was true at some time.
    pub(super) fn trust(&mut self, recorded: Type) -> Type {
        let trusted = self.vm.shapes.trusted(recorded);
        if can_change(trusted.shape()) {
            self.assume(Assumption::StableShape(trusted.shape()));
        }
        trusted
    }

    /// For when other code runs, which may change the shape of any object that it can reach.
    pub(super) fn distrust_shapes(&mut self) {
        for id in self.cx.ids() {
            if !self.cx[id].is_virtual() && can_change(self.cx[id].ty.shape()) {
                self.cx[id].ty = self.trust(self.cx[id].ty);
            }
        }
    }

    /// Emits an object's change of shape. The old shape must have been destabilised.
    pub(super) fn change_shape(&mut self, id: Id, shape: ShapeId) {
        let (old, register) = (self.cx[id].ty.shape(), self.register(id));
        self.emit(Lir::StoreImm(Width::Double, header_field(register, offset_of!(Header, shape)), shape.0 as i32));
        for datum in self.cx.data.iter_mut().filter(|datum| !datum.is_virtual() && datum.ty.shape() == old) {
            datum.ty = datum.ty.with_shape(old.family());
        }
        self.cx[id].ty = Type::object(shape);
    }

    /// The class of the values of an exact type. Classes have none here, as theirs does not follow from the shape.
    pub(super) fn class_of(&self, ty: Type) -> Step<Gc<Class>> {
        let classes = &self.vm.classes;
        match ty {
            Type::INT => Ok(classes.int),
            Type::FLOAT => Ok(classes.float),
            Type::NONE => Ok(classes.none),
            Type::BOOL | Type::TRUE | Type::FALSE => Ok(classes.bool),
            _ if ty.shape().kind().is_none_or(|kind| kind == Kind::Class) => Err(Stop::Generic),
            _ => self.vm.shapes[ty.shape()].class.ok_or(Stop::Generic),
        }
    }

    /// With versioning off, nothing that one instruction learns reaches the next.
    pub(super) fn forget_types(&mut self) {
        for id in self.cx.ids() {
            if self.cx[id].form == Form::Unboxed {
                self.box_in_place(id);
            }
            if self.cx[id].form == Form::Tagged {
                self.cx[id].ty = Type::ANY;
            }
        }
    }
}
