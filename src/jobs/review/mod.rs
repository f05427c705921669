//! The review job: did a green change make its tests agree with a bug?

mod breaking;
pub mod document;
pub mod formats;
mod new_tests;
mod old_tests;
mod page;

use std::path::Path;

use anyhow::{Result, bail};
pub use document::Document;
use redress_core::change::Change;
use redress_core::experiment::{Code, Experiment, Purpose, Run, Selection};
use redress_core::redact::Material;
use redress_core::review::{Remark, from_diff};
use redress_core::text::count;
use redress_core::unproved::{Kind, Unproved};
use redress_run::Error;
use redress_run::executor::{Executor, Unwritten};
use redress_run::git::Repository;
use redress_run::record::Shelf;
use redress_run::runners::{Detected, TraceOptions};

use crate::engine::{self, Budget, Engine, Inquiry, Workspace, left_out, take_turn};
use crate::output::suite_name;
use crate::secrets;
use crate::verdicts::answers::Answers;

#[derive(Default)]
pub struct Options {
    pub engine: engine::Options,
    pub installs: bool,
    pub answers: Answers,
    pub skips_mutants: bool,
}

/// One suite as the change has it.
struct Suite<'w> {
    detected: &'w Detected,
    executor: Executor<'w>,
    inquiry: Inquiry,
    first: Run,
}

struct Review<'w> {
    engine: Engine<'w>,
    change: &'w Change,
    options: &'w Options,
    remarks: Vec<Remark>,
    unproved: Vec<Unproved>,
    /// The ids of those that triage put, answered or not.
    questions: Vec<String>,
}

pub fn run(repository: Repository, folder: &Path, options: &Options) -> Result<Document> {
    let is_untrusted = options.engine.is_untrusted;
    let _turn =
        (!is_untrusted).then(|| take_turn(repository.root(), options.engine.executor.budget)).transpose()?;
    let (budget, mut redactor) = (Budget::of(options.engine.executor.budget), secrets::redactor());
    let workspace = Workspace::take(repository, folder, &options.engine, true, &mut redactor)?;
    let change = &workspace.snapshot.change;
    if change.base_commit.is_none() {
        bail!("there is no base to compare with, so there is no change to review. Name one with --against");
    }
    let engine = Engine::start(&workspace, &options.engine, &mut redactor, budget, Shelf::Reviews)?;
    let mut review = Review {
        engine,
        change,
        options,
        remarks: Vec::new(),
        questions: Vec::new(),
        unproved: workspace.unproved.clone(),
    };
    review.engine.notes.extend(workspace.notes.iter().cloned());
    if change.files.iter().any(|it| it.path.ends_with(crate::settings::FILE_NAME)) && !is_untrusted {
        review
            .engine
            .notes
            .push("The change edits redress.toml, which steers this review. Read that edit.".to_owned());
    }
    let mut suites = Vec::new();
    if is_untrusted {
        review.remarks = from_diff::remarks(change);
        review.unproved.push(Kind::IncompleteRun.because("Nothing was run, so nothing is proved."));
    } else if !change.files.is_empty() {
        if options.installs {
            review.engine.install()?;
        }
        suites = review.run_suites()?;
        review.examine(folder, &mut suites)?;
    }
    let Review { mut engine, remarks, mut unproved, questions, .. } = review;
    engine.notes.extend(options.answers.unasked(&questions));
    let texts = unproved.iter_mut().map(|it| &mut it.detail).chain(&mut engine.notes);
    engine.redactor.redact_each(texts, Material::Output);
    let suites = suites.iter().map(|it| document::Suite::of(it.executor.suite(), &it.first)).collect();
    Document::new(&engine, suites, remarks, unproved, is_untrusted)
}

impl<'w> Review<'w> {
    /// A variant is its suite's tests once more, so it is left to triage.
    fn run_suites(&mut self) -> Result<Vec<Suite<'w>>> {
        let (workspace, mut suites, mut refusal) = (self.engine.workspace, Vec::new(), None);
        for detected in workspace.all_suites().filter(|it| !it.is_variant) {
            if self.engine.has_covered(detected) {
                continue;
            }
            match self.run_suite(detected) {
                Ok(suite) => suites.push(suite),
                Err(why @ (Error::Refused(_) | Error::Spawn { .. })) => {
                    self.unproved.push(left_out(detected, &why.to_string()));
                    refusal.get_or_insert(why);
                }
                Err(error) => return Err(error.into()),
            }
        }
        self.unproved.extend(self.engine.unfit_suites());
        refusal.filter(|_| suites.is_empty()).map_or(Ok(suites), |why| Err(why.into()))
    }

    fn run_suite(&mut self, detected: &'w Detected) -> redress_run::Result<Suite<'w>> {
        let mut executor = self.engine.open(detected)?;
        let mut inquiry = self.engine.inquire(executor.suite().clone(), Unwritten::default())?;
        let first =
            self.engine.run(&mut executor, &mut inquiry, &Experiment::FIRST, TraceOptions::default())?;
        let first =
            first.cloned().ok_or_else(|| Error::Refused("the time ran out; raise --budget".to_owned()))?;
        let suite = Suite { detected, executor, inquiry, first };
        if let Some(failure) = suite.first.failures().next() {
            let failing = count(suite.first.failures().count(), "failure");
            let why =
                format!("The suite is red, with {failing} such as {}. Run `redress triage`", failure.id);
            self.lack(&suite, Kind::SuiteRed, &why);
        } else if let Some(why) = &suite.first.cut_short {
            self.lack(&suite, Kind::IncompleteRun, &format!("Not every test ran: {why}"));
        }
        Ok(suite)
    }

    /// What can block comes first, since the budget may end at any step.
    fn examine(&mut self, folder: &Path, suites: &mut [Suite<'w>]) -> Result<()> {
        for suite in suites.iter_mut() {
            self.find_special_cases(suite)?;
        }
        let weakened = self.run_old_tests(folder, suites)?;
        for suite in suites.iter_mut() {
            self.try_new_tests(suite)?;
        }
        if !self.options.skips_mutants && suites.iter().all(Suite::is_green) {
            self.break_code(suites, weakened)?;
        }
        Ok(())
    }

    fn lack(&mut self, suite: &Suite<'_>, kind: Kind, why: &str) {
        let about = suite.executor.suite();
        let detail = format!("{}: {}.", suite_name(&about.runner, &about.folder), why.trim_end_matches('.'));
        let unproved = kind.because(detail);
        if !self.unproved.contains(&unproved) {
            self.unproved.push(unproved);
        }
    }

    /// `None`, with the reason noted, if the experiment is no evidence.
    fn try_on(
        &mut self,
        suite: &mut Suite<'_>,
        purpose: Purpose,
        code: Code,
        tests: Selection,
    ) -> Result<Option<Run>> {
        let Some(run) = suite.run(&mut self.engine, purpose, code, tests)? else {
            self.lack(suite, Kind::OutOfTime, "The experiments were cut short; raise --budget");
            return Ok(None);
        };
        if let Some(why) = run.blocked.as_ref().or(run.foreign_code.as_ref()) {
            self.lack(suite, Kind::ExperimentNotRun, &format!("A run is no evidence, as {why}"));
            return Ok(None);
        }
        Ok(Some(run))
    }
}

impl Suite<'_> {
    /// `None` if the time ran out.
    fn run(
        &mut self,
        engine: &mut Engine<'_>,
        purpose: Purpose,
        code: Code,
        tests: Selection,
    ) -> Result<Option<Run>> {
        let experiment = Experiment { purpose, code, tests };
        Ok(engine.run(&mut self.executor, &mut self.inquiry, &experiment, TraceOptions::default())?.cloned())
    }

    fn is_green(&self) -> bool {
        self.first.cut_short.is_none() && self.first.failures().next().is_none()
    }

    /// Whether it may run that file's code, broken on purpose.
    fn may_break(&self, path: &str) -> bool {
        let about = self.executor.suite();
        about.allows_trial_edits && about.runs_other_code.is_none() && self.speaks_the_language_of(path)
    }

    fn speaks_the_language_of(&self, path: &str) -> bool {
        self.executor.kind().language().is_none_or(|it| it == redress_core::paths::language(path))
    }
}
