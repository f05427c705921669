//! Breaks each risk's code in the scratch tree, and sees whether a test fails.

use std::collections::{HashSet, VecDeque};

use anyhow::{Result, bail, ensure};
use redress_core::code::outline;
use redress_core::experiment::{Code, Experiment, Purpose, Run, Selection};
use redress_core::outcome::{self, TestId, TestResult, Unit};
use redress_core::redact::Material;
use redress_core::shard::Shard;
use redress_core::text::count;
use redress_core::unproved::{Kind, Unproved};
use redress_core::{diff, paths, pattern};
use redress_run::executor::{Executor, Unwritten};
use redress_run::runners::{Detected, TraceOptions};
use redress_scan::audit::{Form, Model, RiskSite};
use redress_scan::edits::Draft;

use super::document::{Basis, Fact, Mutant, Outcome, Proof, Risk, Status};
use super::reach::{Reaching, Visits};
use crate::engine::{Engine, Inquiry};

/// A suite that takes less is always run whole, since starting the runner is most of its cost.
const QUICK_MILLIS: u64 = 4000;
const MAX_LEFT_OUT_ONE_IN: usize = 10;
const OUT_OF_TIME: &str = "the time ran out; raise --budget";

pub struct Suite<'a> {
    pub executor: Executor<'a>,
    inquiry: Inquiry,
    pub baseline: Run,
    /// Why no broken code can be run in it.
    pub obstacle: Option<Unproved>,
    /// The tests that can run sealed, and the few that cannot.
    whole: Selection,
    left_out: Vec<TestId>,
}

pub struct Prover<'p> {
    pub suites: Vec<Suite<'p>>,
    pub engine: Engine<'p>,
}

/// What became of a mutant, and the test that noticed it.
type Fate = Result<(Outcome, Option<String>), Unproved>;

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

    /// `risks` are tried in their order. Once a risk has a gap, its other sites wait until every risk has had its turn.
    pub fn prove(
        &mut self,
        risks: &mut [Risk],
        model: &Model,
        reaching: &Reaching,
        draft: &Draft<'_>,
        shard: Option<Shard>,
    ) -> Result<()> {
        let is_due = |risk: &Risk| {
            risk.status != Status::NotWorthTesting
                && shard.is_none_or(|it| risk.sites.first().is_some_and(|site| it.takes(*site)))
        };
        let due = risks.iter().enumerate().filter(|(_, it)| is_due(it));
        let mut waiting = VecDeque::from_iter(
            due.flat_map(|(at, risk)| risk.sites.iter().map(move |site| (at, *site, false))),
        );
        while let Some((at, position, has_waited)) = waiting.pop_front() {
            let (risk, site) = (&mut risks[at], &model.sites[position]);
            if risk.status == Status::Unprotected && !has_waited {
                waiting.push_back((at, position, true));
                continue;
            }
            let (path, original) = (&site.at.path, draft.text(&site.at.path).unwrap_or_default());
            for mutant in &site.mutants {
                let broken = mutant.applied_to(&original);
                let fate = if site.is_hazardous {
                    not_run(&format!("`{}` deletes files or starts commands", site.function))
                } else if !redress_scan::parses(path, &broken)? {
                    not_run("the broken code does not parse")
                } else {
                    self.fate(
                        &Code::Rewritten([(path.clone(), broken.clone())].into()),
                        site,
                        &reaching.0[position],
                        draft,
                    )?
                };
                let (outcome, killed_by) = fate.clone().unwrap_or((Outcome::NotRun, None));
                let (unproved, note) = fate.err().map(|it| (it.kind, it.detail)).unzip();
                let patch =
                    self.engine.redactor.redact(&diff::unified(path, &original, &broken), Material::Source);
                let (path, line, what) = (path.clone(), mutant.line, mutant.what.clone());
                risk.mutants.push(Mutant {
                    path,
                    line,
                    what,
                    patch,
                    outcome,
                    killed_by,
                    note,
                    unproved,
                    site: position,
                });
                // If the whole check can go, so can any part of it.
                if !matches!(outcome, Outcome::Killed | Outcome::Timeout) {
                    break;
                }
            }
            conclude(risk, self.summary().tests);
        }
        Ok(())
    }

    /// It survives only the whole of every suite that could run it.
    fn fate(&mut self, code: &Code, site: &RiskSite, visits: &Visits, draft: &Draft<'_>) -> Result<Fate> {
        let runs_it = |suite: &&mut Suite<'_>| {
            suite.executor.kind().language().is_none_or(|it| it == paths::language(&site.at.path))
        };
        let (mut fate, mut obstacle) = (not_run("no suite here is in its language"), None);
        for suite in self.suites.iter_mut().filter(runs_it) {
            if suite.obstacle.is_some() {
                obstacle.clone_from(&suite.obstacle);
                continue;
            }
            for mut tests in suite.part(visits).into_iter().chain([suite.whole.clone()]) {
                let is_part = tests != suite.whole;
                let mut run = suite.run(&mut self.engine, Purpose::Mutant, code, tests.clone())?;
                let crashed = run.iter().flat_map(Run::failures).find(|it| only_crashes(it, draft));
                let crashed = crashed.filter(|_| site.form == Form::Declared).map(|it| it.id.clone());
                if let Some(crashed) = crashed {
                    let refused = suite.baseline.results.iter().filter(|it| expects_refusal(it, draft));
                    let refused: Vec<TestId> = refused.map(|it| it.id.clone()).collect();
                    (run, tests) = (None, Selection::Only(refused.clone()));
                    if !refused.is_empty() {
                        run = suite.run(&mut self.engine, Purpose::Mutant, code, tests.clone())?;
                    }
                    if run.as_ref().is_none_or(is_green) {
                        let why = format!("`{crashed}` only crashed without it, and expects no refusal");
                        obstacle = Some(Kind::RiskNotProved.because(why));
                        break;
                    }
                }
                fate = run.map_or(Err(Kind::OutOfTime.because(OUT_OF_TIME)), |run| suite.fate_in(&run));
                if let Ok((_, Some(killer))) = &fate
                    && let Some(doubt) =
                        suite.doubt_kill(&mut self.engine, code, &TestId(killer.clone()), tests)?
                {
                    fate = Err(doubt);
                }
                // A part may fail for want of the other tests.
                match &fate {
                    Ok((Outcome::Survived, _)) => {}
                    Err(_) if is_part => {}
                    _ => return Ok(fate),
                }
            }
            let is_traced = visits.is_exact && site.form != Form::Declared;
            let may_notice = |id: &&TestId| !is_traced || visits.tests.iter().any(|it| it.test == id.0);
            if let Some(test) = suite.left_out.iter().find(may_notice) {
                obstacle = Some(
                    Kind::RiskNotProved.because(format!("`{test}` may notice it, and cannot run sealed")),
                );
            }
        }
        Ok(obstacle.map_or(fate, Err))
    }
}

/// A guard often supplies something too, such as the user. A test that misses that says nothing of what the guard refuses.
fn only_crashes(test: &TestResult, draft: &Draft<'_>) -> bool {
    let crash = pattern!(r"\b((Type|Attribute|Key|Name|Reference)Error|500|Internal Server Error)\b");
    test.failure.as_ref().is_some_and(|it| crash.is_match(&format!("{} {}", it.kind, it.message)))
        && !expects_refusal(test, draft)
}

fn expects_refusal(test: &TestResult, draft: &Draft<'_>) -> bool {
    let refusal = pattern!(
        r"(?i)raises|throw|rejects|redirect|forbidden|unauthori[sz]ed|denied|\b(30\d|4\d\d)\b|_40\d_"
    );
    let text = draft.text(&test.path).unwrap_or_default();
    let lines: Vec<&str> = text.lines().collect();
    let body = test.line.and_then(|line| lines.get(outline::block(&lines, line.checked_sub(1)?)));
    body.unwrap_or_default().iter().any(|line| refusal.is_match(line))
}

fn not_run(why: &str) -> Fate {
    Err(Kind::ExperimentNotRun.because(why))
}

pub fn is_green(run: &Run) -> bool {
    run.cut_short.is_none() && run.failures().next().is_none()
}

fn passes(run: &Run) -> usize {
    run.results.iter().filter(|it| it.unit == Unit::Test && it.outcome.is_pass()).count()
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

impl<'a> Suite<'a> {
    /// `None` if the time ran out.
    pub fn run(
        &mut self,
        engine: &mut Engine<'_>,
        purpose: Purpose,
        code: &Code,
        tests: Selection,
    ) -> Result<Option<Run>> {
        let experiment = Experiment { purpose, code: code.clone(), tests };
        Ok(engine.run(&mut self.executor, &mut self.inquiry, &experiment, TraceOptions::default())?.cloned())
    }

    fn take_baseline(engine: &mut Engine<'a>, suite: &Detected) -> Result<Self> {
        let mut executor = engine.open(suite)?;
        let suite = executor.suite().clone();
        if let Some(why) = &suite.runs_other_code {
            bail!("{} would not run the broken code, as {why}", suite.runner);
        }
        ensure!(
            suite.allows_trial_edits,
            "--prove runs broken code, which is not done where the target is deployed, or `trial-edits` is off"
        );
        let mut inquiry = engine.inquire(suite, Unwritten::default())?;
        let first = Experiment { code: Code::Copy, ..Experiment::FIRST };
        let Some(baseline) =
            engine.run(&mut executor, &mut inquiry, &first, TraceOptions::default())?.cloned()
        else {
            bail!("the time ran out before the suite had run once; raise --budget")
        };
        let mut suite =
            Self { executor, inquiry, baseline, obstacle: None, whole: Selection::All, left_out: Vec::new() };
        suite.obstacle = suite.find_obstacle(engine)?;
        Ok(suite)
    }

    fn find_obstacle(&mut self, engine: &mut Engine<'_>) -> Result<Option<Unproved>> {
        let baseline = &self.baseline;
        if let Some(why) = &baseline.blocked {
            return Ok(Some(Kind::ExperimentNotRun.because(why)));
        } else if let Some(first) = baseline.failures().next() {
            let failing = count(baseline.failures().count(), "test");
            bail!(
                "--prove needs a green suite, and in a copy of the working tree {failing} failed, such as {}. Run `redress triage`",
                first.id
            );
        } else if let Some(why) = baseline.cut_short.as_ref().or(baseline.foreign_code.as_ref()) {
            bail!("--prove needs a whole run of the scratch tree's code, but {why}");
        }
        // Mutants run sealed, and a test that fails for that alone must not be credited with a kill.
        let mut rehearsal = self.run(engine, Purpose::Rehearsal, &Code::Copy, Selection::All)?;
        if let Some(run) = rehearsal.as_ref().filter(|it| it.blocked.is_some()) {
            let passing =
                self.baseline.results.iter().filter(|it| it.unit == Unit::Test && it.outcome.is_pass());
            let (sealed, others): (Vec<_>, Vec<_>) =
                passing.map(|it| it.id.clone()).partition(|it| !run.hindered.contains(it));
            if !others.is_empty() && others.len() * MAX_LEFT_OUT_ONE_IN <= sealed.len() + others.len() {
                (self.whole, self.left_out) = (Selection::Only(sealed), others);
                rehearsal = self.run(engine, Purpose::Rehearsal, &Code::Copy, self.whole.clone())?;
            }
        }
        Ok(match rehearsal {
            None => Some(Kind::OutOfTime.because(OUT_OF_TIME)),
            Some(run) if self.is_whole_and_green(&run) => None,
            Some(run) => Some(Kind::ExperimentNotRun.because(run.blocked.clone().unwrap_or_else(|| {
                let failure = run
                    .failures()
                    .find_map(|it| Some(format!("{}: {}", it.id, it.failure.as_ref()?.headline())));
                let sign = failure.or(run.cut_short.clone()).unwrap_or("fewer tests pass".to_owned());
                format!("the suite does not pass a second time, sealed ({sign})")
            }))),
        })
    }

    /// Passes are counted, since some tests take their names from the clock.
    fn is_whole_and_green(&self, run: &Run) -> bool {
        is_green(run)
            && (run.experiment.tests != self.whole
                || passes(run) + self.left_out.len() >= passes(&self.baseline))
    }

    fn fate_in(&self, run: &Run) -> Fate {
        let first = |wanted: outcome::Outcome| {
            run.results
                .iter()
                .find(|it| it.outcome == wanted && it.unit == Unit::Test)
                .map(|it| it.id.to_string())
        };
        if let Some(why) = run.blocked.as_ref().or(run.foreign_code.as_ref()) {
            not_run(why)
        } else if let Some(test) = first(outcome::Outcome::Failed) {
            Ok((Outcome::Killed, Some(test)))
        } else if let Some(test) = first(outcome::Outcome::TimedOut) {
            Ok((Outcome::Timeout, Some(test)))
        } else if self.is_whole_and_green(run) {
            Ok((Outcome::Survived, None))
        } else {
            not_run("with it the suite does not load, or does not run to its end")
        }
    }

    /// A kill counts once the test has failed on the mutant again, and then passed without it.
    fn doubt_kill(
        &mut self,
        engine: &mut Engine<'_>,
        mutant: &Code,
        killer: &TestId,
        among: Selection,
    ) -> Result<Option<Unproved>> {
        // It may need the tests before it.
        for tests in [Selection::Only(vec![killer.clone()]), among] {
            let mut run = |purpose, code| self.run(engine, purpose, code, tests.clone());
            let (again, unbroken) = (run(Purpose::Mutant, mutant)?, run(Purpose::Rehearsal, &Code::Copy)?);
            match again.zip(unbroken) {
                None => return Ok(Some(Kind::OutOfTime.because(OUT_OF_TIME))),
                Some((again, unbroken)) if again.failed(killer) && unbroken.passed(killer) => {
                    return Ok(None);
                }
                Some(_) => {}
            }
        }
        Ok(Some(
            Kind::RiskNotProved
                .because(format!("`{killer}` failed with it, but not only and always with it")),
        ))
    }

    /// The tests that reach a site, or their files, if they are a small part of a slow suite.
    fn part(&self, visits: &Visits) -> Option<Selection> {
        let near: HashSet<&str> =
            visits.tests.iter().map(|it| if visits.is_exact { &*it.test } else { &*it.path }).collect();
        let all = self
            .baseline
            .results
            .iter()
            .filter(|it| it.unit == Unit::Test && !self.left_out.contains(&it.id));
        let part = Vec::from_iter(
            all.filter(|it| near.contains(&*it.id.0) || near.contains(&*it.path)).map(|it| it.id.clone()),
        );
        let is_worth_it =
            self.baseline.millis >= QUICK_MILLIS && 3 * part.len() <= self.baseline.results.len();
        (is_worth_it && !part.is_empty()).then_some(Selection::Only(part))
    }
}
