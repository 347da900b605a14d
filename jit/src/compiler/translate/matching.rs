//! Whether code compiled for one context can serve another, and how much knowledge that would lose.

use crate::compiler::context::{Context, Form, Id};
use crate::lattice::Type;

/// The cost of forgetting a type, of boxing a float, and of allocating an object.
const TYPE_LOSS: u32 = 1;
pub(super) const BOXING_LOSS: u32 = 8;
const ALLOCATION_LOSS: u32 = 16;

pub(super) struct Match {
    /// For each datum of the version's context, the datum that supplies it.
    pub suppliers: Vec<Option<Id>>,
    pub loss: u32,
}

struct Matcher<'a> {
    arriving: &'a Context,
    version: &'a Context,
    found: Match,
    /// The arriving virtual objects that stay virtual, and those that would be allocated.
    kept: Vec<Id>,
    allocated: Vec<Id>,
}

/// Whether the contexts are for the same point of the same inlined calls.
pub(super) fn is_same_place(a: &Context, b: &Context) -> bool {
    a.frames.len() == b.frames.len()
        && a.frames.iter().zip(&b.frames).all(|(a, b)| (a.code, a.pc, a.then) == (b.code, b.pc, b.then))
}

/// Whether two data are virtual objects that differ only in what their words hold.
pub(super) fn is_same_layout(a: &Context, a_id: Id, b: &Context, b_id: Id) -> bool {
    match (&a[a_id].form, &b[b_id].form) {
        (Form::Virtual { words, slots }, Form::Virtual { words: other_words, slots: other_slots }) => {
            a[a_id].ty == b[b_id].ty && slots == other_slots && words.len() == other_words.len()
        }
        _ => false,
    }
}

/// Matches contexts that are for the same place. Whatever the version knows must hold for the arriving one.
pub(super) fn fit(arriving: &Context, version: &Context) -> Option<Match> {
    let found = Match { suppliers: vec![None; version.data.len()], loss: 0 };
    let mut matcher = Matcher { arriving, version, found, kept: Vec::new(), allocated: Vec::new() };
    for (holder, wanted) in version.held() {
        matcher.pair(arriving.holder(holder)?, wanted)?;
    }
    let escapes = |&kept: &Id| matcher.allocated.iter().any(|&allocated| arriving.reaches(allocated, kept));
    (!matcher.kept.iter().any(escapes)).then_some(matcher.found)
}

impl Matcher<'_> {
    fn pair(&mut self, offered_id: Id, wanted_id: Id) -> Option<()> {
        let (offered, wanted) = (&self.arriving[offered_id], &self.version[wanted_id]);
        if let Some(earlier) = self.found.suppliers[wanted_id.index()].replace(offered_id) {
            let same_constant = offered.constant().is_some() && offered.constant() == self.arriving[earlier].constant();
            return (earlier == offered_id || (same_constant && offered.ty.is(wanted.ty))).then_some(());
        }
        if !offered.ty.is(wanted.ty) {
            return None;
        }
        self.found.loss += match (&wanted.form, &offered.form) {
            (Form::Constant(wanted), Form::Constant(offered)) if wanted == offered => 0,
            (Form::Constant(_), _) => return None,
            (Form::Virtual { words, .. }, _) => {
                if !is_same_layout(self.arriving, offered_id, self.version, wanted_id)
                    || self.kept.contains(&offered_id)
                {
                    return None;
                }
                self.kept.push(offered_id);
                return offered
                    .words()
                    .iter()
                    .zip(words)
                    .try_for_each(|(&offered, &wanted)| self.pair(offered, wanted));
            }
            (Form::Unboxed, _) => 0,
            (Form::Tagged, Form::Unboxed) => Type::DEFINED.is(wanted.ty).then_some(BOXING_LOSS)?,
            (Form::Tagged, Form::Virtual { .. }) => {
                self.allocated.push(offered_id);
                ALLOCATION_LOSS
            }
            (Form::Tagged, _) if offered.ty == wanted.ty || Type::DEFINED.is(offered.ty) => 0,
            (Form::Tagged, _) => TYPE_LOSS,
        };
        Some(())
    }
}
