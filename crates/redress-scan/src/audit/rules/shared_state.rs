//! Tests that pass things to each other.

use redress_core::pattern;
use redress_core::text::contains_word;

use super::{Rule, Subject};
use crate::project::declared;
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
    let addition = pattern!(r"^\w+\.(push|append|add|extend)$");
    let changed = |at: At| match ast[at].node {
        Node::Bind(Binding::Existing, [target, _]) if matches!(target.node, Node::Name(_)) => {
            Some(target.name())
        }
        Node::Call(callee, _) if addition.is_match(ast.source(callee)) => {
            ast.source(callee).split('.').next()
        }
        _ => None,
    };
    let target =
        |at: At| if let Node::Bind(how, [target, _]) = ast[at].node { Some((how, target)) } else { None };
    let is_shared = |name: &str| {
        let binders = ast.all().filter(|at| target(*at).is_some_and(|(_, it)| ast.source(it) == name));
        let owners: Vec<At> = binders.filter_map(|at| Some(ast.function_around(at)?.0)).collect();
        let mut bound = ast.inside(subject.body).filter_map(target);
        let is_local = bound.any(|(how, it)| how != Binding::Existing && it.name() == name);
        let mut helpers = subject.helpers.iter().filter(|it| **it != subject.test.function);
        let is_reset = helpers.any(|it| contains_word(subject.graph.source(*it), name));
        let reads_it =
            |body: At| body != subject.body && !owners.contains(&body) && ast.mentions(body, name) > 0;
        let mut bodies = declared::tests(ast).into_iter().filter_map(|(at, _)| declared::body(ast, at));
        let parameters = ast.function_around(subject.body).map_or(&[][..], |(_, it)| it.parameters);
        let is_parameter = parameters.iter().any(|it| ast.source(it).contains(name));
        !is_local && !is_parameter && !is_reset && bodies.any(reads_it)
    };
    let found =
        ast.inside(subject.body).find_map(|at| Some((at, changed(at).filter(|name| is_shared(name))?)));
    found
        .map(|(at, name)| subject.says(at, &format!("changes `{name}`, which other tests of this file read")))
        .unwrap_or_default()
}
