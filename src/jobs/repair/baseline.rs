//! The first runs: whether the suite loads, which tests fail, and which fail only at times.

use anyhow::{Result, bail, ensure};
use redress_core::Sign;
use redress_core::evidence::Depth;
use redress_core::experiment::{Code, Experiment, Purpose, Run, Selection};
use redress_core::finding::{Finding, Verdict};
use redress_core::outcome::{TestId, TestResult, Unit};
use redress_core::text::{clip, count};
use redress_core::unproved::Kind;
use redress_run::executor::Unwritten;
use redress_scan::edits::{self, CandidateEdit};

use super::document::Cause;
use super::runs::{QUICK, TracedRun};
use super::session::{Effort, Heal, Session};
use crate::ledger::key_of;

const RUNS: usize = 3;
/// A new test has no history of passing, and a cheap run of its own can stand in for that.
const RUNS_OF_NEW_TESTS: usize = 4;
const MAX_MOVES: usize = 30;
const BATCH_FAILURES: usize = 5;
const BATCH_PERCENT: usize = 30;

impl Session<'_, '_> {
    /// Whether the suite loads.
    pub fn take_baseline(&mut self) -> Result<bool> {
        self.enter("baseline");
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
        self.stop_for_the_environment(first.inquiry)?;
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
        // Its control comes first, since that is how a copy is found to need building.
        let failing = self.first.failures().filter(|it| self.is_asked_for(it)).map(|it| it.id.clone());
        self.ask(&failing.collect::<Vec<_>>(), Depth::Origin)?;
        if tests != Selection::Only(Vec::new()) {
            self.repeat(&tests)?;
        }
        self.try_new_tests().map(|()| true)
    }

    /// Runs the suite until it loads, following each import that has moved. `None` if one is the application's.
    fn load(&mut self) -> Result<Option<TracedRun>> {
        let unedited =
            self.inquiry_into(Unwritten { files: self.draft.edited.clone(), ..Unwritten::default() })?;
        let mut observed = self.run(unedited, &Experiment::FIRST, QUICK)?;
        for _ in 0..MAX_MOVES {
            let broken: Vec<TestResult> =
                observed.run.failures().filter(|it| it.unit != Unit::Test).cloned().collect();
            // A set-up that fails is known only by its stack.
            let frames = broken.iter().flat_map(|it| &it.failure).flat_map(|it| &it.frames);
            let loaded = observed.run.results.iter().map(|it| &it.path).chain(frames.map(|it| &it.path));
            self.draft.prove_test_code(&loaded.cloned().collect());
            let Some(first) = broken.first() else { break };
            let before = self.heals.len();
            broken.iter().for_each(|file| self.note_failure(file, &observed));
            let has_moved =
                |file: &&TestResult| self.moved(&file.path, &self.cases[&file.id].failure).is_some();
            self.ask(
                &broken.iter().filter(has_moved).map(|it| it.id.clone()).collect::<Vec<_>>(),
                Depth::Origin,
            )?;
            for file in &broken {
                let edit = file
                    .failure
                    .as_ref()
                    .and_then(|failure| self.moved(&file.path, failure))
                    .filter(|_| !self.cases[&file.id].forbids_edits());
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
            observed = self.run_suite(Selection::All, QUICK)?;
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
        self.cases.values().any(|case| case.sign_of_bug.is_some() || case.forbids_edits())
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
                (case.first.failure, case.failure) = (file.first.failure.clone(), file.failure.clone());
                (case.origin, case.is_green) = (file.origin.clone(), true);
            }
        }
    }

    pub fn moved(&self, path: &str, failure: &redress_core::outcome::Failure) -> Option<CandidateEdit> {
        edits::follow_move(&self.draft, path, failure, self.facts.change)
            .filter(|it| edits::weakening(&self.draft, &it.patch).is_none())
    }

    fn stop_for_the_environment(&self, inquiry: usize) -> Result<()> {
        let findings = redress_core::judge(self.inquiries[inquiry].evidence());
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
        for number in 2..=RUNS {
            if number == RUNS && self.finish_without_the_failing(tests)? {
                break;
            }
            let observed = self.run_suite(tests.clone(), QUICK)?;
            if let Some(why) = &observed.run.cut_short {
                bail!(
                    "the suite does not run in a copy of the working tree, where edits are tried: {why}. Set `prepare` in redress.toml"
                );
            }
            self.record(&observed);
        }
        Ok(())
    }

    /// A failure in a browser waits out its time. So where its control has failed too, that is its last run of the baseline.
    /// `false` if the other tests do not all pass without it.
    fn finish_without_the_failing(&mut self, tests: &Selection) -> Result<bool> {
        let is_steady = |test: &&TestId| {
            let mut runs = self.inquiries[self.cases[*test].inquiry].evidence().runs.iter();
            self.matrix.get(*test).is_some_and(|it| *it == [false; RUNS - 1])
                && runs.any(|run| run.experiment.purpose == Purpose::Control && run.failed(test))
        };
        let steady = Vec::from_iter(self.cases.keys().filter(is_steady).cloned());
        if steady.is_empty() || !self.is_in_browser() {
            return Ok(false);
        }
        let is_asked = |test: &TestId| !matches!(tests, Selection::Only(all) if !all.contains(test));
        let others = self.selection(|it| is_asked(&it.id) && !steady.contains(&it.id));
        if others != Selection::Only(Vec::new()) {
            let inquiry =
                self.inquiry_into(Unwritten { files: self.draft.edited.clone(), ..Unwritten::default() })?;
            let observed = self.run(
                inquiry,
                &Experiment { purpose: Purpose::Rerun, code: Code::Copy, tests: others },
                QUICK,
            )?;
            if observed.run.cut_short.is_some() || observed.run.failures().next().is_some() {
                return Ok(false);
            }
            self.record(&observed);
        }
        steady.into_iter().for_each(|test| self.matrix.entry(test).or_default().push(false));
        Ok(true)
    }

    /// Where the tree decides whether a test passes, no edit of it can be verified.
    pub fn set_aside_what_the_tree_decides(&mut self) -> Result<()> {
        let tests = self.open_cases(Effort::Everything);
        self.ask(&tests, Depth::Order)?;
        for test in tests {
            if self.cases[&test].shows(Sign::OnlyInCopy) {
                self.cases.remove(&test);
                self.matrix.remove(&test);
                self.leave_unproved(
                    Kind::ExperimentNotRun,
                    format!("{test} passes in the working tree and fails in a copy of it, so edits were not checked against it."),
                );
            } else if self.cases[&test].shows(Sign::OnlyInWorkingTree) {
                self.case(&test).effort = Effort::Everything;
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
            let observed = self.run_suite(tests, QUICK)?;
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
            self.matrix.entry(result.id.clone()).or_default().push(result.outcome.is_pass());
        }
    }
}
