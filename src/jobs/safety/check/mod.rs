//! `redress safety check`: the gate for CI and pre-commit.

mod document;

use std::collections::BTreeSet;

use anyhow::Result;
pub use document::{Document, Gap, Severity};
use redress_core::paths;
use redress_core::target::Target;
use redress_core::unproved::{Kind, Unproved};
use redress_run::git::BaseChoice;
use redress_run::guard::Admission;
use redress_scan::{Annotation, Basis, Class, ClassifiedTest, File};

use super::manifest::check::exception_gaps;
use super::{CommandOutcome, Project, arguments, chain, clearance, describe, scan};
use crate::clearance::manifest::{self, Manifest};
use crate::clearance::observations;

pub fn run(project: &mut Project, arguments: &arguments::Check) -> Result<CommandOutcome> {
    let target = project.settings.target(arguments.target.as_deref())?;
    let is_production =
        target.as_ref().is_some_and(|url| project.settings.rules.hosts.classify(url) == Target::Production);
    let changed = arguments.changed.as_deref().map(|name| changed_paths(project, name)).transpose()?;
    let mut scan = project.scan(&arguments.places)?;
    let advice = target.and_then(|url| project.settings.rules.hosts.advice(&url));
    let warnings: Vec<String> =
        advice.map(|advice| format!("the target counts as production. {advice}")).into_iter().collect();
    let mut unproved = Vec::from_iter(
        scan.files
            .is_empty()
            .then(|| Kind::IncompleteRun.because("no test file was found, so nothing was checked")),
    );
    if let Some(changed) = changed {
        // What a deleted helper served is no longer known to have used it.
        let is_gone = |path: &str| paths::may_import(path) && !project.tree.root.join(path).exists();
        let is_setting = |path: &str| {
            paths::configures_tests(path)
                || [manifest::FILE_NAME, observations::FILE_NAME].contains(&paths::file_name(path))
        };
        let applies_to_all = changed.iter().any(|path| is_setting(path) || is_gone(path));
        let is_touched =
            |file: &File| [&file.path].into_iter().chain(&file.uses).any(|path| changed.contains(path));
        scan.files.retain(|file| applies_to_all || is_touched(file));
    }
    let manifests = manifest::read_all(&project.tree)?;
    let mut document = Document::new(scan.files.len());
    for file in &scan.files {
        check_annotations(file, &mut document);
        unproved.extend(unread(project, file));
        document.gaps.extend(is_production.then(|| uncleared(file, &manifests)).flatten());
    }
    for (set_up, why) in
        scan.set_ups.iter().filter_map(|set_up| Some((set_up, clearance::objection(set_up, false)?)))
    {
        let remediation = match set_up.class {
            Class::Ambiguous if set_up.annotation.is_none() => {
                "Look at that call, then add @prod-safe or @not-prod-safe to the set-up."
            }
            _ => "Move the write into the tests that need it, or leave the set-up out of production runs.",
        };
        let gap = Gap::new(Severity::ProdDeploymentRunsUnsafeTest, &set_up.path, why, remediation);
        if is_production { &mut document.gaps } else { &mut document.warnings }.push(gap);
    }
    document.gaps.extend(manifests.iter().flat_map(exception_gaps));
    unproved.iter_mut().for_each(|it| it.detail = project.redact(&it.detail));
    document.unproved = unproved;
    Ok(CommandOutcome { warnings, ..document.finish(project, arguments.format)? })
}

/// A test that may be sent to production, or a helper of its, that could not be read.
fn unread(project: &Project, file: &File) -> Option<Unproved> {
    let is_broken = |helper: &&String| {
        let text = || project.tree.text(helper).filter(|_| paths::language(helper) != paths::Language::Other);
        file.class == Class::Ambiguous
            && text().is_some_and(|it| !redress_scan::parses(helper, &it).unwrap_or(false))
    };
    let own = file.problem.clone().filter(|_| file.is_unread);
    let why = own.or_else(|| Some(format!("{} does not parse", file.uses.iter().find(is_broken)?)))?;
    (file.annotation != Some(Annotation::Unsafe))
        .then(|| Kind::FileNotParsed.because(format!("{} was not checked, as {why}", file.path)))
}

fn changed_paths(project: &Project, name: &str) -> Result<BTreeSet<String>> {
    let mut repository = project.repository()?;
    let _run_dir = repository.open_run_dir()?;
    let base = repository.find_base(&BaseChoice::Against(name.to_owned()), true)?;
    Ok(match base.commit {
        Some(commit) => repository
            .changed_paths(&commit)?
            .iter()
            .map(|path| path.to_string_lossy().into_owned())
            .collect(),
        None => project.tree.files.clone(),
    })
}

fn check_annotations(file: &File, document: &mut Document) {
    let tests = clearance::tests_of(file);
    let with =
        |annotation: Option<Annotation>| tests.iter().filter(move |test| test.annotation == annotation);
    let bare: Vec<&ClassifiedTest> = with(None).collect();
    if let Some(class) = bare.iter().map(|test| test.class).max() {
        let write =
            bare.iter().flat_map(|test| &test.hits).find(|hit| hit.effect == redress_scan::Effect::Write);
        let found = match (class, write) {
            (_, Some(write)) => format!("it {}", describe(write)),
            (Class::Ambiguous, _) => scan::doubt(file),
            _ if file.observed_on.is_some() => "it was seen only to read".to_owned(),
            _ => "it only reads".to_owned(),
        };
        let remediation = match class.annotation() {
            Some(Annotation::Safe) if file.observed_on.is_some() => {
                "Run `redress safety scan --write-annotations`, which adds `@prod-safe (observed)`.".to_owned()
            }
            Some(annotation) if file.awaits_annotation() => {
                format!("Add @{} to it, or run `redress safety scan --write-annotations`.", annotation.name())
            }
            Some(annotation) => format!("Tag these tests @{}.", annotation.name()),
            None => "Run `redress safety observe`, or look at that step and add `@prod-safe: REASON` or @not-prod-safe.".to_owned(),
        };
        let gap = Gap::new(
            Severity::UnclassifiedTest,
            &file.path,
            format!("It has no annotation, and {found}"),
            &remediation,
        )
        .about(&bare);
        // In doubt, the suggestion is the one that can do no harm.
        let gap = gap.suggesting(
            class.annotation().unwrap_or(Annotation::Unsafe),
            (class == Class::Ambiguous).then(|| scan::question(file)),
        );
        document.gaps.push(gap);
    }
    let belied: Vec<&ClassifiedTest> = with(Some(Annotation::Safe)).filter(|test| test.is_belied()).collect();
    if let Some(write) = belied.iter().flat_map(|test| &test.hits).find(|hit| hit.is_unwaived_write()) {
        let remediation = "Remove the write or annotate the test @not-prod-safe. If the call is harmless, \
            put `redress-allow-write: REASON` in a comment on it.";
        let gap = Gap::new(
            Severity::MutationInProdSafeTest,
            &file.path,
            format!("It is annotated @prod-safe, and {}", describe(write)),
            remediation,
        );
        document.gaps.push(Gap { chain: chain(write), ..gap.about(&belied) });
        let evidence = "It is annotated @prod-safe, and the scan finds it not-prod-safe".to_owned();
        document.gaps.push(
            Gap::new(
                Severity::ClassificationMismatch,
                &file.path,
                evidence,
                "Annotate it @not-prod-safe, or remove the write.",
            )
            .about(&belied),
        );
    }
    let doubted: Vec<&ClassifiedTest> = tests.iter().filter(|test| file.unvouched(test).is_some()).collect();
    if let Some((test, doubt)) = doubted.first().and_then(|test| Some((test, file.unvouched(test)?))) {
        let claim = match test.basis {
            Basis::Observed => "It was observed to read, but that no longer holds",
            _ => "It is annotated @prod-safe with no reason, but is not shown to be safe",
        };
        let remediation = "Run `redress safety observe`. Or look at that step, and make the annotation \
            `@prod-safe: REASON` or @not-prod-safe.";
        let gap = Gap::new(
            Severity::ClassificationMismatch,
            &file.path,
            format!("{claim}: it {}", describe(doubt)),
            remediation,
        );
        document.gaps.push(Gap { chain: chain(doubt), ..gap.about(&doubted) });
    }
    let is_reader = |test: &&ClassifiedTest| {
        test.class == Class::Safe
            && !test.is_observed
            && (file.comment != Some(Annotation::Unsafe) || file.class == Class::Safe)
    };
    let readers: Vec<&ClassifiedTest> = with(Some(Annotation::Unsafe)).filter(is_reader).collect();
    if !readers.is_empty() {
        let evidence = "It is annotated @not-prod-safe, and the scan finds only reads".to_owned();
        let remediation = "If it does only read, annotate it @prod-safe.";
        document.warnings.push(
            Gap::new(Severity::ClassificationMismatch, &file.path, evidence, remediation).about(&readers),
        );
    }
}

fn uncleared(file: &File, manifests: &[Manifest]) -> Option<Gap> {
    let tests = clearance::tests_of(file);
    let refused = tests.iter().filter_map(|test| match clearance::admit(file, test, manifests, true) {
        Admission::LeftOut(why) => Some((test, why)),
        _ => None,
    });
    let (refused, reasons): (Vec<&ClassifiedTest>, Vec<String>) = refused.unzip();
    let evidence = format!("The target is production, and {}", reasons.first()?);
    let remediation =
        "Run the suite with `redress safety run`, which leaves it out, or clear it for production.";
    Some(Gap::new(Severity::ProdDeploymentRunsUnsafeTest, &file.path, evidence, remediation).about(&refused))
}
