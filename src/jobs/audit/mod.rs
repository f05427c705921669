//! The audit job: for each risk in the code, would a test fail if it broke?

mod arguments;
mod context;
mod coverage;
mod document;
mod drafting;
mod ids;
mod inventory;
mod narrowing;
mod notes;
mod page;
mod prove;
mod reach;
mod risk_file;
mod risks;
mod strategy;
mod suite;
mod text;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result, ensure};
pub use arguments::Arguments;
use arguments::{Command, Format};
use context::{Background, ProjectFiles};
pub use document::Document;
use document::{Finding, Priority, Risk, Status};
use prove::{Prover, Trial};
use reach::Reaching;
use redress_core::change::Side;
use redress_core::redact::{Material, Redactor};
use redress_core::roles;
use redress_core::text::count;
use redress_core::unproved::{Kind, Unproved};
use redress_run::git::Repository;
use redress_run::record::Shelf;
use redress_scan::Tree;
use redress_scan::audit::{self, Model, rules};
use redress_scan::edits::Draft;
use risk_file::RiskFile;

use crate::advisor::Advisor;
use crate::engine::{Budget, Engine, Workspace, take_turn};
use crate::output::CommandOutcome;
use crate::output::{self, console, encode};
use crate::secrets;
use crate::{engine, environment, settings};

const COMMITS_READ: usize = 500;

pub struct ProofOptions {
    pub engine: engine::Options,
    pub advisor: Option<Advisor>,
}

pub fn run(folder: &Path, arguments: &Arguments, proving: Option<&ProofOptions>) -> Result<CommandOutcome> {
    if matches!(arguments.command, Some(Command::Rules)) {
        return Ok(CommandOutcome::printing(rule_page()));
    }
    let root = environment::root_of(folder);
    let _turn = proving.map(|it| take_turn(root, it.engine.executor.budget)).transpose()?;
    let (tree, file, mut redactor) = (Tree::walk(root), RiskFile::open(folder, root)?, secrets::redactor());
    let scope = scope(folder, root, arguments)?;
    let mut model = audit::read(&tree, &scope, &settings::audit_rules(folder, root)?)?;
    ensure!(
        model.files + model.tests.len() + model.unparsed.len() > 0,
        "there is no TypeScript, JavaScript or Python here, and no Ruby test, so there is nothing to audit"
    );
    ensure!(
        arguments.gate.is_none() || model.files + model.unparsed.len() > 0,
        "there are only tests here, so the gate has no risk to judge. Name the application's folder, or start above it"
    );
    redact(&mut model, &mut redactor);
    let draft = Draft::new(&tree);
    let home = folder
        .strip_prefix(root)
        .ok()
        .filter(|it| *it != Path::new(""))
        .map_or(String::new(), |it| format!("{}/", it.display()));
    let project = ProjectFiles { draft: &draft, home };
    let history = Repository::discover(folder).and_then(|it| it.history(COMMITS_READ)).unwrap_or_default();
    let background = Background::gather(&project, &model, &history);
    let mut ids =
        ids::Ids::new(&model, file.ids().chain(arguments.risk.iter().map(String::as_str)).collect());
    file.restore(&mut ids, &model);
    for id in arguments.risk.iter().filter(|id| file.ids().all(|it| it != *id)) {
        ids.restore(id, &model, |_| true);
    }
    let mut risks = risks::of(&model, &background, &ids);
    let mut warnings = file.apply(&mut risks, &model, &background, arguments.places.is_empty());
    risks::sort(&mut risks, &model);
    if matches!(arguments.command, Some(Command::Init)) {
        return Ok(CommandOutcome {
            output: file.add(&risks, &model)?,
            warnings,
            ..CommandOutcome::default()
        });
    }
    warnings
        .extend(model.tests.is_empty().then(|| "no test was found, so every risk is an open gap".to_owned()));
    narrowing::narrow(&mut risks, &mut model, &draft, folder, arguments, &mut redactor)?;
    let mut document = match proving {
        Some(options) => run_proof(&mut risks, &model, &draft, folder, arguments, options, &mut redactor)?,
        None => {
            Reaching::inferred(&model).settle(&mut risks, &model);
            Document::default()
        }
    };
    let mut suite = std::mem::take(&mut document.suite);
    suite.extend(inventory::take(&project, &model, &history, &redress_run::ci_jobs(root)));
    suite.extend(coverage::note(folder, &risks));
    let mut context = Vec::from_iter(background.facts.into_iter().chain(file.facts()));
    context
        .iter_mut()
        .chain(&mut suite)
        .for_each(|fact| fact.text = redactor.redact(&fact.text, Material::Source));
    for risk in &mut risks {
        risk.likelihood.reason = redactor.redact(&risk.likelihood.reason, Material::Source);
        let is_early = risk.priority <= Priority::P1 || risk.level == "unit";
        let stage = if is_early { "pull request" } else { "after merge" };
        (if risk.level == "manual" { "before release" } else { stage }).clone_into(&mut risk.ci_stage);
    }
    let finding = |it: rules::Finding| Finding {
        rule: it.rule.to_owned(),
        path: it.at.path,
        line: it.at.line,
        message: it.message,
        suppressed: it.is_suppressed,
    };
    document.unproved.extend(unread(&model));
    warnings.extend(
        model
            .unparsed
            .iter()
            .filter(|it| roles::side(it) == Side::Test)
            .map(|it| format!("{it} could not be parsed and was left out")),
    );
    document.unproved.iter_mut().for_each(|it| it.detail = redactor.redact(&it.detail, Material::Output));
    warnings.extend(document.unproved.iter().map(|it| it.detail.clone()));
    warnings.append(&mut document.warnings);
    warnings.extend(tree.warnings());
    redactor.redact_each(&mut warnings, Material::Output);
    let document = Document {
        schema_version: document::SCHEMA_VERSION,
        name: background.name,
        scope: file.scope().map_or_else(|| describe_scope(&scope, &model, arguments), str::to_owned),
        findings: model.findings.into_iter().map(finding).collect(),
        context,
        suite,
        risks,
        shard: arguments.shard.map(String::from),
        head: Repository::discover(folder).and_then(|it| it.head()).unwrap_or_default(),
        warnings,
        ..document
    };
    finish(document, arguments.format, arguments.gate)
}

/// The application's files that may hold risks which the audit did not see.
fn unread(model: &Model) -> Vec<Unproved> {
    let unparsed: Vec<&String> = model.unparsed.iter().filter(|it| roles::side(it) != Side::Test).collect();
    let describe = |(files, why): (Vec<&String>, &str)| {
        let (first, files) = (files.first()?, count(files.len(), "file"));
        Some(Kind::FileNotParsed.because(format!(
            "{files} {why} and was left out, such as {first}. For a gate, name the folders to audit"
        )))
    };
    let foreign = (model.foreign.iter().collect(), "is in a language that the audit cannot read");
    [(unparsed, "could not be parsed"), foreign].into_iter().filter_map(describe).collect()
}

/// Each risk is taken from the shard that ran its mutants.
pub fn merge(parts: Vec<Document>, format: Format, gate: Option<Priority>) -> Result<CommandOutcome> {
    let mut parts = parts.into_iter();
    let mut whole = parts.next().context("there is no shard")?;
    let ids = |document: &Document| document.risks.iter().map(|it| it.id.clone()).collect::<BTreeSet<_>>();
    for part in parts {
        ensure!(ids(&part) == ids(&whole), "the shards have different risks, so they are not of one audit");
        let mut proved: HashMap<String, Risk> = part
            .risks
            .into_iter()
            .filter(|it| !it.mutants.is_empty())
            .map(|it| (it.id.clone(), it))
            .collect();
        for risk in &mut whole.risks {
            proved.remove(&risk.id).into_iter().for_each(|better| *risk = better);
        }
        if let Some((sum, part)) = whole.proof.as_mut().zip(part.proof) {
            (sum.runs, sum.duration_ms) =
                (sum.runs.saturating_add(part.runs), sum.duration_ms.max(part.duration_ms));
        }
    }
    finish(Document { shard: None, ..whole }, format, gate)
}

fn finish(mut document: Document, format: Format, gate: Option<Priority>) -> Result<CommandOutcome> {
    document.unproved.retain(|it| it.kind != Kind::RiskNotProved);
    document.unproved.extend(document.risks.iter().filter_map(Risk::unproved));
    let gated = || document.risks.iter().filter(|risk| gate.is_some_and(|gate| risk.priority <= gate));
    let untried = |risk: &Risk| {
        (risk.status == Status::Reached).then(|| {
            let advice =
                if document.proof.is_some() { "no mutant of it was run" } else { "run with --prove" };
            Kind::RiskNotProved.because(format!("`{}` is only reached by a test: {advice}", risk.id))
        })
    };
    let unread =
        document.unproved.iter().filter(|it| gate.is_some() && it.kind == Kind::FileNotParsed).cloned();
    let is_open = gated().any(Risk::is_open);
    let untried = |risk| untried(risk).filter(|_| !is_open);
    let unproved: Vec<_> = gated()
        .filter_map(|risk| risk.unproved().or_else(|| untried(risk)))
        .chain(unread.filter(|_| !is_open))
        .collect();
    Ok(CommandOutcome {
        output: match format {
            Format::Text => text::render(&document),
            Format::Json => encode(&document)?,
            Format::Markdown => strategy::render(&document),
            Format::Sarif => output::notes::sarif(&notes::of(&document))?,
            Format::Html => page::render(&document)?,
            Format::Github => {
                console::add_to_step_summary(&strategy::render(&document));
                output::notes::github(&notes::of(&document))
            }
        },
        has_failed: is_open,
        warnings: document.warnings.clone(),
        errors: Vec::new(),
    }
    .needing_proof(&unproved))
}

/// Relative to the root.
fn scope(folder: &Path, root: &Path, arguments: &Arguments) -> Result<Vec<String>> {
    let inside = |place: &Path| {
        let real =
            folder.join(place).canonicalize().with_context(|| format!("cannot read {}", place.display()))?;
        Ok(real
            .strip_prefix(root)
            .with_context(|| format!("{} is outside this repository", place.display()))?
            .display()
            .to_string())
    };
    if arguments.places.is_empty() {
        Ok(vec![inside(folder)?])
    } else {
        arguments.places.iter().map(|place| inside(place)).collect()
    }
}

fn describe_scope(scope: &[String], model: &Model, arguments: &Arguments) -> String {
    let places = if scope == [""] { String::new() } else { format!(" under {}", scope.join(", ")) };
    let changed =
        arguments.changed.as_ref().map_or(String::new(), |name| format!(", as far as changed since {name}"));
    format!("{}{places}{changed}", count(model.files, "source file"))
}

fn redact(model: &mut Model, redactor: &mut Redactor) {
    let sites = model.sites.iter_mut().flat_map(|site| {
        [
            &mut site.code,
            &mut site.function,
            &mut site.label,
            &mut site.claim,
            &mut site.rule,
            &mut site.refusal,
        ]
        .into_iter()
        .chain(site.mutants.iter_mut().map(|it| &mut it.what))
    });
    let texts = sites
        .chain(model.entries.iter_mut().map(|it| &mut it.name))
        .chain(model.findings.iter_mut().map(|it| &mut it.message))
        .chain(model.tests.iter_mut().map(|it| &mut it.title));
    texts.for_each(|text| *text = redactor.redact(text, Material::Source));
}

fn run_proof(
    risks: &mut [Risk],
    model: &Model,
    draft: &Draft<'_>,
    folder: &Path,
    arguments: &Arguments,
    options: &ProofOptions,
    redactor: &mut Redactor,
) -> Result<Document> {
    ensure!(!model.tests.is_empty(), "--prove needs tests, and none was found");
    let advisor = arguments
        .write_tests
        .then(|| options.advisor.as_ref().context("--write-tests needs an advisor. Add --advisor NAME"))
        .transpose()?;
    let workspace = Workspace::take(Repository::discover(folder)?, folder, &options.engine, false, redactor)?;
    let budget = Budget::of(options.engine.executor.budget);
    let (engine, mut reaching) = (
        Engine::start(&workspace, &options.engine, redactor, budget, Shelf::Audits)?,
        Reaching::inferred(model),
    );
    let mut prover = Prover::start(engine, &mut reaching, model)?;
    let mut document = Document {
        unproved: prover.unproved().collect(),
        suite: prover.facts().collect(),
        ..Document::default()
    };
    Trial { prover: &mut prover, risks, model, reaching: &reaching, draft }.run(arguments.shard)?;
    reaching.settle(risks, model);
    if let Some(advisor) = advisor {
        let rules = settings::audit_rules(folder, &draft.tree.root)?;
        drafting::TestDrafter { advisor, model, draft, rules: &rules, is_dry_run: arguments.dry_run }
            .close_gaps(risks, &mut prover, &mut document)?;
    }
    Ok(Document { proof: Some(prover.summary()), ..document })
}

fn rule_page() -> String {
    let row = |rule: &rules::Rule| {
        format!(
            "| `{}` | {} | {} |\n",
            rule.name,
            if rule.is_on_by_default { "on" } else { "off" },
            rule.description
        )
    };
    format!(
        "# Rules for false confidence\n\n`redress audit rules` prints this page. A rule that is often wrong is off, until `[audit] enable` in `redress.toml`\nnames it. The comment `redress-ignore: RULE`, on or above a line or its test, suppresses a finding.\n\n| Rule | Default | Finds |\n|---|---|---|\n{}",
        rules::ALL.iter().map(row).collect::<String>()
    )
}
