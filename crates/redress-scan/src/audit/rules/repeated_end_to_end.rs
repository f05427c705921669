//! A browser test of what a cheaper one covers.

use redress_core::words::split_with_numbers as words;

use super::{Rule, Subject};

use crate::audit::{Level, TestProfile};
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "repeated-end-to-end",
    is_on_by_default: false,
    description: "An end-to-end test has the title and the requests of a test at a lower level.",
    looks_into_helpers: false,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let title = |test: &TestProfile| {
        words(test.title.rsplit(" › ").next().unwrap_or_default()).trim_start_matches("test ").to_owned()
    };
    let own = subject.test;
    let is_same = |other: &&TestProfile| {
        other.level < Level::EndToEnd
            && own.requests.iter().all(|it| other.requests.contains(it))
            && title(other) == title(own)
    };
    let lower = (own.level == Level::EndToEnd).then(|| subject.model.tests.iter().find(is_same)).flatten();
    lower
        .map(|it| subject.says(subject.body, &format!("repeats the {} test at {}", it.level.name(), it.at)))
        .unwrap_or_default()
}
