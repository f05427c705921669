//! The one loop that acts: ask for the next experiment, run it, record it.

use std::collections::HashMap;
use std::time::Instant;

use redress_core::Planner;
use redress_core::evidence::{Context, Evidence, Suite};
use redress_core::experiment::Run;
use redress_core::record::Entry;
use redress_core::redact::{Material, Redactor};
use redress_core::shard::Shard;
use redress_run::executor::{self, Executor, Options};
use redress_run::record::Recorder;
use redress_run::runners::Detected;
use redress_run::{Error, Result};

use super::reported::Reported;
use crate::engine::Progress;
use crate::engine::Workspace;
use crate::verdicts::report::Report;

pub struct Investigation<'a> {
    pub workspace: &'a Workspace,
    pub options: &'a Options,
    pub recorder: &'a mut Recorder,
    pub redactor: &'a mut Redactor,
    pub progress: Progress,
    pub reported: Reported,
    /// Some suite's first run has been recorded.
    pub has_results: bool,
    pub shard: Option<Shard>,
}

impl Investigation<'_> {
    /// `suites_left` counts this one. They share the time for experiments, but a first run may take it all.
    pub fn investigate(
        &mut self,
        suite: &Detected,
        mut deadline: Instant,
        suites_left: usize,
        report: &mut Report,
    ) -> Result<()> {
        let (runner, options) = (suite.kind.name, self.options);
        if self.reported.records.as_ref().is_some_and(Vec::is_empty) {
            return Ok(());
        }
        let mut executor = self.workspace.open_executor(suite, options)?;
        report.warnings.extend(
            self.progress
                .with_context(self.redactor, deadline, |context| executor.inspect(options, context))?,
        );
        let adopted = self.reported.records.as_mut().map(|records| executor.adopt(records, self.redactor));
        if adopted.as_ref().is_some_and(Option::is_none) {
            return Ok(());
        }
        let mut evidence = self.begin(executor.suite().clone())?;
        if let Some(first) = adopted.flatten() {
            self.note_failures(&executor, &first, &mut evidence)?;
            self.append(first, &mut evidence)?;
        }
        let (planner, mut screenshots) = (Planner::default(), HashMap::new());
        while let Some(experiment) = planner.plan(&evidence) {
            self.progress.begin(runner, experiment.purpose.describe());
            let run = match self
                .progress
                .with_context(self.redactor, deadline, |context| executor.run(&experiment, context))
            {
                Err(Error::Refused(why)) if !evidence.runs.is_empty() => {
                    report
                        .warnings
                        .push(format!("{runner}: {}", self.redactor.redact(&why, Material::Output)));
                    None
                }
                run => run?,
            };
            let Some(run) = run else { break };
            if evidence.runs.is_empty() {
                self.note_failures(&executor, &run, &mut evidence)?;
                for result in run.failures() {
                    let kept = executor
                        .screenshots_of(&result.id)
                        .iter()
                        .filter_map(|it| self.recorder.keep_picture(it));
                    screenshots.insert(result.id.clone(), kept.collect());
                }
                let left = deadline.saturating_duration_since(Instant::now());
                deadline -= left - left.div_f64(suites_left as f64).min(left);
            }
            self.append(run, &mut evidence)?;
        }
        report.warnings.extend(executor.new_files_note()?);
        report.add_suite(&evidence, |finding| {
            finding.reproduce = executor.command_for(&finding.reproduce_with, self.redactor);
            finding.screenshots = screenshots.remove(&finding.test).unwrap_or_default();
        });
        Ok(())
    }

    /// Judges the reports' tests that no suite took. `refusal` is why some suite could not run.
    pub fn judge_the_rest(&mut self, refusal: Option<&String>, report: &mut Report) -> Result<()> {
        let records = self.reported.records.take().unwrap_or_default();
        if records.is_empty() {
            return Ok(());
        }
        let why = match refusal {
            _ if self.reported.is_untrusted => "running the repository's code is forbidden".to_owned(),
            Some(why) => self.redactor.redact(why.lines().next().unwrap_or_default(), Material::Output),
            None => "no runner in this repository has these tests".to_owned(),
        };
        let mut evidence = self.begin(Suite {
            runner: "reports".to_owned(),
            is_from_reports: true,
            not_run: Some(why),
            ..Suite::default()
        })?;
        let (first, context) = executor::adopt_unrun(
            self.workspace.repository.root(),
            &self.workspace.snapshot,
            &records,
            self.redactor,
        );
        self.note_context(context, &first, &mut evidence)?;
        self.append(first, &mut evidence)?;
        report.add_suite(&evidence, |_| ());
        Ok(())
    }

    fn begin(&mut self, suite: Suite) -> Result<Evidence> {
        let suite = Suite { shard: self.shard, ..suite };
        self.recorder.append(&Entry::Suite(suite.clone()))?;
        Ok(Evidence { change: self.workspace.snapshot.change.clone(), suite, ..Evidence::default() })
    }

    fn append(&mut self, run: Run, evidence: &mut Evidence) -> Result<()> {
        self.recorder.append(&Entry::Run(Box::new(run.clone())))?;
        evidence.runs.push(run);
        self.has_results = true;
        Ok(())
    }

    fn note_context(&mut self, context: Context, first: &Run, evidence: &mut Evidence) -> Result<()> {
        evidence.context = Context { history: self.reported.history.of(first), ..context };
        self.recorder.append(&Entry::Context(evidence.context.clone()))
    }

    /// Records what a saved run needs in order to be judged without the repository.
    fn note_failures(&mut self, executor: &Executor<'_>, first: &Run, evidence: &mut Evidence) -> Result<()> {
        let context = executor.context(first, self.redactor);
        self.note_context(context, first, evidence)?;
        let commands = first.failures().map(|result| {
            (result.id.clone(), executor.command_for(std::slice::from_ref(&result.id), self.redactor))
        });
        self.recorder.append(&Entry::Commands(commands.collect()))
    }
}
