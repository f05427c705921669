//! Everything that is known about one suite. Plans and verdicts are functions of this alone.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::change::{Change, Side};
use crate::experiment::{Purpose, Run};
use crate::machine::Machine;
use crate::outcome::{Location, TestId, TestResult};
use crate::page_reading::PageReading;
use crate::roles::Sides;
use crate::schema::Migrations;
use crate::shard::Shard;
use crate::signature::signature;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suite {
    pub runner: String,
    /// Where the runner starts, relative to the repository. Empty for the root.
    pub folder: String,
    /// It tells which changed lines each test runs.
    pub traces_lines: bool,
    /// It tells that only of a run as a whole.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub traces_runs: bool,
    /// Whether each version of the code gets its own version of its dependencies.
    pub builds_dependencies: bool,
    /// The runner never shuffles, though its workers may report in another order.
    pub keeps_order: bool,
    /// Whether code that nobody wrote may be run.
    pub allows_trial_edits: bool,
    /// Why experiments on other code would mean nothing, as when the tests drive a deployed site.
    pub runs_other_code: Option<String>,
    /// Host and port of the application under test, where the runner names them.
    pub own_hosts: Vec<String>,
    /// The first run was read from reports, and so happened on some other machine.
    pub is_from_reports: bool,
    /// Why nothing is run here.
    pub not_run: Option<String>,
    /// Only its share of the failures is searched for causes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The code under investigation is the working tree with edits that are not written yet.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_draft: bool,
    /// The project's test command can fail though no test does.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_own_steps: bool,
}

/// What was read from the repository about the first run's failures.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Context {
    /// Files that the failures mention, unless the change holds them as they are.
    pub sources: BTreeMap<String, String>,
    /// The project's top-level module and package names.
    pub modules: Vec<String>,
    pub history: BTreeMap<TestId, History>,
    /// Where the application still has a name or text that the change took out and a failure mentions.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub remnants: BTreeMap<String, Vec<Remnant>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub migrations: Option<Migrations>,
}

/// A line of the application.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remnant {
    pub at: Location,
    pub text: String,
}

/// How a test fared in earlier runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    pub runs: usize,
    pub failures: usize,
    /// Runs in which it passed only on a retry.
    pub flaky: usize,
    pub first_failed: Option<String>,
}

/// How far a failure is looked into. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Depth {
    /// Its message and the change are read.
    AtSight,
    /// Whether it fails every time, and at the base.
    Origin,
    /// Whether another test decides.
    Order,
    /// Which lines cause it, or how often it fails at the base.
    Culprit,
    /// The same, with the reruns that rule out luck.
    Cause,
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub change: Change,
    pub suite: Suite,
    pub context: Context,
    /// The first is the run that found the failures.
    pub runs: Vec<Run>,
    /// Without it, no cause is sought beyond the change and the other tests.
    pub machine: Option<Machine>,
    /// What their traces showed.
    pub pages: Vec<PageReading>,
    /// The failures that a job has asked about. Without it, the cause of each is sought.
    pub asked: Option<BTreeMap<TestId, Depth>>,
    /// That job has excused every failure, and asks whether anything else keeps the suite from being green.
    pub is_asked_for_green: bool,
}

impl Evidence {
    /// The runs of the suite as the project runs it.
    pub fn suite_runs(&self) -> impl Iterator<Item = &Run> {
        let later = self.runs.iter().skip(1).filter(|run| run.experiment.purpose == Purpose::Suite);
        self.runs.first().into_iter().chain(later)
    }

    /// Each test's first failure in those, and the run that had it.
    pub fn failures(&self) -> impl Iterator<Item = (&Run, &TestResult)> {
        let mut seen = HashSet::new();
        let all = self.suite_runs().flat_map(|run| run.failures().map(move |result| (run, result)));
        all.filter(move |(_, result)| seen.insert(&result.id))
    }

    /// What the test's page showed in such a run.
    pub fn page(&self, test: &TestId, is_wanted: impl Fn(&Run) -> bool) -> Option<&PageReading> {
        self.pages.iter().find(|it| it.test == *test && self.runs.get(it.run).is_some_and(&is_wanted))
    }

    pub fn depth(&self, test: &TestId) -> Depth {
        match &self.asked {
            Some(asked) => asked.get(test).copied().unwrap_or(Depth::AtSight),
            None if self.defers(test) => Depth::Origin,
            None => Depth::Cause,
        }
    }

    /// A file as it is in the code under investigation.
    pub fn source(&self, path: &str) -> Option<&str> {
        let read = self.context.sources.get(path).map(String::as_str);
        read.or_else(|| self.change.file(path).map(|file| file.new_text.as_str()))
    }

    pub fn line(&self, location: &Location) -> Option<&str> {
        self.source(&location.path)?.lines().nth(location.line.checked_sub(1)?)
    }

    pub fn side_of(&self, location: &Location) -> Side {
        Sides::of(&location.path, self.source(&location.path).unwrap_or_default())
            .at(location.line.saturating_sub(1))
    }

    /// Whether a failure is another shard's. Those with one signature, raised in one file, stay together.
    pub fn defers(&self, test: &TestId) -> bool {
        self.suite.shard.is_some_and(|shard| {
            let failure = self.runs.first().and_then(|run| run.result(test)?.failure.as_ref());
            let cluster = failure
                .map(|it| format!("{} {}", signature(it), it.frames.first().map_or("", |at| &at.path)));
            !shard.owns(cluster.as_ref().unwrap_or(&test.0))
        })
    }
}
