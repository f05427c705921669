//! Runs a suite for a repair, and keeps count of the runs and the time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use redress_core::experiment::{Code, Experiment, Purpose, Run, Selection};
use redress_core::outcome::TestId;
use redress_core::redact::Redactor;
use redress_page::Trace;
use redress_run::executor::{Executor, RunContext};
use redress_run::runners::{DeadLocators, TraceOptions};
use redress_run::trace_file::TraceFile;
use redress_scan::edits::Draft;

use super::document::Stage;
use crate::engine::Progress;

pub const QUICK: TraceOptions = TraceOptions { records_traces: false, dead_locators: DeadLocators::Spared };
pub const TRACED: TraceOptions = TraceOptions { records_traces: true, ..QUICK };
/// Every wait gets its full time.
pub const PATIENT: TraceOptions = TraceOptions { records_traces: true, dead_locators: DeadLocators::Noted };

#[derive(Debug, thiserror::Error)]
#[error("the time ran out; raise --budget")]
pub struct OutOfTime;

pub struct Rig<'a> {
    pub executor: Executor<'a>,
    pub redactor: &'a mut Redactor,
    pub progress: &'a mut Progress,
    pub deadline: Instant,
    pub stages: Vec<Stage>,
    /// The draft holds code that nobody wrote.
    pub seals_drafts: bool,
    /// Why such a draft could not be tried.
    pub why_unsealable: Option<String>,
    since: Instant,
}

/// A run, with the traces that it recorded.
pub struct TracedRun {
    pub run: Run,
    pub traces: HashMap<TestId, TraceFile>,
}

impl<'a> Rig<'a> {
    pub fn new(
        executor: Executor<'a>,
        redactor: &'a mut Redactor,
        progress: &'a mut Progress,
        deadline: Instant,
    ) -> Self {
        Self {
            executor,
            redactor,
            progress,
            deadline,
            stages: Vec::new(),
            seals_drafts: false,
            why_unsealable: None,
            since: Instant::now(),
        }
    }

    /// What follows counts towards this stage.
    pub fn enter(&mut self, name: &'static str) {
        self.stop_clock();
        let known = self.stages.iter().position(|stage| stage.name == name).map(|at| self.stages.remove(at));
        self.stages.push(known.unwrap_or(Stage { name, duration_ms: 0, runs: 0 }));
    }

    pub fn stop_clock(&mut self) {
        let took: Duration = std::mem::replace(&mut self.since, Instant::now()).elapsed();
        self.stages.last_mut().into_iter().for_each(|stage| stage.duration_ms += took.as_millis() as u64);
    }

    pub fn with_context<T>(&mut self, work: impl FnOnce(&mut Executor<'a>, &mut RunContext<'_>) -> T) -> T {
        self.progress.with_context(self.redactor, self.deadline, |context| work(&mut self.executor, context))
    }

    pub fn run(
        &mut self,
        doing: &str,
        experiment: &Experiment,
        trace_options: TraceOptions,
    ) -> Result<TracedRun> {
        if Instant::now() >= self.deadline {
            return Err(OutOfTime.into());
        }
        self.progress.begin(&self.executor.suite().runner, doing);
        self.stages.last_mut().into_iter().for_each(|stage| stage.runs += 1);
        self.executor.trace_options = trace_options;
        let run =
            self.with_context(|executor, context| executor.run(experiment, context))?.ok_or(OutOfTime)?;
        match &run.blocked {
            Some(why) if self.executor.seals_all || experiment.is_sealed() => {
                self.why_unsealable = Some(why.clone())
            }
            Some(why) => bail!("a repair must run the tests again and again, and {why}"),
            None => {}
        }
        let traces =
            run.results.iter().filter_map(|it| Some((it.id.clone(), self.executor.trace_of(&it.id)?)));
        Ok(TracedRun { traces: traces.collect(), run })
    }

    /// In the scratch tree, so that no edit reaches the user's files before it is verified.
    pub fn try_draft(
        &mut self,
        doing: &str,
        draft: &Draft<'_>,
        tests: Selection,
        trace_options: TraceOptions,
    ) -> Result<TracedRun> {
        let code = if draft.edited.is_empty() { Code::Copy } else { Code::Rewritten(draft.edited.clone()) };
        self.executor.seals_all = self.seals_drafts;
        let observed = self.run(doing, &Experiment { purpose: Purpose::Rerun, code, tests }, trace_options);
        self.executor.seals_all = false;
        observed
    }

    /// `None` if that would not run the base's application.
    pub fn try_base(
        &mut self,
        doing: &str,
        code: Code,
        tests: Selection,
        records_traces: bool,
    ) -> Result<Option<TracedRun>> {
        if self.executor.suite().runs_other_code.is_some() {
            return Ok(None);
        }
        let trace_options = TraceOptions { records_traces, dead_locators: DeadLocators::Ignored };
        let observed = self.run(doing, &Experiment { purpose: Purpose::Base, code, tests }, trace_options)?;
        Ok(Some(observed).filter(|it| it.run.foreign_code.is_none()))
    }
}

/// The error says why the trace is of no use.
pub fn read(file: &TraceFile) -> Result<Trace, String> {
    let logs = file.logs().map_err(|error| error.to_string())?;
    Trace::read(&logs, &|path| file.place(path)).map_err(|error| error.to_string())
}
