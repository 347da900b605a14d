//! A first look at a module: is it within the limits of nesting, and which builtins can it not have replaced?

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_python_parser::{Mode, lexer};
use ruff_text_size::{Ranged, TextSize};

use super::Mistake;

/// CPython's limit.
const MAX_BRACKETS: usize = 200;
/// Each term of `a + b + c` is one level, so this is far above the depth of brackets.
const MAX_DEPTH: usize = 5000;
/// A source this short cannot make the parser's recursion expensive.
const HARMLESS_BYTES: usize = 4096;

/// The builtins whose calls may be translated specially.
const SPECIAL: [&str; 14] =
    ["all", "any", "dir", "globals", "list", "locals", "max", "min", "set", "sorted", "sum", "super", "tuple", "vars"];

/// Refuses a source whose tokens would make the parser, or dropping its tree, recurse too deeply.
pub(super) fn check_tokens(source: &str) -> Result<(), Mistake> {
    if source.len() < HARMLESS_BYTES {
        return Ok(());
    }
    let mut lexer = lexer::lex(source, Mode::Module);
    // For the statement and each open bracket, the tokens since the last comma: a bound on the depth that they add.
    let (mut runs, mut lines) = (vec![0], source.match_indices('\n').map(|(offset, _)| offset));
    let (mut line_start, mut in_parameters) = (0, false);
    loop {
        match lexer.next_token() {
            TokenKind::EndOfFile => return Ok(()),
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace => runs.push(0),
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace if runs.len() > 1 => drop(runs.pop()),
            kind @ (TokenKind::Newline | TokenKind::NonLogicalNewline) => {
                line_start = lines.next().map_or(line_start, |newline| newline + 1);
                if kind == TokenKind::Newline {
                    runs = vec![0];
                }
            }
            kind @ (TokenKind::Lambda | TokenKind::Colon) => {
                in_parameters = kind == TokenKind::Lambda;
                runs.last_mut().into_iter().for_each(|run| *run += 1);
            }
            TokenKind::Comma | TokenKind::Semi if !in_parameters => {
                runs.last_mut().into_iter().for_each(|run| *run = 0)
            }
            TokenKind::String | TokenKind::Comment => {}
            _ => runs.last_mut().into_iter().for_each(|run| *run += 1),
        }
        if runs.len() > MAX_BRACKETS + 1 || runs.last().is_some_and(|&run| run > MAX_DEPTH * 10) {
            return Err(too_deep(TextSize::new(line_start as u32)));
        }
    }
}

fn too_deep(at: TextSize) -> Mistake {
    let limits = format!("{MAX_BRACKETS} brackets or {MAX_DEPTH} operations");
    Mistake { at, message: format!("nested more deeply than {limits}; split the expression") }
}

#[derive(Default)]
pub(super) struct Survey {
    /// For each of [`SPECIAL`], whether any scope binds it.
    bound: [bool; SPECIAL.len()],
    imports_all: bool,
    depth: usize,
    too_deep_at: Option<TextSize>,
}

impl Survey {
    pub fn of(body: &[Stmt]) -> Result<Self, Mistake> {
        let mut survey = Self::default();
        survey.visit_body(body);
        survey.too_deep_at.map_or(Ok(survey), |at| Err(too_deep(at)))
    }

    /// The name that a call calls, if it is a special builtin that the module binds nowhere.
    pub fn builtin_called<'a>(&self, call: &'a ast::ExprCall) -> Option<&'a str> {
        let name = call.func.as_name_expr()?.id.as_str();
        SPECIAL.iter().position(|&special| special == name).filter(|&index| !self.bound[index]).map(|_| name)
    }

    /// The consumer and the generator expression of a call such as `any(x for x in xs)`, which becomes a loop.
    pub fn inlined_generator<'a>(&self, call: &'a ast::ExprCall) -> Option<(&'a str, &'a ast::ExprGenerator)> {
        let ([Expr::Generator(generator)], []) = (&*call.arguments.args, &*call.arguments.keywords) else {
            return None;
        };
        let consumer = match &*call.func {
            Expr::Attribute(method) if method.value.is_string_literal_expr() && method.attr.as_str() == "join" => {
                "join"
            }
            _ => self.builtin_called(call).filter(|_| !self.imports_all)?,
        };
        matches!(consumer, "all" | "any" | "join" | "list" | "max" | "min" | "set" | "sorted" | "sum" | "tuple")
            .then_some((consumer, generator))
    }

    fn bind(&mut self, name: &str) {
        self.imports_all |= name == "*";
        if let Some(index) = SPECIAL.iter().position(|&special| special == name) {
            self.bound[index] = true;
        }
    }

    fn nested(&mut self, at: TextSize, walk: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            self.too_deep_at.get_or_insert(at);
            return;
        }
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }
}

impl Visitor<'_> for Survey {
    fn visit_stmt(&mut self, statement: &Stmt) {
        match statement {
            Stmt::FunctionDef(function) => self.bind(&function.name),
            Stmt::ClassDef(class) => self.bind(&class.name),
            _ => {}
        }
        self.nested(statement.start(), |this| visitor::walk_stmt(this, statement));
    }

    fn visit_expr(&mut self, expression: &Expr) {
        if let Some(name) = expression.as_name_expr().filter(|name| !name.ctx.is_load()) {
            self.bind(&name.id);
        }
        self.nested(expression.start(), |this| visitor::walk_expr(this, expression));
    }

    fn visit_parameter(&mut self, parameter: &ast::Parameter) {
        self.bind(&parameter.name);
    }

    fn visit_alias(&mut self, alias: &ast::Alias) {
        self.bind(alias.asname.as_ref().unwrap_or(&alias.name));
    }

    fn visit_except_handler(&mut self, handler: &ast::ExceptHandler) {
        let ast::ExceptHandler::ExceptHandler(clause) = handler;
        clause.name.iter().for_each(|name| self.bind(name));
        visitor::walk_except_handler(self, handler);
    }

    fn visit_pattern(&mut self, pattern: &ast::Pattern) {
        super::patterns::captured_name(pattern).into_iter().for_each(|name| self.bind(name));
        self.nested(pattern.start(), |this| visitor::walk_pattern(this, pattern));
    }
}
