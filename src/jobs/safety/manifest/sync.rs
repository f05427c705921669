//! `redress safety manifest sync`: records the scan's verdicts in a manifest.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use redress_core::text::count;
use serde_json::Value;

use super::splice::{self, Change};
use super::{FILE_NAME, Manifest, SCHEMA_VERSION, Verdict};
use crate::input;
use crate::jobs::safety::{CommandOutcome, Project, arguments};
use crate::output::page::{BOLD, PLAIN, Page};

pub fn run(project: &mut Project, arguments: &arguments::Sync) -> Result<CommandOutcome> {
    let mut manifests = super::chosen(project, arguments.folder.as_deref())?;
    if manifests.is_empty() {
        manifests.push(Manifest::new(&folder_of_tests(project)?.join(FILE_NAME).to_string_lossy()));
    }
    let (mut page, mut done) = (Page::default(), CommandOutcome::default());
    for manifest in &manifests {
        let (changes, told) = changes(manifest, project)?;
        if !arguments.dry_run && (!changes.is_empty() || manifest.bytes.is_none()) {
            let new =
                rewritten(manifest, &changes).with_context(|| format!("cannot update {}", manifest.path))?;
            redress_run::edit::replace(
                &project.tree.root.join(&manifest.path),
                manifest.bytes.as_deref(),
                &new,
            )?;
        }
        let summary = match (told.len(), arguments.dry_run) {
            (0, _) => "is up to date".to_owned(),
            (number, true) => format!("would get {}", count(number, "change")),
            (number, false) => format!("got {}", count(number, "change")),
        };
        page.line(BOLD, &format!("{} {summary}", manifest.path));
        told.iter().for_each(|line| page.line(PLAIN, &format!("  {line}")));
        done.errors.extend(manifest.incomplete_exceptions().map(|(_, why)| why));
    }
    Ok(CommandOutcome { output: page.into(), has_failed: !done.errors.is_empty(), ..done })
}

/// The innermost folder that holds every test below the current one.
fn folder_of_tests(project: &Project) -> Result<PathBuf> {
    let files = project.scan(&[])?.files;
    let first = files.first().context("no test file was found, so there is nothing to list")?;
    let mut folders = Path::new(&first.path).ancestors().skip(1);
    Ok(folders
        .find(|folder| files.iter().all(|file| Path::new(&file.path).starts_with(folder)))
        .unwrap_or(Path::new(""))
        .to_owned())
}

/// With a line on each.
fn changes(manifest: &Manifest, project: &Project) -> Result<(Vec<Change>, Vec<String>)> {
    let files = super::scan(manifest, project)?;
    let (mut changes, mut told) = (Vec::new(), Vec::new());
    for (position, entry) in manifest.entries.iter().enumerate() {
        let Some(file) = files.iter().find(|file| file.path == entry.file) else {
            changes.push(Change::Remove(position));
            told.push(format!("removed {}, which is gone", entry.file));
            continue;
        };
        let verdict = Verdict::of(file);
        let fields = verdict.corrections(entry, file);
        if !fields.is_empty() {
            let keys: Vec<&str> = fields.iter().map(|(key, _)| *key).collect();
            told.push(format!("updated {} of {} ({})", keys.join(", "), file.path, verdict.safety));
            changes.push(Change::Set(position, fields));
        }
    }
    for file in files.iter().filter(|file| manifest.entries.iter().all(|entry| entry.file != file.path)) {
        let Verdict { test_names, safety, mutates_data } = Verdict::of(file);
        let written = Path::new(&file.path)
            .strip_prefix(&manifest.base)
            .unwrap_or(Path::new(&file.path))
            .to_string_lossy();
        told.push(format!("added {} ({safety})", file.path));
        changes.push(Change::Add(vec![
            ("file", Value::from(written)),
            ("test_names", test_names.into()),
            ("safety", safety.into()),
            ("mutates_data", mutates_data.into()),
        ]));
    }
    Ok((changes, told))
}

fn rewritten(manifest: &Manifest, changes: &[Change]) -> Result<Vec<u8>> {
    let empty = format!(
        "{{\n  \"schema_version\": \"{SCHEMA_VERSION}\",\n  \"tests\": [],\n  \"prod_exceptions\": []\n}}\n"
    );
    let old = manifest.bytes.as_deref().map_or(Ok(empty.as_str()), input::editable)?;
    let (mark, text) = old.split_at(old.find('{').unwrap_or(0));
    let new = splice::apply(text, changes)?;
    serde_json::from_str::<super::Stored>(&new)?;
    Ok(format!("{mark}{new}").into())
}
