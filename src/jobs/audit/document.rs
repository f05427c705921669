//! What an audit found. It is the public JSON, and every other format is made from it.

use redress_core::unproved::{Kind, Unproved};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Keys may be added within a version. None is removed or changes its meaning.
pub const SCHEMA_VERSION: u32 = 1;

/// What `redress audit --format json` prints.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "redress audit")]
pub struct Document {
    pub schema_version: u32,
    pub name: String,
    pub scope: String,
    pub context: Vec<Fact>,
    pub suite: Vec<Fact>,
    /// The gravest first.
    pub risks: Vec<Risk>,
    /// Tests that give false confidence.
    pub findings: Vec<Finding>,
    /// Present with `--prove`.
    pub proof: Option<Proof>,
    /// As `I/N`, if only a part of the mutants was run.
    pub shard: Option<String>,
    /// The commit that was checked out.
    pub head: Option<String>,
    /// With `--write-tests`, what became of each test that the advisor wrote.
    pub drafts: Vec<Drafted>,
    pub warnings: Vec<String>,
    /// What the audit could not show.
    #[serde(default)]
    pub unproved: Vec<Unproved>,
}

/// One statement about the project.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Fact {
    pub topic: String,
    pub text: String,
    pub basis: Basis,
    /// Each a `path:line`, a path or a commit.
    pub sources: Vec<String>,
    /// It is shown even in a short report.
    #[serde(default)]
    pub is_headline: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// By a run.
    Proved,
    /// From the code or its history.
    #[default]
    Inferred,
    /// By a person.
    Declared,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[value(rename_all = "verbatim")]
pub enum Priority {
    P0,
    #[default]
    P1,
    P2,
    P3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Degree {
    Low,
    Medium,
    High,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Rating {
    pub degree: Degree,
    /// Empty if nothing is known.
    pub reason: String,
}

impl Default for Rating {
    fn default() -> Self {
        Self { degree: Degree::Medium, reason: String::new() }
    }
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Risk {
    pub id: String,
    pub kind: String,
    pub workflow: String,
    pub invariant: String,
    /// Of the invariant and the priority.
    pub basis: Basis,
    /// What goes wrong without it.
    pub consequence: String,
    pub priority: Priority,
    /// The risk file puts it in a critical workflow.
    #[serde(default)]
    pub is_critical: bool,
    /// Each line that upholds the invariant. One with a gap comes first.
    pub locations: Vec<Place>,
    pub failure_modes: Vec<String>,
    pub impact: Rating,
    pub likelihood: Rating,
    /// How soon a fault would be noticed in production.
    pub detectability: Rating,
    pub controls: Vec<String>,
    pub status: Status,
    /// What the suite does and does not show.
    pub protection: String,
    pub tests: Vec<Reach>,
    /// The test to start a new one from.
    pub nearest_test: Option<Reach>,
    pub mutants: Vec<Mutant>,
    /// The cheapest test that would close the gap.
    pub recommended_proof: String,
    pub level: String,
    pub ci_stage: String,
    pub not_worth_testing: Option<Waiver>,
    /// Positions among the model's sites.
    #[serde(skip)]
    pub sites: Vec<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// A mutant survived. The gap is open.
    Unprotected,
    /// No test was found to reach it. The gap is open.
    #[default]
    Unreached,
    /// A test reaches it, which does not show that it would fail.
    Reached,
    /// Every mutant that ran was caught.
    Protected,
    NotWorthTesting,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub path: String,
    pub line: usize,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Reach {
    pub test: String,
    pub path: String,
    pub line: usize,
    /// `call`, `request`, or `run` if only a trace shows it.
    pub boundary: String,
    pub mocked: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Mutant {
    pub path: String,
    pub line: usize,
    pub what: String,
    /// For `git apply`.
    pub patch: String,
    pub outcome: Outcome,
    pub killed_by: Option<String>,
    /// Why it was not run.
    pub note: Option<String>,
    /// The kind of that reason.
    pub unproved: Option<Kind>,
    #[serde(skip)]
    pub site: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Killed,
    Survived,
    Timeout,
    NotRun,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    pub reason: String,
    pub assumption: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub rule: String,
    pub path: String,
    pub line: usize,
    pub message: String,
    pub suppressed: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    /// Those that passed before anything was broken.
    pub tests: usize,
    pub runs: usize,
    pub duration_ms: u64,
}

/// A test that a model wrote for an open gap.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Drafted {
    /// The risk's id.
    pub risk: String,
    pub path: String,
    pub fate: DraftFate,
    pub why: String,
    /// Empty if it was rejected.
    pub code: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DraftFate {
    Written,
    /// It fails on the real code, so it was not written.
    MayHaveFoundABug,
    Rejected,
}

impl Fact {
    pub fn inferred(
        topic: &'static str,
        text: impl Into<String>,
        sources: impl IntoIterator<Item = String>,
    ) -> Self {
        Self {
            topic: topic.to_owned(),
            text: text.into(),
            basis: Basis::Inferred,
            sources: sources.into_iter().take(4).collect(),
            is_headline: false,
        }
    }

    pub fn headline(self) -> Self {
        Self { is_headline: true, ..self }
    }
}

impl Basis {
    pub fn name(self) -> &'static str {
        ["proved", "inferred", "declared"][self as usize]
    }
}

impl Degree {
    pub fn name(self) -> &'static str {
        ["low", "medium", "high"][self as usize]
    }
}

impl Risk {
    /// A protection stands without a later mutant that cannot be run, but not without one that had no turn.
    pub fn unproved(&self) -> Option<Unproved> {
        let counts =
            |it: &&Mutant| self.status != Status::Protected || it.unproved != Some(Kind::ExperimentNotRun);
        let skipped = self.mutants.iter().filter(counts).find(|it| it.outcome == Outcome::NotRun)?;
        let why = skipped.note.as_deref().unwrap_or("a mutant was not run");
        Some(Kind::RiskNotProved.because(format!("`{}` was not proved, as {why}", self.id)))
    }

    pub fn survivor(&self) -> Option<&Mutant> {
        self.mutants.iter().find(|it| it.outcome == Outcome::Survived)
    }

    /// Those of which something is known, with their names.
    pub fn ratings(&self) -> impl Iterator<Item = (&'static str, &Rating)> {
        let all = [
            ("Impact", &self.impact),
            ("Likelihood", &self.likelihood),
            ("Detectability", &self.detectability),
        ];
        all.into_iter().filter(|(_, it)| !it.reason.is_empty())
    }

    pub fn is_open(&self) -> bool {
        self.status <= Status::Unreached
    }

    pub fn place(&self) -> String {
        self.locations
            .first()
            .map_or(super::risk_file::NAME.to_owned(), |it| format!("{}:{}", it.path, it.line))
    }

    /// Of its status.
    pub fn evidence(&self) -> Basis {
        match self.status {
            Status::Unprotected | Status::Protected => Basis::Proved,
            Status::NotWorthTesting => Basis::Declared,
            _ => Basis::Inferred,
        }
    }
}
