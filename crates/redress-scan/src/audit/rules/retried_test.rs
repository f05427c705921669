//! A retry that is written into a test.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "retried-test",
    is_on_by_default: true,
    description: "The test or its file is run again when it fails, which hides a failure that comes only at times.",
    looks_into_helpers: false,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let retries = pattern!(
        r"\b(retries|retry|reruns|max_runs)\s*[:=]\s*[1-9]|\b(retryTimes|this\.retries)\([1-9]|@flaky\s*\n"
    );
    let string = pattern!(r#"'[^']*'|"[^"]*""#);
    let declared =
        subject.declarations().find(|(_, heading)| retries.is_match(&string.replace_all(heading, "")));
    let is_setting = |at: &At| {
        pattern!(r"^(jest\.retryTimes|this\.retries|test\.describe\.configure)\(").is_match(subject.code(*at))
            && retries.is_match(subject.code(*at))
    };
    let mut calls = subject.ast.all().filter(|at| subject.ast.is_call(*at));
    let found = declared
        .map(|(at, _)| at)
        .or_else(|| subject.ast.text.contains("retr").then(|| calls.find(is_setting)).flatten());
    found
        .map(|at| (at, "A failure here is retried, so one that comes only at times goes unseen".to_owned()))
        .into_iter()
        .collect()
}
