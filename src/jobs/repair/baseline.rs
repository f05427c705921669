//! The first runs: whether the suite loads, which tests fail, and which fail only at times.

use anyhow::{Result, bail, ensure};
use redress_core::evidence::{Evidence, Suite};
use redress_core::experiment::{Code, Experiment, Purpose, Run, Selection};
use redress_core::finding::{Finding, Verdict};
use redress_core::outcome::{TestId, TestResult, Unit};
use redress_core::text::{clip, count};
use redress_scan::edits::{self, CandidateEdit};

use super::document::Cause;
use super::rig::{QUICK, TRACED, TracedRun};
use super::session::{Heal, Session};
use crate::ledger::key_of;

const RUNS: usize = 3;
/// For a pattern that three runs leave unclear.
const MORE_RUNS: usize = 2;
/// A new test has no history of passing, and a cheap run of its own can stand in for that.
const RUNS_OF_NEW_TESTS: usize = 4;
const MAX_MOVES: usize = 30;
const BATCH_FAILURES: usize = 5;
const BATCH_PERCENT: usize = 30;

impl Session<'_> {
    /// Whether the suite loads.
    pub fn take_baseline(&mut self) -> Result<bool> {
        self.rig.enter("baseline");
        let Some(first) = self.load()? else { return Ok(false) };
        self.first = first.run.clone();
        self.original = self.draft.with_edits_of(&self.original);
        for heal in &mut self.heals {
            let files: Vec<TestId> = std::mem::take(&mut heal.tests);
            let is_whole_suite = files.iter().any(|file| self.cases[file].first.unit == Unit::SetUp);
            let is_in_it = |test: &&TestResult| {
                is_whole_suite || files.iter().any(|file| self.cases[file].first.path == test.path)
            };
            heal.tests = self
                .first
                .results
                .iter()
                .filter(|it| it.unit == Unit::Test)
                .filter(is_in_it)
                .map(|test| test.id.clone())
                .collect();
        }
        self.hand_load_failures_to_their_tests();
        ensure!(
            self.tests().any(|test| self.is_asked_for(test)),
            "no test matches `{}`. Give part of a test's name, a file, or FILE:LINE",
            self.arguments.tests.join("` or `")
        );
        self.record(&first);
        self.stop_for_the_environment()?;
        let (failing, all) =
            (self.first.failures().filter(|it| self.is_asked_for(it)).count(), self.tests().count());
        let is_single = self.arguments.single || self.arguments.tests.len() == 1;
        if !is_single && (failing >= BATCH_FAILURES || failing > 1 && failing * 100 >= BATCH_PERCENT * all) {
            self.switch_to_batch(&format!("{failing} of {} fail", count(all, "test")));
        }
        let is_wanted = |test: &&TestResult| {
            self.is_asked_for(test) && (!self.arguments.single || test.outcome.is_failure())
        };
        let tests = self.files_of(self.tests().filter(is_wanted).map(|test| &test.id));
        if tests != Selection::Only(Vec::new()) {
            self.repeat(&tests)?;
        }
        self.try_new_tests().map(|()| true)
    }

    /// Runs the suite until it loads, following each import that has moved. `None` if one is the application's.
    fn load(&mut self) -> Result<Option<TracedRun>> {
        let experiment = Experiment::FIRST;
        let mut observed = self.rig.run("running the suite, to find what fails", &experiment, QUICK)?;
        for _ in 0..MAX_MOVES {
            let broken: Vec<TestResult> =
                observed.run.failures().filter(|it| it.unit != Unit::Test).cloned().collect();
            // A set-up that fails is known only by its stack.
            let frames = broken.iter().flat_map(|it| &it.failure).flat_map(|it| &it.frames);
            let loaded = observed.run.results.iter().map(|it| &it.path).chain(frames.map(|it| &it.path));
            self.draft.prove_test_code(&loaded.cloned().collect());
            let Some(first) = broken.first() else { break };
            let before = self.heals.len();
            for file in &broken {
                self.note_failure(file, &observed);
                let edit = file.failure.as_ref().and_then(|failure| self.moved(&file.path, failure));
                let heal = edit.map(|edit| Heal::new(edit, Cause::MovedFile, "the file has moved", &file.id));
                heal.into_iter().for_each(|heal| _ = self.adopt(heal));
            }
            if self.heals.len() == before {
                if self.blame_the_application(&broken) {
                    return Ok(None);
                }
                let message = first.failure.as_ref().map_or("", |it| it.message.trim());
                bail!(
                    "{} failed before any test could run, and not for a moved import:\n{}",
                    first.id,
                    clip(message, 800)
                );
            }
            observed = self.rig.try_draft(
                "running the suite with its imports followed",
                &self.draft,
                Selection::All,
                QUICK,
            )?;
        }
        match &observed.run.cut_short {
            Some(why) => bail!("the suite did not run to its end: {why}"),
            None => Ok(Some(observed)),
        }
    }

    /// Whether some of these files do not load for a bug. No heal can be verified then, so none is kept.
    fn blame_the_application(&mut self, broken: &[TestResult]) -> bool {
        self.cases.retain(|test, _| broken.iter().any(|file| file.id == *test));
        for case in self.cases.values_mut() {
            case.sign_of_bug = edits::lost_by_the_application(
                &self.draft,
                &case.first.path,
                &case.failure,
                self.facts.change,
            );
        }
        self.first = Run::new(Experiment::FIRST, broken.to_vec(), 0);
        self.withdraw(|_| true);
        self.note("The suite does not load, so no test was repaired.".to_owned());
        self.cases.values().any(|case| case.sign_of_bug.is_some())
    }

    /// A file that did not load was, for the report, a failure of each of its tests.
    fn hand_load_failures_to_their_tests(&mut self) {
        for (_, file) in std::mem::take(&mut self.cases) {
            let is_in_it =
                |test: &&TestResult| test.path == file.first.path || file.first.unit == Unit::SetUp;
            for test in self
                .tests()
                .filter(is_in_it)
                .filter(|test| test.outcome.is_pass())
                .cloned()
                .collect::<Vec<_>>()
            {
                let case = self.case(&test.id);
                (case.first.failure, case.failure, case.is_green) =
                    (file.first.failure.clone(), file.failure.clone(), true);
            }
        }
    }

    pub fn moved(&self, path: &str, failure: &redress_core::outcome::Failure) -> Option<CandidateEdit> {
        edits::follow_move(&self.draft, path, failure, self.facts.change)
            .filter(|it| edits::weakening(&self.draft, &it.patch).is_none())
    }

    /// What triage makes of a run from its messages and the diff alone.
    pub fn findings_at_sight(&mut self, run: Run) -> Vec<Finding> {
        let suite = Suite {
            not_run: Some("repair runs its own experiments".to_owned()),
            ..self.rig.executor.suite().clone()
        };
        let context = self.rig.executor.context(&run, self.rig.redactor);
        redress_core::judge(&Evidence {
            change: self.facts.change.clone(),
            suite,
            context,
            runs: vec![run],
            asked: None,
        })
    }

    fn stop_for_the_environment(&mut self) -> Result<()> {
        let findings = self.findings_at_sight(self.first.clone());
        let is_unreachable = |error: &str| {
            redress_core::pattern!(
                r"ERR_CONNECTION_REFUSED|ECONNREFUSED|ERR_NAME_NOT_RESOLVED|Executable doesn't exist"
            )
            .is_match(error)
        };
        let is_lacking = |finding: &&Finding| {
            let has_moved = || self.moved(&finding.at.path, &self.cases[&finding.test].failure).is_some();
            (finding.verdict == Verdict::Environment || is_unreachable(&finding.error)) && !has_moved()
        };
        let lacking: Vec<&Finding> = findings.iter().filter(is_lacking).collect();
        if let Some(first) = lacking.first().filter(|_| 2 * lacking.len() > self.tests().count()) {
            bail!(
                "{} of {} cannot reach something that they need, such as a server. Start or install it. {} says:\n{}",
                lacking.len(),
                count(self.tests().count(), "test"),
                first.test,
                first.headline
            );
        }
        Ok(())
    }

    /// The rest of the baseline runs in the scratch tree, where the heals will have to pass.
    fn repeat(&mut self, tests: &Selection) -> Result<()> {
        let doing = "repeating the run, to tell flaky from steady";
        let mut second = self.rig.try_draft(doing, &self.draft, tests.clone(), QUICK)?;
        let has_new_failure =
            |run: &Run| run.cut_short.is_some() || run.failures().any(|it| !self.first.failed(&it.id));
        if has_new_failure(&second.run)
            && let Some(failing) = self.first.failures().next().filter(|_| self.heals.is_empty())
        {
            // This is how the lab finds out that a copy needs building.
            let control = Experiment {
                purpose: Purpose::Control,
                code: Code::Copy,
                tests: Selection::Only(vec![failing.id.clone()]),
            };
            self.rig.run(Purpose::Control.describe(), &control, QUICK)?;
        }
        if second.run.cut_short.is_some() {
            second = self.rig.try_draft(doing, &self.draft, tests.clone(), QUICK)?;
        }
        if let Some(why) = &second.run.cut_short {
            bail!(
                "the suite does not run in a copy of the working tree, where edits are tried: {why}. Set `prepare` in redress.toml"
            );
        }
        self.record(&second);
        // Only the first run was in the working tree, so a test that differs just there may not be flaky.
        let is_unclear =
            |runs: &Vec<bool>| runs.len() > 1 && runs[1..].iter().all(|passed| *passed != runs[0]);
        for number in RUNS..=RUNS + MORE_RUNS {
            if number > RUNS && !self.matrix.values().any(is_unclear) {
                break;
            }
            let observed = self.rig.try_draft(
                doing,
                &self.draft,
                tests.clone(),
                if self.cases.is_empty() { QUICK } else { TRACED },
            )?;
            self.record(&observed);
        }
        let unclear: Vec<TestId> =
            self.matrix.iter().filter(|(_, runs)| is_unclear(runs)).map(|(test, _)| test.clone()).collect();
        self.settle_in_the_working_tree(unclear)
    }

    fn settle_in_the_working_tree(&mut self, mut unclear: Vec<TestId>) -> Result<()> {
        for _ in 0..MORE_RUNS {
            if unclear.is_empty() || !self.heals.is_empty() {
                return Ok(());
            }
            let experiment =
                Experiment { purpose: Purpose::Rerun, code: Code::Checkout, tests: self.files_of(&unclear) };
            let run = self.rig.run(Purpose::Rerun.describe(), &experiment, QUICK)?.run;
            unclear.retain(|test| run.passed(test) == self.first.passed(test));
        }
        for test in unclear {
            if self.first.passed(&test) {
                self.cases.remove(&test);
                self.note(format!("{test} passes in the working tree and fails in a copy of it, so edits were not checked against it."));
                self.matrix.remove(&test);
            } else {
                let case = self.case(&test);
                (case.is_flaky, case.effort) = (false, super::session::Effort::Everything);
                case.obstacle = Some(
                    "it fails only in the working tree, perhaps through a file that git ignores".to_owned(),
                );
            }
        }
        Ok(())
    }

    fn try_new_tests(&mut self) -> Result<()> {
        for _ in 0..RUNS_OF_NEW_TESTS {
            let is_unproved = |test: &TestResult| {
                self.is_asked_for(test)
                    && test.outcome.is_pass()
                    && !self.cases.contains_key(&test.id)
                    && self.ledger.quarantined(&key_of(test)).is_none()
                    && redress_core::is_authored(self.facts.change, test)
            };
            let tests: Vec<&TestId> =
                self.tests().filter(|test| is_unproved(test)).map(|test| &test.id).collect();
            if tests.is_empty() {
                break;
            }
            let tests = self.files_of(tests);
            let observed = self.rig.try_draft(
                "repeating new tests, to see that they are steady",
                &self.draft,
                tests,
                QUICK,
            )?;
            self.record(&observed);
        }
        Ok(())
    }

    fn record(&mut self, observed: &TracedRun) {
        for result in observed.run.results.iter().filter(|it| it.unit == Unit::Test) {
            if result.outcome.is_failure() {
                self.note_failure(result, observed);
            } else if !result.outcome.is_pass() {
                continue;
            }
            let runs = self.matrix.entry(result.id.clone()).or_default();
            runs.push(result.outcome.is_pass());
            if runs.contains(&true) && runs.contains(&false) {
                self.case(&result.id).is_flaky = true;
            }
        }
    }
}
