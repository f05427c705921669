//! What the front ends on tree-sitter share.

use std::ops::Deref;

use tree_sitter::{Language, Node as Syntax, Parser, Tree};

use super::{Builder, Expr, Node, Span, Unparsed};

pub(super) trait Lower<'a>: Deref<Target = Builder<'a>> {
    fn lower(&self, node: Syntax<'_>) -> Expr<'a>;

    fn all(&self, node: Syntax<'_>) -> &'a [Expr<'a>] {
        self.list(parts(node).into_iter().map(|part| self.lower(part)))
    }

    fn field(&self, node: Syntax<'_>, name: &str) -> Expr<'a> {
        node.child_by_field_name(name).map_or(span(node).of(Node::Nothing), |part| self.lower(part))
    }

    fn first(&self, node: Syntax<'_>) -> &'a Expr<'a> {
        self.keep(parts(node).first().map_or(span(node).of(Node::Nothing), |part| self.lower(*part)))
    }

    fn spelling(&self, node: Syntax<'_>, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |part| self.source(span(part)))
    }
}

/// The tree and its comments. A tree with an error is refused, since the lost part may hold a write.
pub(super) fn parse<'a>(builder: &Builder<'a>, language: &Language) -> Result<(Tree, &'a [Span]), Unparsed> {
    let mut parser = Parser::new();
    parser.set_language(language).map_err(|_| Unparsed::OtherLanguage)?;
    let tree = parser.parse(builder.text, None).ok_or(Unparsed::Syntax { offset: 0 })?;
    let mut node = tree.root_node();
    if node.has_error() {
        while let Some(inner) = node.children(&mut node.walk()).find(Syntax::has_error) {
            node = inner;
        }
        return Err(Unparsed::Syntax { offset: node.start_byte() });
    }
    let (mut comments, mut cursor) = (Vec::new(), node.walk());
    'walk: loop {
        if cursor.node().is_extra() && cursor.node().kind() == "comment" {
            comments.push(span(cursor.node()));
        }
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    break 'walk;
                }
            }
        }
    }
    drop(cursor);
    Ok((tree, builder.arena.alloc_slice_copy(&comments)))
}

pub(super) fn span(node: Syntax<'_>) -> Span {
    Span { start: node.start_byte() as u32, end: node.end_byte() as u32 }
}

/// The named children, without comments and the like.
pub(super) fn parts(node: Syntax<'_>) -> Vec<Syntax<'_>> {
    node.named_children(&mut node.walk()).filter(|part| !part.is_extra()).collect()
}

/// The character that an escape sequence stands for, where that could change a word.
pub(super) fn unescape(text: &str) -> String {
    let mut characters = text.chars();
    let mut plain = String::new();
    while let Some(character) = characters.next() {
        match (character, character == '\\') {
            (_, true) => match characters.next() {
                Some('n') => plain.push('\n'),
                Some('t') => plain.push('\t'),
                Some(quoted @ ('"' | '\'' | '\\')) => plain.push(quoted),
                other => plain.extend(['\\'].into_iter().chain(other)),
            },
            (other, false) => plain.push(other),
        }
    }
    plain
}
