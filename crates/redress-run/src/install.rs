//! Installs a project's dependencies in the project's own way, when the user asks for that.

use std::path::Path;
use std::time::Instant;

use crate::guard::{self, Rules};
use crate::process::Job;
use crate::recipes::install;
pub use crate::recipes::install::Step;
use crate::runners::{Detected, with_tools};
use crate::{At, Error, Result};

pub fn steps(root: &Path, suite: &Detected) -> Vec<Step> {
    install::steps(root, &suite.folder, suite.kind.name, suite.kind.words)
}

pub fn run(root: &Path, step: &Step, deadline: Instant, rules: &Rules) -> Result<()> {
    let home = root.join(&step.folder);
    let shell = |command: &str| {
        Job::new("sh", &home, deadline.saturating_duration_since(Instant::now())).args(["-c", command])
    };
    let finish = |job: Job, command: &str| match guard::run_install(job, rules)? {
        finished if finished.succeeded() => Ok(()),
        finished => {
            Err(Error::Refused(format!("`{command}` {}:\n{}", finished.describe(), finished.last_words())))
        }
    };
    let mut job = with_tools(shell(&step.command), &home);
    // Packages never go into the system's Python.
    if step.command.contains("pip") && !step.command.starts_with("pipenv") {
        let environment = std::env::var_os("VIRTUAL_ENV").map_or(home.join(".venv"), Into::into);
        if !environment.exists() && environment == home.join(".venv") {
            finish(shell("python3 -m venv .venv"), "python3 -m venv .venv")?;
            std::fs::write(environment.join(".gitignore"), "*\n").at("write in", &environment)?;
        }
        job = job.env("VIRTUAL_ENV", &environment).prepend("PATH", [environment.join("bin")]);
    }
    finish(job, &step.command)
}
