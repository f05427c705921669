//! What is known before any test runs: the change, and the suites that cover it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use redress_core::change::{Change, Hunk, Side, Statement};
use redress_core::pattern;
use redress_core::redact::{Material, Redactor};
use redress_core::regex::Regex;
use redress_core::unproved::{Kind, Unproved};
use redress_run::executor::{self, Executor};
use redress_run::git::{Repository, Snapshot};
use redress_run::run_dir::RunDir;
use redress_run::runners::{self, Detected, Detection};
use redress_run::turn::Turn;

use super::Options;
use crate::output::{console, suite_name};

pub struct Workspace {
    pub repository: Repository,
    pub snapshot: Snapshot,
    pub suites: Vec<Detected>,
    /// What the user should know about how these were chosen.
    pub notes: Vec<String>,
    /// What these leave out.
    pub unproved: Vec<Unproved>,
    pub run_dir: RunDir,
}

impl Workspace {
    pub fn take(
        mut repository: Repository,
        folder: &Path,
        options: &Options,
        may_fetch: bool,
        redactor: &mut Redactor,
    ) -> Result<Self> {
        let run_dir = repository.open_run_dir()?;
        if options.is_untrusted {
            repository.distrust()?;
        }
        let base = repository.find_base(&options.base, may_fetch)?;
        let mut snapshot = repository.snapshot(&base, &run_dir, redactor)?;
        for Statement { origin, text } in &options.intent {
            let text = redactor.redact(text, Material::Output);
            snapshot.change.statements.push(Statement { origin: origin.clone(), text });
        }
        let start = folder.strip_prefix(repository.root()).unwrap_or(Path::new(""));
        let detect = || runners::detect(repository.root(), start, &snapshot.files, options.runner.as_deref());
        let mut found = if options.is_untrusted {
            Detection::default()
        } else if options.starts_from_reports && options.runner.is_none() {
            // Reports can be judged without their runner.
            detect().unwrap_or_default()
        } else {
            detect()?
        };
        let is_for_one_runner = options.executor.command.is_some() || !options.executor.arguments.is_empty();
        ensure!(
            !is_for_one_runner
                || found.chosen.iter().all(|suite| suite.kind.name == found.chosen[0].kind.name),
            "a command or arguments were given, but there are several suites: {}. Choose one with --runner",
            names(&found.chosen)
        );
        let is_changed = |suite: &Detected| {
            snapshot.change.files.iter().any(|file| Path::new(&file.path).starts_with(&suite.folder))
        };
        found.chosen.extend(found.others.extract_if(.., |suite| {
            !is_for_one_runner && (is_changed(suite) || options.starts_from_reports)
        }));
        let (mut notes, mut unproved) = (base.notes, narrowed_by(&snapshot.change));
        if !found.unknown_commands.is_empty() && options.runner.is_none() && !options.starts_from_reports {
            unproved.push(Kind::StepLeftOut.because(format!(
                "Not run, though the project's test command does: `{}`. If it runs no tests, say which do with --runner.",
                found.unknown_commands.join("`, `")
            )));
        }
        for why in &found.unreadable {
            unproved.push(Kind::FileNotParsed.because(format!("A suite may be missing, as {why}.")));
        }
        if !found.others.is_empty() {
            let others = names(&found.others);
            let detail = format!("Not run: {others}. Run redress in such a folder to triage its suite.");
            unproved.push(Kind::SuiteLeftOut.because(detail));
        }
        redactor.redact_each(&mut notes, Material::Output);
        unproved.iter_mut().for_each(|it| it.detail = redactor.redact(&it.detail, Material::Output));
        Ok(Self { repository, snapshot, suites: found.chosen, notes, unproved, run_dir })
    }

    pub fn open_executor(
        &self,
        suite: &Detected,
        options: &executor::Options,
    ) -> redress_run::Result<Executor<'_>> {
        Executor::open(&self.repository, &self.snapshot, &self.run_dir, suite, options)
    }
}

/// Every command that runs tests does this first, and holds the turn to its end.
pub fn take_turn(root: &Path, budget: Duration) -> redress_run::Result<Turn> {
    Turn::take(root, budget, |news| console::say("note", news))
}

/// A test that the change keeps from running cannot fail.
fn narrowed_by(change: &Change) -> Vec<Unproved> {
    let focus = pattern!(r"^\s*((it|test|describe)(\.describe)?\.only\b|f(it|describe)\(\s*['\x22`])");
    let skip = pattern!(r"\b(it|test|describe)\.skip\b|\bx(it|describe)\(|\bmark\.skip\b|#\[ignore\b");
    let added = |(kind, marker): (Kind, &Regex)| {
        let is_new = |hunk: &&Hunk| !change.old_lines(hunk).iter().any(|line| marker.is_match(line));
        change.hunks_on(Side::Test).filter(is_new).find_map(|hunk| {
            let mut lines = change.new_lines(hunk).into_iter().zip(hunk.span().0..);
            let (found, line) =
                lines.find_map(|(text, line)| Some((marker.find(text)?.as_str().trim(), line)))?;
            Some(kind.because(format!(
                "The change adds `{found}` at {}:{line}, so some tests may not run.",
                hunk.path
            )))
        })
    };
    [(Kind::TestsFocused, focus), (Kind::TestsSkipped, skip)].into_iter().filter_map(added).collect()
}

pub fn names(suites: &[Detected]) -> String {
    let name = |suite: &Detected| suite_name(suite.kind.name, &suite.folder.to_string_lossy());
    suites.iter().map(name).collect::<Vec<_>>().join(", ")
}
