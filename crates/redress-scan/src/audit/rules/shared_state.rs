//! Tests that pass things to each other.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::syntax_index::At;
use crate::syntax::{Binding, Node};

pub(super) const RULE: Rule = Rule {
    name: "shared-state",
    is_on_by_default: false,
    description: "The test changes a variable that other tests of its file read, and no hook sets it anew.",
    looks_into_helpers: false,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let sheet = subject.sheet;
    let changed = |at: At| match sheet[at].node {
        Node::Bind(Binding::Existing, [target, _]) if matches!(target.node, Node::Name(_)) => Some(target.name()),
        Node::Call(callee, _) if pattern!(r"^\w+\.(push|append|add|extend)$").is_match(sheet.source(callee)) => sheet.source(callee).split('.').next(),
        _ => None,
    };
    let is_shared = |name: &str| {
        let binders = sheet.all().filter(|at| matches!(sheet[*at].node, Node::Bind(_, [target, _]) if sheet.source(target) == name));
        let owners: Vec<At> = binders.filter_map(|at| sheet.function_around(at)).map(|(function, _)| function).collect();
        let is_local = sheet.inside(subject.body).any(|at| matches!(sheet[at].node, Node::Bind(binding, [target, _]) if binding != Binding::Existing && target.name() == name));
        let is_reset = subject.helpers.iter().any(|it| *it != subject.id && redress_core::text::contains_word(subject.graph.source(*it), name));
        let bodies = crate::declared::tests(sheet).into_iter().filter_map(|(at, _)| crate::declared::body(sheet, at));
        let mut readers = bodies.filter(|body| *body != subject.body && !owners.contains(body) && sheet.mentions(*body, name) > 0);
        let is_parameter = sheet.function_around(subject.body).is_some_and(|(_, it)| it.parameters.iter().any(|it| sheet.source(it).contains(name)));
        !is_local && !is_parameter && !is_reset && readers.next().is_some()
    };
    let found = sheet.inside(subject.body).find_map(|at| Some((at, changed(at).filter(|name| is_shared(name))?)));
    found.map(|(at, name)| subject.says(at, &format!("changes `{name}`, which other tests of this file read"))).unwrap_or_default()
}
