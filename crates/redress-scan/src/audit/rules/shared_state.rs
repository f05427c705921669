//! Tests that pass things to each other.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::syntax::index::At;
use crate::syntax::{Binding, Node};

pub(super) const RULE: Rule = Rule {
    name: "shared-state",
    is_on_by_default: false,
    description: "The test changes a variable that other tests of its file read, and no hook sets it anew.",
    looks_into_helpers: false,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let ast = subject.ast;
    let changed = |at: At| match ast[at].node {
        Node::Bind(Binding::Existing, [target, _]) if matches!(target.node, Node::Name(_)) => Some(target.name()),
        Node::Call(callee, _) if pattern!(r"^\w+\.(push|append|add|extend)$").is_match(ast.source(callee)) => ast.source(callee).split('.').next(),
        _ => None,
    };
    let is_shared = |name: &str| {
        let binders = ast.all().filter(|at| matches!(ast[*at].node, Node::Bind(_, [target, _]) if ast.source(target) == name));
        let owners: Vec<At> = binders.filter_map(|at| ast.function_around(at)).map(|(function, _)| function).collect();
        let is_local = ast.inside(subject.body).any(|at| matches!(ast[at].node, Node::Bind(binding, [target, _]) if binding != Binding::Existing && target.name() == name));
        let is_reset = subject.helpers.iter().any(|it| *it != subject.test.function && redress_core::text::contains_word(subject.graph.source(*it), name));
        let bodies = crate::project::declared::tests(ast).into_iter().filter_map(|(at, _)| crate::project::declared::body(ast, at));
        let mut readers = bodies.filter(|body| *body != subject.body && !owners.contains(body) && ast.mentions(*body, name) > 0);
        let is_parameter = ast.function_around(subject.body).is_some_and(|(_, it)| it.parameters.iter().any(|it| ast.source(it).contains(name)));
        !is_local && !is_parameter && !is_reset && readers.next().is_some()
    };
    let found = ast.inside(subject.body).find_map(|at| Some((at, changed(at).filter(|name| is_shared(name))?)));
    found.map(|(at, name)| subject.says(at, &format!("changes `{name}`, which other tests of this file read"))).unwrap_or_default()
}
