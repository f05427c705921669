//! What a runner says about one test.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Names a test within one suite. It holds no line number, so it survives edits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TestId(pub String);

impl fmt::Display for TestId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    TimedOut,
    Skipped,
    /// It was asked for, and the runner finished and never named it.
    Absent,
    /// Neither a pass nor a failure, and why.
    NotRun(String),
}

impl Outcome {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut)
    }

    pub fn is_pass(&self) -> bool {
        *self == Self::Passed
    }
}

/// Failures that come before any test get a result too, so that they get a verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    #[default]
    Test,
    /// A test file or build target. It passes by loading.
    File,
    /// What the whole suite needs first: its configuration, global set-up or web server.
    SetUp,
}

/// A line in a file of the repository.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub path: String,
    /// Counted from 1.
    pub line: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.path, self.line)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    /// The error's type, such as `KeyError`.
    pub kind: String,
    pub message: String,
    /// Everything that the runner would print for this failure.
    pub detail: String,
    /// The stack inside the repository, innermost first.
    pub frames: Vec<Location>,
    /// Names that exist and resemble the one that was not found.
    pub near_names: Vec<String>,
    /// The test's further failures in the same run: of other subtests, soft assertions or its teardown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<String>,
    /// The values that were compared, where the message may shorten them. Only comparisons of failures read it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub actual: String,
    /// The fixture, shared by several tests, whose teardown raised it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub torn_down: Option<String>,
}

impl Failure {
    /// The type and the first line of the message.
    pub fn headline(&self) -> String {
        let first = self.message.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
        if self.kind.is_empty() || first.starts_with(&self.kind) {
            first.to_owned()
        } else if first.is_empty() {
            self.kind.clone()
        } else {
            format!("{}: {first}", self.kind)
        }
    }

    /// The headline, with the values that some runners print on lines of their own.
    pub fn gist(&self) -> String {
        let labelled = crate::pattern!(
            r"^\s*(Expected|Received|left|right|Locator)( [a-z ]+)?:\s+\S|^\s*- waiting for (getBy|locator)"
        );
        let headline = self.headline();
        let is_news = |line: &str| {
            line.split_once(':').is_none_or(|(_, value)| !headline.contains(value.trim().trim_matches('"')))
        };
        let names_locator = self.message.contains("\nLocator: ");
        let is_shown =
            |line: &&str| labelled.is_match(line) && !(names_locator && line.contains("- waiting for"));
        let values = self.message.lines().skip(1).filter(is_shown).take(3);
        let is_repeat = !values.clone().any(is_news);
        let start = headline.split(" // ").next().unwrap_or_default().trim_end_matches('.').to_owned();
        values
            .filter(|_| !is_repeat)
            .fold(start, |gist, line| format!("{gist}; {}", line.trim().trim_start_matches("- ")))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    pub id: TestId,
    pub outcome: Outcome,
    #[serde(default)]
    pub unit: Unit,
    /// The test's file, relative to the repository.
    #[serde(default)]
    pub path: String,
    /// Where the test is declared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

impl TestResult {
    pub fn new(id: TestId, outcome: Outcome) -> Self {
        Self { id, outcome, unit: Unit::Test, path: String::new(), line: None, failure: None }
    }
}
