//! Runs the heals together, in suite order, and takes back each one that fails or breaks another test.

use std::collections::BTreeSet;

use anyhow::Result;
use redress_core::evidence::Depth;
use redress_core::experiment::Selection;
use redress_core::outcome::{TestId, TestResult, Unit};
use redress_run::executor::Unwritten;
use redress_scan::edits;

use super::document::Cause;
use super::runs::{QUICK, TracedRun};
use super::session::{Effort, Heal, Session};
use crate::engine::Inquiry;

pub const RUNS: usize = 5;

impl Session<'_, '_> {
    /// Whether the draft passed every run. If not, it has changed or a new failure has shown, and it must be verified anew.
    pub fn verify(&mut self) -> Result<bool> {
        self.enter("verify together");
        if self.heals.is_empty() {
            return Ok(true);
        }
        let affected = self.affected();
        for number in 0..RUNS - self.runs_passed(&affected).min(RUNS - 1) {
            let tests = if number == 0 { Selection::All } else { affected.clone() };
            let observed = self.run_suite(tests, QUICK)?;
            if self.admit_late_failures(&observed) {
                return Ok(false);
            }
            let is_owed = |it: &&TestResult| {
                self.cases.get(&it.id).map_or(self.matrix.contains_key(&it.id), |case| case.is_green)
            };
            let is_asked = |it: &&TestResult| {
                number == 0 || matches!(&affected, Selection::All) || observed.run.result(&it.id).is_some()
            };
            let let_down: Vec<TestId> = self
                .tests()
                .filter(is_owed)
                .filter(is_asked)
                .filter(|it| !observed.run.passed(&it.id))
                .map(|it| it.id.clone())
                .collect();
            let before = self.draft.edited.clone();
            for test in let_down {
                self.look_into(&test, &observed)?;
            }
            if self.draft.edited != before {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The runs of this very draft so far, if these tests passed in each. The one after the last heal is often such a run.
    fn runs_passed(&self, tests: &Selection) -> usize {
        let Selection::Only(tests) = tests else {
            return self.runs_passed(&Selection::Only(self.tests().map(|it| it.id.clone()).collect()));
        };
        let is_invented = self.heals.iter().any(Heal::is_invented);
        let is_of_draft = |it: &&Inquiry| {
            it.unwritten().files == self.draft.edited && it.unwritten().is_invented == is_invented
        };
        let runs = || self.inquiries.iter().filter(is_of_draft).flat_map(|it| it.evidence().suite_runs());
        let has_failed = runs().any(|run| tests.iter().any(|it| run.failed(it)));
        runs().filter(|run| !has_failed && tests.iter().all(|it| run.passed(it))).count()
    }

    /// The healed tests, and the green ones that share an edited file.
    fn affected(&self) -> Selection {
        if self.heals.iter().any(|heal| heal.cause == Cause::LeakedState) {
            return Selection::All;
        }
        let is_affected = |path: &&str| edits::reaches_an_edit(&self.draft, path);
        let files: BTreeSet<&str> = self.test_files().into_iter().filter(is_affected).collect();
        self.selection(|test| {
            self.cases.get(&test.id).map_or(files.contains(test.path.as_str()), |case| case.is_green)
        })
    }

    fn look_into(&mut self, test: &TestId, observed: &TracedRun) -> Result<()> {
        let failure = observed.run.result(test).filter(|it| it.outcome.is_failure());
        if self.cases.contains_key(test) {
            failure.into_iter().for_each(|result| self.note_failure(result, observed));
            self.case(test).is_green = false;
            let green = self.green_cases();
            self.revert(
                |heal| !heal.tests.iter().any(|it| green.contains(it)),
                &format!("{test} did not pass {RUNS} times in a row with it"),
            );
            // With its heals kept, it has passed and failed on the code that stays.
            if failure.is_some() && self.heals_of(test).next().is_some() {
                self.case(test).begin_anew(observed.inquiry);
                self.ask(std::slice::from_ref(test), Depth::Order)?;
            }
            return Ok(());
        }
        let tests = observed.run.experiment.tests.clone();
        let files = if observed.run.failures().any(|it| it.unit != Unit::Test) {
            tests
        } else {
            self.files_of([test])
        };
        if self.first.passed(test)
            && self.heals_of(test).next().is_none()
            && self.fails_unhealed(test, observed, &files)?
        {
            return Ok(());
        }
        self.switch_to_batch("a heal broke another test");
        for index in (0..self.heals.len()).rev() {
            let others = self.heals.iter().enumerate().filter(|(other, _)| *other != index);
            let without = others.fold(self.original.clone(), |draft, (_, heal)| {
                draft.with(&heal.edit.patch).unwrap_or(draft)
            });
            if index == 0 || self.try_draft(&without, false, files.clone(), QUICK)?.run.passed(test) {
                let patch = self.heals[index].edit.patch.clone();
                self.revert(|heal| heal.edit.patch == patch, &format!("it broke {test}"));
                break;
            }
        }
        Ok(())
    }

    /// Whether a test that was green fails without any heal too. If so, it is a case from now on.
    fn fails_unhealed(&mut self, test: &TestId, observed: &TracedRun, files: &Selection) -> Result<bool> {
        let mut runs = 1;
        if let Some(failure) = observed.run.failures().find(|it| it.id == *test) {
            self.note_failure(failure, observed);
            self.ask(std::slice::from_ref(test), Depth::Order)?;
            runs = self.passes_to_trust(test);
            self.cases.remove(test);
        }
        for _ in 0..runs {
            let unhealed = Unwritten { files: self.original.edited.clone(), ..Unwritten::default() };
            let observed = self.run_suite_with(unhealed, files.clone(), QUICK)?;
            if !observed.run.passed(test) {
                observed
                    .run
                    .failures()
                    .filter(|it| it.id == *test)
                    .for_each(|it| self.note_failure(it, &observed));
                self.case(test);
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn revert(&mut self, is_unwanted: impl Fn(&Heal) -> bool, why: &str) {
        for heal in self.withdraw(is_unwanted) {
            for test in &heal.tests {
                let case = self.case(test);
                (case.is_green, case.effort, case.trace) = (false, Effort::Nothing, None);
                case.obstacle = Some(format!("a heal was reverted, as {why}"));
            }
            self.reverted.push((heal, why.to_owned()));
        }
    }
}
