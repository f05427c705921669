//! A test that watches its mocks and nothing else.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "only-mocks-asserted",
    is_on_by_default: false,
    description: "Every assertion is about calls to a mock, so the test passes whatever comes of them.",
    looks_into_helpers: false,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let assertions = subject.assertions();
    let is_of_a_mock = |at: &At| {
        pattern!(r"toHaveBeen\w*Called|toBeCalled|\.call(ed|_count|_args)\b|have_received")
            .is_match(subject.code(*at))
    };
    let call_assertion = pattern!(r"^assert_(not_|any_|has_)?(call|await)");
    let watches = subject.calls().any(|at| call_assertion.is_match(subject.ast[at].name()));
    let is_it = (watches || !assertions.is_empty()) && assertions.iter().all(is_of_a_mock);
    if is_it { subject.says(subject.body, "asserts only on its mocks") } else { Vec::new() }
}
