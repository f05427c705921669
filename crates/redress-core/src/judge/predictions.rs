//! Verdicts on failures that were only foretold. None is above `medium`, flaky or the environment's.

use super::intent::Intent;
use super::{MAX_RATIONALE, Ruling, brief, culprit};
use crate::change::Change;
use crate::evidence::Evidence;
use crate::finding::Confidence::Medium;
use crate::finding::Verdict::{ApplicationBug, TestBug};
use crate::finding::{Category, Culprit, Finding, Observation};
use crate::outcome::Location;
use crate::pattern;
use crate::prediction::{PredictedBreak, Prediction};
use crate::text::clip;

pub fn judge_predictions(change: &Change, predictions: Vec<Prediction>) -> Vec<Finding> {
    let (intent, evidence) = (Intent::of(change), Evidence { change: change.clone(), ..Evidence::default() });
    let finding = |Prediction { test, at, breakage, source }: Prediction| {
        let (facts, ruling) = (facts(&breakage, source.as_ref()), rule(&intent, &breakage, source.is_some()));
        let culprit = source.map(|at| suspect(change, &at));
        let said = ruling.quote.iter().map(|it| Observation {
            kind: "intent".to_owned(),
            result: format!("{} says \"{}\"", it.origin, brief(&it.text)),
        });
        Finding {
            test,
            runner: "none".to_owned(),
            verdict: ruling.verdict,
            confidence: ruling.confidence,
            category: match breakage {
                PredictedBreak::Locator { .. } => Category::BrowserFlow,
                PredictedBreak::Syntax | PredictedBreak::UnknownName(_) => Category::Other,
                _ => Category::Behavioural,
            },
            in_scope: true,
            rule: ruling.rule.to_owned(),
            rationale: clip(&format!("Predicted, not seen: {facts}. {}", ruling.rationale), MAX_RATIONALE),
            missing_evidence: ruling.missing_evidence,
            observations: [Observation { kind: "reading".to_owned(), result: "nothing was run".to_owned() }]
                .into_iter()
                .chain(said)
                .collect(),
            excerpt: culprit::excerpt(&evidence, culprit.as_ref(), &at),
            cause: facts.clone(),
            signature: facts,
            at,
            culprit,
            polluter: None,
            reproduce_with: Vec::new(),
            reproduce: String::new(),
            headline: String::new(),
            error: String::new(),
            runs: Default::default(),
            screenshots: Vec::new(),
            opinion: None,
        }
    };
    predictions.into_iter().map(finding).collect()
}

fn suspect(change: &Change, at: &Location) -> Culprit {
    let piece = change
        .hunk_at(at)
        .and_then(|hunk| crate::diff::pieces(change, hunk).into_iter().find(|it| it.touches(at)));
    let replaced = piece.iter().filter(|it| !it.whole_file).flat_map(|it| change.old_lines(it));
    Culprit {
        path: at.path.clone(),
        start_line: at.line,
        end_line: at.line,
        proved: false,
        replaced: replaced.map(str::to_owned).collect(),
    }
}

fn facts(breakage: &PredictedBreak, source: Option<&Location>) -> String {
    let fate = |new: &Option<String>| {
        new.as_ref().map_or("removed".to_owned(), |new| format!("made \"{}\"", clip(new, 50)))
    };
    match breakage {
        PredictedBreak::RemovedName(name) => format!("the test uses `{name}`, which the change removed"),
        PredictedBreak::BrokenImport(name) => {
            format!("the application still imports `{name}`, which the change removed")
        }
        PredictedBreak::UnknownName(name) => {
            format!("the test imports `{name}`, which the project does not have")
        }
        PredictedBreak::Literal { old, new } => {
            format!("the test expects \"{}\", which the change {}", clip(old, 50), fate(new))
        }
        PredictedBreak::Locator { old, new } => {
            format!("the test finds an element by \"{}\", which the change {}", clip(old, 50), fate(new))
        }
        PredictedBreak::Syntax => source
            .map_or("the test's file does not parse".to_owned(), |at| format!("{} does not parse", at.path)),
    }
}

fn rule(intent: &Intent, breakage: &PredictedBreak, is_in_application: bool) -> Ruling {
    let unannounced = |rule, verdict| {
        let missing = "A run of the test. If this was meant, say so in the commit message or with --intent.";
        let lean = if verdict == TestBug {
            "That looks deliberate, but nothing announces it."
        } else {
            "Nothing says that this was meant, so the test stands."
        };
        Ruling::low(rule, verdict, lean, missing)
    };
    let announced = |rule, sentence: &super::intent::Sentence| {
        Ruling::new(
            rule,
            TestBug,
            Medium,
            format!("It is announced in {}: bring the test up to date.", sentence.origin),
        )
        .quoting(sentence)
    };
    let unless_refactor = if intent.claims_no_change() { ApplicationBug } else { TestBug };
    match breakage {
        PredictedBreak::Syntax if is_in_application => Ruling::low(
            "predicted-syntax",
            ApplicationBug,
            "Fix the application.",
            "A run, since the syntax may only be newer than redress.",
        ),
        PredictedBreak::Syntax => Ruling::new("predicted-syntax", TestBug, Medium, "Fix the test."),
        PredictedBreak::BrokenImport(_) => {
            Ruling::new("predicted-broken-import", ApplicationBug, Medium, "Fix the application.")
        }
        PredictedBreak::UnknownName(_) => Ruling::low(
            "predicted-unknown-name",
            TestBug,
            "It is misspelt, or was never written.",
            "Should the application have this name?",
        ),
        PredictedBreak::RemovedName(name) => intent.announcing_removal(name).map_or_else(
            || unannounced("predicted-removal", unless_refactor),
            |it| announced("predicted-announced-removal", it),
        ),
        PredictedBreak::Literal { old, new: Some(new) } | PredictedBreak::Locator { old, new: Some(new) } => {
            let [from, to] = [old, new].map(|it| format!(r#"["'`$€£]*{}["'`%]*"#, regex::escape(it)));
            let swap = regex::Regex::new(&format!(
                r"(?i)(^|\s)({from}( \w+)? (to|with|->|→|is now|becomes) {to}|{to} instead of {from})($|\W)"
            ));
            let names_both =
                |it: &&super::intent::Sentence| swap.as_ref().is_ok_and(|swap| swap.is_match(&it.text));
            let is_wording = matches!(breakage, PredictedBreak::Locator { .. })
                || [old, new].iter().all(|it| pattern!(r"^\p{Lu}\p{Ll}\D*$").is_match(it));
            let lean = if is_wording && !crate::code::tokens::resembles(old, new) {
                unless_refactor
            } else {
                ApplicationBug
            };
            intent.affirmative().find(names_both).map_or_else(
                || unannounced("predicted-change", lean),
                |it| announced("predicted-announced-change", it),
            )
        }
        PredictedBreak::Literal { .. } | PredictedBreak::Locator { .. } => {
            unannounced("predicted-loss", ApplicationBug)
        }
    }
}
