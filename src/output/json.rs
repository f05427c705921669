//! The public JSON. Its types are its own, so that the inside can change and this does not.

use anyhow::Result;
use redress_core::finding::Finding;
use redress_core::pattern;
use schemars::JsonSchema;
use serde::Serialize;

use super::words;
use crate::report::{Plan, Report, Scope, SuiteSummary};

/// Keys may be added within a version. None is removed or changes its meaning.
const SCHEMA_VERSION: u32 = 1;

/// What `redress triage --format json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "redress triage")]
struct Document<'a> {
    schema_version: u32,
    /// `OBSERVED`: the verdicts rest on real results. `PLANNED`: a dry run, with no classifications.
    #[schemars(extend("enum" = ["OBSERVED", "PLANNED"]))]
    mode: &'static str,
    #[schemars(length(max = 200))]
    summary: String,
    /// Whether every suite ran to its end. If not, an empty list of classifications is not a pass.
    complete: bool,
    /// When the run started, in RFC 3339.
    started: Option<&'a str>,
    duration_ms: u64,
    /// The commit that the change is measured from.
    base: Option<&'a str>,
    changed_files: usize,
    suites: Vec<Suite<'a>>,
    warnings: &'a [String],
    /// One for each failing test.
    classifications: Vec<Classification<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Suite<'a> {
    runner: &'a str,
    /// Where the runner starts, relative to the repository. Empty for the root.
    folder: &'a str,
    passed: usize,
    failed: usize,
    skipped: usize,
    /// Runs after the first.
    experiments: usize,
    /// Why some of its tests, or all, did not run.
    incomplete: Option<&'a str>,
    /// In a dry run, the command that would start it.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct Classification<'a> {
    /// The runner's id for the test; a file's path if the file did not load.
    test: &'a str,
    runner: &'a str,
    /// The test's file, relative to the repository.
    path: &'a str,
    /// The failing assertion, else the declaration.
    line: usize,
    #[schemars(extend("enum" = ["APPLICATION_BUG", "TEST_BUG", "FLAKY_FAILURE", "ENVIRONMENT_ISSUE"]))]
    verdict: &'static str,
    #[schemars(extend("enum" = ["visual-drift", "behavioral-drift", "e2e-form-flow-drift", "other"]))]
    category: &'static str,
    #[schemars(extend("enum" = ["high", "medium", "low"]))]
    confidence: &'static str,
    /// False for a failure that the base has too.
    in_scope: bool,
    /// The rule that decided.
    rule: &'a str,
    #[schemars(length(max = 280))]
    rationale: &'a str,
    /// The first line of the error.
    error: &'a str,
    culprit: Option<Culprit<'a>>,
    /// The test after which this one fails, or without which it does.
    polluter: Option<&'a str>,
    /// What would settle the verdict. Always present at low confidence.
    missing_evidence: Option<&'a str>,
    /// A shell command, to be run from the repository's root. Empty if the test's runner is not known.
    reproduce: &'a str,
    /// Equal for failures that have one cause. It has no meaning beyond this document.
    cause: usize,
    evidence: Vec<Evidence<'a>>,
}

/// Lines of the working tree, counted from 1, both ends included.
#[derive(Serialize, JsonSchema)]
struct Culprit<'a> {
    path: &'a str,
    start_line: usize,
    end_line: usize,
    /// Changing these lines was seen to make the test pass. Otherwise they are only the likeliest.
    proved: bool,
}

/// What one kind of experiment showed.
#[derive(Serialize, JsonSchema)]
struct Evidence<'a> {
    kind: &'a str,
    result: &'a str,
}

pub fn schema() -> Result<String> {
    schema_of::<Document<'_>>()
}

pub fn schema_of<T: JsonSchema>() -> Result<String> {
    let generator = schemars::generate::SchemaSettings::draft2020_12().for_serialize().into_generator();
    encode(&generator.into_root_schema_for::<T>())
}

pub fn report(report: &Report) -> Result<String> {
    let mut causes = std::collections::HashMap::new();
    let classifications = report.findings.iter().map(|finding| {
        let next = causes.len() + 1;
        classification(finding, *causes.entry((&finding.runner, &finding.cause)).or_insert(next))
    });
    encode(&Document {
        mode: "OBSERVED",
        summary: words::summary(report),
        complete: report.is_complete(),
        started: Some(&report.started),
        duration_ms: report.millis,
        suites: report.suites.iter().map(|summary| suite(summary, None)).collect(),
        classifications: classifications.collect(),
        ..nothing_run(&report.scope, &report.warnings)
    })
}

pub fn plan(plan: &Plan) -> Result<String> {
    let suites = plan.suites.iter().map(|(summary, command)| suite(summary, Some(command))).collect();
    encode(&Document { suites, ..nothing_run(&plan.scope, &plan.warnings) })
}

fn nothing_run<'a>(scope: &'a Scope, warnings: &'a [String]) -> Document<'a> {
    Document {
        schema_version: SCHEMA_VERSION,
        mode: "PLANNED",
        summary: "A dry run: nothing was run.".to_owned(),
        complete: false,
        started: None,
        duration_ms: 0,
        base: scope.base_commit.as_deref(),
        changed_files: scope.changed_files,
        suites: Vec::new(),
        warnings,
        classifications: Vec::new(),
    }
}

fn suite<'a>(summary: &'a SuiteSummary, command: Option<&'a str>) -> Suite<'a> {
    Suite {
        runner: &summary.runner,
        folder: &summary.folder,
        passed: summary.passed,
        failed: summary.failed,
        skipped: summary.skipped,
        experiments: summary.experiments,
        incomplete: summary.incomplete.as_deref(),
        command,
    }
}

fn classification(finding: &Finding, cause: usize) -> Classification<'_> {
    Classification {
        test: &finding.test.0,
        runner: &finding.runner,
        path: &finding.at.path,
        line: finding.at.line,
        verdict: words::verdict(finding.verdict),
        category: words::category(finding.category),
        confidence: words::confidence(finding.confidence),
        in_scope: finding.in_scope,
        rule: &finding.rule,
        rationale: &finding.rationale,
        error: &finding.headline,
        culprit: finding.culprit.as_ref().map(|culprit| Culprit {
            path: &culprit.path,
            start_line: culprit.start_line,
            end_line: culprit.end_line,
            proved: culprit.proved,
        }),
        polluter: finding.polluter.as_ref().map(|test| test.0.as_str()),
        missing_evidence: finding.missing_evidence.as_deref(),
        reproduce: &finding.reproduce,
        cause,
        evidence: finding
            .observations
            .iter()
            .map(|seen| Evidence { kind: &seen.kind, result: &seen.result })
            .collect(),
    }
}

/// What a terminal, a CI service or a dispatcher would act on is escaped; a JSON reader gets it back whole.
pub fn encode(value: &impl Serialize) -> Result<String> {
    let active = pattern!(
        r"(#)(#(?:vso|teamcity)?\[)|(A)(I_(?:REVIEW_RESULT|CLASSIFIER_JSON))|([\x7f-\x9f\u{202a}-\u{202e}\u{2066}-\u{2069}])()"
    );
    let escape = |found: &redress_core::regex::Captures<'_>| {
        let (_, [first, rest]) = found.extract();
        format!("\\u{:04x}{rest}", first.chars().next().map_or(0, u32::from))
    };
    Ok(active.replace_all(&serde_json::to_string_pretty(value)?, escape).into_owned() + "\n")
}
