//! The Common Test Report Format.

use serde_json::Value;

use super::{items, joined, number, seconds_from_millis, text, untold};
use crate::reports::record::tidy;
use crate::reports::{Problem, Record, Sink, Status};

pub(super) fn test(test: &Value, sink: Sink<'_>) -> &'static str {
    let status = match text(&test["status"]) {
        "passed" => Status::Passed,
        "failed" => Status::Failed,
        _ => Status::Skipped,
    };
    let problem = |attempt: &Value| {
        Problem::new(text(&attempt["extra"]["kind"]), text(&attempt["message"]), text(&attempt["trace"]))
    };
    let retries = number(&test["retries"]).max((test["flaky"] == true).then_some(1)).unwrap_or(0);
    // Some producers list the last attempt among the retries too.
    let failed = items(&test["retryAttempts"]).iter().filter(|attempt| attempt["status"] == "failed");
    let mut problems: Vec<Problem> = failed.take(retries).map(problem).collect();
    problems.extend(untold(Some(retries - problems.len())));
    problems.extend((status == Status::Failed).then(|| problem(test)));
    let record = Record {
        group: test["suite"].as_str().map_or_else(|| joined(&test["suite"], " › "), str::to_owned),
        file: text(&test["filePath"]).to_owned(),
        line: number(&test["line"]),
        project: text(&test["browser"]).to_owned(),
        seconds: seconds_from_millis(&test["duration"]),
        output: tidy(&[joined(&test["stdout"], "\n"), joined(&test["stderr"], "\n")].join("\n")),
        attachments: items(&test["attachments"])
            .iter()
            .map(|attachment| text(&attachment["path"]).to_owned())
            .collect(),
        ..Record::named(text(&test["name"]))
    };
    sink(record.ended(status, problems));
    "ctrf"
}
