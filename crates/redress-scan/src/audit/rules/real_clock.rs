//! A test whose input is the time of day, or chance.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::audit::brief;
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "real-clock",
    is_on_by_default: false,
    description: "The test reads the real clock or an unseeded random source.",
    looks_into_helpers: false,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let controls_time_or_chance =
        pattern!(r"freez|time_machine|useFakeTimers|setSystemTime|Timecop|travel_to|seed\(|\.clock\b");
    if controls_time_or_chance.is_match(subject.ast.text) {
        return Vec::new();
    }
    let is_it = |at: &At| {
        pattern!(concat!(
            r"^((datetime\.)?date(time)?\.(now|today|utcnow)|Date\.now|Math\.random|random\.\w+",
            r"|time\.time)\([^)]*\)$"
        ))
        .is_match(subject.code(*at))
    };
    let said = |at: At| subject.says(at, &format!("depends on `{}`", brief(subject.code(at))));
    subject.calls().find(is_it).map(said).unwrap_or_default()
}
