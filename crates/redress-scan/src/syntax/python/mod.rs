//! The front end for Python, on tree-sitter: statements here, expressions beside it.

mod expressions;

use std::cell::RefCell;

use tree_sitter::Node as Syntax;

use super::sitter::{self, Lower, parts, span};
use super::{Binding, Builder, Class, Expr, Function, Import, Node, Parsed, Unparsed};

struct Lowering<'a, 'b> {
    builder: &'b Builder<'a>,
    /// The names that the current function declares `global` or `nonlocal`.
    outer: RefCell<Vec<&'a str>>,
}

impl<'a> std::ops::Deref for Lowering<'a, '_> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        self.builder
    }
}

pub(super) fn parse<'a>(builder: &Builder<'a>) -> Result<Parsed<'a>, Unparsed> {
    let (tree, comments) = sitter::parse(builder, &tree_sitter_python::LANGUAGE.into())?;
    Ok(Parsed { body: Lowering { builder, outer: RefCell::default() }.all(tree.root_node()), comments })
}

impl<'a> Lower<'a> for Lowering<'a, '_> {
    fn lower(&self, node: Syntax<'_>) -> Expr<'a> {
        let at = span(node);
        let maybe_each =
            |parts: Vec<Syntax<'_>>| self.list(parts.into_iter().map(|part| self.maybe(self.lower(part))));
        self.nested(at, || match node.kind() {
            "block" | "expression_statement" | "else_clause" | "finally_clause" | "with_clause" => {
                Node::Sequence(self.all(node))
            }
            "with_statement" | "except_clause" | "except_group_clause" => Node::Sequence(self.all(node)),
            "try_statement" => Node::Sequence(maybe_each(parts(node))),
            "match_statement" => {
                let cases = node.child_by_field_name("body").map(parts).unwrap_or_default();
                let bodies = cases.into_iter().filter_map(|case| case.child_by_field_name("consequence"));
                let bodies = maybe_each(bodies.collect()).iter().copied();
                Node::Sequence(self.list([self.field(node, "subject")].into_iter().chain(bodies)))
            }
            "if_statement" => {
                let arm = |arm| [self.field(arm, "condition"), self.field(arm, "consequence")];
                let others = parts(node).into_iter().filter(|part| part.kind() == "elif_clause");
                let last = parts(node).into_iter().find(|part| part.kind() == "else_clause");
                let arms = [node].into_iter().chain(others).map(arm).collect();
                self.choose(arms, last.map_or(at.of(Node::Nothing), |last| self.lower(last)))
            }
            "for_statement" => {
                let each =
                    Node::Loop(self.keep(["left", "right", "body"].map(|name| self.field(node, name))));
                Node::Sequence(self.list([at.of(each), self.maybe(self.field(node, "alternative"))]))
            }
            "while_statement" => self.repeat(at.of(Node::Sequence(maybe_each(parts(node))))),
            "with_item" => match parts(node).first().filter(|item| item.kind() == "as_pattern") {
                Some(item) => {
                    let target =
                        item.child_by_field_name("alias").map_or(at.of(Node::Nothing), |it| *self.first(it));
                    self.assign(target, at.of(Node::Enter(self.first(*item))))
                }
                None => Node::Enter(self.first(node)),
            },
            // What is left is `except Error as name`.
            "as_pattern" => {
                self.bind(Binding::Local, self.spelling(node, "alias"), at.of(Node::Compute(&[])))
            }
            "assignment" if node.child_by_field_name("right").is_none() => {
                let declared =
                    at.of(Node::Keyword(self.spelling(node, "left"), self.keep(at.of(Node::Nothing))));
                Node::Bind(Binding::Local, self.keep([declared, at.of(Node::Nothing)]))
            }
            "assignment" => self.assign(self.field(node, "left"), self.field(node, "right")),
            "named_expression" => self.assign(self.field(node, "name"), self.field(node, "value")),
            "augmented_assignment" => {
                let sides = [self.field(node, "left"), self.field(node, "right")];
                let operator = self.spelling(node, "operator").trim_end_matches('=');
                self.assign(sides[0], at.of(self.comparison(operator, sides)))
            }
            "global_statement" | "nonlocal_statement" => {
                self.outer.borrow_mut().extend(parts(node).into_iter().map(|name| self.source(span(name))));
                Node::Nothing
            }
            "delete_statement" => match self.first(node).node {
                Node::Index([object, key]) => Node::Call(
                    self.keep(at.of(Node::Member(object, "__delitem__"))),
                    std::slice::from_ref(key),
                ),
                _ => Node::Nothing,
            },
            "return_statement" => Node::Return(self.first(node)),
            "raise_statement" => Node::Throw(self.first(node)),
            "assert_statement" => Node::Call(self.keep(at.of(Node::Name("assert"))), self.all(node)),
            "import_statement" | "import_from_statement" => self.imports(node),
            "function_definition" | "class_definition" => self.definition(node, &[]),
            "decorated_definition" => {
                let decorators = parts(node).into_iter().filter(|part| part.kind() == "decorator");
                let decorators = self.list(decorators.map(|decorator| *self.first(decorator)));
                node.child_by_field_name("definition")
                    .map_or(Node::Nothing, |it| self.definition(it, decorators))
            }
            "future_import_statement" | "type_alias_statement" => Node::Nothing,
            _ => self.expression(node),
        })
    }
}

impl<'a> Lowering<'a, '_> {
    fn assign(&self, target: Expr<'a>, value: Expr<'a>) -> Node<'a> {
        let is_outer = self.outer.borrow().contains(&target.name());
        Node::Bind(if is_outer { Binding::Existing } else { Binding::Local }, self.keep([target, value]))
    }

    fn definition(&self, node: Syntax<'_>, decorators: &'a [Expr<'a>]) -> Node<'a> {
        let (at, mut name) = (span(node), self.spelling(node, "name"));
        let outer = self.outer.take();
        let body = node.child_by_field_name("body").map_or(&[][..], |body| self.all(body));
        self.outer.replace(outer);
        let is_marked = |marks: &[&str]| decorators.iter().any(|decorator| marks.contains(&decorator.name()));
        let value = if node.kind() == "class_definition" {
            let bases = node.child_by_field_name("superclasses").map_or(&[][..], |bases| self.all(bases));
            Node::Class(self.keep(Class { name, bases, body, decorators }))
        } else {
            if is_marked(&["setter", "deleter"]) {
                name = self.word(&format!("{name}="));
            }
            let (parameters, is_getter) =
                (self.parameters(node), is_marked(&["property", "cached_property"]));
            let function =
                Function { name, parameters, body, decorators, is_getter, span: at, borrows_this: false };
            Node::Function(self.keep(function))
        };
        self.bind(Binding::Local, name, at.of(value))
    }

    fn parameters(&self, function: Syntax<'_>) -> &'a [Expr<'a>] {
        let parameters = function.child_by_field_name("parameters").map(parts).unwrap_or_default();
        self.list(parameters.into_iter().filter_map(|parameter| match parameter.kind() {
            "keyword_separator" | "positional_separator" => None,
            "typed_parameter" => Some(*self.first(parameter)),
            "default_parameter" | "typed_default_parameter" => {
                let sides = [self.field(parameter, "name"), self.field(parameter, "value")];
                Some(span(parameter).of(Node::Default(self.keep(sides))))
            }
            _ => Some(self.lower(parameter)),
        }))
    }

    fn imports(&self, node: Syntax<'_>) -> Node<'a> {
        // A long name may go on over a backslash.
        let (at, module) =
            (span(node), self.word(&self.spelling(node, "module_name").replace(['\\', ' ', '\r', '\n'], "")));
        if parts(node).iter().any(|part| part.kind() == "wildcard_import") {
            return Node::ImportAll(module);
        }
        let import =
            |specifier, member, local| at.of(Node::Import(self.keep(Import { specifier, member, local })));
        let mut imports = Vec::new();
        for name in node.children_by_field_name("name", &mut node.walk()) {
            let alias = Some(self.spelling(name, "alias")).filter(|alias| !alias.is_empty());
            let path = if alias.is_some() { self.spelling(name, "name") } else { self.source(span(name)) };
            let first = path.split('.').next().unwrap_or(path);
            imports.push(match (module, alias) {
                ("", Some(_)) => import(path, None, alias),
                ("", None) if first != path => at.of(Node::Sequence(
                    self.list([import(path, None, Some("#")), import(first, None, Some(first))]),
                )),
                ("", None) => import(first, None, Some(first)),
                _ => import(module, Some(path), alias.or(Some(path))),
            });
        }
        Node::Sequence(self.list(imports))
    }
}
