//! Calls, including those of the builtins that look at their caller's frame: `super`, `globals` and `locals`.

use ruff_python_ast::{self as ast, Expr};

use super::Translator;
use super::expressions::Destination;
use super::scopes::{ScopeKind, Scopes};
use super::variables::NAMESPACE;
use crate::bytecode::{Op, Operand};
use crate::name::Name;

/// A call with more arguments passes them in a tuple.
const MAX_ARGUMENTS: usize = 255;

impl Translator<'_> {
    pub(super) fn call(&mut self, call: &ast::ExprCall, destination: Destination) -> Operand {
        if let Some((consumer, generator)) = self.survey.inlined_generator(call) {
            return self.consume_inline(consumer, &call.func, generator);
        }
        let arguments = &call.arguments;
        if arguments.is_empty() {
            match self.survey.builtin_called(call) {
                Some("globals") => return self.globals(),
                Some("locals" | "vars") => return self.locals(),
                Some("dir") => {
                    let sorted = self.vm.names.intern("sorted");
                    let inputs = [Operand::Constant(self.vm.original_builtin(sorted)), self.locals()];
                    return self.call_with(&inputs);
                }
                Some("super") if let Some(value) = self.implicit_super(&call.func, destination) => return value,
                _ => {}
            }
        }
        let mut inputs = vec![self.value(&call.func)];
        let op = if arguments.len() > MAX_ARGUMENTS
            || arguments.args.iter().any(Expr::is_starred_expr)
            || arguments.keywords.iter().any(|keyword| keyword.arg.is_none())
        {
            inputs.push(match &*arguments.args {
                [Expr::Starred(only)] => self.value(&only.value),
                positional => self.tuple(positional, self.anywhere()),
            });
            inputs.extend(match &*arguments.keywords {
                [] => None,
                [only] if only.arg.is_none() => Some(self.value(&only.value)),
                keywords => Some(self.keyword_dict(keywords)),
            });
            Op::CallSpread
        } else {
            let values = arguments.args.iter().chain(arguments.keywords.iter().map(|keyword| &keyword.value));
            inputs.extend(values.map(|value| self.value(value)));
            let names = arguments.keywords.iter().filter_map(|keyword| keyword.arg.as_ref());
            Op::Call { keywords: names.map(|name| self.vm.names.intern(name)).collect() }
        };
        if let Op::Call { keywords } = &op
            && let Some(index) = (1..keywords.len()).find(|&index| keywords[..index].contains(&keywords[index]))
        {
            self.complain(format!("keyword argument repeated: {}", self.vm.names.text(keywords[index])));
        }
        match &*call.func {
            Expr::Attribute(method) => self.at(&method.attr, |this| this.finish(destination, op, &inputs)),
            _ => self.finish(destination, op, &inputs),
        }
    }

    pub(super) fn call_with(&mut self, inputs: &[Operand]) -> Operand {
        self.compute(Op::positional_call(), inputs)
    }

    pub(super) fn keyword_dict(&mut self, keywords: &[ast::Keyword]) -> Operand {
        let dict = self.compute(Op::BuildDict, &[]);
        for keyword in keywords {
            self.scoped(|this| {
                let mut mapping = this.value(&keyword.value);
                if let Some(name) = &keyword.arg {
                    let key = this.string(name);
                    mapping = this.compute(Op::BuildDict, &[key, mapping]);
                }
                this.effect(Op::DictMerge { keywords: true }, &[dict, mapping]);
            });
        }
        dict
    }

    /// `super()` in a method, as `super(__class__, first parameter)`.
    fn implicit_super(&mut self, callee: &Expr, destination: Destination) -> Option<Operand> {
        let class = self.scopes.resolve(self.frame.scope, Name::CLASS)?;
        let function = &self.scopes[self.scopes[self.frame.scope].frame];
        let receiver = *function.variables.first().filter(|_| self.frame.has_receiver)?;
        let inputs = [self.value(callee), self.load_variable(class), self.load_variable(receiver)];
        Some(self.finish(destination, Op::positional_call(), &inputs))
    }

    fn globals(&mut self) -> Operand {
        self.compute(Op::GetAttribute(Name::DICT), &[Operand::Constant(self.module.into())])
    }

    fn locals(&mut self) -> Operand {
        let scope = &self.scopes[self.frame.scope];
        match scope.kind {
            ScopeKind::Class => return NAMESPACE,
            ScopeKind::Function => {}
            _ if self.frame.scope == Scopes::MODULE => return self.globals(),
            _ => return self.refuse("locals() in a comprehension"),
        }
        let dict = self.compute(Op::BuildDict, &[]);
        for &variable in scope.variables.iter().chain(&scope.captures) {
            let (unbound, next) = (self.handler_label(), self.label());
            let outer = self.frame.handler.replace(unbound);
            self.scoped(|this| {
                let (key, value) = (this.key(this.scopes[variable].name), this.load_variable(variable));
                this.frame.handler = outer;
                this.effect(Op::SetItem, &[dict, key, value]);
                this.jump(next);
                this.place(unbound);
                this.compute(Op::Catch, &[]);
            });
            self.place(next);
        }
        dict
    }
}
