//! Turns evidence into findings: collects each failure's signs, and looks them up in the table.

mod culprit;
mod factor;
mod observations;
mod places;
mod predictions;
mod question;
mod scale;
mod table;
mod unproved;

pub use predictions::judge_predictions;
use table::Decision;
pub use table::{FIX_APPLICATION, MAX_RATIONALE, UPDATE_TEST};
pub use unproved::left_unproved;

use crate::change::Side;
use crate::difference;
use crate::evidence::{Depth, Evidence};
use crate::finding::{Category, Finding, Verdict};
use crate::intent::Intent;
use crate::outcome::{Location, Unit};
use crate::plan::{Behaviour, Case, Investigation, Relation, investigate};
use crate::signs::{Subject, Survey};
use crate::symptom::{Symptom, is_browser_step};
use crate::text::{clip, one_line};
use crate::variation::Variation;

/// One finding for each failure, on as much evidence as there is.
pub fn judge(evidence: &Evidence) -> Vec<Finding> {
    let Investigation { cases, next: unfinished, .. } = investigate(evidence);
    let (change, intent) = (&evidence.change, &Intent::of(&evidence.change));
    let survey = &Survey::of(evidence);
    let mut locator = culprit::Locator::new(evidence);
    let judge_one = |case| {
        let subject = Subject { case, cases: &cases, evidence, change, intent, survey };
        let (mut decision, blamed) = places::decide(&subject);
        let is_cut_short =
            unfinished.is_some() && !case.is_settled && evidence.depth(case.id()) > Depth::AtSight;
        if is_cut_short {
            decision.cut_short();
        }
        let finding = finding(evidence, blamed.as_ref().unwrap_or(case), &decision, &mut locator);
        let culprits_failure = blamed.as_ref().and_then(|it| it.hidden).unwrap_or(case.failure);
        let expected_at = culprits_failure.frames.iter().find(|it| {
            it.path == finding.at.path && (**it == finding.at || culprits_failure != case.failure)
        });
        let question = question::of(&subject, &decision, expected_at, !is_cut_short);
        Finding {
            other_culprits: culprit::others(evidence, case, finding.culprit.as_ref()),
            cause: format!("{} {}", finding.cause, question.as_ref().map_or("", |it| &it.id)),
            question,
            ..finding
        }
    };
    let mut findings: Vec<Finding> = cases.iter().map(judge_one).collect();
    question::unify(&mut findings);
    findings
}

fn finding(
    evidence: &Evidence,
    case: &Case<'_>,
    decision: &Decision,
    locator: &mut culprit::Locator<'_>,
) -> Finding {
    let declared = || Location { path: case.result.path.clone(), line: case.result.line.unwrap_or(1) };
    let in_test_file = |frame: &&Location| {
        frame.path == case.result.path
            && (case.result.unit != Unit::Test || evidence.side_of(frame) == Side::Test)
    };
    let at = case.failure.frames.iter().find(in_test_file).cloned().unwrap_or_else(declared);
    let in_scope = !case.is_pre_existing();
    let (culprit, past_lines) = match factor::past_culprit(case) {
        Some((culprit, lines)) => (Some(culprit), Some(lines)),
        None => (locator.locate(case, decision), None),
    };
    let factor = factor::of(evidence, case, &decision.signs);
    let fails_with = case.flip.as_ref().map(|it| it.fails_with.clone()).unwrap_or_default();
    let (polluter, reproduce_with) = match &case.behaviour {
        Behaviour::OrderDependent { others, relation: Relation::PollutedBy } => {
            let mut tests: Vec<_> = others.iter().chain([case.id()]).cloned().collect();
            tests.sort_by_key(|test| case.found_in.position(test));
            (others.first().cloned(), tests)
        }
        Behaviour::OrderDependent { others, relation: Relation::Needs } => {
            (others.first().cloned(), vec![case.id().clone()])
        }
        Behaviour::Conditional
            if fails_with.iter().all(|it| matches!(it, Variation::Workers | Variation::Import(_))) =>
        {
            (case.flip.as_ref().and_then(|it| it.partners.first().cloned()), Vec::new())
        }
        _ if case.result.unit == Unit::SetUp => (None, Vec::new()),
        _ => (None, case.selection()),
    };
    let subject = match (&culprit, &polluter) {
        (Some(culprit), _) => format!("{}:{}", culprit.path, culprit.start_line),
        (None, Some(polluter)) => polluter.to_string(),
        (None, None) if let Some(factor) = &factor => factor.detail.clone(),
        (None, None) if let Some(unapplied) = &case.unapplied => unapplied.path.to_owned(),
        (None, None) if matches!(case.symptom, Symptom::Environment(_) | Symptom::MissingName { .. }) => {
            case.failure.headline()
        }
        (None, None) => format!("{} {}", case.failure.frames.first().unwrap_or(&at), case.signature),
    };
    Finding {
        test: case.id().clone(),
        runner: evidence.suite.runner.clone(),
        verdict: decision.verdict,
        confidence: decision.confidence,
        category: category(case, decision.verdict),
        in_scope,
        rationale: decision.rationale(),
        observations: observations::of(evidence, case, decision.quote.as_ref()),
        missing_evidence: decision.missing_evidence.as_deref().map(one_line),
        excerpt: culprit::excerpt(evidence, culprit.as_ref(), &at).or(past_lines),
        cause: format!(
            "{} {:?} {:?} {in_scope} {subject}",
            decision.row, decision.verdict, decision.confidence
        ),
        rule: decision.name(),
        signs: decision.signs.clone(),
        is_declared: false,
        headline: clip(&one_line(&case.failure.gist()), 200),
        error: if case.failure.detail.is_empty() { &case.failure.message } else { &case.failure.detail }
            .clone(),
        reproduce: String::new(),
        signature: case.signature.clone(),
        runs: observations::runs(evidence, case.id()),
        difference: case
            .page
            .and_then(difference::of_element)
            .or_else(|| difference::of_snapshot(case.failure)),
        screenshots: Vec::new(),
        opinion: None,
        question: None,
        factor,
        fails_with,
        at,
        culprit,
        other_culprits: Vec::new(),
        polluter,
        reproduce_with,
    }
}

fn category(case: &Case<'_>, verdict: Verdict) -> Category {
    if case.unapplied.is_some() {
        Category::Other
    } else if difference::is_of_snapshot(case.failure) {
        Category::Visual
    } else if matches!(case.symptom, Symptom::Environment(_)) && verdict == Verdict::Environment
        || case.result.unit != Unit::Test
    {
        Category::Other
    } else if is_browser_step(case.failure) {
        Category::BrowserFlow
    } else if matches!(case.symptom, Symptom::Syntax | Symptom::MissingAwait) || case.typo.is_some() {
        Category::Other
    } else {
        Category::Behavioural
    }
}
