//! Breaks each risk's code in the scratch tree, and sees whether a test fails.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use redress_core::diff;
use redress_core::experiment::{Code, Experiment, Purpose, Run, Selection};
use redress_core::outcome::{self, TestId, Unit};
use redress_core::paths;
use redress_core::redact::{Material, Redactor};
use redress_core::shard::Shard;
use redress_core::text::count;
use redress_run::executor::Executor;
use redress_scan::audit::{Model, RiskSite};
use redress_scan::edits::Draft;

use super::document::{Mutant, Outcome, Proof, Risk, Status};
use crate::engine::Options;
use crate::engine::Progress;
use crate::engine::Workspace;

/// A suite that takes less is always run whole, since starting the runner is most of its cost.
const QUICK_MILLIS: u64 = 4000;
/// The note of a mutant that had no turn. The gate goes by it.
pub const OUT_OF_TIME: &str = "the time ran out; raise --budget";

pub struct Suite<'a> {
    pub executor: Executor<'a>,
    pub baseline: Run,
    /// Why no broken code can be run in it.
    pub obstacle: Option<String>,
    /// Whether a part of the suite passes by itself.
    sound_parts: HashMap<Vec<TestId>, bool>,
}

pub struct Prover<'p> {
    pub suites: Vec<Suite<'p>>,
    pub clock: Clock<'p>,
}

/// Runs experiments while there is time, and counts them.
pub struct Clock<'p> {
    pub redactor: &'p mut Redactor,
    pub progress: Progress,
    started: Instant,
    pub deadline: Instant,
    runs: usize,
}

/// What became of a mutant, and the test or the reason.
type Fate = (Outcome, Option<String>);

impl<'p> Prover<'p> {
    pub fn start(workspace: &'p Workspace, options: &Options, redactor: &'p mut Redactor) -> Result<Self> {
        let started = Instant::now();
        let deadline = started + options.executor.budget;
        let mut clock = Clock { redactor, progress: Progress::new(deadline), started, deadline, runs: 0 };
        let suites = workspace
            .suites
            .iter()
            .map(|it| clock.take_baseline(workspace.open_executor(it, &options.executor)?, options));
        Ok(Self { suites: suites.collect::<Result<_>>()?, clock })
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let skipped = |it: &Suite<'_>| {
            Some(format!("{}: no mutant was run, as {}.", it.executor.suite().runner, it.obstacle.as_ref()?))
        };
        self.suites.iter().filter_map(skipped)
    }

    pub fn summary(&self) -> Proof {
        let tests = self.suites.iter().map(|it| passes(&it.baseline)).sum();
        Proof { tests, runs: self.clock.runs, duration_ms: self.clock.started.elapsed().as_millis() as u64 }
    }

    /// `risks` are tried in their order. A risk's mutants stay in one shard, since each waits on the one before.
    pub fn prove(
        &mut self,
        risks: &mut [Risk],
        model: &Model,
        draft: &Draft<'_>,
        shard: Option<Shard>,
    ) -> Result<()> {
        let tests = self.summary().tests;
        self.suites.iter_mut().for_each(|suite| suite.executor.stops_at_failure = true);
        for risk in risks.iter_mut().filter(|risk| risk.status != Status::NotWorthTesting) {
            let Some(site) =
                risk.site.filter(|it| shard.is_none_or(|shard| shard.takes(*it))).map(|it| &model.sites[it])
            else {
                continue;
            };
            let (path, original) = (&site.at.path, draft.text(&site.at.path).unwrap_or_default());
            for mutant in &site.mutants {
                let broken = mutant.applied_to(&original);
                let (outcome, detail) = if site.is_hazardous {
                    (Outcome::NotRun, Some(format!("`{}` deletes files or starts commands", site.function)))
                } else if !redress_scan::parses(path, &broken)? {
                    (Outcome::NotRun, Some("the broken code does not parse".to_owned()))
                } else {
                    self.clock.fate(
                        &Code::Rewritten([(path.clone(), broken.clone())].into()),
                        site,
                        model,
                        &mut self.suites,
                    )?
                };
                let (killed_by, note) =
                    if outcome == Outcome::NotRun { (None, detail) } else { (detail, None) };
                let patch =
                    self.clock.redactor.redact(&diff::unified(path, &original, &broken), Material::Source);
                risk.mutants.push(Mutant {
                    path: path.clone(),
                    line: mutant.line,
                    what: mutant.what.clone(),
                    patch,
                    outcome,
                    killed_by,
                    note,
                });
                // If the whole check can go, so can any part of it.
                if outcome != Outcome::Killed {
                    break;
                }
            }
            conclude(risk, tests);
        }
        self.suites.iter_mut().for_each(|suite| suite.executor.stops_at_failure = false);
        Ok(())
    }
}

pub fn is_green(run: &Run) -> bool {
    run.cut_short.is_none() && run.failures().next().is_none()
}

fn passes(run: &Run) -> usize {
    run.results.iter().filter(|it| it.unit == Unit::Test && it.outcome.is_pass()).count()
}

pub fn conclude(risk: &mut Risk, tests: usize) {
    let with = |outcome| risk.mutants.iter().find(|it| it.outcome == outcome);
    if let Some(survivor) = with(Outcome::Survived) {
        let all = if tests == 1 { "the one test".to_owned() } else { format!("all {tests} tests") };
        (risk.status, risk.protection) =
            (Status::Unprotected, format!("{} and {all} still passed", survivor.what));
    } else if let Some(caught) = with(Outcome::Killed).or(with(Outcome::Timeout)) {
        let verb = if caught.outcome == Outcome::Killed { "failed" } else { "hung" };
        let test = caught.killed_by.as_deref().unwrap_or("the suite");
        (risk.status, risk.protection) = (Status::Protected, format!("{} and `{test}` {verb}", caught.what));
    }
}

impl Clock<'_> {
    /// `None` if the time ran out.
    pub fn run(
        &mut self,
        executor: &mut Executor<'_>,
        doing: &str,
        purpose: Purpose,
        code: &Code,
        tests: Selection,
    ) -> Result<Option<Run>> {
        if Instant::now() >= self.deadline {
            return Ok(None);
        }
        self.progress.begin(&executor.suite().runner, doing);
        self.runs += 1;
        Ok(self.progress.with_context(self.redactor, self.deadline, |context| {
            executor.run(&Experiment { purpose, code: code.clone(), tests }, context)
        })?)
    }

    fn take_baseline<'a>(&mut self, mut executor: Executor<'a>, options: &Options) -> Result<Suite<'a>> {
        self.progress.with_context(self.redactor, self.deadline, |context| {
            executor.inspect(&options.executor, context)
        })?;
        let suite = executor.suite().clone();
        if let Some(why) = &suite.runs_other_code {
            bail!("{} would not run the broken code, as {why}", suite.runner);
        }
        ensure!(
            suite.allows_trial_edits,
            "--prove runs broken code, which is not done where the target is deployed, or `trial-edits` is off"
        );
        let baseline = self.run(
            &mut executor,
            "running the suite, which must be green",
            Purpose::FirstRun,
            &Code::Copy,
            Selection::All,
        )?;
        let Some(baseline) = baseline else {
            bail!("the time ran out before the suite had run once; raise --budget")
        };
        if baseline.blocked.is_some() {
            return Ok(Suite {
                executor,
                obstacle: baseline.blocked.clone(),
                baseline,
                sound_parts: HashMap::new(),
            });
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
        let doing = Purpose::Rehearsal.describe();
        let obstacle =
            match self.run(&mut executor, doing, Purpose::Rehearsal, &Code::Copy, Selection::All)? {
                None => Some(OUT_OF_TIME.to_owned()),
                Some(run) if is_green(&run) && passes(&run) >= passes(&baseline) => None,
                Some(run) => Some(run.blocked.clone().unwrap_or_else(|| {
                    let failure = run
                        .failures()
                        .find_map(|it| Some(format!("{}: {}", it.id, it.failure.as_ref()?.headline())));
                    let sign = failure.or(run.cut_short.clone()).unwrap_or("fewer tests pass".to_owned());
                    format!("the suite does not pass a second time, sealed ({sign})")
                })),
            };
        Ok(Suite { executor, baseline, obstacle, sound_parts: HashMap::new() })
    }

    /// The tests that reach it come first. It survives only the whole of every suite that could run it.
    fn fate(
        &mut self,
        code: &Code,
        site: &RiskSite,
        model: &Model,
        suites: &mut [Suite<'_>],
    ) -> Result<Fate> {
        let not_run = |why: &str| (Outcome::NotRun, Some(why.to_owned()));
        let mut fate = not_run("no suite here is in its language");
        let mut obstacle = None;
        let runs_it = |suite: &&mut Suite<'_>| {
            suite.executor.kind().language().is_none_or(|it| it == paths::language(&site.at.path))
        };
        for suite in suites.iter_mut().filter(runs_it) {
            if let Some(why) = &suite.obstacle {
                obstacle = Some(why.clone());
                continue;
            }
            let part = self.sound_part(suite, site, model)?;
            for tests in part.map(Selection::Only).into_iter().chain([Selection::All]) {
                let doing = "breaking a risk's code, to see whether a test fails";
                let Some(run) =
                    self.run(&mut suite.executor, doing, Purpose::TrialEdit, code, tests.clone())?
                else {
                    return Ok(not_run(OUT_OF_TIME));
                };
                let failure = |wanted: outcome::Outcome| {
                    run.results
                        .iter()
                        .find(|it| it.outcome == wanted && it.unit == Unit::Test)
                        .map(|it| it.id.to_string())
                };
                // Counted, since some tests take their names from the clock.
                let is_whole =
                    is_green(&run) && (tests != Selection::All || passes(&run) >= passes(&suite.baseline));
                match (
                    failure(outcome::Outcome::Failed),
                    failure(outcome::Outcome::TimedOut),
                    run.blocked.as_ref().or(run.foreign_code.as_ref()),
                ) {
                    (.., Some(why)) => return Ok(not_run(why)),
                    (Some(test), ..) => return Ok((Outcome::Killed, Some(test))),
                    (_, Some(test), _) => return Ok((Outcome::Timeout, Some(test))),
                    _ if !is_whole => {
                        return Ok(not_run("with it the suite does not load, or does not run to its end"));
                    }
                    _ => fate = (Outcome::Survived, None),
                }
            }
        }
        Ok(obstacle.map_or(fate, |why| not_run(&why)))
    }

    /// The files of the tests that reach a site, if they are a small part of a slow suite and pass by themselves.
    fn sound_part(
        &mut self,
        suite: &mut Suite<'_>,
        site: &RiskSite,
        model: &Model,
    ) -> Result<Option<Vec<TestId>>> {
        let is_near = |path: &str| site.reached_by.iter().any(|it| model.tests[it.test].at.path == path);
        let all = &suite.baseline.results;
        let part: Vec<TestId> = all
            .iter()
            .filter(|it| it.unit == Unit::Test && is_near(&it.path))
            .map(|it| it.id.clone())
            .collect();
        if suite.baseline.millis < QUICK_MILLIS || part.is_empty() || 3 * part.len() > all.len() {
            return Ok(None);
        }
        if !suite.sound_parts.contains_key(&part) {
            let run = self.run(
                &mut suite.executor,
                "checking that some tests pass by themselves",
                Purpose::Rehearsal,
                &Code::Copy,
                Selection::Only(part.clone()),
            )?;
            suite.sound_parts.insert(part.clone(), run.as_ref().is_some_and(is_green));
        }
        Ok(suite.sound_parts[&part].then_some(part))
    }
}
