//! Says in a few words what each experiment showed about a test.

use std::collections::BTreeMap;

use crate::evidence::{Evidence, History};
use crate::experiment::Code;
use crate::finding::{Observation, Version};
use crate::intent::Sentence;
use crate::outcome::TestId;
use crate::page_reading::Seen;
use crate::plan::{Behaviour, Case, Observed, Proof, Relation};
use crate::text::{clip, count, one_line};

const MAX_NAMED_PLACES: usize = 4;

/// A run that did not reach the test, or ran other code than it should, is left out.
pub(super) fn runs(evidence: &Evidence, test: &TestId) -> BTreeMap<Version, Vec<bool>> {
    let mut runs = BTreeMap::<_, Vec<bool>>::new();
    for run in evidence
        .runs
        .iter()
        .filter(|run| run.foreign_code.is_none() && (run.passed(test) || run.failed(test)))
    {
        let version = match run.experiment.code {
            Code::Checkout | Code::Copy if run.experiment.purpose.is_plain() => Version::Unchanged,
            Code::Checkout | Code::Copy | Code::Varied(..) | Code::Past { .. } => continue,
            Code::Base | Code::FreshBase => Version::Base,
            Code::BaseTests => Version::BaseTests,
            Code::BaseCode => Version::BaseCode,
            Code::Reverted(_) => Version::Reverted,
            Code::Edited(_) | Code::Rewritten(_) | Code::Migrated(_) => Version::Edited,
        };
        runs.entry(version).or_default().push(run.passed(test));
    }
    runs
}

pub(super) fn of(evidence: &Evidence, case: &Case<'_>, quote: Option<&Sentence>) -> Vec<Observation> {
    let mut found = Vec::new();
    let mut note = |kind: &str, result: String| {
        found.push(Observation { kind: kind.to_owned(), result: one_line(&result) })
    };
    match &case.behaviour {
        Behaviour::OrderDependent { others, relation } => {
            let others = others.iter().take(3).map(ToString::to_string).collect::<Vec<_>>().join(", ");
            let how = if *relation == Relation::Needs {
                "fails alone, passed at the base after"
            } else {
                "passes alone, fails with"
            };
            note("order", format!("{how} {others}"));
        }
        _ => note("rerun", format!("failed {} of {}", case.head.failed, count(case.head.runs(), "run"))),
    }
    if let Some(why) = &case.distrust {
        note("control", format!("not tried on other code, as {why}"));
    }
    let baseline = case.baseline;
    if case.behaviour == Behaviour::Conditional {
        phrase(&case.base, "at the base, when run so").into_iter().for_each(|result| note("base", result));
    } else if baseline.failed > 0 {
        note("base", format!("failed {} of {} on the base's code", baseline.failed, baseline.runs()));
    } else if baseline.passed > 0 {
        note(
            "base",
            format!(
                "passed {} on the base's code (failure rate under {}%, at 95% confidence)",
                count(baseline.passed, "run"),
                baseline.failure_bound()
            ),
        );
    } else if let Some(result) = phrase(&case.base, "at the base") {
        note("base", result);
    }
    if let Proof::Lacking(why) = &case.base_proof {
        note("base", format!("that proves nothing, as {why}"));
    } else if case.base_code != case.base {
        phrase(&case.base_code, "on the base's code with the new tests")
            .into_iter()
            .for_each(|result| note("new-tests-on-base", result));
    }
    if case.base_tests == Observed::Passes {
        note("base-tests-on-change", "the base's version of it passes on the new code".to_owned());
    }
    if let Some(page) = case.page {
        note(
            "page",
            match &page.seen {
                Seen::Drift { doubt: Some(doubt), .. } => format!("in the trace {}, but {doubt}", page.why),
                Seen::Drift { replacement: Some(new), .. } => {
                    format!("in the trace `{new}` finds the element")
                }
                _ => format!("in the trace {}", page.why),
            },
        );
    }
    if let Some(hidden) = case.hidden {
        note(
            "hidden",
            format!("the culprit's own failure lies behind this one: {}", clip(&hidden.gist(), 200)),
        );
    }
    if !case.revert.is_empty() {
        let named =
            case.revert.iter().take(MAX_NAMED_PLACES).map(|hunk| format!("{}:{}", hunk.path, hunk.span().0));
        let more = case.revert.len().saturating_sub(MAX_NAMED_PLACES);
        let places: Vec<String> = named.chain((more > 0).then(|| count(more, "other place"))).collect();
        let others = if case.hidden.is_some() { ", and the other places," } else { "" };
        note("revert", format!("passes with {}{others} reverted", places.join(" and ")));
    }
    if let Some(test) = case.revert_breaks.first() {
        note("side-effects", format!("that revert breaks {test}, which the change wrote"));
    }
    match &case.repair {
        Some(repair) => note("trial-edit", format!("{} fixes it and breaks nothing", repair.describe())),
        None if case.trials > 0 => {
            note("trial-edit", format!("no clean fix among {}", count(case.trials, "one-token edit")))
        }
        None => {}
    }
    if let Some((written, meant)) = &case.typo {
        note("test-edit", format!("passes with `{meant}` for `{written}`"));
    }
    if case.passes_reworded {
        note("test-edit", "passes once it uses the new words".to_owned());
    }
    super::factor::observations(evidence, case).into_iter().for_each(|(kind, result)| note(kind, result));
    if let Some(History { runs, failures, flaky, first_failed }) = evidence.context.history.get(case.id()) {
        let retried = if *flaky > 0 { format!(" and needed a retry in {flaky}") } else { String::new() };
        let since = first_failed.as_ref().map(|date| format!(", first on {date}")).unwrap_or_default();
        note("history", format!("failed {failures} of {}{since}{retried}", count(*runs, "earlier run")));
    }
    if let Some(sentence) = quote {
        note("intent", format!("{} says: {}", sentence.origin, clip(&sentence.text, 160)));
    }
    found
}

fn phrase(seen: &Observed, place: &str) -> Option<String> {
    match seen {
        Observed::Passes => Some(format!("passes {place}")),
        Observed::Fails { same_way: true } => Some(format!("fails the same way {place}")),
        Observed::Fails { same_way: false } => Some(format!("fails in another way {place}")),
        Observed::Absent => Some(format!("does not exist {place}")),
        Observed::Unknown(why) => why.as_ref().map(|why| format!("no result {place} ({})", clip(why, 160))),
    }
}
