//! Rules for a test that has been seen to pass and to fail on the same code.

use super::{Court, Ruling, brief};
use crate::change::Side;
use crate::finding::Confidence::{High, Medium};
use crate::finding::Verdict::{ApplicationBug, Environment, Flaky};
use crate::outcome::TestId;
use crate::pattern;
use crate::plan::{Behaviour, Case, Observed, Relation};
use crate::symptom::Symptom;

pub(super) fn rule(court: &Court<'_>, case: &Case<'_>) -> Option<Ruling> {
    let rate = format!("It failed {} of {} runs on the same code", case.head.failed, case.head.runs());
    Some(match &case.behaviour {
        Behaviour::Steady => return None,
        Behaviour::Unsteady => Ruling::low(
            "passed-on-rerun",
            Flaky,
            format!("{rate}. Confirm by rerun, then deflake."),
            "Runs in the suite's order and at the base, to tell order from chance and an old flake from a new race.",
        ),
        Behaviour::OnlyInCheckout => Ruling::low(
            "only-in-working-tree",
            Environment,
            "It always fails in the working tree and always passes in a fresh copy of it. Look for stale caches, build output or leftover files.",
            "A run after cleaning the files that git ignores.",
        ),
        Behaviour::OrderDependent { others, relation } => order(case, others, *relation),
        Behaviour::Intermittent => chance(court, case, &rate),
    })
}

fn order(case: &Case<'_>, others: &[TestId], relation: Relation) -> Ruling {
    let first = others.first().map(|test| crate::text::clip(&test.0, 120)).unwrap_or_default();
    let other = if others.len() > 1 { format!("{first} and {} more", others.len() - 1) } else { first };
    if relation == Relation::Needs {
        let rationale =
            format!("It passes only after {other}, which no longer runs before it. Give it its own set-up.");
        return Ruling::new("needs-another-test", Flaky, Medium, rationale);
    }
    if (case.is_new_pollution() || case.may_leak_through_change) && case.base_code == Observed::Passes {
        let rationale = format!(
            "It now fails after {other}; on the base's code the same two tests pass. The change lets state leak: fix the application."
        );
        return Ruling::new("new-state-leak", ApplicationBug, Medium, rationale);
    }
    if case.is_new_pollution() && !case.base_code.fails() {
        let rationale = format!(
            "It passes alone and fails after {other}. Neither test changed, and they passed together at the base."
        );
        return Ruling::low(
            "polluted",
            Flaky,
            rationale,
            "A run of both tests on the base's code, to see whether the application began to leak state.",
        );
    }
    if case.may_leak_through_change {
        let rationale = format!(
            "It passes alone and fails after {other}. They share state through code that the change wrote."
        );
        return Ruling::low(
            "polluted",
            Flaky,
            rationale,
            "Is the application meant to keep that state? If not, this is an application bug.",
        );
    }
    let rationale = format!("It passes alone and fails after {other}. Make that test clean up after itself.");
    Ruling::new("polluted", Flaky, if others.len() <= 3 { High } else { Medium }, rationale)
}

fn chance(court: &Court<'_>, case: &Case<'_>, rate: &str) -> Ruling {
    let base = case.baseline;
    let code_moved = court.evidence.change.touches(Side::Application);
    if court.evidence.suite.is_from_reports && case.head.failed == 1 {
        return only_in_report(case);
    }
    if case.is_new_race() && code_moved {
        let rationale = format!(
            "{rate}, and none of {} on the base's code. The change brought in a race or randomness: fix the application.",
            base.passed
        );
        return Ruling::new("new-race", ApplicationBug, Medium, rationale);
    }
    if let Symptom::Environment(lack) = &case.symptom {
        let rationale =
            format!("{rate}, when {}. Make it dependable.", lack.describe().0.replace("does not", "did not"));
        return Ruling::low(
            "intermittent-environment",
            Environment,
            rationale,
            "Whether the test starts that resource itself and does not wait for it.",
        );
    }
    if base.is_mixed() || base.failed > 0 && !case.is_authored() {
        let rationale = format!(
            "{rate}, and {} of {} on the base's code, so the change's code is not the cause. Deflake it.",
            base.failed,
            base.runs()
        );
        return Ruling::new("flaky-without-change", Flaky, High, rationale);
    }
    if !code_moved && court.evidence.change.base_commit.is_some() {
        return Ruling::new(
            "flaky-without-change",
            Flaky,
            High,
            format!("{rate}, and the application is unchanged. Deflake it."),
        );
    }
    let gambles = pattern!(
        r"\bsleep\b|setTimeout|waitForTimeout|\brand(om)?\b|\btime\.(time|monotonic|perf_counter)|Date\.now|(Instant|SystemTime)::now|\bnow\(\)"
    );
    let body = case.body_text(court.evidence);
    if let Some(call) = gambles.find(&body).filter(|_| case.is_authored() || case.head.failed == 1) {
        let rationale =
            format!("{rate}, and the test itself depends on `{}`. Deflake it.", brief(call.as_str()));
        return Ruling::new("test-depends-on-chance", Flaky, Medium, rationale);
    }
    let missing = match base.runs() {
        0 => "Runs on the base's code, to tell a flaky test from a race in the change.".to_owned(),
        runs => format!(
            "More runs at the base: {runs} passes there only bound its failure rate below {}%.",
            failure_bound(runs)
        ),
    };
    Ruling::low(
        "intermittent",
        Flaky,
        format!("{rate}. A race in the change is not ruled out. Confirm by rerun, then deflake."),
        missing,
    )
}

/// The runs here were on another machine, and perhaps on other code, so they show no flakiness.
fn only_in_report(case: &Case<'_>) -> Ruling {
    let here = format!("It passes all {} runs here", case.head.passed);
    if let Symptom::Environment(lack) = &case.symptom {
        let (problem, remedy) = lack.describe();
        return Ruling::new(
            "lacks-resource-elsewhere",
            Environment,
            Medium,
            format!("{here}. Where the report was written, {problem}. {remedy} there."),
        );
    }
    let missing = "A rerun where the report was written, on this same code: a bug may show only on that platform, or be fixed already.";
    Ruling::low(
        "only-in-report",
        Flaky,
        format!("{here}, and failed only in the report. Confirm by rerun there, then deflake."),
        missing,
    )
}

/// The failure rate, in percent, above which this many passes in a row would be a 1-in-20 fluke.
pub(super) fn failure_bound(passes: usize) -> f64 {
    ((1.0 - 0.05_f64.powf(1.0 / passes as f64)) * 100.0).ceil()
}
