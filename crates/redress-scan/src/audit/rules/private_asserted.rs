//! A test of what no caller can see.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "private-asserted",
    is_on_by_default: false,
    description: "Every assertion reads a private member, so the test follows the implementation and not its behaviour.",
    looks_into_helpers: false,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let assertions = subject.assertions();
    let is_private =
        |at: &At| pattern!(r"\._[a-z]\w*|as any\)\.|instance_variable_get").is_match(subject.code(*at));
    let is_it = !assertions.is_empty() && assertions.iter().all(is_private);
    if is_it { subject.says(subject.body, "asserts only on private members") } else { Vec::new() }
}
