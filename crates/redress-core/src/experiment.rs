//! An experiment is a set of tests run on one version of the code; a run is what came of it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::change::Hunk;
use crate::machine::{PastHunk, Sought};
use crate::outcome::{Location, TestId, TestResult};
use crate::variation::Variation;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// The user's working tree. Every other version runs in the scratch tree.
    Checkout,
    /// The same code as the working tree.
    Copy,
    Base,
    /// The base, without the ignored and temporary files that the change's code may have made.
    FreshBase,
    /// The base's tests on the change's code.
    BaseTests,
    /// The change's tests on the base's code.
    BaseCode,
    Reverted(Vec<Hunk>),
    Edited(Vec<LineEdit>),
    /// The working tree, with these files in place of its own.
    Rewritten(crate::patch::Texts),
    /// The working tree, after this command has migrated its copy of the database.
    Migrated(String),
    /// That version, in other surroundings.
    Varied(Box<Code>, Vec<Variation>),
    /// An earlier commit, without these of the hunks by which it differs from `since`.
    Past {
        commit: String,
        since: Option<String>,
        undone: Vec<Hunk>,
    },
}

/// Replaces one line, provided that it still reads `before`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LineEdit {
    pub at: Location,
    pub before: String,
    pub after: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    /// The suite as the project runs it.
    All,
    /// These tests, one at a time and, where the runner allows, in this order.
    Only(Vec<TestId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    FirstRun,
    /// The suite, or whole files of it, once more. A test that fails here is looked into as if it had at first.
    Suite,
    Rerun,
    Alone,
    Order,
    Control,
    Base,
    Sides,
    Coverage,
    Revert,
    TrialEdit,
    TestEdit,
    SideEffects,
    Rehearsal,
    Heal,
    /// A heal that adds a step or a test which nobody wrote.
    InventedHeal,
    Mutant,
    /// Several at once, so every test that fails is of interest.
    Mutants,
    /// The suite on another version of the code, to see which of its tests run there.
    Census,
    /// The steps of the project's test command that no runner's report covers, such as a linter.
    /// Those that run the tests once more are left out unless all tests are selected.
    OwnSteps,
    /// The runner writes the snapshots that differ anew, in the scratch tree.
    SnapshotUpdate,
    /// Several places are reverted but for one, to see what that one does to a test.
    OnePlace,
    Migration,
    /// A branch by which the application may notice a test is kept from being taken.
    Blinding,
    Surroundings,
    History,
}

impl Purpose {
    /// One of many runs that differ in one thing, of which only the outcome matters.
    pub fn is_search(self) -> bool {
        !self.is_plain() && !matches!(self, Self::Base | Self::Heal | Self::InventedHeal)
    }

    /// One of a series of tries, most of which leave the test failing.
    pub fn is_guess(self) -> bool {
        matches!(self, Self::Revert | Self::TrialEdit)
    }

    /// Nothing about the run is arranged, so it counts towards how steady a test is.
    pub fn is_plain(self) -> bool {
        matches!(self, Self::FirstRun | Self::Suite | Self::Rerun | Self::Alone | Self::Control)
    }

    /// What the experiment does and why, for the progress line.
    pub fn describe(self) -> &'static str {
        match self {
            Self::FirstRun => "running the suite, to find what fails",
            Self::Suite => "running the tests in suite order, to see what fails and how steadily",
            Self::Rerun => "rerunning unchanged, to tell flaky from steady",
            Self::Alone => "running a test alone, to see whether order matters",
            Self::Order => "bisecting the other tests, to find the one it depends on",
            Self::Control => "running a copy, to check that the failure reproduces there",
            Self::Base => "running at the base, to see whether the change is involved",
            Self::Sides => "crossing old and new tests and code, to see which side moved",
            Self::Coverage => "tracing lines, to see which tests run them",
            Self::Revert => "reverting hunks, to find the culprit",
            Self::TrialEdit => "trying a one-token edit, to find a slip",
            Self::TestEdit => "correcting a copy of the test, to see whether it then passes",
            Self::SideEffects => "running more tests on a fix, to see what else it changes",
            Self::Rehearsal => "running a sealed copy, to check that the tests can run that way",
            Self::Heal | Self::InventedHeal => "trying an edit of the tests, to see whether it heals them",
            Self::Mutant | Self::Mutants => "breaking the code, to see whether a test fails",
            Self::SnapshotUpdate => "taking new snapshots in a copy, to propose them",
            Self::OnePlace => "keeping one of the culprit's places, to see what it does",
            Self::Blinding => "hiding the tests from the application, to see whether they still pass",
            Self::Surroundings => "varying the surroundings, to find what the test depends on",
            Self::History => "running earlier commits, to find the one that broke it",
            Self::Migration => "migrating a copy of the database, to see whether that is all",
            Self::Census => "running the suite on other code, to see whether the change silenced a test",
            Self::OwnSteps => "running the rest of the project's test command, to see whether it is green",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Experiment {
    pub purpose: Purpose,
    pub code: Code,
    pub tests: Selection,
}

impl Experiment {
    pub const FIRST: Self = Self { purpose: Purpose::FirstRun, code: Code::Checkout, tests: Selection::All };

    pub fn own_steps(with_tests: bool) -> Self {
        let tests = if with_tests { Selection::All } else { Selection::Only(Vec::new()) };
        Self { purpose: Purpose::OwnSteps, code: Code::Copy, tests }
    }

    /// Whether it has the hash seed of the runs that it is compared to. One that is counted, or is a repeat, has its own.
    pub fn shares_luck(&self, is_repeat: bool) -> bool {
        match self.purpose {
            // Their order is all that may differ.
            Purpose::FirstRun | Purpose::Order | Purpose::Alone => true,
            Purpose::Base => self.code == Code::Base && !is_repeat,
            purpose => (purpose.is_search() || purpose == Purpose::Control) && !is_repeat,
        }
    }

    /// It must change nothing that outlives it: it runs code that nobody wrote, a migration, or settings that are not today's.
    pub fn is_sealed(&self) -> bool {
        matches!(
            self.purpose,
            Purpose::TrialEdit
                | Purpose::Rehearsal
                | Purpose::Mutant
                | Purpose::Mutants
                | Purpose::InventedHeal
        ) || matches!(self.code, Code::Edited(_) | Code::Migrated(_) | Code::Past { .. })
    }
}

/// Lines, by file.
pub type Lines = BTreeMap<String, BTreeSet<usize>>;

/// A source file whose code makes empty files as it runs.
#[derive(Default)]
pub struct Probed {
    pub text: String,
    /// Each such file, and the lines that have run if it is there.
    pub marks: Vec<(String, Vec<usize>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub experiment: Experiment,
    /// In the order in which they ran. A selected test that did not run is here as `Absent` or `NotRun`.
    pub results: Vec<TestResult>,
    pub millis: u64,
    /// Why the run is not whole: a crash, a deadline, a missing report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<String>,
    /// Why some of the code that ran was not the scratch tree's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub foreign_code: Option<String>,
    /// A server or database that the run used, and that may have the change's code or data in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub borrowed: Option<String>,
    /// What redress stopped the run from doing, and what would allow it. The tests that it may have affected are `NotRun`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked: Option<String>,
    /// The changed lines that each test ran. Where only whole runs are traced, the last test has those of all.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub coverage: BTreeMap<TestId, Lines>,
    /// For an earlier commit with nothing undone, the hunks by which it differs from the other.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub past_hunks: Vec<PastHunk>,
    /// The version of the package whose release was varied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub installed: Option<String>,
    /// Only where that was watched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sought: Vec<Sought>,
    /// An earlier triage ran it, on the same code.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_remembered: bool,
    /// The tests that were refused something, or that failed in a blocked run.
    #[serde(skip)]
    pub hindered: Vec<TestId>,
    #[serde(skip)]
    positions: OnceLock<HashMap<TestId, usize>>,
}

impl Run {
    pub fn new(experiment: Experiment, results: Vec<TestResult>, millis: u64) -> Self {
        let (cut_short, foreign_code, borrowed, blocked, coverage, positions) = Default::default();
        let (past_hunks, installed, sought, hindered) = Default::default();
        Self {
            experiment,
            results,
            millis,
            cut_short,
            foreign_code,
            borrowed,
            blocked,
            coverage,
            past_hunks,
            installed,
            sought,
            is_remembered: false,
            hindered,
            positions,
        }
    }

    pub fn position(&self, test: &TestId) -> Option<usize> {
        let index = || self.results.iter().enumerate().map(|(at, result)| (result.id.clone(), at)).collect();
        self.positions.get_or_init(index).get(test).copied()
    }

    pub fn result(&self, test: &TestId) -> Option<&TestResult> {
        self.results.get(self.position(test)?)
    }

    pub fn passed(&self, test: &TestId) -> bool {
        self.result(test).is_some_and(|result| result.outcome.is_pass())
    }

    pub fn failed(&self, test: &TestId) -> bool {
        self.result(test).is_some_and(|result| result.outcome.is_failure())
    }

    pub fn failures(&self) -> impl Iterator<Item = &TestResult> {
        self.results.iter().filter(|result| result.outcome.is_failure())
    }
}
