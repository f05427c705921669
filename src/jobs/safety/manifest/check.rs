//! `redress safety manifest check`: compares a manifest with the source and the disk, both ways.

use anyhow::{Result, ensure};

use super::{FILE_NAME, Manifest, Verdict};
use crate::jobs::safety::check::{Document, Gap, Severity};
use crate::jobs::safety::{CommandOutcome, Project, arguments};

pub fn run(project: &mut Project, arguments: &arguments::ManifestCheck) -> Result<CommandOutcome> {
    let mut manifests = super::chosen(project, arguments.folder.as_deref())?;
    manifests.retain(|manifest| manifest.bytes.is_some());
    ensure!(
        !manifests.is_empty() || arguments.folder.is_none(),
        "there is no {FILE_NAME} there. `redress safety manifest sync` creates one"
    );
    let (mut gaps, mut checked) = (Vec::new(), 0);
    for manifest in &manifests {
        let files = super::scan(manifest, project)?;
        let mut differs = |path: &str, what: String| {
            gaps.push(Gap::new(
                Severity::ManifestOutOfDate,
                path,
                format!("{} {what}", manifest.path),
                "Run `redress safety manifest sync`.",
            ));
        };
        for entry in &manifest.entries {
            match files.iter().find(|file| file.path == entry.file) {
                Some(file) => {
                    Verdict::of(file).corrections(entry, file).into_iter().for_each(|(key, value)| {
                        differs(&file.path, format!("should give it \"{key}\": {value}"))
                    })
                }
                None => differs(&entry.file, "lists it, and it is not there".to_owned()),
            }
        }
        for file in files.iter().filter(|file| manifest.entries.iter().all(|entry| entry.file != file.path)) {
            differs(&file.path, "does not list it".to_owned());
        }
        for exception in manifest.exceptions.iter().filter(|exception| exception.lacks.is_empty()) {
            let mut tests =
                files.iter().filter(|file| file.path == exception.file).flat_map(crate::clearance::tests_of);
            if !tests.any(|test| exception.test_name.as_ref().is_none_or(|name| super::is_named(&test, name)))
            {
                let evidence = format!("{} has an exception for a test that is not there", manifest.path);
                gaps.push(Gap::new(
                    Severity::ManifestOutOfDate,
                    &exception.file,
                    evidence,
                    "Correct or remove the exception.",
                ));
            }
        }
        gaps.extend(exception_gaps(manifest));
        checked += files.len();
    }
    let warnings = manifests
        .is_empty()
        .then(|| format!("there is no {FILE_NAME}, so nothing was checked"))
        .into_iter()
        .collect();
    let mut document = Document::new(checked);
    document.gaps = gaps;
    Ok(CommandOutcome { warnings, ..document.finish(project, arguments.format)? })
}

pub fn exception_gaps(manifest: &Manifest) -> impl Iterator<Item = Gap> {
    let remediation = "Complete the exception or remove it. As it is, it grants nothing.";
    manifest
        .incomplete_exceptions()
        .map(|(file, why)| Gap::new(Severity::IncompleteException, file, why, remediation))
}
