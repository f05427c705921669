//! JUnit XML, in all its dialects.

use std::borrow::Cow;
use std::collections::HashMap;

use super::{Element, Tag, Walk};
use crate::pattern;
use crate::reports::record::{seconds, tidy};
use crate::reports::{Error, Heading, Passes, Problem, Record, Shortfall, Sink, Status, date_of};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Dialect {
    Pytest,
    Playwright,
    Vitest,
    /// Its class is the test's title, and its name is the full name.
    Mocha,
    #[default]
    Other,
}

/// What a case inherits from the suites around it.
#[derive(Clone, Default)]
struct Suite {
    dialect: Dialect,
    name: String,
    file: String,
    host: String,
}

struct Reading<'a> {
    sink: Sink<'a>,
    passes: Passes,
    date: Option<String>,
    /// pytest's cases are held back, since it may write several for one test.
    /// `None` is a pass that is only counted.
    held: Vec<Option<Box<Record>>>,
    /// By class and name.
    positions: HashMap<String, HashMap<String, usize>>,
    /// mocha-junit-reporter names a file once, in an empty suite before that file's others.
    last_file: String,
    /// The cases so far.
    listed: usize,
    shortfall: Option<Shortfall>,
}

pub(super) fn read(
    walk: &mut Walk<'_, '_>,
    root: &Tag,
    passes: Passes,
    sink: Sink<'_>,
) -> Result<Heading, Error> {
    let mut reading = Reading {
        sink,
        passes,
        date: None,
        held: Vec::new(),
        positions: HashMap::new(),
        last_file: String::new(),
        listed: 0,
        shortfall: None,
    };
    reading.suite(walk, root, &Suite::default())?;
    Ok(Heading { shortfall: reading.shortfall, ..Heading::new("junit", reading.date) })
}

impl Reading<'_> {
    fn suite(&mut self, walk: &mut Walk<'_, '_>, tag: &Tag, outer: &Suite) -> Result<(), Error> {
        let name = tag.get("name").into_owned();
        let dialect = match name.as_str() {
            "pytest" | "pytest tests" => Dialect::Pytest,
            "vitest tests" => Dialect::Vitest,
            "Mocha Tests" => Dialect::Mocha,
            "" if tag.name() == "testsuites" && tag.text.contains(" id=") => Dialect::Playwright,
            _ => outer.dialect,
        };
        let own_file = Some(tag.get("file").into_owned()).filter(|file| !file.is_empty());
        self.last_file = own_file.clone().unwrap_or(std::mem::take(&mut self.last_file));
        let file = own_file
            .unwrap_or_else(|| if dialect == Dialect::Mocha { &self.last_file } else { &outer.file }.clone());
        let suite = Suite { dialect, name, file, host: tag.get("hostname").into_owned() };
        self.date = self.date.take().or_else(|| date_of(&tag.get("timestamp")));
        let (before, mut may_be_node) =
            (self.listed, tag.text.contains(" disabled=") && !suite.host.is_empty());
        walk.each(tag, |walk, child| {
            match child.name() {
                "testcase" => {
                    if std::mem::take(&mut may_be_node) && child.get("classname") == "test" {
                        self.shortfall = Some(Shortfall::NodeJunit);
                    }
                    self.listed += 1;
                    self.case(&walk.whole(child)?, &suite)
                }
                "error" | "failure" => {
                    (self.sink)(Record::outside(&suite.name, problem(&walk.whole(child)?)))
                }
                "system-out" | "system-err" | "properties" => walk.skip(&child)?,
                _ => self.suite(walk, &child, &suite)?,
            }
            Ok(())
        })?;
        let (counted, listed) = (tag.get("tests").parse().unwrap_or(0), self.listed - before);
        // mocha-junit-reporter counts pending tests, and leaves them out.
        let pending = if suite.dialect == Dialect::Mocha { counted } else { 0 };
        let pending = pending.min(if tag.name() == "testsuites" {
            tag.get("skipped").parse().unwrap_or(0)
        } else {
            counted
        });
        if counted > listed + pending {
            self.shortfall.get_or_insert(Shortfall::Miscounted { counted, listed });
        }
        self.positions.clear();
        self.held
            .drain(..)
            .for_each(|record| (self.sink)(record.map_or_else(Record::default, |record| *record)));
        Ok(())
    }

    fn case(&mut self, element: &Element, suite: &Suite) {
        // pytest opens a case before it knows its name, and leaves it so when the run is interrupted.
        if element.tag.is_empty && !element.tag.text.contains("name=") {
            let problem =
                Problem::new("", "the run was interrupted in a test, and the later ones never ran", "");
            return (self.sink)(Record::outside("test run", problem));
        }
        let is_only_counted = self.passes == Passes::Counted && is_plain_pass(&element.tag);
        if suite.dialect != Dialect::Pytest {
            return (self.sink)(if is_only_counted { Record::default() } else { case(element, suite) });
        }
        let (mut class, mut name) = (Cow::default(), Cow::default());
        for (key, value) in element.tag.attributes() {
            match key {
                "classname" => class = value,
                "name" => name = value,
                _ => {}
            }
        }
        let in_class = self.positions.entry(class.into_owned()).or_default();
        let position = *in_class.entry(name.into_owned()).or_insert(self.held.len());
        let Some(earlier) = self.held.get_mut(position) else {
            return self.held.push((!is_only_counted).then(|| Box::new(case(element, suite))));
        };
        let (earlier, record) = (&mut **earlier.get_or_insert_default(), case(element, suite));
        // An error in teardown is the same attempt's. An empty case before another is a failed attempt that was rerun.
        let is_teardown =
            record.problem().is_some_and(|problem| problem.message.starts_with("failed on teardown"));
        if is_teardown && earlier.status == Status::Failed {
            earlier.also(record.problems().cloned());
        } else {
            let problems = |record: &Record| {
                record.attempts.iter().filter_map(|attempt| attempt.problem.clone()).collect::<Vec<_>>()
            };
            let mut all = problems(earlier);
            all.extend(matches!(earlier.status, Status::Passed | Status::Flaky).then(Problem::default));
            all.extend(problems(&record));
            let status = record.status;
            *earlier = Record { attempts: Vec::new(), ..record }.ended(status, all);
        }
    }
}

fn is_plain_pass(tag: &Tag) -> bool {
    tag.is_empty && !tag.text.contains("status") && !tag.text.contains("result")
}

fn case(element: &Element, suite: &Suite) -> Record {
    let (mut record, mut status) = (Record::default(), Status::Passed);
    for (key, value) in element.tag.attributes() {
        match key {
            "name" => record.name = value.into_owned(),
            "classname" => record.group = value.into_owned(),
            "file" => record.file = value.into_owned(),
            "line" => record.line = value.parse().ok(),
            "time" => record.seconds = seconds(&value),
            "status" | "result" => match value.to_ascii_lowercase().as_str() {
                "notrun" | "disabled" | "skipped" | "suppressed" => status = Status::Skipped,
                "failed" | "fail" | "error" => status = Status::Failed,
                _ => {}
            },
            _ => {}
        }
    }
    let (mut problems, mut others, mut has_failure) = (Vec::new(), Vec::new(), false);
    for child in &element.children {
        match child.tag.name() {
            // Several in one case are assertions of one attempt.
            "failure" | "error" if !std::mem::replace(&mut has_failure, true) => {
                problems.push(problem(child))
            }
            "failure" | "error" => others.push(problem(child)),
            "flakyFailure" | "flakyError" | "rerunFailure" | "rerunError" => problems.push(problem(child)),
            "skipped" => status = Status::Skipped,
            "system-out" | "system-err" => record.output += &tidy(&child.text),
            _ => {}
        }
    }
    if record.output.contains("[[ATTACHMENT|") {
        let paths = pattern!(r"\[\[ATTACHMENT\|(.+?)\]\]").captures_iter(&record.output);
        record.attachments = paths.map(|found| found[1].to_owned()).collect();
    }
    let is_rerun = element.children.iter().any(|child| child.tag.name().starts_with("rerun"));
    identify(&mut record, suite);
    let mut record = record.ended(if has_failure || is_rerun { Status::Failed } else { status }, problems);
    record.also(others);
    record
}

fn problem(element: &Element) -> Problem {
    let trace = element.child("stackTrace").map_or(&element.text, |trace| &trace.text);
    let (kind, message) = (element.tag.get("type"), element.tag.get("message"));
    // pytest's attribute only says in which phase; its text has the error after an `E`.
    let is_vague = message == "collection failure" || message.starts_with("failed on setup with \"file ");
    let stated =
        is_vague.then(|| pattern!(r"(?m)^E +(\w*Error.*|fixture .*)").captures_iter(trace).last()).flatten();
    let message = stated.as_ref().map_or(&*message, |stated| &stated[1]);
    let message =
        message.strip_prefix("failed on setup with \"").map_or(message, |inner| inner.trim_end_matches('"'));
    // Playwright's and nextest's only repeat the test's place.
    let is_place = kind == "FAILURE" && trace.contains(" › ") || message.starts_with("thread '");
    let error = is_place
        .then(|| trace.find("Error: "))
        .flatten()
        .map_or(trace.as_str(), |start| &trace[trace[..start].rfind(' ').map_or(0, |space| space + 1)..]);
    Problem::new(&kind, if is_place { "" } else { message }, error)
}

/// Gives the record the id that its runner would print.
fn identify(record: &mut Record, suite: &Suite) {
    if record.file.is_empty() {
        record.file.clone_from(&suite.file);
    }
    let Record { group, name, file, .. } = record;
    record.id = match suite.dialect {
        Dialect::Pytest => return *record = std::mem::take(record).with_pytest_id(),
        Dialect::Vitest | Dialect::Playwright if *group == suite.name => {
            file.clone_from(group);
            record.is_outside = name == group;
            match suite.dialect {
                _ if record.is_outside => name.clone(),
                Dialect::Vitest => format!("{group} > {name}"),
                _ if suite.host.is_empty() => format!("{group} › {name}"),
                _ => {
                    record.project.clone_from(&suite.host);
                    format!("[{}] › {group} › {name}", suite.host)
                }
            }
        }
        Dialect::Mocha => name.clone(),
        _ if group.is_empty() || name.trim().starts_with(group.trim()) || file.ends_with(".rb") => {
            name.trim().to_owned()
        }
        _ if group.contains([' ', '\\']) => format!("{group} › {name}"),
        _ if group.contains("::") || name.contains("::") => format!("{group} {name}"),
        _ => [group.as_str(), ".", name].concat(),
    };
}
