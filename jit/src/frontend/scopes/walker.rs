//! Finding a module's scopes, with what each binds, uses and captures, in one walk over its syntax.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, ExprContext, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};
use rustc_hash::FxHashMap;

use super::{Binding, Local, Scope, ScopeId, ScopeKind, Scopes, VariableId, parameters_in_slot_order};
use crate::frontend::patterns::captured_name;
use crate::frontend::{Mistake, Survey};
use crate::name::{Name, Names};

impl Scopes {
    pub fn of(body: &[Stmt], survey: &Survey, names: &mut Names) -> Result<Self, Mistake> {
        let scopes = Self { scopes: Vec::new(), locals: Vec::new(), by_node: FxHashMap::default() };
        let mut walker = Walker { scopes, current: Self::MODULE, survey, names, settled: None, mistake: None };
        walker.open(ScopeKind::Module, TextRange::default(), None);
        walker.visit_body(body);
        walker.capture();
        walker.mistake.map_or(Ok(walker.scopes), Err)
    }
}

struct Walker<'a> {
    scopes: Scopes,
    current: ScopeId,
    survey: &'a Survey,
    names: &'a mut Names,
    /// What certainly runs after the bindings of the statement being walked.
    settled: Option<TextRange>,
    mistake: Option<Mistake>,
}

impl Walker<'_> {
    fn scope(&mut self) -> &mut Scope {
        &mut self.scopes.scopes[self.current.0]
    }

    fn complain(&mut self, at: TextSize, message: String) {
        self.mistake.get_or_insert(Mistake { at, message });
    }

    fn open(&mut self, kind: ScopeKind, node: TextRange, parent: Option<ScopeId>) {
        let (id, outer) = (ScopeId(self.scopes.scopes.len()), parent.map(|parent| &self.scopes[parent]));
        let scope = Scope {
            kind,
            parent,
            frame: outer.filter(|_| kind == ScopeKind::Comprehension).map_or(id, |outer| outer.frame),
            class_name: outer.and_then(|outer| outer.class_name.clone()),
            bindings: FxHashMap::default(),
            variables: Vec::new(),
            captures: Vec::new(),
            is_generator: kind == ScopeKind::Generator,
            self_attributes: Vec::new(),
            uses: Vec::new(),
            loop_depth: 0,
            runs_once: outer.is_none_or(|outer| kind == ScopeKind::Class && outer.runs_once && outer.loop_depth == 0),
        };
        self.scopes.scopes.push(scope);
        self.scopes.by_node.insert(node, id);
        self.current = id;
    }

    fn within(&mut self, kind: ScopeKind, node: TextRange, walk: impl FnOnce(&mut Self)) {
        let (outer, settled) = (self.current, self.settled.take());
        self.open(kind, node, Some(outer));
        walk(self);
        (self.current, self.settled) = (outer, settled);
    }

    fn new_variable(&mut self, name: Name) -> VariableId {
        let (id, frame) = (VariableId(self.scopes.locals.len()), self.scope().frame);
        self.scopes.locals.push(Local {
            name,
            frame,
            in_cell: false,
            is_static: false,
            is_deleted: false,
            is_volatile: false,
            times_bound: 0,
            settled: None,
        });
        self.scope().variables.push(id);
        id
    }

    /// Records a binding, and gives the variable if it is this scope's own.
    fn bind(&mut self, text: &str, at: TextSize) -> Option<&mut Local> {
        let name = self.note_use(text, at);
        let binding = match (self.scope().bindings.get(&name).copied(), self.scope().kind) {
            (Some(binding), _) => binding,
            (None, ScopeKind::Module) => Binding::Global,
            (None, ScopeKind::Class) => Binding::Namespace,
            (None, _) => Binding::Variable(self.new_variable(name)),
        };
        self.scope().bindings.insert(name, binding);
        let Binding::Variable(variable) = binding else { return None };
        let settled = self.settled.filter(|_| self.scopes[self.current].loop_depth == 0);
        let local = &mut self.scopes.locals[variable.0];
        (local.times_bound, local.settled) = (local.times_bound + 1, settled);
        Some(local)
    }

    fn unbind(&mut self, text: &str, at: TextSize) {
        if let Some(local) = self.bind(text, at) {
            (local.is_deleted, local.settled) = (true, None);
        }
    }

    fn note_use(&mut self, text: &str, at: TextSize) -> Name {
        let name = self.scopes.mangle(self.current, self.names, text);
        self.scope().uses.push((name, at));
        name
    }

    fn declare(&mut self, identifiers: &[ast::Identifier], binding: Binding, keyword: &str) {
        for identifier in identifiers {
            let name = self.note_use(identifier, identifier.start());
            if self.scope().bindings.insert(name, binding).is_some_and(|earlier| earlier != binding) {
                self.complain(
                    identifier.start(),
                    format!("name '{identifier}' is bound before its {keyword} declaration"),
                );
            }
        }
    }

    fn function(&mut self, node: TextRange, parameters: Option<&ast::Parameters>, body: impl FnOnce(&mut Self)) {
        let with_defaults = parameters.into_iter().flat_map(ast::Parameters::iter_non_variadic_params);
        with_defaults.filter_map(ast::ParameterWithDefault::default).for_each(|default| self.visit_expr(default));
        self.within(ScopeKind::Function, node, |this| {
            this.settled = Some(node);
            for name in parameters.into_iter().flat_map(parameters_in_slot_order) {
                if this.bind(name, name.start()).is_some_and(|local| local.times_bound > 1) {
                    this.complain(name.start(), format!("duplicate argument '{name}' in function definition"));
                }
            }
            this.settled = None;
            body(this);
        });
    }

    fn class(&mut self, class: &ast::StmtClassDef) {
        class.arguments.iter().for_each(|arguments| self.visit_arguments(arguments));
        self.within(ScopeKind::Class, class.range, |this| {
            this.scope().class_name = Some(class.name.to_string());
            let variable = this.new_variable(Name::CLASS);
            this.scopes.locals[variable.0].is_static = this.scope().runs_once;
            this.visit_body(&class.body);
        });
    }

    fn comprehension(&mut self, kind: ScopeKind, node: TextRange, clauses: &[ast::Comprehension], results: &[&Expr]) {
        self.visit_expr(&clauses[0].iter);
        self.within(kind, node, |this| {
            for (index, clause) in clauses.iter().enumerate() {
                let iterable = (index > 0).then_some(&clause.iter);
                iterable.into_iter().chain([&clause.target]).chain(&clause.ifs).for_each(|part| this.visit_expr(part));
            }
            results.iter().for_each(|result| this.visit_expr(result));
        });
    }

    /// Binds the target of `:=`, which belongs to the scope around all comprehensions.
    fn bind_named(&mut self, target: &ast::ExprName) {
        let (inner, name) = (self.current, self.note_use(&target.id, target.start()));
        while matches!(self.scope().kind, ScopeKind::Comprehension | ScopeKind::Generator) {
            if self.scope().bindings.contains_key(&name) {
                let message =
                    format!("assignment expression cannot rebind comprehension iteration variable '{}'", target.id);
                self.complain(target.start(), message);
            }
            self.current = self.scope().parent.unwrap_or(Scopes::MODULE);
        }
        if inner != self.current && self.scope().kind == ScopeKind::Class {
            self.complain(
                target.start(),
                "assignment expression within a comprehension cannot be used in a class body".into(),
            );
        }
        if let Some(local) = self.bind(&target.id, target.start()) {
            (local.is_volatile, local.settled) = (true, None);
        }
        self.current = inner;
    }

    fn note_self_attribute(&mut self, text: &str) {
        let name = self.scopes.mangle(self.current, self.names, text);
        let mut outwards = std::iter::successors(self.scopes[self.current].parent, |&id| self.scopes[id].parent);
        if let Some(class) = outwards.find(|&id| self.scopes[id].kind == ScopeKind::Class) {
            self.scopes.scopes[class.0].self_attributes.push(name);
        }
    }

    /// Fills in the closures, once every binding is known.
    fn capture(&mut self) {
        for id in (0..self.scopes.scopes.len()).map(ScopeId) {
            for (name, at) in std::mem::take(&mut self.scopes.scopes[id.0].uses) {
                let is_nonlocal = self.scopes[id].bindings.get(&name) == Some(&Binding::Nonlocal);
                let Some(variable) = self.scopes.resolve(id, name) else {
                    if is_nonlocal {
                        self.complain(at, format!("no binding for nonlocal '{}' found", self.names.text(name)));
                    }
                    continue;
                };
                let (mut frame, local) = (self.scopes[id].frame, &mut self.scopes.locals[variable.0]);
                while frame != local.frame && !local.is_static {
                    let is_settled = local.times_bound == 1 && local.settled.is_some_and(|range| range.contains(at));
                    local.in_cell |= is_nonlocal || !is_settled;
                    local.is_deleted |= is_nonlocal;
                    let scope = &mut self.scopes.scopes[frame.0];
                    if !scope.captures.contains(&variable) {
                        scope.captures.push(variable);
                    }
                    let parent = scope.parent.unwrap_or(Scopes::MODULE);
                    frame = self.scopes.scopes[parent.0].frame;
                }
            }
        }
    }
}

impl Visitor<'_> for Walker<'_> {
    fn visit_body(&mut self, body: &[Stmt]) {
        let end = body.last().map_or_else(TextSize::default, Ranged::end);
        for statement in body {
            let binds_once = matches!(statement, Stmt::Assign(_) | Stmt::FunctionDef(_) | Stmt::ClassDef(_))
                || statement.as_ann_assign_stmt().is_some_and(|assignment| assignment.value.is_some());
            self.settled = binds_once.then(|| TextRange::new(statement.end(), end));
            self.visit_stmt(statement);
        }
        self.settled = None;
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        match statement {
            Stmt::FunctionDef(function) => {
                function.decorator_list.iter().for_each(|decorator| self.visit_decorator(decorator));
                self.function(function.range, Some(&function.parameters), |this| this.visit_body(&function.body));
                self.bind(&function.name, function.start());
            }
            Stmt::ClassDef(class) => {
                class.decorator_list.iter().for_each(|decorator| self.visit_decorator(decorator));
                self.class(class);
                self.bind(&class.name, class.start());
            }
            Stmt::Global(global) => self.declare(&global.names, Binding::Global, "global"),
            Stmt::Nonlocal(nonlocal) => self.declare(&nonlocal.names, Binding::Nonlocal, "nonlocal"),
            Stmt::For(_) | Stmt::While(_) => {
                self.scope().loop_depth += 1;
                visitor::walk_stmt(self, statement);
                self.scope().loop_depth -= 1;
            }
            _ => visitor::walk_stmt(self, statement),
        }
    }

    /// Annotations are never evaluated (PEP 649).
    fn visit_annotation(&mut self, _: &Expr) {}

    fn visit_alias(&mut self, alias: &ast::Alias) {
        let first_part = alias.name.split('.').next().unwrap_or_default();
        self.bind(alias.asname.as_deref().unwrap_or(first_part), alias.start());
    }

    fn visit_except_handler(&mut self, handler: &ast::ExceptHandler) {
        let ast::ExceptHandler::ExceptHandler(clause) = handler;
        clause.name.iter().for_each(|name| self.unbind(name, name.start()));
        visitor::walk_except_handler(self, handler);
    }

    fn visit_pattern(&mut self, pattern: &ast::Pattern) {
        if let Some(name) = captured_name(pattern) {
            self.bind(name, name.start());
        }
        visitor::walk_pattern(self, pattern);
    }

    fn visit_expr(&mut self, expression: &Expr) {
        let (range, inline) = (expression.range(), ScopeKind::Comprehension);
        match expression {
            Expr::Name(name) => match name.ctx {
                ExprContext::Store => _ = self.bind(&name.id, name.start()),
                ExprContext::Del => self.unbind(&name.id, name.start()),
                _ => {
                    self.note_use(&name.id, name.start());
                    if name.id == "super" {
                        self.note_use("__class__", name.start());
                    }
                }
            },
            Expr::Named(named) => {
                self.visit_expr(&named.value);
                named.target.as_name_expr().into_iter().for_each(|target| self.bind_named(target));
            }
            Expr::Lambda(lambda) => {
                self.function(range, lambda.parameters.as_deref(), |this| this.visit_expr(&lambda.body));
            }
            Expr::ListComp(list) => self.comprehension(inline, range, &list.generators, &[&list.elt]),
            Expr::SetComp(set) => self.comprehension(inline, range, &set.generators, &[&set.elt]),
            Expr::DictComp(dict) => {
                let results: Vec<&Expr> = dict.key.as_deref().into_iter().chain([&*dict.value]).collect();
                self.comprehension(inline, range, &dict.generators, &results);
            }
            Expr::Generator(lazy) => self.comprehension(ScopeKind::Generator, range, &lazy.generators, &[&lazy.elt]),
            Expr::Call(call) if let Some((_, lazy)) = self.survey.inlined_generator(call) => {
                self.comprehension(inline, lazy.range, &lazy.generators, &[&lazy.elt]);
            }
            _ => {
                match expression {
                    Expr::Yield(_) | Expr::YieldFrom(_) if self.scope().kind != ScopeKind::Function => {
                        self.complain(range.start(), "'yield' outside function".into());
                    }
                    Expr::Yield(_) | Expr::YieldFrom(_) => self.scope().is_generator = true,
                    Expr::Attribute(target)
                        if target.ctx.is_store()
                            && target.value.as_name_expr().is_some_and(|name| name.id == "self") =>
                    {
                        self.note_self_attribute(&target.attr);
                    }
                    _ => {}
                }
                visitor::walk_expr(self, expression);
            }
        }
    }
}
