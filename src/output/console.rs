//! Standard output and error, the terminal, and a CI step's summary.

use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};

use super::inert;

pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn say(label: &str, message: &str) {
    let style = anstyle::Style::new().bold();
    let indented = inert(message).replace('\n', "\n  ");
    writeln!(anstream::stderr(), "{style}{label}:{style:#} {indented}").ok();
}

/// For text that has not been redacted.
pub fn warn(message: &str) {
    say("warning", &crate::secrets::redactor().redact(message, redress_core::redact::Material::Output));
}

pub fn can_ask() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// The line that was typed, or `None` at the end of input.
pub fn ask(question: &str) -> Option<String> {
    write!(std::io::stderr(), "{}", inert(question)).ok();
    Some(std::io::stdin().lines().next()?.ok()?.trim().to_owned())
}

/// Whether there is a step summary, and it took the text.
pub fn add_to_step_summary(markdown: &str) -> bool {
    let Some(file) = crate::environment::variable("GITHUB_STEP_SUMMARY") else { return false };
    if std::fs::read_to_string(&file).is_ok_and(|text| text.contains(markdown)) {
        return true;
    }
    let written = std::fs::File::options()
        .create(true)
        .append(true)
        .open(&file)
        .and_then(|mut file| writeln!(file, "{markdown}"));
    written
        .inspect_err(|cause| say("warning", &format!("cannot write the step summary {file}: {cause}")))
        .is_ok()
}
