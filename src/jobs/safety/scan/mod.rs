//! `redress safety scan`: classify, annotate if asked, and report.

mod json;
mod questions;
mod text;

use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
pub use json::Document;
pub use questions::{doubt, question};
use redress_scan::{Annotation, Class};

use super::arguments::{self, Format};
use super::{CommandOutcome, Project, annotate};
use crate::output::encode;
use crate::output::notes::{self, Level, Note, Rule};

const KEPT_REPORTS: usize = 20;
const WRITES: Rule = Rule {
    name: "not-prod-safe",
    description: "The test can change data on the server that it is aimed at.",
};
const AMBIGUOUS: Rule =
    Rule { name: "ambiguous", description: "The test is shown neither to write nor only to read." };

pub fn run(project: &mut Project, arguments: &arguments::Scan) -> Result<CommandOutcome> {
    ensure!(
        !arguments.interactive || std::io::stdin().is_terminal(),
        "--interactive needs a terminal. Without it, each ambiguous file's question is in the report"
    );
    let started = jiff::Timestamp::now();
    let mut scan = project.scan(&arguments.places)?;
    let mut done = CommandOutcome::default();
    let asked: BTreeSet<String> = scan
        .files
        .iter()
        .filter(|it| arguments.interactive && it.class == Class::Ambiguous)
        .map(|it| it.path.clone())
        .collect();
    if arguments.interactive && questions::ask_shared(project, &scan.files, &mut done.errors)? {
        scan = project.scan(&arguments.places)?;
    }
    let mut written = Vec::new();
    for file in &scan.files {
        redress_run::interrupt::check()?;
        let annotation = match file.class {
            _ if !file.awaits_annotation() => None,
            Class::Ambiguous if arguments.interactive => questions::ask(&project.redact(&question(file))),
            class => class.annotation().filter(|_| arguments.write_annotations || asked.contains(&file.path)),
        };
        let result = annotation
            .map(|annotation| annotate::write(&project.tree.root, file, annotation).map(|()| annotation));
        written.push(
            result.and_then(|result| result.map_err(|error| done.errors.push(format!("{error:#}"))).ok()),
        );
    }
    let places = if arguments.places.is_empty() { ".".to_owned() } else { arguments.places.join(" ") };
    if scan.files.is_empty() {
        done.warnings
            .push(format!("no test file was found in {places}. Name a file outright to have it scanned"));
    }
    let document = Document::of(project, &scan, &written, places, started);
    let json = serde_json::to_string(&document)?;
    let saved = match save(project, arguments.report_dir.clone(), &json, started) {
        Err(error) if arguments.report_dir.is_none() => {
            done.warnings.push(format!("the report was not saved: {error:#}"));
            None
        }
        saved => Some(saved?),
    };
    done.output = match arguments.format {
        Format::Json => encode(&document)?,
        Format::Text => text::render(&document, saved.as_deref(), arguments.dry_run),
        Format::Sarif => notes::sarif(&notes_of(&document))?,
        Format::Github => notes::github(&notes_of(&document)),
    };
    Ok(done)
}

/// Returns the report's path, as short as can be.
fn save(project: &Project, folder: Option<PathBuf>, json: &str, started: jiff::Timestamp) -> Result<String> {
    let folder = match folder {
        Some(folder) => std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))
            .map(|()| folder)?,
        None => redress_run::state::folder(&project.tree.root, "safety")
            .inspect(|it| redress_run::state::prune(it, KEPT_REPORTS - 1))?,
    };
    let path = folder.join(format!("classification-report-{}.json", started.strftime("%Y%m%dT%H%M%S%.3fZ")));
    std::fs::write(&path, json).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path.strip_prefix(&project.folder).unwrap_or(&path).display().to_string())
}

fn notes_of(document: &Document) -> Vec<Note> {
    let note = |path: &str, line, subject: &str, hit: &json::Hit, level| Note {
        rule: if hit.is_write() { WRITES } else { AMBIGUOUS },
        level,
        message: format!("{subject} {}", hit.what),
        path: path.to_owned(),
        line,
        chain: hit.chain.clone(),
    };
    let mut notes = Vec::new();
    for file in &document.files {
        let known = notes.len();
        let is_open = |test: &&json::Test| {
            test.annotation != Some(Annotation::Unsafe.name()) && test.classification != Class::Safe.name()
        };
        for test in file.tests.iter().filter(is_open) {
            let is_claimed_safe = test.annotation.is_some();
            let worst = test
                .hits
                .iter()
                .filter(|hit| hit.waived.is_none() && (hit.is_write() || !is_claimed_safe))
                .min_by_key(|hit| !hit.is_write());
            let level = if is_claimed_safe { Level::Error } else { Level::Warning };
            notes.extend(
                worst.map(|hit| note(&file.path, test.line, &format!("\"{}\"", test.name), hit, level)),
            );
        }
        if let Some(question) = file.question.clone().filter(|_| notes.len() == known) {
            notes.push(Note::new(AMBIGUOUS, Level::Warning, question, &file.path, 1));
        }
    }
    for set_up in &document.set_ups {
        let write = set_up.hits.iter().find(|hit| hit.is_write() && hit.waived.is_none());
        notes.extend(write.map(|hit| {
            note(&set_up.path, 1, "This set-up runs whichever tests are selected, and", hit, Level::Warning)
        }));
    }
    notes
}
