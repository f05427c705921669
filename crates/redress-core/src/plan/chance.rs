//! For an intermittent test: how often does it fail, and did it before the change?

use super::{Behaviour, Case, Lookup, Observed, Step, Tally, steadiness};
use crate::change::Side;
use crate::experiment::{Code, Purpose};

pub fn measure<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let is_intermittent = |case: &Case<'e>| case.behaviour == Behaviour::Intermittent;
    let few = lookup.affordable(8, 2, 6);
    steadiness::repeat(lookup, cases.iter().filter(|case| is_intermittent(case)), few)?;
    let change = &lookup.evidence.change;
    let comparable =
        |case: &Case<'e>| is_intermittent(case) && case.runs_in_copy && change.base_commit.is_some();
    for times in 1..=lookup.affordable(60, 4, 24) {
        for case in cases.iter_mut().filter(|case| comparable(case)) {
            let runs = lookup.runs(Purpose::Base, &baseline(case), case.id());
            case.baseline = Tally::of(runs.into_iter().filter(|run| run.foreign_code.is_none()), case.id());
            if !case.is_authored() && case.baseline.failed > 0 {
                case.base = Observed::Fails { same_way: true };
            }
        }
        // One failure at the base settles it. Without one, go on only while more runs could show a difference.
        let undecided = |case: &&Case<'e>| {
            let can_differ = change.touches(Side::Application) || !case.is_authored();
            let runs_there = times == 1 || case.baseline.runs() > 0;
            let is_settled =
                case.baseline.failed > 0 && (!case.is_authored() || case.baseline.passed > 0 || times > few);
            let may_tell = times <= few || case.head.failed > 1 && !case.is_new_race();
            comparable(case) && can_differ && runs_there && !is_settled && may_tell
        };
        for code in [Code::Base, Code::BaseCode] {
            lookup.require(
                Purpose::Base,
                &code,
                cases.iter().filter(undecided).filter(|case| baseline(case) == code),
                times,
            )?;
        }
        steadiness::repeat(lookup, cases.iter().filter(undecided), times)?;
    }
    Ok(())
}

fn baseline(case: &Case<'_>) -> Code {
    if case.is_authored() { Code::BaseCode } else { Code::Base }
}

impl Case<'_> {
    /// The base is steady and the change is not, by more than luck would explain.
    pub fn is_new_race(&self) -> bool {
        // The first run is why we are looking, so it is no fair sample.
        let sample = Tally { failed: self.head.failed.saturating_sub(1), ..self.head };
        self.baseline.failed == 0 && self.baseline.passed > 0 && luck(sample, self.baseline.passed) < 0.002
    }
}

/// Fisher's exact test: the chance that all failures fall on the change if the base is no better.
fn luck(head: Tally, base_passes: usize) -> f64 {
    (0..head.failed)
        .map(|nth| (head.runs() - nth) as f64 / (head.runs() + base_passes - nth) as f64)
        .product()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fisher_matches_the_textbook() {
        assert!((luck(Tally { passed: 5, failed: 5 }, 10) - 0.01625).abs() < 0.00001);
        assert_eq!(luck(Tally { passed: 5, failed: 0 }, 10), 1.0);
    }
}
