//! JavaScript's functions, parameters and classes.

use oxc_ast::ast::{self, ArrowFunctionBody, BindingPattern, ClassElement, MethodDefinitionKind};

use super::{Lowering, span};
use crate::syntax::{Binding, Class, Expr, FIELDS, Function, Node, STATIC};

impl<'a> Lowering<'a, '_> {
    pub(super) fn function(&self, function: &ast::Function<'_>, name: &'a str) -> Node<'a> {
        self.method(function, name, false, &[])
    }

    pub(super) fn method(
        &self,
        function: &ast::Function<'_>,
        name: &'a str,
        is_getter: bool,
        decorators: &[ast::Decorator<'_>],
    ) -> Node<'a> {
        let at = span(function);
        let mut body = function.body.as_ref().map_or(&[][..], |body| self.statements(&body.statements));
        // TypeScript's `constructor(private page)` also sets a field.
        let fields = function.params.items.iter().filter(|it| it.has_modifier()).map(|parameter| {
            let name = self.pattern(&parameter.pattern);
            let field = self.dot(at, Node::This, name.name());
            at.of(self.set(field, name))
        });
        if function.params.items.iter().any(|it| it.has_modifier()) {
            body = self.list(fields.chain(body.iter().copied()));
        }
        let (parameters, decorators) = (self.parameters(&function.params), self.decorators(decorators));
        Node::Function(self.keep(Function {
            name,
            parameters,
            body,
            decorators,
            is_getter,
            span: at,
            ..Function::default()
        }))
    }

    pub(super) fn arrow(&self, arrow: &ast::ArrowFunctionExpression<'_>) -> Node<'a> {
        let at = span(arrow);
        let body = match &arrow.body {
            ArrowFunctionBody::FunctionBody(body) => self.statements(&body.statements),
            other => self.returning(at, self.optional(other.as_expression(), at)),
        };
        let parameters = self.parameters(&arrow.params);
        Node::Function(self.keep(Function {
            parameters,
            body,
            borrows_this: true,
            span: at,
            ..Function::default()
        }))
    }

    /// The name of the method that an assignment to this member calls.
    pub(super) fn setter(&self, name: &str) -> &'a str {
        self.word(&format!("{name}="))
    }

    fn decorators(&self, decorators: &[ast::Decorator<'_>]) -> &'a [Expr<'a>] {
        self.list(decorators.iter().map(|decorator| self.expression(&decorator.expression)))
    }

    fn parameters(&self, parameters: &ast::FormalParameters<'_>) -> &'a [Expr<'a>] {
        let named = parameters
            .items
            .iter()
            .map(|it| self.or_default(self.pattern(&it.pattern), it.initializer.as_deref()));
        self.list(named.chain(parameters.rest.as_ref().map(|it| self.rest(&it.rest))))
    }

    fn rest(&self, rest: &ast::BindingRestElement<'_>) -> Expr<'a> {
        span(rest).of(Node::Spread(self.keep(self.pattern(&rest.argument))))
    }

    pub(super) fn pattern(&self, pattern: &BindingPattern<'_>) -> Expr<'a> {
        let at = span(pattern);
        self.nested(at, || match pattern {
            BindingPattern::BindingIdentifier(it) => Node::Name(self.word(&it.name)),
            BindingPattern::AssignmentPattern(it) => {
                self.or_default(self.pattern(&it.left), Some(&it.right)).node
            }
            BindingPattern::ObjectPattern(it) => {
                let fields =
                    it.properties.iter().map(|it| self.field_target(&it.key, self.pattern(&it.value)));
                Node::Record(self.list(fields.chain(it.rest.as_ref().map(|rest| self.rest(rest)))))
            }
            BindingPattern::ArrayPattern(it) => {
                let items = it
                    .elements
                    .iter()
                    .map(|it| it.as_ref().map_or(at.of(Node::Nothing), |it| self.pattern(it)));
                Node::List(self.list(items.chain(it.rest.as_ref().map(|rest| self.rest(rest)))))
            }
        })
    }

    pub(super) fn class(&self, class: &ast::Class<'_>) -> Node<'a> {
        let at = span(class);
        let (mut body, mut fields, mut statics) = (Vec::new(), Vec::new(), Vec::new());
        let define = |name: &'a str, is_static: bool, value: Node<'a>| {
            let name = if is_static { self.word(&format!("{STATIC}{name}")) } else { name };
            at.of(self.bind(Binding::Local, name, at.of(value)))
        };
        for element in &class.body.body {
            let name = element.property_key().and_then(|key| self.key(key)).unwrap_or_default();
            let value = match element {
                ClassElement::MethodDefinition(it) if it.value.body.is_some() => {
                    let name = if it.kind == MethodDefinitionKind::Set { self.setter(name) } else { name };
                    let method =
                        self.method(&it.value, name, it.kind == MethodDefinitionKind::Get, &it.decorators);
                    body.push(define(name, it.r#static, method));
                    continue;
                }
                ClassElement::StaticBlock(it) => {
                    statics.push(at.of(Node::Block(self.statements(&it.body))));
                    continue;
                }
                ClassElement::PropertyDefinition(it) => it.value.as_ref(),
                ClassElement::AccessorProperty(it) => it.value.as_ref(),
                _ => None,
            };
            let Some(value) = value.map(|value| self.expression(value)) else { continue };
            let field = value.span.of(Node::Member(self.keep(at.of(Node::This)), name));
            let set = value.span.of(self.set(field, value));
            if element.r#static() { &mut statics } else { &mut fields }.push(set);
        }
        if !fields.is_empty() {
            let fields = Function { body: self.list(fields), span: at, ..Function::default() };
            body.push(define(FIELDS, false, Node::Function(self.keep(fields))));
        }
        Node::Class(self.keep(Class {
            name: class.id.as_ref().map_or("", |id| self.word(&id.name)),
            bases: self.list(class.heritage.iter().map(|base| self.expression(&base.expression))),
            body: self.list(body.into_iter().chain(statics)),
            decorators: self.decorators(&class.decorators),
        }))
    }
}
