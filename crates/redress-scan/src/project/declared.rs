//! The tests that a file declares, as far as its syntax shows.

use std::ops::RangeInclusive;

use redress_core::code::declarers::{Declares, declares};
use redress_core::paths::{self, Language};

use crate::syntax::index::{At, SyntaxIndex, string};
use crate::syntax::{Expr, Node};

#[derive(Clone, Debug)]
pub struct Declaration {
    /// The names of its groups, then its own. One that is computed is empty.
    pub titles: Vec<String>,
    pub lines: RangeInclusive<usize>,
}

fn is_function(expr: &Expr<'_>) -> bool {
    matches!(expr.node, Node::Function(_) | Node::Keyword(_, Expr { node: Node::Function(_), .. }))
}

/// What a function declares by its name, or a call by the first two names of what it calls.
pub fn declared_by(ast: &SyntaxIndex<'_>, at: At) -> Option<Declares> {
    let language = paths::language(ast.path);
    let callee = match ast[at].node {
        Node::Function(it) if language == Language::Python => return declares(language, it.name),
        Node::Call(callee, _) if language != Language::Python => ast.source(callee),
        _ => return None,
    };
    let mut names = callee.split(['(', ' ', '`']).next()?.split('.').map(str::trim);
    let first = declares(language, names.next()?);
    let Some(second) = names.next() else { return first };
    let is_modifier =
        ["only", "skip", "fixme", "fail", "concurrent", "each", "skipIf", "runIf"].contains(&second);
    match declares(language, second) {
        // As in `/\d/.test(text)` and `helper.it(…)`.
        Some(Declares::Test) => first.filter(|_| second.ends_with("Test")),
        Some(other) => Some(other),
        None => first.filter(|it| is_modifier || *it == Declares::Group),
    }
}

/// The title of the test or group that a node declares, and whether it is a test.
pub fn declared<'a>(ast: &SyntaxIndex<'a>, at: At) -> Option<(&'a str, bool)> {
    match ast[at].node {
        Node::Function(it) if declared_by(ast, at) == Some(Declares::Test) => {
            let is_nested = ast.function_around(ast.parent(at)?).is_some();
            (!is_nested && it.decorators.iter().all(|it| it.name() != "fixture")).then_some((it.name, true))
        }
        Node::Class(it) if ast.is_python() => Some((it.name, false)),
        Node::Call(callee, [title, rest @ ..]) if rest.iter().any(is_function) => {
            let what = declared_by(ast, at).filter(|it| matches!(it, Declares::Test | Declares::Group))?;
            let title = string(title).filter(|_| !ast.source(callee).contains(".each"));
            Some((title.unwrap_or_default(), what == Declares::Test))
        }
        _ => None,
    }
}

/// The function of a declaration.
pub fn body(ast: &SyntaxIndex<'_>, at: At) -> Option<At> {
    let start = if ast.is_call(at) { ast.inside(at + 1).end } else { at };
    (start..ast.inside(at).end).find(|it| matches!(ast[*it].node, Node::Function(_) | Node::Class(_)))
}

/// A declaration up to its function: decorators, modifiers, title and options.
pub fn heading<'a>(ast: &SyntaxIndex<'a>, at: At) -> &'a str {
    let whole = if ast.is_python() { ast.parent(at).unwrap_or(at) } else { at };
    let end = body(ast, at).map_or(0, |it| ast.bytes(it).start);
    ast.text.get(ast.bytes(whole).start..end).unwrap_or_default()
}

pub fn tests(ast: &SyntaxIndex<'_>) -> Vec<(At, Declaration)> {
    let declaration = |at: At| {
        let mut titles: Vec<String> =
            ast.outward(at).filter_map(|it| declared(ast, it)).map(|(title, _)| title.to_owned()).collect();
        titles.reverse();
        // A Python function's decorators belong to the statement around it.
        let range = ast.bytes(if ast.is_python() { ast.parent(at).unwrap_or(at) } else { at });
        (at, Declaration { titles, lines: ast.line_at(range.start)..=ast.line_at(range.end) })
    };
    ast.all().filter(|at| declared(ast, *at).is_some_and(|(_, is_test)| is_test)).map(declaration).collect()
}
