//! For an intermittent test: how often does it fail, and did it before the change?

use super::{Behaviour, Case, Lookup, Observed, Step, steadiness};
use crate::change::Side;
use crate::experiment::{Code, Purpose, Run};
use crate::outcome::{TestId, TestResult};

/// A test that fails half the time passes this many runs by luck once in a thousand tries.
pub const STEADY_RUNS: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
}

impl Tally {
    pub fn of<'e>(runs: impl IntoIterator<Item = &'e Run>, test: &TestId) -> Self {
        runs.into_iter().fold(Self::default(), |tally, run| Self {
            passed: tally.passed + usize::from(run.passed(test)),
            failed: tally.failed + usize::from(run.failed(test)),
        })
    }

    pub fn runs(self) -> usize {
        self.passed + self.failed
    }

    pub fn is_mixed(self) -> bool {
        self.passed > 0 && self.failed > 0
    }

    /// The failure rate, in percent, above which this many passes in a row would be a 1-in-20 fluke.
    pub fn failure_bound(self) -> f64 {
        ((1.0 - 0.05_f64.powf(1.0 / self.runs() as f64)) * 100.0).ceil()
    }

    /// The passes in a row which show that a test with this record has stopped failing. The rarer its failures, the more.
    pub fn passes_to_trust(self) -> usize {
        const LUCK: f64 = 0.01;
        if self.passed == 0 {
            return 1;
        }
        let pass_rate = self.passed as f64 / (self.passed + self.failed.max(1)) as f64;
        (LUCK.log(pass_rate).ceil() as usize).clamp(STEADY_RUNS, 2 * STEADY_RUNS)
    }
}

pub fn measure<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let is_intermittent = |case: &Case<'e>| case.behaviour == Behaviour::Intermittent;
    // A job that asks may go on to excuse the test. So the base must be shown steady or not, among the test's neighbours.
    let is_asked = lookup.evidence.asked.is_some();
    for case in cases.iter_mut().filter(|case| is_asked && is_intermittent(case)) {
        let is_neighbour = |it: &&TestResult| it.path == case.result.path && it.id != *case.id();
        case.companions = case.found_in.results.iter().filter(is_neighbour).map(|it| it.id.clone()).collect();
    }
    let few = lookup.affordable(8, 2, 6);
    steadiness::repeat(lookup, cases.iter().filter(|case| is_intermittent(case)), few)?;
    let change = &lookup.evidence.change;
    let comparable =
        |case: &Case<'e>| is_intermittent(case) && case.runs_in_copy && change.base_commit.is_some();
    // The first run at the base may have been without them, and then does not count.
    let (least, usual) = (if is_asked { STEADY_RUNS + 1 } else { 0 }, lookup.affordable(60, 4, 24));
    let most = usual.max(least);
    let remembered = lookup.on(&Code::Base).filter(|run| run.is_remembered).count();
    for times in 1..=most + 1 {
        for case in cases.iter_mut().filter(|case| comparable(case)) {
            let runs = lookup.runs(Purpose::Base, &baseline(case), case.id());
            let is_fair = |run: &&Run| {
                let is_other_failure = case.observed_in(Some(run)) == Observed::Fails { same_way: false };
                run.foreign_code.is_none()
                    && !run.is_remembered
                    && !is_other_failure
                    && case.companions.iter().all(|test| run.result(test).is_some())
            };
            case.baseline = Tally::of(runs.into_iter().filter(is_fair), case.id());
            if !case.is_authored() && case.baseline.failed > 0 {
                case.base = Observed::Fails { same_way: true };
            }
        }
        // One failure at the base settles it. Without one, go on only while more runs could show a difference.
        let undecided = |case: &&Case<'e>| {
            let can_differ = change.touches(Side::Application) || !case.is_authored();

            let runs_there = times <= 1 + usize::from(is_asked) + remembered || case.baseline.runs() > 0;
            let is_settled =
                case.baseline.failed > 0 && (!case.is_authored() || case.baseline.passed > 0 || times > few);
            let may_tell = times <= few
                || times <= least && !case.is_authored()
                || case.head.failed > 1 && !case.is_new_race();
            times <= most && comparable(case) && can_differ && runs_there && !is_settled && may_tell
        };
        for code in [Code::Base, Code::BaseCode] {
            lookup.require(
                Purpose::Base,
                &code,
                cases.iter().filter(undecided).filter(|case| baseline(case) == code),
                times,
            )?;
        }
        steadiness::repeat(lookup, cases.iter().filter(undecided), times.min(usual))?;
    }
    cases.iter_mut().filter(|case| is_intermittent(case)).for_each(|case| case.companions.clear());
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
