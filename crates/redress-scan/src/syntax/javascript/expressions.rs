//! JavaScript's expressions, and the targets of its assignments.

use oxc_ast::ast::{
    self, Argument, ArrayExpressionElement, AssignmentTarget, AssignmentTargetMaybeDefault,
    AssignmentTargetProperty, ChainElement, Expression, JSXAttributeItem, JSXAttributeValue, JSXChild,
    MemberExpression, ObjectPropertyKind, PropertyKey, PropertyKind,
};

use super::{Lowering, span};
use crate::syntax::{Expr, Node, Span};

impl<'a> Lowering<'a, '_> {
    pub(super) fn optional(&self, expression: Option<&Expression<'_>>, at: Span) -> Expr<'a> {
        expression.map_or(at.of(Node::Nothing), |expression| self.expression(expression))
    }

    pub(super) fn expression(&self, expression: &Expression<'_>) -> Expr<'a> {
        let expression = expression.get_inner_expression();
        let at = span(expression);
        let boxed = |inner: &Expression<'_>| self.keep(self.expression(inner));
        self.nested(at, || match expression {
            Expression::Identifier(it) if it.name == "undefined" => Node::Nothing,
            Expression::Identifier(it) => Node::Name(self.word(&it.name)),
            Expression::CallExpression(it) => self.call(it),
            Expression::NewExpression(it) => Node::New(boxed(&it.callee), self.arguments(&it.arguments)),
            Expression::AwaitExpression(it) => Node::Await(boxed(&it.argument)),
            Expression::StringLiteral(it) => Node::Text(self.word(&it.value)),
            Expression::BooleanLiteral(it) => Node::Bool(it.value),
            Expression::NumericLiteral(it) => Node::Number(it.value),
            Expression::NullLiteral(_) => Node::Nothing,
            Expression::RegExpLiteral(it) => Node::Regex(self.word(&it.regex.pattern.text)),
            Expression::TemplateLiteral(it) => self.template(it),
            Expression::TaggedTemplateExpression(it) => {
                Node::Call(boxed(&it.tag), self.list([span(&it.quasi).of(self.template(&it.quasi))]))
            }
            Expression::ThisExpression(_) => Node::This,
            Expression::Super(_) => Node::Super,
            Expression::ArrowFunctionExpression(it) => self.arrow(it),
            Expression::FunctionExpression(it) => {
                self.function(it, it.id.as_ref().map_or("", |id| self.word(&id.name)))
            }
            Expression::ClassExpression(it) => self.class(it),
            Expression::ArrayExpression(it) => {
                Node::List(self.list(it.elements.iter().map(|item| match item {
                    ArrayExpressionElement::SpreadElement(it) => at.of(Node::Spread(boxed(&it.argument))),
                    other => self.optional(other.as_expression(), at),
                })))
            }
            Expression::ObjectExpression(it) => {
                Node::Record(self.list(it.properties.iter().map(|property| match property {
                    ObjectPropertyKind::SpreadProperty(it) => at.of(Node::Spread(boxed(&it.argument))),
                    ObjectPropertyKind::ObjectProperty(it) => self.property(it),
                })))
            }
            Expression::BinaryExpression(it) => {
                self.comparison(it.operator.as_str(), [self.expression(&it.left), self.expression(&it.right)])
            }
            Expression::LogicalExpression(it) => {
                self.comparison(it.operator.as_str(), [self.expression(&it.left), self.expression(&it.right)])
            }
            Expression::UnaryExpression(it) if it.operator.is_not() => Node::Not(boxed(&it.argument)),
            Expression::UnaryExpression(it) => Node::Compute(std::slice::from_ref(boxed(&it.argument))),
            Expression::ConditionalExpression(it) => Node::If(
                self.keep([&it.test, &it.consequent, &it.alternate].map(|part| self.expression(part))),
            ),
            Expression::AssignmentExpression(it) => {
                let (target, mut value) = (self.target(&it.left), self.expression(&it.right));
                if !it.operator.is_assign() {
                    value.node = self.comparison(it.operator.as_str().trim_end_matches('='), [target, value]);
                }
                self.set(target, value)
            }
            Expression::UpdateExpression(it) => {
                self.set(self.simple_target(&it.argument), at.of(Node::Compute(&[])))
            }
            Expression::SequenceExpression(it) => {
                Node::Sequence(self.list(it.expressions.iter().map(|part| self.expression(part))))
            }
            Expression::ChainExpression(it) => match &it.expression {
                ChainElement::CallExpression(it) => self.call(it),
                ChainElement::TSNonNullExpression(it) => self.expression(&it.expression).node,
                other => other.as_member_expression().map_or(Node::Nothing, |it| self.member(it)),
            },
            Expression::ImportExpression(it) => self.require(self.expression(&it.source)),
            Expression::YieldExpression(it) => {
                Node::Yield(self.keep(self.optional(it.argument.as_ref(), at)))
            }
            Expression::JSXElement(it) => self.markup(&it.opening_element.attributes, &it.children, at),
            Expression::JSXFragment(it) => self.markup(&[], &it.children, at),
            other => other.as_member_expression().map_or(Node::Compute(&[]), |it| self.member(it)),
        })
    }

    fn call(&self, call: &ast::CallExpression<'_>) -> Node<'a> {
        Node::Call(self.keep(self.expression(&call.callee)), self.arguments(&call.arguments))
    }

    fn arguments(&self, arguments: &[Argument<'_>]) -> &'a [Expr<'a>] {
        self.arena.alloc_slice_fill_iter(arguments.iter().map(|argument| match argument {
            Argument::SpreadElement(it) => {
                span(argument).of(Node::Spread(self.keep(self.expression(&it.argument))))
            }
            other => self.optional(other.as_expression(), span(other)),
        }))
    }

    fn member(&self, member: &MemberExpression<'_>) -> Node<'a> {
        let object = self.expression(member.object());
        match member {
            MemberExpression::StaticMemberExpression(it) => {
                Node::Member(self.keep(object), self.word(&it.property.name))
            }
            MemberExpression::PrivateFieldExpression(it) => {
                Node::Member(self.keep(object), self.source(span(&it.field)))
            }
            MemberExpression::ComputedMemberExpression(it) => {
                Node::Index(self.keep([object, self.expression(&it.expression)]))
            }
        }
    }

    fn template(&self, template: &ast::TemplateLiteral<'_>) -> Node<'a> {
        let text = |part: &ast::TemplateElement<'_>| {
            span(part).of(Node::Text(self.word(part.value.cooked.as_ref().unwrap_or(&part.value.raw))))
        };
        let mut inserted = template.expressions.iter().map(|part| self.expression(part));
        Node::Template(
            self.list(template.quasis.iter().flat_map(|part| [Some(text(part)), inserted.next()]).flatten()),
        )
    }

    pub(super) fn key(&self, key: &PropertyKey<'_>) -> Option<&'a str> {
        match key {
            PropertyKey::PrivateIdentifier(_) => Some(self.source(span(key))),
            PropertyKey::StaticMemberExpression(it) if it.object.is_specific_id("Symbol") => {
                Some(self.source(span(key)))
            }
            _ => key.static_name().map(|name| self.word(&name)),
        }
    }

    fn property(&self, property: &ast::ObjectProperty<'_>) -> Expr<'a> {
        let at = span(property);
        let name = self.key(&property.key);
        let value = match &property.value {
            Expression::FunctionExpression(it) => {
                at.of(self.method(it, name.unwrap_or_default(), property.kind == PropertyKind::Get, &[]))
            }
            other => self.expression(other),
        };
        at.of(match name {
            Some(name) if property.kind == PropertyKind::Set => {
                Node::Keyword(self.setter(name), self.keep(value))
            }
            Some(name) => Node::Keyword(name, self.keep(value)),
            None => Node::Entry(self.keep([self.optional(property.key.as_expression(), at), value])),
        })
    }

    /// As a call to something unknown, since what a component does is not followed.
    fn markup(&self, attributes: &[JSXAttributeItem<'_>], children: &[JSXChild<'_>], at: Span) -> Node<'a> {
        let attributes =
            attributes.iter().filter_map(|attribute| match attribute.as_attribute()?.value.as_ref()? {
                JSXAttributeValue::ExpressionContainer(it) => {
                    Some(self.optional(it.expression.as_expression(), at))
                }
                _ => None,
            });
        let children = children.iter().filter_map(|child| match child {
            JSXChild::ExpressionContainer(it) => Some(self.optional(it.expression.as_expression(), at)),
            JSXChild::Element(it) => {
                Some(self.nested(at, || self.markup(&it.opening_element.attributes, &it.children, at)))
            }
            _ => None,
        });
        Node::Call(self.keep(at.of(Node::Name("jsx"))), self.list(attributes.chain(children)))
    }

    fn simple_target(&self, target: &ast::SimpleAssignmentTarget<'_>) -> Expr<'a> {
        let at = span(target);
        match (target, target.as_member_expression()) {
            (ast::SimpleAssignmentTarget::AssignmentTargetIdentifier(it), _) => {
                at.of(Node::Name(self.word(&it.name)))
            }
            (_, Some(member)) => at.of(self.member(member)),
            (other, None) => self.optional(other.get_expression(), at),
        }
    }

    pub(super) fn target(&self, target: &AssignmentTarget<'_>) -> Expr<'a> {
        let at = span(target);
        let with_default = |target: &AssignmentTargetMaybeDefault<'_>| match target {
            AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(it) => {
                self.or_default(self.target(&it.binding), Some(&it.init))
            }
            other => other.as_assignment_target().map_or(at.of(Node::Nothing), |it| self.target(it)),
        };
        let rest = |rest: Option<&ast::AssignmentTargetRest<'_>>| {
            rest.map(|rest| at.of(Node::Spread(self.keep(self.target(&rest.target)))))
        };
        self.nested(at, || match target {
            AssignmentTarget::ArrayAssignmentTarget(it) => {
                let items =
                    it.elements.iter().map(|item| item.as_ref().map_or(at.of(Node::Nothing), with_default));
                Node::List(self.list(items.chain(rest(it.rest.as_deref()))))
            }
            AssignmentTarget::ObjectAssignmentTarget(it) => {
                let fields = it.properties.iter().map(|property| match property {
                    AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(it) => {
                        let name = self.word(&it.binding.name);
                        at.of(Node::Keyword(
                            name,
                            self.keep(self.or_default(at.of(Node::Name(name)), it.init.as_ref())),
                        ))
                    }
                    AssignmentTargetProperty::AssignmentTargetPropertyProperty(it) => {
                        self.field_target(&it.name, with_default(&it.binding))
                    }
                });
                Node::Record(self.list(fields.chain(rest(it.rest.as_deref()))))
            }
            other => {
                other.as_simple_assignment_target().map_or(Node::Nothing, |it| self.simple_target(it).node)
            }
        })
    }

    pub(super) fn field_target(&self, key: &PropertyKey<'_>, target: Expr<'a>) -> Expr<'a> {
        target.span.of(match self.key(key) {
            Some(name) => Node::Keyword(name, self.keep(target)),
            None => Node::Entry(self.keep([self.optional(key.as_expression(), target.span), target])),
        })
    }

    pub(super) fn or_default(&self, target: Expr<'a>, default: Option<&Expression<'_>>) -> Expr<'a> {
        default.map_or(target, |default| {
            target.span.of(Node::Default(self.keep([target, self.expression(default)])))
        })
    }
}
