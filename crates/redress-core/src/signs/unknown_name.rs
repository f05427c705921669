//! The test reaches for a name that the application does not have, and that the change did not take away.

use super::{Found, Sign, Subject, brief};
use crate::change::Side;
use crate::plan::Observed;

pub fn find(subject: &Subject<'_>) -> Vec<Found> {
    let case = subject.case;
    let (Some(name), Some(at), false) =
        (case.symptom.missing_name(), subject.raised_in_test(), case.passes_on_old_code())
    else {
        return Vec::new();
    };
    let was_there = subject.was_in_application(name);
    let unknown = (!was_there).then(|| {
        let error = brief(&case.failure.headline());
        Sign::UnknownName
            .shown_by(format!("The test reaches for `{name}` at {at}, which does not exist: {error}."))
            .asking(format!("Whether the application is meant to provide `{name}`."))
    });
    let code_is_unchanged =
        !subject.change.touches(Side::Application) && case.base_code == Observed::Fails { same_way: true };
    let only_tests = (code_is_unchanged && case.is_authored())
        .then(|| Sign::OnlyTestsChanged.shown_by("The change touches only tests."));
    let promised = (was_there || subject.is_in_application(name) || subject.intent.naming(name).is_some())
        .then(|| Sign::PromisedName.shown_by(format!("The change mentions `{name}` elsewhere.")));
    [unknown, only_tests, promised].into_iter().flatten().collect()
}
