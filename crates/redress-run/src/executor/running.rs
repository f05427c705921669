//! One experiment, from making its version of the code to its last restart.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use redress_core::change::Side;
use redress_core::experiment::{Code, Experiment, Lines, Purpose, Run, Selection};
use redress_core::outcome::{Outcome, Unit};
use redress_core::paths;
use redress_core::redact::Material;
use redress_core::signature::signature;

use super::adopted::likeness;
use super::builds::Obstacle;
use super::probes::Probes;
use super::refusals::Refusal;
use super::transcript::Transcript;
use super::{Executor, RunContext};
use crate::guard::{Hooks, Loader, attribute};
use crate::runners::{Attempt, Handle, Request};
use crate::scratch::Scratch;
use crate::trace_file::TraceFile;
use crate::{Error, Result};

/// How often a run is taken up again after a test crashed or hung the runner.
const MAX_RESTARTS: usize = 20;

impl Executor<'_> {
    pub(super) fn run_once(
        &mut self,
        experiment: &Experiment,
        context: &mut RunContext<'_>,
    ) -> Result<Option<(Run, Vec<Refusal>)>> {
        let started = Instant::now();
        if self.window(context.deadline).is_none() {
            return Ok(None);
        }
        self.traces.clear();
        self.screenshots.clear();
        let mut transcript = Transcript::new(experiment, &self.project.checkout);
        let probes = self.probes_for(experiment).transpose()?;
        let probed = probes.as_ref().map(|it| Code::Rewritten(it.texts()));
        let mut obstacle = self.stage(probed.as_ref().unwrap_or(&experiment.code))?;
        if experiment.purpose == Purpose::Revert {
            obstacle = obstacle.or_else(|| self.left_in_pieces(&experiment.code));
        }
        if obstacle.is_none() {
            obstacle = self.swap_release(context)?;
        }
        let guard = self.guard.start(self.terms(experiment))?;
        if obstacle.is_none() && !self.is_in_checkout(&experiment.code) {
            obstacle = self.builds.build(&guard, context)?;
        }
        if let (Code::Migrated(command), None) = (&experiment.code, &obstacle) {
            obstacle = self.migrate(command, &guard, context)?;
        }
        let is_own_steps = experiment.purpose == Purpose::OwnSteps;
        if is_own_steps && obstacle.is_none() {
            // A step may read what the last build left.
            self.scratch.iter_mut().filter(|it| !it.is_built).try_for_each(Scratch::admit_withheld)?;
            obstacle = self.run_own_steps(experiment, &guard, context)?;
        }
        let mut refusals = Vec::new();
        self.note_refusals(&guard, None, &mut refusals);
        match obstacle {
            Some(obstacle) => transcript.never_ran(obstacle),
            None if is_own_steps => {}
            None => self.attempt(experiment, &guard, &mut transcript, &mut refusals, context)?,
        }
        self.longest_wait.get_or_insert_default();
        let is_first = experiment.purpose == Purpose::FirstRun;
        if !is_first && Instant::now() >= context.deadline {
            return Ok(None);
        }
        if experiment.code != Code::Checkout {
            transcript.foreign_code =
                transcript.foreign_code.take().or_else(|| self.unchanging_code(&experiment.code));
        }
        if is_first {
            transcript.forget_failures(|test| !self.narrowing.asks_about(test));
        }
        let mut run =
            transcript.finish(&self.failing, &mut self.handles, context.redactor, started.elapsed());
        if let Some(probes) = probes {
            let last = match &experiment.tests {
                Selection::Only(tests) => tests.last(),
                _ => run.results.last().map(|it| &it.id),
            };
            let lines = Some(probes.lines_run()).filter(|it| !it.is_empty());
            run.coverage.extend(last.cloned().zip(lines));
        }
        if matches!(experiment.code, Code::Base | Code::FreshBase) {
            run.borrowed = self.borrowed().map(|why| context.redactor.redact(&why, Material::Output));
        }
        if is_first && !self.narrowing.is_met_by(&run) {
            return Err(Error::NoSuchTest(self.narrowing.names.join(" or ")));
        }
        // Projects run their documentation's tests as a step of its own, whether or not they have any.
        let may_be_empty =
            run.cut_short.is_none() && self.project.invocation.arguments.iter().any(|it| it == "--doc");
        if is_first
            && !may_be_empty
            && refusals.is_empty()
            && !self.wants_hooks(&guard)
            && run.results.iter().all(|result| result.outcome == Outcome::Skipped)
        {
            let command = self.command_for(&[], context.redactor);
            let version = self.version_caution.as_ref().map(|it| format!("{it} ")).unwrap_or_default();
            return Err(Error::Refused(
                version
                    + &match (&run.cut_short, run.results.len()) {
                        (Some(why), _) => format!("`{command}` reported no test: {why}"),
                        (None, 0) => {
                            format!("`{command}` found no test. Check the folder, and any filter after `--`")
                        }
                        (None, _) => format!("`{command}` skipped every test. Check any filter after `--`"),
                    },
            ));
        }
        Ok(Some((run, refusals)))
    }

    fn wants_hooks(&self, guard: &Loader) -> bool {
        guard.terms.hooks == Hooks::OnDemand && self.guard.has_met_others()
    }

    /// Takes what the guard has refused since it was last asked. On production, the runner has taken its requests.
    fn note_refusals(&self, guard: &Loader, attempt: Option<&mut Attempt>, refusals: &mut Vec<Refusal>) {
        let log = self.guard.take_log();
        let sent = match attempt {
            Some(attempt) => {
                let known = attempt.sent.len();
                attribute(log.sent, attempt);
                attempt.sent.split_off(known)
            }
            None => log.sent,
        };
        refusals.extend(sent.iter().filter_map(|it| Refusal::of_request(it, guard.terms.level)));
        refusals.extend(log.unguarded.iter().map(|what| Refusal::of_unguarded(what)));
        refusals.extend(
            self.guard
                .take_refused_writes()
                .into_iter()
                .map(|write| Refusal::of_write(write, &self.project.checkout)),
        );
    }

    /// Until when a run that starts now may go on. `None` if there is no room for its teardown.
    fn window(&self, deadline: Instant) -> Option<Instant> {
        self.infrastructure.as_ref().map_or(Some(deadline), |declared| declared.window(deadline))
    }

    /// The working tree's build output may be stale, and is not ours to rebuild.
    pub(super) fn is_in_checkout(&self, code: &Code) -> bool {
        *code == Code::Checkout
            && !self.builds.is_declared()
            && self.unwritten == self.first_unwritten
            && !self.unwritten.is_only_in_scratch
    }

    /// Makes the version of the code ready. `Some` says why it cannot be run.
    fn stage(&mut self, code: &Code) -> Result<Option<Obstacle>> {
        if self.is_in_checkout(code) {
            return Ok(None);
        }
        let scratch = match &mut self.scratch {
            Some(scratch) => scratch,
            none => {
                let parent = self.project.work.join("tree");
                none.insert(Scratch::create(
                    self.repository,
                    self.snapshot,
                    &parent,
                    self.capabilities.rewrite.take(),
                )?)
            }
        };
        scratch.is_built = self.builds.is_active();
        // Turbopack refuses a linked package, and a web server that does not start takes a minute to say so.
        let has_next = self.project.home().ancestors().any(|it| it.join("node_modules/next").exists());
        if has_next && (scratch.is_built || self.kind.drives_browser()) {
            scratch.copy_packages()?;
        }
        let why = "a file changed while redress was running".to_owned();
        Ok((!scratch.become_version(
            code,
            &self.unwritten.files,
            &self.unwritten.undone,
            self.surroundings.variations(),
        )?)
        .then_some(Obstacle { why, failure: None }))
    }

    /// A revert of some of a file's lines often leaves what no runner need be started to refuse.
    fn left_in_pieces(&self, code: &Code) -> Option<Obstacle> {
        let (Code::Reverted(hunks), Some(parses), Some(scratch)) = (code, self.parses, &self.scratch) else {
            return None;
        };
        let is_broken = |path: &&str| {
            let parses_in = |folder: &Path| parses(path, &crate::text_of(folder.join(path)));
            !parses_in(scratch.root())
                && parses_in(&self.snapshot.head_folder)
                && parses_in(&self.snapshot.base_folder)
        };
        let path =
            BTreeSet::from_iter(hunks.iter().map(|it| it.path.as_str())).into_iter().find(is_broken)?;
        Some(Obstacle { why: format!("{path} does not parse without those lines"), failure: None })
    }

    fn attempt(
        &mut self,
        experiment: &Experiment,
        guard: &Loader,
        transcript: &mut Transcript,
        refusals: &mut Vec<Refusal>,
        context: &mut RunContext<'_>,
    ) -> Result<()> {
        let root = guard.terms.root.as_path();
        let mut tests = match &experiment.tests {
            Selection::All => self.narrowing.files.clone(),
            Selection::Only(tests) => {
                let allowed = tests.iter().filter(|test| !self.lessons.barred.contains_key(test));
                Some(self.with_imports(allowed.filter_map(|test| self.handles.get(test)).cloned().collect()))
            }
        };
        let is_search = experiment.purpose.is_search();
        let is_repeat = !self.note_tried(experiment);
        let shares_luck = experiment.shares_luck(is_repeat);
        // Set-up cannot be run by itself.
        tests = tests.filter(|tests| tests.iter().all(|test| test.unit != Unit::SetUp));
        tests.iter_mut().for_each(|tests| tests.retain(|test| root.join(&test.path).exists()));
        for _ in 0..=MAX_RESTARTS {
            if tests.as_ref().is_some_and(Vec::is_empty) || self.wants_hooks(guard) {
                break;
            }
            let Some(deadline) = self.window(context.deadline) else { break };
            let mut request =
                Request::new(root, deadline.saturating_duration_since(Instant::now()), context.progress);
            let selected: Option<Vec<Handle>> =
                tests.as_ref().map(|all| all.iter().map(|it| self.retitled.selecting(it)).collect());
            request.tests = selected.as_ref().map(|all| all.iter().collect());
            request.guard = Some(guard.clone());
            request.surroundings = self.surroundings.clone();
            request.done = transcript.done();
            let done = request.done.len();
            request.failing = self.failing.keys().filter_map(|test| self.handles.get(test)).collect();
            request.known_failures =
                self.failing.values().flat_map(|it| &it.failure).map(signature).collect();
            request.changed = self.snapshot.change.files.iter().map(|file| file.path.as_str()).collect();
            request.trace = if self.is_traced(experiment) { self.traced_lines() } else { Lines::new() };
            request.is_ordered = experiment.purpose == Purpose::Order;
            request.shares_luck = shares_luck;
            request.is_guess = experiment.purpose.is_guess();
            request.is_terse =
                is_search && !matches!(experiment.purpose, Purpose::Surroundings | Purpose::History);
            request.stops_at_failure = experiment.purpose == Purpose::Mutant;
            request.updates_snapshots = experiment.purpose == Purpose::SnapshotUpdate;
            request.patience = self.patience(experiment.purpose);
            request.trace_options = self.trace_options;
            request.has_teardown = self.infrastructure.is_some();
            let mut attempt = match &self.infrastructure {
                Some(declared) => {
                    declared.around(&self.project.home_in(root), &self.project.variables, || {
                        self.runner.run(&mut request)
                    })?
                }
                None => self.surroundings.during(|| self.runner.run(&mut request))?,
            };
            if self.wants_hooks(guard) {
                break;
            }
            for handle in attempt
                .reports
                .iter_mut()
                .map(|report| &mut report.handle)
                .chain(&mut attempt.running)
                .filter(|_| !self.aliases.is_empty())
            {
                self.aliases.get(&likeness(&handle.id)).into_iter().for_each(|id| handle.id.clone_from(id));
            }
            let patience = request.patience;
            let is_all_there =
                attempt.is_whole && done == 0 && !self.is_on_production && !self.kind.drives_browser();
            let is_unchanged = self.is_first_code(&experiment.code) || self.is_in_checkout(&experiment.code);
            if is_all_there
                && is_unchanged
                && self.retitled.note_missing(tests.as_deref(), &attempt.reports)
                && tests.is_some()
            {
                continue;
            }
            self.retitled.restore(&mut attempt.reports, &self.project.checkout, root);
            self.note_refusals(guard, Some(&mut attempt), refusals);
            self.traces.extend(attempt.reports.iter().filter_map(|report| {
                Some((
                    report.handle.id.clone(),
                    TraceFile { path: report.trace.clone()?, root: root.to_owned() },
                ))
            }));
            let pictured = attempt.reports.iter().filter(|report| !report.screenshots.is_empty());
            self.screenshots
                .extend(pictured.map(|report| (report.handle.id.clone(), report.screenshots.clone())));
            self.longest_wait = self.longest_wait.max(Some(attempt.longest_wait));
            let was_stopped_by_a_test = transcript.add(attempt, root, &self.project.home_in(root), patience);
            let can_resume = tests.is_some() || self.capabilities.resumes;
            if !was_stopped_by_a_test || !can_resume || transcript.done().len() == done {
                break;
            }
            tests.iter_mut().for_each(|tests| tests.retain(|test| !transcript.has_result(&test.id)));
        }
        Ok(())
    }

    /// Code that nobody wrote is the likeliest to loop, so it is given up on soonest.
    fn patience(&self, purpose: Purpose) -> Duration {
        let has_hang = self.failing.values().any(|result| result.outcome == Outcome::TimedOut);
        let Some(longest_wait) = self.longest_wait.filter(|_| self.infrastructure.is_none()) else {
            return self.first_patience;
        };
        let least = match purpose {
            Purpose::FirstRun => return self.first_patience,
            // A test that is merely slow at the base must not pass for one that hangs there too.
            Purpose::Base if has_hang => return self.first_patience,
            Purpose::Revert | Purpose::TrialEdit | Purpose::Mutant | Purpose::Mutants => {
                Duration::from_secs(3)
            }
            Purpose::Control if !has_hang => Duration::from_secs(120),
            _ => Duration::from_secs(20),
        };
        (least + 5 * longest_wait).min(self.first_patience)
    }

    fn is_traced(&self, experiment: &Experiment) -> bool {
        experiment.purpose == Purpose::Coverage || self.watched.is_some()
    }

    fn probes_for(&self, experiment: &Experiment) -> Option<Result<Probes>> {
        let prober = self.prober.filter(|_| self.is_traced(experiment))?;
        let marks = self.project.work.join("marks");
        let sources =
            if self.watched.is_some() { &self.project.checkout } else { &self.snapshot.head_folder };
        Some(Probes::place(prober, &self.traced_lines(), sources, &marks))
    }

    pub(super) fn traced_lines(&self) -> Lines {
        if let Some(lines) = &self.watched {
            return lines.clone();
        }
        let mut lines = Lines::new();
        for hunk in self.snapshot.change.hunks_on(Side::Application) {
            lines.entry(hunk.path.clone()).or_default().extend(hunk.span().0..=hunk.span().1);
        }
        lines
    }

    /// What the latest run used that the change's code may be in, or may have shaped.
    fn borrowed(&self) -> Option<String> {
        let (used, change) = (self.guard.take_borrowed(), &self.snapshot.change);
        let hunks = || change.hunks_on(Side::Application);
        let is_changed = |script: &&PathBuf| script.to_str().is_some_and(|it| change.file(it).is_some());
        if let Some(script) = self.project.invocation.scripts.iter().find(is_changed) {
            return Some(format!(
                "it ran with the variables and options of the change's {}",
                script.display()
            ));
        }
        hunks().next()?;
        if let Some(server) = used.servers.first() {
            return Some(format!(
                "it called {server}, which redress did not start and which may run the change's code"
            ));
        } else if let Some(file) = used.database_files.first() {
            return Some(format!("it used {}, which the change's code has used before it", file.display()));
        }
        let (database, schema) =
            (used.databases.first()?, hunks().find(|it| paths::shapes_database(&it.path))?);
        (!self.capabilities.makes_database)
            .then(|| format!("it used the database at {database}, which {} may have changed", schema.path))
    }

    /// Why part of the code stays as it is in the working tree, whichever version is asked for.
    fn unchanging_code(&self, code: &Code) -> Option<String> {
        let is_compiled = redress_core::pattern!(r"\.(c|cc|cpp|h|pyx|rs|go)$");
        let native = self.snapshot.change.hunks_on(Side::Application).find(|hunk| {
            is_compiled.is_match(&hunk.path) && Path::new(&hunk.path).starts_with(&self.project.folder)
        });
        let unbuilt = native.filter(|_| !self.capabilities.compiles && !self.builds.is_active());
        let irreversible =
            self.snapshot.irreversible.first().map(|what| format!("{what} cannot be taken back"));
        let why = self.builds.stale_output().or(irreversible);
        why.or(
            unbuilt.map(|hunk| format!("{} is not compiled again; set `prepare` in redress.toml", hunk.path))
        )
        .filter(|_| *code != Code::Copy)
    }
}
