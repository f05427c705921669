//! Mocha's `json` reporter.

use serde_json::Value;

use super::{number, seconds_from_millis, text, untold};
use crate::reports::{Problem, Record, Sink, Status};

/// `list` is the one that the test is in, which gives its outcome.
pub(super) fn test(test: &Value, list: &str, sink: Sink<'_>) -> &'static str {
    let status = match list {
        "passes" => Status::Passed,
        "failures" => Status::Failed,
        _ => Status::Skipped,
    };
    let error = &test["err"];
    let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let values = error
        .get("expected")
        .zip(error.get("actual"))
        .map(|(expected, actual)| (shown(expected), shown(actual)));
    let problem = || {
        let from_stack = Problem::new(text(&error["name"]), "", text(&error["stack"]));
        Problem { values, ..Problem::new(&from_stack.kind, text(&error["message"]), &from_stack.trace) }
    };
    let record = Record {
        file: text(&test["file"]).to_owned(),
        seconds: seconds_from_millis(&test["duration"]),
        ..Record::named(text(&test["fullTitle"]))
    };
    sink(record.ended(
        status,
        untold(number(&test["currentRetry"])).chain((status == Status::Failed).then(problem)),
    ));
    "mocha"
}
