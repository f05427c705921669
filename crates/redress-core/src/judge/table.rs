//! The one table that turns a failure's signs into a verdict. The first row whose signs are there decides.
//!
//! What no row decides is a question of intent, and goes to the scale.

use super::scale;
use crate::finding::Confidence::{self, High, Low, Medium};
use crate::finding::Verdict::{self, ApplicationBug, Environment, Flaky, TestBug};
use crate::intent::Sentence;
use crate::signs::Found;
use crate::signs::Sign::{self, *};
use crate::text::{clip, one_line};

pub const MAX_RATIONALE: usize = 280;

/// Nobody means these.
const FAULTS: &[Sign] = &[OwnTestFails, UnboundName, LostFile];
pub(super) const SLIPS: &[Sign] = &[FixingEdit, ChangedCodeCrashes, Refactor, UndoingEdit];

pub const FIX_APPLICATION: &str = "Fix the application and keep the assertion.";
const FIX_TEST: &str = "Fix the test.";
pub const UPDATE_TEST: &str = "Bring the test up to date.";
const DIFFERS_THERE: &str = "That machine may differ, or it may be chance.";
const MAY_BE_A_RACE: &str = "A race in the change is not ruled out. Confirm by rerun, then deflake.";

/// A row with no advice gives that of its signs.
#[rustfmt::skip]
const TABLE: &[Row] = &[
    // Its database is behind, which also fails the tests that share a transaction with it.
    row(All(&[CuredByMigration]), Environment, High, ""),
    row(All(&[UnappliedMigration]), Environment, Medium, ""),
    row(All(&[MigrationAndMore]), Environment, Low, ""),

    // The runner, or a change of its surroundings, shows the cause.
    row(All(&[DataRace]), ApplicationBug, High, ""),
    row(All(&[RaceInTest]), TestBug, High, ""),
    row(All(&[BrokenTeardown]), TestBug, High, "Fix that fixture."),
    row(All(&[FailsInTeardown]), ApplicationBug, Low, ""),
    row(All(&[DependsOnMachine, NewDependence]), ApplicationBug, Medium, "The change brought that in: fix the application."),
    row(All(&[Disturbed, NewDependence]), ApplicationBug, Medium, "The change brought that in: fix the application."),
    row(All(&[DependsOnLuck, NewDependence]), ApplicationBug, Low, "The change may have brought that in."),
    row(All(&[LeaksOnImport, NewDependence]), ApplicationBug, Medium, "The change brought that in: fix the application."),
    row(All(&[LeaksOnImport]), TestBug, Medium, ""),
    row(All(&[Disturbed]), Flaky, High, ""),
    row(All(&[UncommittedData]), TestBug, Medium, ""),
    row(All(&[UncommittedCode]), ApplicationBug, Medium, ""),
    row(All(&[NewRelease]), Environment, High, ""),
    row(All(&[DependsOnMachine, LacksResource]), Environment, Medium, ""),
    row(All(&[DependsOnMachine, ApplicationCrashes]), ApplicationBug, Medium, "Fix the application."),
    row(All(&[DependsOnMachine]), Environment, Medium, ""),
    row(All(&[DependsOnLuck, SteadyAtBase]), Flaky, Low, MAY_BE_A_RACE),
    row(All(&[DependsOnLuck, OldFlake]), Flaky, High, ""),
    row(All(&[DependsOnLuck]), Flaky, Medium, ""),

    // It has passed and failed on the same code.
    row(All(&[OnlyInWorkingTree]), Environment, Low, "Look for stale caches, build output or leftover files."),
    row(All(&[OnlyInCopy]), Environment, Low, "It needs something that git ignores."),
    row(All(&[NeedsAnotherTest]), Flaky, Medium, "Give it its own set-up."),
    row(All(&[Polluted, NewLeak]), ApplicationBug, Medium, "The change lets state leak: fix the application."),
    row(All(&[Polluted, SuspectedLeak]), Flaky, Low, ""),
    row(All(&[Polluted]), Flaky, High, "Make that test clean up after itself."),
    row(All(&[OnlyInReport, LacksResource]), Environment, Medium, "Supply it where the report was written."),
    row(All(&[OnlyInReport, Rounding]), TestBug, Medium, ""),
    row(All(&[OnlyInReport, Gamble]), Flaky, Low, "Confirm by rerun there, then deflake."),
    row(All(&[OnlyInReport, NearMiss]), Environment, Low, DIFFERS_THERE),
    row(All(&[OnlyInReport]), Environment, Low, DIFFERS_THERE),
    row(All(&[PassesAtTimes, NewRace]), ApplicationBug, Medium, "The change brought in a race or randomness: fix the application."),
    row(All(&[PassesAtTimes, SteadyAtBase]), Flaky, Low, MAY_BE_A_RACE),
    row(All(&[PassesAtTimes, LacksResource]), Environment, Low, "Make it dependable."),
    row(All(&[PassesAtTimes, NearMiss, OldFlake]), Flaky, High, "Deflake it."),
    row(All(&[PassesAtTimes, OldFlake]), Flaky, High, "Deflake it."),
    row(All(&[PassesAtTimes, Gamble]), Flaky, Medium, "Deflake it."),
    row(All(&[PassesAtTimes, NearMiss]), Flaky, Low, MAY_BE_A_RACE),
    row(All(&[PassesAtTimes]), Flaky, Low, MAY_BE_A_RACE),

    // The machine lacks something.
    row(All(&[LacksResource, DeclaredDependency]), Environment, High, ""),
    row(All(&[LacksResource, NewNeed, AnnouncedNeed]), Environment, Low, ""),
    row(All(&[LacksResource, NewNeed]), ApplicationBug, High, "The change is at fault: fix the application."),
    row(All(&[LacksResource, EditedTestNeedsMore]), TestBug, Low, ""),
    row(All(&[MisspeltVariable]), ApplicationBug, Low, "Make the names agree."),
    row(All(&[LacksResource, OldNeed]), Environment, High, ""),
    row(All(&[LacksResource]), Environment, Low, ""),
    row(All(&[BrokenSetUp]), Environment, Low, "Fix that step."),

    // The test is miswritten, or something before the change broke it.
    row(All(&[Typo, CoinedSpelling, PromisedName]), ApplicationBug, Low, ""),
    row(All(&[Typo, CoinedSpelling]), TestBug, Low, ""),
    row(All(&[Typo]), TestBug, High, FIX_TEST),
    row(All(&[MiswrittenTest]), TestBug, High, FIX_TEST),
    row(All(&[Expired]), TestBug, Medium, ""),
    row(All(&[HiddenLack]), Environment, Low, ""),
    row(All(&[SuspectedRelease, ApplicationCrashes]), ApplicationBug, Medium, ""),
    row(All(&[SuspectedRelease]), Environment, Low, ""),
    row(All(&[TestEditedEarlier]), TestBug, Low, ""),
    row(All(&[BrokenEarlier, ApplicationCrashes]), ApplicationBug, Medium, "Fix the application."),
    row(All(&[BrokenEarlier]), ApplicationBug, Low, ""),
    row(All(&[Rounding]), TestBug, Medium, ""),
    row(All(&[UnknownName, OnlyTestsChanged]), TestBug, Medium, FIX_TEST),
    row(All(&[UnknownName, FailsAtBase]), TestBug, Low, ""),
    row(All(&[UnknownName, PromisedName]), ApplicationBug, Low, ""),
    row(All(&[UnknownName]), TestBug, Low, ""),

    // The change is not involved.
    row(All(&[FailsAtBase, ApplicationCrashes]), ApplicationBug, Medium, "Fix the application."),
    row(All(&[FailsAtBase, NearMiss]), ApplicationBug, Low, "Nothing shows which side is wrong."),
    row(All(&[FailsAtBase, UnpinnedPackages]), ApplicationBug, Low, ""),
    row(All(&[FailsAtBase]), ApplicationBug, Low, "Nothing shows which side is wrong."),

    // The change broke the application, or outdated the test.
    row(All(&[StillUsed]), ApplicationBug, Medium, "Make the application agree with itself."),
    row(All(&[PageFault]), ApplicationBug, Medium, FIX_APPLICATION),
    row(All(&[Misspelt, UndoingEdit]), ApplicationBug, Medium, FIX_APPLICATION).of_intent(),
    row(All(&[Misspelt]), ApplicationBug, Low, "").of_intent(),
    row(All(&[RemovedName, Announced, StillMentioned]), TestBug, Low, "").of_intent(),
    row(All(&[RemovedName, Announced]), TestBug, High, UPDATE_TEST).of_intent(),
    row(All(&[RemovedName, CleanRemoval]), TestBug, Low, "").of_intent(),
    row(All(&[DoesNotLoad]), ApplicationBug, High, "Fix the application."),
    row(All(&[RewordedAndMore]), TestBug, Low, "").of_intent(),
    row(All(&[Reworded, Announced]), TestBug, High, UPDATE_TEST).of_intent(),
    row(All(&[Reworded, AnnouncedForAnother]), ApplicationBug, Low, "").of_intent(),
    row(All(&[Reworded, ElementFound]), TestBug, Medium, "Update it.").of_intent(),
    row(All(&[SameElement]), TestBug, Medium, "Update the locator, as `redress repair` would.").of_intent(),
    row(All(&[LikeElement]), TestBug, Low, "").of_intent(),
    row(All(&[Reworded, ReadsAsLabel]), TestBug, Low, "").of_intent(),
    row(All(&[AnnouncedNumber]), TestBug, High, UPDATE_TEST).of_intent(),
    row(OneOfEach(&[&[OnlyTestMoved, NewTestCrashes]]), TestBug, Low, ""),
    row(All(&[FailsOnOldCode]), ApplicationBug, Low, ""),
    row(OneOfEach(&[FAULTS, SLIPS]), ApplicationBug, High, FIX_APPLICATION),
    row(OneOfEach(&[FAULTS]), ApplicationBug, Medium, FIX_APPLICATION),
];

use Needs::{All, OneOfEach};

enum Needs {
    All(&'static [Sign]),
    OneOfEach(&'static [&'static [Sign]]),
}

struct Row {
    needs: Needs,
    verdict: Verdict,
    confidence: Confidence,
    advice: &'static str,
    is_of_intent: bool,
}

const fn row(needs: Needs, verdict: Verdict, confidence: Confidence, advice: &'static str) -> Row {
    Row { needs, verdict, confidence, advice, is_of_intent: false }
}

impl Row {
    /// Whoever knows what the change meant may overturn it.
    const fn of_intent(self) -> Self {
        Self { is_of_intent: true, ..self }
    }

    /// Those of the row's signs that were found, if they are enough.
    fn grounds<'f>(&self, found: &'f [Found]) -> Option<Vec<&'f Found>> {
        let find = |sign: &Sign| found.iter().find(|it| it.sign == *sign);
        match self.needs {
            All(signs) => signs.iter().map(find).collect(),
            OneOfEach(groups) => groups.iter().map(|signs| signs.iter().find_map(find)).collect(),
        }
    }
}

pub struct Decision {
    /// The same for decisions by one row.
    pub row: usize,
    pub signs: Vec<Sign>,
    pub verdict: Verdict,
    pub confidence: Confidence,
    pub facts: String,
    pub advice: String,
    pub missing_evidence: Option<String>,
    pub quote: Option<Sentence>,
    pub is_of_intent: bool,
    /// From 0 to 1, if the scale decided.
    pub chance_meant: Option<f64>,
}

impl Decision {
    pub fn name(&self) -> String {
        self.signs.iter().map(|sign| sign.name()).collect::<Vec<_>>().join("+")
    }

    pub fn rationale(&self) -> String {
        let facts = clip(&one_line(&self.facts), MAX_RATIONALE.saturating_sub(self.advice.len() + 1));
        format!("{facts} {}", self.advice).trim().to_owned()
    }

    /// An experiment that was not run could still weaken it.
    pub fn cut_short(&mut self) {
        let more = "The experiments were cut short; a larger --budget may settle it.";
        self.confidence = Low;
        self.missing_evidence = Some(format!("{} {more}", self.missing_evidence.take().unwrap_or_default()));
        if self.is_of_intent {
            self.advice.clear();
        }
    }
}

pub fn decide(found: &[Found]) -> Decision {
    let fits = |(number, row)| Some((number, row, Row::grounds(row, found)?));
    let Some((number, row, grounds)) = TABLE.iter().enumerate().find_map(fits) else {
        return Decision { row: TABLE.len(), ..scale::weigh(found) };
    };
    let remedy = grounds.iter().find_map(|it| it.remedy.as_deref()).unwrap_or_default();
    let facts: Vec<&str> = grounds.iter().map(|it| it.fact.as_str()).collect();
    Decision {
        row: number,
        signs: grounds.iter().map(|it| it.sign).collect(),
        verdict: row.verdict,
        confidence: row.confidence.min(if grounds.iter().any(|it| it.is_weak) { Medium } else { High }),
        facts: facts.join(" "),
        advice: if row.advice.is_empty() { remedy } else { row.advice }.to_owned(),
        missing_evidence: grounds
            .iter()
            .rev()
            .find_map(|it| it.question.clone())
            .filter(|_| row.confidence == Low),
        quote: grounds.iter().find_map(|it| it.quote.clone()),
        is_of_intent: row.is_of_intent,
        chance_meant: None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn enough_for(row: &Row) -> Vec<Sign> {
        match row.needs {
            All(signs) => signs.to_vec(),
            OneOfEach(groups) => groups.iter().map(|signs| signs[0]).collect(),
        }
    }

    fn every_sign() -> Vec<Sign> {
        TABLE.iter().flat_map(enough_for).chain(scale::WEIGHTS.iter().map(|it| it.0)).collect()
    }

    fn decision(signs: &[Sign]) -> Decision {
        decide(
            &signs
                .iter()
                .map(|sign| sign.shown_by("A fact.").quoting(&crate::intent::said("So.").sentences[0]))
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn no_row_is_hidden_by_an_earlier_one() {
        for row in TABLE {
            let signs = enough_for(row);
            let decision = decision(&signs);
            assert_eq!((decision.verdict, decision.confidence), (row.verdict, row.confidence), "{signs:?}");
            assert_eq!(decision.signs, signs);
        }
    }

    #[test]
    fn a_weak_sign_gives_no_high_verdict() {
        assert_eq!(decision(&[Typo]).confidence, High);
        assert_eq!(decide(&[Typo.shown_by("").weak_if(true)]).confidence, Medium);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_slip_never_moves_a_verdict_towards_the_test(
            signs in prop::collection::vec(prop::sample::select(every_sign()), 0..7),
            slip in prop::sample::select([FAULTS, SLIPS, &[StillUsed, StillMentioned, Misspelt, AnnouncedForAnother, PageFault, WrongElement]].concat()),
        ) {
            let blame = |it: Decision| (it.verdict == TestBug).then_some(it.confidence);
            prop_assert!(blame(decision(&[&signs[..], &[slip]].concat())) <= blame(decision(&signs)));
        }
    }
}
