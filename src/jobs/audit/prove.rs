//! Breaks each risk's code in the scratch tree, and sees whether a test fails.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use anyhow::Result;
use redress_core::diff;
use redress_core::experiment::{Code, Purpose, Selection};
use redress_core::outcome::{TestResult, Unit};
use redress_core::patch::Texts;
use redress_core::redact::Material;
use redress_core::shard::Shard;
use redress_core::signature::exact_signature;
use redress_core::text::count;
use redress_core::unproved::Unproved;
use redress_scan::audit::{self, Model};
use redress_scan::edits::Draft;

use super::document::{Basis, Fact, Mutant, Outcome, Priority, Proof, Risk, Status};
use super::reach::Reaching;
use super::suite::{Failing, Fate, SURVIVED, Suite, not_run, passes};
use crate::engine::Engine;

/// The time that is kept for confirming survivors, in runs of the suites.
const RUNS_KEPT: u64 = 5;
/// With fewer mutants, a run of the whole suite on all of them costs more than it saves.
const MIN_SURVEYED: usize = 8;

/// So many of a risk's places are tried before the other risks get their turn.
const PLACES_AT_ONCE: usize = 4;
/// How often a survey is made anew without a mutant that broke most tests.
const MAX_SURVEYS: usize = 3;

pub struct Prover<'p> {
    pub suites: Vec<Suite<'p>>,
    pub engine: Engine<'p>,
}

impl<'p> Prover<'p> {
    pub fn start(mut engine: Engine<'p>, reaching: &mut Reaching, model: &Model) -> Result<Self> {
        let lines = Reaching::lines_to_trace(model);
        let suites =
            engine.workspace.suites.iter().map(|suite| Suite::take_baseline(&mut engine, suite, &lines));
        let suites: Vec<Suite<'p>> = suites.collect::<Result<_>>()?;
        for (suite, run) in suites.iter().filter_map(|it| Some((it, it.traced.as_ref()?))) {
            reaching.learn(run, suite.executor.suite().traces_lines, model);
        }
        Ok(Self { suites, engine })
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
}

/// One mutant, by the positions of its risk, its site and itself.
#[derive(Clone, Copy, PartialEq)]
struct Turn {
    risk: usize,
    site: usize,
    mutant: usize,
}

/// What a run on many mutants at once has shown.
#[derive(Default)]
struct Survey {
    sites: HashSet<usize>,
    failing: Failing,
    /// Those that broke most tests, and were left out.
    noticed: Vec<(Turn, Fate)>,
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
            self.take_turns(turns.collect())?;
        }
        Ok(())
    }

    /// A site's further mutants wait for the other sites. Likely survivors wait to share a run of the whole suite.
    fn take_turns(&mut self, mut turns: Vec<Turn>) -> Result<()> {
        let kept: u64 = self.prover.suites.iter().map(|it| RUNS_KEPT * it.baseline.millis).sum();
        let kept = Duration::from_millis(kept).min(self.prover.engine.budget.left() / 3);
        let Survey { sites, failing, noticed: mut fates } = self.survey(&turns)?;
        turns.retain(|turn| fates.iter().all(|it| it.0 != *turn));
        let witnesses =
            |turn: &Turn| self.witnesses(turn.site, &failing).map(|it| it.id.clone()).collect::<Vec<_>>();
        let witnesses: HashMap<usize, _> =
            turns.iter().filter(|it| sites.contains(&it.site)).map(|it| (it.site, witnesses(it))).collect();
        let mut suspects = HashMap::<_, usize>::new();
        witnesses.values().flatten().for_each(|test| *suspects.entry(test).or_default() += 1);
        // Gaps come first, and a mutant that alone accounts for a failure is hardly one.
        turns.sort_by_cached_key(|turn| {
            let is_implicated =
                witnesses.get(&turn.site).is_some_and(|all| all.iter().any(|it| suspects[it] == 1));
            (
                is_implicated,
                self.risks[turn.risk]
                    .sites
                    .iter()
                    .position(|it| *it == turn.site)
                    .map(|it| it / PLACES_AT_ONCE),
            )
        });
        let (mut likely, others): (Vec<Turn>, Vec<Turn>) =
            turns.into_iter().partition(|it| witnesses.get(&it.site).is_some_and(Vec::is_empty));
        let mut waiting = VecDeque::from(others);
        if waiting.len() > MIN_SURVEYED {
            fates.extend(self.confirm(&std::mem::take(&mut likely))?);
        }
        loop {
            for (turn, fate) in fates {
                // If the whole check can go, so can any part of it.
                waiting.extend(
                    matches!(fate, Ok((_, Some(_)))).then_some(Turn { mutant: turn.mutant + 1, ..turn }),
                );
                self.record(turn, fate);
            }
            let is_late = self.prover.engine.budget.left() < kept;
            fates = match (likely.is_empty() || !is_late).then(|| waiting.pop_front()).flatten() {
                None if likely.is_empty() => return Ok(()),
                None => self.confirm(&std::mem::take(&mut likely))?,
                Some(turn) if self.model.sites[turn.site].mutants.len() <= turn.mutant => Vec::new(),
                Some(turn) => {
                    let is_surveyed = turn.mutant == 0 && sites.contains(&turn.site);
                    let fate = self.try_nearest(turn, is_surveyed.then_some(&failing))?;
                    likely.extend(fate.is_none().then_some(turn));
                    Vec::from_iter(fate.map(|it| (turn, it)))
                }
            };
        }
    }

    /// Those of the failing tests that may have noticed this site's mutant.
    fn witnesses(&self, site: usize, failing: &Failing) -> impl Iterator<Item = &TestResult> {
        // A run's failures tell more than names do.
        let is_any = !self.reaching.0[site].is_exact && self.reaching.is_reached(site, self.model);
        let (is_near, all) = (
            self.reaching.is_near(site, self.model),
            self.prover.suites.iter().flat_map(|it| &it.baseline.results),
        );
        all.filter(move |it| failing.contains_key(&it.id) && (is_any || is_near(it)))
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

    /// Runs a slow suite on as many of these as fit together.
    fn survey(&mut self, turns: &[Turn]) -> Result<Survey> {
        let can_run = |it: &&Turn| {
            !self.model.sites[it.site].starts_commands && !self.model.sites[it.site].mutants.is_empty()
        };
        let mut turns = Vec::from_iter(turns.iter().filter(can_run).copied());
        turns.sort_by_key(|it| (self.mutant(it).0, self.mutant(it).1.bytes.start));
        turns.dedup_by(|next, last| {
            let ((path, next), (last_path, last)) = (self.mutant(next), self.mutant(last));
            path == last_path && next.bytes.start <= last.bytes.end
        });
        let mut survey = Survey::default();
        for _ in 0..MAX_SURVEYS {
            let is_worth_it = turns.len() >= MIN_SURVEYED && self.prover.suites.iter().any(Suite::has_parts);
            let Some(failing) = is_worth_it.then(|| self.failing_with(&turns, None)).transpose()?.flatten()
            else {
                break;
            };
            let one = Failing::from_iter(failing.clone().into_iter().take(1));
            let noticed = if 2 * failing.len() > self.prover.summary().tests {
                self.hunt(&turns, &one)?
            } else {
                Vec::new()
            };
            turns.retain(|turn| noticed.iter().all(|it| it.0 != *turn));
            (survey.sites, survey.failing) = (turns.iter().map(|it| it.site).collect(), failing);
            if noticed.is_empty() {
                break;
            }
            survey.noticed.extend(noticed);
        }
        Ok(survey)
    }

    /// The tests that fail with all of these at once, of the whole suites or of some. `None` if a run shows nothing.
    fn failing_with(&mut self, turns: &[Turn], among: Option<&Failing>) -> Result<Option<Failing>> {
        let (Some(code), mut failing) = (self.broken(turns)?, Failing::new()) else { return Ok(None) };
        let may_notice =
            |suite: &&mut Suite<'_>| turns.iter().any(|it| suite.can_try(&self.model.sites[it.site]));
        for suite in self.prover.suites.iter_mut().filter(may_notice) {
            let tests = among.map_or(suite.whole.clone(), |all| {
                Selection::Only(suite.select(|it| all.contains_key(&it.id)))
            });
            let Some(run) = suite.run(&mut self.prover.engine, Purpose::Mutants, &code, tests)? else {
                return Ok(None);
            };
            if suite.fate_in(&run).is_err() {
                return Ok(None);
            }
            failing
                .extend(run.failures().map(|it| (it.id.clone(), it.failure.as_ref().map(exact_signature))));
        }
        Ok(Some(failing))
    }

    /// `None` if the tests that reach it let it pass, or if there are none.
    fn try_nearest(&mut self, turn: Turn, failing: Option<&Failing>) -> Result<Option<Fate>> {
        let site = &self.model.sites[turn.site];
        if site.starts_commands {
            return Ok(Some(not_run(&format!("`{}` starts commands", site.function))));
        } else if !self.reaching.is_reached(turn.site, self.model) {
            return Ok(None);
        }
        let Some(failing) = failing else {
            return self.try_part(turn, &Failing::new(), self.reaching.is_near(turn.site, self.model));
        };
        // Whole files' failures, so that the sites which they serve share one control.
        let files: HashSet<String> = self.witnesses(turn.site, failing).map(|it| it.path.clone()).collect();
        self.try_part(turn, failing, |it| files.contains(&it.path) && failing.contains_key(&it.id))
    }

    fn try_part(
        &mut self,
        turn: Turn,
        seen: &Failing,
        is_wanted: impl Fn(&TestResult) -> bool,
    ) -> Result<Option<Fate>> {
        let (site, code, mut has_passed) = (&self.model.sites[turn.site], self.broken(&[turn])?, false);
        for suite in self.prover.suites.iter_mut().filter(|it| it.can_try(site) && it.has_parts()) {
            let part = suite.select(&is_wanted);
            let Some(code) =
                code.as_ref().filter(|_| (1..=suite.baseline.results.len() * 3 / 4).contains(&part.len()))
            else {
                continue;
            };
            match suite.fate(&mut self.prover.engine, code, site, Selection::Only(part), seen, self.draft)? {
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
            match suite.fate(
                &mut self.prover.engine,
                &code,
                site,
                suite.whole.clone(),
                &Failing::new(),
                self.draft,
            )? {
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

    /// Runs the whole suites on all the mutants at once, and again without those that a test noticed.
    fn confirm(&mut self, turns: &[Turn]) -> Result<Vec<(Turn, Fate)>> {
        if turns.len() < 2 {
            return turns.iter().map(|it| Ok((*it, self.try_whole(*it)?))).collect();
        }
        let failing = self.failing_with(turns, None)?;
        if failing.as_ref().is_some_and(Failing::is_empty) {
            return Ok(turns.iter().map(|it| (*it, self.survival(*it))).collect());
        }
        let failing = failing.filter(|_| self.prover.suites.iter().any(Suite::has_parts)).unwrap_or_default();
        let (clear, suspects): (Vec<Turn>, Vec<Turn>) =
            turns.iter().partition(|it| self.witnesses(it.site, &failing).next().is_none());
        // Those that no failure points to go first, in case the time runs out.
        let (clear, turns) =
            if suspects.is_empty() { (Vec::new(), turns) } else { (self.confirm(&clear)?, &suspects[..]) };
        let noticed = if failing.is_empty() { Vec::new() } else { self.hunt(turns, &failing)? };
        let rest =
            Vec::from_iter(turns.iter().copied().filter(|turn| noticed.iter().all(|it| it.0 != *turn)));
        // Without a single one to blame, they act on each other.
        let (first, second) = rest.split_at(if noticed.is_empty() { rest.len() / 2 } else { 0 });
        Ok([clear, noticed, self.confirm(first)?, self.confirm(second)?].concat())
    }

    /// Halves the mutants down to those that make these tests fail.
    fn hunt(&mut self, turns: &[Turn], failing: &Failing) -> Result<Vec<(Turn, Fate)>> {
        let ((first, second), mut noticed) = (turns.split_at(turns.len() / 2), Vec::new());
        for half in [first, second].into_iter().filter(|it| !it.is_empty()) {
            if let [turn] = *half {
                noticed.extend(
                    self.try_part(turn, failing, |it| failing.contains_key(&it.id))?.map(|fate| (turn, fate)),
                );
            } else if let Some(still) = self.failing_with(half, Some(failing))?.filter(|it| !it.is_empty()) {
                noticed.extend(self.hunt(half, &still)?);
            }
        }
        Ok(noticed)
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
