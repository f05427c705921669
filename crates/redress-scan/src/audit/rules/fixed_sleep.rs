//! A wait for a time, where a condition is meant.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::audit::brief;
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "fixed-sleep",
    is_on_by_default: true,
    description: "The test sleeps for a fixed time, which is too long on a fast machine and too short on a slow one.",
    looks_into_helpers: true,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let is_sleep = |at: &At| {
        let sleeps = pattern!(r"^((\w+\.)+(waitForTimeout|wait_for_timeout)|cy\.wait|(time\.|asyncio\.)?sleep)[ (]\s*(0*[1-9]|0?\.[1-9])").is_match(subject.code(*at));
        // In a loop it is a poll, and in a callback it plays something slow.
        let is_in_the_open = subject.ast.outward(*at).take_while(|it| *it != subject.body).all(|it| !matches!(subject.ast[it].node, crate::syntax::Node::Loop(_) | crate::syntax::Node::Function(_)));
        // Outside a browser, a helper that sleeps mostly stands in for slow code.
        sleeps && is_in_the_open && !(subject.is_in_helper && subject.ast[*at].name() == "sleep")
    };
    subject.calls().filter(is_sleep).map(|at| (at, format!("`{}` waits for a time, and not for a condition", brief(subject.code(at))))).collect()
}
