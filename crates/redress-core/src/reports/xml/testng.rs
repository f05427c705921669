//! TestNG's own `testng-results.xml`.

use super::{Element, Tag, Walk};
use crate::pattern;
use crate::reports::{Error, Heading, Problem, Record, Sink, Status, date_of};

pub(super) fn read(walk: &mut Walk<'_, '_>, root: &Tag, sink: Sink<'_>) -> Result<Heading, Error> {
    let mut date = None;
    container(walk, root, &mut date, sink)?;
    Ok(Heading::new("testng", date))
}

fn container(
    walk: &mut Walk<'_, '_>,
    tag: &Tag,
    date: &mut Option<String>,
    sink: Sink<'_>,
) -> Result<(), Error> {
    *date = date.take().or_else(|| date_of(&tag.get("started-at")));
    walk.each(tag, |walk, child| match child.name() {
        "class" if tag.name() == "test" => class(walk, &child, sink),
        "suite" | "test" => container(walk, &child, date, sink),
        _ => walk.skip(&child),
    })
}

/// A retried attempt may be written before or after the last one, so a class is read whole.
fn class(walk: &mut Walk<'_, '_>, tag: &Tag, sink: Sink<'_>) -> Result<(), Error> {
    let class = tag.get("name");
    let mut last_attempts: Vec<(Record, Status, Option<Problem>)> = Vec::new();
    let mut retried: std::collections::BTreeMap<String, (Record, Vec<Problem>)> = Default::default();
    walk.each(tag, |walk, child| {
        let method = walk.whole(child)?;
        let record = record(&method, &class);
        let status = match &*method.tag.get("status") {
            "PASS" => Status::Passed,
            "SKIP" => Status::Skipped,
            _ => Status::Failed,
        };
        if method.tag.get("is-config") == "true" {
            if status == Status::Failed {
                sink(Record { group: record.group, ..Record::outside(record.id, problem(&method)) });
            }
        } else if method.tag.get("retried") == "true" {
            retried.entry(steady(&record.id)).or_insert((record, Vec::new())).1.push(problem(&method));
        } else if method.tag.name() == "test-method" {
            last_attempts.push((record, status, (status == Status::Failed).then(|| problem(&method))));
        }
        Ok(())
    })?;
    for (record, status, problem) in last_attempts {
        let earlier = retried.remove(&steady(&record.id)).map(|(_, problems)| problems).unwrap_or_default();
        sink(record.ended(status, earlier.into_iter().chain(problem)));
    }
    retried.into_values().for_each(|(record, problems)| sink(record.ended(Status::Failed, problems)));
    Ok(())
}

/// A parameter that is printed with its object's hash differs between attempts.
fn steady(id: &str) -> String {
    let object_hash = pattern!(r"@[0-9a-f]{1,8}\b");
    object_hash.replace_all(id, "").into_owned()
}

fn record(method: &Element, class: &str) -> Record {
    let parameters = method.child("params").into_iter().flat_map(|list| &list.children);
    let values: Vec<&str> = parameters.map(|parameter| parameter.text_at(&["value"])).collect();
    let mut name = method.tag.get("name").into_owned();
    if !values.is_empty() {
        name += &format!("[{}]", values.join(", "));
    }
    let seconds = method.tag.get("duration-ms").parse::<u32>().ok().map(|millis| f64::from(millis) / 1000.0);
    Record { id: format!("{class}.{name}"), group: class.to_owned(), name, seconds, ..Record::default() }
}

fn problem(method: &Element) -> Problem {
    let Some(error) = method.child("exception") else { return Problem::default() };
    Problem::new(&error.tag.get("class"), error.text_at(&["message"]), error.text_at(&["full-stacktrace"]))
}
