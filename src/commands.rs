//! Runs the command that was asked for, and turns its end into output and an exit code.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use redress_core::redact::Material;
use redress_core::text::plain;
use redress_run::tokens;

use crate::arguments::{Arguments, Command, Document};
use crate::output::console::{print, say};
use crate::output::schema_of;
use crate::publish::{comment, feedback, mcp};
use crate::triage::formats::{self, Showing};
use crate::triage::render;
use crate::triage::report::Report;
use crate::{audit, demo, init, merge, quarantine, repair, results, safety, secrets, settings, triage};

const DONE: u8 = 0;
const GATE_FAILED: u8 = 1;
const NOT_DONE: u8 = 2;
const INTERRUPTED: u8 = 130;

/// How a command ended.
#[derive(Default)]
pub struct CommandOutcome {
    pub output: String,
    pub warnings: Vec<String>,
    /// Why part of the job could not be done.
    pub errors: Vec<String>,
    /// A gate failed.
    pub has_failed: bool,
}

impl CommandOutcome {
    pub fn printing(output: String) -> Self {
        Self { output, ..Self::default() }
    }

    /// Prints the warnings and the output, once.
    pub fn show(&mut self) -> Result<()> {
        let mut redactor = std::cell::LazyCell::new(secrets::redactor);
        self.warnings
            .drain(..)
            .for_each(|warning| say("warning", &redactor.redact(&warning, Material::Output)));
        print(&std::mem::take(&mut self.output))
    }
}

/// Runs redress with the process's arguments.
pub fn main() -> ExitCode {
    tokens::hide_environment();
    let code = run(Arguments::parse().command).and_then(finish).unwrap_or_else(|error| {
        let is_interrupted = matches!(error.downcast_ref(), Some(redress_run::Error::Interrupted));
        let error = format!("{error:#}");
        complain(&error);
        tokens::advice(&error).inspect(|advice| say("warning", advice));
        if is_interrupted { INTERRUPTED } else { NOT_DONE }
    });
    ExitCode::from(code)
}

fn run(command: Command) -> Result<CommandOutcome> {
    if has_work_to_clear_up(&command) {
        redress_run::interrupt::listen().context("cannot listen for Ctrl-C")?;
    }
    let folder = std::env::current_dir().and_then(|folder| folder.canonicalize());
    let folder = &folder.context("cannot find the current folder")?;
    match command {
        Command::Triage(arguments) => triage::command(folder, &arguments),
        Command::Results(arguments) => results::run(&arguments),
        Command::Safety(command) => safety::run(folder, command),
        Command::Repair(arguments) => repair::run(folder, &arguments, false),
        Command::Audit(arguments) => audit::run(folder, &arguments),
        Command::Quarantine(command) => quarantine::run(folder, command),
        Command::Render(arguments) if arguments.list => render::list(folder).map(CommandOutcome::printing),
        Command::Render(arguments) => {
            show(render::load(folder, arguments.run.as_deref())?, &arguments.showing, folder)
        }
        Command::Comment(arguments) => comment::run(&arguments),
        Command::Feedback(arguments) => feedback::run(folder, &arguments),
        Command::Merge(arguments) => merge::run(&arguments),
        Command::Mcp(arguments) => mcp::serve(folder, &arguments).map(|()| CommandOutcome::default()),
        Command::Init(arguments) => init::run(folder, &arguments),
        Command::Demo(arguments) => show(demo::run(arguments.keep.as_deref())?, &arguments.showing, folder),
        Command::Schema { document } => schema(document).map(CommandOutcome::printing),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "redress", &mut script);
            Ok(CommandOutcome::printing(String::from_utf8(script)?))
        }
    }
}

/// Otherwise Ctrl-C may simply end it.
fn has_work_to_clear_up(command: &Command) -> bool {
    match command {
        Command::Safety(command) => !command.only_reads(),
        Command::Audit(arguments) => arguments.proves() || arguments.changed.is_some(),
        Command::Triage(_) | Command::Repair(_) | Command::Quarantine(_) | Command::Demo(_) => true,
        _ => false,
    }
}

fn schema(document: Document) -> Result<String> {
    match document {
        Document::Triage => formats::json::schema(),
        Document::Results => results::schema(),
        Document::Audit => schema_of::<audit::Document>(),
        Document::Repair => schema_of::<repair::Document>(),
        Document::QuarantineGate => schema_of::<quarantine::GateDocument>(),
        Document::SafetyScan => schema_of::<safety::ScanDocument>(),
        Document::SafetyCheck => schema_of::<safety::CheckDocument>(),
        Document::SafetyRun => schema_of::<safety::RunDocument>(),
        Document::Feedback => schema_of::<feedback::Document>(),
    }
}

fn show(report: Report, showing: &Showing, folder: &Path) -> Result<CommandOutcome> {
    Ok(CommandOutcome {
        output: formats::report(&report, showing, settings::root_of(folder))?,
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
