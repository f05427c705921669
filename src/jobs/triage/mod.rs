//! The triage job: find the change and the suites, investigate each, and report.

mod opinions;
mod prompt;
mod reported;
mod suites;

use std::path::{Path, PathBuf};

use anyhow::Result;
use opinions::Consultation;
pub use opinions::{consult_later, offer_advisor};
use redress_core::finding::Finding;
use redress_core::machine::Machine;
use redress_core::redact::{Material, Redactor};
use redress_core::roles;
use redress_core::shard::Shard;
use redress_core::text::count;
use redress_core::unproved::Kind;
use redress_run::Error;
use redress_run::git::Repository;
use redress_run::record::Shelf;
use reported::Reported;
use suites::not_run;

use crate::advisor::Advisor;
use crate::engine::{self, Budget, Engine, Workspace, take_turn};
use crate::secrets;
use crate::verdicts::answers::Answers;
use crate::verdicts::formats::words;
use crate::verdicts::report::{Plan, Report, Scope};
use crate::verdicts::rules::{self, Rule};

const MAX_NAMED_FIXTURES: usize = 5;

#[derive(Default)]
pub struct Options {
    pub engine: engine::Options,
    /// The reports that stand for the first run.
    pub results: Vec<PathBuf>,
    /// A folder of earlier reports.
    pub history: Option<PathBuf>,
    pub installs: bool,
    pub rules: Vec<Rule>,
    pub answers: Answers,
    pub advisor: Option<Advisor>,
    pub shard: Option<Shard>,
}

impl Options {
    /// The reports are no part of the change.
    fn exclude_reports(&self, repository: &mut Repository, folder: &Path) {
        self.results.iter().chain(&self.history).for_each(|place| repository.exclude(&folder.join(place)));
    }
}

pub fn run(mut repository: Repository, folder: &Path, options: &Options) -> Result<Report> {
    let _turn = (!options.engine.is_untrusted)
        .then(|| take_turn(repository.root(), options.engine.executor.budget))
        .transpose()?;
    let (budget, mut redactor) = (Budget::of(options.engine.executor.budget), secrets::redactor());
    let reported = Reported::read(options)?;
    options.exclude_reports(&mut repository, folder);
    let workspace = Workspace::take(repository, folder, &options.engine, true, &mut redactor)?;
    let (root, change) = (workspace.repository.root(), &workspace.snapshot.change);
    let mut report = Report {
        started: format!("{:.0}", budget.started),
        scope: Scope { head_commit: workspace.repository.head()?, ..Scope::of(change) },
        shard: options.shard,
        warnings: workspace.notes.clone(),
        ..Report::default()
    };
    workspace.unproved.iter().for_each(|it| report.add_unproved(it.clone()));
    reported.describe(&mut report, &mut redactor);
    let mut engine = Engine::start(&workspace, &options.engine, &mut redactor, budget, Shelf::Runs)?;
    let gap = reported.gap(options, &workspace.repository)?;
    let told =
        Machine { reported_at: reported.started(), may_install: options.installs, ..Machine::default() };
    engine.history = reported.history;
    // A rule or another shard may have the last word.
    engine.in_brief = (options.rules.is_empty() && options.shard.is_none()).then_some(words::in_brief);
    if options.installs {
        engine.install()?;
    }
    match suites::investigate_all(
        &mut engine,
        reported.records,
        options.engine.is_untrusted,
        &told,
        &mut report,
    ) {
        Ok(()) => report
            .findings
            .iter_mut()
            .chain(&mut report.deferred)
            .for_each(|it| rules::apply(&options.rules, it)),
        Err(error) if engine.recorder.has_runs() => {
            return Err(anyhow::Error::new(error)
                .context("triage stopped early; `redress render` shows what it had found"));
        }
        Err(why @ (Error::Refused(_) | Error::Spawn { .. })) => {
            infer(&workspace, &why.to_string(), &mut report, engine.redactor)?
        }
        Err(error) => return Err(error.into()),
    }
    // With a failure in scope the result is red, whatever the reports lack.
    if let Some(why) = gap.filter(|_| !report.findings.iter().any(|it| it.in_scope)) {
        let detail =
            engine.redactor.redact(&format!("The reports prove no pass, as {why}."), Material::Output);
        report.add_unproved(Kind::ReportNotWhole.because(detail));
    }
    options.answers.apply(&mut report.findings)?;
    report.warnings.extend(options.answers.unasked(&report.questions()));
    if let Some(advisor) = &options.advisor {
        let mut consultation = Consultation::new(advisor, change, root, engine.redactor);
        consultation.hold(&mut report, &mut engine.progress, engine.budget.deadline)?;
    }
    report.findings.iter_mut().filter(|_| !engine.is_saved).for_each(|finding| finding.screenshots.clear());
    report.warnings.append(&mut engine.notes);
    report.warnings.extend(fixtures_to_review(&report, &workspace.repository, engine.redactor));
    engine.redactor.redact_each(&mut report.warnings, Material::Output);
    report.millis = engine.budget.spent_millis();
    if report.not_run.is_none() || options.engine.is_untrusted {
        engine.recorder.finish(&report)?;
        if options.advisor.is_none() {
            offer_advisor(&mut report);
        }
    }
    Ok(report)
}

/// Predicts the failures from the diff and the code, with nothing run.
fn infer(workspace: &Workspace, why: &str, report: &mut Report, redactor: &mut Redactor) -> Result<()> {
    let change = &workspace.snapshot.change;
    let mut predictions =
        redress_scan::predict(&redress_scan::Tree::walk(workspace.repository.root()), change)?;
    predictions.iter_mut().for_each(|it| it.test.0 = redactor.redact(&it.test.0, Material::TestName));
    let is_ours = |finding: &Finding| report.shard.is_none_or(|shard| shard.owns(&finding.cause));
    (report.findings, report.deferred) =
        redress_core::judge_predictions(change, predictions).into_iter().partition(is_ours);
    report.not_run = redactor
        .redact(why, Material::Output)
        .lines()
        .next()
        .map(|line| line.trim_end_matches([':', '.']).to_owned());
    report.sort();
    Ok(())
}

/// A dry run has no failures of its own, so it goes by the predicted ones and the latest saved run's.
fn prompts(workspace: &Workspace, advisor: &Advisor, redactor: &mut Redactor) -> Result<Vec<String>> {
    let (change, root) = (&workspace.snapshot.change, workspace.repository.root());
    let mut report = Report::default();
    match crate::verdicts::saved::load(root, None) {
        Ok(saved) if saved.scope.base_commit == change.base_commit => report = saved,
        _ => infer(workspace, "", &mut report, redactor)?,
    }
    let prompts = Consultation::new(advisor, change, root, redactor).rehearse(&report);
    let nothing_yet = "for each open question: the redacted failure, the test, the culprit, the diff and the change's own words.\nAfter a triage, --dry-run shows the very text.";
    Ok(if prompts.is_empty() { vec![advisor.rehearse(nothing_yet)] } else { prompts })
}

/// What `run` would do. Nothing of the project is run, fetched or written.
pub fn plan(mut repository: Repository, folder: &Path, options: &Options) -> Result<Plan> {
    let mut redactor = secrets::redactor();
    options.exclude_reports(&mut repository, folder);
    let workspace = Workspace::take(repository, folder, &options.engine, false, &mut redactor)?;
    let mut suites = Vec::new();
    for suite in workspace.all_suites() {
        suites.push(match workspace.open_executor(suite, &options.engine.executor) {
            Ok(executor) => (not_run(suite, None), executor.command_for(&[], &mut redactor)),
            Err(Error::Refused(why))
                if workspace.all_suites().count() > 1 || options.installs || !options.results.is_empty() =>
            {
                (not_run(suite, Some(redactor.redact(&why, Material::Output))), String::new())
            }
            Err(error) => return Err(error.into()),
        });
    }
    let change = &workspace.snapshot.change;
    let changed = change.files.iter().map(|file| file.path.clone()).collect();
    let mut preparations: Vec<String> = workspace
        .install_steps()
        .into_iter()
        .filter(|_| options.installs)
        .map(|step| format!("Would set up with: {}", redactor.redact(&step.command, Material::Output)))
        .collect();
    let reads = Reported::read(options)?
        .records
        .map(|records| format!("Would start from the {} in the reports.", count(records.len(), "test")));
    preparations.extend(reads);
    Ok(Plan {
        is_of_review: false,
        scope: Scope::of(change),
        changed,
        preparations,
        suites,
        prompts: options
            .advisor
            .as_ref()
            .map(|it| prompts(&workspace, it, &mut redactor))
            .transpose()?
            .unwrap_or_default(),
        warnings: workspace
            .notes
            .iter()
            .chain(workspace.unproved.iter().map(|it| &it.detail))
            .cloned()
            .collect(),
    })
}

/// Private-looking values that the failures showed, and that a committed file holds.
fn fixtures_to_review(report: &Report, repository: &Repository, redactor: &Redactor) -> Option<String> {
    let errors: String = report
        .findings
        .iter()
        .map(|finding| finding.error.as_str())
        .filter(|error| redress_core::redact::has_placeholder(error))
        .collect();
    let is_made_up = redress_core::pattern!(
        r"(?i)^\p{L}{1,11}$|[@.](example\.(com|org|net)|example|test|invalid|localhost)$"
    );
    let may_be_real = |value: &&str| value.len() >= 6 && !value.contains('\n') && !is_made_up.is_match(value);
    let values: Vec<&str> = redactor.real_values_in(&errors).filter(may_be_real).collect();
    let mut files = repository.files_holding(&values);
    files.retain(|path| roles::Strength::of_path(path) >= roles::Strength::Hint);
    files.truncate(MAX_NAMED_FIXTURES);
    (!files.is_empty()).then(|| {
        format!("Redacted values come from committed fixtures, which need review: {}.", files.join(", "))
    })
}
