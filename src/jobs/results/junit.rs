//! Merged results as JUnit XML, with retries in Surefire's manner.

use std::borrow::Cow;

use redress_core::reports::{Problem, Record, Status};

use crate::output::inert;

pub fn render(records: &[Cow<'_, Record>]) -> String {
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"redress\"{}>\n",
        counts(records)
    );
    for suite in records.chunk_by(|a, b| suite_of(a) == suite_of(b)) {
        xml += &format!("  <testsuite name=\"{}\"{}>\n", attribute(suite_of(&suite[0])), counts(suite));
        xml.extend(suite.iter().map(|record| case(record)));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn suite_of(record: &Record) -> &str {
    [&record.file, &record.group].into_iter().find(|name| !name.is_empty()).map_or("tests", String::as_str)
}

fn counts(records: &[Cow<'_, Record>]) -> String {
    let count = |status| records.iter().filter(|record| record.status == status).count();
    let seconds: f64 =
        records.iter().filter_map(|record| record.seconds).fold(0.0, |sum, seconds| sum + seconds);
    let (tests, failures, skipped) = (records.len(), count(Status::Failed), count(Status::Skipped));
    format!(
        " tests=\"{tests}\" failures=\"{failures}\" errors=\"0\" skipped=\"{skipped}\" time=\"{seconds:.3}\""
    )
}

fn case(record: &Record) -> String {
    // The class and the name are written so that together they give the id again.
    let in_class = record
        .id
        .strip_prefix(&record.group)
        .and_then(|rest| rest.strip_prefix('.'))
        .filter(|_| !record.group.is_empty());
    let (class, name) = in_class.map_or(("", record.id.as_str()), |name| (&record.group, name));
    let mut start = format!("    <testcase classname=\"{}\" name=\"{}\"", attribute(class), attribute(name));
    start.extend((!record.file.is_empty()).then(|| format!(" file=\"{}\"", attribute(&record.file))));
    start.extend(record.line.map(|line| format!(" line=\"{line}\"")));
    start.extend(record.seconds.map(|seconds| format!(" time=\"{seconds:.3}\"")));
    let problems = record.attempts.iter().filter_map(|attempt| attempt.problem.as_ref());
    let mut inside: String =
        problems.enumerate().map(|(index, problem)| failure(record.status, index, problem)).collect();
    if record.status == Status::Skipped {
        inside += "      <skipped/>\n";
    }
    let unlisted = record.attachments.iter().filter(|path| !record.output.contains(path.as_str()));
    let output =
        unlisted.fold(record.output.clone(), |output, path| format!("{output}\n[[ATTACHMENT|{path}]]"));
    if !output.is_empty() {
        inside += &format!("      <system-out>{}</system-out>\n", text(&output));
    }
    if inside.is_empty() { start + "/>\n" } else { format!("{start}>\n{inside}    </testcase>\n") }
}

fn failure(status: Status, index: usize, problem: &Problem) -> String {
    let (element, trace) = match (status, index) {
        (Status::Failed, 0) => ("failure", text(&problem.trace)),
        (Status::Failed, _) => ("rerunFailure", format!("<stackTrace>{}</stackTrace>", text(&problem.trace))),
        _ => ("flakyFailure", format!("<stackTrace>{}</stackTrace>", text(&problem.trace))),
    };
    format!(
        "      <{element} type=\"{}\" message=\"{}\">{trace}</{element}>\n",
        attribute(&problem.kind),
        attribute(&problem.message)
    )
}

/// Only characters that XML allows.
fn text(raw: &str) -> String {
    quick_xml::escape::escape(inert(raw).replace(['\u{fffe}', '\u{ffff}'], "")).into_owned()
}

fn attribute(raw: &str) -> String {
    text(raw).replace('\n', "&#10;").replace('\t', "&#9;")
}
