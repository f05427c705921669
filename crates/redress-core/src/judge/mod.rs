//! Turns evidence into verdicts. The first rule that applies decides.

mod announced;
mod change_rules;
mod culprit;
mod environment_rules;
mod flaky_rules;
mod intent;
mod lean;
mod observations;
mod predictions;
pub(crate) mod rewording;
mod test_rules;

pub use intent::announcements;
pub use predictions::judge_predictions;

use crate::change::Side;
use crate::evidence::Evidence;
use crate::finding::{Category, Confidence, Finding, Verdict};
use crate::outcome::{Location, Unit};
use crate::pattern;
use crate::plan::{Behaviour, Case, Observed, Relation, investigate};
use crate::symptom::Symptom;
use crate::text::{clip, one_line};

pub const MAX_RATIONALE: usize = 280;

/// What a rule concludes.
struct Ruling {
    rule: &'static str,
    verdict: Verdict,
    confidence: Confidence,
    rationale: String,
    missing_evidence: Option<String>,
    /// The author's words that the ruling rests on.
    quote: Option<intent::Sentence>,
}

impl Ruling {
    fn new(
        rule: &'static str,
        verdict: Verdict,
        confidence: Confidence,
        rationale: impl Into<String>,
    ) -> Self {
        Self { rule, verdict, confidence, rationale: rationale.into(), missing_evidence: None, quote: None }
    }

    /// The likelier verdict, and what would settle it.
    fn low(
        rule: &'static str,
        verdict: Verdict,
        rationale: impl Into<String>,
        missing: impl Into<String>,
    ) -> Self {
        Self {
            missing_evidence: Some(missing.into()),
            ..Self::new(rule, verdict, Confidence::Low, rationale)
        }
    }

    fn quoting(self, sentence: &intent::Sentence) -> Self {
        Self { quote: Some(sentence.clone()), ..self }
    }
}

/// What the rules read.
struct Court<'e> {
    evidence: &'e Evidence,
    intent: intent::Intent,
    cases: &'e [Case<'e>],
}

/// One finding for each failure of the first run, on as much evidence as there is.
pub fn judge(evidence: &Evidence) -> Vec<Finding> {
    let (cases, unfinished) = investigate(evidence);
    let court = Court { evidence, intent: intent::Intent::of(&evidence.change), cases: &cases };
    let mut locator = culprit::Locator::new(evidence);
    let judge_one = |case| {
        let mut ruling = flaky_rules::rule(&court, case)
            .or_else(|| environment_rules::rule(&court, case))
            .or_else(|| test_rules::rule(&court, case))
            .unwrap_or_else(|| change_rules::rule(&court, case));
        if let Some(missing) = ruling.missing_evidence.as_mut().filter(|_| unfinished.is_some()) {
            missing.push_str(" The experiments were cut short; a larger --budget may settle it.");
        }
        finding(evidence, case, ruling, &mut locator)
    };
    cases.iter().map(judge_one).collect()
}

fn finding(
    evidence: &Evidence,
    case: &Case<'_>,
    ruling: Ruling,
    locator: &mut culprit::Locator<'_>,
) -> Finding {
    let declared = || Location { path: case.result.path.clone(), line: case.result.line.unwrap_or(1) };
    let in_test_file = |frame: &&Location| {
        frame.path == case.result.path
            && (case.result.unit != Unit::Test || evidence.side_of(frame) == Side::Test)
    };
    let at = case.failure.frames.iter().find(in_test_file).cloned().unwrap_or_else(declared);
    let in_scope = is_in_scope(evidence, case);
    let culprit = if in_scope { locator.locate(case, ruling.verdict) } else { None };
    let (polluter, reproduce_with) = match &case.behaviour {
        Behaviour::OrderDependent { others, relation: Relation::PollutedBy } => {
            let mut tests: Vec<_> = others.iter().chain([case.id()]).cloned().collect();
            tests.sort_by_key(|test| evidence.runs[0].position(test));
            (others.first().cloned(), tests)
        }
        Behaviour::OrderDependent { others, relation: Relation::Needs } => {
            (others.first().cloned(), vec![case.id().clone()])
        }
        _ if case.result.unit == Unit::SetUp => (None, Vec::new()),
        _ => (None, case.selection()),
    };
    let subject = match (&culprit, &polluter) {
        (Some(culprit), _) => format!("{}:{}", culprit.path, culprit.start_line),
        (None, Some(polluter)) => polluter.to_string(),
        (None, None) if matches!(case.symptom, Symptom::Environment(_) | Symptom::MissingName { .. }) => {
            case.failure.headline()
        }
        (None, None) => format!("{} {}", case.failure.frames.first().unwrap_or(&at), case.signature),
    };
    Finding {
        test: case.id().clone(),
        runner: evidence.suite.runner.clone(),
        verdict: ruling.verdict,
        confidence: ruling.confidence,
        category: category(case, ruling.verdict),
        in_scope,
        rationale: clip(&one_line(&ruling.rationale), MAX_RATIONALE),
        observations: observations::of(case, evidence.context.history.get(case.id()), ruling.quote.as_ref()),
        missing_evidence: ruling.missing_evidence.as_deref().map(one_line),
        excerpt: culprit::excerpt(evidence, culprit.as_ref(), &at),
        cause: format!("{} {:?} {in_scope} {subject}", ruling.rule, ruling.confidence),
        rule: ruling.rule.to_owned(),
        headline: clip(&one_line(&case.failure.gist()), 200),
        error: if case.failure.detail.is_empty() { &case.failure.message } else { &case.failure.detail }
            .clone(),
        reproduce: String::new(),
        signature: case.signature.clone(),
        runs: observations::runs(evidence, case.id()),
        screenshots: Vec::new(),
        opinion: None,
        at,
        culprit,
        polluter,
        reproduce_with,
    }
}

fn is_in_scope(evidence: &Evidence, case: &Case<'_>) -> bool {
    match case.base {
        Observed::Fails { .. } => false,
        Observed::Passes => true,
        // With no base run we cannot tell what the test reaches, only whether anything could have been.
        Observed::Unknown(_) => {
            evidence.change.base_commit.is_none()
                || evidence.change.hunks().any(|hunk| hunk.side != Side::Docs)
        }
    }
}

fn category(case: &Case<'_>, verdict: Verdict) -> Category {
    let message = &case.failure.message;
    if pattern!(r"(?i)snapshot|screenshot").is_match(&case.failure.headline()) {
        Category::Visual
    } else if matches!(case.symptom, Symptom::Environment(_)) && verdict == Verdict::Environment
        || case.result.unit != Unit::Test
    {
        Category::Other
    } else if pattern!(r"\b(locator|page|frame)\.\w+: |expect\((locator|page)\)|waiting for (getBy|locator)")
        .is_match(message)
    {
        Category::BrowserFlow
    } else if matches!(case.symptom, Symptom::Syntax | Symptom::MissingAwait) || case.typo.is_some() {
        Category::Other
    } else {
        Category::Behavioural
    }
}

/// Text for a rationale, short enough to leave room for the conclusion.
fn brief(text: &str) -> String {
    clip(&one_line(text), 70)
}
