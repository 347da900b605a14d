//! The `match` statement. The tests that need more than one instruction are in the library module `_patterns`.

use ruff_python_ast::comparable::HashableExpr;
use ruff_python_ast::{self as ast, Pattern, PatternOrKeyword, Singleton};
use ruff_text_size::Ranged;
use rustc_hash::FxHashSet;

use super::Translator;
use super::emitter::{Label, NONE};
use crate::bytecode::{CompareOp, Op, Operand, Slot};
use crate::value::Value;

/// The names that a case binds once its whole pattern has matched, and where their values wait.
type Captures<'a> = Vec<(&'a str, Slot)>;

/// The name that a pattern itself binds.
pub(super) fn captured_name(pattern: &Pattern) -> Option<&ast::Identifier> {
    match pattern {
        Pattern::MatchAs(capture) => capture.name.as_ref(),
        Pattern::MatchStar(star) => star.name.as_ref(),
        Pattern::MatchMapping(mapping) => mapping.rest(),
        _ => None,
    }
}

impl<'a> Translator<'a> {
    pub(super) fn match_statement(&mut self, choice: &'a ast::StmtMatch) {
        let (subject, done) = (self.snapshot(&choice.subject), self.label());
        for case in &choice.cases {
            let (next, mut captures) = (self.label(), Captures::new());
            self.scoped(|this| {
                this.at(case, |this| this.pattern(&case.pattern, subject, next, &mut captures));
                captures.iter().for_each(|&(name, slot)| this.store_identifier(name, Operand::Slot(slot)));
            });
            case.guard.iter().for_each(|guard| self.branch(guard, false, next));
            self.statements(&case.body);
            self.jump(done);
            self.place(next);
        }
        self.place(done);
    }

    /// Calls a function of `_patterns`, which gives the subject's parts, or `None` if it does not fit.
    fn take_apart(&mut self, function: &str, arguments: &[Operand], failed: Label) -> Operand {
        let function = self.model_function("_patterns", function);
        let parts = self.call_with(&[&[function], arguments].concat());
        self.jump_on(Op::Is { negated: false }, &[parts, NONE], true, failed);
        parts
    }

    fn part(&mut self, parts: Operand, index: usize) -> Operand {
        self.compute(Op::GetItem, &[parts, Operand::Constant(Value::size(index))])
    }

    fn each_part(
        &mut self,
        patterns: impl Iterator<Item = &'a Pattern>,
        parts: Operand,
        failed: Label,
        captures: &mut Captures<'a>,
    ) {
        for (index, pattern) in patterns.enumerate() {
            let part = self.part(parts, index);
            self.pattern(pattern, part, failed, captures);
        }
    }

    fn pattern(&mut self, pattern: &'a Pattern, subject: Operand, failed: Label, captures: &mut Captures<'a>) {
        let size = |size| Operand::Constant(Value::size(size));
        let mut captured = subject;
        match pattern {
            Pattern::MatchValue(literal) => {
                let value = self.value(&literal.value);
                self.jump_on(Op::Compare(CompareOp::Equal), &[subject, value], false, failed);
            }
            Pattern::MatchSingleton(singleton) => {
                let value = match singleton.value {
                    Singleton::None => Value::NONE,
                    other => Value::bool(other == Singleton::True),
                };
                self.jump_on(Op::Is { negated: false }, &[subject, Operand::Constant(value)], false, failed);
            }
            Pattern::MatchSequence(sequence) => {
                let star = sequence.patterns.iter().position(Pattern::is_match_star).map_or(NONE, size);
                let is_named_star = |part: &Pattern| part.is_match_star() && captured_name(part).is_some();
                let wants_rest = Operand::Constant(sequence.patterns.iter().any(is_named_star).into());
                let parts =
                    self.take_apart("sequence", &[subject, size(sequence.patterns.len()), star, wants_rest], failed);
                self.each_part(sequence.patterns.iter(), parts, failed, captures);
            }
            Pattern::MatchMapping(mapping) => {
                let (keys, patterns): (Vec<_>, Vec<_>) = mapping.key_pattern_pairs().unzip();
                #[expect(clippy::mutable_key_type, reason = "a node's index can change, but is not hashed")]
                let mut seen = FxHashSet::default();
                if let Some(key) =
                    keys.iter().find(|&&key| !key.is_attribute_expr() && !seen.insert(HashableExpr::from(key)))
                {
                    self.complain(format!("mapping pattern checks duplicate key ({})", &self.source[key.range()]));
                }
                let keys = self.tuple(keys, self.anywhere());
                let wants_rest = Operand::Constant(mapping.rest().is_some().into());
                let parts = self.take_apart("mapping", &[subject, keys, wants_rest], failed);
                self.each_part(patterns.iter().copied(), parts, failed, captures);
                captured = self.part(parts, patterns.len());
            }
            Pattern::MatchClass(instance) => {
                let (class, arguments) = (self.value(&instance.cls), &instance.arguments);
                let keywords = arguments.items.iter().filter_map(|item| match item {
                    PatternOrKeyword::Keyword(keyword) => Some(keyword),
                    PatternOrKeyword::Pattern(_) => None,
                });
                let names = Vec::from_iter(keywords.clone().map(|keyword| self.string(&keyword.attr)));
                let names = self.compute(Op::BuildTuple, &names);
                let positionals = size(arguments.iter_positionals().count());
                let parts = self.take_apart("instance", &[subject, class, positionals, names], failed);
                let by_name = keywords.map(|keyword| &keyword.pattern);
                self.each_part(arguments.iter_positionals().chain(by_name), parts, failed, captures);
            }
            Pattern::MatchAs(capture) => {
                capture.pattern.iter().for_each(|inner| self.pattern(inner, subject, failed, captures))
            }
            Pattern::MatchStar(_) => {}
            Pattern::MatchOr(alternatives) => self.alternatives(&alternatives.patterns, subject, failed, captures),
        }
        if let Some(name) = captured_name(pattern) {
            if captures.iter().any(|(other, _)| *other == name.as_str()) {
                self.complain(format!("multiple assignments to name '{name}' in pattern"));
            }
            let slot = self.temporary();
            self.copy(slot, captured);
            captures.push((name, slot));
        }
    }

    fn alternatives(&mut self, patterns: &'a [Pattern], subject: Operand, failed: Label, captures: &mut Captures<'a>) {
        let (matched, mut first) = (self.label(), None);
        for pattern in patterns {
            let (next, mut own) = (self.label(), Captures::new());
            self.pattern(pattern, subject, next, &mut own);
            own.sort_by_key(|&(name, _)| name);
            let shared = first.get_or_insert_with(|| own.clone());
            if !own.iter().map(|capture| capture.0).eq(shared.iter().map(|capture| capture.0)) {
                self.complain("alternative patterns bind different names");
            }
            shared.iter().zip(own).for_each(|(shared, own)| self.copy(shared.1, Operand::Slot(own.1)));
            self.jump(matched);
            self.place(next);
        }
        self.jump(failed);
        self.place(matched);
        captures.extend(first.unwrap_or_default());
    }
}
