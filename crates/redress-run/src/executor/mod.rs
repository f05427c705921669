//! Carries out experiments on one suite: makes the version of the code, runs the tests, records what came of it.

mod adopted;
mod builds;
mod describing;
mod guarding;
mod history;
mod infrastructure;
mod lanes;
mod machine;
mod memory;
mod migrations;
mod narrowing;
mod own_steps;
mod probes;
mod refusals;
mod retitled;
mod running;
mod sources;
mod target_run;
mod targets;
mod transcript;
mod varying;

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use adopted::{Adopted, adopt_unrun};
use builds::Builds;
pub use describing::Description;
use guarding::Lessons;
pub use history::ReportHistory;
pub use infrastructure::Infrastructure;
use lanes::Lanes;
use memory::Memory;
use narrowing::Narrowing;
pub use narrowing::{is_named, may_be_in};
pub use probes::Prober;
use redress_core::evidence::Suite;
use redress_core::experiment::{Code, Experiment, Lines, Purpose, Run};
use redress_core::outcome::{Outcome, TestId, TestResult};
use redress_core::patch::Texts;
use redress_core::redact::{Material, Redactor};
use redress_core::signature;
use redress_core::text::count;
use retitled::Retitled;
pub use sources::gather_sources;
pub use target_run::{Ran, TargetPlan, TargetRun};

use crate::git::{Repository, Snapshot};
use crate::guard::{Gate, Guard, Rules};
use crate::process::quote;
use crate::recipes::OwnStep;
use crate::run_dir::RunDir;
use crate::runners::{
    Capabilities, Detected, Files, Handle, Project, Request, Runner, RunnerKind, Template, TraceOptions,
    versions,
};
use crate::scratch::Scratch;
use crate::surroundings::Surroundings;
use crate::trace_file::TraceFile;
use crate::{Error, Result, platform};

const MAX_NAMED_FILES: usize = 10;

#[derive(Clone, Default)]
pub struct Options {
    /// Replaces the runner's usual command.
    pub command: Option<Vec<String>>,
    pub arguments: Vec<String>,
    /// Only these are asked about: parts of names, files, or `FILE:LINE`.
    pub tests: Vec<String>,
    /// A shell command that builds a version of the code before its tests run.
    pub prepare: Option<String>,
    pub target: Option<String>,
    /// The variable that hands the target over, if not the usual one.
    pub target_variable: Option<String>,
    /// Says which tests may run on production. Without one, none may.
    pub gate: Option<Rc<dyn Gate>>,
    /// Without one, only a runner that has a tracer of its own says which lines run.
    pub prober: Option<Prober>,
    /// Whether a file at this path may have this text.
    pub parses: Option<fn(&str, &str) -> bool>,
    pub rules: Rules,
    pub template: Template,
    pub infrastructure: Option<Infrastructure>,
    pub forbids_trial_edits: bool,
    pub budget: Duration,
    /// How many experiments may run at once. Up to 1, they run in turn.
    pub jobs: usize,
    /// Results are kept for later jobs, and taken from earlier ones.
    pub remembers: bool,
}

pub struct Executor<'a> {
    repository: &'a Repository,
    snapshot: &'a Snapshot,
    project: Project,
    kind: &'static RunnerKind,
    runner: Box<dyn Runner>,
    guard: Arc<Guard>,
    lessons: Lessons,
    lanes: Lanes<'a>,
    memory: Option<Memory>,
    capabilities: Capabilities,
    suite: Suite,
    prober: Option<Prober>,
    parses: Option<fn(&str, &str) -> bool>,
    /// The lines that each run traces for now, in place of the changed ones.
    watched: Option<Lines>,
    builds: Builds,
    own_steps: Vec<OwnStep>,
    /// Made when the first experiment needs it.
    scratch: Option<Scratch<'a>>,
    handles: HashMap<TestId, Handle>,
    /// The ids of a report's tests, by their likeness to those of a live run.
    aliases: HashMap<String, String>,
    retitled: Retitled,
    narrowing: Narrowing,
    /// The runner is older or newer than those that redress is tested with.
    version_caution: Option<String>,
    /// Present if the suite provisions real resources.
    infrastructure: Option<Infrastructure>,
    /// The first run's failures.
    failing: HashMap<TestId, TestResult>,
    first_outcomes: HashMap<TestId, Outcome>,
    /// The patience for the first run, when nothing is known of how long tests take.
    first_patience: Duration,
    /// `None` until something has run here.
    longest_wait: Option<Duration>,
    /// Those of the run under way, and those of the first.
    unwritten: Unwritten,
    first_unwritten: Unwritten,
    trace_options: TraceOptions,
    /// Those of the run under way.
    surroundings: Surroundings,
    release: Option<crate::releases::Release>,
    /// Those that the project may call. A watched run has stand-ins for them.
    absent_programs: Vec<String>,
    is_on_production: bool,
    /// The hashes of the experiments so far.
    tried: HashSet<u64>,
    /// The latest run's, by the runner's own ids.
    traces: HashMap<String, TraceFile>,
    screenshots: HashMap<String, Vec<PathBuf>>,
}

/// Edits that stand in for the user's files, in every version of the code that has the change's tests.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Unwritten {
    pub files: Texts,
    /// Hunks that are taken back, under those files.
    pub undone: Vec<redress_core::change::Hunk>,
    /// They hold code that nobody wrote, so they run sealed.
    pub is_invented: bool,
    /// Not even the first run is of the working tree as it is.
    pub is_only_in_scratch: bool,
}

/// What a run needs from whoever leads the investigation.
pub struct RunContext<'a> {
    pub redactor: &'a mut Redactor,
    pub deadline: Instant,
    /// Called often, with the number of tests that have finished.
    pub progress: &'a mut dyn FnMut(usize),
}

impl Options {
    pub fn target_variable(&self) -> &str {
        self.target_variable.as_deref().unwrap_or("BASE_URL")
    }

    fn project(&self, root: &Path, files: &[PathBuf], run_dir: &RunDir, suite: &Detected) -> Result<Project> {
        platform::WHY_NO_TESTS.map_or(Ok(()), |why| Err(Error::Refused(why.to_owned())))?;
        let target = self.target.iter().map(|url| (self.target_variable().to_owned(), url.clone()));
        Ok(Project {
            files: Arc::new(Files::new(root, files)),
            template: self.template.clone(),
            may_provision: self.infrastructure.is_some(),
            checkout: root.to_owned(),
            folder: suite.folder.clone(),
            command: self.command.clone().filter(|_| !suite.stands_for_command),
            invocation: suite.invocation.clone(),
            arguments: self.arguments.clone(),
            variables: target.chain(self.infrastructure.iter().flat_map(Infrastructure::variables)).collect(),
            work: run_dir.new_folder(suite.kind.name)?,
        })
    }
}

impl<'a> Executor<'a> {
    /// Finds the runner. Nothing of the project is run yet.
    pub fn open(
        repository: &'a Repository,
        snapshot: &'a Snapshot,
        run_dir: &RunDir,
        suite: &Detected,
        options: &Options,
    ) -> Result<Self> {
        Self::of(
            repository,
            snapshot,
            options.project(repository.root(), &snapshot.files, run_dir, suite)?,
            suite,
            options,
        )
    }

    fn of(
        repository: &'a Repository,
        snapshot: &'a Snapshot,
        project: Project,
        suite: &Detected,
        options: &Options,
    ) -> Result<Self> {
        let runner = (suite.kind.open)(project.clone())?;
        let own_steps = own_steps::of(suite, &project, runner.as_ref());
        let prober = options.prober.filter(|_| suite.kind.takes_probes());
        let narrowing = Narrowing::of(&options.tests, suite, &snapshot.files);
        Ok(Self {
            prober,
            parses: options.parses,
            watched: None,
            repository,
            snapshot,
            runner,
            guard: Arc::new(Guard::new(&project, &options.rules)),
            lessons: Lessons::default(),
            lanes: Lanes::new(options.jobs, suite),
            memory: options.remembers.then(|| Memory::new(repository.root())),
            first_outcomes: HashMap::new(),
            unwritten: Unwritten::default(),
            first_unwritten: Unwritten::default(),
            is_on_production: false,
            project,
            kind: suite.kind,
            capabilities: Capabilities::default(),
            suite: Suite {
                runner: suite.kind.name.to_owned(),
                folder: suite.folder.display().to_string(),
                traces_runs: prober.is_some(),
                keeps_order: suite.kind.drives_browser(),
                has_own_steps: !own_steps.is_empty(),
                ..Suite::default()
            },
            own_steps,
            builds: Builds::new(match &options.prepare {
                Some(command) => vec![(command.clone(), suite.folder.clone())],
                None => suite.invocation.builds.iter().map(|it| (it.script(), it.folder.clone())).collect(),
            }),
            scratch: None,
            handles: HashMap::new(),
            failing: HashMap::new(),
            first_patience: if options.infrastructure.is_some() {
                options.budget
            } else {
                options.budget / 3
            },
            longest_wait: None,
            trace_options: TraceOptions::default(),
            surroundings: Surroundings::default(),
            release: None,
            absent_programs: Vec::new(),
            tried: HashSet::new(),
            traces: HashMap::new(),
            screenshots: HashMap::new(),
            aliases: HashMap::new(),
            retitled: Retitled::default(),
            narrowing,
            version_caution: None,
            infrastructure: None,
        })
    }

    /// Learns what the suite talks to, and refuses one that must not run. Returns what the user should know of that.
    pub fn inspect(&mut self, options: &Options, context: &mut RunContext<'_>) -> Result<Vec<String>> {
        let timeout = context.deadline.saturating_duration_since(Instant::now());
        let mut request = Request::new(self.repository.root(), timeout, context.progress);
        let targets::Inspection { capabilities, production, mut cautions } =
            targets::inspect(self.runner.as_mut(), self.kind, &self.guard, options, &mut request)?;
        self.capabilities = capabilities;
        self.version_caution =
            versions::caution(self.kind.name, &self.project, self.capabilities.environment.as_deref());
        cautions.extend(self.version_caution.clone());
        targets::describe(&mut self.suite, &self.capabilities, options);
        if let Some(url) = production {
            let inspected = std::mem::replace(&mut self.runner, (self.kind.open)(self.project.clone())?);
            let guarded = targets::restrict(inspected, self.kind, &self.guard, options, &url, &mut request)?;
            cautions.push(format!(
                "The target is production, so the guard is on and only cleared tests run. Left out: {}; `redress safety run --dry-run` says why.",
                guarded.left_out().count()
            ));
            (self.runner, self.is_on_production) = (Box::new(guarded), true);
            self.drop_steps_that_run_tests();
        }
        if let Some(why) =
            self.capabilities.provisions.clone().or_else(|| infrastructure::suspected(&self.project.home()))
        {
            let declared = options.infrastructure.clone().ok_or_else(|| infrastructure::refusal(&why))?;
            if declared.window(context.deadline).is_none() {
                let needed = (declared.apply_time + declared.teardown_time).as_secs();
                return Err(Error::Refused(format!(
                    "an apply and its teardown need {needed}s, which is more than is left. Raise --budget"
                )));
            }
            (self.infrastructure, self.suite.allows_trial_edits) = (Some(declared), false);
            self.drop_steps_that_run_tests();
        }
        Ok(cautions)
    }

    /// They would run tests that are not cleared, or provision with no teardown.
    fn drop_steps_that_run_tests(&mut self) {
        self.own_steps.retain(|step| !step.runs_tests);
        self.suite.has_own_steps = !self.own_steps.is_empty();
    }

    /// Takes on the builds that another has found the suite to need.
    pub fn build_like(&mut self, other: &Self) {
        self.builds.take_on(&other.builds);
    }

    pub fn builds_otherwise_than(&self, other: &Self) -> bool {
        self.builds.is_active() && !other.builds.is_active()
    }

    pub fn watch(&mut self, lines: Option<Lines>) {
        self.watched = lines;
    }

    pub fn kind(&self) -> &'static RunnerKind {
        self.kind
    }

    pub fn suite(&self) -> &Suite {
        &self.suite
    }

    /// `None` if the time ran out. The first run is kept however far it got.
    pub fn run(
        &mut self,
        experiment: &Experiment,
        unwritten: &Unwritten,
        trace_options: TraceOptions,
        context: &mut RunContext<'_>,
    ) -> Result<Option<Run>> {
        let is_first_here = self.longest_wait.is_none();
        let has_old_tests = matches!(experiment.code, Code::Base | Code::FreshBase | Code::BaseTests);
        self.unwritten = if has_old_tests { Unwritten::default() } else { unwritten.clone() };
        self.trace_options = trace_options;
        if is_first_here {
            self.first_unwritten = self.unwritten.clone();
        }
        let key = self.memory_key(experiment);
        let mut run = match key.as_ref().and_then(|key| self.memory.as_mut()?.recall(key, experiment)) {
            Some(run) => {
                self.note_tried(experiment);
                Some(run)
            }
            None => self.run_with_lanes(experiment, context)?,
        };
        while let (Purpose::Control, Some(control)) = (experiment.purpose, &run)
            && self.is_first_code(&experiment.code)
            && control.blocked.is_none()
            && !self.reproduces(control)
            && let Some(scratch) = &mut self.scratch
            && self.builds.try_harder(scratch, control)?
        {
            run = self.run_guarded(experiment, context)?;
        }
        if let Some(first) = run.as_ref().filter(|_| is_first_here) {
            self.retitled.learn(first.results.iter().filter_map(|it| self.handles.get(&it.id)).cloned());
            self.failing.extend(first.failures().map(|result| (result.id.clone(), result.clone())));
            self.first_outcomes.extend(first.results.iter().map(|it| (it.id.clone(), it.outcome.clone())));
        }
        if let Some((run, memory)) = run.as_ref().zip(self.memory.as_mut()) {
            memory.note(key.filter(|_| !self.guard.has_used_servers()), run, &self.failing);
        }
        Ok(run)
    }

    /// Whether it is the first of its kind.
    fn note_tried(&mut self, experiment: &Experiment) -> bool {
        self.tried.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one(experiment))
    }

    /// A test's trace from the latest run, if that recorded any.
    pub fn trace_of(&self, test: &TestId) -> Option<TraceFile> {
        self.traces.get(&self.handles.get(test)?.id).cloned()
    }

    /// The pictures that the runner took of a test in the latest run.
    pub fn screenshots_of(&self, test: &TestId) -> &[PathBuf] {
        self.handles.get(test).and_then(|it| self.screenshots.get(&it.id)).map_or(&[], Vec::as_slice)
    }

    /// The files of the scratch tree that the latest run changed.
    pub fn rewritten(&self) -> Texts {
        self.scratch.as_ref().map(Scratch::rewritten).unwrap_or_default()
    }

    /// Names the files that have appeared in the working tree and that git does not ignore. They are kept.
    pub fn new_files_note(&self) -> Result<Option<String>> {
        let mut appeared = self.repository.untracked(&[])?;
        appeared.retain(|path| self.snapshot.files.binary_search(path).is_err());
        let names: Vec<String> =
            appeared.iter().take(MAX_NAMED_FILES).map(|it| it.display().to_string()).collect();
        let more = if appeared.len() > names.len() { ", …" } else { "" };
        Ok((!names.is_empty()).then(|| {
            let files = count(appeared.len(), "new file");
            format!(
                "{files} appeared while {} ran: {}{more}. Its tests may have left them.",
                self.kind.name,
                names.join(", ")
            )
        }))
    }

    /// A shell command that runs these tests, or with none the suite, from the repository's root.
    pub fn command_for(&self, tests: &[TestId], redactor: &mut Redactor) -> String {
        let handles: Vec<Handle> = tests
            .iter()
            .filter_map(|test| self.handles.get(test))
            .map(|it| self.retitled.selecting(it))
            .collect();
        let command =
            redactor.redact(&self.runner.command_for(&Vec::from_iter(&handles)), Material::TestName);
        if self.suite.folder.is_empty() {
            command
        } else {
            format!("cd {} && {command}", quote(&self.suite.folder))
        }
    }

    /// Whether it is a copy of what ran first.
    fn is_first_code(&self, code: &Code) -> bool {
        *code == Code::Copy
            && self.unwritten == self.first_unwritten
            && self.surroundings.variations().is_empty()
    }

    fn reproduces(&self, control: &Run) -> bool {
        let is_as_green = !self.failing.is_empty() || control.failures().next().is_none();
        is_as_green
            && self.failing.values().all(|first| {
                control.result(&first.id).is_none_or(|again| match (&first.failure, &again.failure) {
                    (Some(first), Some(again)) => signature::reproduces(first, again),
                    _ => again.outcome.is_pass(),
                })
            })
    }
}
