//! For a test that fails in the whole suite and passes after all the others: who else is there at the time?

use super::causes::MAX_SEARCHES;
use super::flip::{Flip, like_failure, varied, weigh_change};
use super::minimize::{minimize, single};
use super::{Behaviour, Case, Lookup, Step, order};
use crate::experiment::{Code, Purpose, Selection};
use crate::outcome::TestId;
use crate::surroundings::Variation;

const MAX_HALVING_RUNS: usize = 20;
const CONFIRMATIONS: usize = 3;

pub fn find<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let is_due = |case: &&mut Case<'e>| {
        case.behaviour == Behaviour::Intermittent
            && case.runs_in_copy
            && case.distrust.is_none()
            && !case.seems_pre_existing()
            && (case.head.failed == 1 || order::batch_only(lookup, case))
    };
    for case in cases.iter_mut().filter(is_due).take(MAX_SEARCHES) {
        let whole = |nth| lookup.exactly(Purpose::Order, &Code::Copy, Selection::All, nth);
        if like_failure(case, whole(0)?).is_none() {
            continue;
        }
        let found = match by_import(lookup, case)? {
            None => by_workers(lookup, case)?,
            found => found,
        };
        let (flip, tests) = found.unwrap_or((Flip::default(), Selection::All));
        let code = if flip.fails_with.is_empty() { Code::Copy } else { varied(Code::Copy, &flip.fails_with) };
        let purpose = if flip.fails_with.is_empty() { Purpose::Order } else { Purpose::Surroundings };
        let mut holds = true;
        for nth in 0..CONFIRMATIONS {
            let alone =
                || lookup.exactly(Purpose::Order, &Code::Copy, Selection::Only(case.selection()), nth);
            holds = holds
                && like_failure(case, lookup.exactly(purpose, &code, tests.clone(), nth)?).is_some()
                && alone()?.passed(case.id());
        }
        if holds {
            weigh_change(lookup, case, flip, lookup.exactly(purpose, &code, tests, 0)?)?;
        }
    }
    Ok(())
}

/// The fewest of `all` with which it fails.
fn fewest<T: Clone>(all: &[T], fails: impl Fn(&[T]) -> Step<bool>) -> Step<Option<Vec<T>>> {
    if all.is_empty() || !fails(all)? {
        return Ok(None);
    }
    match single(all, &fails)? {
        Some(one) => Ok(Some(vec![one.clone()])),
        None => minimize(all, MAX_HALVING_RUNS, fails).map(Some),
    }
}

fn by_import<'e>(lookup: &Lookup<'e>, case: &Case<'e>) -> Step<Option<(Flip, Selection)>> {
    let mut paths =
        Vec::from_iter(case.found_in.results.iter().map(|it| &it.path).filter(|it| **it != case.result.path));
    paths.sort();
    paths.dedup();
    paths.sort_by_key(|it| lookup.evidence.change.file(it).is_none());
    let imports =
        paths.into_iter().cloned().map(Variation::Import).filter(|it| it.is_possible(lookup.evidence));
    let tests = Selection::Only(case.selection());
    let fails = |imports: &[Variation]| {
        let run = lookup.exactly(Purpose::Surroundings, &varied(Code::Copy, imports), tests.clone(), 0)?;
        Ok(like_failure(case, run).is_some())
    };
    let found = fewest(&Vec::from_iter(imports), fails)?;
    Ok(found.map(|fails_with| (Flip { fails_with, ..Flip::default() }, tests)))
}

fn by_workers<'e>(lookup: &Lookup<'e>, case: &Case<'e>) -> Step<Option<(Flip, Selection)>> {
    let workers = [Variation::Workers];
    let with = |others: &[TestId]| order::in_order(case.found_in, others.iter().chain([case.id()]));
    let fails = |others: &[TestId]| {
        let run = lookup.exactly(Purpose::Surroundings, &varied(Code::Copy, &workers), with(others), 0)?;
        Ok(like_failure(case, run).is_some())
    };
    let mut others = order::other_tests(lookup, case.found_in, case);
    others.retain(|_| workers[0].is_possible(lookup.evidence));
    let Some(partners) = fewest(&others, fails)? else { return Ok(None) };
    let tests = with(&partners);
    let passes_in_turn = lookup.exactly(Purpose::Order, &Code::Copy, tests.clone(), 0)?.passed(case.id());
    Ok(passes_in_turn
        .then(|| (Flip { fails_with: workers.to_vec(), passes_with: Vec::new(), partners }, tests)))
}
