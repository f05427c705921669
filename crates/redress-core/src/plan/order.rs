//! For a test that has both passed and failed: does the order of the tests decide which?

use super::minimize::{minimize, single};
use super::steadiness::{self, stage};
use super::{Behaviour, Case, Lookup, Observed, Relation, Step, Tally};
use crate::change::Side;
use crate::experiment::{Code, Purpose, Run, Selection};
use crate::outcome::{Failure, TestId, TestResult, Unit};
use crate::signature;

const MAX_BISECT_RUNS: usize = 40;
/// Runs that must agree before an order is blamed, since chance can mimic one.
const CONFIRMATIONS: usize = 3;

pub fn explain<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    for index in 0..cases.len() {
        if cases[index].behaviour != Behaviour::Unsteady {
            continue;
        }
        let case = &cases[index];
        let fails_outside_suite = case.result.unit != Unit::Test
            || steadiness::tally(lookup, &stage(case), case).failed
                > in_suite(lookup, &stage(case), case).failed;
        let depends_on_order =
            (!fails_outside_suite || batch_only(lookup, case)) && !passes_in_same_order(lookup, case);
        match if depends_on_order { find_polluters(lookup, case)? } else { None } {
            Some(polluters) => blame(lookup, cases, index, &polluters)?,
            None => cases[index].behaviour = chance_or_tree(lookup, cases, index)?,
        }
    }
    Ok(())
}

/// Its record in the runs of the suite on this code.
fn in_suite(lookup: &Lookup<'_>, code: &Code, case: &Case<'_>) -> Tally {
    Tally::of(lookup.evidence.suite_runs().filter(|run| run.experiment.code == *code), case.id())
}

/// Then only chance, or the tree, can have made the difference.
fn passes_in_same_order(lookup: &Lookup<'_>, case: &Case<'_>) -> bool {
    let is_same = |run: &&Run| match lookup.evidence.suite.keeps_order {
        true => run.experiment.tests == case.found_in.experiment.tests,
        false => ran(run).map(|it| &it.id).eq(ran(case.found_in).map(|it| &it.id)),
    };
    lookup.evidence.suite_runs().filter(|run| run.passed(case.id())).any(|run| is_same(&run))
}

/// It fails after the other failing tests, and has only ever passed by itself.
pub fn batch_only(lookup: &Lookup<'_>, case: &Case<'_>) -> bool {
    let alone = Tally::of(lookup.runs(Purpose::Alone, &stage(case), case.id()), case.id());
    alone.failed == 0 && alone.passed == case.head.passed
}

fn ran(run: &Run) -> impl Iterator<Item = &TestResult> {
    run.results.iter().filter(|result| {
        result.unit == Unit::Test && (result.outcome.is_pass() || result.outcome.is_failure())
    })
}

/// The other tests of a run, likeliest first: earlier before later, then new, then in the same file, then near.
pub fn other_tests(lookup: &Lookup<'_>, run: &Run, case: &Case<'_>) -> Vec<TestId> {
    let own = run.position(case.id()).unwrap_or_default();
    let mut others: Vec<&TestResult> = ran(run).filter(|result| result.id != *case.id()).collect();
    others.sort_by_cached_key(|result| {
        let position = run.position(&result.id).unwrap_or_default();
        (position > own, !lookup.is_authored(result), result.path != case.result.path, own.abs_diff(position))
    });
    others.into_iter().map(|result| result.id.clone()).collect()
}

/// These tests, in the order in which `run` had them.
pub fn in_order<'t>(run: &Run, tests: impl IntoIterator<Item = &'t TestId>) -> Selection {
    let mut tests: Vec<TestId> = tests.into_iter().cloned().collect();
    tests.sort_by_key(|test| run.position(test));
    Selection::Only(tests)
}

fn find_polluters<'e>(lookup: &Lookup<'e>, case: &Case<'e>) -> Step<Option<Vec<TestId>>> {
    let fails_with = |others: &[TestId], nth: usize| -> Step<bool> {
        let tests = in_order(case.found_in, others.iter().chain([case.id()]));
        let result = lookup.exactly(Purpose::Order, &stage(case), tests, nth)?.result(case.id());
        // A shared fixture whose teardown fails takes whichever test is last with it.
        let is_its_own = |it: &Failure| it.torn_down == case.failure.torn_down;
        Ok(result.is_some_and(|it| it.outcome.is_failure() && it.failure.as_ref().is_none_or(is_its_own)))
    };
    let others = other_tests(lookup, case.found_in, case);
    let polluters = match single(&others, |others| fails_with(others, 0))? {
        Some(polluter) => vec![polluter.clone()],
        None if fails_with(&others, 0)? => {
            minimize(&others, MAX_BISECT_RUNS, |others| fails_with(others, 0))?
        }
        None => return Ok(None),
    };
    for nth in 0..lookup.affordable(15, 1, CONFIRMATIONS) {
        let alone =
            lookup.exactly(Purpose::Alone, &stage(case), Selection::Only(vec![case.id().clone()]), nth)?;
        if polluters.is_empty() || !alone.passed(case.id()) || !fails_with(&polluters, nth + 1)? {
            return Ok(None);
        }
    }
    Ok(Some(polluters))
}

/// Records the polluters for this case and for every other that they bring down.
fn blame<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>], lead: usize, polluters: &[TestId]) -> Step<()> {
    let behaviour = Behaviour::OrderDependent { others: polluters.to_vec(), relation: Relation::PollutedBy };
    cases[lead].behaviour = behaviour.clone();
    let (code, found_in) = (stage(&cases[lead]), cases[lead].found_in);
    let signature = cases[lead].signature.clone();
    let may_share = |case: &Case<'e>| {
        let fails_only_in_suite = case.behaviour == Behaviour::Unsteady
            && case.head.failed == Tally::of(lookup.evidence.suite_runs(), case.id()).failed;
        let fails_after_polluter = polluters.iter().any(|test| found_in.failed(test))
            && case.signature == signature
            && matches!(case.behaviour, Behaviour::Steady | Behaviour::Unsteady);
        (fails_only_in_suite || fails_after_polluter) && !polluters.contains(case.id())
    };
    let mut victims = vec![lead];
    let others: Vec<usize> = (0..cases.len()).filter(|index| may_share(&cases[*index])).collect();
    if !others.is_empty() {
        let tests = || others.iter().map(|index| cases[*index].id());
        let without = lookup.exactly(Purpose::Order, &code, in_order(found_in, tests()), 0)?;
        let with =
            lookup.exactly(Purpose::Order, &code, in_order(found_in, polluters.iter().chain(tests())), 0)?;
        victims.extend(
            others
                .iter()
                .filter(|index| without.passed(cases[**index].id()) && with.failed(cases[**index].id())),
        );
    }
    for index in &victims {
        cases[*index].behaviour = behaviour.clone();
    }
    if cases[lead].runs_in_copy && lookup.evidence.change.base_commit.is_some() {
        let tests =
            in_order(found_in, polluters.iter().chain(victims.iter().map(|index| cases[*index].id())));
        let at_base = lookup.exactly(Purpose::Base, &Code::Base, tests, 0)?;
        let polluters_ran = polluters.iter().all(|test| at_base.passed(test) || at_base.failed(test));
        let is_old = |test: &TestId| found_in.result(test).is_some_and(|result| !lookup.is_authored(result));
        // New or edited tests may only be the first to use code that leaks, so the base's code gets the same tests.
        let is_in_doubt = (!polluters_ran || !polluters.iter().all(is_old) || cases[lead].is_authored())
            && lookup.evidence.change.touches(Side::Application);
        let on_old_code = is_in_doubt
            .then(|| lookup.exactly(Purpose::Sides, &Code::BaseCode, at_base.experiment.tests.clone(), 0))
            .transpose()?;
        for case in
            cases.iter_mut().enumerate().filter(|(index, _)| victims.contains(index)).map(|(_, case)| case)
        {
            case.base = case.observed_in(Some(at_base));
            if let Some(run) = on_old_code {
                let is_fair = polluters.iter().all(|test| run.passed(test));
                case.base_code = if is_fair {
                    case.observed_in(Some(run))
                } else {
                    Observed::Unknown(Some("the other test needs the change's code".to_owned()))
                };
                // What leaks is the same though the page or text around it has changed.
                let failure = run.result(case.id()).and_then(|it| it.failure.as_ref());
                let leaks_there = case.base_code.fails()
                    && failure.is_some_and(|it| signature::signature(it) == case.signature);
                case.may_leak_through_change = !leaks_there;
            }
            // The same tests got along at the base, so the search for a culprit goes on with both.
            if polluters_ran
                && polluters.iter().all(is_old)
                && !case.is_authored()
                && case.base == Observed::Passes
            {
                case.companions = polluters.to_vec();
            }
        }
    }
    Ok(())
}

fn chance_or_tree<'e>(lookup: &Lookup<'e>, cases: &[Case<'e>], index: usize) -> Step<Behaviour> {
    let split = |case: &Case<'e>| {
        let [checkout, copy] =
            [Code::Checkout, Code::Copy].map(|code| steadiness::tally(lookup, &code, case));
        if checkout.passed == 0 && copy.failed == 0 {
            Some(Behaviour::OnlyInCheckout)
        } else {
            (checkout.failed == 0 && copy.passed == 0).then_some(Behaviour::OnlyInCopy)
        }
    };
    let Some(behaviour) = split(&cases[index]) else { return Ok(Behaviour::Intermittent) };
    let undecided =
        || cases.iter().filter(|case| case.behaviour == Behaviour::Unsteady && split(case).is_some());
    for times in 1..=lookup.affordable(15, 1, 4) {
        lookup.require(Purpose::Rerun, &Code::Checkout, undecided(), times + 1)?;
        lookup.require(Purpose::Rerun, &Code::Copy, undecided(), times)?;
    }
    Ok(behaviour)
}
