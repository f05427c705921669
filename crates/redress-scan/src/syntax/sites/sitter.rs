//! The sites of Go and Rust.

use tree_sitter::{Language, Node, Parser};

use super::{Opening, Site};
use crate::syntax::sitter::parts;

pub(super) fn sites(language: &Language, text: &str) -> Option<Vec<Site>> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    let tree = parser.parse(text, None)?;
    let (mut found, mut waiting) = (Vec::new(), vec![tree.root_node()]);
    while let Some(node) = waiting.pop() {
        let before = |it: Node<'_>| Opening::Before(it.start_byte());
        let site = |opening| Site { covers: node.byte_range(), opening };
        match node.kind() {
            _ if node.is_error() || is_evaluated_by_the_compiler(node, text) => continue,
            "block" | "expression_case" | "type_case" | "communication_case" | "default_case" => {
                let all = statements(node);
                found.extend(all.first().copied().map(before).map(site));
                found.extend(all.into_iter().map(|it| Site { covers: it.byte_range(), opening: before(it) }));
            }
            "function_item" | "function_declaration" | "method_declaration" => {
                let body = node.child_by_field_name("body").map(statements).unwrap_or_default();
                found.extend(body.first().copied().map(before).map(site));
            }
            "match_arm" => {
                found.extend(
                    node.child_by_field_name("value").map(|it| site(Opening::Block(it.byte_range()))),
                );
            }
            _ => {}
        }
        waiting.extend(parts(node).into_iter().rev());
    }
    Some(found)
}

/// An attribute counts as the start of the statement that it is on.
fn statements(holder: Node<'_>) -> Vec<Node<'_>> {
    let inside = parts(holder);
    match inside.iter().find(|it| it.kind() == "statement_list") {
        Some(list) => parts(*list),
        None if holder.kind() == "block" => {
            let mut has_attribute = false;
            let is_start = |it: &Node<'_>| {
                let is_own = !std::mem::replace(&mut has_attribute, it.kind() == "attribute_item");
                is_own && !matches!(it.kind(), "inner_attribute_item" | "label")
            };
            inside.into_iter().filter(is_start).collect()
        }
        None => Vec::new(),
    }
}

fn is_evaluated_by_the_compiler(node: Node<'_>, text: &str) -> bool {
    let is_constant =
        |it: &Node<'_>| it.kind() == "function_modifiers" && text[it.byte_range()].starts_with("const");
    matches!(node.kind(), "const_item" | "static_item" | "const_block" | "array_type" | "enum_item")
        || node.kind() == "function_item" && parts(node).iter().any(is_constant)
}
