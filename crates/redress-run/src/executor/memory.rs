//! Keeps the results of searches in `.redress/cache/`, by the code that ran, the tests and the environment.
//!
//! Nothing that counts flakes or could open a gate is kept: no control or rerun, and no failure at the base.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use redress_core::experiment::{Code, Experiment, Purpose, Run, Selection};
use redress_core::outcome::{Outcome, TestId, TestResult};
use redress_core::redact::has_placeholder;
use redress_core::variation::Variation;
use redress_core::{pattern, signature};
use serde::{Deserialize, Serialize};
use sha1_smol::Sha1;

use super::Executor;
use crate::process::find_program;
use crate::{guard, scratch, state};

/// The clock and the machine's own packages are in no key.
const LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
const FOLDER: &str = ".redress/cache";
const MAX_ENTRIES: usize = 5000;

pub struct Memory {
    root: PathBuf,
    /// Of all that is the same for each run of this job.
    surroundings: Option<String>,
    /// A repeat is asked for because one run is not trusted.
    used: HashSet<String>,
    /// They are written at the end, when it is known which tests are steady.
    new: Vec<(String, Run)>,
    recalled: Vec<(String, Run)>,
    /// Whether each of the first run's failures passed, on each version of the code.
    outcomes: HashMap<Code, HashMap<TestId, bool>>,
    unsteady: HashSet<TestId>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    made: SystemTime,
    run: Run,
}

impl Memory {
    pub fn new(root: &Path) -> Self {
        let (surroundings, used, new, recalled, outcomes, unsteady) = Default::default();
        Self { root: root.to_owned(), surroundings, used, new, recalled, outcomes, unsteady }
    }

    fn may_stand(&self, run: &Run) -> bool {
        let is_whole =
            [&run.cut_short, &run.blocked, &run.borrowed, &run.foreign_code].iter().all(|it| it.is_none());
        let may_excuse = run.experiment.purpose == Purpose::Base && run.failures().next().is_some();
        // A cure, or a thing that the test lacks, is named as the cause, and so must be seen today.
        let names_a_cause = run.experiment.purpose == Purpose::Surroundings
            && (!run.sought.is_empty() || run.results.iter().any(|it| it.outcome.is_pass()));
        is_whole
            && !(may_excuse || names_a_cause)
            && !run.results.iter().any(|it| it.outcome == Outcome::TimedOut || self.unsteady.contains(&it.id))
    }

    pub fn recall(&mut self, key: &str, experiment: &Experiment) -> Option<Run> {
        let bytes = fs::read(self.root.join(FOLDER).join(key)).ok()?;
        let Entry { made, mut run } = serde_json::from_slice(&bytes).ok()?;
        (run.experiment, run.is_remembered) = (experiment.clone(), true);
        let is_fresh = made.elapsed().is_ok_and(|age| age < LIFE);
        (is_fresh && self.may_stand(&run) && self.used.insert(key.to_owned())).then_some(())?;
        self.recalled.push((key.to_owned(), run.clone()));
        Some(run)
    }

    /// `failing` are the first run's failures.
    pub fn note(&mut self, key: Option<String>, run: &Run, failing: &HashMap<TestId, TestResult>) {
        let code = if run.experiment.code == Code::Checkout { &Code::Copy } else { &run.experiment.code };
        let known = self.outcomes.entry(code.clone()).or_default();
        for test in failing.keys().filter(|test| run.passed(test) || run.failed(test)) {
            let before = known.insert(test.clone(), run.passed(test));
            self.unsteady.extend((before == Some(run.failed(test))).then(|| test.clone()));
        }
        self.new.extend(key.filter(|key| self.used.insert(key.clone())).map(|key| (key, run.clone())));
    }

    fn save(&self) -> Option<()> {
        for (key, _) in self.recalled.iter().filter(|(_, run)| !self.may_stand(run)) {
            fs::remove_file(self.root.join(FOLDER).join(key)).ok();
        }
        let folder = self.new.first().and_then(|_| state::folder(&self.root, "cache").ok())?;
        for (key, run) in self.new.iter().filter(|(_, run)| self.may_stand(run)) {
            let text = serde_json::to_string(&Entry { made: SystemTime::now(), run: run.clone() }).ok()?;
            // Another job numbers its placeholders otherwise.
            if !has_placeholder(&text) {
                fs::write(folder.join(key), text).ok()?;
            }
        }
        let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
        let mut all = Vec::from_iter(fs::read_dir(folder).ok()?.flatten().filter_map(dated));
        all.sort();
        all.iter().rev().skip(MAX_ENTRIES).try_for_each(|(_, old)| fs::remove_file(old).ok())
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // A job is no worse for a cache that cannot be written.
        self.save();
    }
}

impl Executor<'_> {
    /// `None` for an experiment that must really run.
    pub(super) fn memory_key(&mut self, experiment: &Experiment) -> Option<String> {
        let Experiment { purpose, code, tests } = experiment;
        let (code, variations) = match code {
            Code::Varied(code, variations) if *purpose == Purpose::Surroundings => (&**code, &variations[..]),
            _ => (code, &[][..]),
        };
        let is_repeatable = |it: &Variation| !matches!(it, Variation::Load | Variation::Release(..));
        let is_of_a_search = match purpose {
            Purpose::Base => *code == Code::Base,
            // For a report's failure, failing here is the find.
            Purpose::Surroundings => {
                *code == Code::Copy && !self.suite.is_from_reports && variations.iter().all(is_repeatable)
            }
            Purpose::Sides | Purpose::Coverage | Purpose::SideEffects | Purpose::TestEdit => true,
            _ => purpose.is_guess(),
        };
        let leaves_traces = self.kind.drives_browser() && self.trace_options.records_traces;
        // Unwatched, a run may use a server unnoticed.
        let is_self_contained =
            guard::can_watch().is_ok() && self.infrastructure.is_none() && !self.is_on_production;
        (self.memory.is_some() && is_of_a_search && is_self_contained && !leaves_traces).then_some(())?;
        let known = self.memory.as_mut()?.surroundings.take();
        let surroundings = known.or_else(|| self.describe_surroundings())?;
        let mut key = Sha1::from(self.memory.as_mut()?.surroundings.insert(surroundings));
        scratch::hash_version(&mut key, code, self.repository.root(), self.snapshot)?;
        // If the tests now fail in another way, something else has changed too.
        let is_selected =
            |test: &&TestResult| !matches!(tests, Selection::Only(all) if !all.contains(&test.id));
        let failures = self.failing.values().filter(is_selected).flat_map(|it| &it.failure);
        let mut failures = Vec::from_iter(failures.map(signature::exact_signature));
        failures.sort();
        let traced = (*purpose == Purpose::Coverage).then(|| self.traced_lines());
        key.update(format!("{purpose:?} {variations:?} {tests:?} {failures:?} {traced:?}").as_bytes());
        Some(key.digest().to_string())
    }

    /// A hash of the command, the variables, the installed packages and the files that git ignores.
    fn describe_surroundings(&self) -> Option<String> {
        let differs_by_session = pattern!(concat!(
            r"^(_|OLDPWD|PWD|SHLVL|COLUMNS|LINES|HOSTNAME|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|WINDOWID|TMUX\w*",
            r"|(GITHUB|RUNNER|ACTIONS|CI|GITLAB|BUILDKITE|CIRCLE|SSH|XDG_SESSION|VSCODE|TERM|REDRESS)_\w+)$"
        ));
        let mut variables = Vec::from_iter(
            std::env::vars_os().filter(|(name, _)| !differs_by_session.is_match(&name.to_string_lossy())),
        );
        variables.sort();
        let (version, project) = (env!("CARGO_PKG_VERSION"), &self.project);
        let command = (
            self.runner.command_for(&[]),
            &project.folder,
            &project.variables,
            &self.builds.steps,
            &self.narrowing.names,
        );
        let mut hash = Sha1::from(format!(
            "{version} {:?} {command:?} {variables:?} {:?}",
            project.checkout,
            self.guard.rules().disposable_paths
        ));
        let of_path = || Some(find_program("python3")?.parent()?.parent()?.to_owned());
        let python = self.capabilities.environment.clone().or_else(of_path);
        scratch::hash_ignored(&mut hash, self.repository, python.as_deref())?;
        Some(hash.digest().to_string())
    }
}
