//! For a failure that the change's lines do not explain: what does?

use super::{Case, Lookup, Step, history, lacks, parties, releases, seeds, surroundings};
use crate::evidence::Depth;

/// Failures beyond so many share the runs of these, and get none of their own.
pub const MAX_SEARCHES: usize = 5;

fn due<'c, 'e>(lookup: &Lookup<'e>, cases: &'c mut [Case<'e>]) -> &'c mut [Case<'e>] {
    let is_due = |case: &Case<'e>| {
        lookup.evidence.machine.is_some() && lookup.evidence.depth(case.id()) == Depth::Cause
    };
    cases.sort_by_cached_key(|case| !is_due(case));
    let count = cases.partition_point(is_due);
    &mut cases[..count]
}

/// The change has failures of its own to mend first, so few runs go to a cause that nothing hints at.
pub fn has_a_likelier_one(cases: &[Case<'_>]) -> bool {
    let runs_new_code =
        |it: &Case<'_>| it.is_authored() && it.traced_lines().is_some_and(|it| !it.is_empty());
    cases.iter().any(|it| !it.revert.is_empty() || it.repair.is_some() || runs_new_code(it))
}

/// Makes a test fail that passes by itself. Only then can the base be compared.
pub fn reproduce<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let cases = due(lookup, cases);
    parties::find(lookup, cases)?;
    surroundings::reproduce_reported(lookup, cases)?;
    seeds::reproduce_reported(lookup, cases)
}

/// These runs only add to a reason, so no gate is shut for want of them.
pub fn explain<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let cases = due(lookup, cases);
    parties::tell_imports_from_polluters(lookup, cases)?;
    seeds::pin_down(lookup, cases)?;
    surroundings::find_cures(lookup, cases)?;
    history::find_first_bad(lookup, cases)?;
    lacks::watch(lookup, cases)?;
    releases::try_older(lookup, cases)?;
    surroundings::supply_variables(lookup, cases)
}
