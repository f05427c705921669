//! Everything that a triage found. It is what a saved run holds and what each output format reads.

use std::collections::HashSet;

use redress_core::change::{Change, Side};
use redress_core::evidence::Evidence;
use redress_core::experiment::Purpose;
use redress_core::finding::{Finding, Verdict};
use redress_core::outcome::{Outcome, TestResult, Unit};
use redress_core::review::old_tests;
use redress_core::shard::Shard;
use redress_core::signature::signature;
use redress_core::text::count;
use redress_core::unproved::{self, Kind, Unproved};
use serde::{Deserialize, Serialize};

pub const VERDICTS: [Verdict; 4] =
    [Verdict::ApplicationBug, Verdict::TestBug, Verdict::Flaky, Verdict::Environment];

const MAX_BLOCKED_NOTES: usize = 3;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// In RFC 3339.
    pub started: String,
    pub millis: u64,
    pub scope: Scope,
    pub suites: Vec<SuiteSummary>,
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
    /// Each is among the warnings too. What did not run at all is in `not_run` and `suites`.
    pub unproved: Vec<Unproved>,
    /// Some report that was to be judged could not be read.
    pub has_unreadable_input: bool,
    /// Why nothing was run. The findings are then predictions.
    pub not_run: Option<String>,
    pub shard: Option<Shard>,
    /// Failures that other shards look into, judged on what this one saw.
    pub deferred: Vec<Finding>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    pub base_label: String,
    pub base_commit: Option<String>,
    pub head_commit: Option<String>,
    pub changed_files: usize,
    /// It edits the application, and what the base's tests were.
    pub edits_both_sides: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SuiteSummary {
    pub runner: String,
    pub folder: String,
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// Runs after the first.
    pub experiments: usize,
    /// Why some of its tests, or all, did not run.
    pub incomplete: Option<String>,
}

/// What `--dry-run` shows.
pub struct Plan {
    pub is_of_review: bool,
    pub scope: Scope,
    pub changed: Vec<String>,
    /// What would be done before any suite runs.
    pub preparations: Vec<String>,
    /// Each suite, and the command that would start it.
    pub suites: Vec<(SuiteSummary, String)>,
    /// What the advisor would be sent.
    pub prompts: Vec<String>,
    pub warnings: Vec<String>,
}

impl Scope {
    pub fn of(change: &Change) -> Self {
        Self {
            base_label: change.base_label.clone(),
            base_commit: change.base_commit.clone(),
            head_commit: None,
            changed_files: change.files.len(),
            edits_both_sides: change.touches(Side::Application) && !old_tests::undone(change).is_empty(),
        }
    }

    pub fn describe(&self) -> String {
        match self.base_commit {
            Some(_) => format!("{} changed since {}", count(self.changed_files, "file"), self.base_label),
            None => "no base to compare with".to_owned(),
        }
    }
}

impl SuiteSummary {
    fn of(evidence: &Evidence) -> Self {
        let first = evidence.runs.first();
        let results = || first.into_iter().flat_map(|run| &run.results);
        Self {
            runner: evidence.suite.runner.clone(),
            folder: evidence.suite.folder.clone(),
            passed: results().filter(|result| result.outcome.is_pass() && result.unit == Unit::Test).count(),
            failed: results().filter(|result| result.outcome.is_failure()).count(),
            skipped: results()
                .filter(|result| result.outcome == Outcome::Skipped && result.unit == Unit::Test)
                .count(),
            experiments: evidence.runs.len().saturating_sub(1),
            incomplete: first.map_or(Some("it was stopped before its first run ended".to_owned()), |run| {
                run.cut_short.clone()
            }),
        }
    }

    pub fn name(&self) -> String {
        crate::output::suite_name(&self.runner, &self.folder)
    }

    pub fn counts(&self) -> String {
        let skipped = if self.skipped > 0 { format!(", {} skipped", self.skipped) } else { String::new() };
        format!("{} failed, {} passed{skipped}", self.failed, self.passed)
    }
}

impl Report {
    /// Whether an earlier suite had each of these failures, as when a command runs the tests in several time zones.
    /// Only once the gate is shut, since what was pre-existing there need not be here.
    pub fn has_judged(&self, evidence: &Evidence) -> bool {
        let known: HashSet<_> =
            self.findings.iter().map(|it| (&it.test, &it.runner, &it.at.path, &it.signature)).collect();
        let is_known = |it: &TestResult| {
            let signature = it.failure.as_ref().map(signature).unwrap_or_default();
            known.contains(&(&it.id, &evidence.suite.runner, &it.path, &signature))
        };
        let mut failures = evidence.failures().map(|(_, it)| it).peekable();
        self.findings.iter().any(|it| it.in_scope) && failures.peek().is_some() && failures.all(is_known)
    }

    /// Judges one suite's evidence. `complete` adds to a finding what only the runner knows.
    pub fn add_suite(&mut self, evidence: &Evidence, mut complete: impl FnMut(&mut Finding)) {
        let summary = SuiteSummary::of(evidence);
        if self.has_judged(evidence) {
            return self.suites.push(summary);
        }
        let name = summary.name();
        let foreign = evidence.runs.iter().filter_map(|run| run.foreign_code.as_ref());
        let has_failures = summary.failed > 0;
        if let Some(why) =
            evidence.suite.runs_other_code.iter().chain(foreign).next().filter(|_| has_failures)
        {
            let detail = format!("{name}: other versions of the code could not be tested, as {why}.");
            self.add_unproved(Kind::ExperimentNotRun.because(detail));
        }
        let mut said = HashSet::new();
        for (run, why) in evidence.runs.iter().filter_map(|run| Some((run, run.blocked.as_ref()?))) {
            let lost = match run.experiment.purpose {
                Purpose::Surroundings => "some of a test's surroundings could not be varied",
                Purpose::History => "earlier commits could not be tried",
                _ if run.experiment.is_sealed() => "a trial edit was skipped",
                _ => "a run is no evidence",
            };
            if said.len() < MAX_BLOCKED_NOTES && said.insert(why) && summary.incomplete.as_ref() != Some(why)
            {
                self.add_unproved(Kind::ExperimentNotRun.because(format!("{name}: {lost}, as {why}.")));
            }
        }
        let failures = evidence.runs.iter().take(1).flat_map(|run| run.failures()).flat_map(|it| &it.failure);
        self.warnings.extend(
            failures
                .filter_map(|it| redress_run::tokens::advice(&format!("{} {}", it.message, it.detail)))
                .next(),
        );
        if let Some(why) = evidence.suite.not_run.as_ref().filter(|_| has_failures) {
            let detail =
                format!("{} judged without experiments, as {why}.", count(summary.failed, "failure"));
            self.add_unproved(Kind::ExperimentNotRun.because(detail));
        }
        for Unproved { kind, detail } in redress_core::left_unproved(evidence) {
            self.add_unproved(kind.because(format!("{name}: {}.", detail.trim_end_matches('.'))));
        }
        self.suites.push(summary);
        for mut finding in redress_core::judge(evidence) {
            complete(&mut finding);
            if evidence.defers(&finding.test) { &mut self.deferred } else { &mut self.findings }
                .push(finding);
        }
        self.shard = evidence.suite.shard;
        self.sort();
    }

    pub fn sort(&mut self) {
        self.findings.sort_by(|a, b| (!a.in_scope, &a.at, &a.test).cmp(&(!b.in_scope, &b.at, &b.test)));
    }

    pub fn add_unproved(&mut self, unproved: Unproved) {
        self.warnings.push(unproved.detail.clone());
        self.unproved.push(unproved);
    }

    /// Everything that the run could not show.
    pub fn all_unproved(&self) -> Vec<Unproved> {
        let nothing = self.not_run.iter().map(|why| format!("nothing was run, as {why}"));
        let unrun = nothing.chain(
            self.suites
                .iter()
                .filter_map(|suite| Some(suite.incomplete.as_ref()?.lines().next()?.to_owned())),
        );
        unrun.map(|why| Kind::IncompleteRun.because(why)).chain(self.unproved.clone()).collect()
    }

    /// Their ids, answered or not.
    pub fn questions(&self) -> Vec<String> {
        self.findings.iter().filter_map(|it| Some(it.question.as_ref()?.id.clone())).collect()
    }

    pub fn is_complete(&self) -> bool {
        unproved::shutting(&self.all_unproved()).is_none()
    }

    /// The findings, with those of one cause together, in the order of each group's first.
    pub fn by_cause(&self) -> Vec<Vec<&Finding>> {
        let mut positions = std::collections::HashMap::new();
        let mut groups: Vec<Vec<&Finding>> = Vec::new();
        for finding in &self.findings {
            let position = *positions.entry((&finding.runner, &finding.cause)).or_insert(groups.len());
            groups.resize_with(groups.len().max(position + 1), Vec::new);
            groups[position].push(finding);
        }
        groups
    }
}
