//! What the front ends on tree-sitter share.

use tree_sitter::{Language, Node, Parser, Tree};

use super::{Builder, Span, Unparsed};

/// The tree and its comments. A tree with an error is refused, since the lost part may hold a write.
pub(super) fn parse<'a>(builder: &Builder<'a>, language: &Language) -> Result<(Tree, &'a [Span]), Unparsed> {
    let mut parser = Parser::new();
    parser.set_language(language).map_err(|_| Unparsed::OtherLanguage)?;
    let tree = parser.parse(builder.text, None).ok_or(Unparsed::Syntax { offset: 0 })?;
    let mut node = tree.root_node();
    if node.has_error() {
        while let Some(inner) = node.children(&mut node.walk()).find(Node::has_error) {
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

pub(super) fn span(node: Node<'_>) -> Span {
    Span { start: node.start_byte() as u32, end: node.end_byte() as u32 }
}

/// The named children, without comments and the like.
pub(super) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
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
