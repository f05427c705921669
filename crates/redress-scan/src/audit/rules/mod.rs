//! Signs that a test gives false confidence. Each rule is a file.

mod cannot_fail;
mod fixed_sleep;
mod focused_test;
mod mock_without_contract;
mod mocked_boundary;
mod no_assertion;
mod only_mocks_asserted;
mod oversized_snapshot;
mod placeholder_data;
mod private_asserted;
mod real_clock;
mod repeated_end_to_end;
mod retried_test;
mod shared_state;
mod silent_skip;

use std::collections::BTreeSet;

use redress_core::outcome::Location;
use redress_core::pattern;

use super::{Model, TestProfile};
use crate::graph::{Graph, Id};
use crate::syntax::index::{At, SyntaxIndex, expectation};

pub static ALL: &[Rule] = &[
    no_assertion::RULE,
    cannot_fail::RULE,
    mocked_boundary::RULE,
    focused_test::RULE,
    silent_skip::RULE,
    fixed_sleep::RULE,
    retried_test::RULE,
    oversized_snapshot::RULE,
    shared_state::RULE,
    only_mocks_asserted::RULE,
    private_asserted::RULE,
    real_clock::RULE,
    placeholder_data::RULE,
    repeated_end_to_end::RULE,
    mock_without_contract::RULE,
];

pub struct Rule {
    pub name: &'static str,
    /// One that is often wrong is not.
    pub is_on_by_default: bool,
    pub description: &'static str,
    /// It finds fault with a line, which may be a helper's, a hook's or a page object's.
    looks_into_helpers: bool,
    /// Where in the subject's file, and what to say.
    check: fn(&Subject<'_, '_>) -> Vec<(At, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub at: Location,
    pub rule: &'static str,
    pub message: String,
    /// By a `redress-ignore` comment.
    pub is_suppressed: bool,
}

/// One test, for a rule to look at.
struct Subject<'s, 'a> {
    graph: &'s Graph<'a>,
    model: &'s Model,
    position: usize,
    test: &'s TestProfile,
    ast: &'s SyntaxIndex<'a>,

    /// Its function, or the helper of it that is looked at.
    body: At,
    is_in_helper: bool,
    /// Its own function too.
    helpers: &'s BTreeSet<Id>,
}

impl<'a> Subject<'_, 'a> {
    fn calls(&self) -> impl Iterator<Item = At> {
        self.ast.inside(self.body).filter(|at| self.ast.is_call(*at))
    }

    fn code(&self, at: At) -> &'a str {
        self.ast.code(at)
    }

    /// Those in its own body.
    fn assertions(&self) -> Vec<At> {
        let assertion = pattern!(r"^(self\.|t\.)?assert|^expect\(.*\)\.(not_)?to\b");
        let is_it = |at: &At| expectation(&self.ast[*at]).is_some() || assertion.is_match(self.code(*at));
        self.calls().filter(is_it).collect()
    }

    /// Its own declaration, then its groups'.
    fn declarations(&self) -> impl Iterator<Item = (At, &'a str)> {
        let all = self
            .ast
            .outward(self.body)
            .filter(|at| crate::project::declared::declared(self.ast, *at).is_some());
        all.map(|at| (at, crate::project::declared::heading(self.ast, at)))
    }

    /// Whether its code or a helper's has this.
    fn uses(&self, pattern: &redress_core::regex::Regex) -> bool {
        self.helpers.iter().any(|it| !self.graph.is_class(*it) && pattern.is_match(self.graph.source(*it)))
    }

    fn findings_of(&self, rule: &Rule) -> Vec<Finding> {
        let start = if self.is_in_helper { self.ast.line_of(self.body) } else { self.test.at.line };
        let finding = |(at, message)| {
            let line = self.ast.line_of(at);
            let is_suppressed = [line, start].into_iter().any(|line| is_ignored(self.ast, line, rule.name));
            Finding { at: self.ast.location(at), rule: rule.name, message, is_suppressed }
        };
        (rule.check)(self).into_iter().map(finding).collect()
    }

    fn says(&self, at: At, message: &str) -> Vec<(At, String)> {
        let title = super::brief(self.test.title.rsplit(" › ").next().unwrap_or_default());
        vec![(at, format!("`{title}` {message}"))]
    }
}

pub(super) fn apply(rules: &[&Rule], graph: &Graph<'_>, model: &Model) -> Vec<Finding> {
    let (mut findings, mut seen) = (Vec::new(), BTreeSet::new());
    for (position, test) in model.tests.iter().enumerate() {
        let (id, helpers) = (test.function, &graph.helpers_of(test.function));
        // A callback is looked at with the function that it is written in.
        let is_outermost = |it: &Id| {
            !graph.is_class(*it)
                && graph.outward(*it).skip(1).all(|outer| graph.is_class(outer) || !helpers.contains(&outer))
        };
        let unseen = helpers
            .iter()
            .copied()
            .filter(|it| *it != id && !test.is_skipped && is_outermost(it) && seen.insert(*it));
        for function in unseen.chain([id]) {
            let (vertex, is_in_helper) = (&graph.nodes[function], function != id);
            let (ast, body) = (&graph.asts[vertex.file], vertex.at.unwrap_or_default());
            let subject = Subject { graph, model, position, test, ast, body, is_in_helper, helpers };
            let applies = |rule: &&&Rule| {
                if is_in_helper {
                    rule.looks_into_helpers
                } else {
                    !test.is_skipped || rule.name == silent_skip::RULE.name
                }
            };
            findings.extend(rules.iter().filter(applies).flat_map(|rule| subject.findings_of(rule)));
        }
    }
    findings.sort();
    findings.dedup_by(|a, b| a.at == b.at && a.rule == b.rule);
    findings
}

fn is_ignored(ast: &SyntaxIndex<'_>, line: usize, rule: &str) -> bool {
    let near = ast.text.lines().skip(line.saturating_sub(2)).take(2.min(line));
    let ignoring_comment = pattern!(r"(?:#|//|/\*)\s*redress-ignore:? +([\w, -]+)");
    near.filter_map(|text| ignoring_comment.captures(text))
        .any(|it| it[1].split([',', ' ']).any(|name| name == rule))
}
