//! xUnit.net, version 2 of its format.

use super::{Element, Tag, Walk};
use crate::reports::record::{seconds, tidy};
use crate::reports::{Error, Heading, Problem, Record, Sink, Status, date_of};

pub(super) fn read(walk: &mut Walk<'_, '_>, root: &Tag, sink: Sink<'_>) -> Result<Heading, Error> {
    let mut date = None;
    container(walk, root, &mut date, sink)?;
    Ok(Heading::new("xunit", date))
}

fn container(
    walk: &mut Walk<'_, '_>,
    tag: &Tag,
    date: &mut Option<String>,
    sink: Sink<'_>,
) -> Result<(), Error> {
    *date = date.take().or_else(|| date_of(&tag.get("run-date")));
    walk.each(tag, |walk, child| match child.name() {
        "test" => walk.whole(child).map(|test| sink(case(&test))),
        "error" => walk.whole(child).map(|error| {
            let name = format!("{} {}", error.tag.get("type"), error.tag.get("name"));
            sink(Record::outside(name.trim(), problem(&error)));
        }),
        _ => container(walk, &child, date, sink),
    })
}

fn case(element: &Element) -> Record {
    let status = match &*element.tag.get("result") {
        "Pass" => Status::Passed,
        "Fail" => Status::Failed,
        _ => Status::Skipped,
    };
    let record = Record {
        group: element.tag.get("type").into_owned(),
        file: element.tag.get("source-file").into_owned(),
        line: element.tag.get("source-line").parse().ok(),
        seconds: seconds(&element.tag.get("time")),
        output: tidy(element.text_at(&["output"])),
        ..Record::named(element.tag.get("name"))
    };
    record.ended(status, (status == Status::Failed).then(|| problem(element)))
}

fn problem(holder: &Element) -> Problem {
    let failure = holder.child("failure").unwrap_or(holder);
    Problem::new(
        &failure.tag.get("exception-type"),
        failure.text_at(&["message"]),
        failure.text_at(&["stack-trace"]),
    )
}
