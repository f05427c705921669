//! Runs the command that was asked for, and turns its end into output and an exit code.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use redress_core::redact::Material;
use redress_core::text::plain;

use crate::arguments::{Arguments, Command, Document, Gate, ResultsArguments, TriageArguments};
use crate::output::{self, Format, schema_of};
use crate::report::Report;
use crate::settings::{self, Settings};
use crate::{audit, demo, quarantine, render, repair, results, safety, triage};

const DONE: u8 = 0;
const GATE_FAILED: u8 = 1;
const NOT_DONE: u8 = 2;
const INTERRUPTED: u8 = 130;

/// How a command ended.
#[derive(Default)]
pub struct Done {
    pub output: String,
    pub warnings: Vec<String>,
    /// Why part of the job could not be done.
    pub errors: Vec<String>,
    /// A gate failed.
    pub has_failed: bool,
}

/// Runs redress with the process's arguments.
pub fn main() -> ExitCode {
    let code = run(Arguments::parse().command).unwrap_or_else(|error| {
        let is_interrupted = matches!(error.downcast_ref(), Some(redress_run::Error::Interrupted));
        let message = settings::redactor().redact(&plain(&format!("{error:#}")), Material::Output);
        say("error", &message);
        if is_interrupted { INTERRUPTED } else { NOT_DONE }
    });
    ExitCode::from(code)
}

fn run(command: Command) -> Result<u8> {
    // Reading leaves nothing to clear up, so Ctrl-C may simply end it.
    let only_reads = matches!(&command, Command::Safety(command) if command.only_reads())
        || matches!(&command, Command::Audit(arguments) if !arguments.prove && arguments.changed.is_none());
    if !only_reads && !matches!(command, Command::Results(_)) {
        redress_run::interrupt::listen().context("cannot listen for Ctrl-C")?;
    }
    let folder = std::env::current_dir().and_then(|folder| folder.canonicalize());
    let folder = folder.context("cannot find the current folder")?;
    match command {
        Command::Triage(arguments) => return run_triage(&folder, &arguments),
        Command::Results(arguments) => return run_results(&arguments),
        Command::Safety(command) => return finish(safety::run(&folder, command)?),
        Command::Repair(arguments) => return finish(repair::run(&folder, &arguments, false)?),
        Command::Audit(arguments) => return finish(audit::run(&folder, &arguments)?),
        Command::Quarantine(command) => return finish(quarantine::run(&folder, command)?),
        Command::Render(arguments) if arguments.list => print(&render::list(&folder)?)?,
        Command::Render(arguments) => {
            show(&render::load(&folder, arguments.run.as_deref())?, arguments.format)?
        }
        Command::Demo(arguments) => show(&demo::run(arguments.keep.as_deref())?, arguments.format)?,
        Command::Schema { document: Document::Triage } => print(&output::schema()?)?,
        Command::Schema { document: Document::Results } => print(&results::schema()?)?,
        Command::Schema { document: Document::Audit } => print(&schema_of::<audit::Document>()?)?,
        Command::Schema { document: Document::Repair } => print(&schema_of::<repair::Document>()?)?,
        Command::Schema { document: Document::QuarantineGate } => {
            print(&schema_of::<quarantine::GateDocument>()?)?
        }
        Command::Schema { document: Document::SafetyScan } => print(&schema_of::<safety::ScanDocument>()?)?,
        Command::Schema { document: Document::SafetyCheck } => print(&schema_of::<safety::CheckDocument>()?)?,
        Command::Schema { document: Document::SafetyRun } => print(&schema_of::<safety::RunDocument>()?)?,
    }
    Ok(DONE)
}

fn run_triage(folder: &std::path::Path, arguments: &TriageArguments) -> Result<u8> {
    let repository = redress_run::git::Repository::discover(folder)?;
    let settings = Settings::resolve(arguments, folder, repository.root())?;
    if arguments.dry_run {
        print(&output::plan(&triage::plan(repository, folder, &settings)?, arguments.format)?)?;
        return Ok(DONE);
    }
    let report = triage::run(repository, folder, &settings)?;
    show(&report, arguments.format)?;
    let fails = |gate| report.findings.iter().any(|finding| finding.in_scope || gate == Gate::All);
    if arguments.gate.is_some_and(fails) {
        return Ok(GATE_FAILED);
    }
    // No result is not a pass.
    if !report.is_complete()
        && (report.findings.is_empty() || report.has_unreadable_input || arguments.gate.is_some())
    {
        let reasons: Vec<&str> =
            report.suites.iter().filter_map(|suite| suite.incomplete.as_ref()?.lines().next()).collect();
        say("error", &format!("the result is not complete: {}", reasons.join("; ")));
        return Ok(NOT_DONE);
    }
    Ok(DONE)
}

fn run_results(arguments: &ResultsArguments) -> Result<u8> {
    let lists_all =
        arguments.all || matches!(arguments.format, results::Format::Ctrf | results::Format::Junit);
    let results = results::read(&arguments.places, lists_all)?;
    if !results.files.is_empty() {
        print(&results::render(&results, arguments.format)?)?;
    }
    for file in &results.unreadable {
        say("error", &file.to_string());
    }
    if results.totals.tests() == 0 && results.unreadable.is_empty() {
        say("warning", "the reports hold no tests, which is not a pass");
    }
    Ok(if results.unreadable.is_empty() { DONE } else { NOT_DONE })
}

fn finish(done: Done) -> Result<u8> {
    let mut redactor = settings::redactor();
    done.warnings.iter().for_each(|warning| say("warning", &redactor.redact(warning, Material::Output)));
    print(&done.output)?;
    done.errors.iter().for_each(|error| say("error", &redactor.redact(error, Material::Output)));
    Ok(match (done.has_failed, done.errors.is_empty()) {
        (true, _) => GATE_FAILED,
        (false, true) => DONE,
        (false, false) => NOT_DONE,
    })
}

fn show(report: &Report, format: Format) -> Result<()> {
    report.warnings.iter().for_each(|warning| say("warning", warning));
    print(&output::report(report, format)?)
}

fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

fn say(label: &str, message: &str) {
    let style = anstyle::Style::new().bold();
    let indented = output::inert(message).replace('\n', "\n  ");
    writeln!(anstream::stderr(), "{style}{label}:{style:#} {indented}").ok();
}
