//! The tests that a file declares, as far as its syntax shows.

use std::ops::RangeInclusive;

use redress_core::pattern;

use crate::syntax::{Expr, Node};
use crate::syntax_index::{At, SyntaxIndex, string};

#[derive(Clone, Debug)]
pub struct Declaration {
    /// The names of its groups, then its own. One that is computed is empty.
    pub titles: Vec<String>,
    pub lines: RangeInclusive<usize>,
}

fn is_function(expr: &Expr<'_>) -> bool {
    matches!(expr.node, Node::Function(_) | Node::Keyword(_, Expr { node: Node::Function(_), .. }))
}

/// The title of the test or group that a node declares, and whether it is a test.
pub fn declared<'a>(sheet: &SyntaxIndex<'a>, at: At) -> Option<(&'a str, bool)> {
    match sheet[at].node {
        Node::Function(it) if sheet.is_python() && it.name.starts_with("test") => {
            let is_nested = sheet.function_around(sheet.parent(at)?).is_some();
            (!is_nested && it.decorators.iter().all(|it| it.name() != "fixture")).then_some((it.name, true))
        }
        Node::Class(it) if sheet.is_python() => Some((it.name, false)),
        Node::Call(callee, [title, rest @ ..]) if !sheet.is_python() && rest.iter().any(is_function) => {
            let called = sheet.source(callee);
            let is_group = pattern!(r"^(\w+\.)?[xf]?(describe|suite|context|feature)\b").is_match(called);
            let is_test = pattern!(r"^([xf]?it|x?test|\w+Test|scenario|specify)(\.(only|skip|fixme|fail|concurrent|each|skipIf|runIf|\w+Test)\b| |$|\()").is_match(called);
            (is_group || is_test)
                .then(|| (string(title).filter(|_| !called.contains(".each")).unwrap_or_default(), !is_group))
        }
        _ => None,
    }
}

/// The function of a declaration.
pub fn body(sheet: &SyntaxIndex<'_>, at: At) -> Option<At> {
    let start = if matches!(sheet[at].node, Node::Call(..)) { sheet.inside(at + 1).end } else { at };
    (start..sheet.inside(at).end).find(|it| matches!(sheet[*it].node, Node::Function(_) | Node::Class(_)))
}

/// A declaration up to its function: decorators, modifiers, title and options.
pub fn heading<'a>(sheet: &SyntaxIndex<'a>, at: At) -> &'a str {
    let whole = if sheet.is_python() { sheet.parent(at).unwrap_or(at) } else { at };
    let end = body(sheet, at).map_or(0, |it| sheet.range(&sheet[it]).start);
    sheet.text.get(sheet.range(&sheet[whole]).start..end).unwrap_or_default()
}

pub fn tests(sheet: &SyntaxIndex<'_>) -> Vec<(At, Declaration)> {
    let declaration = |at: At| {
        let mut titles: Vec<String> = sheet
            .outward(at)
            .filter_map(|it| declared(sheet, it))
            .map(|(title, _)| title.to_owned())
            .collect();
        titles.reverse();
        // A Python function's decorators belong to the statement around it.
        let range = sheet.range(&sheet[if sheet.is_python() { sheet.parent(at).unwrap_or(at) } else { at }]);
        (at, Declaration { titles, lines: sheet.line_at(range.start)..=sheet.line_at(range.end) })
    };
    sheet
        .all()
        .filter(|at| declared(sheet, *at).is_some_and(|(_, is_test)| is_test))
        .map(declaration)
        .collect()
}
