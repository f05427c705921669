//! The settings that say how the suite is run.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use redress_run::executor::{Infrastructure, Options};
use redress_run::runners::Template;

use super::file::InfrastructureTable;
use super::{DEFAULT_BUDGET, File, parse_duration};

impl File {
    /// Without what `Safety` says, and with no gate.
    pub fn executor_options(&self) -> Result<Options> {
        let suite = &self.suite;
        let budget = self.triage.budget.as_ref().map(|text| self.duration("budget", text));
        Ok(Options {
            budget: budget.transpose()?.unwrap_or(DEFAULT_BUDGET),
            command: self.words("command", suite.command.as_deref())?,
            template: Template {
                report: suite.report.clone(),
                rerun: self.words("rerun", suite.rerun.as_deref())?,
                select: self.words("select", suite.select.as_deref())?.unwrap_or_default(),
                separator: suite.separator.clone(),
            },
            infrastructure: self.infrastructure.as_ref().map(|it| self.checked(it)).transpose()?,
            arguments: suite.args.clone(),
            prepare: suite.prepare.clone(),
            target_variable: suite.target_variable.clone(),
            forbids_trial_edits: self.triage.trial_edits == Some(false),
            parses: Some(|path, text| redress_scan::parses(path, text).unwrap_or(true)),
            prober: Some(redress_scan::probe),
            ..Options::default()
        })
    }

    /// A command that writes a report needs no `runner`.
    pub fn runner(&self) -> Option<String> {
        let suite = &self.suite;
        let is_custom =
            suite.report.is_some() || suite.command.as_ref().is_some_and(|it| it.contains("{report}"));
        suite.runner.clone().or(is_custom.then(|| "custom".to_owned()))
    }

    pub fn duration(&self, key: &str, text: &str) -> Result<Duration> {
        parse_duration(text).map_err(|why| anyhow!(why)).with_context(|| self.cannot_use(key))
    }

    pub(super) fn cannot_use(&self, key: &str) -> String {
        format!("cannot use `{key}` in {}", self.path.display())
    }

    fn words(&self, key: &str, command: Option<&str>) -> Result<Option<Vec<String>>> {
        let split = |text| {
            shlex::split(text)
                .filter(|words| !words.is_empty())
                .context("it is empty, or a quote is not closed")
        };
        command.map(split).transpose().with_context(|| self.cannot_use(key))
    }

    fn checked(&self, table: &InfrastructureTable) -> Result<Infrastructure> {
        ensure!(
            table.state.contains("{run}"),
            "{}: it must hold {{run}}, so that no two runs share it",
            self.cannot_use("state")
        );
        ensure!(!table.teardown.trim().is_empty(), "{}: it is empty", self.cannot_use("teardown"));
        Ok(Infrastructure {
            teardown: table.teardown.clone(),
            state: table.state.clone(),
            apply_time: self.duration("apply-time", &table.apply_time)?,
            teardown_time: self.duration("teardown-time", &table.teardown_time)?,
        })
    }
}
