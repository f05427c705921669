//! `redress doctor`: goes through what a triage does before its first run, and says what each step found.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use redress_core::redact::{Material, Redactor};
use redress_core::text::count;
use redress_run::executor::{self, RunContext};
use redress_run::guard;
use redress_run::process::Job;
use redress_run::runners::Detected;

use super::triage::{self, Prepared};
use crate::engine::{Workspace, names};
use crate::output::CommandOutcome;
use crate::output::page::{BOLD, PLAIN, Page};
use crate::secrets;
use crate::verdicts::report::Scope;

#[derive(clap::Args)]
pub struct Arguments {
    /// Measure the change from where HEAD forked from REF
    #[arg(long, value_name = "REF")]
    against: Option<String>,
    /// Look only at this runner
    #[arg(long, value_name = "NAME", env = "REDRESS_RUNNER")]
    runner: Option<String>,
    /// The URL that the suite tests
    #[arg(long, value_name = "URL", env = "REDRESS_TARGET", hide_env_values = true)]
    target: Option<String>,
}

struct Examination {
    page: Page,
    redactor: Redactor,
    problems: usize,
}

pub fn run(folder: &Path, arguments: &Arguments) -> CommandOutcome {
    let mut found = Examination { page: Page::default(), redactor: secrets::redactor(), problems: 0 };
    found.say(
        "redress",
        &format!("{} on {} {}", env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH),
    );
    found.say("Confinement", &confinement());
    if let Err(why) = found.repository(folder, arguments) {
        found.problem("Problem", &why);
    }
    let Examination { mut page, problems, .. } = found;
    page.gap();
    match problems {
        0 => page.line(BOLD, "Nothing would stop a triage. No test was run."),
        _ => page.line(BOLD, &format!("{} would stop a triage.", count(problems, "problem"))),
    }
    CommandOutcome { has_failed: problems > 0, ..CommandOutcome::printing(page.into()) }
}

fn confinement() -> String {
    let no_edits = "trial edits and mutants are skipped, so some verdicts are less sure";
    match (guard::can_watch(), guard::can_seal()) {
        (Ok(()), Ok(())) => "runs can be watched and sealed".to_owned(),
        (Ok(()), Err(why)) => format!("runs can be watched, but not sealed, as {why}: {no_edits}"),
        (Err(why), _) => {
            format!("none, as {why}: only what Python, Node and Chromium send is seen, and {no_edits}")
        }
    }
}

impl Examination {
    fn say(&mut self, label: &str, text: &str) {
        self.page.paragraph(
            &format!("{:<13}", format!("{label}:")),
            &self.redactor.redact(text, Material::Output),
        );
    }

    fn problem(&mut self, label: &str, why: &anyhow::Error) {
        self.problems += 1;
        self.say(label, &format!("{why:#}"));
    }

    fn repository(&mut self, folder: &Path, given: &Arguments) -> Result<()> {
        let git = Job::new("git", folder, Duration::from_secs(20)).query().args(["--version"]).run()?;
        self.say("Git", git.text().trim_start_matches("git version "));
        let (against, runner, target) = (given.against.clone(), given.runner.clone(), given.target.clone());
        let arguments = triage::Arguments { against, runner, target, dry_run: true, ..Default::default() };
        let Prepared { repository, options, file, .. } = triage::prepare(folder, &arguments)?;
        self.say("Repository", &repository.root().display().to_string());
        let settings = file.path.strip_prefix(repository.root()).map(|it| it.display().to_string());
        self.say("Settings", settings.as_deref().unwrap_or("no redress.toml, so the defaults"));
        ensure!(!options.engine.is_untrusted, "AI_RUN_SUITE=0 forbids running the tests. Unset it");

        let workspace = Workspace::take(repository, folder, &options.engine, false, &mut self.redactor)?;
        self.say("Scope", &Scope::of(&workspace.snapshot.change).describe());
        for note in workspace.notes.iter().chain(workspace.unproved.iter().map(|it| &it.detail)) {
            self.say("Note", note);
        }
        for (position, suite) in workspace.all_suites().enumerate() {
            self.page.gap();
            let variant = if suite.is_variant { ", as a CI job or a task starts it" } else { "" };
            self.say("Suite", &format!("{}{variant}", names(std::slice::from_ref(suite))));
            match self.suite(&workspace, suite, &options.engine.executor) {
                Ok(()) => {}
                Err(why) if position < workspace.suites.len() => self.problem("  Problem", &why),
                Err(why) => self.say(
                    "  Note",
                    &format!("A triage would go on without it, and no gate would pass: {why:#}"),
                ),
            }
        }
        Ok(())
    }

    fn suite(&mut self, workspace: &Workspace, suite: &Detected, options: &executor::Options) -> Result<()> {
        let mut executor = workspace.open_executor(suite, options)?;
        let command = executor.command_for(&[], &mut self.redactor);
        self.page.line(PLAIN, &format!("  Command:   {command}"));
        let deadline = Instant::now() + options.budget;
        let cautions = executor.inspect(
            options,
            &mut RunContext { redactor: &mut self.redactor, deadline, progress: &mut |_| {} },
        )?;
        let executor::Description { tools, hosts } = executor.description()?;
        let or = |list: Vec<String>, otherwise: &str| {
            if list.is_empty() { otherwise.to_owned() } else { list.join(", ") }
        };
        self.say("  Version", &or(tools, "not known"));
        self.say("  Target", &or(hosts, "none is set"));
        cautions.iter().for_each(|it| self.say("  Note", it));
        Ok(())
    }
}
