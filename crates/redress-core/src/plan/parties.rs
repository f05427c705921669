//! For a test that fails in the whole suite and passes after all the others: who else is there at the time?

use super::causes::MAX_SEARCHES;
use super::flip::{Flip, like_failure, varied, weigh_change};
use super::minimize::{minimize, single};
use super::{Behaviour, Case, Lookup, Relation, Step, order};
use crate::experiment::{Code, Purpose, Run, Selection};
use crate::outcome::TestId;
use crate::variation::Variation;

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
        let search = Search { lookup, case };
        if !search.goes_wrong(
            &[Variation::Workers],
            lookup.exactly(Purpose::Order, &Code::Copy, Selection::All, 0)?,
        ) {
            continue;
        }
        let (flip, tests) = match search.by_import()? {
            None => search.by_workers()?.unwrap_or((Flip::default(), Selection::All)),
            Some(found) => found,
        };
        if let Some(run) = search.confirm(&flip.fails_with, &tests)? {
            weigh_change(lookup, case, flip, run)?;
        }
    }
    Ok(())
}

/// A polluter may do its harm as its file is imported, and no clean-up of its own would help.
pub fn tell_imports_from_polluters<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let is_due = |case: &&mut Case<'e>| {
        matches!(case.behaviour, Behaviour::OrderDependent { relation: Relation::PollutedBy, .. })
            && case.runs_in_copy
            && !(case.is_new_pollution() || case.may_leak_through_change || case.failure.torn_down.is_some())
    };
    for case in cases.iter_mut().filter(is_due).take(MAX_SEARCHES) {
        let Behaviour::OrderDependent { others, .. } = &case.behaviour else { continue };
        let [Some(polluter)] = Vec::from_iter(others.iter().map(|it| case.found_in.result(it)))[..] else {
            continue;
        };
        let import = Variation::Import(polluter.path.clone());
        let (search, tests) = (Search { lookup, case }, Selection::Only(vec![case.id().clone()]));
        if polluter.path == case.result.path
            || !import.is_possible(lookup.evidence)
            || !search.fails(std::slice::from_ref(&import), &tests, 0)?
        {
            continue;
        }
        let files =
            lookup.evidence.machine.iter().flat_map(|it| &it.uncommitted).cloned().map(Variation::Without);
        let cures = |files: &[Variation]| {
            Ok(search.run(&[files, std::slice::from_ref(&import)].concat(), &tests, 0)?.passed(case.id()))
        };
        let cure = fewest(&Vec::from_iter(files.filter(|it| it.is_possible(lookup.evidence))), cures)?;
        case.also_passes_with = cure.and_then(|it| it.into_iter().next());
        case.flip = Some(Flip { fails_with: vec![import], ..Flip::default() });
    }
    Ok(())
}

/// The fewest of `all` that have the effect.
fn fewest<T: Clone>(all: &[T], has_effect: impl Fn(&[T]) -> Step<bool>) -> Step<Option<Vec<T>>> {
    if all.is_empty() || !has_effect(all)? {
        return Ok(None);
    }
    match single(all, &has_effect)? {
        Some(one) => Ok(Some(vec![one.clone()])),
        None => minimize(all, MAX_HALVING_RUNS, has_effect).map(Some),
    }
}

struct Search<'s, 'e> {
    lookup: &'s Lookup<'e>,
    case: &'s Case<'e>,
}

impl<'e> Search<'_, 'e> {
    fn run(&self, variations: &[Variation], tests: &Selection, nth: usize) -> Step<&'e Run> {
        match variations {
            [] => self.lookup.exactly(Purpose::Order, &Code::Copy, tests.clone(), nth),
            _ => self.lookup.exactly(
                Purpose::Surroundings,
                &varied(Code::Copy, variations),
                tests.clone(),
                nth,
            ),
        }
    }

    /// Of two tests that race, either may lose.
    fn goes_wrong(&self, variations: &[Variation], run: &Run) -> bool {
        like_failure(self.case, run).is_some()
            || variations == [Variation::Workers]
                && run.failures().any(|it| self.case.found_in.passed(&it.id))
    }

    fn fails(&self, variations: &[Variation], tests: &Selection, nth: usize) -> Step<bool> {
        Ok(self.goes_wrong(variations, self.run(variations, tests, nth)?))
    }

    /// A run that failed so, if each does while the test passes each time alone.
    fn confirm(&self, variations: &[Variation], tests: &Selection) -> Step<Option<&'e Run>> {
        let mut runs = Vec::new();
        for nth in 0..CONFIRMATIONS {
            let alone = || self.run(&[], &Selection::Only(self.case.selection()), nth);
            if !self.fails(variations, tests, nth)? || !alone()?.passed(self.case.id()) {
                return Ok(None);
            }
            runs.push(self.run(variations, tests, nth)?);
        }
        Ok(runs.into_iter().max_by_key(|it| it.failed(self.case.id())))
    }

    fn by_import(&self) -> Step<Option<(Flip, Selection)>> {
        let (case, evidence) = (self.case, self.lookup.evidence);
        let mut paths = Vec::from_iter(
            case.found_in.results.iter().map(|it| &it.path).filter(|it| **it != case.result.path),
        );
        paths.sort();
        paths.dedup();
        paths.sort_by_cached_key(|it| evidence.change.file(it).is_none());
        let imports = paths.into_iter().cloned().map(Variation::Import).filter(|it| it.is_possible(evidence));
        let tests = Selection::Only(case.selection());
        let found = fewest(&Vec::from_iter(imports), |imports| self.fails(imports, &tests, 0))?;
        Ok(found.map(|fails_with| (Flip { fails_with, ..Flip::default() }, tests)))
    }

    fn by_workers(&self) -> Step<Option<(Flip, Selection)>> {
        let (case, workers) = (self.case, [Variation::Workers]);
        let with = |others: &[TestId]| order::in_order(case.found_in, others.iter().chain([case.id()]));
        let mut others = order::other_tests(self.lookup, case.found_in, case);
        others.retain(|_| workers[0].is_possible(self.lookup.evidence));
        let Some(partners) = fewest(&others, |others| self.fails(&workers, &with(others), 0))? else {
            return Ok(None);
        };
        let tests = with(&partners);
        let in_turn = self.run(&[], &tests, 0)?;
        let pass_in_turn = in_turn.passed(case.id()) && !self.goes_wrong(&workers, in_turn);
        // The others may race among themselves.
        let is_involved = !self.fails(&workers, &order::in_order(case.found_in, &partners), 0)?;
        Ok((pass_in_turn && is_involved)
            .then(|| (Flip { fails_with: workers.to_vec(), passes_with: Vec::new(), partners }, tests)))
    }
}
