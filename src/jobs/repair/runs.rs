//! The experiments that a repair itself asks the engine for: the suite on a draft, and one edit at a time.

use std::collections::HashMap;

use anyhow::{Result, bail};
use redress_core::evidence::{Depth, Suite};
use redress_core::experiment::{Code, Experiment, Purpose, Run, Selection};
use redress_core::outcome::TestId;
use redress_core::unproved::Kind;
use redress_run::executor::Unwritten;
use redress_run::runners::{DeadLocators, TraceOptions};
use redress_run::trace_file::TraceFile;
use redress_scan::edits::Draft;

use super::document::Stage;
use super::session::{Heal, Session};

pub const QUICK: TraceOptions = TraceOptions { records_traces: false, dead_locators: DeadLocators::Spared };
pub const TRACED: TraceOptions = TraceOptions { records_traces: true, ..QUICK };
/// Every wait gets its full time.
pub const PATIENT: TraceOptions = TraceOptions { records_traces: true, dead_locators: DeadLocators::Noted };
/// There, a locator that is dead now may be alive.
pub const AT_THE_BASE: TraceOptions =
    TraceOptions { records_traces: true, dead_locators: DeadLocators::Timed };

/// The inquiry into the files as the user has them.
pub const UNEDITED: usize = 0;

#[derive(Debug, thiserror::Error)]
#[error("the time ran out; raise --budget")]
pub struct OutOfTime;

/// A run, with the traces that it recorded.
pub struct TracedRun {
    pub run: Run,
    pub traces: HashMap<TestId, TraceFile>,
    /// The inquiry that it is evidence in.
    pub inquiry: usize,
}

/// Shares the time and the runs out among the stages.
#[derive(Default)]
pub struct Stages {
    pub all: Vec<Stage>,
    /// The milliseconds and runs that were spent when the latest began.
    mark: (u64, usize),
}

impl Session<'_, '_> {
    /// What follows counts towards this stage.
    pub fn enter(&mut self, name: &'static str) {
        self.end_stage();
        let all = &mut self.stages.all;
        let known = all.iter().position(|stage| stage.name == name).map(|at| all.remove(at));
        all.push(known.unwrap_or(Stage { name, duration_ms: 0, runs: 0 }));
    }

    pub fn end_stage(&mut self) {
        let now = (self.engine.budget.spent_millis(), self.engine.runs());
        let then = std::mem::replace(&mut self.stages.mark, now);
        if let Some(stage) = self.stages.all.last_mut() {
            (stage.duration_ms, stage.runs) =
                (stage.duration_ms + now.0 - then.0, stage.runs + now.1 - then.1);
        }
    }

    /// Each state of the files has evidence of its own, since a run says nothing about another.
    pub fn inquiry_into(&mut self, unwritten: Unwritten) -> Result<usize> {
        if let Some(known) = self.inquiries.iter().position(|it| *it.unwritten() == unwritten) {
            return Ok(known);
        }
        let suite = self.executor.suite();
        // In a browser, the search for a one-token slip costs more than it could change.
        let allows_trial_edits = suite.allows_trial_edits && !self.is_in_browser();
        let suite = Suite { is_draft: !self.inquiries.is_empty(), allows_trial_edits, ..suite.clone() };
        let mut inquiry = self.engine.inquire(suite, unwritten)?;
        self.engine.ask(&mut inquiry, &[], Depth::AtSight)?;
        self.inquiries.push(inquiry);
        Ok(self.inquiries.len() - 1)
    }

    pub fn run(
        &mut self,
        inquiry: usize,
        experiment: &Experiment,
        tracing: TraceOptions,
    ) -> Result<TracedRun> {
        let position = self.inquiries[inquiry].evidence().runs.len();
        let run = self.engine.run(&mut self.executor, &mut self.inquiries[inquiry], experiment, tracing)?;
        let run = run.ok_or(OutOfTime)?.clone();
        self.heed_the_guard(inquiry, position)?;
        let trace = |test: &TestId| Some((test.clone(), self.inquiries[inquiry].trace(position, test)?));
        Ok(TracedRun { traces: run.results.iter().filter_map(|it| trace(&it.id)).collect(), run, inquiry })
    }

    /// Looks at what the guard blocked in the inquiry's runs from this one on.
    pub fn heed_the_guard(&mut self, inquiry: usize, from: usize) -> Result<()> {
        let inquiry = &self.inquiries[inquiry];
        let blocked = |run: &Run| {
            Some((run.experiment.is_sealed() || inquiry.unwritten().is_invented, run.blocked.clone()?))
        };
        for (is_sealed, why) in inquiry.evidence().runs[from..].iter().filter_map(blocked).collect::<Vec<_>>()
        {
            if !is_sealed {
                bail!("a repair must run the tests again and again, and {why}");
            }
            self.leave_unproved(
                Kind::ExperimentNotRun,
                format!("An edit that nobody wrote was not tried, as {why}."),
            );
        }
        Ok(())
    }

    /// Runs the tests with every heal, in the scratch tree, so that no edit reaches the user's files unverified.
    pub fn run_suite(&mut self, tests: Selection, tracing: TraceOptions) -> Result<TracedRun> {
        let is_invented = self.heals.iter().any(Heal::is_invented);
        self.run_suite_with(
            Unwritten { files: self.draft.edited.clone(), is_invented, ..Unwritten::default() },
            tests,
            tracing,
        )
    }

    pub fn run_suite_with(
        &mut self,
        edits: Unwritten,
        tests: Selection,
        tracing: TraceOptions,
    ) -> Result<TracedRun> {
        let inquiry = self.inquiry_into(edits)?;
        self.run(inquiry, &Experiment { purpose: Purpose::Suite, code: Code::Copy, tests }, tracing)
    }

    /// Runs the tests on another draft. `is_invented`: it adds code that nobody wrote.
    pub fn try_draft(
        &mut self,
        draft: &Draft<'_>,
        is_invented: bool,
        tests: Selection,
        tracing: TraceOptions,
    ) -> Result<TracedRun> {
        let is_invented = is_invented || self.heals.iter().any(Heal::is_invented);
        let purpose = if is_invented { Purpose::InventedHeal } else { Purpose::Heal };
        self.run(
            UNEDITED,
            &Experiment { purpose, code: Code::Rewritten(draft.edited.clone()), tests },
            tracing,
        )
    }
}
