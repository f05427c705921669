//! Decides which experiment comes next, and gathers what the experiments so far have shown.
//!
//! The investigation is written as if it could run experiments itself. Each one is looked up in
//! the evidence; the first that is missing ends the pass as its `Err`, and is the plan. The next
//! pass replays the same decisions and gets one step further.

mod case;
mod causes;
mod chance;
mod dependencies;
mod flip;
mod green;
mod history;
mod lacks;
mod lookup;
mod memo;
pub(crate) mod migrations;
mod minimize;
mod needs;
mod order;
mod origin;
mod parties;
pub(crate) mod places;
mod pre_existing;
pub(crate) mod releases;
mod reverts;
pub(crate) mod rewording;
mod seeds;
mod steadiness;
mod surroundings;
pub(crate) mod suspects;
mod test_edits;
mod tracing;
mod trials;

use std::cmp::Reverse;
use std::rc::Rc;

pub use case::is_authored;
pub(crate) use case::{Authorship, Behaviour, Case, Observed, Proof, Relation};
pub use chance::{STEADY_RUNS, Tally};
pub(crate) use flip::Flip;
pub(crate) use green::Doubts;
use lookup::{Lookup, Step};
use memo::Memo;

use crate::evidence::{Depth, Evidence};
use crate::experiment::{Experiment, Run, Selection};
use crate::outcome::TestId;

/// The next experiment, or `None` when no other would change a verdict.
pub fn plan(evidence: &Evidence) -> Option<Experiment> {
    Planner::default().plan(evidence)
}

/// Plans as [`plan`] does, and sooner. It serves one investigation, whose evidence only grows.
#[derive(Default)]
pub struct Planner(Rc<Memo>);

impl Planner {
    pub fn plan(&self, evidence: &Evidence) -> Option<Experiment> {
        self.step(evidence).0
    }

    /// Also gives the tests whose verdicts and culprits no experiment can change any more.
    pub fn step(&self, evidence: &Evidence) -> (Option<Experiment>, Vec<TestId>) {
        let Investigation { next, further, cases, .. } = replay(evidence, Rc::clone(&self.0));
        // A trial edit may yet move a culprit.
        let may_move = |case: &Case<'_>| {
            next.is_some() && case.rewording.is_none() && (case.needs_culprit() || !case.revert.is_empty())
        };
        let settled =
            cases.iter().filter(|it| it.is_settled && !may_move(it)).map(|it| it.id().clone()).collect();
        (next.or(further), settled)
    }

    /// The guesses that will follow this one, if each leaves its tests as they were. The evidence is left as it is.
    pub fn guesses_after(&self, evidence: &mut Evidence, guess: &Experiment, most: usize) -> Vec<Experiment> {
        let known = evidence.runs.len();
        let mut follow = |last: &Experiment| {
            let (Selection::Only(tests), true) = (&last.tests, last.purpose.is_guess()) else { return None };
            let results = tests.iter().filter_map(|test| evidence.runs[0].result(test)).cloned().collect();
            evidence.runs.push(Run::new(last.clone(), results, 0));
            self.plan(evidence).filter(|next| next.purpose.is_guess() && next.tests == last.tests)
        };
        let mut guesses: Vec<Experiment> = Vec::new();
        while let Some(next) =
            (guesses.len() < most).then(|| follow(guesses.last().unwrap_or(guess))).flatten()
        {
            guesses.push(next);
        }
        evidence.runs.truncate(known);
        guesses
    }
}

/// What the evidence shows, as far as it goes.
#[derive(Default)]
pub(crate) struct Investigation<'e> {
    /// One for each failure.
    pub cases: Vec<Case<'e>>,
    pub doubts: Doubts<'e>,
    /// Without it a verdict or a gate is in doubt.
    pub next: Option<Experiment>,
    /// It could only add to a reason.
    pub further: Option<Experiment>,
}

pub(crate) fn investigate(evidence: &Evidence) -> Investigation<'_> {
    replay(evidence, Rc::default())
}

fn replay(evidence: &Evidence, memo: Rc<Memo>) -> Investigation<'_> {
    let Some(first) = evidence.runs.first() else {
        return Investigation { next: Some(Experiment::FIRST), ..Investigation::default() };
    };
    let lookup = Lookup::new(evidence, first, memo);
    let mut cases: Vec<Case<'_>> =
        evidence.failures().map(|(run, result)| Case::open(evidence, run, result)).collect();
    let is_asked =
        |case: &Case<'_>| evidence.suite.not_run.is_none() && evidence.depth(case.id()) > Depth::AtSight;
    cases.sort_by_cached_key(|case| !is_asked(case));
    let count = cases.partition_point(is_asked);
    let (asked, at_sight) = cases.split_at_mut(count);
    for case in at_sight.iter_mut().filter(|case| !case.is_authored()) {
        case.rewording = rewording::shown_by_message(evidence, case);
    }
    let mut doubts = Doubts::default();
    let next = proceed(&lookup, asked)
        .and_then(|()| causes::reproduce(&lookup, asked))
        .and_then(|()| green::check(&lookup, &cases, &mut doubts))
        .err();
    let further = next.is_none().then(|| causes::explain(&lookup, &mut cases[..count]).err()).flatten();
    Investigation { cases, doubts, next: next.map(|it| *it), further: further.map(|it| *it) }
}

/// Cheapest and most telling first, since the budget may end at any step.
fn proceed<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    steadiness::rerun(lookup, cases)?;
    origin::run_at_base(lookup, cases)?;
    migrations::look_for_unapplied(lookup, cases)?;
    // Nothing more can be learnt from these until their database is migrated.
    cases.sort_by_key(|case| case.unapplied.is_some());
    let (cases, unmigrated) = cases.split_at_mut(cases.partition_point(|case| case.unapplied.is_none()));
    unmigrated.iter_mut().for_each(|case| case.is_settled = true);
    steadiness::confirm(lookup, cases)?;
    cases.sort_by_cached_key(|case| Reverse(lookup.evidence.depth(case.id())));
    let reaching = |depth| ..cases.partition_point(|case| lookup.evidence.depth(case.id()) >= depth);
    let (ordered, own) = (reaching(Depth::Order), reaching(Depth::Culprit));
    order::explain(lookup, &mut cases[ordered])?;
    // Other shards' failures stay in the runs that all share, since one failure is evidence about another.
    let cases = if lookup.evidence.suite.shard.is_some() && own.end > 0 { cases } else { &mut cases[own] };
    pre_existing::run_among_others(lookup, &mut cases[own])?;
    chance::measure(lookup, &mut cases[own])?;
    migrations::excuse_bystanders(cases, unmigrated);
    // Its runs come last, since they seldom overturn anything. What they do overturn is then searched like the rest.
    let proved = pre_existing::prove(lookup, &mut cases[own]);
    settle(cases, |case| {
        !case.is_open() && !case.is_new_pollution() && case.symptom.missing_name().is_none()
    });
    origin::cross_sides(lookup, cases)?;
    test_edits::correct_typos(lookup, cases)?;
    tracing::trace(lookup, cases)?;
    reverts::find_culprits(lookup, &mut cases[own])?;
    steadiness::confirm_after_reverts(lookup, &cases[own])?;
    places::tell_apart(lookup, &mut cases[own])?;
    test_edits::follow_rewordings(lookup, &mut cases[own])?;
    settle(cases, |case| {
        case.rewording.is_some() || case.has_dead_locator() || case.revert.is_empty() || case.is_authored()
    });
    trials::find_slips(lookup, cases)?;
    reverts::weigh_side_effects(lookup, &mut cases[own])?;
    settle(cases, |_| true);
    proved
}

fn settle<'e>(cases: &mut [Case<'e>], is_done: impl Fn(&Case<'e>) -> bool) {
    for case in cases {
        case.is_settled = is_done(case) && (case.is_pre_existing() || !case.seems_pre_existing());
    }
}
