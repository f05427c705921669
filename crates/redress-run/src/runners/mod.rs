//! What every test runner can be asked, and what it answers. Each runner is one module beside this.

mod cargo;
mod custom;
mod detect;
mod events;
mod files;
mod further;
mod go;
mod jest;
mod launch;
mod maven;
mod mocha;
mod node;
mod node_test;
mod playwright;
mod ports;
mod pytest;
mod python;
pub(crate) mod reported;
mod rspec;
pub mod stack;
mod tofu;
mod unittest;
mod variants;
pub(crate) mod versions;
mod vitest;
mod warm;
mod warm_node;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use custom::Template;
pub use detect::{Detected, Detection, detect};
pub(crate) use files::Files;
pub(crate) use node::with_tools;
use redress_core::experiment::Lines;
use redress_core::outcome::{Failure, Outcome, Unit};
use redress_core::paths::Language;
use redress_core::reports::Record;
pub use reported::{Records, without_parents};
use serde::Serialize;
pub(crate) use stack::read_error;

use crate::confinement::Loader;
use crate::process::{Finished, Job};
use crate::recipes::{Invocation, install};
use crate::scratch::Rewrite;
use crate::sent::Sent;
use crate::surroundings::Surroundings;
use crate::{At, Error, Result};

/// A runner that redress knows.
pub struct RunnerKind {
    pub name: &'static str,
    /// How a script starts it.
    pub(crate) words: &'static [&'static str],
    claims: fn(&detect::Folder<'_>) -> Claim,
    pub(crate) open: fn(Project) -> Result<Box<dyn Runner>>,
}

/// Playwright comes before the other JavaScript runners, since it alone knows which tests of a report are its own.
pub static KINDS: [RunnerKind; 15] = [
    pytest::KIND,
    unittest::DJANGO,
    unittest::KIND,
    playwright::KIND,
    jest::KIND,
    vitest::KIND,
    mocha::KIND,
    node_test::KIND,
    cargo::KIND,
    cargo::nextest::KIND,
    go::KIND,
    rspec::KIND,
    maven::KIND,
    tofu::KIND,
    custom::KIND,
];

impl RunnerKind {
    /// `None` if its tests may exercise code in any language.
    pub fn language(&self) -> Option<Language> {
        match self.name {
            "pytest" | "unittest" | "django" => Some(Language::Python),
            "jest" | "vitest" | "mocha" | "node" => Some(Language::JavaScript),
            "rspec" => Some(Language::Ruby),
            _ => None,
        }
    }

    /// Whether the guard's hooks can be loaded into it. A template's command may well be Node.
    pub(crate) fn takes_hooks(&self) -> bool {
        matches!(self.language(), Some(Language::Python | Language::JavaScript))
            || matches!(self.name, "playwright" | "custom")
    }

    /// Whether the code that it tests runs in its own processes, and in a language that has probes.
    pub(crate) fn takes_probes(&self) -> bool {
        self.language() == Some(Language::JavaScript) || matches!(self.name, "cargo" | "nextest" | "go")
    }

    pub fn drives_browser(&self) -> bool {
        self.name == playwright::KIND.name
    }
}

/// How plainly a folder says that a runner's suite starts there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Claim {
    None,
    /// The runner is a dependency, or there are files that it would run.
    Hint,
    Configured,
}

/// Where a suite is and how the user wants it started.
#[derive(Clone)]
pub(crate) struct Project {
    pub files: Arc<Files>,
    pub template: Template,
    /// The settings say how real resources are removed again.
    pub may_provision: bool,
    pub checkout: PathBuf,
    /// Where the runner starts, relative to the checkout.
    pub folder: PathBuf,
    /// Replaces the runner's usual command.
    pub command: Option<Vec<String>>,
    /// How the project's own recipe starts the runner.
    pub invocation: Invocation,
    /// The user's.
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// A private folder for plugins, caches and events.
    pub work: PathBuf,
}

pub(crate) trait Runner: Send {
    /// Learns what the suite would talk to, without running a test.
    fn inspect(&mut self, _request: &mut Request<'_>) -> Result<Capabilities> {
        Ok(Capabilities { resumes: true, ..Capabilities::default() })
    }

    fn run(&self, request: &mut Request<'_>) -> Result<Attempt>;

    /// Starts the runner so that it runs no test, and lists its tests if it can. `None` if the guard cannot be loaded into it.
    fn probe(&self, _request: &mut Request<'_>) -> Result<Option<Probe>> {
        Ok(None)
    }

    /// Whether it runs exactly the named tests of one file, and nothing else of it.
    fn selects_by_title(&self) -> bool {
        false
    }

    /// The handle for a test of a report, if it is this runner's. `found` is what could be told without the runner.
    fn locate(&self, _record: &Record, _found: Handle) -> Option<Handle> {
        None
    }

    /// Gives another of the project's commands the environment that the runner has.
    fn surround(&self, job: Job, _request: &Request<'_>) -> Job {
        job
    }

    /// A shell command that runs these tests, or with none the suite, from the suite's folder.
    fn command_for(&self, tests: &[&Handle]) -> String;
}

#[derive(Default)]
pub(crate) struct Capabilities {
    pub traces_lines: bool,
    /// Whether the runner compiles the sources and their dependencies itself.
    pub compiles: bool,
    /// Where its compiler keeps what it has built, outside the scratch tree.
    pub build_caches: Vec<PathBuf>,
    /// Whether it can take up the whole suite where a crash left it.
    pub resumes: bool,
    /// Why running it may create real resources.
    pub provisions: Option<String>,
    /// Each run has a new database, made by the migrations of its own version of the code.
    pub makes_database: bool,
    /// Python's, if it is a virtual one.
    pub environment: Option<PathBuf>,
    pub base_urls: Vec<String>,
    /// Why the tests would not run a scratch tree's code.
    pub runs_other_code: Option<String>,
    /// What files need in order to work in a scratch tree.
    pub rewrite: Option<Rewrite>,
}

pub(crate) struct Probe {
    pub finished: Finished,
    pub tests: Option<Vec<Handle>>,
    /// Files whose tests run whichever others are selected.
    pub set_up_files: Vec<String>,
}

/// What a runner needs to find a test again. It is not redacted, and never stored.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Handle {
    pub id: String,
    pub unit: Unit,
    /// Relative to the repository.
    pub path: String,
    pub line: Option<usize>,
    /// The names of its groups, then its own.
    pub titles: Vec<String>,
    /// The runner's private name for it, if it has one.
    pub key: String,
    /// It selects each test of its file, and does not only ask whether that loads.
    pub is_whole_file: bool,
}

pub(crate) struct Request<'a> {
    /// The checkout or the scratch tree.
    pub root: &'a Path,
    /// `None` for the whole suite.
    pub tests: Option<Vec<&'a Handle>>,
    /// What is to be left out of the whole suite, because it ran before a test brought the runner down.
    pub done: Vec<Handle>,
    /// The tests that failed in the first run.
    pub failing: Vec<&'a Handle>,
    /// The signatures of their failures.
    pub known_failures: BTreeSet<String>,
    /// A teardown will follow, so the run may create real resources.
    pub has_teardown: bool,
    /// Lines to trace.
    pub trace: Lines,
    /// Files that differ from the base.
    pub changed: Vec<&'a str>,
    /// Whether the order of the tests is the point of the run.
    pub is_ordered: bool,
    /// It need not be independent of other runs, so it may share what a process draws once, such as its hash seed.
    pub shares_luck: bool,
    /// A pass will be confirmed by another run, and a failure only ends one try of a search.
    pub is_guess: bool,
    /// Nobody will read a failure's full text.
    pub is_terse: bool,
    /// One failure answers the question. A runner may ignore this.
    pub stops_at_failure: bool,
    /// A snapshot that differs is written anew.
    pub updates_snapshots: bool,
    /// How long the runner may go without news before it counts as hung.
    pub patience: Duration,
    pub timeout: Duration,
    /// Puts the runner under the guard.
    pub guard: Option<Loader>,
    pub surroundings: Surroundings,
    pub trace_options: TraceOptions,
    /// Told how many tests have finished.
    pub progress: &'a mut dyn FnMut(usize),
}

/// How closely a browser test is watched. Other runners ignore it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TraceOptions {
    pub records_traces: bool,
    pub dead_locators: DeadLocators,
}

/// What is done about locators that wait out their time and find nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeadLocators {
    #[default]
    Ignored,
    Noted,
    /// They are noted, and a noted one is given up on early.
    Spared,
    /// They are noted, and so are those that are found only slowly.
    Timed,
    /// As `Timed`, and a noted one gets a few seconds: enough for other code to bring its element back.
    Hurried,
}

/// One result, as the runner gave it.
#[derive(Clone, Debug)]
pub(crate) struct RawResult {
    pub handle: Handle,
    pub outcome: Outcome,
    pub failure: Option<Failure>,
    pub lines: Lines,
    pub trace: Option<PathBuf>,
    /// They last until the runner starts again.
    pub screenshots: Vec<PathBuf>,
}

pub(crate) struct Attempt {
    pub reports: Vec<RawResult>,
    pub finished: Finished,
    /// The runner reached the end of its tests.
    pub is_whole: bool,
    /// It printed an error after that.
    pub has_late_error: bool,
    /// Why it did not, where the runner can tell better than its exit does.
    pub cut_short: Option<String>,
    /// What had started and not finished when it stopped.
    pub running: Vec<Handle>,
    /// The longest that it went without news, hangs aside.
    pub longest_wait: Duration,
    pub foreign_code: Option<String>,
    /// The requests that the guard took note of.
    pub sent: Vec<Sent>,
}

impl<'a> Request<'a> {
    /// The whole suite, with patience for all of the time.
    pub fn new(root: &'a Path, timeout: Duration, progress: &'a mut dyn FnMut(usize)) -> Self {
        let (done, failing, known_failures, trace, changed) = Default::default();
        Self {
            root,
            tests: None,
            done,
            failing,
            known_failures,
            trace,
            changed,
            is_ordered: false,
            shares_luck: false,
            is_guess: false,
            is_terse: false,
            stops_at_failure: false,
            updates_snapshots: false,
            has_teardown: false,
            guard: None,
            surroundings: Surroundings::default(),
            trace_options: TraceOptions::default(),
            patience: timeout,
            timeout,
            progress,
        }
    }

    /// Selected tests run one at a time, unless that is what is varied.
    pub fn keeps_workers(&self) -> bool {
        self.surroundings.has(&redress_core::variation::Variation::Workers)
    }
}

impl Attempt {
    /// One that did not reach its end.
    fn new(reports: Vec<RawResult>, finished: Finished) -> Self {
        Self {
            reports,
            finished,
            is_whole: false,
            has_late_error: false,
            cut_short: None,
            running: Vec::new(),
            longest_wait: Duration::ZERO,
            foreign_code: None,
            sent: Vec::new(),
        }
    }
}

impl Probe {
    /// For a runner that cannot list its tests without running them.
    fn unlisted(job: Job) -> Result<Option<Self>> {
        Ok(Some(Self { finished: job.run()?, tests: None, set_up_files: Vec::new() }))
    }
}

impl Handle {
    /// A whole file.
    pub fn file(path: &str) -> Self {
        Self {
            id: path.to_owned(),
            unit: Unit::File,
            path: path.to_owned(),
            is_whole_file: true,
            ..Self::default()
        }
    }
}

impl RawResult {
    pub fn failed(handle: Handle, failure: Failure) -> Self {
        Self::new(handle, Outcome::Failed, Some(failure))
    }

    pub fn new(handle: Handle, outcome: Outcome, failure: Option<Failure>) -> Self {
        Self { handle, outcome, failure, lines: Lines::new(), trace: None, screenshots: Vec::new() }
    }
}

impl Project {
    pub fn home(&self) -> PathBuf {
        self.home_in(&self.checkout)
    }

    /// Joining an empty folder would leave a trailing slash.
    pub fn home_in(&self, root: &Path) -> PathBuf {
        root.iter().chain(&self.folder).collect()
    }

    /// The suite's folder and those above it, up to the checkout.
    fn folders_upward(&self) -> impl Iterator<Item = PathBuf> {
        self.folder.ancestors().map(|folder| self.checkout.join(folder))
    }

    /// A path of the repository, as seen from the suite's folder.
    pub fn local_path(&self, path: &str) -> String {
        let shared =
            self.folder.iter().zip(Path::new(path)).take_while(|(ours, theirs)| ours == theirs).count();
        let up = self.folder.iter().skip(shared).map(|_| "..".as_ref());
        up.chain(Path::new(path).iter().skip(shared)).collect::<PathBuf>().display().to_string()
    }

    /// The error for something that a runner lacks, with the command that would install it.
    fn missing(&self, what: &str, runner: &str) -> Error {
        let advice = match install::by_file(&self.checkout, &self.folder, runner) {
            Some(install::Step { command, folder }) => {
                let elsewhere = format!("in {}", self.checkout.join(&folder).display());
                let there = if folder == self.folder { "there" } else { &elsewhere };
                format!(
                    "Run `{command}` {there}, or pass --install. If that was done, add it to the dependencies"
                )
            }
            None => "Install it".to_owned(),
        };
        Error::Refused(format!("{what} is not installed for {}. {advice}", self.home().display()))
    }

    /// An option whose value is a file of the private folder.
    fn option_for(&self, option: &str, file: &str) -> String {
        format!("--{option}={}", self.work.join(file).display())
    }

    /// Writes an embedded file into the private folder.
    pub fn install(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.work.join(name);
        let written = std::fs::create_dir_all(path.parent().unwrap_or(&self.work));
        written.and_then(|()| std::fs::write(&path, text)).at("write", &path)?;
        Ok(path)
    }
}
