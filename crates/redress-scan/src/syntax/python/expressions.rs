//! Python's expressions.

use tree_sitter::Node as Syntax;

use super::Lowering;
use crate::syntax::sitter::{Lower, parts, span, unescape};
use crate::syntax::{Expr, Function, Node};

impl<'a> Lowering<'a, '_> {
    pub(super) fn expression(&self, node: Syntax<'_>) -> Node<'a> {
        let at = span(node);
        let boxed = |name| self.keep(self.field(node, name));
        match node.kind() {
            "identifier" => Node::Name(self.source(at)),
            "none" | "pass_statement" => Node::Nothing,
            "true" | "false" => Node::Bool(node.kind() == "true"),
            "integer" | "float" => self.source(at).parse().map_or(Node::Compute(&[]), Node::Number),
            "string" | "concatenated_string" => {
                Node::Template(self.all_but(node, &["string_start", "string_end"]))
            }
            "string_content" => {
                let text = unescape(self.source(at));
                let is_formatted =
                    node.named_child(0).is_some_and(|part| part.kind() == "escape_interpolation");
                Node::Text(self.word(&if is_formatted {
                    text.replace("{{", "{").replace("}}", "}")
                } else {
                    text
                }))
            }
            "interpolation" => self.field(node, "expression").node,
            "parenthesized_expression" => self.first(node).node,
            "attribute" => Node::Member(boxed("object"), self.spelling(node, "attribute")),
            "subscript" => Node::Index(self.keep([self.field(node, "value"), self.field(node, "subscript")])),
            "call" if self.spelling(node, "function") == "super" => Node::Super,
            "call" => Node::Call(
                boxed("function"),
                match node.child_by_field_name("arguments") {
                    Some(list) if list.kind() == "argument_list" => self.all(list),
                    _ => self.list([self.field(node, "arguments")]),
                },
            ),
            "keyword_argument" => Node::Keyword(self.spelling(node, "name"), boxed("value")),
            "list_splat" | "list_splat_pattern" => Node::Spread(self.first(node)),
            "dictionary_splat" | "dictionary_splat_pattern" => Node::SpreadKeywords(self.first(node)),
            "list" | "tuple" | "set" | "expression_list" | "pattern_list" | "tuple_pattern"
            | "list_pattern" => Node::List(self.all(node)),
            "dictionary" => Node::Record(self.all(node)),
            "pair" => Node::Entry(self.keep([self.field(node, "key"), self.field(node, "value")])),
            "list_comprehension"
            | "set_comprehension"
            | "generator_expression"
            | "dictionary_comprehension" => self.comprehension(node),
            "await" => Node::Await(self.first(node)),
            "yield" => Node::Yield(self.first(node)),
            "not_operator" => Node::Not(boxed("argument")),
            "lambda" => {
                let (parameters, body) =
                    (self.parameters(node), self.returning(at, self.field(node, "body")));
                Node::Function(self.keep(Function { parameters, body, span: at, ..Function::default() }))
            }
            "conditional_expression" => match *self.all(node) {
                [then, test, otherwise] => Node::If(self.keep([test, then, otherwise])),
                ref other => Node::Compute(other),
            },
            "binary_operator" | "boolean_operator" | "comparison_operator" => {
                let operator = self.spelling(
                    node,
                    if node.kind() == "comparison_operator" { "operators" } else { "operator" },
                );
                match *self.all(node) {
                    [text, values] if operator == "%" => {
                        Node::Call(self.keep(at.of(Node::Member(self.keep(text), "%"))), self.list([values]))
                    }
                    [left, right] => self.comparison(operator, [left, right]),
                    ref other => Node::Compute(other),
                }
            }
            _ => Node::Compute(self.all(node)),
        }
    }

    fn all_but(&self, node: Syntax<'_>, kinds: &[&str]) -> &'a [Expr<'a>] {
        self.list(
            parts(node).into_iter().filter(|part| !kinds.contains(&part.kind())).map(|part| self.lower(part)),
        )
    }

    /// As loops, whose value is the list of their bodies' values.
    fn comprehension(&self, node: Syntax<'_>) -> Node<'a> {
        let at = span(node);
        let clauses = parts(node);
        self.is_too_deep.update(|was| was || clauses.len() > 100);
        let wrap = |body: Expr<'a>, clause: Syntax<'_>| {
            at.of(match clause.kind() {
                "for_in_clause" => {
                    Node::Loop(self.keep([self.field(clause, "left"), self.field(clause, "right"), body]))
                }
                _ => Node::Sequence(self.list([*self.first(clause), body])),
            })
        };
        clauses.into_iter().skip(1).rev().fold(self.field(node, "body"), wrap).node
    }
}
