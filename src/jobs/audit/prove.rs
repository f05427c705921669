//! Breaks each risk's code in the scratch tree, and sees whether a test fails.

use std::collections::{HashSet, VecDeque};

use anyhow::Result;
use redress_core::diff;
use redress_core::experiment::{Code, Purpose, Selection};
use redress_core::outcome::Unit;
use redress_core::patch::Texts;
use redress_core::redact::Material;
use redress_core::shard::Shard;
use redress_core::text::count;
use redress_core::unproved::Unproved;
use redress_scan::audit::{self, Model};
use redress_scan::edits::Draft;

use super::document::{Basis, Fact, Mutant, Outcome, Priority, Proof, Risk, Status};
use super::reach::Reaching;
use super::suite::{Fate, SURVIVED, Suite, not_run, passes};
use crate::engine::Engine;

/// The time that is kept for confirming survivors, in runs of the suites.
const RUNS_KEPT: u64 = 3;

pub struct Prover<'p> {
    pub suites: Vec<Suite<'p>>,
    pub engine: Engine<'p>,
}

impl<'p> Prover<'p> {
    pub fn start(mut engine: Engine<'p>) -> Result<Self> {
        let suites = engine.workspace.suites.iter().map(|suite| Suite::take_baseline(&mut engine, suite));
        Ok(Self { suites: suites.collect::<Result<_>>()?, engine })
    }

    pub fn unproved(&self) -> impl Iterator<Item = Unproved> {
        self.suites.iter().filter_map(|suite| {
            let (runner, Unproved { kind, detail }) =
                (&suite.executor.suite().runner, suite.obstacle.as_ref()?);
            Some(kind.because(format!("{runner}: no mutant was run, as {detail}.")))
        })
    }

    pub fn summary(&self) -> Proof {
        let tests = self.suites.iter().map(|it| passes(&it.baseline) - it.left_out.len()).sum();
        Proof { tests, runs: self.engine.runs(), duration_ms: self.engine.budget.spent_millis() }
    }

    /// What each runner collected.
    pub fn facts(&self) -> impl Iterator<Item = Fact> {
        self.suites.iter().map(|Suite { executor, baseline, left_out, .. }| {
            let all = baseline.results.iter().filter(|it| it.unit == Unit::Test);
            let text = format!(
                "`{}` collected {}, and {} passed",
                executor.suite().runner,
                count(all.clone().count(), "test"),
                passes(baseline)
            );
            let rest = left_out.first().map(|it| {
                format!(". {} cannot run sealed and met no mutant, such as `{it}`", left_out.len())
            });
            let text = text + &rest.unwrap_or_default();
            Fact {
                basis: Basis::Proved,
                ..Fact::inferred("Run", text, all.take(1).map(|it| it.path.clone())).headline()
            }
        })
    }

    pub fn trace(&mut self, reaching: &mut Reaching, model: &Model) -> Result<()> {
        for suite in self.suites.iter_mut().filter(|it| it.obstacle.is_none()) {
            let &redress_core::evidence::Suite { traces_lines, traces_runs, .. } = suite.executor.suite();
            suite.executor.watch(Reaching::lines_to_trace(model));
            if (traces_lines || traces_runs)
                && let Some(run) =
                    suite.run(&mut self.engine, Purpose::Coverage, &Code::Copy, Selection::All)?
                && suite.is_whole_and_green(&run)
            {
                reaching.learn(&run, traces_lines, model);
            }
        }
        Ok(())
    }
}

/// One mutant, by the positions of its risk, its site and itself.
#[derive(Clone, Copy)]
struct Turn {
    risk: usize,
    site: usize,
    mutant: usize,
}

pub struct Trial<'t, 'p> {
    pub prover: &'t mut Prover<'p>,
    pub risks: &'t mut [Risk],
    pub model: &'t Model,
    pub reaching: &'t Reaching,
    pub draft: &'t Draft<'t>,
}

impl<'t> Trial<'t, '_> {
    /// The risks are tried in their order.
    pub fn run(mut self, shard: Option<Shard>) -> Result<()> {
        for is_grave in [true, false] {
            let is_due = |risk: &Risk| {
                (risk.priority <= Priority::P1) == is_grave
                    && risk.status != Status::NotWorthTesting
                    && shard.is_none_or(|it| risk.sites.first().is_some_and(|site| it.takes(*site)))
            };
            let due = self.risks.iter().enumerate().filter(|(_, it)| is_due(it));
            let turns =
                due.flat_map(|(risk, it)| it.sites.iter().map(move |&site| Turn { risk, site, mutant: 0 }));
            self.take_turns(turns.map(|it| (it, false)).collect())?;
        }
        Ok(())
    }

    /// A site's further mutants wait for the other risks, and so do the further sites of a risk with a gap.
    /// Likely survivors wait to share a run of the whole suite.
    fn take_turns(&mut self, mut waiting: VecDeque<(Turn, bool)>) -> Result<()> {
        let kept: u64 = self.prover.suites.iter().map(|it| RUNS_KEPT * it.baseline.millis).sum();
        let (mut likely, mut open) = (Vec::new(), HashSet::new());
        while !(waiting.is_empty() && likely.is_empty()) {
            let is_late = self.prover.engine.budget.left().as_millis() < kept.into();
            let next = (likely.is_empty() || !is_late).then(|| waiting.pop_front()).flatten();
            let fates = match next {
                None => self.confirm(&std::mem::take(&mut likely))?,
                Some((turn, _)) if self.model.sites[turn.site].mutants.len() <= turn.mutant => continue,
                Some((turn, false)) if open.contains(&turn.risk) => {
                    waiting.push_back((turn, true));
                    continue;
                }
                Some((turn, _)) => {
                    let fate = self.try_nearest(turn)?;
                    open.extend(fate.as_ref().is_none_or(|it| *it == SURVIVED).then_some(turn.risk));
                    likely.extend(fate.is_none().then_some(turn));
                    Vec::from_iter(fate.map(|it| (turn, it)))
                }
            };
            for (turn, fate) in fates {
                // If the whole check can go, so can any part of it.
                if matches!(fate, Ok((_, Some(_)))) {
                    waiting.push_back((Turn { mutant: turn.mutant + 1, ..turn }, true));
                }
                self.record(turn, fate);
            }
        }
        Ok(())
    }

    fn mutant(&self, turn: &Turn) -> (&'t String, &'t audit::Mutant) {
        let site = &self.model.sites[turn.site];
        (&site.at.path, &site.mutants[turn.mutant])
    }

    /// The code with all of these mutants, unless they get in each other's way.
    fn broken(&self, turns: &[Turn]) -> Result<Option<Code>> {
        let (mut all, mut texts) = (Vec::from_iter(turns.iter().map(|it| self.mutant(it))), Texts::new());
        all.sort_by_key(|(path, it)| (*path, it.bytes.start));
        let mut is_sound = all.is_sorted_by(|a, b| a.0 != b.0 || a.1.bytes.end < b.1.bytes.start);
        for (path, mutant) in all.into_iter().rev() {
            let text = texts.entry(path.clone()).or_insert_with(|| self.draft.text(path).unwrap_or_default());
            *text = mutant.applied_to(text);
        }
        for (path, text) in &texts {
            is_sound &= redress_scan::parses(path, text)?;
        }
        Ok(is_sound.then_some(Code::Rewritten(texts)))
    }

    /// `None` if the tests that reach it let it pass, or if there are none.
    fn try_nearest(&mut self, turn: Turn) -> Result<Option<Fate>> {
        let (site, visits) = (&self.model.sites[turn.site], &self.reaching.0[turn.site]);
        if site.starts_commands {
            return Ok(Some(not_run(&format!("`{}` starts commands", site.function))));
        } else if !self.reaching.is_reached(turn.site, self.model) {
            return Ok(None);
        }
        let (code, mut has_passed) = (self.broken(&[turn])?, false);
        for suite in self.prover.suites.iter_mut().filter(|it| it.can_try(site)) {
            let Some((code, part)) = code.as_ref().zip(suite.part(site, visits)) else { continue };
            match suite.fate(&mut self.prover.engine, code, site, part, self.draft)? {
                killed @ Ok((_, Some(_))) => return Ok(Some(killed)),
                // A part may fail for want of the other tests.
                other => has_passed = other.is_ok(),
            }
        }
        (!has_passed).then(|| self.try_whole(turn)).transpose()
    }

    fn try_whole(&mut self, turn: Turn) -> Result<Fate> {
        let Some(code) = self.broken(&[turn])? else { return Ok(not_run("the broken code does not parse")) };
        let (site, mut doubt) = (&self.model.sites[turn.site], None);
        for suite in self.prover.suites.iter_mut().filter(|it| it.can_try(site)) {
            match suite.fate(&mut self.prover.engine, &code, site, suite.whole.clone(), self.draft)? {
                killed @ Ok((_, Some(_))) => return Ok(killed),
                other => doubt = doubt.or(other.err()),
            }
        }
        Ok(doubt.map_or_else(|| self.survival(turn), Err))
    }

    /// It survives only the whole of every suite that could run it.
    fn survival(&self, turn: Turn) -> Fate {
        let (site, visits) = (&self.model.sites[turn.site], &self.reaching.0[turn.site]);
        let suites = Vec::from_iter(self.prover.suites.iter().filter(|it| it.is_in_language_of(site)));
        let doubt = suites.iter().find_map(|it| it.doubt_survival(site, visits));
        doubt.map_or(
            if suites.is_empty() { not_run("no suite here is in its language") } else { SURVIVED },
            Err,
        )
    }

    /// Runs the whole suites on all the mutants at once, and where a test fails, on each half of them.
    fn confirm(&mut self, turns: &[Turn]) -> Result<Vec<(Turn, Fate)>> {
        if let [turn] = *turns {
            return Ok(vec![(turn, self.try_whole(turn)?)]);
        }
        let mut code = self.broken(turns)?;
        let may_notice =
            |suite: &&mut Suite<'_>| turns.iter().any(|it| suite.can_try(&self.model.sites[it.site]));
        for suite in self.prover.suites.iter_mut().filter(may_notice) {
            let Some(all) = &code else { break };
            let run = suite.run(&mut self.prover.engine, Purpose::Mutant, all, suite.whole.clone())?;
            code = code.filter(|_| run.is_some_and(|it| suite.fate_in(&it) == SURVIVED));
        }
        if code.is_some() {
            return Ok(turns.iter().map(|it| (*it, self.survival(*it))).collect());
        }
        let (first, second) = turns.split_at(turns.len() / 2);
        Ok([self.confirm(first)?, self.confirm(second)?].concat())
    }

    fn record(&mut self, turn: Turn, fate: Fate) {
        let (path, mutant) = self.mutant(&turn);
        let original = self.draft.text(path).unwrap_or_default();
        let broken = mutant.applied_to(&original);
        let diff = |context| diff::with_context(path, &original, &broken, context);
        let masked = self.prover.engine.redactor.redact(&diff(3), Material::Source);
        // With a secret masked it would not apply, so it may do with less context.
        let is_clear = |patch: &String| patch.lines().skip(3).all(|line| masked.lines().any(|it| it == line));
        let patch = [3, 2, 1].into_iter().map(diff).find(is_clear).unwrap_or(masked.clone());
        let (outcome, killed_by) = fate.clone().unwrap_or((Outcome::NotRun, None));
        let (unproved, note) = fate.err().map(|it| (it.kind, it.detail)).unzip();
        let (path, line, what, risk) =
            (path.clone(), mutant.line, mutant.what.clone(), &mut self.risks[turn.risk]);
        risk.mutants.push(Mutant {
            path,
            line,
            what,
            patch,
            outcome,
            killed_by,
            note,
            unproved,
            site: turn.site,
        });
        conclude(risk, self.prover.summary().tests);
    }
}

/// A risk is protected only if each of its sites is.
pub fn conclude(risk: &mut Risk, tests: usize) {
    let with = |outcome| risk.mutants.iter().filter(move |it| it.outcome == outcome);
    let caught = || with(Outcome::Killed).chain(with(Outcome::Timeout));
    let (places, held) = (risk.sites.len(), caught().map(|it| it.site).collect::<HashSet<_>>().len());
    let both = with(Outcome::Survived).filter(|it| caught().any(|other| other.site == it.site)).count();
    let share = |number: usize| {
        if places > 1 {
            format!(" (so in {number} of the {} tried)", count(number + held - both, "place"))
        } else {
            String::new()
        }
    };
    let what = |it: &Mutant| {
        if places > 1 { format!("{} at {}:{}", it.what, it.path, it.line) } else { it.what.clone() }
    };
    (risk.status, risk.protection) = if let Some(survivor) = with(Outcome::Survived).next() {
        let all = if tests == 1 { "the one test".to_owned() } else { format!("all {tests} tests") };
        (
            Status::Unprotected,
            format!("{} and {all} still passed{}", what(survivor), share(with(Outcome::Survived).count())),
        )
    } else if let Some(caught) = caught().next().filter(|_| held == places) {
        let verb = if caught.outcome == Outcome::Killed { "failed" } else { "hung" };
        let test = caught.killed_by.as_deref().unwrap_or("the suite");
        let others = if places > 1 {
            format!(", and a test caught each of the other {}", places - 1)
        } else {
            String::new()
        };
        (Status::Protected, format!("{} and `{test}` {verb}{others}", what(caught)))
    } else {
        (Status::Unreached, String::new())
    };
}
