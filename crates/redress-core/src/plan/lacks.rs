//! For a test that no commit passes: does its code look for a host or a program in vain, and keep quiet about it?

use super::causes::{self, MAX_SEARCHES};
use super::flip::{like_failure, varied};
use super::{Case, Lookup, Step};
use crate::experiment::{Code, Purpose, Selection};
use crate::symptom::Symptom;
use crate::variation::Variation;

pub fn watch<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let most = if causes::has_a_likelier_one(cases) { 1 } else { MAX_SEARCHES };
    let code = varied(Code::Copy, &[Variation::Watched]);
    let is_due = |case: &&mut Case<'e>| {
        case.wants_a_cure()
            && !matches!(case.symptom, Symptom::Environment(_))
            && case.past.as_ref().is_none_or(|it| !it.passed_before)
    };
    for case in cases.iter_mut().filter(is_due).take(lookup.affordable(20, 1, most)) {
        // By itself, since nothing says whose a note is.
        let run = lookup.exactly(Purpose::Surroundings, &code, Selection::Only(case.selection()), 0)?;
        case.sought = run.sought.first().filter(|_| like_failure(case, run).is_some());
    }
    Ok(())
}
