//! Investigates each suite in turn, and judges the reports' tests that none of them has.

use std::collections::HashMap;
use std::path::PathBuf;

use redress_core::evidence::Suite;
use redress_core::experiment::Experiment;
use redress_core::machine::Machine;
use redress_core::outcome::TestId;
use redress_core::redact::Material;
use redress_core::reports::Record;
use redress_core::unproved::Kind;
use redress_run::executor::{self, Adopted, Executor, Unwritten};
use redress_run::runners::Detected;
use redress_run::{Error, Result};

use crate::engine::{Engine, Inquiry, left_out, pages};
use crate::verdicts::report::{Report, SuiteSummary};

pub const FORBIDDEN: &str = "running the repository's code is forbidden";

/// One suite that cannot run does not stop the others, as long as one can. `records` are those of `--results`.
pub fn investigate_all(
    engine: &mut Engine<'_>,
    mut records: Option<Vec<Record>>,
    is_untrusted: bool,
    told: &Machine,
    report: &mut Report,
) -> Result<()> {
    let (workspace, mut refusals, mut has_run_any) = (engine.workspace, Vec::new(), false);
    let (near, mut unmatched) = (workspace.suites.len(), None);
    let mut unfinished = Vec::new();
    let suites: Vec<&Detected> = workspace.all_suites().collect();
    for (index, &suite) in suites.iter().enumerate() {
        // An unfinished suite's failures may yet prove pre-existing, so they excuse no variant.
        let is_red = report.findings.iter().any(|it| it.in_scope);
        if engine.has_covered(suite) || suite.is_variant && is_red {
            continue;
        }
        let (later_near, later_further) = suites[index + 1..].split_at(near.saturating_sub(index + 1));
        // The further suites seldom fail, so they get a part of one share between them.
        let shares = |engine: &Engine<'_>| {
            let awaited = |later: &[&Detected]| later.iter().filter(|it| !engine.has_covered(it)).count();
            1.0 + awaited(later_near) as f64 + if awaited(later_further) > 0 { 0.25 } else { 0.0 }
        };
        let deadline = engine.budget.deadline;
        let ended = investigate(engine, suite, records.as_mut(), shares, told, report);
        engine.budget.deadline = deadline;
        let ended = ended.map(|cut_short| unfinished.extend(cut_short));
        match ended {
            Err(why @ (Error::Refused(_) | Error::Spawn { .. })) if index >= near => {
                report.add_unproved(left_out(
                    suite,
                    &engine.redactor.redact(&why.to_string(), Material::Output),
                ));
            }
            Err(why @ Error::NoSuchTest(_)) => unmatched = Some(why),
            Err(Error::Refused(why)) => {
                let why = engine.redactor.redact(&why, Material::Output);
                report.suites.extend(records.is_none().then(|| not_run(suite, Some(why.clone()))));
                refusals.push(why);
            }
            ended => has_run_any = ended.map(|()| true)?,
        }
    }
    // What the later suites left of their shares goes to those that ran out.
    for mut suite in unfinished {
        suite.proceed(engine, told, report)?;
        suite.conclude(engine, report)?;
    }
    if let Some(why) = unmatched.filter(|_| !has_run_any && refusals.is_empty()) {
        return Err(why);
    }
    engine.unfit_suites().into_iter().for_each(|it| report.add_unproved(it));
    let why = match refusals.first() {
        _ if is_untrusted => FORBIDDEN,
        Some(why) => why.lines().next().unwrap_or_default(),
        None => "no runner in this repository has these tests",
    };
    match records {
        Some(records) if records.is_empty() => Ok(()),
        Some(records) => judge_unrun(engine, &records, why, report),
        None if is_untrusted => Err(Error::Refused(FORBIDDEN.to_owned())),
        None if !has_run_any => Err(Error::Refused(refusals.join("\n"))),
        None => Ok(()),
    }
}

pub fn not_run(suite: &Detected, why: Option<String>) -> SuiteSummary {
    let (runner, folder) = (suite.kind.name.to_owned(), suite.folder.display().to_string());
    SuiteSummary { runner, folder, incomplete: why, ..SuiteSummary::default() }
}

/// It has one of `shares` of the time for experiments, but a first run may take it all.
/// Returns the suite if its share was too small.
fn investigate<'w>(
    engine: &mut Engine<'w>,
    suite: &Detected,
    records: Option<&mut Vec<Record>>,
    shares: impl Fn(&Engine<'_>) -> f64,
    told: &Machine,
    report: &mut Report,
) -> Result<Option<Underway<'w>>> {
    if records.as_ref().is_some_and(|records| records.is_empty()) {
        return Ok(None);
    }
    let mut executor = engine.open(suite)?;
    let adopted = match records.map(|records| executor.adopt(records, engine.redactor)) {
        Some(None) => return Ok(None),
        adopted => adopted.flatten(),
    };
    let mut inquiry =
        engine.inquire(Suite { shard: report.shard, ..executor.suite().clone() }, Unwritten::default())?;
    let mut screenshots = HashMap::new();
    if let Some(Adopted { run, traces, screenshots: attached }) = adopted {
        screenshots = keep(engine, attached);
        engine.adopt(Some(&executor), &mut inquiry, run, traces)?;
    } else if let Some(first) =
        engine.run(&mut executor, &mut inquiry, &Experiment::FIRST, pages::tracing(&Experiment::FIRST))?
    {
        screenshots = keep(
            engine,
            first.failures().map(|it| (it.id.clone(), executor.screenshots_of(&it.id).to_vec())),
        );
        let left = engine.budget.left();
        engine.budget.deadline -= left.saturating_sub(left.div_f64(shares(engine)));
    }
    let mut underway = Underway { executor, inquiry, screenshots };
    if !report.has_judged(underway.inquiry.evidence()) {
        underway.proceed(engine, told, report)?;
    }
    let has_failures = underway.inquiry.evidence().failures().next().is_some();
    if has_failures && engine.budget.left().is_zero() {
        return Ok(Some(underway));
    }
    underway.conclude(engine, report).map(|()| None)
}

struct Underway<'w> {
    executor: Executor<'w>,
    inquiry: Inquiry,
    screenshots: HashMap<TestId, Vec<String>>,
}

impl Underway<'_> {
    fn proceed(&mut self, engine: &mut Engine<'_>, told: &Machine, report: &mut Report) -> Result<()> {
        let ended = engine.investigate_with_pages(&mut self.executor, &mut self.inquiry);
        match ended.and_then(|()| engine.look_further(&mut self.executor, &mut self.inquiry, told)) {
            Err(Error::Refused(why)) => {
                let why = engine.redactor.redact(&why, Material::Output);
                report.add_unproved(
                    Kind::ExperimentNotRun.because(format!("{}: {why}", self.executor.kind().name)),
                );
                Ok(())
            }
            ended => ended,
        }
    }

    fn conclude(mut self, engine: &mut Engine<'_>, report: &mut Report) -> Result<()> {
        engine.notes.extend(self.executor.new_files_note()?);
        if engine.workspace.all_suites().count() > 1 {
            engine.announce(
                &self.inquiry,
                self.inquiry.evidence().failures().map(|(_, it)| it.id.clone()).collect(),
            );
        }
        report.add_suite(self.inquiry.evidence(), |finding| {
            finding.reproduce = self.executor.command_to_reproduce(finding, engine.redactor);
            finding.screenshots = self.screenshots.remove(&finding.test).unwrap_or_default();
        });
        Ok(())
    }
}

fn judge_unrun(engine: &mut Engine<'_>, records: &[Record], why: &str, report: &mut Report) -> Result<()> {
    let suite = Suite {
        runner: "reports".to_owned(),
        is_from_reports: true,
        not_run: Some(why.to_owned()),
        shard: report.shard,
        ..Suite::default()
    };
    let (mut inquiry, workspace) = (engine.inquire(suite, Unwritten::default())?, engine.workspace);
    let Adopted { run, traces, screenshots } =
        executor::adopt_unrun(workspace.repository.root(), &workspace.snapshot, records, engine.redactor);
    let mut screenshots = keep(engine, screenshots);
    engine.adopt(None, &mut inquiry, run, traces)?;
    engine.read_pages(&mut inquiry, true)?;
    report.add_suite(inquiry.evidence(), |it| {
        it.screenshots = screenshots.remove(&it.test).unwrap_or_default()
    });
    Ok(())
}

/// Copies each test's pictures into the saved run.
fn keep(
    engine: &mut Engine<'_>,
    pictures: impl IntoIterator<Item = (TestId, Vec<PathBuf>)>,
) -> HashMap<TestId, Vec<String>> {
    let kept = |(test, files): (TestId, Vec<PathBuf>)| {
        (test, files.iter().filter_map(|it| engine.recorder.keep_picture(it)).collect())
    };
    pictures.into_iter().map(kept).collect()
}
