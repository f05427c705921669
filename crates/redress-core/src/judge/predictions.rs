//! Verdicts on failures that were only foretold. None is above `medium`, flaky or the environment's.

use super::culprit;
use super::table::{self, MAX_RATIONALE};
use crate::change::Change;
use crate::code::tokens::resembles;
use crate::evidence::Evidence;
use crate::finding::{Category, Culprit, Finding, Observation};
use crate::intent::{Intent, Sentence};
use crate::outcome::Location;
use crate::pattern;
use crate::prediction::{PredictedBreak, Prediction};
use crate::signs::{Found, Sign, brief};
use crate::text::clip;

pub fn judge_predictions(change: &Change, predictions: Vec<Prediction>) -> Vec<Finding> {
    let (intent, evidence) = (Intent::of(change), Evidence { change: change.clone(), ..Evidence::default() });
    let finding = |Prediction { test, at, breakage, source }: Prediction| {
        let facts = facts(&breakage, source.as_ref());
        let decision = table::decide(&signs(&intent, &breakage, source.is_some()));
        let culprit = source.map(|at| suspect(change, &at));
        let said = decision.quote.iter().map(|it| Observation {
            kind: "intent".to_owned(),
            result: format!("{} says \"{}\"", it.origin, brief(&it.text)),
        });
        Finding {
            test,
            runner: "none".to_owned(),
            verdict: decision.verdict,
            confidence: decision.confidence,
            category: match breakage {
                PredictedBreak::Locator { .. } => Category::BrowserFlow,
                PredictedBreak::Syntax | PredictedBreak::UnknownName(_) => Category::Other,
                _ => Category::Behavioural,
            },
            in_scope: true,
            rule: decision.name(),
            signs: decision.signs.clone(),
            is_declared: false,
            factor: None,
            fails_with: Vec::new(),
            rationale: clip(
                &format!("Predicted, not seen: {facts}. {}", decision.rationale()),
                MAX_RATIONALE,
            ),
            missing_evidence: decision.missing_evidence,
            observations: [Observation { kind: "reading".to_owned(), result: "nothing was run".to_owned() }]
                .into_iter()
                .chain(said)
                .collect(),
            excerpt: culprit::excerpt(&evidence, culprit.as_ref(), &at),
            cause: facts.clone(),
            signature: facts,
            at,
            culprit,
            other_culprits: Vec::new(),
            polluter: None,
            reproduce_with: Vec::new(),
            reproduce: String::new(),
            headline: String::new(),
            error: String::new(),
            runs: Default::default(),
            difference: None,
            screenshots: Vec::new(),
            opinion: None,
            question: None,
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

/// The facts are told once, ahead of the signs. Each is weak, since nothing was run.
fn signs(intent: &Intent, breakage: &PredictedBreak, is_in_application: bool) -> Vec<Found> {
    let question = "A run of the test. If this was meant, say so in the commit message or with --intent.";
    let deliberate = |sign: Sign| {
        let found = sign.shown_by("That looks deliberate, but nothing announces it.").asking(question);
        Some(found).filter(|_| !intent.claims_no_change())
    };
    let plain = |sign: Sign| Some(sign.shown_by(""));
    let mut unexplained =
        Sign::Unexplained.shown_by("Nothing shows whether this was meant.").asking(question);
    let found = match breakage {
        PredictedBreak::Syntax if is_in_application => {
            unexplained = Sign::Unexplained
                .shown_by("")
                .asking("A run, since the syntax may only be newer than redress.");
            vec![]
        }
        PredictedBreak::Syntax => vec![plain(Sign::MiswrittenTest)],
        PredictedBreak::BrokenImport(_) => vec![plain(Sign::DoesNotLoad)],
        PredictedBreak::UnknownName(_) => {
            let found = Sign::UnknownName.shown_by("It is misspelt, or was never written.");
            vec![Some(found.asking("Should the application have this name?"))]
        }
        PredictedBreak::RemovedName(name) => vec![
            plain(Sign::RemovedName),
            intent.announcing_removal(name).map(Sentence::announcing),
            deliberate(Sign::CleanRemoval),
        ],
        PredictedBreak::Literal { old, new: Some(new) } | PredictedBreak::Locator { old, new: Some(new) } => {
            let words = pattern!(r"^\p{Lu}\p{Ll}\D*$");
            let is_wording = matches!(breakage, PredictedBreak::Locator { .. })
                || words.is_match(old) && words.is_match(new);
            vec![
                plain(Sign::Reworded),
                naming_both(intent, old, new).map(Sentence::announcing),
                deliberate(Sign::ReadsAsLabel).filter(|_| is_wording && !resembles(old, new)),
            ]
        }
        PredictedBreak::Literal { .. } | PredictedBreak::Locator { .. } => vec![],
    };
    found.into_iter().flatten().chain([unexplained]).map(|it| it.weak_if(true)).collect()
}

fn naming_both<'i>(intent: &'i Intent, old: &str, new: &str) -> Option<&'i Sentence> {
    let [from, to] = [old, new].map(|it| format!(r#"["'`$€£]*{}["'`%]*"#, regex::escape(it)));
    let swap = regex::Regex::new(&format!(
        r"(?i)(^|\s)({from}( \w+)? (to|with|->|→|is now|becomes) {to}|{to} instead of {from})($|\W)"
    ))
    .ok()?;
    intent.affirmative().find(|it| swap.is_match(&it.text))
}
