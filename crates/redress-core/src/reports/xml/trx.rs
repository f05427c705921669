//! Visual Studio's TRX, which `dotnet test` writes.

use std::collections::HashMap;

use super::{Element, Tag, Walk};
use crate::reports::record::{seconds, tidy};
use crate::reports::{Error, Heading, Problem, Record, Sink, Status, date_of};

pub(super) fn read(walk: &mut Walk<'_, '_>, root: &Tag, sink: Sink<'_>) -> Result<Heading, Error> {
    // Results name their class only through definitions, which may come after them.
    let (mut results, mut classes): (Vec<(String, Record)>, HashMap<String, String>) = Default::default();
    let (mut date, mut summary) = (None, Element::default());
    walk.each(root, |walk, section| match section.name() {
        "Results" => walk.each(&section, |walk, tag| {
            results.push((tag.get("testId").into_owned(), result(&walk.whole(tag)?)));
            Ok(())
        }),
        "TestDefinitions" => walk.each(&section, |walk, tag| {
            let test = walk.whole(tag)?;
            let class =
                test.child("TestMethod").map(|method| method.tag.get("className")).unwrap_or_default();
            classes.insert(
                test.tag.get("id").into_owned(),
                class.split(',').next().unwrap_or_default().to_owned(),
            );
            Ok(())
        }),
        "ResultSummary" => walk.whole(section).map(|element| summary = element),
        _ => {
            date = date.take().or_else(|| date_of(&section.get("start")));
            walk.skip(&section)
        }
    })?;
    // A test host that crashed leaves only passes behind.
    let notes = summary.child("RunInfos").into_iter().flat_map(|notes| &notes.children);
    let mut errors =
        notes.filter(|note| note.tag.get("outcome") == "Error").map(|note| note.text_at(&["Text"]));
    // Its words depend on the adapter and the language. xUnit also notes each failed test there,
    // and Microsoft's testing platform its exit code, which is 2 when a test has failed.
    let crash =
        errors.find(|text| !crate::pattern!(r"\[FAIL\]\s*$|'2'.*/testingplatform/exitcodes").is_match(text));
    let is_red = matches!(&*summary.tag.get("outcome"), "Failed" | "Error" | "Aborted" | "Timeout");
    let is_green = matches!(&*summary.tag.get("outcome"), "Completed" | "Passed");
    let is_unexplained = is_red && results.iter().all(|(_, record)| record.status != Status::Failed);
    if let Some(text) =
        crash.filter(|_| !is_green).or(is_unexplained.then_some("the run failed, and no test did"))
    {
        sink(Record::outside("test run", Problem::new("", text, "")));
    }
    for (test, mut record) in results {
        record.group = classes.get(&test).cloned().unwrap_or_default();
        if !record.name.starts_with(&record.group) {
            record.id = format!("{}.{}", record.group, record.name);
        }
        sink(record);
    }
    Ok(Heading::new("trx", date))
}

fn result(element: &Element) -> Record {
    let status = match &*element.tag.get("outcome") {
        "Passed" | "PassedButRunAborted" | "Warning" | "Completed" => Status::Passed,
        "NotExecuted" | "Inconclusive" | "Pending" | "NotRunnable" => Status::Skipped,
        _ => Status::Failed,
    };
    let error = |part| element.text_at(&["Output", "ErrorInfo", part]);
    let files = element.child("ResultFiles").into_iter().flat_map(|files| &files.children);
    let record = Record {
        seconds: seconds(&element.tag.get("duration")),
        output: tidy(element.text_at(&["Output", "StdOut"])),
        attachments: files.map(|file| file.tag.get("path").into_owned()).collect(),
        ..Record::named(element.tag.get("testName"))
    };
    record.ended(
        status,
        (status == Status::Failed).then(|| Problem::new("", error("Message"), error("StackTrace"))),
    )
}
