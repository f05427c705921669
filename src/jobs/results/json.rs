//! The public JSON of `redress results`.

use anyhow::Result;
use redress_core::reports::{self, Record, Status};
use schemars::JsonSchema;
use serde::Serialize;

use super::Results;
use crate::output::{encode, schema_of};

/// Keys may be added within a version. None is removed or changes its meaning.
const SCHEMA_VERSION: u32 = 1;
const MAX_FRAMES: usize = 50;

/// What `redress results --format json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "redress results")]
struct Document<'a> {
    schema_version: u32,
    /// Whether every report could be read. If not, the totals leave some tests out.
    complete: bool,
    totals: Totals,
    /// Failures by cause, the largest first.
    clusters: Vec<Cluster<'a>>,
    /// Tests that failed, and passed on a retry.
    flaky: &'a [String],
    files: Vec<File<'a>>,
    unreadable: Vec<Unreadable<'a>>,
    /// Every test. Present with `--all`.
    #[serde(skip_serializing_if = "Option::is_none")]
    results: Option<Vec<Test<'a>>>,
}

#[derive(Serialize, JsonSchema)]
struct Totals {
    /// The sum of the other four.
    tests: usize,
    passed: usize,
    failed: usize,
    skipped: usize,
    flaky: usize,
}

#[derive(Serialize, JsonSchema)]
struct Cluster<'a> {
    /// The error's type, its message with `#` for what varies, and its top frame in the project.
    signature: &'a str,
    count: usize,
    tests: &'a [String],
    /// One of its failures.
    example: Failure<'a>,
}

#[derive(Serialize, JsonSchema)]
struct File<'a> {
    path: &'a str,
    format: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Unreadable<'a> {
    path: &'a str,
    cause: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Test<'a> {
    /// As its runner prints it, as far as the report tells.
    id: &'a str,
    #[schemars(extend("enum" = ["passed", "failed", "skipped", "flaky"]))]
    status: &'static str,
    /// It is a file, hook or build step that failed outside any test.
    outside: bool,
    file: Option<&'a str>,
    line: Option<usize>,
    project: Option<&'a str>,
    seconds: Option<f64>,
    /// In order. A skipped test has none.
    attempts: Vec<Attempt<'a>>,
    output: &'a str,
    attachments: &'a [String],
}

#[derive(Serialize, JsonSchema)]
struct Attempt<'a> {
    #[schemars(extend("enum" = ["passed", "failed"]))]
    outcome: &'static str,
    seconds: Option<f64>,
    failure: Option<Failure<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Failure<'a> {
    kind: &'a str,
    message: &'a str,
    expected: Option<String>,
    actual: Option<String>,
    /// Innermost first.
    frames: Vec<Frame>,
    trace: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Frame {
    path: String,
    line: usize,
    /// Not in a library or the language's own code.
    in_project: bool,
}

pub fn schema() -> Result<String> {
    schema_of::<Document<'_>>()
}

pub fn render(results: &Results) -> Result<String> {
    let reports::Totals { passed, failed, skipped, flaky } = results.totals;
    let clusters = results.clusters.iter().map(|cluster| Cluster {
        signature: &cluster.signature,
        count: cluster.tests.len(),
        tests: &cluster.tests,
        example: failure(&cluster.example),
    });
    encode(&Document {
        schema_version: SCHEMA_VERSION,
        complete: results.unreadable.is_empty(),
        totals: Totals { tests: results.totals.tests(), passed, failed, skipped, flaky },
        clusters: clusters.collect(),
        flaky: &results.flaky,
        files: results.files.iter().map(|(path, heading)| File { path, format: heading.format }).collect(),
        unreadable: results
            .unreadable
            .iter()
            .map(|file| Unreadable { path: &file.name, cause: &file.cause })
            .collect(),
        results: results.records.as_ref().map(|records| records.iter().map(test).collect()),
    })
}

fn test(record: &Record) -> Test<'_> {
    let attempts = record.attempts.iter().map(|attempt| Attempt {
        outcome: if attempt.problem.is_some() { "failed" } else { "passed" },
        seconds: attempt.seconds.or(record.seconds.filter(|_| record.attempts.len() == 1)),
        failure: attempt.problem.as_ref().map(failure),
    });
    let only_pass = (record.status == Status::Passed).then_some(Attempt {
        outcome: "passed",
        seconds: record.seconds,
        failure: None,
    });
    Test {
        id: &record.id,
        status: match record.status {
            Status::Passed => "passed",
            Status::Failed => "failed",
            Status::Skipped => "skipped",
            Status::Flaky => "flaky",
        },
        outside: record.is_outside,
        file: Some(record.file.as_str()).filter(|file| !file.is_empty()),
        line: record.line,
        project: Some(record.project.as_str()).filter(|project| !project.is_empty()),
        seconds: record.seconds,
        attempts: attempts.chain(only_pass).collect(),
        output: &record.output,
        attachments: &record.attachments,
    }
}

fn failure(problem: &reports::Problem) -> Failure<'_> {
    let (expected, actual) = problem.expected_and_actual().unzip();
    let frames = problem.frames().take(MAX_FRAMES);
    let frames = frames.map(|frame| Frame {
        in_project: frame.is_own(),
        path: frame.path.into_owned(),
        line: frame.line,
    });
    Failure {
        kind: &problem.kind,
        message: &problem.message,
        expected,
        actual,
        frames: frames.collect(),
        trace: &problem.trace,
    }
}
