//! A test that checks nothing.

use redress_core::pattern;

use super::{Rule, Subject};
use crate::syntax::index::At;

pub(super) const RULE: Rule = Rule {
    name: "no-assertion",
    is_on_by_default: true,
    description: "Neither the test nor a helper of it checks anything, so it fails only on a crash.",
    looks_into_helpers: false,
    check,
};

fn check(subject: &Subject<'_, '_>) -> Vec<(At, String)> {
    let checks = pattern!(concat!(
        r"(?i)assert|expect|\bshould|\braises\b|\bwarns\b|\bthrow\b|\braise\b|\bfail\(",
        r"|\b(verify|check|ensure|validate)\w*[(=]|\b(within|find)[ (]",
        r"|waitFor(Selector|URL|Response|Function|Event)?\(|wait_for|\.until\(",
        r"|\bcy\.(get|contains)\(|\b(get|find)(All)?By\w+\(|\bt\.\w+\(|\bdone\b|benchmark|snapshot",
        r"|\bmust_|deprecated_call|storageState"
    ));
    // Its name may say that not crashing is the point.
    let smoke_test_title = pattern!(
        r"(?i)(n.?t|no|never|without)[_ ](\w+[_ ])?(crash|throw|rais|fail|error|exception|blow)|smoke|handles"
    );
    let is_smoke_test = smoke_test_title.is_match(&subject.test.title);
    let calls_another_test = subject.calls().any(|at| subject.ast[at].name().starts_with("test"));
    let is_expected_to_fail = subject.declarations().any(|(_, heading)| heading.contains("fail"));
    let is_fine = subject.uses(checks) || is_smoke_test || calls_another_test || is_expected_to_fail;
    if is_fine {
        Vec::new()
    } else {
        subject.says(subject.body, "asserts nothing, itself or through a helper")
    }
}
