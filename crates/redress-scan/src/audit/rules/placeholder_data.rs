//! Toy values where the data is the risk.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::audit::brief;
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "placeholder-data",
    is_on_by_default: false,
    description: "Money, an address or a date of birth is given a placeholder, which meets none of the real cases.",
    looks_into_helpers: false,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let placeholder = pattern!(concat!(
        r"^(?i)\w*(price|amount|currency|card|iban|address|birth|phone",
        r#"|postcode)\w*\s*[:=]\s*["'](foo|bar|test|x+|abc|asdf|string|dummy|todo)["']$"#
    ));
    let found = subject.ast.inside(subject.body).find(|at| placeholder.is_match(subject.code(*at)));
    found
        .map(|at| subject.says(at, &format!("uses the placeholder `{}`", brief(subject.code(at)))))
        .unwrap_or_default()
}
