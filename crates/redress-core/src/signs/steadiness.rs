//! The test has passed and failed on the same code.

use super::{Found, Sign, Subject};
use crate::plan::Behaviour;

pub fn find(&Subject { case, evidence, .. }: &Subject<'_>) -> Option<Found> {
    let (head, base) = (case.head, case.baseline);
    let rate = Sign::PassesAtTimes.shown_by(format!(
        "It failed {} of {} runs on the same code.",
        head.failed,
        head.runs()
    ));
    Some(match case.behaviour {
        Behaviour::Steady | Behaviour::OrderDependent { .. } | Behaviour::Conditional => return None,
        Behaviour::OnlyInCheckout => Sign::OnlyInWorkingTree
            .shown_by("It always fails in the working tree and always passes in a fresh copy of it.")
            .asking("A run after cleaning the files that git ignores."),
        Behaviour::OnlyInCopy => Sign::OnlyInCopy
            .shown_by("It always passes in the working tree and always fails in a fresh copy of it.")
            .asking("A run in a copy that has what the test needs: set `prepare` in redress.toml."),
        // The runs here were on another machine, and perhaps on other code, so they show no flakiness.
        Behaviour::Intermittent if evidence.suite.is_from_reports && head.failed == 1 => Sign::OnlyInReport
            .shown_by(format!("It passes all {} runs here, and failed only in the report.", head.passed))
            .asking(
                "A rerun where the report was written, on this same code: a bug may show only on that \
                 platform, or be fixed already.",
            ),
        Behaviour::Unsteady => rate.asking(
            "Runs in the suite's order and at the base, to tell order from chance and an old flake from a \
             new race.",
        ),
        Behaviour::Intermittent if base.runs() == 0 => {
            rate.asking("Runs on the base's code, to tell a flaky test from a race in the change.")
        }
        Behaviour::Intermittent => rate.asking(format!(
            "More runs at the base: {} passes there only bound its failure rate below {}%.",
            base.runs(),
            base.failure_bound()
        )),
    })
}
