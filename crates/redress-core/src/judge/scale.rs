//! Weighs the signs of intent against those of an accident. Their sum is the log-odds that the change meant the failure.
//!
//! A culprit proves cause, not intent, so only the author's own words lift "outdated test" above low confidence.

use super::table::{Decision, FIX_APPLICATION, SLIPS, UPDATE_TEST, rationale};
use crate::finding::{Confidence, Verdict};
use crate::signs::Found;
use crate::signs::Sign::{self, *};

/// With no sign at all, the verdict leans towards a bug.
const START: f64 = -0.6;

/// `bench/history/fit.py` fits them, and `START`.
pub(super) const WEIGHTS: &[(Sign, f64)] = &[
    (NamesNewValue, 1.2),
    (AnnouncedRefusal, 1.2),
    (AnnouncesADifference, 1.0),
    (NewRefusal, 0.85),
    (ExpectsRemovedText, 0.55),
    (GetsAddedText, 0.55),
    (OldInterface, 0.45),
    (OnlyText, 0.4),
    (NamesTheTest, 0.35),
    (Contradicted, 0.2),
    (AnnouncesABreak, 0.2),
    (NamesTheInput, 0.15),
    (ChangedCodeCrashes, -0.2),
    (FixingEdit, -0.25),
    (UnexpectedError, -1.2),
    (Crashes, -1.55),
    (DegenerateValue, -1.55),
    // These are too rare in real commits to be fitted, and are set by judgement.
    (NamesBothValues, 3.0),
    (RewordedThroughout, 1.0),
    (MovedFile, 1.0),
    (ExtendedText, 0.5),
    (Refactor, -1.5),
    (UndoingEdit, -1.8),
];

/// The chances from which a verdict is `medium` or `high`. Calling a bug an outdated test is the worse error.
const SURELY_MEANT: f64 = 0.95;
const HARDLY_MEANT: f64 = 0.15;
const NEVER_MEANT: f64 = 0.05;
/// Beside one of these, no words make an outdated test sure.
const DOUBTS: [Sign; 3] = [StillMentioned, AnnouncedForAnother, Refactor];
const MAX_FACTS: usize = 2;

pub(super) fn weigh(found: &[Found]) -> Decision {
    let find = |sign: Sign| found.iter().find(|it| it.sign == sign);
    let mut weighed: Vec<(&Found, f64)> =
        WEIGHTS.iter().filter_map(|(sign, weight)| Some((find(*sign)?, *weight))).collect();
    weighed.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let odds = START + weighed.iter().map(|(_, weight)| weight).sum::<f64>();
    let (chance, is_meant) = (1.0 / (1.0 + (-odds).exp()), odds > 0.0);
    let quote = weighed.iter().find_map(|(it, _)| it.quote.clone());
    let count = |signs: &[Sign]| signs.iter().filter_map(|sign| find(*sign)).count();
    let confidence = if chance <= NEVER_MEANT && count(SLIPS) > 1 {
        Confidence::High
    } else if chance <= HARDLY_MEANT || chance >= SURELY_MEANT && quote.is_some() && count(&DOUBTS) == 0 {
        Confidence::Medium
    } else {
        Confidence::Low
    };

    let is_open = confidence == Confidence::Low;
    let side = |is_for: bool| weighed.iter().filter(move |it| (it.1 > 0.0) == is_for).map(|it| it.0);
    let opening = find(Unexplained).filter(|_| side(is_meant).next().is_none());
    let objection = side(!is_meant).next().filter(|_| is_open).map(|it| format!("Against that: {}", it.fact));
    let facts = opening.into_iter().chain(side(is_meant).take(MAX_FACTS)).map(|it| it.fact.as_str());
    let facts: Vec<&str> = facts.chain(objection.as_deref()).collect();
    let advice = if is_open { "" } else { [FIX_APPLICATION, UPDATE_TEST][usize::from(is_meant)] };
    let unweighed = [StillMentioned, AnnouncedForAnother].into_iter().filter_map(find);
    Decision {
        row: 0,
        signs: weighed.iter().map(|it| it.0).chain(opening).chain(unweighed).map(|it| it.sign).collect(),
        verdict: if is_meant { Verdict::TestBug } else { Verdict::ApplicationBug },
        confidence,
        rationale: rationale(&facts, advice),
        missing_evidence: find(Unexplained).and_then(|it| it.question.clone()).filter(|_| is_open),
        quote,
        is_of_intent: true,
        chance_meant: (!weighed.is_empty()).then_some(chance),
    }
}
