//! What a repair of one suite knows so far: the failing tests, and the edits made to a draft of the files.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use redress_core::experiment::{Experiment, Run, Selection};
use redress_core::finding::Finding;
use redress_core::locator::Part;
use redress_core::outcome::{Failure, Outcome, TestId, TestResult, Unit};
use redress_core::patch::Patch;
use redress_page::SourceFacts;
use redress_run::trace_file::TraceFile;
use redress_scan::edits::{CandidateEdit, Draft};

use super::Options;
use super::arguments::Arguments;
use super::document::Cause;
use super::rig::{Rig, TracedRun};
use crate::ledger::{Ledger, key_of};

pub struct Session<'a> {
    pub rig: Rig<'a>,
    pub arguments: &'a Arguments,
    pub facts: &'a SourceFacts<'a>,
    pub options: &'a Options,
    pub ledger: &'a mut Ledger,
    /// The files as the user has them.
    pub original: Draft<'a>,
    /// The same, with every heal.
    pub draft: Draft<'a>,
    /// The first run in which the suite loaded.
    pub first: Run,
    /// For each test, whether it passed in each run of the baseline.
    pub matrix: BTreeMap<TestId, Vec<bool>>,
    pub cases: BTreeMap<TestId, Case>,
    pub heals: Vec<Heal>,
    /// Heals that were taken back, and why.
    pub reverted: Vec<(Heal, String)>,
    pub tried: HashSet<Patch>,
    pub is_batch: bool,
    pub notes: Vec<String>,
}

/// A test that was seen to fail.
#[derive(Clone)]
pub struct Case {
    /// Its first failure.
    pub first: TestResult,
    /// Its latest, on the draft as it was then.
    pub failure: Failure,
    pub trace: Option<TraceFile>,
    /// A passing run at the base. The outer `None` is for one that was not tried yet.
    pub base: Option<Option<TraceFile>>,
    /// It passed in its latest run on the draft.
    pub is_green: bool,
    /// It was seen to pass and to fail on the same code.
    pub is_flaky: bool,
    /// It fails among the other tests, and passes without them. `None` until that was tried.
    pub passes_alone: Option<bool>,
    pub effort: Effort,
    /// What shows that the application is at fault.
    pub sign_of_bug: Option<String>,
    /// The page itself misbehaves, so no edit of the test is tried.
    pub has_wrong_page: bool,
    /// Why it could not be healed.
    pub obstacle: Option<String>,
    pub finding: Option<Finding>,
    pub attempts: Vec<Cause>,
}

/// How much has been tried on a case's latest failure.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    Nothing,
    QuickHeals,
    Everything,
}

#[derive(Clone)]
pub struct Heal {
    pub edit: CandidateEdit,
    pub cause: Cause,
    pub why: String,
    /// The tests that need it.
    pub tests: Vec<TestId>,
    /// The locator that it brings in.
    pub locator: Option<Part>,
    /// The element has other words now, so it must be seen to do what it did.
    pub is_reworded: bool,
    /// Why it waits for approval.
    pub doubt: Option<String>,
    /// The id of the proposal by which it was approved.
    pub approval: Option<String>,
}

impl Case {
    fn open(result: &TestResult) -> Self {
        Self {
            first: result.clone(),
            failure: result.failure.clone().unwrap_or_default(),
            trace: None,
            base: None,
            is_green: false,
            is_flaky: false,
            passes_alone: None,
            effort: Effort::Nothing,
            sign_of_bug: None,
            has_wrong_page: false,
            obstacle: None,
            finding: None,
            attempts: Vec::new(),
        }
    }
}

impl Heal {
    pub fn new(edit: CandidateEdit, cause: Cause, why: impl Into<String>, test: &TestId) -> Self {
        Self {
            edit,
            cause,
            why: why.into(),
            tests: vec![test.clone()],
            locator: None,
            is_reworded: false,
            doubt: None,
            approval: None,
        }
    }
}

impl<'a> Session<'a> {
    pub fn new(
        rig: Rig<'a>,
        arguments: &'a Arguments,
        facts: &'a SourceFacts<'a>,
        ledger: &'a mut Ledger,
        draft: &Draft<'a>,
        options: &'a Options,
    ) -> Self {
        let first = Run::new(Experiment::FIRST, Vec::new(), 0);
        let (matrix, cases, heals, reverted, tried, notes) = Default::default();
        let (original, draft) = (draft.clone(), draft.clone());
        Self {
            rig,
            arguments,
            facts,
            options,
            ledger,
            original,
            draft,
            first,
            is_batch: false,
            matrix,
            cases,
            heals,
            reverted,
            tried,
            notes,
        }
    }

    pub fn tests(&self) -> impl Iterator<Item = &TestResult> {
        self.first.results.iter().filter(|result| result.unit == Unit::Test)
    }

    pub fn test_files(&self) -> BTreeSet<&str> {
        self.tests().map(|test| test.path.as_str()).collect()
    }

    pub fn is_asked_for(&self, test: &TestResult) -> bool {
        let is_it = |name: &String| {
            test.id.0.contains(name)
                || test.path.contains(name)
                || test.line.is_some_and(|line| format!("{}:{line}", test.path).ends_with(name))
        };
        self.arguments.tests.is_empty() || self.arguments.tests.iter().any(is_it)
    }

    pub fn is_in_browser(&self) -> bool {
        self.rig.executor.kind().drives_browser()
    }

    /// Every test of the files that these are in, in suite order.
    pub fn files_of<'t>(&self, tests: impl IntoIterator<Item = &'t TestId>) -> Selection {
        let paths: HashSet<&str> =
            tests.into_iter().filter_map(|it| self.first.result(it)).map(|it| it.path.as_str()).collect();
        self.selection(|test| paths.contains(test.path.as_str()))
    }

    pub fn selection(&self, is_wanted: impl Fn(&TestResult) -> bool) -> Selection {
        let wanted: Vec<TestId> =
            self.tests().filter(|test| is_wanted(test)).map(|test| test.id.clone()).collect();
        if wanted.len() == self.tests().count() { Selection::All } else { Selection::Only(wanted) }
    }

    pub fn case(&mut self, test: &TestId) -> &mut Case {
        let result = || {
            self.first.result(test).cloned().unwrap_or_else(|| TestResult::new(test.clone(), Outcome::Failed))
        };
        self.cases.entry(test.clone()).or_insert_with(|| Case::open(&result()))
    }

    /// The failing cases that a heal may be sought for, in suite order.
    pub fn open_cases(&self, below: Effort) -> Vec<TestId> {
        let is_open = |test: &&TestResult| {
            let is_wanting =
                self.cases.get(&test.id).is_some_and(|case| !case.is_green && case.effort < below);
            is_wanting && self.is_asked_for(test) && !self.is_known_flake(&test.id)
        };
        self.tests().filter(is_open).map(|test| test.id.clone()).collect()
    }

    /// It is quarantined, and fails in the way that the ledger records.
    pub fn is_known_flake(&self, test: &TestId) -> bool {
        self.cases.get(test).is_some_and(|case| {
            let entry = self.ledger.quarantined(&key_of(&case.first));
            !case.has_wrong_page && entry.is_some_and(|entry| crate::ledger::explains(entry, &case.failure))
        })
    }

    /// Takes in one test's failure.
    pub fn note_failure(&mut self, result: &TestResult, observed: &TracedRun) {
        let case = self.cases.entry(result.id.clone()).or_insert_with(|| Case::open(result));
        let failure = result.failure.clone().unwrap_or_default();
        let gist = |failure: &Failure| {
            (crate::ledger::signature(failure), failure.frames.first().map(|it| it.path.clone()))
        };
        if gist(&failure) != gist(&case.failure) {
            (case.effort, case.sign_of_bug, case.obstacle, case.has_wrong_page) =
                (Effort::Nothing, None, None, false);
            (case.trace, case.finding) = (None, None);
        }
        (case.failure, case.is_green) = (failure, false);
        case.trace = observed.traces.get(&result.id).cloned().or(case.trace.take());
    }

    pub fn green_cases(&self) -> Vec<TestId> {
        self.cases.iter().filter(|(_, case)| case.is_green).map(|(test, _)| test.clone()).collect()
    }

    pub fn heals_of(&self, test: &TestId) -> impl Iterator<Item = &Heal> {
        self.heals.iter().filter(move |heal| heal.tests.contains(test))
    }

    /// Does nothing if the heal's lines have changed since it was made.
    pub fn adopt(&mut self, heal: Heal) -> bool {
        let Some(draft) = self.draft.with(&heal.edit.patch) else { return false };
        self.draft = draft;
        self.heals.push(heal);
        true
    }

    /// Takes heals out of the draft, and with them any that edited the same lines later.
    pub fn withdraw(&mut self, is_unwanted: impl Fn(&Heal) -> bool) -> Vec<Heal> {
        self.draft = self.original.clone();
        let mut withdrawn = Vec::new();
        for heal in std::mem::take(&mut self.heals) {
            if is_unwanted(&heal) || !self.adopt(heal.clone()) {
                withdrawn.push(heal);
            }
        }
        withdrawn
    }

    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn switch_to_batch(&mut self, why: &str) {
        if !std::mem::replace(&mut self.is_batch, true) {
            self.rig.progress.announce(&format!("switching to the batch pipeline: {why}"));
        }
    }
}
