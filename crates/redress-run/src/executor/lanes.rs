//! Runs the experiments that are likely to be asked for next beside the one that is, each in a tree of its own.
//!
//! A lane is sealed, with nothing disposable, so it cannot touch what another run uses. If it tries to, the suite runs in turn from then on.

use std::time::{Duration, Instant};

use redress_core::experiment::{Code, Experiment, Purpose, Run, Selection};
use redress_core::outcome::Outcome;
use redress_core::redact::Redactor;

use super::{Executor, Options, RunContext, Unwritten};
use crate::guard::{self, Rules};
use crate::runners::{Capabilities, Detected, Project};
use crate::{At, Result};

/// A shorter search is over before a second tree would have paid for itself.
const RUNS_BEFORE_LANES: usize = 3;
const TIME_BEFORE_LANES: Duration = Duration::from_secs(3);

pub struct Lanes<'a> {
    /// How many there may be, beside the executor itself.
    most: usize,
    suite: Detected,
    open: Vec<Executor<'a>>,
    /// For each of those, the tests whose failure it has reproduced.
    controlled: Vec<Selection>,
    /// The tests of the latest experiment, and the guesses that they have had in a row.
    searched: Selection,
    searches: usize,
    began: Instant,
    ahead: Vec<Experiment>,
    ready: Vec<Run>,
}

impl Lanes<'_> {
    pub fn new(jobs: usize, suite: &Detected) -> Self {
        let (open, controlled, searches, ahead, ready) = Default::default();
        Self {
            most: jobs.saturating_sub(1),
            suite: suite.clone(),
            open,
            controlled,
            searched: Selection::All,
            searches,
            began: Instant::now(),
            ahead,
            ready,
        }
    }
}

impl<'a> Executor<'a> {
    /// `guess` names up to so many experiments that will follow this one.
    pub fn expect_after(&mut self, experiment: &Experiment, guess: impl FnOnce(usize) -> Vec<Experiment>) {
        // Each search starts with a control in the lanes, so only a long one gets them.
        let is_same_search =
            std::mem::replace(&mut self.lanes.searched, experiment.tests.clone()) == experiment.tests;
        self.lanes.searches =
            usize::from(is_same_search) * self.lanes.searches + usize::from(experiment.purpose.is_guess());
        // The first ones also start a runner.
        if self.lanes.searches <= 2 {
            self.lanes.began = Instant::now();
        }
        let is_due = self.lanes.most > 0
            && self.lanes.began.elapsed() > TIME_BEFORE_LANES
            && self.lanes.searches > RUNS_BEFORE_LANES
            && self.lanes.ready.iter().all(|run| run.experiment != *experiment)
            && self.can_run_twice();
        self.lanes.ahead = if is_due { guess(self.lanes.most) } else { Vec::new() };
    }

    fn can_run_twice(&self) -> bool {
        let is_costly_to_copy = self.capabilities.compiles || self.builds.is_active();
        let shares =
            self.kind.drives_browser() || self.guard.has_fixed_address() || self.lessons.tests_need_servers();
        // Under load, a slow test cannot be told from one that hangs.
        let is_timed = self.failing.values().any(|it| it.outcome == Outcome::TimedOut);
        self.suite.allows_trial_edits
            && guard::can_seal().is_ok()
            && !(is_costly_to_copy || shares || is_timed)
    }

    pub(super) fn run_with_lanes(
        &mut self,
        experiment: &Experiment,
        context: &mut RunContext<'_>,
    ) -> Result<Option<Run>> {
        if let Some(at) = self.lanes.ready.iter().position(|run| run.experiment == *experiment) {
            self.note_tried(experiment);
            return Ok(Some(self.lanes.ready.swap_remove(at)));
        }
        let mut ahead = std::mem::take(&mut self.lanes.ahead);
        if ahead.is_empty() {
            return self.run_varied(experiment, context);
        }
        let mut lanes = std::mem::take(&mut self.lanes.open);
        for (number, errand) in ahead.iter_mut().enumerate() {
            if number == lanes.len() {
                lanes.push(self.open_lane(number)?);
                self.lanes.controlled.push(Selection::All);
            }
            let tests = experiment.tests.clone();
            if std::mem::replace(&mut self.lanes.controlled[number], tests.clone()) != tests {
                *errand = Experiment { purpose: Purpose::Control, code: Code::Copy, tests };
            }
        }
        let (own, others) = std::thread::scope(|scope| {
            let errands = Vec::from_iter(
                lanes.iter_mut().zip(&ahead).map(|(lane, errand)| (lane, errand, context.redactor.clone())),
            );
            let deadline = context.deadline;
            let threads = Vec::from_iter(errands.into_iter().map(|(lane, errand, redactor)| {
                scope.spawn(move || lane.run_as_lane(errand, redactor, deadline))
            }));
            (
                self.run_varied(experiment, context),
                threads.into_iter().map(|it| it.join().ok().flatten()).collect::<Option<Vec<_>>>(),
            )
        });
        let has_clashed =
            self.guard.has_fixed_address() || lanes.iter().any(|it| it.guard.has_fixed_address());
        let Some(runs) = others.filter(|_| !has_clashed) else {
            // What went wrong there may have spoilt this run too.
            self.lanes.most = 0;
            return self.run_varied(experiment, context);
        };
        self.lanes.open = lanes;
        self.lanes.ready.extend(runs.into_iter().filter(|run| run.experiment.purpose.is_guess()));
        own
    }

    fn open_lane(&self, number: usize) -> Result<Self> {
        // One folder down, so that its temporary folder is its own too.
        let work = self.project.work.join(format!("{number}/w"));
        std::fs::create_dir_all(&work).at("create", &work)?;
        let (project, rules) = (Project { work, ..self.project.clone() }, self.guard.rules());
        let hosts = redress_core::target::Hosts { disposable: Default::default(), ..rules.hosts.clone() };
        let options = Options {
            rules: Rules { hosts, disposable_paths: Vec::new(), ..rules.clone() },
            parses: self.parses,
            ..Options::default()
        };
        let sealed = Unwritten { is_invented: true, ..self.unwritten.clone() };
        let mut lane = Self::of(self.repository, self.snapshot, project, &self.lanes.suite, &options)?;
        lane.capabilities = Capabilities { resumes: self.capabilities.resumes, ..Capabilities::default() };
        (lane.first_unwritten, lane.unwritten) = (sealed.clone(), sealed);
        (lane.handles, lane.aliases, lane.retitled) =
            (self.handles.clone(), self.aliases.clone(), self.retitled.clone());
        (lane.failing, lane.first_patience, lane.longest_wait) =
            (self.failing.clone(), self.first_patience, self.longest_wait);
        Ok(lane)
    }

    /// `None` if the run may not be what it would have been by itself.
    fn run_as_lane(&mut self, errand: &Experiment, mut redactor: Redactor, deadline: Instant) -> Option<Run> {
        let known = redactor.placeholders_given();
        let context = &mut RunContext { redactor: &mut redactor, deadline, progress: &mut |_| {} };
        let (run, refusals) = self.run_once(errand, context).ok()??;
        let is_sound = run.results.iter().all(|it| it.outcome != Outcome::TimedOut)
            && (errand.purpose != Purpose::Control
                || run.failures().next().is_some() && self.reproduces(&run));
        // A placeholder that only this copy of the redactor has given could come to stand for two texts.
        (is_sound && refusals.is_empty() && redactor.placeholders_given() == known).then_some(run)
    }
}
