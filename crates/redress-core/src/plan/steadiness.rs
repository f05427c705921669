//! Reruns on unchanged code: does the test fail every time, and in the scratch tree too?

use std::collections::HashSet;

use super::{Behaviour, Case, Lookup, Observed, Step, Tally};
use crate::change::Hunk;
use crate::evidence::Depth;
use crate::experiment::{Code, Purpose, Run, Selection};
use crate::outcome::{Failure, Outcome, Unit};
use crate::signature::{exact_signature, reproduces};
use crate::symptom::Symptom;
use crate::text::clip;

/// Distinct failures that are also run alone, in case one failing test brings down the others.
const MAX_ALONE: usize = 3;
const RERUNS: usize = 4;

/// The control in the scratch tree, and a rerun in the working tree where that does not fail as the first run did.
pub fn rerun<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    for case in cases.iter_mut() {
        assess(lookup, case);
    }
    let suite = &lookup.evidence.suite;
    if suite.runs_other_code.is_some() {
        return lookup.require(Purpose::Rerun, &Code::Checkout, cases.iter(), 1);
    }
    // A hang costs its whole deadline, so the control alone repeats it.
    // So it does for a job that asks, which repeats the suite anyway.
    let quick = || {
        cases
            .iter()
            .filter(|case| case.result.outcome != Outcome::TimedOut && lookup.evidence.asked.is_none())
    };
    lookup.require(Purpose::Rerun, &Code::Checkout, quick().filter(|_| suite.is_from_reports), 1)?;
    lookup.require(Purpose::Control, &Code::Copy, cases.iter(), 1)?;
    let is_in_doubt = |case: &&Case<'e>| !case.runs_in_copy || case.head.passed > 0;
    lookup.require(Purpose::Rerun, &Code::Checkout, quick().filter(is_in_doubt), 1)
}

fn is_doubtful(lookup: &Lookup<'_>, case: &Case<'_>) -> bool {
    // A job that asks repeats the suite itself, so this waits until a search would rest on it.
    (lookup.evidence.asked.is_none() || lookup.evidence.depth(case.id()) == Depth::Cause)
        && case.behaviour == Behaviour::Steady
        && case.result.unit == Unit::Test
        && !case.symptom.is_deterministic()
}

/// A coin lands the same way twice too often, so cheap tests are run some more. Those that a revert may explain wait for it.
pub fn confirm<'e>(lookup: &Lookup<'e>, cases: &[Case<'e>]) -> Step<()> {
    let (doubtful, mut signatures) =
        (|| cases.iter().filter(|case| is_doubtful(lookup, case)), HashSet::new());
    let leads = doubtful().filter(|case| signatures.insert(&case.signature));
    let after_others = leads.filter(|case| case.id() != cases[0].id() && !case.base.fails());
    for case in after_others.take(lookup.affordable(10, 0, MAX_ALONE)) {
        lookup.exactly(Purpose::Alone, &stage(case), Selection::Only(case.selection()), 0)?;
    }
    let due =
        doubtful().filter(|case| case.base != Observed::Passes || case.gamble(lookup.evidence).is_some());
    repeat(lookup, due, lookup.affordable(8, 0, RERUNS))
}

/// Each pass without the culprit stands for a rerun, if the test runs the culprit's file. One rerun, with luck of its own, is always left.
pub fn confirm_after_reverts<'e>(lookup: &Lookup<'e>, cases: &[Case<'e>]) -> Step<()> {
    let reruns_for = |case: &Case<'e>| {
        // What runs when a file is loaded is not traced, so any line of the file will do.
        let is_reached = |hunk: &Hunk| {
            hunk.new.is_empty() || case.traced_lines().is_none_or(|it| it.contains_key(&hunk.path))
        };
        let is_explained =
            case.revert.iter().any(is_reached) && !lookup.on(&Code::Copy).any(|run| run.passed(case.id()));
        let passes =
            lookup.evidence.runs.iter().filter(|run| run.passed(case.id()) && !run.experiment.is_sealed());
        let most = if is_explained { RERUNS.saturating_sub(passes.count()).max(1) } else { RERUNS };
        lookup.affordable(8, usize::from(!case.revert.is_empty()), most)
    };
    let due = Vec::from_iter(
        cases.iter().filter(|case| is_doubtful(lookup, case)).map(|case| (case, reruns_for(case))),
    );
    (1..=RERUNS)
        .try_for_each(|times| repeat(lookup, due.iter().filter(|it| it.1 >= times).map(|it| it.0), times))
}

/// Reruns the cases on unchanged code until each has had `times` more runs.
pub fn repeat<'c, 'e: 'c>(
    lookup: &Lookup<'e>,
    cases: impl Iterator<Item = &'c Case<'e>>,
    times: usize,
) -> Step<()> {
    let (in_copy, in_checkout): (Vec<_>, Vec<_>) = cases.partition(|case| case.runs_in_copy);
    lookup.require(Purpose::Rerun, &Code::Copy, in_copy, times)?;
    lookup.require(Purpose::Rerun, &Code::Checkout, in_checkout, times + 1)
}

/// Where to run unchanged code. The copy is restored after each run, so it is preferred.
pub fn stage(case: &Case<'_>) -> Code {
    if case.runs_in_copy { Code::Copy } else { Code::Checkout }
}

pub fn tally(lookup: &Lookup<'_>, code: &Code, case: &Case<'_>) -> Tally {
    Tally::of(lookup.on(code).filter(|run| run.experiment.purpose.is_plain()), case.id())
}

/// A report tells a failure in other words than a live run, so later runs are compared with the first one here.
/// But a failure here for want of something is not the report's failure.
fn take_live_failure<'e>(lookup: &Lookup<'e>, case: &mut Case<'e>) {
    let reruns = lookup.evidence.runs.iter().skip(1).filter(|run| match run.experiment.code {
        Code::Checkout => run.experiment.purpose == Purpose::Rerun,
        // A copy may fail for want of something, but not if it passes too.
        Code::Copy => run.experiment.purpose.is_plain() && tally(lookup, &Code::Copy, case).passed > 0,
        _ => false,
    });
    let Some(live) = reruns.filter_map(|run| run.result(case.id())).find(|it| it.outcome.is_failure()) else {
        return;
    };
    let live = Case::open(lookup.evidence, case.found_in, live);
    let is_want = |case: &Case<'e>| matches!(case.symptom, Symptom::Environment(_));
    if is_want(&live) == is_want(case) {
        // The jobs of a matrix may each have failed in a way of their own, and this machine repeats only one.
        let ways = |it: &Failure| {
            let of = |message: &String| {
                exact_signature(&Failure { message: message.clone(), ..Failure::default() })
            };
            it.also.iter().chain([&it.message]).map(of).collect::<HashSet<_>>().len()
        };
        let has_more_ways = ways(case.failure) > ways(live.failure);
        *case = live;
        if has_more_ways {
            case.distrust = Some("the reports have it fail in more ways than it does here".to_owned());
        }
    } else {
        case.distrust =
            Some(format!("here it fails in another way: {}", clip(&live.failure.headline(), 100)));
    }
}

fn assess<'e>(lookup: &Lookup<'e>, case: &mut Case<'e>) {
    if lookup.evidence.suite.is_from_reports {
        take_live_failure(lookup, case);
    }
    let (checkout, copy) = (tally(lookup, &Code::Checkout, case), tally(lookup, &Code::Copy, case));
    case.head = Tally { passed: checkout.passed + copy.passed, failed: checkout.failed + copy.failed };
    let is_here = |run: &&Run| run.experiment.purpose.is_plain() && !std::ptr::eq(*run, lookup.first);
    let reruns = lookup.on(&Code::Checkout).chain(lookup.on(&Code::Copy)).filter(is_here);
    case.seen = reruns.filter_map(|run| run.result(case.id())?.failure.as_ref()).collect();
    if case.head.passed > 0 {
        case.behaviour = Behaviour::Unsteady;
    }
    let Some(control) = lookup.runs(Purpose::Control, &Code::Copy, case.id()).first().copied() else {
        return;
    };
    let result = control.result(case.id());
    // A copy that lacks something fails too, but for a reason of its own.
    let in_checkout = || lookup.on(&Code::Checkout).filter_map(|run| run.result(case.id())?.failure.as_ref());
    let is_other_failure = result.and_then(|result| result.failure.as_ref()).is_some_and(|failure| {
        !in_checkout().chain([case.failure]).any(|known| reproduces(known, failure))
            && case.result.outcome != Outcome::TimedOut
    });
    case.runs_in_copy = copy.passed > 0 || control.failed(case.id()) && !is_other_failure;
    if !case.runs_in_copy && case.distrust.is_none() {
        let observed = case.observed_in(Some(control));
        let why = observed.why_unknown().unwrap_or("it fails there in another way").to_owned();
        let does_not_reproduce =
            format!("the failure does not reproduce in a copy of the working tree: {why}");
        case.distrust = Some(if control.blocked.is_some() { why } else { does_not_reproduce });
    }
}
