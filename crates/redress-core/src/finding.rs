//! A verdict on one failing test, with what it rests on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use crate::difference::{Compared, Difference};
use crate::outcome::{Location, TestId};
use crate::signs::Sign;
use crate::variation::{Factor, Variation};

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
    /// What decided, for display: the names of the signs, or who overruled them.
    pub rule: String,
    /// The signs that decided. They are not stored, so that they can change freely.
    #[serde(skip)]
    pub signs: Vec<Sign>,
    /// A rule in the settings decided.
    #[serde(default)]
    pub is_declared: bool,
    pub rationale: String,
    /// Always present at low confidence.
    pub missing_evidence: Option<String>,
    pub culprit: Option<Culprit>,
    /// The other places that had to be reverted with it.
    #[serde(default)]
    pub other_culprits: Vec<Culprit>,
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
    /// The error without its values, which a declared rule can name.
    #[serde(default)]
    pub signature: String,
    /// Whether it passed, in each run on each version of the code.
    #[serde(default)]
    pub runs: BTreeMap<Version, Vec<bool>>,
    #[serde(default)]
    pub difference: Option<Difference>,
    /// Files, relative to the repository.
    #[serde(default)]
    pub screenshots: Vec<String>,
    #[serde(default)]
    pub opinion: Option<Opinion>,
    #[serde(default)]
    pub question: Option<Question>,
    #[serde(default)]
    pub factor: Option<Reason>,
    /// What `reproduce` must set for it to fail every time.
    #[serde(skip)]
    pub fails_with: Vec<Variation>,
}

/// The one thing, beside the change's lines, that a failure turns on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Reason {
    pub kind: Factor,
    /// For people.
    pub detail: String,
    /// An experiment or the runner showed it. Otherwise it is read from the error.
    #[serde(rename = "proved")]
    pub is_proved: bool,
}

/// Whether the change meant what fails a test. No experiment can say, so a person or a model may.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// The same for failures with one cause, for as long as its lines stay as they are.
    pub id: String,
    /// The line at which the test now fails.
    pub expectation: String,
    /// What the author wrote that bears on it most, each after its origin.
    pub words: Vec<String>,
    /// In percent, where signs were weighed.
    pub chance_meant: Option<u8>,
    /// The experiments leave nothing else open.
    pub is_last_doubt: bool,
    pub answer: Option<Answer>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub is_meant: bool,
    /// Who gave it, as the subject of a sentence.
    pub by: String,
    pub is_by_agent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Version {
    Unchanged,
    Base,
    /// The base's tests on the change's code.
    BaseTests,
    /// The change's tests on the base's code.
    BaseCode,
    Reverted,
    Edited,
}

/// What a model said. It is no evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opinion {
    pub advisor: String,
    pub verdict: Verdict,
    pub reason: String,
}

impl Finding {
    /// The test uses a name whose removal the author announced.
    pub fn is_obsolete(&self) -> bool {
        self.verdict == Verdict::TestBug && self.signs == [Sign::RemovedName, Sign::Announced]
    }

    /// The question, unless somebody has answered it.
    pub fn open_question(&self) -> Option<&Question> {
        self.question.as_ref().filter(|it| it.answer.is_none())
    }

    pub fn answer(&self) -> Option<&Answer> {
        self.question.as_ref()?.answer.as_ref()
    }

    /// The application may be at odds with itself, or one token off, which no reading of the author's words can excuse.
    pub fn may_hide_a_slip(&self) -> bool {
        self.signs.iter().any(|it| {
            matches!(
                it,
                Sign::StillMentioned | Sign::Misspelt | Sign::AnnouncedForAnother | Sign::UndoingEdit
            )
        })
    }

    /// Signs were weighed, and neither a trial edit nor a crash is among them.
    pub fn is_a_reading(&self) -> bool {
        let is_shown =
            |sign: &Sign| matches!(sign, Sign::FixingEdit | Sign::UndoingEdit | Sign::ChangedCodeCrashes);
        self.open_question().is_some_and(|it| it.chance_meant.is_some()) && !self.signs.iter().any(is_shown)
    }

    /// Whether the experiments leave no room for this verdict.
    pub fn rules_out(&self, verdict: Verdict) -> bool {
        let runs = |version| self.runs.get(&version).map_or(&[][..], Vec::as_slice);
        let is_unsteady = runs(Version::Unchanged).contains(&true);
        let is_steady = !is_unsteady && runs(Version::Unchanged).len() > 1;
        let is_pinned = self.culprit.as_ref().is_some_and(|culprit| culprit.proved);
        let passes_on_other_code = self.runs.values().any(|runs| runs.contains(&true));
        match verdict {
            _ if verdict == self.verdict => false,
            Verdict::ApplicationBug | Verdict::TestBug if self.is_a_reading() => false,
            _ if self.confidence == Confidence::High => true,
            _ if self.confidence == Confidence::Medium && (is_pinned || is_unsteady) => true,
            Verdict::Flaky => is_steady,
            Verdict::Environment => is_steady && passes_on_other_code,
            Verdict::TestBug => is_unsteady,
            Verdict::ApplicationBug => false,
        }
    }
}
