//! `redress review` as a command, and as a coding agent's stop hook.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum};
use redress_core::review::Severity;

use super::triage::{self, Prepared};
use crate::jobs::review::document::Mode;
use crate::jobs::review::formats::{self, Format};
use crate::jobs::{self, review};
use crate::output::{CommandOutcome, console};
use crate::settings::parse_duration;
use crate::verdicts::{self, answers};

#[derive(Args)]
pub struct Arguments {
    /// Measure the change from where HEAD forked from REF [default: the pull request's base, else the default branch]
    #[arg(long, value_name = "REF", conflicts_with = "unpushed")]
    against: Option<String>,
    /// The change is what has not been pushed
    #[arg(long)]
    unpushed: bool,
    /// The change is this pull request, which must be checked out
    #[arg(long, value_name = "N", conflicts_with = "unpushed")]
    pr: Option<u32>,
    /// What the change is meant to do, beyond its commit messages
    #[arg(long, value_name = "TEXT|@FILE", allow_hyphen_values = true)]
    intent: Vec<String>,
    #[command(flatten)]
    answers: answers::Flags,
    /// Use only this runner
    #[arg(long, value_name = "NAME", env = "REDRESS_RUNNER")]
    runner: Option<String>,
    /// First install the project's dependencies, in the project's own way
    #[arg(long)]
    install: bool,
    /// Stop after this long and report what is known [default: 10m]
    #[arg(long, value_name = "TIME", env = "REDRESS_BUDGET", value_parser = parse_duration)]
    budget: Option<Duration>,
    #[command(flatten)]
    jobs: triage::Jobs,
    /// Execute nothing from the repository, and report from the diff alone
    #[arg(long, conflicts_with = "install")]
    no_run_suite: bool,
    /// Do not break the code to see what the tests hold. That is most of the time, and never blocks
    #[arg(long)]
    no_mutants: bool,
    /// Exit with 1 on a block, or with `=ask` on a question too
    #[arg(long, value_enum, value_name = "LEAST", num_args = 0..=1, require_equals = true, default_missing_value = "block")]
    gate: Option<Gate>,
    /// Post the findings as the one comment on the pull request
    #[arg(long)]
    post_comment: bool,
    /// Answer as a coding agent's stop hook, which `redress init --hook` sets up
    #[arg(long, conflicts_with_all = ["gate", "format", "post_comment", "dry_run"])]
    hook: bool,
    /// Show the change and the commands, and run nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Passed on to the runner
    #[arg(last = true, value_name = "RUNNER ARGS")]
    runner_arguments: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Gate {
    Block,
    Ask,
}

pub fn run(folder: &Path, arguments: &Arguments) -> Result<CommandOutcome> {
    if arguments.hook {
        return as_hook(folder, arguments);
    }
    let Prepared { repository, options, file, address } = prepare(folder, arguments)?;
    if arguments.dry_run {
        let plan = verdicts::report::Plan {
            is_of_review: true,
            ..jobs::triage::plan(repository, folder, &options)?
        };
        let is_json = arguments.format == Format::Json;
        let format = if is_json { verdicts::formats::Format::Json } else { verdicts::formats::Format::Text };
        return verdicts::formats::plan(&plan, format).map(CommandOutcome::printing);
    }
    let mut options = of_review(options, arguments);
    address.iter().flatten().for_each(|it| it.add_replies(&mut options.answers));
    let document = review::run(repository, folder, &options)?;
    let least = arguments.gate.map(|it| [Severity::Block, Severity::Ask][it as usize]);
    let has_failed = least.is_some_and(|least| document.findings.iter().any(|it| it.severity >= least));
    let output = formats::render(&document, arguments.format)?;
    let mut done = CommandOutcome {
        warnings: document.warnings.clone(),
        has_failed,
        ..CommandOutcome::printing(output)
    };
    if !has_failed && (least.is_some() || document.mode == Mode::Observed) {
        done = done.needing_proof(&document.unproved);
    }
    done.show()?;
    match address.filter(|_| arguments.post_comment) {
        Some(Ok(address)) => drop(address.post(&document, file.comment.kind, false)?),
        Some(Err(why)) => console::warn(&format!("the comment was not posted: {why}")),
        None => {}
    }
    Ok(done)
}

/// It finds the change, the suites and the pull request as triage does.
fn prepare(folder: &Path, given: &Arguments) -> Result<Prepared> {
    let as_triage = triage::Arguments {
        against: given.against.clone(),
        unpushed: given.unpushed,
        pr: given.pr,
        intent: given.intent.clone(),
        answers: given.answers.clone(),
        runner: given.runner.clone(),
        install: given.install,
        budget: given.budget,
        no_run_suite: given.no_run_suite,
        post_comment: given.post_comment,
        dry_run: given.dry_run,
        runner_arguments: given.runner_arguments.clone(),
        jobs: given.jobs,
        ..triage::Arguments::default()
    };
    triage::prepare(folder, &as_triage)
}

fn of_review(options: jobs::triage::Options, given: &Arguments) -> review::Options {
    let jobs::triage::Options { engine, installs, answers, .. } = options;
    review::Options { engine, installs, answers, skips_mutants: given.no_mutants || given.hook }
}

/// An agent takes exit code 2 for an order to go on, so an error is only said.
fn as_hook(folder: &Path, arguments: &Arguments) -> Result<CommandOutcome> {
    let stdin = std::io::stdin();
    let event: serde_json::Value =
        if stdin.is_terminal() { None } else { serde_json::from_reader(stdin).ok() }.unwrap_or_default();
    // It has heard of it once, and may have its reasons.
    if event["stop_hook_active"] == true {
        return Ok(CommandOutcome::printing("{}\n".to_owned()));
    }
    let reviewed = prepare(folder, arguments)
        .and_then(|it| review::run(it.repository, folder, &of_review(it.options, arguments)));
    let unsure = |why: String| {
        let why = crate::secrets::redactor().redact(&why, redress_core::redact::Material::Output);
        format!("{}\n", serde_json::json!({ "systemMessage": format!("redress review: {why}") }))
    };
    Ok(CommandOutcome::printing(match reviewed {
        Ok(document) if document.complete || document.causes_at(Severity::Block) > 0 => {
            formats::for_hook(&document)
        }
        Ok(document) => unsure(document.summary),
        Err(error) => unsure(format!("{error:#}")),
    }))
}
