//! Two tests share state, and the change's code may be what keeps it.

use super::{Found, Sign, Subject};
use crate::plan::Observed;

pub fn find(&Subject { case, .. }: &Subject<'_>) -> Option<Found> {
    if (case.is_new_pollution() || case.may_leak_through_change) && case.base_code == Observed::Passes {
        Some(Sign::NewLeak.shown_by("On the base's code the same two tests pass."))
    } else if case.is_new_pollution() && !case.base_code.fails() {
        let found =
            Sign::SuspectedLeak.shown_by("Neither test changed, and they passed together at the base.");
        Some(found.asking(
            "A run of both tests on the base's code, to see whether the application began to leak state.",
        ))
    } else {
        case.may_leak_through_change.then(|| {
            Sign::SuspectedLeak
                .shown_by("They share state through code that the change wrote.")
                .asking("Is the application meant to keep that state? If not, this is an application bug.")
        })
    }
}
