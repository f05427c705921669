//! Varies the surroundings until the test's outcome turns, then halves the variations down to those that it takes.

use super::causes::{self, MAX_SEARCHES};
use super::flip::{Flip, like_failure, varied, weigh_change};
use super::minimize::minimize;
use super::{Behaviour, Case, Lookup, Step};
use crate::experiment::{Code, Purpose, Run};
use crate::outcome::Unit;
use crate::surroundings::{Clues, Proposal, variables};
use crate::symptom::Symptom;
use crate::variation::{Factor, Variation};

/// Of one factor's tries, so many are made by themselves on a hint.
const MAX_HINTED: usize = 4;
const MAX_ROUNDS: usize = 6;
const MAX_HALVING_RUNS: usize = 16;
const CONFIRMATIONS: usize = 3;

impl Case<'_> {
    /// It fails here every time, and no line of the change is known to cause that.
    pub(super) fn wants_a_cure(&self) -> bool {
        let is_plain = matches!(
            self.symptom,
            Symptom::Syntax | Symptom::MissingAwait | Symptom::MissingName { is_local: true, .. }
        ) || matches!(&self.symptom, Symptom::Environment(lack) if lack.is_certain());
        let is_explained = !self.revert.is_empty()
            || self.repair.is_some()
            || self.typo.is_some()
            || self.rewording.is_some();
        self.behaviour == Behaviour::Steady
            && self.runs_in_copy
            && self.distrust.is_none()
            && self.flip.is_none()
            && (self.base.fails()
                || self.base_code.fails()
                || self.base.why_unknown().is_none() && !self.passes_on_old_code())
            && !(is_plain || is_explained || self.unapplied.is_some() || self.result.unit == Unit::SetUp)
    }

    /// It failed in a report, and never here.
    pub(super) fn is_only_in_report(&self, lookup: &Lookup<'_>) -> bool {
        lookup.evidence.suite.is_from_reports
            && self.behaviour == Behaviour::Intermittent
            && self.head.failed == 1
    }
}

pub fn find_cures<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let waiting = Vec::from_iter((0..cases.len()).filter(|it| cases[*it].wants_a_cure()));
    let rounds = if causes::has_a_likelier_one(cases) { 1 } else { MAX_ROUNDS };
    Search { lookup, seeks_a_pass: true }.through(cases, waiting, |clues| tries(clues.proposals(), rounds))
}

pub fn reproduce_reported<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let is_due = |case: &Case<'e>| {
        case.is_only_in_report(lookup)
            && case.runs_in_copy
            && case.distrust.is_none()
            && !case.seems_pre_existing()
    };
    let waiting = Vec::from_iter((0..cases.len()).filter(|it| is_due(&cases[*it])));
    Search { lookup, seeks_a_pass: false }
        .through(cases, waiting, |clues| tries(clues.proposals(), MAX_ROUNDS))
}

/// For tests that no commit is known to have passed.
pub fn supply_variables<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let is_due =
        |case: &Case<'e>| case.wants_a_cure() && case.past.as_ref().is_some_and(|it| !it.passed_before);
    let waiting = Vec::from_iter((0..cases.len()).filter(|it| is_due(&cases[*it])));
    Search { lookup, seeks_a_pass: true }.through(cases, waiting, |clues| vec![variables::supplied(clues)])
}

/// Those of hinted factors one by one, then rounds that have the next of each factor.
fn tries(mut proposals: Vec<Proposal>, rounds: usize) -> Vec<Vec<Variation>> {
    let mut tries = Vec::new();
    for proposal in proposals.iter_mut().filter(|it| it.is_hinted) {
        tries.extend(proposal.tries.drain(..MAX_HINTED.min(proposal.tries.len())));
    }
    // A zone could undo what a clock does, so those have rounds of their own.
    let clocks =
        proposals.extract_if(.., |it| it.factor == Factor::Clock).flat_map(|it| it.tries).collect::<Vec<_>>();
    for nth in 0..rounds {
        tries.push(proposals.iter().filter_map(|it| it.tries.get(nth)).flatten().cloned().collect());
        tries.extend(clocks.get(nth).cloned());
    }
    tries
}

struct Search<'l, 'e> {
    lookup: &'l Lookup<'e>,
    seeks_a_pass: bool,
}

impl<'e> Search<'_, 'e> {
    /// All that are waiting share each run, and what turns one is tried on the others.
    fn through(
        &self,
        cases: &mut [Case<'e>],
        mut waiting: Vec<usize>,
        propose: impl Fn(&Clues<'_>) -> Vec<Vec<Variation>>,
    ) -> Step<()> {
        let (lookup, mut in_vain) = (self.lookup, Vec::new());
        let mut left = lookup.affordable(60, 2, 40);
        for lead in waiting.clone() {
            let case = &cases[lead];
            let likeness = (case.signature.clone(), &case.result.path);
            if in_vain.len() == MAX_SEARCHES || !waiting.contains(&lead) || in_vain.contains(&likeness) {
                continue;
            }
            let Some(clues) = Clues::new(lookup.evidence, case.result, case.failure, self.seeks_a_pass)
            else {
                break;
            };
            for variations in propose(&clues).into_iter().filter(|it| !it.is_empty()) {
                if left == 0 || !waiting.contains(&lead) {
                    break;
                }
                left -= 1;
                self.share(cases, &waiting, &variations, 1)?;
                for index in waiting.clone() {
                    if waiting.contains(&index)
                        && (index == lead || self.turns(&cases[index], &variations, 0)?)
                        && let Some(needed) = self.narrow(&cases[index], &variations)?
                    {
                        self.settle(cases, &mut waiting, &needed, &clues)?;
                    }
                }
            }
            in_vain.extend(waiting.contains(&lead).then_some(likeness));
        }
        Ok(())
    }

    fn share(&self, cases: &[Case<'e>], among: &[usize], variations: &[Variation], times: usize) -> Step<()> {
        let code = varied(Code::Copy, variations);
        self.lookup.require(Purpose::Surroundings, &code, among.iter().map(|it| &cases[*it]), times)
    }

    /// Records these variations for each case that they turn every time.
    fn settle(
        &self,
        cases: &mut [Case<'e>],
        waiting: &mut Vec<usize>,
        needed: &[Variation],
        clues: &Clues<'_>,
    ) -> Step<()> {
        let mut turned = waiting.clone();
        for nth in 0..CONFIRMATIONS {
            self.share(cases, &turned, needed, nth + 1)?;
            for index in std::mem::take(&mut turned) {
                turned.extend(self.turns(&cases[index], needed, nth)?.then_some(index));
            }
        }
        waiting.retain(|it| !turned.contains(it));
        let fails_with = Vec::from_iter(needed.iter().filter_map(|it| it.as_it_is(clues.machine)));
        for index in &turned {
            if self.seeks_a_pass {
                let (fails_with, passes_with) = (fails_with.clone(), needed.to_vec());
                cases[*index].flip = Some(Flip { fails_with, passes_with, partners: Vec::new() });
            } else {
                let run = self.run(&cases[*index], needed, 0)?;
                let flip = Flip { fails_with: needed.to_vec(), ..Flip::default() };
                weigh_change(self.lookup, &mut cases[*index], flip, run)?;
            }
        }
        // Another zone has another time of day, and often another date.
        let is_of_zone = self.seeks_a_pass && needed.iter().all(|it| it.factor() == Factor::TimeZone);
        let clocks = clues.proposals().into_iter().filter(|it| is_of_zone && it.factor == Factor::Clock);
        for clock in clocks.flat_map(|it| it.tries).take(2) {
            self.share(cases, &turned, &clock, 1)?;
            for index in turned.clone() {
                if self.turns(&cases[index], &clock, 0)? {
                    cases[index].also_passes_with = clock.first().cloned();
                    turned.retain(|it| *it != index);
                }
            }
        }
        Ok(())
    }

    fn run(&self, case: &Case<'e>, variations: &[Variation], nth: usize) -> Step<&'e Run> {
        let code = varied(Code::Copy, variations);
        self.lookup.own_run(Purpose::Surroundings, &code, case, nth)
    }

    fn turns(&self, case: &Case<'e>, variations: &[Variation], nth: usize) -> Step<bool> {
        let run = self.run(case, variations, nth)?;
        Ok(if self.seeks_a_pass { run.passed(case.id()) } else { like_failure(case, run).is_some() })
    }

    fn narrow(&self, case: &Case<'e>, variations: &[Variation]) -> Step<Option<Vec<Variation>>> {
        if self.turns(case, variations, 0)? {
            let needed = minimize(variations, MAX_HALVING_RUNS, |some| self.turns(case, some, 0))?;
            // A sealed run differs in more than was asked for.
            let is_the_seal =
                needed.iter().any(Variation::is_sealed) && self.turns(case, &[Variation::Offline], 0)?;
            return Ok(Some(if is_the_seal { vec![Variation::Offline] } else { needed }));
        }
        // One of them may have broken it in a new way, and so hidden what another does.
        let run = self.run(case, variations, 0)?;
        let is_as_ever =
            if self.seeks_a_pass { like_failure(case, run).is_some() } else { run.passed(case.id()) };
        if is_as_ever || variations.len() == 1 {
            return Ok(None);
        }
        let (sealed, free): (Vec<Variation>, Vec<_>) =
            variations.iter().cloned().partition(Variation::is_sealed);
        let (one, other) = match run.blocked {
            Some(_) if free.is_empty() || sealed.is_empty() => return Ok(None),
            Some(_) => (&free[..], &[][..]),
            None => variations.split_at(variations.len() / 2),
        };
        match self.narrow(case, one)? {
            None if !other.is_empty() => self.narrow(case, other),
            found => Ok(found),
        }
    }
}
