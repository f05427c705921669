//! A skip that gives no reason.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "silent-skip",
    is_on_by_default: true,
    description: "A test or group is always skipped, and nothing says why.",
    looks_into_helpers: false,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let comment = pattern!(r"(^|\s)(//|#|/?\*) ?\w");
    let is_silent = |(at, heading): &(At, &str)| {
        let is_bare = pattern!(
            r#"^(x(it|test|describe)|\w+(\.describe)?\.skip)\s*[('"]|(?m)@[\w.]*\bskip(\(\s*(""|'')?\))?\s*$"#
        )
        .is_match(heading);
        let line = subject.ast.line_of(*at);
        let mut near = subject.ast.text.lines().skip(line.saturating_sub(3)).take(4);
        is_bare && !near.any(|text| comment.is_match(text))
    };
    subject
        .declarations()
        .filter(is_silent)
        .map(|(at, _)| (at, "This is always skipped, and no reason is given".to_owned()))
        .collect()
}
