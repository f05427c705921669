//! The main experiment: the base's tests on the change's code. Triage's planner and judge take each failure from there.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use redress_core::change::{Hunk, Side, Status};
use redress_core::evidence::Depth;
use redress_core::experiment::{Code, Experiment, Purpose, Run, Selection};
use redress_core::finding::Finding;
use redress_core::outcome::{TestId, TestResult, Unit};
use redress_core::review::body::Body;
use redress_core::review::fate::{self, Fate, Lineage};
use redress_core::review::old_tests::{OldTests, is_a_recipe};
use redress_core::review::{Remark, Severity, silenced};
use redress_core::text::{clip, count};
use redress_core::unproved::Kind;
use redress_core::{MAX_RATIONALE, judge, left_unproved};
use redress_run::Error;
use redress_run::executor::Unwritten;
use redress_run::process::quote;
use redress_run::runners::{self, Detected};

use super::{Review, Suite};
use crate::engine::{left_out, pages};

const MAX_RESTORED_FILES: usize = 20;

/// An old test that still passes, and that the change removed or has check less.
pub struct Weakened {
    pub test: TestResult,
    pub body: Body,
    pub fate: Fate,
    pub edit: Option<[String; 2]>,
}

/// The base's tests of one suite, ready to be run again.
pub struct OldSuite<'w> {
    pub suite: Suite<'w>,
    pub weakened: Vec<Weakened>,
}

impl<'w> Review<'w> {
    pub(super) fn run_old_tests(
        &mut self,
        folder: &Path,
        suites: &mut [Suite<'w>],
    ) -> Result<Vec<OldSuite<'w>>> {
        let with_tests = suites.iter().flat_map(|it| &it.first.results).map(|it| it.path.as_str()).collect();
        let (old, mut found) = (OldTests::as_they_were(self.change, &with_tests), Vec::new());
        // With the application as it was, only a mutant can tell the old tests from the new.
        if !self.change.touches(Side::Application) && self.options.skips_mutants {
            return Ok(found);
        }
        let at_base = self.suites_at_base(folder)?;
        let (workspace, root) = (self.engine.workspace, self.engine.workspace.repository.root());
        let is_gone = |it: &&Detected| {
            let now = workspace.all_suites().chain(&workspace.unfit_suites);
            let is_left_out =
                self.options.engine.left_out.iter().any(|out| root.join(&it.folder).starts_with(out));
            !is_left_out
                && root.join(&it.folder).exists()
                && !now
                    .into_iter()
                    .any(|now| now.kind.language() == it.kind.language() && now.folder == it.folder)
        };
        let gone =
            Vec::from_iter(at_base.iter().filter(is_gone).filter(|_| self.change.touches(Side::Application)));
        self.unproved.extend(
            gone.into_iter()
                .map(|it| left_out(it, "the change takes that suite away, so its old tests were not tried")),
        );
        for position in 0..suites.len() {
            let own = suites[position].detected;
            let is_alike = |it: &Detected| it.kind.name == own.kind.name && it.folder == own.folder;
            let started_otherwise =
                |it: &&Detected| is_alike(it) && !suites.iter().any(|now| now.detected.starts_like(it));
            let is_first = !suites[..position].iter().any(|it| is_alike(it.detected));
            let mut recipes: Vec<&Detected> =
                at_base.iter().filter(started_otherwise).filter(|_| is_first).collect();
            let has_edits = old.undone.iter().any(|it| Path::new(&it.path).starts_with(&own.folder));
            let is_added =
                |it: &TestResult| self.change.file(&it.path).is_some_and(|it| it.status == Status::Added);
            let is_new =
                suites[position].first.results.iter().filter(|it| it.unit == Unit::Test).all(is_added)
                    && self.change.files.iter().all(|it| it.status != Status::Deleted);
            let was_so = at_base.iter().any(|it| it.starts_like(own));
            recipes.extend((has_edits && !is_new && (recipes.is_empty() || was_so)).then_some(own));
            let now: Vec<Run> =
                suites.iter().filter(|it| is_alike(it.detected)).map(|it| it.first.clone()).collect();
            for recipe in recipes {
                found.extend(self.compare(recipe, &old, &mut suites[position], &Vec::from_iter(&now))?);
            }
        }
        Ok(found)
    }

    /// As the base's scripts and CI start them. Empty if the change leaves those alone, and deletes no test file.
    fn suites_at_base(&self, folder: &Path) -> Result<Vec<Detected>> {
        let (workspace, options) = (self.engine.workspace, &self.options.engine);
        let edited = self.change.files.iter().filter(|it| match it.status {
            Status::Added => false,
            Status::Modified => is_a_recipe(&it.path),
            Status::Deleted => is_a_recipe(&it.path) || redress_core::roles::side(&it.path) == Side::Test,
        });
        let paths: Vec<&str> = edited.map(|it| it.path.as_str()).collect();
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let view = workspace.run_dir.folder("recipes")?;
        workspace.repository.view_with_old(&workspace.snapshot, &paths, &view)?;
        let start = folder.strip_prefix(workspace.repository.root()).unwrap_or(Path::new(""));
        let mut files = [workspace.snapshot.files.clone(), paths.iter().map(Into::into).collect()].concat();
        files.sort();
        files.dedup();
        let (runner, command) = (options.runner.as_deref(), options.executor.command.as_deref());
        let found = runners::detect(&view, start, &files, runner, command).unwrap_or_default();
        Ok(found.chosen.into_iter().chain(found.others).filter(|it| !it.is_variant).collect())
    }

    fn compare(
        &mut self,
        recipe: &Detected,
        old: &OldTests,
        own: &mut Suite<'w>,
        now: &[&Run],
    ) -> Result<Option<OldSuite<'w>>> {
        let Some(mut tried) = self.try_old(recipe, old, own, now)? else { return Ok(None) };
        let mut unseen = self.unseen(&tried, own)?;
        if own.executor.builds_otherwise_than(&tried.suite.executor) {
            let Some(again) = self.try_old(recipe, old, own, now)? else { return Ok(None) };
            tried = again;
            unseen = self.unseen(&tried, own)?;
        }
        if let Some(test) = unseen.first() {
            let why = format!(
                "{} pass here and fail in a copy of the working tree, such as {test}, so their old form could not be tried",
                count(unseen.len(), "test")
            );
            self.lack(own, Kind::TestsKeptFromRunning, &why);
        }
        let lineage = Lineage::new(self.change, &tried.suite.first, now);
        let mut remarks = self.confirmed_remarks(&mut tried, &lineage, old, now, false)?;
        let evidence = tried.suite.inquiry.evidence();
        let is_listed = |it: &&TestResult| remarks.iter().any(|remark| remark.test.as_ref() == Some(&it.id));
        let nameless: Vec<&TestResult> = tried
            .suite
            .first
            .failures()
            .filter(is_listed)
            .filter(|it| silenced::wants_for_a_name(it, evidence))
            .collect();
        let is_gone = |it: &&TestResult| {
            lineage.trace(it).fate == Fate::Deleted && tried.suite.first.cut_short.is_none()
        };
        if !nameless.iter().all(is_gone) {
            let ported = OldTests::ported(self.change, nameless.iter().flat_map(|it| &it.failure));
            if let Some(mut again) = self.try_old(own.detected, &ported, own, now)? {
                let loads = again.suite.first.failures().all(|it| it.unit == Unit::Test);
                if let Some(why) = again.suite.first.cut_short.as_ref().filter(|_| loads) {
                    self.lack(own, Kind::IncompleteRun, &format!("Not all of the old tests ran: {why}"));
                }
                let lineage = Lineage::new(self.change, &again.suite.first, now);
                for remark in self.confirmed_remarks(&mut again, &lineage, &ported, now, true)? {
                    take_ported(&mut remarks, remark, [&tried.suite.first, &again.suite.first]);
                }
            }
        } else if let Some(why) = &tried.suite.first.cut_short {
            self.lack(own, Kind::IncompleteRun, &format!("Not all of the old tests ran: {why}"));
        }
        remarks.retain(|new| self.remarks.iter().all(|it| it.test != new.test));
        self.remarks.extend(remarks);
        let weakened = |test: &TestResult| {
            let traced = lineage.trace(test);
            let edit =
                traced.old.as_ref().zip(traced.new.as_ref()).and_then(|(old, new)| old.edit_to(new, 0));
            let is_weaker = !matches!(traced.fate, Fate::Edited | Fate::Unchanged);
            Some(Weakened {
                test: test.clone(),
                body: traced.old.filter(|_| is_weaker)?,
                fate: traced.fate,
                edit,
            })
        };
        let passing = tried
            .suite
            .first
            .results
            .iter()
            .filter(|it| it.outcome.is_pass() && self.change.file(&it.path).is_some());
        let weakened: Vec<Weakened> = passing.filter_map(weakened).collect();
        Ok((!weakened.is_empty()).then_some(OldSuite { suite: tried.suite, weakened }))
    }

    /// Runs them, and has triage look into those that fail and are not red in any case.
    fn try_old(
        &mut self,
        recipe: &Detected,
        old: &OldTests,
        own: &Suite<'w>,
        now: &[&Run],
    ) -> Result<Option<Tried<'w>>> {
        if let Some(why) = &own.executor.suite().runs_other_code {
            self.lack(own, Kind::IncompleteRun, &format!("The old tests were not run, as {why}"));
            return Ok(None);
        }
        let unwritten = Unwritten {
            files: old.texts.clone(),
            undone: old.undone.clone(),
            is_invented: false,
            is_only_in_scratch: true,
        };
        let mut executor = self.engine.open(recipe)?;
        executor.build_like(&own.executor);
        let (rest, mut suite) = (old.rest_of(self.change), executor.suite().clone());
        suite.allows_trial_edits &= silenced::may_hold_a_slip(&rest);
        let mut inquiry = self.engine.inquire_into(rest, suite, unwritten)?;
        self.engine.stage = Some("with the old tests");
        let first = match self.engine.run(
            &mut executor,
            &mut inquiry,
            &Experiment::FIRST,
            pages::tracing(&Experiment::FIRST),
        ) {
            Ok(first) => first.cloned().ok_or_else(|| "the time ran out; raise --budget".to_owned()),
            Err(Error::Refused(why)) => Err(why),
            Err(error) => return Err(error.into()),
        };
        if let Ok(first) = &first {
            let silent = first.failures().filter(|it| !now.iter().any(|run| run.failed(&it.id)));
            // A name that is gone explains itself, and a search for it is long.
            let is_plain = |it: &&TestResult| {
                silenced::wants_for_a_name(it, inquiry.evidence())
                    || !old.texts.is_empty() && !silenced::is_a_mismatch(it, inquiry.evidence())
            };
            let (plain, others): (Vec<&TestResult>, Vec<_>) = silent.partition(is_plain);
            for (tests, depth) in [(plain, Depth::Origin), (others, Depth::Culprit)] {
                self.engine.ask(
                    &mut inquiry,
                    &Vec::from_iter(tests.iter().map(|it| it.id.clone())),
                    depth,
                )?;
            }
            self.engine.investigate_with_pages(&mut executor, &mut inquiry)?;
        }
        self.engine.stage = None;
        let first = match first {
            Ok(first) => first,
            Err(why) => {
                self.lack(own, Kind::IncompleteRun, &format!("The old tests could not be run: {why}"));
                return Ok(None);
            }
        };
        if let Some(why) = first
            .blocked
            .as_ref()
            .or(first.foreign_code.as_ref())
            .filter(|_| first.blocked.is_some() || first.failures().next().is_some())
        {
            self.lack(
                own,
                Kind::IncompleteRun,
                &format!("The run of the old tests is no evidence, as {why}"),
            );
        }
        let mut tried =
            Tried { suite: Suite { detected: own.detected, executor, inquiry, first }, findings: Vec::new() };
        self.judge_old(&mut tried, now)?;
        Ok(Some(tried))
    }

    fn judge_old(&mut self, Tried { suite, findings }: &mut Tried<'w>, now: &[&Run]) -> Result<()> {
        left_unproved(suite.inquiry.evidence())
            .iter()
            .filter(|it| it.kind == Kind::OutOfTime)
            .for_each(|it| self.lack(suite, it.kind, &it.detail));
        *findings = judge(suite.inquiry.evidence());
        findings.retain(|it| !now.iter().any(|run| run.failed(&it.test)));
        if let Some(untried) = findings.iter().find(|it| silenced::passes_at_base(it).is_none()) {
            self.lack(
                suite,
                Kind::IncompleteRun,
                &format!("{} could not be tried at the base", untried.test),
            );
        }
        self.questions.extend(findings.iter().filter_map(|it| Some(it.question.as_ref()?.id.clone())));
        self.options.answers.apply(findings)
    }

    /// Tests that fail at the base only because a copy lacks something. The search for that may teach `own` to build.
    fn unseen(&mut self, tried: &Tried<'w>, own: &mut Suite<'w>) -> Result<Vec<TestId>> {
        let fails_there = tried.findings.iter().filter(|it| silenced::passes_at_base(it) == Some(false));
        let tests: Vec<TestId> =
            fails_there.filter(|it| own.first.passed(&it.test)).map(|it| it.test.clone()).collect();
        if tests.is_empty() {
            return Ok(tests);
        }
        let control = self.try_on(own, Purpose::Control, Code::Copy, Selection::Only(tests))?;
        if control.is_none() {
            self.lack(own, Kind::IncompleteRun, "Why some old tests fail at the base could not be tried");
        }
        let is_edited = |it: &&TestResult| it.unit != Unit::Test || self.change.file(&it.path).is_some();
        Ok(control.iter().flat_map(Run::failures).filter(is_edited).map(|it| it.id.clone()).collect())
    }

    /// Only a block is worth the reruns that rule out luck.
    fn confirmed_remarks(
        &mut self,
        tried: &mut Tried<'w>,
        lineage: &Lineage<'_>,
        old: &OldTests,
        now: &[&Run],
        is_ported: bool,
    ) -> Result<Vec<Remark>> {
        let remarks = self.remarks_on(tried, lineage, old, now, is_ported);
        let Suite { executor, inquiry, .. } = &mut tried.suite;
        let blocking =
            remarks.iter().filter(|it| it.severity == Severity::Block).filter_map(|it| it.test.clone());
        let tests = Vec::from_iter(blocking.filter(|it| inquiry.evidence().depth(it) == Depth::Culprit));
        if tests.is_empty() {
            return Ok(remarks);
        }
        self.engine.ask(inquiry, &tests, Depth::Cause)?;
        self.engine.investigate_with_pages(executor, inquiry)?;
        self.judge_old(tried, now)?;
        Ok(self.remarks_on(tried, lineage, old, now, is_ported))
    }

    fn remarks_on(
        &mut self,
        tried: &Tried<'w>,
        lineage: &Lineage<'_>,
        old: &OldTests,
        now: &[&Run],
        is_ported: bool,
    ) -> Vec<Remark> {
        let has_new_tests = now.iter().any(|run| !fate::added(self.change, run).is_empty());
        let setting = silenced::Setting { has_new_tests, is_ported };
        let (evidence, restoring) = (tried.suite.inquiry.evidence(), self.restoring(old));
        let remark = |finding: &Finding| {
            let test = tried.suite.first.result(&finding.test)?;
            let remark =
                silenced::remark(self.change, evidence, finding, test, &lineage.trace(test), setting)?;
            let command = tried.suite.executor.command_for(&finding.reproduce_with, self.engine.redactor);
            Some(Remark {
                reproduce: restoring.as_ref().map(|it| format!("({it} && {command})")).unwrap_or_default(),
                ..remark
            })
        };
        let mut remarks = Vec::from_iter(tried.findings.iter().filter_map(remark));
        silenced::share_announcements(&mut remarks);
        remarks
    }

    /// A command that enters a copy of the working tree which has the old tests. `None` where no whole files make them.
    fn restoring(&self, old: &OldTests) -> Option<String> {
        let undone: HashSet<&Hunk> = old.undone.iter().collect();
        let files =
            self.change.files.iter().filter(|file| {
                file.status != Status::Added && file.hunks.iter().any(|it| undone.contains(it))
            });
        let paths: Vec<String> = files
            .map(|it| it.hunks.iter().all(|hunk| undone.contains(hunk)).then(|| quote(&it.path)))
            .collect::<Option<_>>()?;
        let base = self
            .change
            .base_commit
            .as_ref()
            .filter(|_| old.texts.is_empty() && (1..=MAX_RESTORED_FILES).contains(&paths.len()))?;
        Some(format!(
            r#"d=$(mktemp -d) && cp -a . "$d" && git archive {base:.12} {} | tar -x -C "$d" && cd "$d""#,
            paths.join(" ")
        ))
    }
}

struct Tried<'w> {
    suite: Suite<'w>,
    /// Triage's.
    findings: Vec<Finding>,
}

/// Adds what an old test shows once it has the change's names.
fn take_ported(remarks: &mut Vec<Remark>, mut remark: Remark, [unported, ported]: [&Run; 2]) {
    let is_unloaded =
        remark.test.as_ref().and_then(|it| ported.result(it)).is_some_and(|it| it.unit != Unit::Test);
    if is_unloaded && !remark.test.as_ref().is_some_and(|it| unported.failed(it)) {
        return;
    } else if is_unloaded && remark.severity == Severity::Note {
        let why = "The old tests here do not load on the new code, not even with its new names, so none of them could be compared. Do the new ones expect the same?";
        (remark.severity, remark.rationale) = (Severity::Ask, clip(why, MAX_RATIONALE));
    }
    match remarks.iter_mut().find(|it| it.test == remark.test) {
        Some(known) if known.severity < remark.severity => *known = remark,
        Some(_) => {}
        None => remarks.push(remark),
    }
}
