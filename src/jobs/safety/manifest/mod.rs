//! `redress safety manifest`: what the scan says that a manifest should hold.

pub mod check;
mod splice;
pub mod sync;

use std::path::Path;

use anyhow::{Context, Result};
use redress_core::paths;
use redress_scan::{Annotation, Class, ClassifiedTest, Effect, File};
use serde_json::Value;

use super::Project;
use crate::clearance;
use crate::clearance::manifest::{Entry, FILE_NAME, Manifest, SCHEMA_VERSION, Stored, is_named, read_all};

/// What the scan says that an entry should hold.
struct Verdict {
    test_names: Vec<String>,
    safety: &'static str,
    mutates_data: bool,
}

/// That of the folder, or without one every manifest.
fn chosen(project: &Project, folder: Option<&Path>) -> Result<Vec<Manifest>> {
    let Some(folder) = folder else { return read_all(&project.tree) };
    let real = project
        .folder
        .join(folder)
        .canonicalize()
        .with_context(|| format!("cannot find {}", folder.display()))?;
    let file = if real.is_dir() { real.join(FILE_NAME) } else { real };
    let path = file
        .strip_prefix(&project.tree.root)
        .with_context(|| format!("{} is outside the project", folder.display()))?
        .to_string_lossy();
    Ok(vec![if file.exists() { Manifest::read(&project.tree.root, &path)? } else { Manifest::new(&path) }])
}

/// The test files that it governs, and those that it lists.
fn scan(manifest: &Manifest, project: &Project) -> Result<Vec<File>> {
    let root = &project.tree.root;
    let listed =
        manifest.entries.iter().map(|entry| entry.file.clone()).filter(|file| root.join(file).is_file());
    let places: Vec<String> = listed.chain([format!("./{}", manifest.folder())]).collect();
    let mut files = clearance::scan(&project.tree, root, &places, &project.settings.declared)?.files;
    let is_inner =
        |other: &&String| paths::file_name(other) == FILE_NAME && other.len() > manifest.path.len();
    let inner: Vec<&str> =
        project.tree.files.iter().filter(is_inner).map(|other| other.trim_end_matches(FILE_NAME)).collect();
    files.retain(|file| {
        manifest.entries.iter().any(|it| it.file == file.path)
            || !inner.iter().any(|folder| file.path.starts_with(folder))
    });
    Ok(files)
}

impl Verdict {
    fn of(file: &File) -> Self {
        let tests = clearance::tests_of(file);
        let is_safe = |test: &ClassifiedTest| match test.annotation {
            Some(annotation) => {
                annotation == Annotation::Safe
                    && file.unvouched(test).is_none()
                    && !test.hits.iter().any(|hit| hit.is_unwaived_write())
            }
            None => test.class == Class::Safe,
        };
        let writes = |test: &ClassifiedTest| {
            test.hits.iter().any(|hit| hit.effect == Effect::Write)
                || test.class == Class::Ambiguous && test.annotation == Some(Annotation::Unsafe)
        };
        let mut test_names: Vec<String> =
            file.tests.iter().filter_map(|test| test.titles.last().cloned()).collect();
        test_names.dedup();
        Self {
            test_names,
            safety: if tests.iter().all(is_safe) { "prod" } else { "dev" },
            mutates_data: tests.iter().any(writes),
        }
    }

    /// The fields of an entry that differ, with their right values.
    fn corrections(&self, entry: &Entry, file: &File) -> Vec<(&'static str, Value)> {
        let listed = entry.test_names.as_deref().unwrap_or_default();
        let has_all = file.tests.iter().all(|test| listed.iter().any(|name| is_named(test, name)));
        let has_no_other = listed.iter().all(|name| file.tests.iter().any(|test| is_named(test, name)));
        let fields = [
            (
                "test_names",
                entry.test_names.is_some() && (file.tests.is_empty() || has_all && has_no_other),
                Value::from(self.test_names.clone()),
            ),
            ("safety", entry.safety.as_deref() == Some(self.safety), self.safety.into()),
            ("mutates_data", entry.mutates_data == Some(self.mutates_data), self.mutates_data.into()),
        ];
        fields.into_iter().filter(|(_, is_right, _)| !is_right).map(|(key, _, value)| (key, value)).collect()
    }
}
