//! Which variable each name means, and which variables inner functions capture.
//!
//! A comprehension is a scope that lives in the frame around it (PEP 709). A captured variable needs a cell unless it
//! is bound exactly once, and certainly before every capture; then its value is copied into the closure.

mod walker;

use std::ops::Index;

use ruff_python_ast as ast;
use ruff_text_size::{Ranged, TextRange, TextSize};
use rustc_hash::FxHashMap;

use crate::name::{Name, Names};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct ScopeId(usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct VariableId(usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScopeKind {
    Module,
    Function,
    Class,
    /// A generator expression with a frame of its own.
    Generator,
    Comprehension,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binding {
    Variable(VariableId),
    Global,
    Nonlocal,
    /// In a class body's namespace.
    Namespace,
}

pub(super) struct Scope {
    pub kind: ScopeKind,
    parent: Option<ScopeId>,
    /// The scope whose frame holds the variables.
    pub frame: ScopeId,
    /// The innermost class that it is or lies in.
    class_name: Option<String>,
    pub bindings: FxHashMap<Name, Binding>,
    /// Parameters first, in slot order. A class has one, its `__class__`.
    pub variables: Vec<VariableId>,
    /// The closure, in order.
    pub captures: Vec<VariableId>,
    pub is_generator: bool,
    /// For a class, the attributes that its methods assign on `self`.
    pub self_attributes: Vec<Name>,
    uses: Vec<(Name, TextSize)>,
    loop_depth: u32,
    runs_once: bool,
}

pub(super) struct Local {
    pub name: Name,
    pub frame: ScopeId,
    pub in_cell: bool,
    /// A `__class__` that needs no capturing, because its class statement runs only once.
    pub is_static: bool,
    /// May become unbound again.
    pub is_deleted: bool,
    /// May change in the middle of an expression.
    pub is_volatile: bool,
    times_bound: u32,
    /// The code that certainly runs after its binding, which runs at most once.
    settled: Option<TextRange>,
}

pub(super) struct Scopes {
    scopes: Vec<Scope>,
    locals: Vec<Local>,
    by_node: FxHashMap<TextRange, ScopeId>,
}

impl Index<ScopeId> for Scopes {
    type Output = Scope;

    fn index(&self, id: ScopeId) -> &Scope {
        &self.scopes[id.0]
    }
}

impl Index<VariableId> for Scopes {
    type Output = Local;

    fn index(&self, id: VariableId) -> &Local {
        &self.locals[id.0]
    }
}

impl Scopes {
    pub const MODULE: ScopeId = ScopeId(0);

    /// The scope that a function, class, lambda or comprehension opens.
    pub fn opened_by(&self, node: &impl Ranged) -> ScopeId {
        self.by_node.get(&node.range()).copied().unwrap_or(Self::MODULE)
    }

    /// The name that an identifier stands for, which differs for `__private` ones in a class.
    pub fn mangle(&self, scope: ScopeId, names: &mut Names, text: &str) -> Name {
        names.mangle(self[scope].class_name.as_deref().unwrap_or_default(), text)
    }

    /// The variable that a name means; `None` for a global.
    pub fn resolve(&self, from: ScopeId, name: Name) -> Option<VariableId> {
        let mut id = from;
        loop {
            let scope = &self[id];
            match scope.bindings.get(&name) {
                _ if scope.kind == ScopeKind::Class && id != from => {
                    if name == Name::CLASS {
                        return Some(scope.variables[0]);
                    }
                }
                Some(&Binding::Variable(variable)) => return Some(variable),
                Some(Binding::Global | Binding::Namespace) => return None,
                Some(Binding::Nonlocal) | None => {}
            }
            id = scope.parent?;
        }
    }
}

/// Positional, keyword-only, `*args`, `**kwargs`.
pub(super) fn parameters_in_slot_order(parameters: &ast::Parameters) -> impl Iterator<Item = &ast::Identifier> {
    let variadic = parameters.vararg.iter().chain(&parameters.kwarg).map(|parameter| &parameter.name);
    parameters.iter_non_variadic_params().map(ast::ParameterWithDefault::name).chain(variadic)
}
