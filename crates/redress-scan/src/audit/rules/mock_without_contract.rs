//! A stand-in for a service that nothing holds to the real one.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::audit::Level;
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "mock-without-contract",
    is_on_by_default: false,
    description: "An outside service is mocked, and the suite has no contract test that would notice it change.",
    looks_into_helpers: false,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let is_service = |mock: &&String| {
        pattern!(r"(?i)\b(stripe|braintree|twilio|sendgrid|boto3|aws-sdk|requests|httpx|axios|fetch|curl)\b")
            .is_match(mock)
    };
    let Some(service) = subject.test.mocks.iter().find(is_service) else { return Vec::new() };
    let is_first = subject.model.tests[..subject.position].iter().all(|it| !it.mocks.contains(service));
    let is_it = is_first && subject.model.tests.iter().all(|it| it.level != Level::Contract);
    if is_it {
        subject.says(subject.body, &format!("mocks `{service}`, and no contract test checks that mock"))
    } else {
        Vec::new()
    }
}
