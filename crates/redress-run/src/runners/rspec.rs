//! RSpec, read from its JSON formatter.

use redress_core::outcome::Unit;
use redress_core::reports::Record;
use redress_core::{pattern, roles};

use super::detect::Folder;
use super::launch::Launch;
use super::{Attempt, Capabilities, Claim, Handle, Project, Request, Runner, RunnerKind, node, reported};
use crate::Result;

pub const KIND: RunnerKind = RunnerKind { name: "rspec", words: &["rspec"], claims, open };

const UNWANTED: [&str; 6] = ["--fail-fast", "--format=", "-f=", "--out=", "-o=", "--bisect"];
const REPLACED_IN_SELECTIONS: [&str; 7] =
    ["-e=", "--example=", "-E=", "--example-matches=", "--order=", "--seed=", "--only-failures"];
const OPTIONS_WITH_VALUES: [&str; 9] =
    ["-r", "--require", "-I", "-t", "--tag", "-P", "--pattern", "--exclude-pattern", "--default-path"];

/// RSpec cuts the middle out of a value of 200 characters, and with it what tells two failures apart.
const WHOLE_VALUES: &str = "require 'rspec/support/object_formatter'
RSpec::Support::ObjectFormatter.default_instance.max_formatted_output_length = 3000
";

struct Rspec {
    project: Project,
    launch: Launch,
}

fn claims(folder: &Folder<'_>) -> Claim {
    let has_specs = || folder.holds(roles::rspec_files());
    if folder.has(".rspec") || folder.has("Gemfile") && has_specs() {
        Claim::Configured
    } else if folder.is_root() && has_specs() {
        Claim::Hint
    } else {
        Claim::None
    }
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let bundled =
        Launch::on_path("bundle", &["exec", "rspec"]).filter(|_| project.home().join("Gemfile").exists());
    let usual = bundled.or(Launch::on_path("rspec", &[]));
    let launch =
        Launch::choose(&project, usual, &project.missing("rspec", "rspec").to_string())?.without(&UNWANTED);
    project.install("whole_values.rb", WHOLE_VALUES)?;
    Ok(Box::new(Rspec { project, launch }))
}

impl Rspec {
    /// By description, since an example's line and position move between versions.
    fn selection(&self, tests: &[&Handle]) -> (Launch, Vec<String>) {
        let mut launch = self.launch.clone().without(&REPLACED_IN_SELECTIONS);
        launch.take_operands(&OPTIONS_WITH_VALUES);
        let names: Vec<String> = tests.iter().map(|test| node::escape(&test.titles.concat())).collect();
        // A one-liner gets its description only once it has run.
        let is_named = |test: &&Handle| {
            let generated_description = pattern!(r"\b(is expected|should|example at) ");
            test.unit == Unit::Test && !generated_description.is_match(&test.titles.concat())
        };
        let pattern = format!(r"--example-matches=\A({})\z", names.join("|"));
        let filter =
            (tests.iter().all(is_named) && pattern.len() < node::MAX_PATTERN_BYTES).then_some(pattern);
        let in_order = (tests.len() > 1).then(|| "--order=defined".to_owned());
        (launch, node::files(&self.project, tests).into_iter().chain(filter).chain(in_order).collect())
    }

    fn handle(&self, record: &Record) -> Handle {
        let handle = reported::handle(record, &self.project.files, &self.project.folder.to_string_lossy());
        let unit = if record.is_outside && record.file.is_empty() { Unit::SetUp } else { handle.unit };
        Handle { unit, key: handle.path.clone(), ..handle }
    }
}

impl Runner for Rspec {
    fn inspect(&mut self, _request: &mut Request<'_>) -> Result<Capabilities> {
        Ok(Capabilities::default())
    }

    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let (launch, rest) =
            request.tests.as_ref().map_or((self.launch.clone(), Vec::new()), |tests| self.selection(tests));
        let report = self.project.install("report.json", "")?;
        std::fs::remove_file(&report).ok();
        let job = launch
            .job(&self.project, request)
            .args(rest)
            .args([self.project.option_for("require", "whole_values.rb")])
            .args(["--no-fail-fast", "--format=progress", "--format=json", "--out"])
            .args([report]);
        let written = reported::run_and_read(&job, &self.project.work, "report.json", request)?;
        let missing_gem = pattern!(r"bundle install|command not found: rspec");
        if written.records.is_empty() && missing_gem.is_match(&written.finished.last_words()) {
            return Err(self.project.missing("a gem", "rspec"));
        }
        // One file that does not load keeps every example from running.
        let is_stopped = written.records.iter().any(|record| record.is_outside);
        let attempt = written.into_attempt(&self.project.files, request, |record| self.handle(record));
        Ok(Attempt { is_whole: attempt.is_whole && !is_stopped, ..attempt })
    }

    fn locate(&self, record: &Record, found: Handle) -> Option<Handle> {
        let id = if record.is_outside {
            found.id.clone()
        } else {
            format!("{} › {}", self.project.local_path(&found.path), record.name)
        };
        found.path.ends_with(".rb").then(|| Handle { id, ..self.handle(record) })
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        let (launch, rest) =
            if tests.is_empty() { (self.launch.clone(), Vec::new()) } else { self.selection(tests) };
        launch.line(rest)
    }
}
