//! Reads test reports as a stream of records, whatever their format and however they were saved.

mod cluster;
mod frames;
mod go;
mod json;
mod record;
mod source;
mod tap;
mod xml;

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

pub use cluster::{Cluster, Summary, Totals, signature};
pub use frames::Frame;
pub use json::playwright_page::read_page_part;
pub use record::{Attempt, Problem, Record, Status};

/// The id of an error that Playwright reports outside any test.
pub const PLAYWRIGHT_SET_UP: &str = "playwright set-up";
use source::Source;

use crate::pattern;

/// How much of a line is looked at to tell whether a report starts in it.
const PEEK_BYTES: usize = 4096;
const MAX_SKIPPED_LINES: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is empty")]
    Empty,
    #[error("it is not a test report{0}")]
    NotAReport(String),
    #[error("it is cut off{0}")]
    CutOff(String),
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("{0}")]
    Io(#[from] io::Error),
}

/// What a report says about itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Heading {
    pub format: &'static str,
    /// The day on which the run started, as `2026-01-31`.
    pub date: Option<String>,
    /// The same with its time and offset, as far as the report has them.
    pub started: Option<String>,
    /// Why it may not be the whole of its run, though it is whole as a file.
    pub shortfall: Option<Shortfall>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// A suite's header counts more than it holds.
    Miscounted { counted: usize, listed: usize },
    /// Node's JUnit leaves out a failure in a group's hook, and in a test that has subtests.
    NodeJunit,
}

impl Heading {
    fn new(format: &'static str, started: Option<String>) -> Self {
        Self { format, date: started.as_ref().map(|it| it[..10].to_owned()), started, shortfall: None }
    }
}

type Sink<'a> = &'a mut dyn FnMut(Record);

/// Hands each test to `sink`. After an error, what it was given is incomplete.
///
/// Lines around a report are skipped, and reports that follow each other are all read.
pub fn read(input: &mut dyn Read, sink: Sink<'_>) -> Result<Heading, Error> {
    read_with(input, Passes::Named, sink)
}

/// How much is wanted of a test that simply passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passes {
    Named,
    /// Its record may hold nothing but its status, which is much quicker.
    Counted,
}

/// As [`read`].
pub fn read_with(input: &mut dyn Read, passes: Passes, sink: Sink<'_>) -> Result<Heading, Error> {
    let mut source = Source::new(input)?;
    let (mut heading, mut stranger, mut lines) = (None::<Heading>, String::new(), 0);
    // Go prints build errors before its first event.
    let mut skipped: VecDeque<String> = VecDeque::new();
    let mut has_empty_list = false;
    loop {
        source.checkpoint();
        let line = source.peek_line(PEEK_BYTES)?;
        if line.is_empty() {
            break;
        }
        lines += usize::from(!line.trim().is_empty());
        let (indent, text) = (line.len() - line.trim_start().len(), line.trim());
        let is_xml = pattern!(
            r"^<(\?xml|!--|!DOCTYPE|(\w+:)?(testsuites?|TestRun|test-run|assembl(y|ies)|testng-results)\b)"
        );
        // A runner may print its JSON straight after a test's own output.
        let json_start =
            pattern!(r#"^\s*[{\[]|\{"(version|seed|messages|num\w+TestSuites)":|\{\s*$"#).find(&line);
        let found = if is_xml.is_match(text) {
            source.consume(indent);
            xml::read(&mut source, passes, sink)
        } else if json::playwright_blob::starts_at(text) {
            json::playwright_blob::read(&mut source, sink)
        } else if go::starts_at(text) {
            go::read(skipped.drain(..), &mut source, sink)
        } else if heading.is_none() && tap::starts_at(text) {
            tap::read(&mut source, sink)
        } else if let Some(start) = json_start {
            source.consume(start.start());
            json::read(&mut source, sink)
        } else {
            source.skip_line()?;
            skipped.drain(..skipped.len().saturating_sub(MAX_SKIPPED_LINES));
            skipped.push_back(text.to_owned());
            continue;
        };
        match found {
            Ok(found) if found.format == json::EMPTY_LIST => has_empty_list = true,
            Ok(found) => {
                let first = heading.get_or_insert_with(|| found.clone());
                first.shortfall = first.shortfall.take().or(found.shortfall);
            }
            Err(Error::NotAReport(what)) if stranger.is_empty() => stranger = what,
            Err(Error::NotAReport(_)) => {}
            Err(error) => return Err(error),
        }
    }
    match heading {
        Some(heading) => Ok(heading),
        // Cucumber writes this for a run without scenarios. Among other lines it is a log's.
        None if has_empty_list && lines <= 2 && skipped.iter().all(String::is_empty) => {
            Ok(Heading::new("cucumber", None))
        }
        None if lines > 0 => Err(Error::NotAReport(stranger)),
        None => Err(Error::Empty),
    }
}

/// The day at the start of a timestamp.
fn date_of(timestamp: &str) -> Option<String> {
    pattern!(r"(?-u)^\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[-+]\d\d:?\d\d)?)?")
        .find(timestamp)
        .map(|date| date.as_str().to_owned())
}

#[cfg(test)]
mod tests;
