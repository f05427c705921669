//! `cargo test`. Stable Rust has no machine-readable test report, so its text is read.

mod build;
pub(super) mod nextest;
mod output;
mod sources;
mod workspace;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use build::Build;
use redress_core::outcome::Unit;
use redress_core::reports::Record;
use redress_core::text::plain;
use workspace::Workspace;

use super::launch::Launch;
use super::{Attempt, Capabilities, Claim, Handle, Project, Request, Runner, RunnerKind, reported};
use crate::process::{Ending, Finished, Job};
use crate::{Error, Result};

pub const KIND: RunnerKind = RunnerKind {
    name: "cargo",
    words: &["cargo", "test"],
    claims: |folder| if folder.has("Cargo.toml") { Claim::Configured } else { Claim::None },
    open,
};

const TARGET_OPTIONS: [&str; 12] = [
    "--lib",
    "--bins",
    "--bin=",
    "--tests",
    "--test=",
    "--examples",
    "--example=",
    "--benches",
    "--bench=",
    "--all-targets",
    "--doc",
    "--no-fail-fast",
];
const OPTIONS_WITH_VALUES: [&str; 11] = [
    "-p",
    "--package",
    "--exclude",
    "-F",
    "--features",
    "--profile",
    "--target",
    "--config",
    "-j",
    "--jobs",
    "--manifest-path",
];
/// Longer lists of names would not fit on a command line, so their targets run whole.
const MAX_FILTER_BYTES: usize = 500_000;
/// The key of a documentation test, which cargo runs apart from the others.
const DOC: &str = "--doc";

struct Cargo {
    project: Project,
    /// Without what the user gave after `--`.
    launch: Launch,
    harness_arguments: Vec<String>,
    workspace: Workspace,
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let missing = "cargo is not on PATH. Install Rust, or add ~/.cargo/bin to PATH";
    let launch = Launch::choose(&project, Launch::on_path("cargo", &["test"]), missing)?;
    let mut launch = launch.without(&["-q", "--quiet", "-v*", "--verbose"]).without(&ADDED);
    let split = launch.arguments.iter().position(|word| word == "--").unwrap_or(launch.arguments.len());
    let mut harness_arguments: Vec<String> = launch.arguments.drain(split..).skip(1).collect();
    harness_arguments
        .retain(|word| !matches!(word.as_str(), "--nocapture" | "--no-capture" | "-q" | "--quiet"));
    Ok(Box::new(Cargo { project, launch, harness_arguments, workspace: Workspace::default() }))
}

impl Runner for Cargo {
    fn inspect(&mut self, request: &mut Request<'_>) -> Result<Capabilities> {
        self.workspace = Workspace::read(&self.project, request.timeout)?;
        self.workspace.include_members(&mut self.launch);
        Ok(self.workspace.capabilities())
    }

    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let deadline = Instant::now() + request.timeout;
        let mut whole: Option<Attempt> = None;
        for (launch, mut harness) in self.invocations(request.tests.as_deref()) {
            if request.keeps_workers()
                && !self.harness_arguments.iter().any(|it| it.starts_with("--test-threads"))
            {
                harness.retain(|it| it != "--test-threads=1");
            }
            let mut attempt = self.invoke(&launch, &harness, request, deadline)?;
            if let Some(earlier) = whole {
                attempt.reports.splice(..0, earlier.reports);
            }
            if !attempt.is_whole {
                return Ok(attempt);
            }
            whole = Some(attempt);
        }
        whole.ok_or_else(|| Error::Refused("no test was selected".to_owned()))
    }

    fn locate(&self, record: &Record, _found: Handle) -> Option<Handle> {
        self.workspace.handle(record)
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        let is_build = tests.iter().any(|test| test.unit != Unit::Test);
        let (launch, harness) =
            match self.invocations(Some(tests).filter(|tests| !tests.is_empty() && !is_build)).pop() {
                Some(invocation) => invocation,
                None => return self.launch.line([]),
            };
        let harness: Vec<String> =
            harness.into_iter().filter(|word| tests.len() > 1 || word != "--test-threads=1").collect();
        launch.line((!harness.is_empty()).then(|| "--".to_owned()).into_iter().chain(harness))
    }
}

/// Cargo refuses an option that it is given twice.
const ADDED: [&str; 4] = ["--offline", "--locked", "--no-fail-fast", "--color="];

/// Adds what any test command of cargo's needs in order to run offline in this tree.
fn in_tree(job: Job, project: &Project, workspace: &Workspace, request: &Request<'_>) -> Job {
    let job = job
        .args(["--offline", "--no-fail-fast", "--color=never"])
        .env("CARGO_TERM_QUIET", "false")
        .env("CARGO_TERM_VERBOSE", "false")
        .env("RUST_BACKTRACE", "1")
        .env("RUST_LIB_BACKTRACE", "0")
        .env("INSTA_UPDATE", if request.updates_snapshots { "always" } else { "no" })
        .env_remove("RUST_TEST_NOCAPTURE");
    if request.root == project.checkout {
        return job.args(workspace.root.join("Cargo.lock").exists().then_some("--locked"));
    }
    let job = job.env("CARGO_TARGET_DIR", project.work.join("target"));
    match &workspace.shared_build_folder {
        // A wrapper changes the hash of workspace crates alone, so they never replace the user's.
        Some(folder) => job.env("CARGO_BUILD_BUILD_DIR", folder).env("RUSTC_WORKSPACE_WRAPPER", "env"),
        None => job.env("CARGO_BUILD_BUILD_DIR", project.work.join("target")),
    }
}

impl Cargo {
    /// Cargo's command and the test harness's arguments, for each time that cargo must be started.
    fn invocations(&self, tests: Option<&[&Handle]>) -> Vec<(Launch, Vec<String>)> {
        let Some(tests) = tests else { return vec![(self.launch.clone(), self.harness_arguments.clone())] };
        let mut bare = self.launch.clone().without(&TARGET_OPTIONS);
        bare.take_operands(&OPTIONS_WITH_VALUES);
        let ignored = self.harness_arguments.iter().filter(|word| word.ends_with("-ignored"));
        let (docs, others): (Vec<&Handle>, Vec<&Handle>) = tests.iter().partition(|test| test.key == DOC);
        // A program that fails as a whole may have a harness of its own, which takes none of libtest's options.
        let (named, whole): (Vec<&Handle>, Vec<&Handle>) =
            others.into_iter().partition(|test| test.unit == Unit::Test);
        let invocation = |tests: Vec<&Handle>| {
            let mut launch = bare.clone();
            let targets: BTreeSet<&str> = tests.iter().map(|test| test.key.as_str()).collect();
            launch.arguments.extend(targets.iter().map(|target| (*target).to_owned()));
            let in_turn = (tests[0].unit == Unit::Test).then(|| "--test-threads=1".to_owned());
            let mut harness: Vec<String> = ignored.clone().cloned().chain(in_turn).collect();
            let names: Vec<String> = tests.iter().flat_map(|test| test.titles.last()).cloned().collect();
            if names.len() == tests.len() && names.iter().map(String::len).sum::<usize>() < MAX_FILTER_BYTES {
                // A documentation test's name ends in its line, which moves.
                harness.extend((!targets.contains(DOC)).then(|| "--exact".to_owned()));
                harness.extend(names);
            }
            (launch, harness)
        };
        [docs, whole, named].into_iter().filter(|tests| !tests.is_empty()).map(invocation).collect()
    }

    fn job(&self, launch: &Launch, request: &Request<'_>, deadline: Instant) -> Job {
        let job =
            launch.job(&self.project, request).timeout(deadline.saturating_duration_since(Instant::now()));
        in_tree(job, &self.project, &self.workspace, request)
    }

    fn invoke(
        &self,
        launch: &Launch,
        harness: &[String],
        request: &mut Request<'_>,
        deadline: Instant,
    ) -> Result<Attempt> {
        let (root, base) = (request.root, self.workspace.root_in(&self.project, request));
        // Built first, so that a long build is not taken for a hang.
        let compiling = if launch.arguments.iter().any(|word| word == DOC) {
            launch.clone().without(&[DOC])
        } else {
            launch.clone()
        };
        let only_library = (compiling.arguments != launch.arguments).then_some("--lib");
        let job = self
            .job(&compiling, request, deadline)
            .args(only_library)
            .args(["--no-run", "--message-format=json"]);
        let compiled = job.query().run()?;
        let build = Build::read(&compiled.text(), root, &base);
        if !compiled.succeeded() {
            return build.failed(compiled, request, &self.project);
        }
        let (mut finished, mut longest_wait) = self.test(launch, harness, request, deadline)?;
        let mut read = output::read(&plain(&finished.text()), &build, root, &base);
        // Only one thread names the test that crashed or hung.
        if !read.is_whole
            && finished.ending != Ending::OutOfTime
            && !harness.iter().any(|word| word.starts_with("--test-threads"))
        {
            let in_turn = [harness, &["--test-threads=1".to_owned()]].concat();
            (finished, longest_wait) = self.test(launch, &in_turn, request, deadline)?;
            read = output::read(&plain(&finished.text()), &build, root, &base);
        }
        let mut reports = Build::compiled(request);
        reports.extend(read.reports);
        let is_whole = read.is_whole && !finished.is_flooded && matches!(finished.ending, Ending::Exited(_));
        Ok(Attempt { is_whole, running: read.running, longest_wait, ..Attempt::new(reports, finished) })
    }

    fn test(
        &self,
        launch: &Launch,
        harness: &[String],
        request: &mut Request<'_>,
        deadline: Instant,
    ) -> Result<(Finished, Duration)> {
        reported::watch(&self.job(launch, request, deadline).args(["--"]).args(harness), request)
    }
}
