//! `redress triage` as a command: what comes before the job, and where its result goes.

use std::path::Path;

use anyhow::Result;
use redress_run::git::Repository;

use super::arguments::{Arguments, Gate};
use super::formats;
use crate::commands::CommandOutcome;
use crate::output::console;
use crate::publish::comment::Address;
use crate::publish::feedback;
use crate::publish::forge::Event;
use crate::settings::Settings;
use crate::triage::report::Report;

pub fn command(folder: &Path, arguments: &Arguments) -> Result<CommandOutcome> {
    let repository = Repository::discover(folder)?;
    let root = repository.root().to_owned();
    let (posts, number, event) =
        (arguments.post_comment || arguments.submit, arguments.pr.map(u64::from), Event::read());
    let (mut flags, mut words) =
        (arguments.clone(), event.words.filter(|_| number.is_none() || number == event.number));
    // Only the wish to post lets a checkout's origin name the forge.
    let (checkout, head) = (posts.then_some(root.as_path()), repository.head()?);
    let address =
        ((posts || number.is_some()) && !arguments.dry_run).then(|| Address::find(number, checkout, head));
    if let Some(Ok(address)) = address.as_ref().filter(|_| words.is_none()) {
        match address.pull_request() {
            Ok(it) => {
                (words, flags.against) =
                    (Some(it.words), flags.against.or(it.base.filter(|_| number.is_some())))
            }
            Err(why) => console::warn(&format!("the pull request's title and body could not be read: {why}")),
        }
    }
    let settings = Settings { pull_request_words: words, ..Settings::for_triage(&flags, folder, &root)? };
    if arguments.dry_run {
        let mut plan = super::plan(repository, folder, &settings)?;
        plan.preparations.extend(posts.then(|| "Would post the verdicts on the pull request.".to_owned()));
        return Ok(CommandOutcome::printing(formats::plan(&plan, arguments.showing.format)?));
    }
    let report = super::run(repository, folder, &settings)?;
    let mut done = outcome(&report, formats::report(&report, &arguments.showing, &root)?, arguments.gate);
    // Predictions are all there is, but the job was to run the tests.
    if report.not_run.is_some() && !settings.is_untrusted {
        done.has_failed = false;
        done.errors = report.suites.iter().filter_map(|suite| suite.incomplete.clone()).collect();
        done.errors.extend(report.not_run.clone().filter(|_| done.errors.is_empty()));
    }
    // The result comes first, since a forge may be slow and a person must see what they are asked about.
    done.show()?;
    let (mut name, mut comment) = (String::new(), None);
    match address.filter(|_| posts) {
        Some(Ok(address)) => {
            name = address.forge.repository().to_owned();
            comment = address.post(&report, settings.comment_kind, arguments.submit)?.unwrap_or_default();
        }
        Some(Err(why)) => console::warn(&format!("the comment was not posted: {why}")),
        None => {}
    }
    if arguments.submit {
        feedback::submit(&report, &root, &name, comment.as_ref())?;
    }
    Ok(done)
}

/// How a triage ends, on one machine or merged from several.
pub fn outcome(report: &Report, output: String, gate: Option<Gate>) -> CommandOutcome {
    let has_failed =
        gate.is_some_and(|gate| report.findings.iter().any(|finding| finding.in_scope || gate == Gate::All));
    let reasons: Vec<&str> =
        report.suites.iter().filter_map(|suite| suite.incomplete.as_ref()?.lines().next()).collect();
    // No result is not a pass.
    let error = match &report.not_run {
        _ if has_failed => None,
        Some(_) => gate.map(|_| "nothing was run, so the gate cannot pass".to_owned()),
        None => {
            let looks_green = report.findings.is_empty() && report.deferred.is_empty();
            let matters = looks_green || report.has_unreadable_input || gate.is_some();
            (matters && !report.is_complete())
                .then(|| format!("the result is not complete: {}", reasons.join("; ")))
        }
    };
    CommandOutcome {
        output,
        warnings: report.warnings.clone(),
        errors: error.into_iter().collect(),
        has_failed,
    }
}
