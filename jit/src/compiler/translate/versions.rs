//! Where paths meet: joining an existing version of a block, or starting a new one.
//!
//! Versions are told apart by what they know, not by where values are kept: the first arrival fixes the registers, and
//! later ones move their values there. Up to the cap each new set of facts gets a version. After it, an arrival takes
//! the closest version that fits, or else makes one that also covers the last; a few of those and all is forgotten.

use smallvec::SmallVec;

use super::iteration::indexed_by;
use super::matching::{self, BOXING_LOSS, Match};
use super::registers::{Location, Moves, Source};
use super::{Step, Translator};
use crate::compiler::blocks::Role;
use crate::compiler::chunk::{Exit, Label};
use crate::compiler::context::{Context, Form, Id, Ids, Phase};
use crate::compiler::flow::Merge;
use crate::compiler::unit::{Place, Version};
use crate::lattice::Type;
use crate::object::Kind;
use crate::value::Value;

/// The number of ever wider versions that may follow the cap before one that knows nothing.
const WIDENINGS: usize = 3;
/// Away from a loop head, once a block has this many versions, one that lacks only types will do.
const ENOUGH_VERSIONS: usize = 2;
/// The registers that a loop head leaves free for the body's temporaries.
const SPARE_REGISTERS: usize = 3;

/// A pair of data met while widening, and what stands in for the first.
type Widened = Vec<(Id, Id, Id)>;

impl Translator<'_> {
    pub(super) fn arrive(&mut self) -> Step {
        let frame = self.cx.top();
        let merge = frame.code.flow().merge(frame.pc);
        let versioning = self.vm.compiler.options.max_versions > 0;
        if !versioning || merge.is_some() || frame.diverged {
            self.sweep();
            if !versioning {
                self.forget_types();
            }
            if merge.is_some() || (self.cx.top().diverged && !self.awaits_method_call()) {
                self.join(merge)?;
            }
        }
        (self.cx.phase, self.cx.attempt) = (Phase::Executing, 0);
        Ok(())
    }

    /// Paths that found different methods have nothing to share until they have called them.
    fn awaits_method_call(&self) -> bool {
        self.cx
            .top()
            .slots
            .iter()
            .flatten()
            .any(|&id| self.cx[id].is_virtual() && self.kind(id) == Some(Kind::BoundMethod))
    }

    pub(super) fn kind(&self, id: Id) -> Option<Kind> {
        self.cx[id].ty.is(Type::OBJECT).then(|| self.cx[id].ty.shape().kind()).flatten()
    }

    fn join(&mut self, merge: Option<&Merge>) -> Step {
        let place = Place::of(&self.cx);
        let unit = self.vm.compiler.unit(self.unit);
        let candidates = unit.versions_at(place).map(|version| (version.block, unit.contexts.load(version.context).0));
        let mut versions: SmallVec<_, 2> = SmallVec::new();
        let mut best: Option<(usize, Match)> = None;
        for (block, context) in candidates.filter(|(_, context)| matching::is_same_place(&self.cx, context)) {
            let found = matching::fit(&self.cx, &context)
                .filter(|found| best.as_ref().is_none_or(|(_, best)| found.loss < best.loss));
            best = found.map(|found| (versions.len(), found)).or(best);
            versions.push((block, context));
            if best.as_ref().is_some_and(|(_, best)| best.loss == 0) {
                break;
            }
        }

        let cap = self.vm.compiler.options.max_versions.max(1) as usize;
        let is_loop = merge.is_some_and(|merge| merge.loop_reads.is_some());
        let will_do = |loss| {
            loss == 0 || versions.len() >= cap || (!is_loop && versions.len() >= ENOUGH_VERSIONS && loss < BOXING_LOSS)
        };
        if let Some((index, found)) = best.filter(|(_, best)| will_do(best.loss)) {
            let (block, context) = &versions[index];
            self.conform(context, &found)?;
            return Err(self.end(None, Some(Exit::Label(Label::Main(*block)))));
        }

        if versions.len() >= cap + WIDENINGS {
            self.forget_everything()?;
        } else if let Some((_, last)) = versions.last() {
            self.widen_toward(last, versions.len() >= cap)?;
        }
        self.prepare_version(merge);
        let block = self.split(None, Role::Head);
        let context = self.save(self.cx.top().pc, Phase::Arriving, 0);
        self.vm.compiler.unit_mut(self.unit).add_version(Version { place, block, context });
        Ok(())
    }

    /// Puts every value where a version expects it.
    fn conform(&mut self, version: &Context, found: &Match) -> Step {
        let located = version.ids().filter(|&id| matches!(version[id].form, Form::Tagged | Form::Unboxed));
        let mut pairs: SmallVec<_, 16> =
            located.filter_map(|id| Some((&version[id], found.suppliers[id.index()]?))).collect();
        for (_, supplier) in pairs.iter_mut().filter(|(wanted, _)| wanted.form == Form::Tagged) {
            *supplier = self.tagged(*supplier)?;
        }
        for (_, supplier) in pairs.iter_mut().filter(|(wanted, _)| wanted.form == Form::Unboxed) {
            if self.cx[*supplier].form == Form::Tagged {
                *supplier = self.copy(*supplier);
                self.unbox(*supplier);
            }
        }
        let mut moves = Moves::new();
        for (wanted, supplier) in pairs {
            let float =
                self.cx[supplier].constant().and_then(Value::as_small_float).filter(|_| wanted.form == Form::Unboxed);
            let source = float.map_or_else(|| self.source(supplier), |float| Source::Bits(float.to_bits()));
            moves.extend(wanted.register.map(|register| (Location::Reg(register), source)));
            moves.extend(
                wanted
                    .home
                    .filter(|&home| self.cx[supplier].home != Some(home))
                    .map(|home| (Location::Home(home), source)),
            );
        }
        self.resize_frame(self.cx.stack_words.max(version.stack_words));
        self.move_all(moves);
        self.resize_frame(version.stack_words);
        Ok(())
    }

    /// Drops what other arrivals cannot be expected to share, and chooses a loop's registers.
    fn prepare_version(&mut self, merge: Option<&Merge>) {
        let top = self.cx.frames.len() - 1;
        let mut changing = Ids::new();
        for slot in 0..self.cx.frames[top].slots.len() {
            let Some(id) = self.cx.frames[top].slots[slot] else { continue };
            if merge.is_some_and(|merge| merge.assigned().contains(slot)) {
                self.cx.frames[top].slots[slot] = Some(self.loosen(id, &mut changing));
            }
        }
        let loop_reads = merge.and_then(|merge| merge.loop_reads.as_deref());
        let read: Ids = loop_reads
            .into_iter()
            .flatten()
            .filter_map(|slot| self.cx.frames[top].slots[usize::from(slot.0)])
            .collect();
        read.iter().for_each(|&id| self.loosen_position(id, &mut changing));
        self.sweep();
        for id in self.cx.ids() {
            if self.cx[id].form == Form::Tagged && self.cx[id].ty == Type::FLOAT {
                self.unbox(id);
            }
            self.cx[id].unwatched = false;
        }
        if loop_reads.is_some() {
            self.choose_loop_registers(&read);
        }
        for id in changing {
            if self.cx[id].register.is_some() {
                self.cx[id].home = None;
            }
        }
        self.cx.stack_checked = false;
        self.cx.top_mut().diverged = false;
    }

    fn choose_loop_registers(&mut self, read: &[Id]) {
        let mut wanted = Ids::new();
        let mut pending: Ids = read.iter().rev().copied().collect();
        while let Some(id) = pending.pop() {
            pending.extend(self.cx[id].words().iter().copied());
            if matches!(self.cx[id].form, Form::Tagged | Form::Unboxed) && !wanted.contains(&id) {
                wanted.push(id);
            }
        }
        let is_float = |this: &Self, id: Id| this.cx[id].form == Form::Unboxed;
        let mut room = [12 - SPARE_REGISTERS, 15 - SPARE_REGISTERS];
        wanted.retain(|&id| {
            let left = &mut room[usize::from(is_float(self, id))];
            std::mem::replace(left, left.saturating_sub(1)) > 0
        });
        self.cx.ids().filter(|id| !wanted.contains(id)).for_each(|id| self.evict(id));
        self.scoped(|this| wanted.iter().rev().for_each(|&id| _ = this.load(id)));
    }

    /// A datum with this one's value and type that is no constant and shares with no other holder.
    fn loosen(&mut self, id: Id, changing: &mut Ids) -> Id {
        let loosened = match self.cx[id].form {
            Form::Constant(_) if self.is_worth_a_version(id) => return id,
            Form::Virtual { .. } => {
                // A tuple's length and what makes a function or method the one it is are part of its type.
                let first = match self.kind(id) {
                    Some(Kind::Tuple | Kind::BoundMethod | Kind::Super) => 1,
                    Some(Kind::Function) => 2,
                    Some(Kind::RangeIterator | Kind::Range | Kind::Dict) => return id,
                    _ => 0,
                };
                (first..self.cx[id].words().len()).for_each(|index| self.loosen_word(id, index, changing));
                return id;
            }
            Form::Tagged | Form::Unboxed if !self.is_shared(id) => id,
            _ => self.copy(id),
        };
        changing.push(loosened);
        loosened
    }

    fn loosen_word(&mut self, object: Id, index: usize, changing: &mut Ids) {
        let word = self.loosen(self.cx[object].words()[index], changing);
        self.set_word(object, index, word);
    }

    /// Loosens the word of a virtual iterator that each turn of a loop changes.
    fn loosen_position(&mut self, id: Id, changing: &mut Ids) {
        if !self.cx[id].is_virtual() {
            return;
        }
        match self.kind(id) {
            Some(Kind::RangeIterator) => self.loosen_word(id, 0, changing),
            Some(kind) if kind == Kind::Enumerate || indexed_by(kind).is_some() => self.loosen_word(id, 1, changing),
            _ => {}
        }
        Ids::from(self.cx[id].words()).into_iter().for_each(|word| self.loosen_position(word, changing));
    }

    /// Whether knowing this constant is like knowing a type: it decides branches, or what a call does.
    fn is_worth_a_version(&self, id: Id) -> bool {
        self.cx[id].ty.singleton().is_some()
            || matches!(self.kind(id), Some(Kind::Function | Kind::Builtin | Kind::Class | Kind::Code))
    }

    fn is_shared(&self, id: Id) -> bool {
        let in_words = self.cx.data.iter().flat_map(|datum| datum.words()).copied();
        self.cx.held().map(|(_, held)| held).chain(in_words).filter(|&other| other == id).nth(1).is_some()
    }

    /// Drops the constants and sharing in which this context differs from a version's, and if `fully`, all else too.
    fn widen_toward(&mut self, version: &Context, fully: bool) -> Step {
        let mut seen = Widened::new();
        for (holder, theirs) in version.held() {
            if let Some(ours) = self.cx.holder(holder) {
                let widened = self.widen(ours, version, theirs, fully, &mut seen)?;
                self.cx.set_holder(holder, widened);
            }
        }
        Ok(())
    }

    fn widen(&mut self, ours: Id, version: &Context, theirs: Id, fully: bool, seen: &mut Widened) -> Step<Id> {
        if let Some(&(.., widened)) = seen.iter().find(|&&(a, b, _)| (a, b) == (ours, theirs)) {
            return Ok(widened);
        }
        let met_before = seen.iter().any(|&(a, ..)| a == ours);
        if !met_before && matching::is_same_layout(&self.cx, ours, version, theirs) {
            seen.push((ours, theirs, ours));
            for (index, &their_word) in version[theirs].words().iter().enumerate() {
                let Some(&our_word) = self.cx[ours].words().get(index) else { break };
                let word = self.widen(our_word, version, their_word, fully, seen)?;
                if self.cx[ours].is_virtual() {
                    self.set_word(ours, index, word);
                }
            }
            return Ok(ours);
        }
        let constant = self.cx[ours].constant();
        let ty = self.cx[ours].ty.join(version[theirs].ty);
        if constant.is_some() && constant == version[theirs].constant() {
            self.cx[ours].ty = ty;
            return Ok(ours);
        }
        if !fully && (self.cx[ours].is_virtual() || (constant.is_some() && self.is_worth_a_version(ours))) {
            return Ok(ours);
        }
        self.materialise(ours)?;
        let widened = if constant.is_some() || met_before { self.copy(ours) } else { ours };
        if fully && ty != self.cx[widened].ty {
            if self.cx[widened].form == Form::Unboxed {
                self.box_in_place(widened);
            }
            let floats = if ty.overlaps(Type::FLOAT) { Type::DEFINED } else { Type::EMPTY };
            self.cx[widened].ty = ty.join(floats);
        }
        seen.push((ours, theirs, widened));
        Ok(widened)
    }

    /// Leaves a context that every other one fits.
    fn forget_everything(&mut self) -> Step {
        let held: Vec<_> = self.cx.held().collect();
        for &(_, id) in &held {
            self.materialise(id)?;
        }
        for (holder, id) in held {
            let copy = self.copy(id);
            if self.cx[copy].form == Form::Unboxed {
                self.box_in_place(copy);
            }
            self.cx[copy].ty = Type::ANY;
            self.cx.set_holder(holder, copy);
        }
        Ok(())
    }
}
