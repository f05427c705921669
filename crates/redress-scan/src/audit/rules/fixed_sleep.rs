//! A wait for a time, where a condition is meant.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::audit::brief;
use crate::syntax::Node;
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "fixed-sleep",
    is_on_by_default: true,
    description: "The test sleeps for a fixed time, which is too long on a fast machine and too short on a slow one.",
    looks_into_helpers: true,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let sleep = pattern!(
        r"^((\w+\.)+(waitForTimeout|wait_for_timeout)|cy\.wait|(time\.|asyncio\.)?sleep)[ (]\s*(0*[1-9]|0?\.[1-9])"
    );
    let ast = subject.ast;
    let is_sleep = |at: &At| {
        // In a loop it is a poll, and in a callback it plays something slow.
        let mut around = ast.outward(*at).take_while(|it| *it != subject.body);
        // Outside a browser, a helper that sleeps mostly stands in for slow code.
        sleep.is_match(ast.code(*at))
            && around.all(|it| !matches!(ast[it].node, Node::Loop(_) | Node::Function(_)))
            && !(subject.is_in_helper && ast[*at].name() == "sleep")
    };
    let said = |at| (at, format!("`{}` waits for a time, and not for a condition", brief(ast.code(at))));
    subject.calls().filter(is_sleep).map(said).collect()
}
