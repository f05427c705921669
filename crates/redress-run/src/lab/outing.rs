//! One run of a suite against a target, in the working tree, under the rules for that target.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use redress_core::experiment::{Experiment, Run};

use super::transcript::Transcript;
use super::{Bench, Options, infrastructure, targets};
use crate::guard::{Decision, Guarded, Mode, Sent};
use crate::runners::{Detected, Project, Request, Runner};
use crate::workbench::Workbench;
use crate::{Error, Result};

/// How the suite is about to run.
pub struct Plan {
    pub target: Option<String>,
    pub is_production: bool,
    /// `None` if there is no guard.
    pub mode: Option<Mode>,
    /// On production, one for each test.
    pub decisions: Vec<Decision>,
    pub cautions: Vec<String>,
}

pub struct Outing {
    project: Project,
    runner: Box<dyn Runner>,
    pub plan: Plan,
    _workbench: Workbench,
}

impl Outing {
    /// Runs no test. `files` are the project's, sorted. `watch` is the guard that was asked for off production.
    pub fn prepare(
        root: &Path,
        files: &[PathBuf],
        suite: &Detected,
        options: &Options,
        watch: Option<Mode>,
        bench: &mut Bench<'_>,
    ) -> Result<Self> {
        let workbench = Workbench::open()?;
        let project = options.project(root, files, &workbench, suite)?;
        let mut runner = (suite.kind.open)(project.clone())?;
        let mut request =
            Request::new(root, bench.deadline.saturating_duration_since(Instant::now()), bench.progress);
        let aimed = targets::inspect(runner.as_mut(), &project, options, &mut request)?;
        if let Some(why) = aimed.traits.provisions.or_else(|| infrastructure::suspected(&project.home())) {
            return Err(Error::Refused(format!(
                "the suite may create real resources ({why}), which only triage can take down again"
            )));
        }
        let target =
            options.target.clone().or(aimed.production.clone()).or(aimed.traits.base_urls.first().cloned());
        let mut plan = Plan {
            target,
            is_production: aimed.production.is_some(),
            mode: watch,
            decisions: Vec::new(),
            cautions: aimed.cautions,
        };
        match (aimed.production, watch) {
            (Some(_), Some(Mode::Observe)) => {
                return Err(Error::Refused(
                    "--observe lets writes through, and the target counts as production. Choose another"
                        .to_owned(),
                ));
            }
            (Some(url), _) => {
                let guarded = targets::restrict(runner, suite.kind, &project, options, &url, &mut request)?;
                (plan.mode, plan.decisions) =
                    (guarded.has_guard().then_some(Mode::Block), guarded.decisions.clone());
                runner = Box::new(guarded);
            }
            (None, Some(mode)) => {
                let guarded =
                    Guarded::arm(runner, suite.kind, &project, &options.policy, mode, &mut request)?;
                plan.mode = guarded.has_guard().then_some(mode);
                runner = Box::new(guarded);
            }
            (None, None) => {}
        }
        Ok(Self { project, runner, plan, _workbench: workbench })
    }

    pub fn run(&self, bench: &mut Bench<'_>) -> Result<(Run, Vec<Sent>)> {
        let (root, started) = (&self.project.checkout, Instant::now());
        let mut request =
            Request::new(root, bench.deadline.saturating_duration_since(started), bench.progress);
        let mut attempt = self.runner.run(&mut request)?;
        let sent = std::mem::take(&mut attempt.sent);
        let mut transcript = Transcript::new(&Experiment::FIRST, root);
        transcript.add(attempt, root, &self.project.home(), request.patience);
        Ok((transcript.finish(&HashMap::new(), &mut HashMap::new(), bench.redactor, started.elapsed()), sent))
    }
}
