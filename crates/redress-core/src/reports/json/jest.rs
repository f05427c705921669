//! Jest's `--json`, which Vitest writes too.

use serde_json::Value;

use super::{items, joined, number, seconds_from_millis, text, untold};
use crate::reports::{Problem, Record, Sink, Status};

pub(super) fn file(file: &Value, sink: Sink<'_>) -> &'static str {
    // A results processor sees other names for the same things.
    let either = |one: &str, other: &str| if file[one].is_null() { &file[other] } else { &file[one] };
    let path = text(either("name", "testFilePath"));
    let tests = items(either("assertionResults", "testResults"));
    tests.iter().for_each(|test| sink(record(test, path)));
    let has_failed = file["status"] == "failed" || file["testExecError"].is_object();
    let message = text(either("message", "failureMessage"));
    // Jest repeats its tests' failures there, and Vitest has only the file's own.
    let is_vitest = tests.iter().any(|test| test["meta"].is_object());
    let start =
        message.find("● Test suite failed to run").or((is_vitest && !message.is_empty()).then_some(0));
    let own = start.map(|start| &message[start..]);
    if has_failed && (own.is_some() || tests.iter().all(|test| test["status"] != "failed")) {
        let problem = Problem::new("", "", own.unwrap_or(message));
        sink(Record { file: path.to_owned(), ..Record::outside(path, problem) });
    }
    "jest"
}

fn record(test: &Value, path: &str) -> Record {
    let titles = items(&test["ancestorTitles"])
        .iter()
        .chain([&test["title"]])
        .map(text)
        .filter(|title| !title.is_empty());
    let separator = if test["meta"].is_object() { " > " } else { " › " };
    let name = titles.collect::<Vec<_>>().join(separator);
    let status = match text(&test["status"]) {
        "passed" => Status::Passed,
        "failed" => Status::Failed,
        _ => Status::Skipped,
    };
    let mut problems: Vec<Problem> =
        items(&test["retryReasons"]).iter().map(|reason| Problem::new("", "", text(reason))).collect();
    let retries = number(&test["invocations"]).map(|runs| runs.saturating_sub(1 + problems.len()));
    problems.extend(untold(retries));
    // Vitest keeps the errors of earlier attempts on a test that then passed.
    let messages = joined(&test["failureMessages"], "\n\n");
    let also =
        items(&test["failureMessages"]).iter().skip(1).map(|it| Problem::new("", "", text(it))).collect();
    let problem = Problem { also, ..Problem::new("", "", &messages) };
    problems.extend((status == Status::Failed || !messages.is_empty()).then_some(problem));
    let record = Record {
        id: format!("{path}{separator}{name}"),
        name,
        file: path.to_owned(),
        line: number(&test["location"]["line"]),
        seconds: seconds_from_millis(&test["duration"]),
        ..Record::default()
    };
    record.ended(status, problems)
}
