//! A snapshot that nobody reads, or that cannot stay the same.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::syntax::Node;
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "oversized-snapshot",
    is_on_by_default: true,
    description: "An inline snapshot has over 50 lines, or holds a time or a random id.",
    looks_into_helpers: true,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    const MAX_LINES: usize = 50;
    let has_fixed_values =
        pattern!(r"useFakeTimers|setSystemTime|freeze|seed|new Date\([^)]").is_match(subject.ast.text);
    let why = |at: At| {
        let Node::Call(callee, [.., snapshot]) = subject.ast[at].node else { return None };
        let text = (callee.name() == "toMatchInlineSnapshot").then(|| subject.ast.source(snapshot))?;
        let unstable =
            pattern!(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d*[1-9]\d*|[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f-]{21}")
                .find(text);
        let unstable =
            unstable.filter(|it| !has_fixed_values && subject.ast.text.matches(it.as_str()).count() == 1);
        let lines = text.lines().count();
        if lines > MAX_LINES {
            return Some((
                at,
                format!("The snapshot has {lines} lines, so a change to it will be accepted unread"),
            ));
        }
        let value = unstable?.as_str();
        Some((at, format!("The snapshot holds `{value}`, which looks as if it changes from run to run")))
    };
    subject.calls().filter_map(why).collect()
}
