//! One token of the change is all that stands between the test and a pass.

use super::{Found, Sign, Subject};
use crate::intent::stems;

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    let repair = subject.case.repair.as_ref()?;
    let [out, put] = repair.swap().map(|it| stems(&it));
    let (added, restored) = (&out - &put, &put - &out);
    // Undoing what the author announced is no fix.
    let is_announced = subject
        .intent
        .affirmative()
        .any(|it| !it.stems.is_disjoint(&added) && !it.stems.is_disjoint(&restored));
    let sign = if repair.restores_base { Sign::UndoingEdit } else { Sign::FixingEdit };
    let fact = format!("One small edit fixes it and breaks no other test: {}.", repair.describe());
    (!is_announced || !subject.may_be_outdated()).then(|| sign.shown_by(fact))
}
