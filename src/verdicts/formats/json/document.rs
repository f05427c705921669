//! The public JSON of a triage. Its types are its own, so that the inside can change and this does not.

use std::collections::BTreeMap;

use redress_core::unproved::Unproved;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Keys may be added within a version. None is removed or changes its meaning.
pub const SCHEMA_VERSION: u32 = 1;

/// What `redress triage --format json` prints.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "redress triage")]
pub struct Document {
    pub schema_version: u32,
    /// `OBSERVED`: the verdicts rest on real results. `INFERRED`: nothing was run, and the failures are predictions.
    /// `PLANNED`: a dry run, with no classifications.
    #[schemars(extend("enum" = ["OBSERVED", "INFERRED", "PLANNED"]))]
    pub mode: String,
    #[schemars(length(max = 200))]
    pub summary: String,
    /// Whether every suite ran to its end. If not, an empty list of classifications is not a pass.
    pub complete: bool,
    /// When the run started, in RFC 3339.
    pub started: Option<String>,
    pub duration_ms: u64,
    /// The commit that the change is measured from.
    pub base: Option<String>,
    /// How the base was chosen, in words.
    pub base_label: String,
    /// The commit that was checked out.
    pub head: Option<String>,
    pub changed_files: usize,
    /// When `INFERRED`, why nothing was run.
    pub not_run: Option<String>,
    /// As `I/N`, if this is one part of a run.
    pub shard: Option<String>,
    pub suites: Vec<Suite>,
    pub warnings: Vec<String>,
    /// What the run could not show. `complete` is false if a failure may hide behind any of it.
    pub unproved: Vec<Unproved>,
    /// One for each failing test.
    pub classifications: Vec<Classification>,
    /// In a shard, the failures that it left to the others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deferred: Vec<Classification>,
    /// In a dry run, what the advisor would be sent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prompts: Vec<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Suite {
    pub runner: String,
    /// Where the runner starts, relative to the repository. Empty for the root.
    pub folder: String,
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// Runs after the first.
    pub experiments: usize,
    /// Why some of its tests, or all, did not run.
    pub incomplete: Option<String>,
    /// In a dry run, the command that would start it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Classification {
    /// The runner's id for the test; a file's path if the file did not load.
    pub test: String,
    pub runner: String,
    /// The test's file, relative to the repository.
    pub path: String,
    /// The failing assertion, else the declaration.
    pub line: usize,
    #[schemars(extend("enum" = ["APPLICATION_BUG", "TEST_BUG", "FLAKY_FAILURE", "ENVIRONMENT_ISSUE"]))]
    pub verdict: String,
    #[schemars(extend("enum" = ["visual-drift", "behavioral-drift", "e2e-form-flow-drift", "other"]))]
    pub category: String,
    #[schemars(extend("enum" = ["high", "medium", "low"]))]
    pub confidence: String,
    /// False for a failure that the base has too.
    pub in_scope: bool,
    /// The signs that decided, joined by `+`. Their names may change in any release.
    pub rule: String,
    #[schemars(length(max = 280))]
    pub rationale: String,
    /// The first line of the error.
    pub error: String,
    pub culprit: Option<Culprit>,
    /// The other places that had to be reverted with the culprit. The verdict is that of the least excusable.
    pub other_culprits: Vec<Culprit>,
    /// The test after which this one fails, or without which it does.
    pub polluter: Option<String>,
    /// What the failure turns on, where that is not only a line of the change.
    pub factor: Option<redress_core::finding::Reason>,
    /// What would settle the verdict. Always present at low confidence.
    pub missing_evidence: Option<String>,
    /// A shell command, to be run from the repository's root. Empty if the test's runner is not known.
    pub reproduce: String,
    /// Equal for failures that have one cause. It has no meaning beyond this document.
    pub cause: usize,
    pub evidence: Vec<Evidence>,
    /// The error without its values, for `[[triage.rules]]`.
    pub signature: String,
    /// Whether the test passed, in each run on `unchanged`, `base`, `base_tests`, `base_code`, `reverted` and `edited` code.
    pub runs: BTreeMap<String, Vec<bool>>,
    /// The whole error.
    pub output: String,
    /// The code around the culprit, else around the failing line.
    pub excerpt: Option<Excerpt>,
    /// How a snapshot or a page's element differs from what the test relied on.
    pub difference: Option<Difference>,
    /// Files, relative to the repository.
    pub screenshots: Vec<String>,
    pub opinion: Option<Opinion>,
    /// Present where the verdict turns on whether the change meant this. `--answer ID=yes` or `ID=no` settles it.
    pub question: Option<Question>,
}

/// Did the change mean this? `culprit` has the hunk, and `error` the new behaviour.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Question {
    /// The same for failures with one cause, for as long as its lines stay as they are.
    pub id: String,
    /// The old behaviour: the line at which the test now fails.
    pub expectation: String,
    /// What the author wrote that bears on it most, each after its origin.
    pub words: Vec<String>,
    /// In percent, by redress's own signs, where it weighed them.
    pub chance_meant: Option<u8>,
    /// The experiments leave nothing else open.
    pub is_last_doubt: bool,
    pub answer: Option<Answer>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Answer {
    pub is_meant: bool,
    /// Who gave it, in words.
    pub by: String,
    pub is_by_agent: bool,
}

/// Lines of the working tree, counted from 1, both ends included.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Culprit {
    pub path: String,
    pub start_line: usize,
    pub end_line: usize,
    /// Changing these lines was seen to make the test pass. Otherwise they are only the likeliest.
    pub proved: bool,
    /// What the base had in their place.
    pub replaced: Vec<String>,
}

/// What one kind of experiment showed.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Evidence {
    pub kind: String,
    pub result: String,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Difference {
    #[schemars(extend("enum" = ["snapshot", "element"]))]
    pub of: String,
    /// Each starts with `-` for before, `+` for now, or a space for both.
    pub lines: Vec<String>,
}

/// Consecutive lines of a file.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Excerpt {
    pub path: String,
    pub first_line: usize,
    pub lines: Vec<String>,
}

/// A model's view, which is no evidence.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Opinion {
    pub advisor: String,
    pub verdict: String,
    pub reason: String,
}
