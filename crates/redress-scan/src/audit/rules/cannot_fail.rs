//! An assertion that no behaviour can break.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::audit::{Level, brief};
use crate::syntax::index::{At, expectation};
use crate::syntax::{Expr, Node};

pub(super) const RULE: Rule = Rule {
    name: "cannot-fail",
    is_on_by_default: true,
    description: "An assertion compares a value with itself, has no matcher, is not awaited, \
        is swallowed by a catch, or is in a branch that never runs.",
    looks_into_helpers: true,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let found = subject.calls().filter_map(|at| Some((at, why(subject, at)?)));
    found.map(|(at, why)| (at, format!("`{}` cannot fail: {why}", brief(subject.code(at))))).collect()
}

fn why(subject: &Subject<'_, '_>, at: At) -> Option<&'static str> {
    let (ast, code) = (subject.ast, subject.code(at));
    let Node::Call(callee, arguments) = ast[at].node else { return None };
    let is_same = |a, b| ast.source(a) == ast.source(b) && !ast.source(a).contains('(');
    let is_dropped = ast.bare_call(at).is_some() && !ast.is_python() && !ast.path.ends_with(".rb");
    if is_dropped && matches!(callee.node, Node::Name("expect")) && code.matches("expect(").count() == 1 {
        return Some("it has no matcher");
    }
    let check = expectation(&ast[at]).filter(|_| !ast.path.ends_with(".rb"));
    let bare_assertion = pattern!(r"^(self\.)?assert");
    if check.is_none() && !bare_assertion.is_match(code) {
        return None;
    }
    let equality = pattern!(r"^to(Be|Equal|StrictEqual)$");
    let is_tautology = match (&check, arguments) {
        (Some(check), [expected]) => {
            check.modifiers.is_empty() && equality.is_match(check.matcher) && is_same(check.subject, expected)
        }
        (Some(check), _) => {
            check.matcher == "toBeTruthy"
                && check.modifiers.is_empty()
                && matches!(check.subject.node, Node::Bool(true))
        }
        (None, [only]) if callee.name() == "assert" => {
            matches!(only.node, Node::Bool(true) | Node::List([_, _, ..]))
        }
        (None, [a, b]) if callee.name() == "assertEqual" => is_same(a, b),
        _ => false,
    };
    let is_promise = check.is_some_and(|it| it.is_promise(subject.test.level == Level::EndToEnd));
    let around = || ast.outward(at).take_while(|it| *it != subject.body);
    let is_dead = around().any(|it| match ast[it].node {
        Node::If([Expr { node: Node::Bool(false), .. }, then, _]) => {
            ast.range(then).contains(&ast.bytes(at).start)
        }
        _ => false,
    });
    let swallowing_catch = pattern!(concat!(
        r"(?s)^try\b.*\n\s*except( (Exception|BaseException|AssertionError)( as \w+)?)?:\s*(pass",
        r"|print\(.*\))$|^try\b.*\}\s*catch\s*(\(\w*\))?\s*\{\s*(//[^\n]*\s*",
        r"|console\.\w+\([^\n]*\s*)*\}$"
    ));
    let swallows =
        |it: At| matches!(ast[it].node, Node::Sequence(_)) && swallowing_catch.is_match(ast.code(it));
    // A helper that does so is asking whether something is there.
    let is_swallowed = !subject.is_in_helper && around().any(swallows);
    [
        (is_tautology, "it is true whatever the code does"),
        (is_promise && is_dropped, "nothing awaits it"),
        (is_dead, "its branch never runs"),
        (is_swallowed, "the catch around it swallows the failure"),
    ]
    .into_iter()
    .find_map(|(applies, why)| applies.then_some(why))
}
