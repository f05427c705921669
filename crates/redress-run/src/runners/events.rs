//! Runs a runner that has one of our plugins, and reads the events that the plugin writes.
//!
//! The plugin finds its request in the JSON file `$REDRESS_REQUEST`, and appends one JSON object
//! a line to `$REDRESS_EVENTS`. So a crash loses nothing that came before it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use redress_core::code::declarers::line_of_test;
use redress_core::experiment::Lines;
use redress_core::outcome::{Failure, Location, Outcome, Unit};
use serde::Deserialize;

use super::{Attempt, Handle, Probe, Project, RawResult, Request, stack};
use crate::files::{source_within, within};
use crate::process::Job;
use crate::{At, Error, Result, text_of};

/// A plugin that keeps its own time limit gets to apply it first.
const COURTESY: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Plan(Listing),
    /// A test of the plan.
    Listed(TestEvent),
    Start(TestEvent),
    Result(TestEvent),
    Foreign {
        why: String,
    },
    Alive,
    /// How many tests are to report.
    Collected {
        count: usize,
    },
    End,
    /// A hook failed the run after the end.
    LateError,
}

/// How the suite is about to run.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Listing {
    /// Its tests run in a random order.
    pub shuffles: bool,
    pub base_urls: Vec<String>,
    /// The addresses of the servers that the runner starts.
    pub servers: Vec<String>,
    /// In milliseconds.
    pub longest_timeout: Option<f64>,
    pub files: Vec<PathBuf>,
    pub set_up_files: Vec<PathBuf>,
    #[serde(skip)]
    pub tests: Vec<Handle>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TestEvent {
    id: String,
    unit: Unit,
    file: String,
    line: Option<usize>,
    titles: Vec<String>,
    key: String,
    outcome: Option<Outcome>,
    kind: String,
    /// Without one, the kind, message and frames are read from the detail.
    message: Option<String>,
    detail: String,
    cause: Option<String>,
    also: Vec<String>,
    actual: String,
    torn_down: Option<String>,
    frames: Vec<(String, usize)>,
    near_names: Vec<String>,
    lines: Lines,
    trace: Option<PathBuf>,
    screenshots: Vec<PathBuf>,
}

struct Listener<'a> {
    root: &'a Path,
    home: PathBuf,
    file: File,
    unread: Vec<u8>,
    /// Test files, for runners that do not say where a test is declared.
    texts: HashMap<String, String>,
    last_news: Instant,
    longest_wait: Duration,
    reports: Vec<RawResult>,
    finished_tests: usize,
    collected: usize,
    running: Vec<Handle>,
    plan: Option<Listing>,
    foreign_code: Option<String>,
    has_ended: bool,
    has_late_error: bool,
}

pub(super) fn run(
    job: Job,
    project: &Project,
    request: &mut Request<'_>,
) -> Result<(Attempt, Option<Listing>)> {
    let (request_path, events_path) = (project.work.join("request.json"), project.work.join("events.jsonl"));
    let asked = serde_json::json!({
        "root": request.root.to_string_lossy(),
        "checkout": project.checkout.to_string_lossy(),
        "tests": request.tests,
        "done": request.done,
        "updates_snapshots": request.updates_snapshots,
        "trace": request.trace,
        "keeps_workers": request.keeps_workers(),
        "terse": request.is_terse,
        "stop_at_failure": request.stops_at_failure,
        "changed": request.changed,
        "variables": project.variables,
        "patience": request.patience.as_secs_f64(),
    });
    fs::write(&request_path, asked.to_string()).at("write", &request_path)?;
    fs::write(&events_path, "").at("write", &events_path)?;
    let mut listener =
        Listener::new(request.root, project, File::open(&events_path).at("read", &events_path)?);
    let job = job.env("REDRESS_REQUEST", &request_path).env("REDRESS_EVENTS", &events_path);
    let finished = job.watch(&mut |_| {
        listener.catch_up();
        (request.progress)(listener.finished_tests);
        // Some runners never exit while a test's server or timer lives on.
        let patience = if listener.has_ended { 2 * COURTESY } else { request.patience + COURTESY };
        listener.last_news.elapsed() > patience
    })?;
    // What a runner says while it is being stopped is about the stop, not about the tests.
    if matches!(finished.ending, crate::process::Ending::Exited(_)) {
        listener.catch_up();
    }
    let Listener {
        reports,
        mut running,
        longest_wait,
        foreign_code,
        has_ended,
        has_late_error,
        plan,
        collected,
        finished_tests,
        ..
    } = listener;
    let cut_short = (has_ended && finished_tests < collected && !request.stops_at_failure).then(|| {
        let last = running.drain(..).rfind(|it| it.unit == Unit::Test).map(|it| format!(" during {}", it.id));
        format!(
            "the runner stopped{}, after {finished_tests} of its {collected} tests",
            last.unwrap_or_default()
        )
    });
    let is_whole = has_ended && cut_short.is_none();
    Ok((
        Attempt {
            is_whole,
            has_late_error,
            cut_short,
            running,
            longest_wait,
            foreign_code,
            ..Attempt::new(reports, finished)
        },
        plan,
    ))
}

/// Runs a job that lists the tests.
pub(super) fn probe(job: Job, project: &Project, request: &mut Request<'_>) -> Result<Option<Probe>> {
    let (attempt, plan) = run(job, project, request)?;
    if let Some(failure) = attempt.reports.iter().find_map(|report| report.failure.as_ref()) {
        return Err(Error::Refused(format!("its tests could not be listed: {}", failure.message)));
    }
    let plan = plan.unwrap_or_default();
    let set_up_files = plan.set_up_files.iter().filter_map(|file| within(request.root, file)).collect();
    Ok(Some(Probe { finished: attempt.finished, tests: Some(plan.tests), set_up_files }))
}

impl<'a> Listener<'a> {
    fn new(root: &'a Path, project: &Project, file: File) -> Self {
        Self {
            root,
            home: project.home_in(root),
            file,
            unread: Vec::new(),
            texts: HashMap::new(),
            last_news: Instant::now(),
            longest_wait: Duration::ZERO,
            reports: Vec::new(),
            finished_tests: 0,
            collected: 0,
            running: Vec::new(),
            plan: None,
            foreign_code: None,
            has_ended: false,
            has_late_error: false,
        }
    }

    fn catch_up(&mut self) {
        if self.file.read_to_end(&mut self.unread).unwrap_or(0) == 0 {
            return;
        }
        let whole = self.unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        let lines: Vec<u8> = self.unread.drain(..whole).collect();
        let known = self.reports.len();
        for line in lines.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
            // An event that cannot be read leaves its test unfinished, which is said aloud.
            if let Ok(event) = serde_json::from_slice(line) {
                self.take(event);
            }
        }
        if self.reports[known..].iter().all(|report| report.outcome != Outcome::TimedOut) {
            self.longest_wait = self.longest_wait.max(self.last_news.elapsed());
        }
        self.last_news = Instant::now();
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Plan(plan) => self.plan = Some(plan),
            Event::Foreign { why } => self.foreign_code = Some(why),
            Event::Listed(event) => {
                let handle = self.handle(&event);
                self.plan.get_or_insert_default().tests.push(handle);
            }
            Event::Alive => {}
            Event::Collected { count } => self.collected = count,
            Event::LateError => self.has_late_error = true,
            Event::End => self.has_ended = true,
            Event::Start(event) => {
                // A script may run one suite after another.
                self.has_ended = false;
                self.running.push(self.handle(&event));
            }
            Event::Result(event) => {
                let report = self.report(event);
                let done = &report.handle;
                self.running.retain(|other| other.id != done.id);
                self.finished_tests += usize::from(done.unit == Unit::Test);
                self.reports.push(report);
            }
        }
    }

    fn handle(&self, event: &TestEvent) -> Handle {
        let path = within(self.root, &self.home.join(&event.file)).unwrap_or_default();
        let (titles, key) = (event.titles.clone(), event.key.clone());
        Handle {
            id: event.id.clone(),
            unit: event.unit,
            path,
            line: event.line,
            titles,
            key,
            is_whole_file: false,
        }
    }

    fn report(&mut self, event: TestEvent) -> RawResult {
        let mut handle = self.handle(&event);
        if let (None, Some(title)) = (handle.line, handle.titles.last()) {
            let text = self
                .texts
                .entry(handle.path.clone())
                .or_insert_with(|| text_of(self.root.join(&handle.path)));
            handle.line = line_of_test(text, title);
        }
        let outcome = event.outcome.unwrap_or(Outcome::Skipped);
        let failure = outcome.is_failure().then(|| {
            let mut failure = match event.message {
                None => stack::read_error(&event.detail, self.root, &self.home),
                Some(message) => {
                    let frame = |(file, line): &(String, usize)| {
                        Some(Location { path: source_within(self.root, Path::new(file))?, line: *line })
                    };
                    let frames = event.frames.iter().filter_map(frame).collect();
                    Failure {
                        kind: event.kind,
                        message,
                        detail: event.detail,
                        frames,
                        near_names: event.near_names,
                        torn_down: event.torn_down,
                        ..Failure::default()
                    }
                }
            };
            if let Some(cause) = event.cause.filter(|cause| !failure.message.contains(cause)) {
                failure.message += &format!("\ncaused by {cause}");
            }
            // Their stacks would differ wherever a line has moved.
            let told = |text: &String| stack::read_error(text, self.root, &self.home).message;
            Failure { also: event.also.iter().map(told).collect(), actual: event.actual, ..failure }
        });
        RawResult {
            handle,
            outcome,
            failure,
            lines: event.lines,
            trace: event.trace,
            screenshots: event.screenshots,
        }
    }
}
