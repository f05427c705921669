//! `redress safety observe`: settles ambiguous files by running each with the guard only watching.

mod document;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
pub use document::Document;
use redress_core::outcome::{Outcome, Unit};
use redress_core::text::{clip, one_line};
use redress_core::traffic::Level;
use redress_core::unproved::Kind;
use redress_run::executor::{Ran, TargetRun};
use redress_run::guard::{Action, Sent};
use redress_scan::{Class, ClassifiedTest, File, SetUp};

use super::{CommandOutcome, Project, arguments};
use crate::clearance::observations::{Observation, Observations, Write, hash_of_code};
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
    let mut document = Document::new(arguments.dry_run);
    let mut observations = Observations::read(&root)?;
    if !files.is_empty() {
        let (paths, suite) = super::run::suite(project, options)?;
        let deadline = Instant::now() + arguments.budget;
        let mut progress = Progress::new(deadline);
        let target_run = progress.with_context(&mut project.redactor, deadline, |context| {
            TargetRun::prepare(&root, &paths, &suite, &options.executor, Some(Level::Observed), context)
        })?;
        document.target = target_run.plan.target.as_deref().map(|url| project.redact(url));
        for (file, number) in files.iter().zip(1..) {
            let doubt = match () {
                () if arguments.dry_run => None,
                () if Instant::now() >= deadline => Some("the budget ran out before it".to_owned()),
                () => {
                    progress.begin(
                        suite.kind.name,
                        &format!("watching {} ({number} of {})", file.path, files.len()),
                    );
                    let code = hash_of_code(&project.tree, file);
                    // One start of the runner for each, or a fixture that it keeps would write for only one of them.
                    let ran = progress.with_context(&mut project.redactor, deadline, |it| {
                        target_run.run(Some(&file.path), it)
                    });
                    redress_run::interrupt::check()?;
                    match ran {
                        Ok(ran) => {
                            let (observation, doubt) = observe(project, file, code, &ran, &scan.set_ups);
                            if !observation.writes.is_empty() || !observation.passed.is_empty() {
                                observations.files.insert(file.path.clone(), observation);
                                observations.save(&root)?;
                            }
                            doubt
                        }
                        Err(redress_run::Error::Refused(why)) => Some(why),
                        Err(other) => return Err(other.into()),
                    }
                }
            };
            document.add(&file.path, doubt.map(|why| project.redact(&why)));
        }
        let places: Vec<String> =
            files.iter().map(|file| root.join(&file.path).display().to_string()).collect();
        document.settle(&project.scan(&places)?.files, &observations, &project.settings.declared);
    }
    let unproved: Vec<_> = document.left().map(|why| Kind::IncompleteRun.because(why)).into_iter().collect();
    let output = if arguments.format == TextOrJson::Json { encode(&document)? } else { document.text() };
    Ok(CommandOutcome::printing(output).needing_proof(&unproved))
}

/// What one run of a file shows, and why that may not settle it.
fn observe(
    project: &mut Project,
    file: &File,
    code: String,
    ran: &Ran,
    set_ups: &[SetUp],
) -> (Observation, Option<String>) {
    let is_it =
        |test: &ClassifiedTest, id: &str| ran.titles.get(id).is_some_and(|titles| test.could_be(titles));
    let is_a_set_ups = |sent: &Sent| match sent.file() {
        Some(other) => {
            other != Path::new(&file.path) && set_ups.iter().any(|set_up| other == Path::new(&set_up.path))
        }
        None => sent.frames.iter().any(|frame| set_ups.iter().any(|set_up| set_up.path == frame.path)),
    };
    let sent = ran
        .sent
        .iter()
        .filter(|it| matches!(it.action, Action::Observed | Action::Blocked) && !is_a_set_ups(it));
    let (mut writes, mut doubt) = (BTreeSet::new(), None);
    for sent in sent {
        let is_own = sent.file().is_some()
            || sent.frames.iter().any(|it| it.path == file.path || file.uses.contains(&it.path));
        match (&sent.method[..], is_own) {
            // The application's own, to its database.
            ("CONNECT", false) => {}
            ("CONNECT", true) => {
                doubt = Some(format!("the guard cannot see into its connection to {}", sent.url))
            }
            (_, false) => doubt = Some(format!("it is not known who sent {} while it ran", sent.request())),
            (method, true) => {
                let senders =
                    file.tests.iter().filter(|test| sent.test.as_ref().is_some_and(|id| is_it(test, id)));
                let mut senders: Vec<Option<String>> = senders.map(|test| Some(test.name())).collect();
                senders.resize(senders.len().max(1), None);
                let (url, mutations) = (project.redact(&sent.url), &sent.mutations);
                let write = |test| Write {
                    test,
                    method: method.to_owned(),
                    url: url.clone(),
                    mutations: mutations.clone(),
                };
                writes.extend(senders.into_iter().map(write));
            }
        }
    }
    let results = || ran.run.results.iter().filter(|it| it.path == file.path || it.unit != Unit::Test);
    let failed = ran.run.results.iter().find(|it| !matches!(it.outcome, Outcome::Passed | Outcome::Skipped));
    // What a failed test did not reach may write, and so may a hook that it shares with the rest.
    let doubt = doubt.or(ran.run.cut_short.clone()).or(failed.map(|result| {
        let error = result.failure.as_ref().map(|it| format!(": {}", clip(&one_line(&it.message), 120)));
        format!("{} did not pass{}", result.id.0, error.unwrap_or_default())
    }));
    let has_passed =
        |test: &&ClassifiedTest| results().any(|it| it.outcome == Outcome::Passed && is_it(test, &it.id.0));
    let passed = file
        .tests
        .iter()
        .filter(|test| doubt.is_none() && has_passed(test))
        .map(ClassifiedTest::name)
        .collect();
    let idle = file.tests.iter().find(|test| test.class == Class::Ambiguous && !has_passed(test));
    let doubt =
        doubt.or(idle.map(|test| format!("\"{}\" did not run", test.name()))).or(file.problem.clone());
    let date = jiff::Timestamp::now().strftime("%Y-%m-%d").to_string();
    (Observation { code, date, passed, writes }, doubt)
}
