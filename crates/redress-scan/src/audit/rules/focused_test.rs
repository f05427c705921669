//! A leftover `.only`.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "focused-test",
    is_on_by_default: true,
    description: "A focused test or group keeps the others from running.",
    looks_into_helpers: false,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let is_focused = |(_, heading): &(At, &str)| {
        pattern!(r"^(\w+\.)+only\b|^f(it|describe)\b|\bfocus: true|, :focus\b").is_match(heading)
    };
    subject
        .declarations()
        .filter(is_focused)
        .map(|(at, _)| (at, "This is focused, so the other tests do not run".to_owned()))
        .collect()
}
