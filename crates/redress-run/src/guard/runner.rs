//! A runner with the guard on, and on production with only the cleared tests.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Read;
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use redress_core::outcome::{Failure, Outcome, Unit};
use redress_core::reports::Record;
use redress_core::text::count;
use redress_core::traffic::Level;

use super::{
    Action, Admission, Candidate, Decision, Gate, Guard, Hooks, Log, Question, Sent, Terms, attribute,
};
use crate::process::quote;
use crate::runners::{Attempt, Handle, Probe, RawResult, Request, Runner, RunnerKind};
use crate::{At, Error, Result};

const SELECTION_ONLY: &str =
    "To rely on the selection of tests alone, run `redress safety run --selection-only`";

pub struct Guarded {
    inner: Box<dyn Runner>,
    kind: &'static RunnerKind,
    guard: Arc<Guard>,
    level: Level,
    /// `None` for a runner that has no guard, which the user has accepted.
    probe: Option<Probe>,
    /// On production. Each batch is one start of the runner.
    batches: Option<Vec<(Level, Vec<Handle>)>>,
    pub decisions: Vec<Decision>,
}

impl Guarded {
    /// Shows that the guard is active in this runner, before any test runs.
    pub fn arm(
        inner: Box<dyn Runner>,
        kind: &'static RunnerKind,
        guard: Arc<Guard>,
        level: Level,
        request: &mut Request<'_>,
    ) -> Result<Self> {
        let loopback = Path::new("127.0.0.1");
        let canary = TcpListener::bind("127.0.0.1:0").at("listen on", loopback)?;
        let address =
            canary.set_nonblocking(true).and_then(|()| canary.local_addr()).at("listen on", loopback)?;
        request.guard = Some(guard.start(Terms {
            level,
            root: request.root.to_owned(),
            hooks: Hooks::Loaded,
            canary: Some(address),
            ..Terms::default()
        })?);
        let probe = inner.probe(request);
        request.guard = None;
        let (probe, name) = (probe?, kind.name);
        let has_leaked = canary.incoming().map_while(|connection| connection.ok()).any(|mut connection| {
            connection.set_nonblocking(true).is_ok() && connection.read(&mut [0]).is_ok_and(|bytes| bytes > 0)
        });
        match &probe {
            None if level == Level::Observed => {
                return Err(Error::Refused(format!(
                    "there is no guard for the runner {name}, so its requests cannot be seen"
                )));
            }
            None if !guard.rules().policy.accepts_unguarded => {
                return Err(Error::Refused(format!(
                    "there is no guard for the runner {name}. {SELECTION_ONLY}"
                )));
            }
            Some(probe)
                if has_leaked || !guard.take_log().armed.iter().any(|program| program.contains(name)) =>
            {
                return Err(Error::Refused(format!(
                    "the guard could not be shown to be active in {name}, so nothing was run. Its command must pass \
                     NODE_OPTIONS, PYTHONPATH and REDRESS_GUARD on.\nIt said:\n{}",
                    probe.finished.last_words()
                )));
            }
            _ => {}
        }
        Ok(Self { inner, kind, guard, level, probe, batches: None, decisions: Vec::new() })
    }

    /// From now on, only the tests that the gate admits can run.
    pub fn restrict(mut self, gate: Option<&dyn Gate>) -> Result<Self> {
        let project = &self.guard.project;
        let set_up_files = self.probe.as_ref().map_or(&[][..], |probe| &probe.set_up_files);
        let mut listed = self.probe.as_ref().and_then(|probe| probe.tests.clone());
        listed.iter_mut().for_each(|tests| tests.retain(|test| !set_up_files.contains(&test.path)));
        let candidate = |test: &Handle| Candidate {
            path: test.path.clone(),
            titles: test.titles.clone(),
            line: test.line,
        };
        let question = Question {
            runner: self.kind.name,
            folder: &project.folder,
            listed: listed.as_ref().map(|tests| tests.iter().map(candidate).collect()),
            set_up_files,
            is_guarded: !self.guard.rules().policy.accepts_unguarded,
        };
        self.decisions = gate.map_or(Ok(Vec::new()), |gate| gate.decide(question)).map_err(Error::Refused)?;
        let admitted = self.decisions.iter().filter(|decision| level_of(decision).is_some());
        if let Some((test, library)) =
            admitted.filter_map(|it| Some((&it.test, it.unguarded_browser.as_ref()?))).next()
            && !self.guard.rules().policy.accepts_unguarded
        {
            return Err(Error::Refused(format!(
                "{} drives a browser through {library}, for which there is no guard. {SELECTION_ONLY}",
                test.path
            )));
        } else if self.kind.name == "custom" && project.template.rerun.is_none() {
            return Err(Error::Refused(
                "its command cannot select tests. Set `rerun` and `select` under [suite] in redress.toml"
                    .to_owned(),
            ));
        }
        let mut batches = match listed {
            Some(tests) => {
                let batch = |level| {
                    let at_level =
                        tests.iter().zip(&self.decisions).filter(|(_, it)| level_of(it) == Some(level));
                    (level, at_level.map(|(test, _)| test.clone()).collect())
                };
                vec![batch(Level::Guarded), batch(Level::Excepted)]
            }
            None => self.batches_by_file(),
        };
        batches.retain(|(_, tests)| !tests.is_empty());
        if batches.is_empty() {
            let example = self
                .left_out()
                .next()
                .map(|(test, why)| format!(" ({}: {why})", test.path))
                .unwrap_or_default();
            return Err(Error::Refused(format!(
                "none of its {} is cleared to run there{example}. See `redress safety check`",
                count(self.decisions.len(), "test")
            )));
        }
        self.batches = Some(batches);
        Ok(self)
    }

    /// Whole files together, and a part of a file by itself, since a filter on titles applies to every file of a run.
    fn batches_by_file(&mut self) -> Vec<(Level, Vec<Handle>)> {
        let mut files: BTreeMap<String, Vec<&mut Decision>> = BTreeMap::new();
        self.decisions.iter_mut().for_each(|it| files.entry(it.test.path.clone()).or_default().push(it));
        let mut batches = vec![(Level::Guarded, Vec::new()), (Level::Excepted, Vec::new())];
        let handle = |test: &Candidate| Handle {
            path: test.path.clone(),
            titles: test.titles.clone(),
            line: test.line,
            ..Handle::default()
        };
        for (path, mut tests) in files {
            let whole = level_of(tests[0])
                .filter(|level| tests.iter().all(|it| it.covers_file && level_of(it) == Some(*level)));
            if let Some(level) = whole {
                // A command template has no way to name a file but through its tests.
                let file = match self.kind.name {
                    "custom" => tests.iter().map(|it| handle(&it.test)).collect(),
                    _ => vec![Handle::file(&path)],
                };
                batches[usize::from(level == Level::Excepted)].1.extend(file);
                continue;
            }
            for decision in tests.iter_mut().filter(|decision| level_of(decision).is_some()) {
                if !self.inner.selects_by_title() || decision.test.titles.concat().contains('‹') {
                    decision.admission = Admission::LeftOut(format!(
                        "{} cannot run it apart from the rest of its file",
                        self.kind.name
                    ));
                }
            }
            for level in [Level::Guarded, Level::Excepted] {
                let part: Vec<Handle> = tests
                    .iter()
                    .filter(|it| level_of(it) == Some(level))
                    .map(|it| handle(&it.test))
                    .collect();
                batches.extend(part.chunks(MAX_TITLES).map(|part| (level, part.to_vec())));
            }
        }
        batches
    }

    pub fn left_out(&self) -> impl Iterator<Item = (&Candidate, &str)> {
        self.decisions.iter().filter_map(|it| {
            if let Admission::LeftOut(why) = &it.admission { Some((&it.test, why.as_str())) } else { None }
        })
    }

    pub fn listed(&self) -> Option<Vec<Handle>> {
        self.probe.as_ref()?.tests.clone()
    }

    pub fn has_guard(&self) -> bool {
        self.probe.is_some()
    }

    fn run_batch(
        &self,
        level: Level,
        tests: Option<Vec<&Handle>>,
        outer: &mut Request<'_>,
        deadline: Instant,
    ) -> Result<Attempt> {
        let mut request = Request {
            surroundings: outer.surroundings.clone(),
            known_failures: outer.known_failures.clone(),
            tests,
            timeout: deadline.saturating_duration_since(Instant::now()),
            guard: None,
            done: outer.done.clone(),
            failing: outer.failing.clone(),
            trace: outer.trace.clone(),
            changed: outer.changed.clone(),
            progress: outer.progress,
            ..*outer
        };
        let outer_terms = outer.guard.as_ref().map(|it| it.terms.clone()).unwrap_or_default();
        let hooks = if self.has_guard() { Hooks::Loaded } else { Hooks::Absent };
        request.guard = Some(self.guard.start(Terms {
            level,
            root: request.root.to_owned(),
            hooks,
            is_rehearsal: self.batches.is_none(),
            ..outer_terms
        })?);
        let mut attempt = self.inner.run(&mut request)?;
        let log = self.guard.take_log();
        if self.has_guard() && log.armed.is_empty() {
            return Err(Error::Refused(format!(
                "the guard was not loaded in the run. The runner said:\n{}",
                attempt.finished.last_words()
            )));
        }
        enforce(log, &mut attempt)?;
        Ok(attempt)
    }
}

/// Fails each test whose write was blocked, and refuses a run that used what the guard cannot cover.
pub fn enforce(log: Log, attempt: &mut Attempt) -> Result<()> {
    if let Some(what) = log.unguarded.first() {
        return Err(Error::Refused(format!(
            "a test was stopped from using {what}, for which there is no guard. {SELECTION_ONLY}"
        )));
    } else if !log.sent.is_empty() {
        attribute(log.sent, attempt);
        blame(attempt);
    }
    Ok(())
}

/// So that a filter on titles never grows too long to be applied.
const MAX_TITLES: usize = 100;

fn level_of(decision: &Decision) -> Option<Level> {
    match decision.admission {
        Admission::Guarded => Some(Level::Guarded),
        Admission::Excepted => Some(Level::Excepted),
        Admission::LeftOut(_) => None,
    }
}

/// A blocked write fails its test, whatever the test made of the error.
fn blame(attempt: &mut Attempt) {
    let mut blamed: BTreeMap<usize, Vec<&Sent>> = BTreeMap::new();
    for sent in attempt.sent.iter().filter(|sent| sent.action == Action::Blocked) {
        let id = sent.test.clone().unwrap_or_else(|| "set-up".to_owned());
        let position =
            attempt.reports.iter().position(|report| report.handle.id == id).unwrap_or_else(|| {
                let (unit, path) =
                    sent.test.clone().map_or((Unit::SetUp, String::new()), |path| (Unit::File, path));
                attempt.reports.push(RawResult::new(
                    Handle { id, unit, path, ..Handle::default() },
                    Outcome::Failed,
                    None,
                ));
                attempt.reports.len() - 1
            });
        blamed.entry(position).or_default().push(sent);
    }
    for (position, blocked) in blamed {
        let report = &mut attempt.reports[position];
        let message = format!("the guard blocked {}", blocked[0].request());
        let advice = blocked[0].advice.as_ref().map(|advice| format!("{advice}.\n")).unwrap_or_default();
        let detail = format!("{message}\n{advice}{}", report.failure.take().unwrap_or_default().detail);
        let failure = Failure {
            kind: "WriteBlocked".to_owned(),
            message,
            detail,
            frames: blocked[0].frames.clone(),
            ..Failure::default()
        };
        (report.outcome, report.failure) = (Outcome::Failed, Some(failure));
    }
}

impl Runner for Guarded {
    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let deadline = Instant::now() + request.timeout;
        let Some(batches) = &self.batches else {
            return self.run_batch(self.level, request.tests.clone(), request, deadline);
        };
        let (asked, mut whole) = (request.tests.clone(), None::<Attempt>);
        for (level, admitted) in batches {
            let mut by_path: HashMap<&str, Vec<&Handle>> = HashMap::new();
            admitted.iter().for_each(|test| by_path.entry(&test.path).or_default().push(test));
            let is_admitted = |test: &&Handle| {
                by_path.get(test.path.as_str()).into_iter().flatten().any(|it| {
                    it.unit == Unit::File || it.id == test.id || it.id.is_empty() && it.titles == test.titles
                })
            };
            let tests: Vec<&Handle> = match &asked {
                Some(asked) => asked.iter().copied().filter(is_admitted).collect(),
                None => admitted
                    .iter()
                    .filter(|test| !request.done.iter().any(|done| done.id == test.id))
                    .collect(),
            };
            // To a runner, no selection means every test.
            if tests.is_empty() {
                continue;
            }
            let mut attempt = self.run_batch(*level, Some(tests.clone()), request, deadline)?;
            let is_unselected = |it: &RawResult| {
                it.outcome == Outcome::Skipped
                    && !tests.iter().any(|test| {
                        test.unit == Unit::File || test.id == it.handle.id || test.titles == it.handle.titles
                    })
            };
            attempt.reports.retain(|report| !is_unselected(report));
            if let Some(mut earlier) = whole.take() {
                earlier.reports.append(&mut attempt.reports);
                earlier.sent.append(&mut attempt.sent);
                attempt = Attempt { reports: earlier.reports, sent: earlier.sent, ..attempt };
            }
            if !whole.insert(attempt).is_whole {
                break;
            }
        }
        whole
            .ok_or_else(|| Error::Refused("the tests to run again are not cleared for production".to_owned()))
    }

    fn locate(&self, record: &Record, found: Handle) -> Option<Handle> {
        self.inner.locate(record, found)
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        if self.batches.is_none() {
            return self.inner.command_for(tests);
        }
        // The runner's own command would have no guard.
        let project = &self.guard.project;
        let files: BTreeSet<String> =
            tests.iter().map(|test| quote(&project.local_path(&test.path))).collect();
        let mut words = vec!["redress safety run".to_owned()];
        words.extend(project.variables.first().map(|(_, url)| format!("--target {}", quote(url))));
        words.extend((!files.is_empty()).then(|| "--".to_owned()));
        words.extend(files);
        words.join(" ")
    }
}
