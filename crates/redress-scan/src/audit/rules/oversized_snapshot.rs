//! A snapshot that nobody reads, or that cannot stay the same.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::syntax::index::At;
use crate::syntax::Node;

pub(super) const RULE: Rule = Rule {
    name: "oversized-snapshot",
    is_on_by_default: true,
    description: "An inline snapshot has over 50 lines, or holds a time or a random id.",
    looks_into_helpers: true,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    const MAX_LINES: usize = 50;
    let has_fixed_values = pattern!(r"useFakeTimers|setSystemTime|freeze|seed|new Date\([^)]").is_match(subject.ast.text);
    let why = |at: At| {
        let Node::Call(callee, [.., snapshot]) = subject.ast[at].node else { return None };
        let text = (callee.name() == "toMatchInlineSnapshot").then(|| subject.ast.source(snapshot))?;
        let unstable = pattern!(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d*[1-9]\d*|[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f-]{21}").find(text);
        let unstable = unstable.filter(|it| !has_fixed_values && subject.ast.text.matches(it.as_str()).count() == 1);
        let long = (text.lines().count() > MAX_LINES).then(|| format!("The snapshot has {} lines, so a change to it will be accepted unread", text.lines().count()));
        Some((at, long.or(unstable.map(|it| format!("The snapshot holds `{}`, which looks as if it changes from run to run", it.as_str())))?))
    };
    subject.calls().filter_map(why).collect()
}
