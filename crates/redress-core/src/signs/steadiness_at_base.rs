//! Whether a test that fails at times did so without the change's code.

use super::{Found, Sign, Subject};
use crate::change::Side;
use crate::plan::{Behaviour, Proof, STEADY_RUNS};

pub fn find(&Subject { case, change, .. }: &Subject<'_>) -> Option<Found> {
    let (base, code_moved) = (case.baseline, change.touches(Side::Application));
    let never_there = format!("It failed none of {} on the base's code.", base.passed);
    if case.behaviour != Behaviour::Intermittent || matches!(case.base_proof, Proof::Lacking(_)) {
        None
    } else if case.is_new_race() && code_moved {
        Some(Sign::NewRace.shown_by(never_there))
    } else if base.is_mixed() || base.failed > 0 && !case.is_authored() {
        Some(Sign::OldFlake.shown_by(format!(
            "It failed {} of {} on the base's code, so the change's code is not the cause.",
            base.failed,
            base.runs()
        )))
    } else if !code_moved && change.base_commit.is_some() {
        Some(Sign::OldFlake.shown_by("The application is unchanged."))
    } else {
        (base.passed >= STEADY_RUNS && !case.is_authored()).then(|| Sign::SteadyAtBase.shown_by(never_there))
    }
}
