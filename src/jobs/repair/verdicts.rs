//! Asks the triage engine about the failures that no quick heal explains.

use anyhow::Result;
use redress_core::evidence::Evidence;
use redress_core::experiment::{Purpose, Run};
use redress_core::finding::Verdict;
use redress_core::outcome::{Outcome, TestId};
use redress_run::runners::TraceOptions;

use super::session::{Effort, Session};

impl Session<'_> {
    /// The first run, as if only these tests had failed.
    pub fn first_run_of(&self, tests: &[TestId]) -> Run {
        let mut results = self.first.results.clone();
        for result in &mut results {
            match self.cases.get(&result.id).filter(|_| tests.contains(&result.id)) {
                Some(case) => {
                    (result.outcome, result.failure) =
                        (Outcome::Failed, case.first.failure.clone().or(Some(case.failure.clone())))
                }
                None if result.outcome.is_failure() => {
                    (result.outcome, result.failure) = (Outcome::Skipped, None)
                }
                None => {}
            }
        }
        Run::new(self.first.experiment.clone(), results, self.first.millis)
    }

    /// Its experiments run on the files as they are, so it can say nothing of a failure behind a heal.
    pub fn triage(&mut self) -> Result<()> {
        let mut tests = self.open_cases(Effort::Everything);
        tests.retain(|test| {
            let case = &self.cases[test];
            // Where tests run in a random order, a leak looks like chance.
            let may_have_a_polluter = !case.is_flaky || !self.is_in_browser() && self.first.failed(test);
            let waits_for_nothing = crate::ledger::signature(&case.failure).starts_with("Timeout waiting");
            self.heals_of(test).next().is_none()
                && case.finding.is_none()
                && may_have_a_polluter
                && !case.has_wrong_page
                && !waits_for_nothing
        });
        if tests.is_empty() {
            return Ok(());
        }
        let first = self.first_run_of(&tests);
        let (change, suite) = (self.facts.change.clone(), self.rig.executor.suite().clone());
        let context = self.rig.executor.context(&first, self.rig.redactor);
        let mut evidence = Evidence { change, suite, context, runs: vec![first], asked: None };
        // In a browser, the search for a one-token slip costs more than it could change.
        let is_worth_it = |purpose| !matches!(purpose, Purpose::TrialEdit | Purpose::SideEffects);
        let is_cheap = !self.is_in_browser();
        let planner = redress_core::Planner::default();
        while let Some(experiment) = planner.plan(&evidence).filter(|it| is_cheap || is_worth_it(it.purpose))
        {
            evidence
                .runs
                .push(self.rig.run(experiment.purpose.describe(), &experiment, TraceOptions::default())?.run);
        }
        for mut finding in redress_core::judge(&evidence) {
            // A person's rule may hold back an edit. It proves no flake and no outdated test.
            let mut ruled = finding.clone();
            crate::verdicts::rules::apply(&self.options.rules, &mut ruled);
            if matches!(ruled.verdict, Verdict::ApplicationBug | Verdict::Environment) {
                finding = ruled;
            }
            let case = self.case(&finding.test);
            case.is_flaky |= finding.verdict == Verdict::Flaky && finding.polluter.is_none();
            case.finding = Some(finding);
        }
        Ok(())
    }
}
