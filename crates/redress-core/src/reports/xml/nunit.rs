//! NUnit 3.

use super::{Element, Tag, Walk};
use crate::reports::record::{seconds, tidy};
use crate::reports::{Error, Heading, Problem, Record, Sink, Status, date_of};

pub(super) fn read(walk: &mut Walk<'_, '_>, root: &Tag, sink: Sink<'_>) -> Result<Heading, Error> {
    suite(walk, root, sink)?;
    Ok(Heading::new("nunit", date_of(&root.get("start-time"))))
}

/// Returns whether it reported a failure.
fn suite(walk: &mut Walk<'_, '_>, tag: &Tag, sink: Sink<'_>) -> Result<bool, Error> {
    let (mut has_failure, mut own) = (false, Problem::default());
    walk.each(tag, |walk, child| {
        match child.name() {
            "test-suite" => has_failure |= suite(walk, &child, sink)?,
            "test-case" => {
                let record = case(&walk.whole(child)?);
                has_failure |= record.status == Status::Failed;
                sink(record);
            }
            "failure" | "reason" => own = problem(&walk.whole(child)?),
            _ => walk.skip(&child)?,
        }
        Ok(())
    })?;
    let fails_alone = tag.name() == "test-suite" && tag.get("result").starts_with("Failed") && !has_failure;
    if fails_alone {
        sink(Record::outside(name_of(tag), own));
    }
    Ok(has_failure || fails_alone)
}

fn name_of(tag: &Tag) -> String {
    Some(tag.get("fullname")).filter(|name| !name.is_empty()).unwrap_or_else(|| tag.get("name")).into_owned()
}

fn case(element: &Element) -> Record {
    let status = match &*element.tag.get("result") {
        "Passed" | "Warning" => Status::Passed,
        "Failed" => Status::Failed,
        _ => Status::Skipped,
    };
    let attachments = element.child("attachments").into_iter().flat_map(|list| &list.children);
    let record = Record {
        id: name_of(&element.tag),
        group: element.tag.get("classname").into_owned(),
        name: element.tag.get("name").into_owned(),
        seconds: seconds(&element.tag.get("duration")).or_else(|| seconds(&element.tag.get("time"))),
        output: tidy(element.text_at(&["output"])),
        attachments: attachments.map(|attachment| attachment.text_at(&["filePath"]).to_owned()).collect(),
        ..Record::default()
    };
    record.ended(status, element.child("failure").filter(|_| status == Status::Failed).map(problem))
}

fn problem(failure: &Element) -> Problem {
    Problem::new("", failure.text_at(&["message"]), failure.text_at(&["stack-trace"]))
}
