//! One run of a suite against a target, in the working tree, under the rules for that target.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use redress_core::experiment::{Experiment, Run};
use redress_core::traffic::Level;

use super::transcript::Transcript;
use super::{Options, RunContext, infrastructure, targets};
use crate::guard::{Decision, Guard, Guarded, Hooks, Sent, Terms, enforce};
use crate::run_dir::RunDir;
use crate::runners::{Detected, Handle, Project, Request, Runner};
use crate::{Error, Result};

/// How the suite is about to run.
pub struct TargetPlan {
    pub target: Option<String>,
    pub is_production: bool,
    /// `None` if writes are stopped only on their way to a remote host that is not listed.
    pub level: Option<Level>,
    /// On production, one for each test.
    pub decisions: Vec<Decision>,
    pub cautions: Vec<String>,
}

pub struct Ran {
    pub run: Run,
    pub sent: Vec<Sent>,
    /// The runner's names for each test, by its id.
    pub titles: HashMap<String, Vec<String>>,
}

pub struct TargetRun {
    project: Project,
    runner: Box<dyn Runner>,
    guard: Arc<Guard>,
    hooks: Hooks,
    /// The runner's own list of its tests, if it was asked for one and can make it.
    listed: Option<Vec<Handle>>,
    pub plan: TargetPlan,
    _run_dir: RunDir,
}

impl TargetRun {
    /// Runs no test. `files` are the project's, sorted. `watch` is the guard that was asked for off production.
    pub fn prepare(
        root: &Path,
        files: &[PathBuf],
        suite: &Detected,
        options: &Options,
        watch: Option<Level>,
        context: &mut RunContext<'_>,
    ) -> Result<Self> {
        let run_dir = RunDir::open()?;
        let project = options.project(root, files, &run_dir, suite)?;
        let mut runner = (suite.kind.open)(project.clone())?;
        let mut request =
            Request::new(root, context.deadline.saturating_duration_since(Instant::now()), context.progress);
        let guard = Arc::new(Guard::new(&project, &options.rules));
        let aimed = targets::inspect(runner.as_mut(), suite.kind, &guard, options, &mut request)?;
        if let Some(why) =
            aimed.capabilities.provisions.or_else(|| infrastructure::suspected(&project.home()))
        {
            return Err(Error::Refused(format!(
                "the suite may create real resources ({why}), which only triage can take down again"
            )));
        }
        let target = options.target.clone().or(aimed.production.clone()).or(aimed
            .capabilities
            .base_urls
            .first()
            .cloned());
        if target.is_none() && watch != Some(Level::Guarded) {
            return Err(Error::Refused(format!(
                "the suite's target cannot be told from its settings or from {variable}, and it may be production. \
                 Name it with --target, which is handed over as {variable}",
                variable = options.target_variable()
            )));
        }
        let mut plan = TargetPlan {
            target,
            is_production: aimed.production.is_some(),
            level: watch,
            decisions: Vec::new(),
            cautions: aimed.cautions,
        };
        let mut listed = None;
        match (aimed.production, watch) {
            (Some(_), Some(Level::Observed)) => {
                return Err(Error::Refused(
                    "observing lets writes through, and the target counts as production. Choose another"
                        .to_owned(),
                ));
            }
            (Some(url), _) => {
                let guarded = targets::restrict(runner, suite.kind, &guard, options, &url, &mut request)?;
                (plan.level, plan.decisions) =
                    (guarded.has_guard().then_some(Level::Guarded), guarded.decisions.clone());
                runner = Box::new(guarded);
            }
            (None, Some(level)) => {
                let guarded = Guarded::arm(runner, suite.kind, Arc::clone(&guard), level, &mut request)?;
                (plan.level, listed) = (guarded.has_guard().then_some(level), guarded.listed());
                runner = Box::new(guarded);
            }
            (None, None) => {}
        }
        let hooks = if suite.kind.takes_hooks() { Hooks::Loaded } else { Hooks::Absent };
        Ok(Self { project, runner, guard, hooks, listed, plan, _run_dir: run_dir })
    }

    /// Runs one test file, or else all.
    pub fn run(&self, file: Option<&str>, context: &mut RunContext<'_>) -> Result<Ran> {
        let tests = file.map(|path| match &self.listed {
            Some(listed) => listed.iter().filter(|test| test.path == path).cloned().collect(),
            None => vec![Handle::file(path)],
        });
        if tests.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::Refused("the runner lists no test in it".to_owned()));
        }
        let (root, started) = (&self.project.checkout, Instant::now());
        let mut request =
            Request::new(root, context.deadline.saturating_duration_since(started), context.progress);
        request.tests = tests.as_ref().map(|tests| tests.iter().collect());
        let terms = Terms { level: Level::Listed, root: root.clone(), hooks: self.hooks, ..Terms::default() };
        request.guard = Some(self.guard.start(terms)?);
        let mut attempt = self.runner.run(&mut request)?;
        // A guarded runner has taken the log already.
        enforce(self.guard.take_log(), &mut attempt)?;
        let sent = std::mem::take(&mut attempt.sent);
        let handles = attempt.reports.iter().map(|it| &it.handle).chain(tests.iter().flatten());
        let titles = handles.map(|it| (it.id.clone(), it.titles.clone())).collect();
        let mut transcript = Transcript::new(&Experiment::FIRST, root);
        transcript.add(attempt, root, &self.project.home(), request.patience);
        let run =
            transcript.finish(&HashMap::new(), &mut HashMap::new(), context.redactor, started.elapsed());
        Ok(Ran { run, sent, titles })
    }
}
