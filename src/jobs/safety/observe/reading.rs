//! What one watched run of one file shows.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use redress_core::outcome::{Outcome, TestResult};
use redress_core::pattern;
use redress_core::text::{clip, one_line};
use redress_run::executor::Ran;
use redress_run::guard::{Action, Sent};
use redress_scan::{Class, ClassifiedTest, File, SetUp};

use crate::clearance::observations::{Observation, Observations, Write, hash_of_code};
use crate::jobs::safety::Project;

pub struct Reading<'r> {
    pub file: &'r File,
    pub ran: &'r Ran,
    pub set_ups: &'r [SetUp],
    /// The runner was told to pick among the tests.
    pub is_narrowed: bool,
}

impl Reading<'_> {
    /// Saves what was seen, and returns why that may not settle the file. `code` is its hash from before the run.
    pub fn record(
        &self,
        project: &mut Project,
        code: String,
        all: &mut Observations,
    ) -> Result<Option<String>> {
        let date = jiff::Timestamp::now().strftime("%Y-%m-%d").to_string();
        let mut own =
            Observation { code, date: date.clone(), passed: BTreeSet::new(), writes: BTreeSet::new() };
        let (mut doubt, mut is_new) = (None, false);
        for sent in self.ran.sent.iter().filter(|it| matches!(it.action, Action::Observed | Action::Blocked))
        {
            let url = project.redact(&sent.url);
            let write = |test| Write {
                test,
                method: sent.method.clone(),
                url: url.clone(),
                mutations: sent.mutations.clone(),
            };
            match (self.set_up_of(sent), self.is_own(sent), sent.method == "CONNECT") {
                // A set-up's, or the application's own to its database.
                (Some(_), _, true) | (None, false, true) => {}
                (Some(path), ..) => {
                    let (code, writes) = (hash_of_code(&project.tree, path, &[]), [write(None)].into());
                    Observation { code, date: date.clone(), passed: BTreeSet::new(), writes }
                        .record(&mut all.set_ups, path);
                    is_new = true;
                }
                (None, true, true) => {
                    doubt = Some(format!("the guard cannot see into its connection to {url}"))
                }
                (None, false, _) => {
                    doubt = Some(format!("it is not known who sent {} while it ran", sent.request()))
                }
                (None, true, _) => own.writes.extend(self.senders(sent).into_iter().map(write)),
            }
        }
        let doubt = doubt.or_else(|| self.why_not_whole(project));
        let (passed, idle): (Vec<_>, Vec<_>) = self.file.tests.iter().partition(|test| self.has_passed(test));
        own.passed.extend(passed.into_iter().filter(|_| doubt.is_none()).map(ClassifiedTest::name));
        if !own.writes.is_empty() || !own.passed.is_empty() {
            own.record(&mut all.files, &self.file.path);
            is_new = true;
        }
        if is_new {
            all.save(&project.tree.root)?;
        }
        let idle = idle.into_iter().find(|test| test.class == Class::Ambiguous);
        Ok(doubt
            .or(idle.map(|test| format!("\"{}\" did not pass in every case", test.name())))
            .or(self.file.problem.clone()))
    }

    fn is_it(&self, test: &ClassifiedTest, id: &str) -> bool {
        self.ran.titles.get(id).is_some_and(|titles| test.could_be(titles))
    }

    fn set_up_of(&self, sent: &Sent) -> Option<&str> {
        let is_it = |path: &&str| match sent.file() {
            Some(file) => file == Path::new(path) && *path != self.file.path,
            None => sent.frames.iter().any(|frame| frame.path == *path),
        };
        self.set_ups.iter().map(|set_up| set_up.path.as_str()).find(is_it)
    }

    fn is_own(&self, sent: &Sent) -> bool {
        sent.file().is_some()
            || sent.frames.iter().any(|it| it.path == self.file.path || self.file.uses.contains(&it.path))
    }

    /// `None` stands for the file itself.
    fn senders(&self, sent: &Sent) -> Vec<Option<String>> {
        let tests =
            self.file.tests.iter().filter(|test| sent.test.as_ref().is_some_and(|id| self.is_it(test, id)));
        let mut senders: Vec<Option<String>> = tests.map(|test| Some(test.name())).collect();
        senders.resize(senders.len().max(1), None);
        senders
    }

    fn results(&self) -> impl Iterator<Item = &TestResult> {
        self.ran.run.results.iter().filter(|result| result.path == self.file.path)
    }

    /// Each case of it did, and so did each of its namesakes.
    fn has_passed(&self, test: &ClassifiedTest) -> bool {
        let cases: Vec<&TestResult> = self.results().filter(|it| self.is_it(test, &it.id.0)).collect();
        let namesakes = self.file.tests.iter().filter(|other| other.titles == test.titles).count();
        cases.len() >= namesakes && cases.iter().all(|it| it.outcome == Outcome::Passed)
    }

    /// What a test did not reach may write, and so may a hook that it shares with the rest.
    fn why_not_whole(&self, project: &Project) -> Option<String> {
        let is_stray = |it: &&TestResult| {
            it.outcome == Outcome::Skipped && !self.file.tests.iter().any(|test| self.is_it(test, &it.id.0))
        };
        let failed =
            self.ran.run.results.iter().find(|it| !matches!(it.outcome, Outcome::Passed | Outcome::Skipped));
        let failed = failed.or(self.results().find(is_stray)).map(|result| {
            let error = result.failure.as_ref().map(|it| format!(": {}", clip(&one_line(&it.message), 120)));
            format!("{} did not pass{}", result.id.0, error.unwrap_or_default())
        });
        // Runners report these as passed.
        let expected_failure = pattern!(r"\b(test|it)(\.\w+)?\.(fail|failing|fails)\b");
        let expects_failure =
            project.tree.text(&self.file.path).is_some_and(|code| expected_failure.is_match(&code));
        (self.ran.run.cut_short.clone().or(failed))
            .or(expects_failure
                .then(|| "a test of it is expected to fail, and may stop before its write".to_owned()))
            .or(self
                .is_narrowed
                .then(|| "the runner's arguments may have left some of its cases out".to_owned()))
    }
}
