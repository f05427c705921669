//! A test of a guard that replaces the guard.

use super::{Rule, Subject};
use crate::audit::RiskKind;
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "mocked-boundary",
    is_on_by_default: true,
    description: "The test is named for a check of access, and replaces the function that makes that check.",
    looks_into_helpers: false,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let Some(kind) = RiskKind::of(&subject.test.title).filter(|kind| kind.is_security()) else {
        return Vec::new();
    };
    let mut sites = subject.model.sites.iter().filter(|site| site.kind == kind && site.is_certain);
    // It matters only where no other test runs the real thing.
    let replaced = sites.find(|site| {
        site.reached_by.iter().all(|it| it.is_replaced)
            && site.reached_by.iter().any(|it| it.test == subject.position)
    });
    let said = |site: &crate::audit::RiskSite| {
        subject.says(
            subject.body,
            &format!("replaces `{}`, so no test runs the check at {}", site.function, site.at),
        )
    };
    replaced.map(said).unwrap_or_default()
}
