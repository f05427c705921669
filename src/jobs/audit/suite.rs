//! One suite, and what its runs say of a mutant.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail, ensure};
use redress_core::code::outline;
use redress_core::experiment::{Code, Experiment, Lines, Purpose, Run, Selection};
use redress_core::outcome::{self, TestId, TestResult, Unit};
use redress_core::signature::exact_signature;
use redress_core::text::count;
use redress_core::unproved::{Kind, Unproved};
use redress_core::{paths, pattern};
use redress_run::executor::{Executor, Unwritten};
use redress_run::runners::{Detected, TraceOptions};
use redress_scan::audit::{Form, RiskSite};
use redress_scan::edits::Draft;

use super::document::Outcome;
use super::reach::Visits;
use crate::engine::{Engine, Inquiry};

/// A suite that takes less is always run whole, since starting the runner is most of its cost.
const QUICK_MILLIS: u64 = 2000;
const MAX_LEFT_OUT_ONE_IN: usize = 10;
const OUT_OF_TIME: &str = "the time ran out; raise --budget";

pub struct Suite<'a> {
    pub executor: Executor<'a>,
    inquiry: Inquiry,
    pub baseline: Run,
    /// A whole, green run that says which of the risks' lines ran.
    pub traced: Option<Run>,
    /// Why no broken code can be run in it.
    pub obstacle: Option<Unproved>,
    /// The tests that can run sealed, and the few that cannot.
    pub whole: Selection,
    pub left_out: Vec<TestId>,
    /// A part of it has failed by itself, so only the whole is run.
    is_chained: bool,
    /// Whether each of these selections is green on unbroken code.
    controls: HashMap<Selection, bool>,
}

/// The tests that failed on several mutants at once, and how.
pub type Failing = BTreeMap<TestId, Option<String>>;

/// What became of a mutant, and the test that noticed it.
pub type Fate = Result<(Outcome, Option<String>), Unproved>;
pub const SURVIVED: Fate = Ok((Outcome::Survived, None));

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

    pub fn take_baseline(engine: &mut Engine<'a>, suite: &Detected, lines: &Lines) -> Result<Self> {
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
        let mut suite = Self {
            executor,
            inquiry,
            baseline,
            traced: None,
            obstacle: None,
            whole: Selection::All,
            left_out: Vec::new(),
            is_chained: false,
            controls: HashMap::new(),
        };
        suite.obstacle = suite.find_obstacle(engine, lines)?;
        if suite.obstacle.is_none() && suite.traced.is_none() {
            suite.trace(engine, Purpose::Coverage, lines)?;
        }
        Ok(suite)
    }

    fn trace(&mut self, engine: &mut Engine<'_>, purpose: Purpose, lines: &Lines) -> Result<()> {
        if self.executor.suite().traces_lines || self.executor.suite().traces_runs {
            self.executor.watch(Some(lines.clone()));
            let run = self.run(engine, purpose, &Code::Copy, Selection::All)?;
            self.executor.watch(None);
            self.traced = run.filter(|it| self.is_whole_and_green(it));
        }
        Ok(())
    }

    fn find_obstacle(&mut self, engine: &mut Engine<'_>, lines: &Lines) -> Result<Option<Unproved>> {
        let baseline = &self.baseline;
        if let Some(why) = &baseline.blocked {
            return Ok(Some(Kind::ExperimentNotRun.because(why)));
        } else if let Some(first) = baseline.failures().next() {
            let failing = count(baseline.failures().count(), "test");
            bail!(
                "--prove needs a green suite, and in a copy of the working tree {failing} failed, such as {}: {}. Run `redress triage`",
                first.id,
                first.failure.as_ref().map(|it| it.headline()).unwrap_or_default()
            );
        } else if let Some(why) = baseline.cut_short.as_ref().or(baseline.foreign_code.as_ref()) {
            bail!("--prove needs a whole run of the scratch tree's code, but {why}");
        }
        // Mutants run sealed, and a test that fails for that alone must not be credited with a kill.
        self.trace(engine, Purpose::Rehearsal, lines)?;
        if self.traced.is_some() {
            return Ok(None);
        }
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
    pub fn is_whole_and_green(&self, run: &Run) -> bool {
        is_green(run)
            && (run.experiment.tests != self.whole
                || passes(run) + self.left_out.len() >= passes(&self.baseline))
    }

    pub fn is_in_language_of(&self, site: &RiskSite) -> bool {
        self.executor.kind().language().is_none_or(|it| it == paths::language(&site.at.path))
    }

    pub fn can_try(&self, site: &RiskSite) -> bool {
        self.obstacle.is_none() && self.is_in_language_of(site)
    }

    /// Why a mutant that its tests let pass may yet be noticed.
    pub fn doubt_survival(&self, site: &RiskSite, visits: &Visits) -> Option<Unproved> {
        let is_traced = visits.is_exact && site.form != Form::Declared;
        let unrun =
            self.left_out.iter().find(|id| !is_traced || visits.tests.iter().any(|it| it.test == id.0));
        let unrun = unrun.map(|test| {
            Kind::RiskNotProved.because(format!("`{test}` may notice it, and cannot run sealed"))
        });
        self.obstacle.clone().or(unrun)
    }

    pub fn fate(
        &mut self,
        engine: &mut Engine<'_>,
        code: &Code,
        site: &RiskSite,
        mut tests: Selection,
        seen: &Failing,
        draft: &Draft<'_>,
    ) -> Result<Fate> {
        let mut run = self.run(engine, Purpose::Mutant, code, tests.clone())?;
        let crashed = run.iter().flat_map(Run::failures).find(|it| only_crashes(it, draft));
        if let Some(crashed) = crashed.filter(|_| site.form == Form::Declared).map(|it| it.id.clone()) {
            let refused = self.baseline.results.iter().filter(|it| expects_refusal(it, draft));
            let refused: Vec<TestId> = refused.map(|it| it.id.clone()).collect();
            (run, tests) = (None, Selection::Only(refused.clone()));
            if !refused.is_empty() {
                run = self.run(engine, Purpose::Mutant, code, tests.clone())?;
            }
            if run.as_ref().is_none_or(is_green) {
                return Ok(Err(Kind::RiskNotProved
                    .because(format!("`{crashed}` only crashed without it, and expects no refusal"))));
            }
        }
        let Some(run) = run else { return Ok(Err(Kind::OutOfTime.because(OUT_OF_TIME))) };
        let fate = self.fate_in(&run);
        let Ok((_, Some(killer))) = &fate else { return Ok(fate) };
        let killer = TestId(killer.clone());
        let how = run.result(&killer).and_then(|it| it.failure.as_ref()).map(exact_signature);
        // It has failed twice in one way then, and only its control is lacking.
        if how.is_some() && seen.get(&killer) == Some(&how) && self.passes_unbroken(engine, &tests)? {
            return Ok(fate);
        }
        Ok(self.doubt_kill(engine, code, &killer, tests)?.map_or(fate, Err))
    }

    fn passes_unbroken(&mut self, engine: &mut Engine<'_>, tests: &Selection) -> Result<bool> {
        if !self.controls.contains_key(tests) {
            let run = self.run(engine, Purpose::Rehearsal, &Code::Copy, tests.clone())?;
            self.controls.insert(
                tests.clone(),
                run.is_some_and(|it| it.results.iter().all(|it| it.outcome.is_pass())),
            );
        }
        Ok(self.controls[tests])
    }

    pub fn fate_in(&self, run: &Run) -> Fate {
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
            SURVIVED
        } else {
            not_run("with it the suite does not load, or does not run to its end")
        }
    }

    /// A kill counts once the test has passed without the mutant, and failed on it again.
    fn doubt_kill(
        &mut self,
        engine: &mut Engine<'_>,
        mutant: &Code,
        killer: &TestId,
        among: Selection,
    ) -> Result<Option<Unproved>> {
        let alone = (!self.is_chained).then(|| Selection::Only(vec![killer.clone()]));
        // It may need the tests before it.
        for tests in alone.into_iter().chain([among]) {
            let mut run = |purpose, code| self.run(engine, purpose, code, tests.clone());
            let unbroken = run(Purpose::Rehearsal, &Code::Copy)?;
            let passes = unbroken.as_ref().is_some_and(|it| it.passed(killer));
            match if passes { run(Purpose::Mutant, mutant)? } else { unbroken } {
                None => return Ok(Some(Kind::OutOfTime.because(OUT_OF_TIME))),
                Some(again) if passes && again.failed(killer) => return Ok(None),
                Some(_) => self.is_chained |= !passes && tests != Selection::Only(vec![killer.clone()]),
            }
        }
        Ok(Some(
            Kind::RiskNotProved
                .because(format!("`{killer}` failed with it, but not only and always with it")),
        ))
    }

    /// Whether a part of it is run before the whole.
    pub fn has_parts(&self) -> bool {
        self.obstacle.is_none() && !self.is_chained && self.baseline.millis >= QUICK_MILLIS
    }

    /// Those of its tests that can run sealed and are wanted.
    pub fn select(&self, is_wanted: impl Fn(&TestResult) -> bool) -> Vec<TestId> {
        let is_fit =
            |it: &&TestResult| it.unit == Unit::Test && !self.left_out.contains(&it.id) && is_wanted(it);
        self.baseline.results.iter().filter(is_fit).map(|it| it.id.clone()).collect()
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

pub fn not_run(why: &str) -> Fate {
    Err(Kind::ExperimentNotRun.because(why))
}

pub fn is_green(run: &Run) -> bool {
    run.cut_short.is_none() && run.failures().next().is_none()
}

pub fn passes(run: &Run) -> usize {
    run.results.iter().filter(|it| it.unit == Unit::Test && it.outcome.is_pass()).count()
}
