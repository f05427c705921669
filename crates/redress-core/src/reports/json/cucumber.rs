//! Cucumber's JSON, from Ruby, JavaScript and the JVM.

use serde_json::Value;

use super::{items, number, text};
use crate::reports::{Problem, Record, Sink, Status};

pub(super) fn feature(feature: &Value, sink: Sink<'_>) -> &'static str {
    let mut steps: Vec<&Value> = Vec::new();
    for element in items(&feature["elements"]) {
        for step in ["before", "steps", "after"].into_iter().flat_map(|part| items(&element[part])) {
            steps.extend(items(&step["before"]).iter().chain([step]).chain(items(&step["after"])));
        }
        // A background's steps belong to the scenario after it.
        if element["type"] != "background" {
            sink(scenario(feature, element, &std::mem::take(&mut steps)));
        }
    }
    "cucumber"
}

fn scenario(feature: &Value, scenario: &Value, steps: &[&Value]) -> Record {
    let status_of = |step: &Value| text(&step["result"]["status"]).to_ascii_lowercase();
    let failed = steps.iter().find(|step| matches!(status_of(step).as_str(), "failed" | "ambiguous"));
    let status = match failed {
        Some(_) => Status::Failed,
        None if steps.iter().all(|step| status_of(step) == "passed") => Status::Passed,
        None => Status::Skipped,
    };
    let (file, name) = (text(&feature["uri"]), text(&scenario["name"]));
    let record = Record {
        id: format!("{file} › {name}"),
        group: text(&feature["name"]).to_owned(),
        name: name.to_owned(),
        file: file.to_owned(),
        line: number(&scenario["line"]),
        seconds: Some(steps.iter().filter_map(|step| step["result"]["duration"].as_f64()).sum::<f64>() / 1e9),
        ..Record::default()
    };
    record.ended(status, failed.map(|step| Problem::new("", "", text(&step["result"]["error_message"]))))
}
