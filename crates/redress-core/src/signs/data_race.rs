//! The runner's own detector reports a data race.

use super::{Found, Sign, Subject};
use crate::change::Side;
use crate::evidence::Evidence;
use crate::outcome::{Failure, Location};
use crate::symptom::reports_a_race;

/// One of the two accesses, in the application and in the change if either is.
pub fn place<'f>(evidence: &Evidence, failure: &'f Failure) -> Option<&'f Location> {
    let tops = crate::pattern!(
        r"(?m)^\s*(?:Previous )?(?i:(?:atomic )?(?:read|write)) (?:at|of) .*\n((?:\s+\S.*\n)+)"
    );
    let is_in = |stack: &str, at: &Location| {
        stack.find(&format!("{}:{}", crate::paths::file_name(&at.path), at.line))
    };
    let top = |stack: regex::Captures<'_>| {
        failure.frames.iter().filter_map(|at| Some((is_in(&stack[1], at)?, at))).min().map(|it| it.1)
    };
    let accesses = Vec::from_iter(tops.captures_iter(&failure.detail).filter_map(top));
    // Which of them the detector names first is down to chance.
    accesses
        .into_iter()
        .min_by_key(|at| (evidence.side_of(at) != Side::Application, evidence.change.hunk_at(at).is_none()))
}

pub fn find(&Subject { case, evidence, .. }: &Subject<'_>) -> Option<Found> {
    let failure = Some(case.failure).filter(|it| reports_a_race(&it.detail))?;
    let (at, fact) = (place(evidence, failure), "The runner reports a data race");
    let found = match at {
        Some(at) if evidence.side_of(at) == Side::Test => {
            Sign::RaceInTest.shown_by(format!("{fact} in the test's own code, at {at}."))
        }
        Some(at) => Sign::DataRace.shown_by(format!("{fact} at {at}.")),
        None => Sign::DataRace.shown_by(format!("{fact}.")).weak_if(true),
    };
    Some(found.advising("Guard that data, or stop sharing it."))
}
