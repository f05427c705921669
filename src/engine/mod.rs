//! The one loop that acts. Every job runs its experiments here: within one budget, shown as
//! progress, and saved as it ends.

mod budget;
mod inquiry;
mod options;
pub mod pages;
mod progress;
mod workspace;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

pub use budget::Budget;
pub use inquiry::Inquiry;
pub use options::Options;
pub use progress::Progress;
use redress_core::change::Change;
use redress_core::evidence::{Depth, Evidence, Suite};
use redress_core::experiment::{Code, Experiment, Purpose, Run};
use redress_core::finding::{Confidence, Finding};
use redress_core::machine::Machine;
use redress_core::outcome::TestId;
use redress_core::record::Entry;
use redress_core::redact::{Material, Redactor};
use redress_core::text::one_line;
use redress_core::unproved::Unproved;
use redress_core::{Planner, judge};
use redress_run::Result;
use redress_run::executor::{self, Executor, ReportHistory, Unwritten};
use redress_run::install;
use redress_run::record::{Recorder, Shelf};
use redress_run::runners::{Detected, TraceOptions};
use redress_run::trace_file::TraceFile;
pub use workspace::{Workspace, left_out, names, take_turn};

use crate::output::inert;

/// At a time. More would scroll the rest away.
const MAX_ANNOUNCED: usize = 10;

pub struct Engine<'w> {
    pub workspace: &'w Workspace,
    pub redactor: &'w mut Redactor,
    pub budget: Budget,
    pub progress: Progress,
    pub recorder: Recorder,
    /// What the user should know of the runs.
    pub notes: Vec<String>,
    /// How the tests fared in earlier runs.
    pub history: ReportHistory,
    /// What the progress line says of the runs, beside their runner.
    pub stage: Option<&'static str>,
    /// Whether the saved run outlives the job.
    pub is_saved: bool,
    /// Puts a verdict in a line, if verdicts are to be said before the report.
    pub in_brief: Option<fn(&Finding) -> String>,
    announced: HashSet<TestId>,
    options: &'w executor::Options,
    /// Experiments so far.
    runs: usize,
    /// The files whose tests some suite has reported.
    reported_files: HashSet<String>,
    inquiries: usize,
    /// Read when the first trace is.
    application_texts: OnceCell<Vec<String>>,
    /// The inquiry that the saved run's last line belongs to.
    recording: usize,
}

impl<'w> Engine<'w> {
    pub fn start(
        workspace: &'w Workspace,
        options: &'w Options,
        redactor: &'w mut Redactor,
        budget: Budget,
        shelf: Shelf,
    ) -> Result<Self> {
        let mut notes = Vec::new();
        let mut recorder = match Recorder::start(workspace.repository.root(), shelf, budget.started) {
            Err(error) if error.is_read_only() => {
                notes.push(format!("This run is not saved for `redress render`: {error}."));
                Recorder::start(&workspace.run_dir.folder("unsaved")?, shelf, budget.started)?
            }
            recorder => recorder?,
        };
        recorder.append(&Entry::Change(workspace.snapshot.change.clone()))?;
        let (progress, options) = (Progress::new(budget.deadline), &options.executor);
        let (runs, reported_files, inquiries, recording, history) = Default::default();
        Ok(Self {
            workspace,
            redactor,
            budget,
            progress,
            recorder,
            stage: None,
            in_brief: None,
            announced: HashSet::new(),
            is_saved: notes.is_empty(),
            notes,
            history,
            options,
            runs,
            reported_files,
            inquiries,
            application_texts: OnceCell::new(),
            recording,
        })
    }

    pub fn runs(&self) -> usize {
        self.runs
    }

    /// Whether the suites so far have run all of this one's files.
    pub fn has_covered(&self, suite: &Detected) -> bool {
        suite.is_covered(|file| self.reported_files.contains(file))
    }

    /// Those that the user's command or arguments kept from running, and that no other suite has covered.
    pub fn unfit_suites(&self) -> Vec<Unproved> {
        let unrun = self.workspace.unfit_suites.iter().filter(|suite| !self.has_covered(suite));
        unrun
            .map(|suite| left_out(suite, "the command or arguments that were given are for another suite"))
            .collect()
    }

    pub fn install(&mut self) -> Result<()> {
        for step in self.workspace.install_steps() {
            self.progress.begin("install", &self.redactor.redact(&step.command, Material::Output));
            install::run(self.workspace.repository.root(), &step, self.budget.deadline, &self.options.rules)?;
        }
        Ok(())
    }

    /// Finds the suite's runner, and refuses one that must not run.
    pub fn open(&mut self, suite: &Detected) -> Result<Executor<'w>> {
        let mut executor = self.workspace.open_executor(suite, self.options)?;
        let inspect = |context: &mut executor::RunContext<'_>| executor.inspect(self.options, context);
        self.notes.extend(self.progress.with_context(self.redactor, self.budget.deadline, inspect)?);
        Ok(executor)
    }

    pub fn inquire(&mut self, suite: Suite, unwritten: Unwritten) -> Result<Inquiry> {
        self.inquire_into(self.workspace.snapshot.change.clone(), suite, unwritten)
    }

    /// `change` is what is left of the workspace's once `unwritten` is in place.
    pub fn inquire_into(&mut self, change: Change, suite: Suite, unwritten: Unwritten) -> Result<Inquiry> {
        self.recorder.append(&Entry::Suite(suite.clone()))?;
        (self.recording, self.inquiries) = (self.inquiries, self.inquiries + 1);
        let evidence = Evidence { change, suite, ..Evidence::default() };
        let (planner, traces) = (Planner::default(), HashMap::new());
        Ok(Inquiry {
            evidence,
            unwritten,
            planner,
            traces,
            read_traces: HashSet::new(),
            number: self.recording,
        })
    }

    /// Has the planner look into these failures at least this far, and into none that it was not asked about.
    pub fn ask(&mut self, inquiry: &mut Inquiry, tests: &[TestId], depth: Depth) -> Result<()> {
        let asked = inquiry.evidence.asked.get_or_insert_default();
        for test in tests {
            asked.entry(test.clone()).and_modify(|known| *known = depth.max(*known)).or_insert(depth);
        }
        let entry = Entry::Asked(asked.clone());
        self.record(inquiry, &entry)
    }

    /// Goes on beyond the change, for the failures that none of its lines causes. `told` is what only the job knows.
    pub fn look_further(
        &mut self,
        executor: &mut Executor<'_>,
        inquiry: &mut Inquiry,
        told: &Machine,
    ) -> Result<()> {
        let is_unexplained = |it: &Finding| !it.culprit.as_ref().is_some_and(|it| it.proved);
        let is_due =
            inquiry.evidence.machine.is_none() && judge(&inquiry.evidence).iter().any(is_unexplained);
        let found = is_due.then(|| executor.machine(&inquiry.evidence, self.redactor)).transpose()?;
        let Some(found) = found.flatten() else { return Ok(()) };
        let machine =
            Machine { reported_at: told.reported_at.clone(), may_install: told.may_install, ..found };
        self.record(inquiry, &Entry::Machine(Box::new(machine.clone())))?;
        inquiry.evidence.machine = Some(machine);
        self.investigate_with_pages(executor, inquiry)
    }

    /// Has it look for what else a gate needs, as it does when a triage finds no failure in scope.
    pub fn ask_for_green(&mut self, inquiry: &mut Inquiry) -> Result<()> {
        inquiry.evidence.is_asked_for_green = true;
        self.record(inquiry, &Entry::AskedForGreen(true))
    }

    /// Runs what the planner asks for, until no experiment would change a verdict. `false` if the time ran out first.
    pub fn investigate(
        &mut self,
        executor: &mut Executor<'_>,
        inquiry: &mut Inquiry,
        tracing: fn(&Experiment) -> TraceOptions,
    ) -> Result<bool> {
        while let Some(experiment) = inquiry.planner.plan(&inquiry.evidence) {
            if self.run(executor, inquiry, &experiment, tracing(&experiment))?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The same, with what the traces show as evidence.
    pub fn investigate_with_pages(
        &mut self,
        executor: &mut Executor<'_>,
        inquiry: &mut Inquiry,
    ) -> Result<()> {
        loop {
            let (next, settled) = inquiry.planner.step(&inquiry.evidence);
            let has_run = match &next {
                Some(experiment) => {
                    self.announce(inquiry, settled);
                    executor.expect_after(experiment, |most| {
                        inquiry.planner.guesses_after(&mut inquiry.evidence, experiment, most)
                    });
                    self.run(executor, inquiry, experiment, pages::tracing(experiment))?.is_some()
                }
                None => false,
            };
            if !self.read_pages(inquiry, !has_run)? && !has_run {
                return Ok(());
            }
        }
    }

    /// Says the verdicts of these tests, each once, unless a later run or an answer may still put another in its place.
    pub fn announce(&mut self, inquiry: &Inquiry, mut settled: Vec<TestId>) {
        settled.retain(|test| self.announced.insert(test.clone()));
        let Some(in_brief) = self.in_brief.filter(|_| !settled.is_empty()) else { return };
        let is_final = |it: &Finding| {
            it.confidence > Confidence::Low
                && (it.polluter.is_some() || it.culprit.as_ref().is_some_and(|it| it.proved))
        };
        for finding in judge(&inquiry.evidence)
            .iter()
            .filter(|it| settled.contains(&it.test) && is_final(it))
            .take(MAX_ANNOUNCED)
        {
            self.progress.announce(&inert(&one_line(&in_brief(finding))));
        }
    }

    /// Takes reports as the first run.
    pub fn adopt(
        &mut self,
        executor: Option<&Executor<'_>>,
        inquiry: &mut Inquiry,
        run: Run,
        traces: HashMap<TestId, TraceFile>,
    ) -> Result<()> {
        inquiry.traces.extend(traces.into_iter().map(|(test, trace)| ((0, test), trace)));
        self.add(executor, inquiry, run)
    }

    /// `None` if the time ran out.
    pub fn run<'i>(
        &mut self,
        executor: &mut Executor<'_>,
        inquiry: &'i mut Inquiry,
        experiment: &Experiment,
        tracing: TraceOptions,
    ) -> Result<Option<&'i Run>> {
        if self.budget.left().is_zero() {
            return Ok(None);
        }
        let runner =
            [inquiry.evidence.suite.runner.as_str()].into_iter().chain(self.stage).collect::<Vec<_>>();
        self.progress.begin(&runner.join(", "), experiment.purpose.describe());
        self.runs += 1;
        let run = self.progress.with_context(self.redactor, self.budget.deadline, |context| {
            executor.run(experiment, &inquiry.unwritten, tracing, context)
        })?;
        let Some(run) = run else { return Ok(None) };
        let position = inquiry.evidence.runs.len();
        let traces =
            run.results.iter().filter_map(|it| Some(((position, it.id.clone()), executor.trace_of(&it.id)?)));
        inquiry.traces.extend(traces);
        self.add(Some(executor), inquiry, run)?;
        Ok(inquiry.evidence.runs.last())
    }

    /// Takes a run into the evidence. Without an executor, nothing is known of how to run its tests again.
    pub fn add(
        &mut self,
        executor: Option<&Executor<'_>>,
        inquiry: &mut Inquiry,
        mut run: Run,
    ) -> Result<()> {
        if let Code::Rewritten(texts) = &mut run.experiment.code {
            texts.values_mut().for_each(|text| *text = self.redactor.redact(text, Material::Source));
        }
        if run.experiment == Experiment::FIRST {
            self.reported_files.extend(run.results.iter().map(|it| it.path.clone()));
        }
        let finds_failures = inquiry.evidence.runs.is_empty() || run.experiment.purpose == Purpose::Suite;
        if finds_failures && run.failures().next().is_some() {
            // What a saved run needs in order to be judged without the repository.
            let Workspace { repository, snapshot, .. } = self.workspace;
            let context = &mut inquiry.evidence.context;
            executor::gather_sources(context, repository, snapshot, &run, &inquiry.unwritten, self.redactor);
            context.history.extend(self.history.of(&run));
            self.record(inquiry, &Entry::Context(inquiry.evidence.context.clone()))?;
            let commands = run.failures().filter_map(|it| {
                Some((it.id.clone(), executor?.command_for(std::slice::from_ref(&it.id), self.redactor)))
            });
            let commands = Entry::Commands(commands.collect());
            self.record(inquiry, &commands)?;
        }
        self.record(inquiry, &Entry::Run(Box::new(run.clone())))?;
        inquiry.evidence.runs.push(run);
        Ok(())
    }

    fn record(&mut self, inquiry: &Inquiry, entry: &Entry) -> Result<()> {
        if std::mem::replace(&mut self.recording, inquiry.number) != inquiry.number {
            self.recorder.append(&Entry::Resume(inquiry.number))?;
        }
        self.recorder.append(entry)
    }
}
