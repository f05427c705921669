//! Merged results in the Common Test Report Format.

use std::borrow::Cow;

use anyhow::Result;
use redress_core::reports::{Record, Status};
use serde_json::{Value, json};

use crate::output::encode;

pub fn render(records: &[Cow<'_, Record>]) -> Result<String> {
    let count = |status| records.iter().filter(|record| record.status == status).count();
    let summary = json!({
        "tests": records.len(),
        "passed": count(Status::Passed) + count(Status::Flaky),
        "failed": count(Status::Failed),
        "skipped": count(Status::Skipped),
        "flaky": count(Status::Flaky),
        "pending": 0,
        "other": 0,
        // The format demands them, and merged runs have no one start or end.
        "start": 0,
        "stop": records.iter().map(|record| millis(record.seconds)).fold(0, u64::saturating_add),
    });
    let tool = json!({ "name": "redress", "version": env!("CARGO_PKG_VERSION") });
    let tests: Vec<Value> = records.iter().map(|record| test(record)).collect();
    encode(
        &json!({ "reportFormat": "CTRF", "specVersion": "1.0.0", "results": { "tool": tool, "summary": summary, "tests": tests } }),
    )
}

fn millis(seconds: Option<f64>) -> u64 {
    (seconds.unwrap_or(0.0) * 1000.0).round() as u64
}

fn test(record: &Record) -> Value {
    let status = match record.status {
        Status::Passed | Status::Flaky => "passed",
        Status::Failed => "failed",
        Status::Skipped => "skipped",
    };
    let retried = &record.attempts[..record.attempts.len().saturating_sub(1)];
    let retries = retried.iter().zip(1..).map(|(attempt, number)| {
        let problem = attempt.problem.clone().unwrap_or_default();
        without_blanks(json!({ "attempt": number, "status": "failed", "message": problem.message, "trace": problem.trace }))
    });
    let attachments = record.attachments.iter().map(|path| {
        json!({ "name": redress_core::paths::file_name(path), "contentType": "application/octet-stream", "path": path })
    });
    let problem = record.problem().filter(|_| record.status == Status::Failed);
    without_blanks(json!({
        "name": record.id,
        "status": status,
        "duration": millis(record.seconds),
        "filePath": record.file,
        "line": record.line,
        "browser": record.project,
        "message": problem.map(|problem| &problem.message),
        "trace": problem.map(|problem| &problem.trace),
        "extra": problem.map(|problem| json!({ "kind": problem.kind })),
        "flaky": (record.status == Status::Flaky).then_some(true),
        "retries": Some(retried.len()).filter(|retries| *retries > 0),
        "retryAttempts": retries.collect::<Vec<_>>(),
        "stdout": record.output.lines().collect::<Vec<_>>(),
        "attachments": attachments.collect::<Vec<_>>(),
    }))
}

fn without_blanks(mut object: Value) -> Value {
    let is_blank =
        |value: &Value| value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
    object
        .as_object_mut()
        .into_iter()
        .for_each(|object| object.retain(|key, value| key == "name" || !is_blank(value)));
    object
}
