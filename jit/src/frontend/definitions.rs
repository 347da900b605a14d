//! The bodies of modules, functions and classes.

use std::rc::Rc;

use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::Ranged;

use super::Translator;
use super::emitter::{Frame, NONE};
use super::expressions::Destination;
use super::scopes::{Binding, ScopeId, ScopeKind, parameters_in_slot_order};
use crate::bytecode::{Code, Op, Operand, Signature};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Tuple, Variable};
use crate::value::Value;

const MAX_PARAMETERS: usize = 10_000;

impl<'a> Translator<'a> {
    pub(super) fn module_body(&mut self, body: &'a [Stmt]) -> Gc<Code> {
        let doc = self.docstring(body);
        self.store(Name::DOC, Operand::Constant(doc));
        self.statements(body);
        self.seal("<module>", Signature::default(), doc)
    }

    /// Ends the current frame.
    fn seal(&mut self, name: &str, signature: Signature, doc: Value) -> Gc<Code> {
        self.effect(Op::Return, &[NONE]);
        let code = self.vm.heap.alloc(Code {
            compiled: Default::default(),
            name: self.vm.names.intern(name),
            qualified_name: self.frame.qualified_name.clone(),
            file: self.file.clone(),
            first_line: self.lines.at(self.frame.position),
            module: self.module,
            doc,
            signature,
            is_generator: self.scopes[self.frame.scope].is_generator,
            slot_count: self.frame.slot_count,
            instructions: self.frame.take_instructions(),
        });
        self.vm.heap.pin(code);
        code
    }

    fn qualify(&mut self, name: &str) -> Rc<str> {
        let (mangled, outer) = (self.name(name), &self.scopes[self.scopes[self.frame.scope].frame]);
        match outer.kind {
            _ if outer.bindings.get(&mangled) == Some(&Binding::Global) => name.into(),
            ScopeKind::Module => name.into(),
            ScopeKind::Function => format!("{}.<locals>.{name}", self.frame.qualified_name).into(),
            _ => format!("{}.{name}", self.frame.qualified_name).into(),
        }
    }

    /// The signature of a body that takes one argument, which the program cannot name.
    pub(super) fn hidden_parameter(&mut self, name: &str) -> Signature {
        let names = [self.vm.names.intern(name)].into();
        Signature { names, positional: 1, defaults: [None].into(), ..Signature::default() }
    }

    pub(super) fn nested_code(
        &mut self,
        scope: ScopeId,
        name: &str,
        signature: Signature,
        doc: Value,
        body: impl FnOnce(&mut Self),
    ) -> Gc<Code> {
        let given = 1 + signature.slots() + usize::from(self.scopes[scope].is_generator);
        let mut frame = Frame::new(scope, self.qualify(name), given as u16);
        frame.position = self.frame.position;
        let outer = std::mem::replace(&mut self.frame, frame);
        body(self);
        let code = self.seal(name, signature, doc);
        self.frame = outer;
        code
    }

    pub(super) fn make_function(
        &mut self,
        code: Gc<Code>,
        scope: ScopeId,
        defaults: &[Operand],
        to: Destination,
    ) -> Operand {
        let mut inputs: Vec<Operand> =
            self.scopes[scope].captures.iter().map(|&variable| self.holder(variable)).collect();
        inputs.extend(defaults);
        self.finish(to, Op::MakeFunction(code), &inputs)
    }

    /// A docstring with its common indentation removed, as CPython keeps it; or `None`.
    fn docstring(&mut self, body: &[Stmt]) -> Value {
        let Some(literal) = body.first().and_then(|first| first.as_expr_stmt()?.value.as_string_literal_expr()) else {
            return Value::NONE;
        };
        let indentation = |line: &str| line.len() - line.trim_start_matches(' ').len();
        let lines: Vec<&str> = literal.value.to_str().split('\n').collect();
        let margin =
            lines[1..].iter().filter(|line| indentation(line) < line.len()).map(|line| indentation(line)).min();
        let mut text = lines[0].trim_start_matches(' ').to_owned();
        for line in &lines[1..] {
            text.extend(["\n", &line[indentation(line).min(margin.unwrap_or(0))..]]);
        }
        let doc = self.vm.string(&text);
        self.constant(doc);
        doc
    }

    fn function(
        &mut self,
        node: &impl Ranged,
        (name, doc): (&str, Value),
        parameters: Option<&ast::Parameters>,
        destination: Destination,
        body: impl FnOnce(&mut Self),
    ) -> Operand {
        let (scope, mut signature, mut defaults) = (self.scopes.opened_by(node), Signature::default(), Vec::new());
        if parameters.is_some_and(|parameters| parameters.len() > MAX_PARAMETERS) {
            self.complain(format!("more than {MAX_PARAMETERS} parameters"));
            return NONE;
        }
        if let Some(parameters) = parameters {
            let first_default = self.scopes[scope].captures.len();
            let mut default_index = |parameter: &ast::ParameterWithDefault| {
                defaults.push(self.value(parameter.default()?));
                Some((first_default + defaults.len() - 1) as u16)
            };
            signature.defaults = parameters.iter_non_variadic_params().map(&mut default_index).collect();
            let named = parameters_in_slot_order(parameters).take(signature.defaults.len());
            signature.names = named.map(|name| self.name(name)).collect();
            signature.positional_only = parameters.posonlyargs.len() as u16;
            signature.positional = signature.positional_only + parameters.args.len() as u16;
            (signature.variadic, signature.variadic_keywords) =
                (parameters.vararg.is_some(), parameters.kwarg.is_some());
        }
        let (parameter_count, has_receiver) = (signature.slots(), signature.positional > 0);
        let code = self.nested_code(scope, name, signature, doc, |this| {
            this.frame.has_receiver = has_receiver;
            this.allocate_variables(parameter_count);
            body(this);
        });
        self.make_function(code, scope, &defaults, destination)
    }

    pub(super) fn lambda(&mut self, lambda: &ast::ExprLambda, destination: Destination) -> Operand {
        self.function(lambda, ("<lambda>", Value::NONE), lambda.parameters.as_deref(), destination, |this| {
            let result = this.value(&lambda.body);
            this.effect(Op::Return, &[result]);
        })
    }

    /// Binds a name to a definition, once its decorators have been through it.
    fn decorated(
        &mut self,
        name: &ast::Identifier,
        decorators: &[ast::Decorator],
        type_parameters: Option<&'a ast::TypeParams>,
        define: impl FnOnce(&mut Self) -> Operand,
    ) {
        let functions: Vec<Operand> = decorators.iter().map(|decorator| self.value(&decorator.expression)).collect();
        let outer = self.type_parameters.len();
        self.type_parameters.extend(type_parameters.into_iter().flatten().map(|parameter| parameter.name().as_str()));
        let mut value = define(self);
        self.type_parameters.truncate(outer);
        for (decorator, &function) in decorators.iter().zip(&functions).rev() {
            value = self.at(decorator, |this| this.call_with(&[function, value]));
        }
        self.store_identifier(name, value);
    }

    pub(super) fn function_definition(&mut self, definition: &'a ast::StmtFunctionDef) {
        self.decorated(&definition.name, &definition.decorator_list, definition.type_params.as_deref(), |this| {
            if definition.is_async {
                return this.refuse("async def");
            }
            let naming = (definition.name.as_str(), this.docstring(&definition.body));
            let body = |this: &mut Self| this.statements(&definition.body);
            this.function(definition, naming, Some(&definition.parameters), this.anywhere(), body)
        });
    }

    pub(super) fn class_definition(&mut self, class: &'a ast::StmtClassDef) {
        self.decorated(&class.name, &class.decorator_list, class.type_params.as_deref(), |this| {
            let (scope, signature) = (this.scopes.opened_by(class), this.hidden_parameter(".namespace"));
            let code = this.nested_code(scope, &class.name, signature, Value::NONE, |this| {
                this.class_body(&class.body, class.type_params.is_some())
            });
            let (bases, keywords) = match &class.arguments {
                Some(arguments) => (&*arguments.args, &*arguments.keywords),
                None => (&[][..], &[][..]),
            };
            let body = this.make_function(code, scope, &[], this.anywhere());
            let inputs =
                [body, this.string(&class.name), this.tuple(bases, this.anywhere()), this.keyword_dict(keywords)];
            this.at(&class.name, |this| this.compute(Op::BuildClass, &inputs))
        });
    }

    fn class_body(&mut self, body: &'a [Stmt], is_generic: bool) {
        let scope = &self.scopes[self.frame.scope];
        let class = scope.variables[0];
        if self.scopes[class].is_static {
            let variable = Variable::unbound(&mut self.vm.heap);
            self.vm.heap.pin(variable);
            self.class_variables.insert(class, variable);
        }
        self.allocate_variables(0);

        let module_name = self.compute(Op::GetAttribute(Name::NAME), &[Operand::Constant(self.module.into())]);
        self.store(Name::MODULE, module_name);
        let qualified_name = self.string(&self.frame.qualified_name.clone());
        self.store(Name::QUALNAME, qualified_name);
        self.store_identifier(
            "__firstlineno__",
            Operand::Constant(Value::size(self.lines.at(self.frame.position) as usize)),
        );
        if is_generic {
            let subscript = self.model_function("_model", "subscript_class");
            self.store(Name::CLASS_GETITEM, subscript);
        }
        let doc = self.docstring(body);
        if !doc.is_none() {
            self.store(Name::DOC, Operand::Constant(doc));
        }
        self.statements(body);

        let mut attributes = scope.self_attributes.clone();
        attributes.sort_by_key(|&name| self.vm.name_text(name));
        attributes.dedup();
        let attributes: Vec<Value> = attributes.into_iter().map(|name| self.vm.name_string(name)).collect();
        let attributes = self.constant_tuple(&attributes);
        self.store(Name::STATIC_ATTRIBUTES, attributes);
        self.annotated_names(body);
        match self.class_variables.get(&class) {
            Some(&variable) => self.store(Name::CLASSCELL, Operand::Constant(variable.into())),
            None if self.scopes[class].in_cell => {
                let cell = self.holder(class);
                self.store(Name::CLASSCELL, cell);
            }
            None => {}
        }
    }

    /// Records each annotated name of a class with the annotation's source, for library modules such as `dataclasses`.
    fn annotated_names(&mut self, body: &[Stmt]) {
        let mut pairs = Vec::new();
        for assignment in body.iter().filter_map(Stmt::as_ann_assign_stmt).filter(|assignment| assignment.simple) {
            if let Expr::Name(target) = &*assignment.target {
                let name = self.name(&target.id);
                let pair = [self.vm.name_string(name), self.vm.string(&self.source[assignment.annotation.range()])];
                pairs.push(Tuple::new(&mut self.vm.heap, &pair).into());
            }
        }
        if !pairs.is_empty() {
            let pairs = self.constant_tuple(&pairs);
            self.store_identifier("__annotated__", pairs);
        }
    }
}
