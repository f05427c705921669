//! Runs an experiment under the guard. What the guard refused a run is remedied, shown not to matter, or voids it.

use std::collections::{HashMap, HashSet};

use redress_confine::Write;
use redress_core::experiment::{Code, Experiment, Purpose, Run, Selection};
use redress_core::outcome::{Outcome, TestId, TestResult};
use redress_core::redact::{Material, Redactor};
use redress_core::traffic::Level;
use redress_core::variation::Variation;
use redress_core::{pattern, signature};

use super::refusals::Refusal;
use super::transcript::Transcript;
use super::{Executor, RunContext};
use crate::Result;
use crate::guard::{self, Hooks, Terms};

/// How often a selection is run again without the tests that were blocked in it.
const MAX_RETRIES: usize = 5;

/// What earlier runs have shown.
#[derive(Default)]
pub struct Lessons {
    /// Whether the tests turn to servers that they did not start. `None` until a run with hooks has shown it.
    needs_hooks: Option<bool>,
    /// Sealed, they were refused a new entry in `/tmp`.
    adds_to_tmp: bool,
    /// The likenesses of refusals that left unchanged code behaving as ever.
    harmless: HashSet<String>,
    /// Each selection that was rehearsed, with why it cannot run sealed.
    rehearsed: HashMap<Selection, Option<String>>,
    /// Tests that write to a remote host, and are not run again.
    pub barred: HashMap<TestId, String>,
}

impl Lessons {
    pub fn tests_need_servers(&self) -> bool {
        self.needs_hooks == Some(true)
    }
}

impl Executor<'_> {
    fn level(&self, experiment: &Experiment) -> Level {
        // A suite that may provision has the user's word for that.
        let provisions = self.infrastructure.is_some() || self.kind.name == "tofu";
        match (experiment.purpose, &experiment.code) {
            _ if experiment.is_sealed() || self.unwritten.is_invented => Level::Sealed,
            _ if self.surroundings.variations().iter().any(Variation::is_sealed) => Level::Sealed,
            (Purpose::FirstRun, Code::Checkout) => Level::Usual,
            _ if provisions => Level::Usual,
            _ => Level::Listed,
        }
    }

    fn hooks(&self, level: Level) -> Hooks {
        let has_nothing_to_stop = level == Level::Usual && self.guard.rules().hosts.production.is_empty();
        if has_nothing_to_stop || level == Level::Sealed || !self.kind.takes_hooks() {
            Hooks::Absent
        } else if self.lessons.needs_hooks != Some(false) || guard::can_watch().is_err() {
            Hooks::Loaded
        } else {
            Hooks::OnDemand
        }
    }

    pub(super) fn terms(&self, experiment: &Experiment) -> Terms {
        let level = self.level(experiment);
        let scratch = self.scratch.as_ref().filter(|_| !self.is_in_checkout(&experiment.code));
        Terms {
            level,
            root: scratch.map_or(self.project.checkout.as_path(), |it| it.root()).to_owned(),
            hooks: self.hooks(level),
            build_caches: self
                .capabilities
                .build_caches
                .iter()
                .map(|it| redress_confine::resolve(it))
                .collect(),
            linked: scratch.map(|it| it.linked()),
            is_fresh: experiment.code == Code::FreshBase,
            adds_to_tmp: self.lessons.adds_to_tmp,
            ..Terms::default()
        }
    }

    pub(super) fn run_guarded(
        &mut self,
        experiment: &Experiment,
        context: &mut RunContext<'_>,
    ) -> Result<Option<Run>> {
        let level = self.level(experiment);
        let is_offline = self.surroundings.variations() == [Variation::Offline];
        if let Some(why) = self.why_unsealable(level, &experiment.tests).filter(|_| !is_offline) {
            let transcript = Transcript::new(experiment, &self.project.checkout);
            let mut run =
                transcript.finish(&self.failing, &mut self.handles, context.redactor, Default::default());
            void(&mut run, &why, |_| true);
            return Ok(Some(run));
        }
        let mut retries = 0;
        loop {
            let (waited, hooks) = (self.longest_wait, self.hooks(level));
            let ran = self.run_once(experiment, context);
            self.guard.tidy();
            let Some((mut run, mut refusals)) = ran? else { return Ok(None) };
            if self.must_change_hooks(hooks, &run)
                || self.unshare(&refusals)?
                || self.open_tmp(experiment, &refusals)
            {
                self.longest_wait = waited;
                continue;
            }
            // To be refused the network is what it is for.
            if is_offline && refusals.iter().all(|it| it.write.is_none()) {
                return Ok(Some(run));
            }
            if self.is_first_code(&experiment.code) && self.is_as_at_first(&run) {
                self.lessons.harmless.extend(refusals.iter().filter_map(|it| it.likeness.clone()));
            } else if level == Level::Sealed
                && !self.is_first_code(&experiment.code)
                && (self.matter(&mut refusals, &run) || self.fails_anew(&run))
            {
                let had_tmp = self.lessons.adds_to_tmp;
                self.rehearse(&experiment.tests, context)?;
                if self.lessons.adds_to_tmp != had_tmp {
                    continue;
                }
            }
            if let Some(why) = self.why_unsealable(level, &experiment.tests) {
                void(&mut run, &why, |_| true);
            } else if self.matter(&mut refusals, &run) && self.bar(&refusals, context.redactor) {
                retries += 1;
                if experiment.tests != Selection::All && retries <= MAX_RETRIES {
                    continue;
                }
            }
            self.discount(&mut run, &refusals, context.redactor);
            return Ok(Some(run));
        }
    }

    /// `None` too for a run that is not to be sealed.
    fn why_unsealable(&self, level: Level, tests: &Selection) -> Option<String> {
        if level != Level::Sealed {
            return None;
        }
        let unfit = guard::can_seal().err().map(|why| format!("redress cannot seal a run here, as {why}"));
        let on_production = self.is_on_production.then(|| "no such code runs against production".to_owned());
        unfit.or(on_production).or_else(|| self.lessons.rehearsed.get(tests).cloned().flatten())
    }

    /// Whether the run must be repeated with hooks, or without those that it had no use for and may have suffered from.
    fn must_change_hooks(&mut self, hooks: Hooks, run: &Run) -> bool {
        let (has_met_others, was_untried) = (self.guard.has_met_others(), self.lessons.needs_hooks.is_none());
        match hooks {
            Hooks::Absent => false,
            _ if guard::can_watch().is_err() || self.is_on_production => false,
            _ if has_met_others || was_untried => {
                self.lessons.needs_hooks = Some(has_met_others);
                let must_be_green =
                    run.experiment.purpose == Purpose::FirstRun && run.experiment.code == Code::Copy;
                let is_new = |it: &TestResult| {
                    must_be_green || self.first_outcomes.get(&it.id).is_some_and(Outcome::is_pass)
                };
                if has_met_others { hooks == Hooks::OnDemand } else { run.failures().any(is_new) }
            }
            _ => false,
        }
    }

    /// Whether some test fails that did not, or did in another way.
    fn fails_anew(&self, run: &Run) -> bool {
        // The audit has rehearsed its suite, and a mutant is meant to do just that.
        !self.failing.is_empty() && !self.reproduces(run)
    }

    /// Whether the scratch tree now has a copy of something that the run was refused a write to.
    fn unshare(&mut self, refusals: &[Refusal]) -> Result<bool> {
        let writes: Vec<&Write> = refusals.iter().filter_map(|it| it.write.as_ref()).collect();
        let scratch = self.scratch.as_mut().filter(|_| !writes.is_empty());
        scratch
            .map_or(Ok(false), |it| it.unshare(|shared| writes.iter().any(|it| it.path.starts_with(shared))))
    }

    /// Whether unchanged code has just shown that it needs to. Until then, the system itself keeps a run out of `/tmp`.
    fn open_tmp(&mut self, experiment: &Experiment, refusals: &[Refusal]) -> bool {
        let mut writes = refusals.iter().filter_map(|it| it.write.as_ref());
        self.is_first_code(&experiment.code)
            && writes.any(|it| guard::new_in_tmp(&it.path).is_some())
            && !std::mem::replace(&mut self.lessons.adds_to_tmp, true)
    }

    fn is_as_at_first(&self, run: &Run) -> bool {
        let is_same = |result: &TestResult| match self.first_outcomes.get(&result.id) {
            Some(first) => *first == result.outcome,
            // Some tests take their names from the clock.
            None => result.outcome.is_pass(),
        };
        let is_whole = run.cut_short.is_none() && !run.results.is_empty() && !self.first_outcomes.is_empty();
        let has_all =
            run.experiment.tests != Selection::All || run.results.len() >= self.first_outcomes.len();
        is_whole && has_all && run.results.iter().all(is_same) && self.reproduces(run)
    }

    /// Drops those that are known to be harmless, and says whether any is left.
    fn matter(&self, refusals: &mut Vec<Refusal>, run: &Run) -> bool {
        let denial = pattern!(
            "(?i)network is unreachable|read-only file system|ENETUNREACH|EROFS|ERR_ADDRESS_UNREACHABLE"
        );
        // What unchanged code shrugged off may be fatal to other code.
        if run
            .failures()
            .flat_map(|it| &it.failure)
            .any(|it| denial.is_match(&it.message) || denial.is_match(&it.detail))
        {
            return !refusals.is_empty();
        }
        refusals.retain(|it| {
            it.likeness.as_ref().is_none_or(|likeness| !self.lessons.harmless.contains(likeness))
        });
        !refusals.is_empty()
    }

    /// Unchanged code, sealed, shows which refusals are the tests' own and whether they can do without.
    fn rehearse(&mut self, tests: &Selection, context: &mut RunContext<'_>) -> Result<()> {
        if !self.lessons.rehearsed.contains_key(tests) {
            let pictures = (std::mem::take(&mut self.traces), std::mem::take(&mut self.screenshots));
            let rehearsal =
                Experiment { purpose: Purpose::Rehearsal, code: Code::Copy, tests: tests.clone() };
            let unwritten = std::mem::replace(&mut self.unwritten, self.first_unwritten.clone());
            let surroundings = std::mem::take(&mut self.surroundings);
            self.release = None;
            let run = self.run_guarded(&rehearsal, context)?;
            (self.unwritten, self.surroundings) = (unwritten, surroundings);
            let why = run.and_then(|run| run.blocked.clone().or_else(|| self.new_failure_in(&run)));
            self.lessons.rehearsed.insert(tests.clone(), why);
            (self.traces, self.screenshots) = pictures;
        }
        Ok(())
    }

    fn new_failure_in(&self, rehearsal: &Run) -> Option<String> {
        let is_new = |it: &&TestResult| {
            let first = self.failing.get(&it.id).and_then(|first| first.failure.as_ref());
            first.zip(it.failure.as_ref()).is_none_or(|(first, now)| !signature::reproduces(first, now))
        };
        let result = rehearsal.failures().find(is_new)?;
        let how = result.failure.as_ref()?.headline();
        Some(format!("sealed, {} fails on unchanged code with: {how}", result.id))
    }

    fn test_of(&self, refusal: &Refusal) -> Option<&TestId> {
        let id = refusal.test.as_ref()?;
        let named = self.handles.get_key_value(&TestId(id.clone()));
        named.or_else(|| self.handles.iter().find(|(_, it)| it.id == *id)).map(|(test, _)| test)
    }

    /// Whether each refusal is now put down to a test that will not run again.
    fn bar(&mut self, refusals: &[Refusal], redactor: &mut Redactor) -> bool {
        let known =
            refusals.iter().map(|it| Some((self.test_of(it)?.clone(), &it.why))).collect::<Option<Vec<_>>>();
        let before = self.lessons.barred.len();
        for (test, why) in known.into_iter().flatten() {
            self.lessons.barred.entry(test).or_insert_with(|| redactor.redact(why, Material::Output));
        }
        self.lessons.barred.len() > before
    }

    /// Takes back each result that a refusal may have caused.
    fn discount(&self, run: &mut Run, refusals: &[Refusal], redactor: &mut Redactor) {
        let is_first = run.experiment.purpose == Purpose::FirstRun;
        if let Some(first) = refusals.first() {
            let unowned = refusals.iter().find(|it| self.test_of(it).is_none());
            let why = redactor.redact(&unowned.unwrap_or(first).why, Material::Output);
            let senders: HashSet<&TestId> = refusals.iter().filter_map(|it| self.test_of(it)).collect();
            // Tests may rely on what a blocked one failed to set up. Of the first run, those in other files are tried again.
            let (mut files, mut doubted) = (HashSet::new(), HashSet::new());
            for result in &run.results {
                files.extend(senders.contains(&result.id).then_some(&result.path));
                let may_rely = result.outcome.is_failure() && (!is_first || files.contains(&result.path));
                doubted.extend((may_rely || unowned.is_some()).then(|| result.id.clone()));
            }
            run.hindered = run.failures().map(|it| &it.id).chain(senders).cloned().collect();
            void(run, &why, |test| doubted.contains(test));
        }
        let barred =
            run.results.iter().filter_map(|it| Some((it.id.clone(), self.lessons.barred.get(&it.id)?)));
        for (test, why) in barred.collect::<Vec<_>>() {
            void(run, why, |other| *other == test);
        }
    }
}

fn void(run: &mut Run, why: &str, is_affected: impl Fn(&TestId) -> bool) {
    for result in run.results.iter_mut().filter(|it| is_affected(&it.id)) {
        (result.outcome, result.failure) = (Outcome::NotRun(why.to_owned()), None);
        run.coverage.remove(&result.id);
    }
    run.blocked.get_or_insert_with(|| why.to_owned());
    if run.experiment.tests == Selection::All {
        run.cut_short.clone_from(&run.blocked);
    }
}
