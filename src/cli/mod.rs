//! Runs the command that was asked for, and turns its end into output and an exit code.

mod arguments;
mod asking;
mod ci_jobs;
mod demo;
mod doctor;
mod init;
mod merge;
mod options;
mod quarantine;
mod render;
mod review;
mod triage;
mod under;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use arguments::{Arguments, Command, Document};
use clap::{CommandFactory, Parser};
use redress_core::redact::Material;
use redress_core::text::plain;
use redress_run::tokens;

use crate::jobs::safety::arguments::{
    Command as SafetyCommand, Manifest as ManifestCommand, Observe, Run as SafetyRun,
};
use crate::jobs::{self, audit, repair, results, safety};
use crate::output::console::say;
use crate::output::{CommandOutcome, schema_of};
use crate::publish::{comment, feedback};
use crate::verdicts::formats::{self, Showing};
use crate::verdicts::report::Report;
use crate::{engine, environment, mcp, secrets};

const DONE: u8 = 0;
const GATE_FAILED: u8 = 1;
const NOT_DONE: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Runs redress with the process's arguments.
pub fn main() -> ExitCode {
    redress_run::launcher::shed();
    tokens::hide_environment();
    let code = run(Arguments::parse().command).and_then(finish).unwrap_or_else(|error| {
        let is_interrupted = matches!(error.downcast_ref(), Some(redress_run::Error::Interrupted));
        let error = format!("{error:#}");
        complain(&error);
        tokens::advice(&error).inspect(|advice| say("warning", advice));
        if is_interrupted { INTERRUPTED } else { NOT_DONE }
    });
    secrets::warnings().iter().for_each(|warning| say("warning", warning));
    ExitCode::from(code)
}

fn run(command: Command) -> Result<CommandOutcome> {
    if has_work_to_clear_up(&command) {
        redress_run::interrupt::listen().context("cannot listen for Ctrl-C")?;
    }
    let folder = std::env::current_dir().and_then(|folder| folder.canonicalize());
    let folder = &folder.context("cannot find the current folder")?;
    match command {
        Command::Triage(arguments) => triage::run(folder, &arguments),
        Command::Review(arguments) => review::run(folder, &arguments),
        Command::Under(arguments) => under::run(folder, &arguments),
        Command::Results(arguments) => results::run(&arguments),
        Command::Safety(command) => run_safety(folder, &command),
        Command::Repair(arguments) => {
            repair::run(folder, &arguments, &options::repair(&arguments, folder)?, false)
        }
        Command::Audit(arguments) => {
            audit::run(folder, &arguments, options::proof(&arguments, folder)?.as_ref())
        }
        Command::Quarantine(command) => quarantine::run(folder, command),
        Command::Render(arguments) => render::run(folder, &arguments),
        Command::Comment(arguments) => comment::run(&arguments),
        Command::Feedback(arguments) => feedback::run(folder, &arguments),
        Command::Merge(arguments) => merge::run(&arguments),
        Command::Mcp(arguments) => mcp::serve(folder, &arguments).map(|()| CommandOutcome::default()),
        Command::Doctor(arguments) => Ok(doctor::run(folder, &arguments)),
        Command::Init(arguments) => init::run(folder, &arguments),
        Command::Demo(arguments) if arguments.review => {
            render::review(&demo::review(arguments.keep.as_deref())?, &arguments.showing)
        }
        Command::Demo(arguments) => show(demo::run(arguments.keep.as_deref())?, &arguments.showing, folder),
        Command::Schema { document } => schema(document).map(CommandOutcome::printing),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "redress", &mut script);
            Ok(CommandOutcome::printing(String::from_utf8(script)?))
        }
    }
}

fn run_safety(folder: &Path, command: &SafetyCommand) -> Result<CommandOutcome> {
    let _turn = match command {
        SafetyCommand::Run(SafetyRun { dry_run: false, budget, .. })
        | SafetyCommand::Observe(Observe { dry_run: false, budget, .. }) => {
            Some(engine::take_turn(environment::root_of(folder), *budget)?)
        }
        _ => None,
    };
    let project = &mut safety::Project::open(folder)?;
    let mut outcome = match command {
        SafetyCommand::Scan(arguments) => safety::scan::run(project, arguments),
        SafetyCommand::Check(arguments) => safety::check::run(project, arguments),
        SafetyCommand::Run(arguments) => {
            safety::run::run(project, arguments, &options::safety_run(arguments, folder)?)
        }
        SafetyCommand::Observe(arguments) => {
            safety::observe::run(project, arguments, &options::safety_observe(arguments, folder)?)
        }
        SafetyCommand::Manifest(ManifestCommand::Sync(arguments)) => {
            safety::manifest::sync::run(project, arguments)
        }
        SafetyCommand::Manifest(ManifestCommand::Check(arguments)) => {
            safety::manifest::check::run(project, arguments)
        }
    }?;
    outcome.warnings.extend(project.warnings());
    Ok(outcome)
}

/// Otherwise Ctrl-C may simply end it.
fn has_work_to_clear_up(command: &Command) -> bool {
    match command {
        Command::Safety(command) => !command.only_reads(),
        Command::Audit(arguments) => arguments.proves() || arguments.changed.is_some(),
        Command::Render(arguments) => arguments.advisor.advisor.is_some(),
        Command::Triage(_)
        | Command::Review(_)
        | Command::Under(_)
        | Command::Repair(_)
        | Command::Quarantine(_)
        | Command::Doctor(_)
        | Command::Demo(_) => true,
        _ => false,
    }
}

fn schema(document: Document) -> Result<String> {
    match document {
        Document::Triage => formats::json::schema(),
        Document::Review => schema_of::<jobs::review::Document>(),
        Document::Results => results::schema(),
        Document::Audit => schema_of::<audit::Document>(),
        Document::Repair => schema_of::<repair::Document>(),
        Document::QuarantineGate => schema_of::<jobs::quarantine::GateDocument>(),
        Document::SafetyScan => schema_of::<safety::scan::Document>(),
        Document::SafetyCheck => schema_of::<safety::check::Document>(),
        Document::SafetyObserve => schema_of::<safety::observe::Document>(),
        Document::SafetyRun => schema_of::<safety::run::Document>(),
        Document::Feedback => schema_of::<feedback::Document>(),
    }
}

fn show(report: Report, showing: &Showing, folder: &Path) -> Result<CommandOutcome> {
    Ok(CommandOutcome {
        output: formats::report(&report, showing, environment::root_of(folder))?,
        warnings: report.warnings,
        ..CommandOutcome::default()
    })
}

fn finish(mut done: CommandOutcome) -> Result<u8> {
    done.show()?;
    done.errors.iter().for_each(|error| complain(error));
    Ok(match (done.has_failed, done.errors.is_empty()) {
        (true, _) => GATE_FAILED,
        (false, true) => DONE,
        (false, false) => NOT_DONE,
    })
}

fn complain(error: &str) {
    say("error", &secrets::redactor().redact(&plain(error), Material::Output));
}
