//! Register allocation, in the same pass as everything else: take a free register or spill the least recently used.
//!
//! A register that a step asks for stays locked until the instruction ends or `scoped` releases it. Nothing here
//! touches the flags, so a register may be taken between a comparison and its use.

use smallvec::SmallVec;

use super::{Step, Translator};
use crate::compiler::context::{Context, Datum, Form, Home, Id, Phase};
use crate::compiler::lir::{Lir, Mem, Reg, Src, Width};
use crate::lattice::Type;
use crate::value::Value;

/// In the order of preference: first those that helpers preserve, last those that calls and division want.
const GENERAL: [Reg; 12] = [
    Reg::RBX,
    Reg::R12,
    Reg::R13,
    Reg::R14,
    Reg::RCX,
    Reg::RSI,
    Reg::RDI,
    Reg::R8,
    Reg::R9,
    Reg::R10,
    Reg::RDX,
    Reg::RAX,
];
const FLOATS: [Reg; 15] = {
    let (mut all, mut number) = ([Reg::xmm(0); 15], 0);
    while number < 15 {
        all[number] = Reg::xmm(number as u8);
        number += 1;
    }
    all
};
/// The native frame grows by this many words at a time.
const FRAME_STEP: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Location {
    Reg(Reg),
    Home(Home),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    At(Location),
    Bits(u64),
}

pub(super) type Moves = SmallVec<(Location, Source), 16>;

pub(super) const fn home_address(home: Home) -> Mem {
    Mem::at(Reg::RBP, home.offset())
}

impl Translator<'_> {
    pub(super) fn add(&mut self, datum: Datum) -> Id {
        self.owned |= datum.register.map_or(0, Reg::bit);
        self.clock += 1;
        self.is_littered |= datum.constant().is_none();
        let datum = Datum { used_at: self.clock, ..datum };
        match self.free_ids.pop() {
            Some(id) => {
                self.cx[id] = datum;
                id
            }
            None => self.cx.push(datum),
        }
    }

    /// A new datum for what a register now holds: an unboxed float, or a tagged value of a type.
    pub(super) fn define(&mut self, register: Reg, ty: Type) -> Id {
        if let Some(value) = ty.singleton() {
            return self.constant(value);
        }
        let form = if register.is_float() { Form::Unboxed } else { Form::Tagged };
        self.add(Datum { register: Some(register), ..Datum::new(form, ty) })
    }

    /// Forgets dead slots, and sweeps if that or the last instruction may have left a register or home unused.
    pub(super) fn tidy(&mut self) {
        self.locked = 0;
        self.drop_dead_slots();
        if self.is_littered || self.free_ids.is_empty() && self.cx.data.len() % 32 < 4 {
            self.sweep();
        }
    }

    fn drop_dead_slots(&mut self) {
        if !matches!(self.cx.phase, Phase::Arriving | Phase::Executing) {
            return;
        }
        let Context { frames, data, .. } = &mut self.cx;
        let Some(frame) = frames.last_mut() else { return };
        let live = frame.code.flow().live(frame.pc);
        for (slot, held) in frame.slots.iter_mut().enumerate() {
            if let Some(id) = held.take_if(|_| !live.contains(slot)) {
                self.is_littered |= data[id.index()].constant().is_none();
            }
        }
    }

    /// Frees every datum that nothing holds.
    pub(super) fn sweep(&mut self) {
        self.drop_dead_slots();
        self.is_littered = false;
        let reached = self.cx.reachable();
        (self.owned, self.locked) = (0, 0);
        self.homes_in_use.clear();
        self.free_ids.clear();
        for id in self.cx.ids() {
            let datum = &mut self.cx[id];
            if !reached[id.index()] {
                (datum.form, datum.ty, datum.register, datum.home) =
                    (Form::Constant(Value::UNDEFINED), Type::UNDEFINED, None, None);
                self.free_ids.push(id);
                continue;
            }
            self.owned |= datum.register.map_or(0, Reg::bit);
            if let Some(Home(home)) = datum.home {
                self.homes_in_use.resize(self.homes_in_use.len().max(home as usize + 1), false);
                self.homes_in_use[home as usize] = true;
            }
        }
    }

    /// Runs a step, and releases the registers that it locked.
    pub(super) fn scoped<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        let locked = self.locked;
        let result = step(self);
        self.locked = locked;
        result
    }

    fn class(float: bool) -> &'static [Reg] {
        if float { &FLOATS } else { &GENERAL }
    }

    pub(super) fn free_registers(&self, float: bool) -> impl Iterator<Item = Reg> + use<> {
        let taken = self.owned | self.locked;
        Self::class(float).iter().copied().filter(move |reg| taken & reg.bit() == 0)
    }

    fn take(&mut self, float: bool) -> Reg {
        let register = self.free_registers(float).next().unwrap_or_else(|| {
            let can_go = |reg: Reg| reg.is_float() == float && self.locked & reg.bit() == 0;
            let candidates =
                self.cx.ids().filter_map(|id| Some((id, self.cx[id].register.filter(|&reg| can_go(reg))?)));
            let (id, register) =
                candidates.min_by_key(|&(id, _)| self.cx[id].used_at).expect("no step locks every register");
            self.evict(id);
            register
        });
        self.locked |= register.bit();
        register
    }

    pub(super) fn temporary(&mut self) -> Reg {
        self.take(false)
    }

    pub(super) fn float_temporary(&mut self) -> Reg {
        self.take(true)
    }

    /// Empties particular general registers and locks them. No other may be locked.
    pub(super) fn claim(&mut self, registers: &[Reg]) {
        self.locked = registers.iter().map(|reg| reg.bit()).sum();
        for id in self.cx.ids() {
            let Some(from) = self.cx[id].register.filter(|reg| registers.contains(reg)) else { continue };
            match self.free_registers(false).next() {
                Some(to) => {
                    self.emit(Lir::Move(to, from));
                    self.cx[id].register = Some(to);
                    self.owned ^= from.bit() | to.bit();
                }
                None => self.evict(id),
            }
        }
    }

    /// Makes sure that a datum in a register has a copy in the frame.
    pub(super) fn spill(&mut self, id: Id) {
        if let (Some(register), None) = (self.cx[id].register, self.cx[id].home) {
            let index = self.homes_in_use.iter().position(|used| !used).unwrap_or(self.homes_in_use.len());
            self.homes_in_use.resize(self.homes_in_use.len().max(index + 1), false);
            self.homes_in_use[index] = true;
            self.grow_frame(index as u32 + 1);
            self.emit(Lir::Store(home_address(Home(index as u32)), register));
            self.cx[id].home = Some(Home(index as u32));
        }
    }

    pub(super) fn evict(&mut self, id: Id) {
        self.spill(id);
        self.release(id);
    }

    /// Takes a datum out of its register without saving it.
    pub(super) fn release(&mut self, id: Id) {
        self.owned &= !self.cx[id].register.take().map_or(0, Reg::bit);
    }

    pub(super) fn grow_frame(&mut self, words: u32) {
        if words > self.cx.stack_words {
            self.resize_frame(words.next_multiple_of(FRAME_STEP));
        }
    }

    pub(super) fn resize_frame(&mut self, words: u32) {
        if std::mem::replace(&mut self.cx.stack_words, words) != words {
            self.emit(Lir::Lea(Reg::RSP, Mem::at(Reg::RBP, -8 * words as i32)));
        }
    }

    /// Brings a tagged or unboxed datum into a register of its class, and locks that.
    pub(super) fn load(&mut self, id: Id) -> Reg {
        self.clock += 1;
        self.cx[id].used_at = self.clock;
        let register = self.cx[id].register.unwrap_or_else(|| {
            let register = self.take(self.cx[id].form == Form::Unboxed);
            let home = self.cx[id].home.expect("a datum is in a register or a home");
            self.emit(Lir::Load(register, home_address(home)));
            self.cx[id].register = Some(register);
            self.owned |= register.bit();
            register
        });
        self.locked |= register.bit();
        register
    }

    /// A register, not to be written, with the tagged value of a constant or tagged datum.
    pub(super) fn register(&mut self, id: Id) -> Reg {
        let Some(value) = self.cx[id].constant() else {
            debug_assert_eq!(self.cx[id].form, Form::Tagged);
            return self.load(id);
        };
        let register = self.temporary();
        self.emit(Lir::Constant(register, value.bits()));
        register
    }

    /// The same for any datum, which may take boxing or allocating it.
    pub(super) fn value_register(&mut self, id: Id) -> Step<Reg> {
        let id = self.tagged(id)?;
        Ok(self.register(id))
    }

    /// A constant or tagged datum as an instruction's second operand.
    pub(super) fn operand(&mut self, id: Id) -> Src {
        match self.cx[id].constant().map(|value| i32::try_from(value.bits() as i64)) {
            Some(Ok(immediate)) => Src::Imm(immediate),
            _ => Src::Reg(self.register(id)),
        }
    }

    /// Where a datum's bits are: tagged, or for an unboxed float, raw.
    pub(super) fn source(&self, id: Id) -> Source {
        let datum = &self.cx[id];
        match (datum.constant(), datum.register, datum.home) {
            (Some(value), ..) => Source::Bits(value.bits()),
            (_, Some(register), _) => Source::At(Location::Reg(register)),
            (.., Some(home)) => Source::At(Location::Home(home)),
            _ => unreachable!("a virtual object has no bits"),
        }
    }

    /// Stores a constant or tagged datum without taking a register. The address may not use the scratch register.
    pub(super) fn store(&mut self, to: Mem, id: Id) {
        self.store_source(to, self.source(id));
    }

    pub(super) fn store_source(&mut self, to: Mem, source: Source) {
        let register = match source {
            Source::At(Location::Reg(register)) => register,
            Source::At(Location::Home(home)) => {
                self.emit(Lir::Load(Reg::FLOAT_SCRATCH, home_address(home)));
                Reg::FLOAT_SCRATCH
            }
            Source::Bits(bits) => match i32::try_from(bits as i64) {
                Ok(immediate) => return self.emit(Lir::StoreImm(Width::Quad, to, immediate)),
                Err(_) => {
                    self.emit(Lir::Constant(Reg::SCRATCH, bits));
                    Reg::SCRATCH
                }
            },
        };
        self.emit(Lir::Store(to, register));
    }

    pub(super) fn move_to(&mut self, to: Location, source: Source) {
        match (to, source) {
            (Location::Home(home), _) => self.store_source(home_address(home), source),
            (Location::Reg(to), Source::At(Location::Reg(from))) => self.emit(Lir::Move(to, from)),
            (Location::Reg(to), Source::At(Location::Home(home))) => self.emit(Lir::Load(to, home_address(home))),
            (Location::Reg(to), Source::Bits(bits)) if to.is_float() => {
                self.emit(Lir::Constant(Reg::SCRATCH, bits));
                self.emit(Lir::Move(to, Reg::SCRATCH));
            }
            (Location::Reg(to), Source::Bits(bits)) => self.emit(Lir::Constant(to, bits)),
        }
    }

    /// Does the moves as if all at once. The context is not updated.
    pub(super) fn move_all(&mut self, mut moves: Moves) {
        moves.retain(|&(to, source)| source != Source::At(to));
        // Constants go last, since they need the scratch register, which a cycle may be holding.
        let (constants, mut pending): (Moves, Moves) =
            moves.into_iter().partition(|(_, source)| matches!(source, Source::Bits(_)));
        while let Some(&(first, _)) = pending.first() {
            let is_read = |location| pending.iter().any(|&(_, source)| source == Source::At(location));
            if let Some(ready) = pending.iter().position(|&(to, _)| !is_read(to)) {
                let (to, source) = pending.remove(ready);
                self.move_to(to, source);
            } else {
                let scratch = Location::Reg(Reg::SCRATCH);
                self.move_to(scratch, Source::At(first));
                pending
                    .iter_mut()
                    .filter(|(_, source)| *source == Source::At(first))
                    .for_each(|(_, source)| *source = Source::At(scratch));
            }
        }
        constants.into_iter().for_each(|(to, source)| self.move_to(to, source));
    }

    /// A new datum with the same value, in a register of its own. It must not be virtual.
    pub(super) fn copy(&mut self, id: Id) -> Id {
        self.scoped(|this| {
            let float = this.cx[id].constant().and_then(Value::as_small_float);
            this.locked |= this.cx[id].register.map_or(0, Reg::bit);
            let register = this.take(float.is_some() || this.cx[id].form == Form::Unboxed);
            this.move_to(
                Location::Reg(register),
                float.map_or_else(|| this.source(id), |float| Source::Bits(float.to_bits())),
            );
            let form = if register.is_float() { Form::Unboxed } else { Form::Tagged };
            this.add(Datum { register: Some(register), sample: this.cx[id].sample, ..Datum::new(form, this.cx[id].ty) })
        })
    }
}
