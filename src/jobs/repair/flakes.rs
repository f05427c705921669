//! Quarantines the tests that nothing made steady, and reviews those that are in quarantine.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use redress_core::Sign;
use redress_core::evidence::Depth;
use redress_core::experiment::Selection;
use redress_core::outcome::{TestId, TestResult, Unit};
use redress_core::redact::Material;
use redress_scan::edits;

use super::document::{Cause, Review, Verdict};
use super::runs::QUICK;
use super::session::Session;
use crate::ledger::{
    Admission, Entry, PASSES_TO_RELEASE, assertion, exact_signature, further, key_of, signature, streak,
    today,
};

/// A review goes on towards a release if that takes no longer. Otherwise its passes add up with later ones.
const RELEASE_MILLIS: u64 = 120_000;

impl Session<'_, '_> {
    pub fn quarantine_flakes(&mut self) -> Result<()> {
        let is_new = |test: &&TestResult| {
            let is_red = self.cases.get(&test.id).is_some_and(|case| !case.is_green && !case.has_wrong_page);
            is_red
                && self.passes_at_times(&test.id)
                && self.is_asked_for(test)
                && self.ledger.quarantined(&key_of(test)).is_none()
        };
        let mut flakes: Vec<TestId> = self.tests().filter(is_new).map(|test| test.id.clone()).collect();
        flakes.retain(|test| self.forget_withdrawn_heals(test));
        self.ask(&flakes, Depth::Order)?;
        flakes.retain(|test| self.passes_at_times(test));
        self.ask(&flakes, Depth::Cause)?;
        flakes.retain(|test| self.may_be_excused(test));
        // A tag may move the lines below it.
        let untagged = self.draft.clone();
        for test in &flakes {
            let case = &self.cases[test];
            let source = untagged.text(&case.first.path).unwrap_or_default();
            let runs = self.matrix.get(test).cloned().unwrap_or_default();
            let mut attempts: Vec<&str> = case
                .attempts
                .iter()
                .map(|it| if *it == Cause::LeakedState { "isolation" } else { "timing" })
                .collect();
            attempts.dedup();
            let admission = Admission {
                shape: if case
                    .first
                    .failure
                    .as_ref()
                    .is_none_or(|first| signature(first) == signature(&case.failure))
                {
                    "flaky-consistent"
                } else {
                    "flaky-chaotic"
                }
                .to_owned(),
                attempts: if attempts.is_empty() {
                    "none applied".to_owned()
                } else {
                    format!("{} — none made it steady", attempts.join(", "))
                },
                signatures: [self.telling_signature(test)]
                    .into_iter()
                    .chain(further(&case.failure).map(|it| exact_signature(&it)))
                    .collect(),
                assertion: assertion(&case.failure, &case.first.path, &source)
                    .map(|it| self.engine.redactor.redact(&it, Material::Source)),
                notes: format!(
                    "Passed {} of {} baseline runs, and was seen both to pass and to fail on the same code.",
                    runs.iter().filter(|it| **it).count(),
                    runs.len()
                ),
                ..Admission::default()
            };
            self.ledger.admit(&key_of(&case.first), &admission);
            self.set_tag(test, true);
        }
        Ok(())
    }

    /// With the failure's values, unless they were seen to differ.
    fn telling_signature(&self, test: &TestId) -> String {
        let case = &self.cases[test];
        let runs = self.inquiries[case.inquiry]
            .evidence()
            .runs
            .iter()
            .filter(|run| run.experiment.purpose.is_plain());
        let (loose, exact) = (signature(&case.failure), exact_signature(&case.failure));
        let mut seen = runs.filter_map(|run| run.result(test)?.failure.as_ref());
        if seen.any(|it| signature(it) == loose && exact_signature(it) != exact) { loose } else { exact }
    }

    /// Only a test that is shown to flake without the change's code is.
    fn may_be_excused(&mut self, test: &TestId) -> bool {
        let case = self.case(test);
        if case.flake.is_none() || case.forbids_edits() || case.shows(Sign::NewRace) {
            return false;
        } else if case.shows(Sign::SteadyAtBase) {
            case.sign_of_bug =
                Some("it fails at times, yet it is unchanged and was steady at the base".to_owned());
        } else if !case.shows(Sign::OldFlake) {
            let why = "it fails at times, and is not shown to do so without the change's code, so the change may have a race. \
                If the application is meant to vary, let the test accept each outcome, or use `redress quarantine add`";
            case.obstacle = Some(why.to_owned());
        }
        case.shows(Sign::OldFlake)
    }

    /// A flake behind a heal that is not written is no flake of the user's files. `false` if nothing is known of those.
    fn forget_withdrawn_heals(&mut self, test: &TestId) -> bool {
        let case = &self.cases[test];
        if case.inquiry == case.origin.0
            || self.inquiries[case.inquiry].unwritten().files == self.draft.edited
        {
            return true;
        } else if self.heals_of(test).next().is_some() {
            return !self.reverted.iter().any(|(heal, _)| heal.tests.contains(test));
        }
        let case = self.case(test);
        let obstacle = case.obstacle.take();
        case.begin_anew(case.origin.0);
        (case.failure, case.flake, case.obstacle) =
            (case.first.failure.clone().unwrap_or_default(), None, obstacle);
        true
    }

    fn set_tag(&mut self, test: &TestId, is_flaky: bool) {
        let patch = self
            .place_in_draft(test)
            .and_then(|at| edits::set_flaky_tag(&self.draft, &at.path, at.line, is_flaky));
        self.draft = patch.and_then(|patch| self.draft.with(&patch)).unwrap_or_else(|| self.draft.clone());
    }

    pub fn review_quarantine(&mut self) -> Result<Vec<Review>> {
        self.enter("review the quarantine");
        let held: Vec<TestResult> = self
            .tests()
            .filter(|it| self.is_asked_for(it) && self.ledger.quarantined(&key_of(it)).is_some())
            .cloned()
            .collect();
        let has_passed = |test: &&TestResult| {
            self.matrix.get(&test.id).is_some_and(|runs| runs.len() >= 3 && !runs.contains(&false))
                && !self.cases.contains_key(&test.id)
        };
        let mut steady: Vec<TestId> = held.iter().filter(has_passed).map(|test| test.id.clone()).collect();
        let earlier = |test: &TestResult| self.ledger.quarantined(&key_of(test)).map_or(0, streak);
        let mut passes: HashMap<TestId, usize> = held
            .iter()
            .map(|it| (it.id.clone(), earlier(it) + self.matrix.get(&it.id).map_or(0, Vec::len)))
            .collect();
        let (wanted, mut fell, mut millis) =
            (usize::from(self.arguments.running.release_runs), Vec::new(), 0);
        for number in 1.. {
            let lacking =
                steady.iter().map(|it| PASSES_TO_RELEASE.saturating_sub(passes[it])).max().unwrap_or(0);
            let left = u64::try_from(self.engine.budget.left().as_millis()).unwrap_or(u64::MAX);
            let is_worth_it = lacking > 0 && millis * lacking as u64 <= RELEASE_MILLIS.min(left / 2);
            if steady.is_empty() || number > wanted && !is_worth_it {
                break;
            }
            let observed = self.run_suite(Selection::All, QUICK)?;
            millis = observed.run.millis;
            for test in steady.extract_if(.., |test| !observed.run.passed(test)) {
                observed
                    .run
                    .failures()
                    .filter(|it| it.id == test)
                    .for_each(|it| self.note_failure(it, &observed));
                fell.push((test, number));
            }
            steady.iter().for_each(|test| *passes.entry(test.clone()).or_default() += 1);
        }
        let mut reviews: Vec<Review> = Vec::new();
        // One entry may stand for a test in several browsers.
        let mut entries: Vec<(Entry, Vec<&TestResult>)> = Vec::new();
        for (test, entry) in held.iter().filter_map(|it| Some((it, self.ledger.quarantined(&key_of(it))?))) {
            match entries.iter_mut().find(|(other, _)| other.key == entry.key) {
                Some((_, namesakes)) => namesakes.push(test),
                None => entries.push((entry.clone(), vec![test])),
            }
        }
        for (entry, namesakes) in entries {
            let (test, key) = (namesakes[0], key_of(namesakes[0]));
            let runs: Vec<bool> =
                namesakes.iter().flat_map(|it| self.matrix.get(&it.id)).flatten().copied().collect();
            let (failed, all) = (runs.iter().filter(|it| !**it).count(), runs.len());
            let of_each = namesakes.iter().map(|it| if steady.contains(&it.id) { passes[&it.id] } else { 0 });
            let in_a_row = of_each.min().unwrap_or(0);
            self.ledger.set_streak(&key, in_a_row);
            let (verdict, note) = if in_a_row >= PASSES_TO_RELEASE {
                let counts = format!(
                    "{all}/{all} baseline + {wanted}/{wanted} suite-order green, {in_a_row} in a row"
                );
                self.ledger.release(&key, &format!("{} — {counts}", today()));
                self.set_tag(&test.id, false);
                let luck = 100.0 * 0.9_f64.powf(in_a_row as f64);
                let note = format!(
                    "passed {in_a_row} runs in a row; a test that fails one time in ten does that in {luck:.0}% of tries"
                );
                (Verdict::Released, note)
            } else {
                let seen = match fell.iter().find(|(it, _)| namesakes.iter().any(|own| own.id == *it)) {
                    _ if all == 0 => "did not run".to_owned(),
                    Some((_, number)) => {
                        format!("{all}/{all} in baseline, then failed run {number} after it")
                    }
                    None if in_a_row > 0 => {
                        format!(
                            "passed {in_a_row} runs in a row, of the {PASSES_TO_RELEASE} that a release needs"
                        )
                    }
                    None => format!("still flaking {failed}/{all} in baseline"),
                };
                self.ledger.observe(&key, &seen);
                match self.ledger.quarantined(&key).and_then(crate::ledger::question) {
                    Some(question) => (Verdict::Stale, format!("{seen}. {question}")),
                    None => (Verdict::Kept, seen),
                }
            };
            reviews.push(Review { test: entry.key, verdict, note });
        }
        Ok(reviews)
    }

    /// A tag may rename a test, so this goes by their number.
    pub fn check_tags(&mut self) -> Result<()> {
        let run = self.run_suite(Selection::All, QUICK)?.run;
        let ran = run.results.iter().filter(|it| it.unit == Unit::Test).count();
        ensure!(
            run.cut_short.is_none() && ran >= self.tests().count(),
            "the suite does not run whole with the `@flaky` tags changed, so nothing was written"
        );
        Ok(())
    }
}
