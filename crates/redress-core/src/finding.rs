//! A verdict on one failing test, with what it rests on.

use serde::{Deserialize, Serialize};

use crate::outcome::{Location, TestId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    ApplicationBug,
    TestBug,
    Flaky,
    Environment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    Low,
    Medium,
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Visual,
    Behavioural,
    BrowserFlow,
    Other,
}

/// Lines of the working tree, counted from 1, both ends included.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Culprit {
    pub path: String,
    pub start_line: usize,
    pub end_line: usize,
    /// Changing these lines was seen to make the test pass. Otherwise they are only the likeliest.
    pub proved: bool,
    /// What the base had in their place.
    pub replaced: Vec<String>,
}

/// Consecutive lines of a file, kept so that a saved run can show them after the file has changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub path: String,
    pub first_line: usize,
    pub lines: Vec<String>,
}

/// One thing that an experiment or a reading of the change showed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    pub kind: String,
    pub result: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub test: TestId,
    pub runner: String,
    /// The failing assertion, else the declaration.
    pub at: Location,
    pub verdict: Verdict,
    pub confidence: Confidence,
    pub category: Category,
    pub in_scope: bool,
    /// The rule that decided, in kebab case.
    pub rule: String,
    pub rationale: String,
    /// Always present at low confidence.
    pub missing_evidence: Option<String>,
    pub culprit: Option<Culprit>,
    pub polluter: Option<TestId>,
    /// The tests to run, in order, to see the failure. Empty for the whole suite.
    pub reproduce_with: Vec<TestId>,
    /// The same as a shell command, which the runner supplies.
    pub reproduce: String,
    pub observations: Vec<Observation>,
    pub headline: String,
    pub error: String,
    /// The code around the culprit, else around the failing line.
    pub excerpt: Option<Excerpt>,
    /// Equal for findings that have one cause.
    pub cause: String,
}
