//! The repair job: bring a suite back to a verified green, without hiding a bug.

mod arguments;
mod baseline;
mod document;
mod flakes;
mod healing;
mod locators;
mod outcome;
mod page;
mod pipeline;
mod proposals;
mod remedies;
mod rewrite;
mod runs;
mod session;
mod snapshots;
mod summary;
mod text;
mod verdicts;
mod verification;

use std::path::Path;

use anyhow::{Context, Result};
pub use arguments::{Arguments, Format, Running};
pub use document::Document;
use document::{Review, Verdict};
use redress_core::redact::Material;
use redress_core::{patch, unproved};
use redress_page::SourceFacts;
use redress_run::git::Repository;
use redress_run::record::Shelf;
use redress_run::{edit, interrupt, state};
use redress_scan::Tree;
use redress_scan::edits::{self, Draft};
use session::Session;

use crate::advisor::Advisor;
use crate::engine;
use crate::engine::{Budget, Engine, Workspace, left_out, names, take_turn};
use crate::ledger::Ledger;
use crate::output::CommandOutcome;
use crate::output::encode;
use crate::secrets;
use crate::verdicts::answers::Answers;
use crate::verdicts::formats;
use crate::verdicts::report::{Report, Scope};
use crate::verdicts::rules::Rule;

const KEPT_FILES: usize = 200;

pub struct Options {
    pub engine: engine::Options,
    pub rules: Vec<Rule>,
    pub answers: Answers,
    pub advisor: Option<Advisor>,
}

pub fn run(
    folder: &Path,
    arguments: &Arguments,
    options: &Options,
    only_reviews: bool,
) -> Result<CommandOutcome> {
    let repository = Repository::discover(folder)?;
    let root = repository.root().to_owned();
    let _turn = take_turn(&root, options.engine.executor.budget)?;
    let (budget, mut redactor) = (Budget::of(options.engine.executor.budget), secrets::redactor());
    let running = &arguments.running;
    let mut ledger = Ledger::open(folder, &root)?;
    let workspace = Workspace::take(repository, folder, &options.engine, true, &mut redactor)?;
    let tree = Tree::walk(&root);
    let original = Draft::new(&tree);
    let has_browser = workspace.all_suites().any(|suite| suite.kind.drives_browser());
    let unchanged =
        if has_browser { engine::pages::application_texts(&tree, &workspace) } else { Vec::new() };
    let facts = SourceFacts { change: &workspace.snapshot.change, unchanged: &unchanged };
    let mut document = Document {
        schema_version: document::SCHEMA_VERSION,
        dry_run: running.dry_run,
        started: format!("{:.0}", budget.started),
        scope: Scope::of(facts.change).describe(),
        warnings: workspace.notes.clone(),
        unproved: workspace.unproved.clone(),
        ..Document::default()
    };
    let mut report =
        Report { started: document.started.clone(), scope: Scope::of(facts.change), ..Report::default() };
    let mut engine = Engine::start(&workspace, &options.engine, &mut redactor, budget, Shelf::Runs)?;
    let (mut draft, mut fixes) = (original.clone(), Vec::new());
    let records = state::folder(&root, "repairs")?;
    let further = workspace.further_suites.iter().filter(|_| arguments.tests.is_empty());
    for (suite, is_near) in workspace.suites.iter().map(|it| (it, true)).chain(further.map(|it| (it, false)))
    {
        if engine.has_covered(suite) {
            continue;
        }
        let repaired = engine.open(suite).map_err(anyhow::Error::from).and_then(|executor| {
            let mut session =
                Session::new(&mut engine, executor, arguments, &facts, &mut ledger, &draft, options);
            session.repair(only_reviews).map(|ended| (session, ended))
        });
        let (mut session, (proposals, reviews)) = match repaired {
            Err(why) if !is_near && interrupt::check().is_ok() => {
                document.unproved.push(left_out(suite, &why.to_string()));
                continue;
            }
            repaired => repaired?,
        };
        document.warnings.extend(session.executor.new_files_note()?);
        session.describe(&proposals, &records, &mut document);
        session.add_to_report(&document, &mut report, &mut fixes);
        document.quarantine_review.extend(reviews);
        let (name, tests) = (names(std::slice::from_ref(suite)), session.tests().count());
        let mode = if session.is_batch { "batch" } else { "single" };
        document.suites.push(document::Suite { name, tests, mode, stages: session.stages.all });
        (draft.edited, draft.originals) = (session.draft.edited, session.draft.originals);
    }
    document.unproved.extend(engine.unfit_suites().into_iter().filter(|_| arguments.tests.is_empty()));
    document
        .unproved
        .iter_mut()
        .for_each(|it| it.detail = engine.redactor.redact(&it.detail, Material::Output));
    let Engine { budget, recorder, notes, progress, .. } = engine;
    drop(progress);
    document.warnings.extend(tree.warnings().into_iter().chain(options.answers.unasked(&report.questions())));
    document.warnings.extend(notes.into_iter().chain(document.unproved.iter().map(|it| it.detail.clone())));
    document.quarantine_review.extend(entries_without_a_test(&ledger, &draft));
    document.edited_files =
        draft.edited.keys().cloned().chain(ledger.is_changed().then(|| ledger.name.clone())).collect();
    if !running.dry_run {
        write(&draft, &ledger)?;
    }
    redactor.redact_each(&mut document.warnings, Material::Output);
    conclude(&mut document, &budget);
    let home = (!running.dry_run).then(|| root.join(&workspace.suites[0].folder).join("test-results"));
    if let Err(error) = save_summary(&mut document, &root, &records, home.as_deref()) {
        document.warnings.push(format!("{error:#}"));
    }
    (report.millis, report.warnings) = (document.duration_ms, document.warnings.clone());
    report.unproved = document.unproved.clone();
    let output = match running.format {
        Format::Text => text::render(&document),
        Format::Json => encode(&document)?,
        Format::Html => page::render(&document, arguments.screenshots.then_some(&root))?,
        Format::Report => formats::report_with_fixes(&report, &fixes),
    };
    report.warnings.push(format!(
        "This run was a repair, and these failures are from before it: {}.",
        document.outcome.describe()
    ));
    recorder.finish(&report)?;
    let is_used = |id: &&String| {
        document.healed.iter().chain(&document.reverted).any(|heal| heal.approval.as_ref() == Some(id))
    };
    let unknown = |id: &String| {
        format!("there is no proposal {id}: its test or its diff has changed since it was made")
    };
    Ok(CommandOutcome {
        output,
        errors: arguments.approve.iter().filter(|id| !is_used(id)).map(unknown).collect(),
        has_failed: !document.is_settled(),
        warnings: document.warnings,
    }
    .needing_proof(&document.unproved))
}

fn entries_without_a_test(ledger: &Ledger, draft: &Draft<'_>) -> Vec<Review> {
    let is_gone = |entry: &&crate::ledger::Entry| {
        let Some(path) = draft.tree.under("").find(|path| entry.is_in(path)) else { return true };
        let tests = edits::declarations(draft, path);
        !tests.is_empty()
            && tests
                .iter()
                .all(|it| !it.titles.contains(&String::new()) && !entry.is_named(&it.titles.join(" › ")))
    };
    let note = "there is no such test any more; set the entry's Status to `retired`, or correct its name";
    ledger
        .entries()
        .iter()
        .filter(|it| it.is_held())
        .filter(is_gone)
        .map(|it| Review { test: it.key.clone(), verdict: Verdict::Stale, note: note.to_owned() })
        .collect()
}

/// Each edit is verified by now. None is written if one of the files was edited meanwhile.
fn write(draft: &Draft<'_>, ledger: &Ledger) -> Result<()> {
    interrupt::check()?;
    let root = &draft.tree.root;
    let as_read = |path: &String| {
        let bytes = draft
            .originals
            .get(path)
            .map(|text| patch::bytes_for(path, text))
            .filter(|bytes| std::fs::read(root.join(path)).is_ok_and(|now| now == *bytes));
        bytes.with_context(|| format!("{path} changed while redress was running, so nothing was written"))
    };
    let before: Vec<Vec<u8>> = draft.edited.keys().map(as_read).collect::<Result<_>>()?;
    ledger.save()?;
    for ((path, new), old) in draft.edited.iter().zip(before) {
        edit::replace(&root.join(path), Some(&old), &patch::bytes_for(path, new))?;
    }
    Ok(())
}

fn conclude(document: &mut Document, budget: &Budget) {
    let with = |verdict| document.quarantine_review.iter().filter(|it| it.verdict == verdict).count();
    (document.outcome.released, document.outcome.stale) = (with(Verdict::Released), with(Verdict::Stale));
    for heal in
        document.healed.iter().filter(|heal| heal.cause == document::Cause::Locator && heal.places.len() > 2)
    {
        document.design_debt.push(format!(
            "One locator is written out in {} places, starting at {}. A page object would hold it once.",
            heal.places.len(),
            heal.places[0]
        ));
    }
    document.green = document.is_settled() && unproved::shutting(&document.unproved).is_none();
    document.duration_ms = budget.spent_millis();
}

/// Playwright empties its output folder, so there is a copy among the records.
fn save_summary(document: &mut Document, root: &Path, records: &Path, home: Option<&Path>) -> Result<()> {
    let name = format!("repair-session-{}.md", document.started.replace(':', ""));
    state::prune(records, KEPT_FILES);
    for folder in [records].into_iter().chain(home) {
        let file = folder.join(&name);
        if std::fs::create_dir(folder).is_ok() {
            std::fs::write(folder.join(".gitignore"), "*\n").ok();
        }
        std::fs::write(&file, summary::render(document))
            .with_context(|| format!("cannot write {}", file.display()))?;
        document.summary_file = Some(file.strip_prefix(root).unwrap_or(&file).display().to_string());
    }
    Ok(())
}
