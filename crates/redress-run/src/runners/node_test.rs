//! Node's own test runner, driven through a reporter of ours.

use std::cell::OnceCell;
use std::time::Duration;

use redress_core::outcome::Unit;
use redress_core::pattern;
use redress_core::reports::Record;

use super::detect::Folder;
use super::launch::Launch;
use super::{
    Attempt, Capabilities, Claim, Handle, Probe, Project, Request, Runner, RunnerKind, events, node,
};
use crate::Result;
use crate::process::Job;

pub const KIND: RunnerKind = RunnerKind { name: "node", words: &["node", "--test"], claims, open };

const UNWANTED: [&str; 5] = [
    "--watch",
    "--test-reporter=",
    "--test-reporter-destination=",
    "--experimental-test-coverage",
    "--test-update-snapshots",
];

/// The oldest Node that redress drives lacks it.
const CONCURRENCY: &str = "--test-concurrency";

struct NodeTest {
    project: Project,
    launch: Launch,
    options_with_values: Vec<String>,
    can_run_in_turn: OnceCell<bool>,
}

fn claims(folder: &Folder<'_>) -> Claim {
    let test_file = pattern!(r"[.-]test\.[cm]?[jt]s$");
    let tests = folder.texts(test_file);
    if (folder.is_root() || folder.has("package.json"))
        && tests.take(5).any(|text| text.contains("node:test"))
    {
        Claim::Hint
    } else {
        Claim::None
    }
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let usual = Launch::on_path("node", &["--test"]);
    let launch =
        Launch::choose(&project, usual, "`node` is not on PATH. Install Node.js")?.without(&UNWANTED);
    node::install_scripts(&project)?;
    project.install("reporter.mjs", include_str!("../../embedded/node/node-reporter.mjs"))?;
    project.install("entry.cjs", include_str!("../../embedded/node/node-entry.cjs"))?;
    let options_with_values = options_with_values(&launch, &project)?;
    Ok(Box::new(NodeTest { project, launch, options_with_values, can_run_in_turn: OnceCell::new() }))
}

/// Each release adds some, so Node is asked. It is left in peace where no word could be a value.
fn options_with_values(launch: &Launch, project: &Project) -> Result<Vec<String>> {
    if launch.arguments.iter().all(|word| word.starts_with('-')) {
        return Ok(Vec::new());
    }
    known_options(project)
}

fn known_options(project: &Project) -> Result<Vec<String>> {
    let help = Job::new("node", &project.home(), Duration::from_secs(20))
        .query()
        .env_remove("NODE_OPTIONS")
        .args(["--help"])
        .run()?
        .text();
    let entries = pattern!(r"(?m)^  ((?:-[\w-]+, )*-[\w-]+)=").captures_iter(&help);
    Ok(entries.flat_map(|found| found[1].split(", ").map(str::to_owned).collect::<Vec<_>>()).collect())
}

impl NodeTest {
    /// A subtest runs only if the tests around it match too. A suite that matched would run whole.
    fn selection(&self, tests: &[&Handle]) -> (Launch, Vec<String>) {
        let names = tests.iter().flat_map(|test| test.titles.iter().skip(test.key.parse().unwrap_or(0)));
        let names: std::collections::BTreeSet<String> = names.map(|name| node::escape(name)).collect();
        let pattern = format!("--test-name-pattern=^({})$", Vec::from_iter(names).join("|"));
        let can_filter =
            tests.iter().all(|test| test.unit == Unit::Test) && pattern.len() < node::MAX_PATTERN_BYTES;
        let mut launch = self.launch.clone().without(&["--test-name-pattern=", "--test-shard="]);
        launch.take_operands(&self.options_with_values.iter().map(String::as_str).collect::<Vec<_>>());
        (launch, can_filter.then_some(pattern).into_iter().chain(node::files(&self.project, tests)).collect())
    }
}

impl Runner for NodeTest {
    fn inspect(&mut self, _request: &mut Request<'_>) -> Result<Capabilities> {
        Ok(Capabilities::default())
    }

    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let home = self.project.home_in(request.root);
        // A script's shell would have expanded these, and Node 20 does not.
        let expand = |pattern: &String| {
            let matches =
                glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(&home.to_string_lossy())))
                    .into_iter()
                    .flatten()
                    .flatten();
            let paths: Vec<String> = matches
                .map(|path| path.display().to_string())
                .filter(|path| !path.contains("/node_modules/"))
                .collect();
            if paths.is_empty() || !pattern.contains('*') || pattern.starts_with('-') {
                vec![pattern.clone()]
            } else {
                paths
            }
        };
        let (launch, rest) = match &request.tests {
            Some(tests) => self.selection(tests),
            None => {
                let arguments = self.launch.arguments.iter().flat_map(expand).collect();
                (Launch { arguments, ..self.launch.clone() }, Vec::new())
            }
        };
        let has_option =
            || known_options(&self.project).is_ok_and(|all| all.iter().any(|it| it == CONCURRENCY));
        let is_in_turn =
            request.is_ordered && request.tests.is_some() && *self.can_run_in_turn.get_or_init(has_option);
        let launch = match is_in_turn {
            true => launch.without(&[&format!("{CONCURRENCY}=")]).leading_with([format!("{CONCURRENCY}=1")]),
            false => launch,
        };
        let reporter = self.project.option_for("test-reporter", "reporter.mjs");
        let entry = self.project.option_for("require", "entry.cjs");
        let updating = request.updates_snapshots.then(|| "--test-update-snapshots".to_owned());
        // Node's options must come before the files.
        let job = node::job(
            &launch.leading_with([reporter, entry].into_iter().chain(updating)),
            &self.project,
            request,
        )
        .args(rest);
        Ok(events::run(job, &self.project, request)?.0)
    }

    fn probe(&self, request: &mut Request<'_>) -> Result<Option<Probe>> {
        let empty = self.project.install("empty.test.cjs", "")?;
        Probe::unlisted(node::job(&self.selection(&[]).0, &self.project, request).args([empty]))
    }

    fn locate(&self, record: &Record, found: Handle) -> Option<Handle> {
        node::locate(&self.project, record, found, " › ")
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        let (launch, rest) =
            if tests.is_empty() { (self.launch.clone(), Vec::new()) } else { self.selection(tests) };
        launch.line(rest)
    }
}
