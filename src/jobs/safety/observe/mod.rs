//! `redress safety observe`: settles ambiguous files by running each with the guard only watching.

mod document;
mod reading;

use std::time::Instant;

use anyhow::Result;
pub use document::Document;
use reading::Reading;
use redress_core::pattern;
use redress_core::traffic::Level;
use redress_core::unproved::Kind;
use redress_run::executor::TargetRun;
use redress_scan::{Class, File};

use super::{CommandOutcome, Project, arguments};
use crate::clearance::observations::{Observations, hash_of_code};
use crate::engine::{self, Progress};
use crate::output::{TextOrJson, encode};

pub fn run(
    project: &mut Project,
    arguments: &arguments::Observe,
    options: &engine::Options,
) -> Result<CommandOutcome> {
    let root = project.tree.root.clone();
    let scan = project.scan(&arguments.places)?;
    // What was seen of a file that is named outright may be out of date, though its code is not.
    let is_named =
        |file: &File| arguments.places.iter().any(|it| project.folder.join(it) == root.join(&file.path));
    let mut files: Vec<File> = scan.files;
    files.retain(|file| file.class == Class::Ambiguous || file.observed_on.is_some() && is_named(file));
    let (mut document, mut observations) = (Document::new(arguments.dry_run), Observations::read(&root)?);
    let picks_tests = pattern!(
        r"^(-[kgtmf]|--(grep|fgrep|deselect|shard|testNamePattern|test-name-pattern|lf\b|last-failed))"
    );
    let is_narrowed = options.executor.arguments.iter().any(|it| picks_tests.is_match(it));
    if !files.is_empty() {
        let (paths, suite) = super::run::suite(project, options)?;
        let deadline = Instant::now() + arguments.budget;
        let mut progress = Progress::new(deadline);
        let target_run = progress.with_context(&mut project.redactor, deadline, |context| {
            TargetRun::prepare(&root, &paths, &suite, &options.executor, Some(Level::Observed), context)
        })?;
        document.target = target_run.plan.target.as_deref().map(|url| project.redact(url));
        for (file, number) in files.iter().zip(1..) {
            if arguments.dry_run || Instant::now() >= deadline {
                document
                    .add(&file.path, (!arguments.dry_run).then(|| "the budget ran out before it".to_owned()));
                continue;
            }
            progress.begin(suite.kind.name, &format!("watching {} ({number} of {})", file.path, files.len()));
            let code = hash_of_code(&project.tree, &file.path, &file.uses);
            // One start of the runner for each, or a fixture that it keeps would write for only one of them.
            let ran = progress
                .with_context(&mut project.redactor, deadline, |it| target_run.run(Some(&file.path), it));
            redress_run::interrupt::check()?;
            let doubt = match ran {
                Ok(ran) => {
                    let reading = Reading { file, ran: &ran, set_ups: &scan.set_ups, is_narrowed };
                    reading.record(project, code, &mut observations)?
                }
                Err(redress_run::Error::Refused(why)) => Some(why),
                Err(other) => return Err(other.into()),
            };
            document.add(&file.path, doubt.map(|why| project.redact(&why)));
        }
        let places: Vec<String> =
            files.iter().map(|file| root.join(&file.path).display().to_string()).collect();
        document.settle(&project.scan(&places)?.files, &observations, &project.settings.declared);
    }
    let unproved: Vec<_> = document.left().map(|why| Kind::IncompleteRun.because(why)).into_iter().collect();
    let output = if arguments.format == TextOrJson::Json { encode(&document)? } else { document.text() };
    let warnings = observations.set_ups.iter().filter_map(|(path, seen)| {
        let write = seen.writes(&project.settings.declared).first()?.request();
        Some(format!("the set-up {path} sends {write}, whichever tests are selected"))
    });
    Ok(CommandOutcome { warnings: warnings.collect(), ..CommandOutcome::printing(output) }
        .needing_proof(&unproved))
}
