//! What is known about one failing test.

use std::ops::Range;
use std::rc::Rc;
use std::sync::LazyLock;

use super::Tally;
use super::flip::Flip;
use super::history::Past;
use super::migrations::Unapplied;
use super::rewording::Rewording;
use crate::change::{Change, Hunk, Side, Status};
use crate::code::outline;
use crate::code::tokens::{essence, tokens};
use crate::diff::differences;
use crate::evidence::Evidence;
use crate::experiment::{LineEdit, Lines, Run};
use crate::machine::Sought;
use crate::outcome::{Failure, Location, Outcome, TestId, TestResult, Unit};
use crate::page_reading::PageReading;
use crate::paths;
use crate::roles;
use crate::signature::{reproduces, same_failure, signature};
use crate::symptom::{self, Symptom};
use crate::text::clip;
use crate::variation::Variation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authorship {
    Untouched,
    Edited,
    Added,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    PollutedBy,
    Needs,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Behaviour {
    /// It has failed every time, be that only once.
    Steady,
    /// It has passed too, and the reason is not known yet.
    Unsteady,
    Intermittent,
    OrderDependent {
        others: Vec<TestId>,
        relation: Relation,
    },
    /// It fails in the working tree and passes in a copy of it.
    OnlyInCheckout,
    /// The reverse.
    OnlyInCopy,
    /// It passes by itself, and fails each time in the way that its flip says.
    Conditional,
}

/// What a test does on another version of the code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observed {
    Passes,
    Fails {
        same_way: bool,
    },
    /// That version has no such test.
    Absent,
    /// It was not tried, or the result cannot be trusted.
    Unknown(Option<String>),
}

impl Observed {
    pub fn fails(&self) -> bool {
        matches!(self, Self::Fails { .. })
    }

    pub fn why_unknown(&self) -> Option<&str> {
        match self {
            Self::Absent => Some("there is no such test"),
            Self::Unknown(why) => why.as_deref(),
            Self::Passes | Self::Fails { .. } => None,
        }
    }
}

/// What a failure at the base is worth.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proof {
    Pending,
    /// The base failed on its own code, files, packages and servers.
    Given,
    Lacking(String),
}

/// A one-token edit that makes the test pass and no other fail.
#[derive(Clone, Debug)]
pub struct FixingEdit {
    pub edit: LineEdit,
    /// Then it says no more than a revert: a deliberate edit can be undone too.
    pub restores_base: bool,
    /// The repair also fixes a test that the change wrote.
    pub fixes_authored: bool,
}

impl FixingEdit {
    /// The tokens that it takes out, and those that it puts in.
    pub fn swap(&self) -> [String; 2] {
        let LineEdit { at, before, after } = &self.edit;
        let [before, after] = [before, after]
            .map(|line| tokens(line, paths::language(&at.path)).iter().map(|it| it.text).collect::<Vec<_>>());
        let (out, put): (Vec<_>, Vec<_>) = differences(&before, &after).into_iter().unzip();
        [(&before, out), (&after, put)].map(|(all, ranges)| {
            let span = ranges.first().zip(ranges.last()).map(|(first, last)| first.start..last.end);
            all[span.unwrap_or_default()].concat()
        })
    }

    pub fn describe(&self) -> String {
        let ([out, put], at) = (self.swap().map(|it| clip(&it, 40)), &self.edit.at);
        match (out.is_empty(), put.is_empty()) {
            (true, _) => format!("adding `{put}` at {at}"),
            (_, true) => format!("dropping `{out}` at {at}"),
            _ => format!("writing `{put}` for `{out}` at {at}"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Case<'e> {
    pub result: &'e TestResult,
    /// The run in which it first failed.
    pub found_in: &'e Run,
    pub failure: &'e Failure,
    /// Its failures in the runs of the unchanged code here.
    pub seen: Vec<&'e Failure>,
    pub signature: String,
    pub symptom: Symptom,
    pub authorship: Authorship,
    /// The test's lines in its file, from 0.
    pub body: Range<usize>,
    pub behaviour: Behaviour,
    /// Runs of the unchanged code.
    pub head: Tally,
    /// Runs on the base's code, for a test that is not steady.
    pub baseline: Tally,
    /// Why experiments in the scratch tree say nothing about this test.
    pub distrust: Option<String>,
    /// The scratch tree runs this test, whatever the outcome.
    pub runs_in_copy: bool,
    /// Tests that must run first for this one to stand a chance.
    pub companions: Vec<TestId>,
    /// It is polluted, and is not shown to be so without the change's code.
    pub may_leak_through_change: bool,
    pub base: Observed,
    pub base_proof: Proof,
    pub base_code: Observed,
    pub base_tests: Observed,
    /// The runs that traced changed lines, if this test failed in one.
    pub trace: Option<Rc<[&'e Run]>>,
    /// The smallest set of hunks known to make the test pass when undone.
    pub revert: Vec<Hunk>,
    /// Tests written by the change that the revert breaks.
    pub revert_breaks: Vec<TestId>,
    /// The revert breaks other tests, so it is no fix.
    pub revert_is_crude: bool,
    pub repair: Option<FixingEdit>,
    pub trials: usize,
    /// A name in the test, and the one with which the test passes.
    pub typo: Option<(String, String)>,
    pub rewording: Option<Rewording>,
    /// The test passes once it uses the new words.
    pub passes_reworded: bool,
    pub unapplied: Option<Unapplied<'e>>,
    pub flip: Option<Flip>,
    /// A second factor that makes it pass.
    pub also_passes_with: Option<Variation>,
    pub past: Option<Past<'e>>,
    pub sought: Option<&'e Sought>,
    /// The failure that its culprit causes, where another comes first.
    pub hidden: Option<&'e Failure>,
    /// What its trace showed.
    pub page: Option<&'e PageReading>,
    /// No experiment that is still to come could weaken its verdict.
    pub is_settled: bool,
}

impl<'e> Case<'e> {
    pub fn open(evidence: &'e Evidence, found_in: &'e Run, result: &'e TestResult) -> Self {
        static UNEXPLAINED: LazyLock<Failure> = LazyLock::new(Failure::default);
        let failure = result.failure.as_ref().unwrap_or(&UNEXPLAINED);
        let lines: Vec<&str> = evidence.source(&result.path).unwrap_or_default().lines().collect();
        let body = match (result.unit, result.line) {
            (Unit::Test, Some(line)) => outline::block(&lines, line.saturating_sub(1)),
            (Unit::Test, None) => 0..0,
            _ => failure
                .frames
                .iter()
                .find(|frame| frame.path == result.path)
                .map_or(0..0, |frame| frame.line.saturating_sub(1)..frame.line),
        };
        Self {
            result,
            found_in,
            failure,
            seen: Vec::new(),
            signature: signature(failure),
            symptom: symptom::diagnose(failure, evidence),
            authorship: authorship(&evidence.change, &result.path, &body),
            body,
            behaviour: Behaviour::Steady,
            head: Tally { passed: 0, failed: 1 },
            baseline: Tally::default(),
            distrust: evidence.suite.not_run.clone().or_else(|| evidence.suite.runs_other_code.clone()),
            runs_in_copy: false,
            companions: Vec::new(),
            may_leak_through_change: false,
            base: Observed::Unknown(None),
            base_proof: Proof::Pending,
            base_code: Observed::Unknown(None),
            base_tests: Observed::Unknown(None),
            trace: None,
            revert: Vec::new(),
            revert_breaks: Vec::new(),
            revert_is_crude: false,
            repair: None,
            trials: 0,
            typo: None,
            rewording: None,
            passes_reworded: false,
            unapplied: None,
            flip: None,
            also_passes_with: None,
            past: None,
            sought: None,
            hidden: None,
            page: evidence.page(&result.id, |run| run.experiment.purpose.is_plain()),
            is_settled: false,
        }
    }

    pub fn id(&self) -> &'e TestId {
        &self.result.id
    }

    pub fn selection(&self) -> Vec<TestId> {
        self.companions.iter().chain([self.id()]).cloned().collect()
    }

    pub fn is_authored(&self) -> bool {
        self.authorship != Authorship::Untouched
    }

    /// A steady failure that the scratch tree reproduces and the base does not have.
    pub fn is_open(&self) -> bool {
        self.behaviour == Behaviour::Steady
            && self.runs_in_copy
            && self.distrust.is_none()
            && !self.seems_pre_existing()
    }

    /// The base fails in the same way, and so far nothing speaks against that run.
    pub fn seems_pre_existing(&self) -> bool {
        self.base == (Observed::Fails { same_way: true }) && !matches!(self.base_proof, Proof::Lacking(_))
    }

    pub fn is_pre_existing(&self) -> bool {
        self.seems_pre_existing() && self.base_proof == Proof::Given
    }

    /// Whether `other` has all of this failure of the test's.
    pub fn recurs_in(&self, failure: &Failure, other: &Failure) -> bool {
        let again = self.seen.iter().copied().filter(|it| reproduces(failure, it));
        same_failure(&[failure].into_iter().chain(again).collect::<Vec<_>>(), other)
    }

    /// Two lines of a test may fail in the same words, and an old failure further down must not hide a new one above it.
    fn stops_at_other_line(&self, other: &TestResult) -> bool {
        let depth = |result: &TestResult| {
            let failure = result.failure.as_ref().filter(|it| it.also.is_empty())?;
            let is_inside = |frame: &&Location| frame.path == result.path && Some(frame.line) > result.line;
            failure.frames.iter().rfind(is_inside)?.line.checked_sub(result.line?)
        };
        let depths = depth(self.result).zip(depth(other)).filter(|_| !self.is_authored());
        // Where a body is not indented, its end is not known.
        depths.is_some_and(|(now, then)| {
            now != then && (now.min(then) < self.body.len() || self.body.len() <= 2)
        })
    }

    /// Whether the change's lines are worth searching for this failure.
    pub fn needs_culprit(&self) -> bool {
        let lacks_anyway = matches!(self.symptom, Symptom::Environment(_)) && !self.passes_on_old_code();
        self.is_open() && self.typo.is_none() && !lacks_anyway
    }

    /// No edit of one token would let it pass, for its trace shows that the element has another name.
    pub fn has_dead_locator(&self) -> bool {
        self.page.is_some_and(PageReading::is_drift)
    }

    pub fn passes_on_old_code(&self) -> bool {
        self.base_code == Observed::Passes
            || self.base == Observed::Passes && !self.is_authored() && !self.base_code.fails()
    }

    /// Where the error was raised, if that is in test code.
    pub fn raised_in_test(&self, evidence: &Evidence) -> Option<Location> {
        match self.failure.frames.first() {
            Some(frame) => (frame.path == self.result.path
                && self.body.contains(&frame.line.saturating_sub(1))
                && self.result.unit == Unit::Test
                || evidence.side_of(frame) == Side::Test)
                .then(|| frame.clone()),
            None => (roles::side(&self.result.path) == Side::Test)
                .then(|| Location { path: self.result.path.clone(), line: self.result.line.unwrap_or(1) }),
        }
    }

    /// The test's own code uses a name that is not there.
    pub fn asks_for_a_name(&self, evidence: &Evidence) -> bool {
        self.symptom.missing_name().is_some() && self.raised_in_test(evidence).is_some()
    }

    pub fn traced_lines(&self) -> Option<&'e Lines> {
        self.trace.as_ref()?.iter().find_map(|run| run.coverage.get(self.id()))
    }

    /// Whether the test runs one of the hunk's lines. `None` if it was not traced.
    pub fn runs_lines_of(&self, hunk: &Hunk) -> Option<bool> {
        let (files, (first, last)) = (self.traced_lines()?, hunk.span());
        Some(files.get(&hunk.path).is_some_and(|lines| lines.range(first..=last).next().is_some()))
    }

    pub fn body_text(&self, evidence: &Evidence) -> String {
        crate::change::lines_in(evidence.source(&self.result.path).unwrap_or_default(), &self.body).join("\n")
    }

    /// The call by which the test itself reads the clock, sleeps or draws a random number.
    pub fn gamble(&self, evidence: &Evidence) -> Option<String> {
        let gambles = crate::pattern!(
            r"(?x) \bsleep\b | setTimeout | waitForTimeout | \brand(om)?\b
            | \btime\.(time|monotonic|perf_counter) | Date\.now | (Instant|SystemTime)::now | \bnow\(\)"
        );
        Some(gambles.find(&self.body_text(evidence))?.as_str().to_owned())
    }

    pub fn observed_in(&self, run: Option<&Run>) -> Observed {
        let Some(run) = run else { return Observed::Unknown(None) };
        let Some(result) = run.result(self.id()) else { return Observed::Unknown(run.cut_short.clone()) };
        match &result.outcome {
            // A pass differs from the control, which shows that the scratch tree's code had a say.
            Outcome::Passed => Observed::Passes,
            Outcome::Failed | Outcome::TimedOut if run.foreign_code.is_some() => {
                Observed::Unknown(run.foreign_code.clone())
            }
            Outcome::Failed | Outcome::TimedOut => Observed::Fails {
                same_way: result
                    .failure
                    .as_ref()
                    .is_some_and(|failure| self.recurs_in(self.failure, failure))
                    && !self.stops_at_other_line(result),
            },
            Outcome::Skipped => Observed::Unknown(Some("skipped".to_owned())),
            Outcome::Absent => Observed::Absent,
            Outcome::NotRun(why) => Observed::Unknown(Some(why.clone())),
        }
    }
}

/// Whether the change wrote or edited the test itself.
pub fn is_authored(change: &Change, result: &TestResult) -> bool {
    let (Some(file), Some(line)) = (change.file(&result.path), result.line) else {
        return false;
    };
    let lines: Vec<&str> = file.new_text.lines().collect();
    let body = outline::block(&lines, line.saturating_sub(1));
    file.hunks.iter().any(|hunk| hunk.new.start < body.end && body.start < hunk.new.end)
        && authorship(change, &result.path, &body) != Authorship::Untouched
}

/// Whether the change wrote these lines of a test file. Reformatting does not count.
fn authorship(change: &Change, path: &str, body: &Range<usize>) -> Authorship {
    let Some(file) = change.file(path) else { return Authorship::Untouched };
    let language = paths::language(path);
    let inside = |hunk: &&Hunk| hunk.new.start < body.end && body.start < hunk.new.end;
    let hunks: Vec<&Hunk> = file.hunks.iter().filter(inside).collect();
    let old: String =
        hunks.iter().flat_map(|hunk| change.old_lines(hunk)).flat_map(|line| [line, "\n"]).collect();
    let new: String =
        hunks.iter().flat_map(|hunk| change.new_lines(hunk)).flat_map(|line| [line, "\n"]).collect();
    let text = crate::change::lines_in(&file.new_text, body).join("\n");
    if file.status == Status::Added {
        // A test that only moved here from a deleted file was not written by the change.
        let moved = !text.is_empty() && change.files.iter().any(|other| other.old_text.contains(&text));
        return if moved { Authorship::Untouched } else { Authorship::Added };
    }
    if essence(&old, language) == essence(&new, language) || file.old_text.contains(&text) {
        Authorship::Untouched
    } else if hunks
        .iter()
        .any(|hunk| hunk.old.is_empty() && hunk.new.start <= body.start && body.end <= hunk.new.end)
    {
        Authorship::Added
    } else {
        Authorship::Edited
    }
}
