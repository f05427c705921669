//! Playwright Test, driven through a reporter of ours and its own record of the last run.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use redress_core::outcome::Unit;
use redress_core::pattern;
use redress_core::reports::Record;
use redress_core::target::{self, Target};

use super::events::Listing;
use super::launch::Launch;
use super::{
    Attempt, Capabilities, DeadLocators, Handle, Probe, Project, Request, Runner, RunnerKind, TraceOptions,
    events, node, ports, versions,
};
use crate::process::Job;
use crate::{Error, Result, text_of};

pub const KIND: RunnerKind = RunnerKind {
    name: "playwright",
    words: &["playwright", "test"],
    claims: |folder| node::claims(folder, "playwright", "@playwright/test"),
    open,
};

/// Options that would wait for a person, write into the tree, or hide results.
const UNWANTED: [&str; 10] = [
    "--ui",
    "--debug",
    "--headed",
    "-u=",
    "--update-snapshots=",
    "-x",
    "--max-failures=",
    "--retries=",
    "--reporter=",
    "--output=",
];
const REPLACED_IN_SELECTIONS: [&str; 6] =
    ["-j=", "--workers=", "--shard=", "--last-failed", "--only-changed=", "--repeat-each="];
/// More tests than this keep the project's workers, unless their order is the point.
const MAX_IN_TURN: usize = 8;
/// Playwright's own limit for a web server's start.
const SERVER_START: Duration = Duration::from_secs(60);

struct Playwright {
    project: Project,
    launch: Launch,
    /// Ports of the suite's web servers that were taken already, and the scratch tree's in their place.
    moved: BTreeMap<u16, u16>,
    /// Playwright ends a slow test itself, and says what it was waiting for.
    least_patience: Duration,
    has_update_modes: bool,
    /// Every test of the working tree, by its titles.
    listed: HashMap<String, Vec<Handle>>,
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let launch = node::launch(&project, "playwright", Some("test"))?.without(&UNWANTED);
    project.install("reporter.cjs", include_str!("../../embedded/node/playwright-reporter.cjs"))?;
    project.install("move-ports.cjs", include_str!("../../embedded/node/move-ports.cjs"))?;
    project.install("dead-locators.cjs", include_str!("../../embedded/node/dead-locators.cjs"))?;
    project.install("locators.txt", "")?;
    Ok(Box::new(Playwright {
        has_update_modes: versions::of_package(&project, "@playwright/test").is_none_or(|it| it >= (1, 50)),
        project,
        launch,
        moved: BTreeMap::new(),
        least_patience: SERVER_START,
        listed: HashMap::new(),
    }))
}

impl Playwright {
    fn job(&self, launch: &Launch, request: &Request<'_>) -> Job {
        let file = |option, name| self.project.option_for(option, name);
        node::job(launch, &self.project, request)
            .args([file("reporter", "reporter.cjs"), file("output", "output")])
            .args(["--retries=0", "--max-failures=0", "--pass-with-no-tests"])
            .args(match (request.updates_snapshots, self.has_update_modes) {
                (true, true) => Some("--update-snapshots=changed"),
                (true, false) => Some("--update-snapshots"),
                (false, has_modes) => has_modes.then_some("--update-snapshots=none"),
            })
            .env_remove("PLAYWRIGHT_LAST_RUN_OUTPUT_FILE")
            .env_remove("PWDEBUG")
    }

    /// The tests' files as filters, which are regular expressions.
    fn file_filters(&self, tests: &[&Handle]) -> Vec<String> {
        node::files(&self.project, tests)
            .iter()
            .map(|path| node::escape(path.trim_start_matches("../")))
            .collect()
    }

    fn with_tracing(&self, job: Job, trace_options: TraceOptions) -> Job {
        let job = job.args(trace_options.records_traces.then_some("--trace=on"));
        // In milliseconds: how long a dead locator gets, and from when on one that is found counts as too slow for that.
        let (brief, slow) = match trace_options.dead_locators {
            DeadLocators::Ignored => return job,
            DeadLocators::Noted => ("0", "0"),
            DeadLocators::Spared => ("1000", "0"),
            DeadLocators::Timed => ("0", "2000"),
            DeadLocators::Hurried => ("5000", "2000"),
        };
        job.preload(&self.project.work.join("dead-locators.cjs"))
            .env("REDRESS_LOCATORS", self.project.work.join("locators.txt"))
            .env("REDRESS_BRIEF_WAIT", brief)
            .env("REDRESS_SLOW_FIND", slow)
    }

    /// Playwright empties its output folder at each start.
    fn keep_traces(&self, attempt: &mut Attempt) {
        let keep = |trace: PathBuf| {
            let kept =
                tempfile::Builder::new().suffix(".zip").tempfile_in(&self.project.work).ok()?.keep().ok()?.1;
            std::fs::rename(trace, &kept).ok().map(|()| kept)
        };
        attempt.reports.iter_mut().for_each(|report| report.trace = report.trace.take().and_then(keep));
    }

    fn with_moved_ports(&self, job: Job) -> Job {
        let job = job.preload(&self.project.work.join("move-ports.cjs"));
        let mut job = job.env("REDRESS_PORTS", serde_json::json!(self.moved).to_string());
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        for (name, value) in variables.chain(self.launch.variables.clone()) {
            let moved = ports::rewrite(&format!("{name}={value}"), &self.moved);
            if let Some(moved) = moved.strip_prefix(&format!("{name}=")).filter(|moved| *moved != value) {
                job = job.env(name, moved);
            }
        }
        job
    }
}

fn local_ports(urls: &[String]) -> BTreeSet<u16> {
    urls.iter()
        .filter(|url| target::classify(url) == Target::Local)
        .filter_map(|url| target::port(url))
        .collect()
}

/// A port that the tests use, on which something that Playwright does not start is listening.
fn outside_server(plan: &Listing) -> Option<u16> {
    let mut urls = plan.base_urls.clone();
    if urls.is_empty() {
        let visit = pattern!(r#"goto\(\s*['"`](https?://[^'"`]+)"#);
        for text in plan.files.iter().map(text_of) {
            urls.extend(visit.captures_iter(&text).map(|found| found[1].to_owned()));
        }
    }
    local_ports(&urls).difference(&local_ports(&plan.servers)).copied().find(|port| ports::is_taken(*port))
}

impl Runner for Playwright {
    fn inspect(&mut self, request: &mut Request<'_>) -> Result<Capabilities> {
        let job = self.job(&self.launch, request).args(["--list"]);
        // Without a plan the configuration does not load, and no test will run either.
        let plan = events::run(job, &self.project, request)?.1.unwrap_or_default();
        if plan.files.is_empty() && !plan.tests.is_empty() {
            return Err(Error::Refused(
                "Playwright listed its tests, but its base URL and servers could not \
                be read. Check that they are strings"
                    .to_owned(),
            ));
        }
        self.least_patience = SERVER_START
            + Duration::try_from_secs_f64(plan.longest_timeout.unwrap_or_default() / 1000.0 * 3.0)
                .unwrap_or_default();
        self.moved =
            ports::replacements(local_ports(&plan.servers).into_iter().filter(|port| ports::is_taken(*port)));
        plan.tests
            .iter()
            .for_each(|test| self.listed.entry(test.titles.join(" › ")).or_default().push(test.clone()));
        let moved = self.moved.clone();
        let runs_other_code = outside_server(&plan).map(|port| {
            format!("the tests use a server on port {port} that was running already; give Playwright a `webServer` to start")
        });
        let rewrite =
            (!moved.is_empty()).then(|| Box::new(move |text: &str| ports::rewrite(text, &moved)) as _);
        let base_urls = if plan.base_urls.is_empty() { plan.servers } else { plan.base_urls };
        Ok(Capabilities { base_urls, runs_other_code, rewrite, ..Capabilities::default() })
    }

    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let mut job = match &request.tests {
            None => self.job(&self.launch, request),
            Some(tests) => {
                let in_whole_files = self
                    .listed
                    .values()
                    .flatten()
                    .filter(|it| tests.iter().any(|test| test.is_whole_file && test.path == it.path));
                let keys: Vec<&str> =
                    tests.iter().copied().chain(in_whole_files).map(|test| test.key.as_str()).collect();
                let last_run = serde_json::json!({ "status": "failed", "failedTests": keys });
                self.project.install("output/.last-run.json", &last_run.to_string())?;
                let in_turn = (request.is_ordered || tests.len() <= MAX_IN_TURN && !request.keeps_workers())
                    .then_some("--workers=1");
                let launch = self.launch.clone().without(&REPLACED_IN_SELECTIONS);
                // The files come last, or `--project` would take them for more projects.
                self.job(&launch, request)
                    .args(in_turn)
                    .args(["--last-failed"])
                    .args(self.file_filters(tests))
            }
        };
        let is_moved = request.root != self.project.checkout && !self.moved.is_empty();
        if is_moved {
            job = self.with_moved_ports(job);
        }
        let job = self.with_tracing(job, request.trace_options);
        request.patience = request.patience.max(self.least_patience);
        let (mut attempt, plan) = events::run(job, &self.project, request)?;
        if request.trace_options.records_traces {
            self.keep_traces(&mut attempt);
        }
        let used = plan.map(|plan| local_ports(&[plan.servers, plan.base_urls].concat())).unwrap_or_default();
        if let Some(port) = used.iter().find(|port| is_moved && self.moved.contains_key(port)) {
            attempt.foreign_code =
                Some(format!("Playwright reuses the server on port {port}; stop that server"));
        }
        Ok(attempt)
    }

    fn probe(&self, request: &mut Request<'_>) -> Result<Option<Probe>> {
        events::probe(self.job(&self.launch, request).args(["--list"]), &self.project, request)
    }

    fn locate(&self, record: &Record, found: Handle) -> Option<Handle> {
        if record.id == redress_core::reports::PLAYWRIGHT_SET_UP {
            return Some(Handle { unit: Unit::SetUp, ..found });
        }
        let is_it = |test: &&Handle| {
            let is_in_project =
                record.project.is_empty() || test.id.starts_with(&format!("[{}]", record.project));
            is_in_project && test.path.ends_with(record.file.replace('\\', "/").trim_start_matches("../"))
        };
        self.listed.get(&record.name)?.iter().find(is_it).cloned()
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        let tests: Vec<&&Handle> = tests.iter().filter(|test| test.unit == Unit::Test).collect();
        if tests.is_empty() {
            return self.launch.line([]);
        }
        let address = |test: &&&Handle| {
            let path = self.project.local_path(&test.path);
            let file = if path.contains(['(', '[', '+', '$']) { node::escape(&path) } else { path };
            test.line.map_or(file.clone(), |line| format!("{file}:{line}"))
        };
        let project =
            |test: &&&Handle| Some(format!("--project={}", test.id.strip_prefix('[')?.split_once("] › ")?.0));
        let projects: BTreeSet<String> = tests.iter().filter_map(project).collect();
        let in_turn = (tests.len() > 1).then(|| "--workers=1".to_owned());
        let launch = self.launch.clone().without(&REPLACED_IN_SELECTIONS).without(&["--project="]);
        launch.without_files(&self.project).line(tests.iter().map(address).chain(in_turn).chain(projects))
    }
}
