//! cargo-nextest, read from a JUnit report that we add to its settings.

use redress_core::outcome::{Outcome, Unit};
use redress_core::pattern;
use redress_core::reports::Record;
use toml::Table;

use super::build::Build;
use super::workspace::Workspace;
use super::{OPTIONS_WITH_VALUES, in_tree};
use crate::process::find_program;
use crate::runners::launch::Launch;
use crate::runners::{
    Attempt, Capabilities, Claim, Handle, Project, Request, Runner, RunnerKind, node, reported,
};
use crate::{Error, Result, text_of};

pub const KIND: RunnerKind = RunnerKind {
    name: "nextest",
    words: &["cargo", "nextest", "run"],
    claims: |folder| {
        if folder.has(".config/nextest.toml") && find_program("cargo-nextest").is_some() {
            Claim::Configured
        } else {
            Claim::None
        }
    },
    open,
};

/// Options that would hide results.
const UNWANTED: [&str; 6] =
    ["--retries=", "--fail-fast", "--no-fail-fast", "--max-fail=", "--no-capture", "--no-tests="];
const REPLACED_IN_SELECTIONS: [&str; 6] =
    ["-E=", "--filterset=", "--filter-expr=", "--partition=", "-j=", "--test-threads="];

struct Nextest {
    project: Project,
    launch: Launch,
    workspace: Workspace,
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let usual = find_program("cargo-nextest").and(Launch::on_path("cargo", &["nextest", "run"]));
    let missing = "cargo-nextest is not on PATH. Install it, or pass --runner cargo";
    let launch = Launch::choose(&project, usual, missing)?.without(&UNWANTED).without(&super::ADDED);
    Ok(Box::new(Nextest { project, launch, workspace: Workspace::default() }))
}

impl Nextest {
    /// The command for these tests, and apart from it what follows `--`.
    fn selection(&self, tests: &[&Handle]) -> (Launch, Vec<String>) {
        let mut launch = self.launch.clone();
        let start = launch.arguments.iter().position(|word| word == "--").unwrap_or(launch.arguments.len());
        let for_tests = launch.arguments.split_off(start);
        let exactly = |test: &&Handle| format!("binary_id(={}) & test(={})", test.key, test.titles.concat());
        let filter = format!("--filterset={}", tests.iter().map(exactly).collect::<Vec<_>>().join(" | "));
        if tests.is_empty()
            || tests.iter().any(|test| test.unit != Unit::Test)
            || filter.len() > node::MAX_PATTERN_BYTES
        {
            return (launch, for_tests);
        }
        let mut launch = launch.without(&REPLACED_IN_SELECTIONS);
        launch.take_operands(
            &[
                &OPTIONS_WITH_VALUES[..],
                &["--test", "--bin", "--cargo-profile", "--run-ignored", "-P", "--config-file"],
            ]
            .concat(),
        );
        launch.arguments.push(filter);
        launch.arguments.extend((tests.len() > 1).then(|| "--test-threads=1".to_owned()));
        (launch, for_tests)
    }

    /// The project's own, in which every profile reports to us and ends a test that hangs.
    fn settings(&self, request: &Request<'_>) -> Result<String> {
        let line = self.launch.arguments.join("\0");
        let named = pattern!(r"--config-file[=\x00]([^\x00]+)").captures(&line);
        let path = match named {
            Some(found) => self.project.home_in(request.root).join(&found[1]),
            None => self.workspace.root_in(&self.project, request).join(".config/nextest.toml"),
        };
        let unusable =
            |why: &dyn std::fmt::Display| Error::Refused(format!("cannot use {}: {why}", path.display()));
        let mut settings: Table = text_of(&path).parse().map_err(|why| unusable(&why))?;
        fn inside<'t>(table: &'t mut Table, key: &str) -> Option<&'t mut Table> {
            table.entry(key).or_insert(Table::new().into()).as_table_mut()
        }
        let profiles = inside(&mut settings, "profile").ok_or_else(|| unusable(&"`profile` is no table"))?;
        inside(profiles, "default");
        let period = format!("{}s", request.patience.as_secs().max(1));
        for profile in profiles.iter_mut().filter_map(|(_, it)| it.as_table_mut()) {
            let report = self.project.work.join("junit.xml").display().to_string();
            profile.insert("junit".to_owned(), Table::from_iter([("path".to_owned(), report.into())]).into());
            if profile.get("slow-timeout").and_then(|it| it.get("terminate-after")).is_none() {
                let limit =
                    [("period".to_owned(), period.clone().into()), ("terminate-after".to_owned(), 1.into())];
                profile.insert("slow-timeout".to_owned(), Table::from_iter(limit).into());
            }
        }
        Ok(settings.to_string())
    }

    fn handle(&self, record: &Record) -> Option<Handle> {
        let handle = self.workspace.handle(record)?;
        Some(Handle { id: format!("{} {}", record.group, record.name), key: record.group.clone(), ..handle })
    }
}

impl Runner for Nextest {
    fn inspect(&mut self, request: &mut Request<'_>) -> Result<Capabilities> {
        self.workspace = Workspace::read(&self.project, request.timeout)?;
        self.workspace.include_members(&mut self.launch);
        Ok(self.workspace.capabilities())
    }

    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let project = &self.project;
        let settings = project.install("nextest.toml", &self.settings(request)?)?;
        let (launch, for_tests) = self.selection(request.tests.as_deref().unwrap_or_default());
        let mut launch = launch.without(&["--config-file="]);
        launch.arguments.retain(|it| {
            it != "--test-threads=1" || !request.keeps_workers() || self.launch.arguments.contains(it)
        });
        let job = in_tree(launch.job(project, request), project, &self.workspace, request)
            .args([format!("--config-file={}", settings.display())])
            .args(["--retries=0", "--no-tests=pass"])
            .args(for_tests);
        // Nextest ends a slow test itself, and a build may be silent for long.
        request.patience = request.timeout;
        let mut written = reported::run_and_read(&job, &project.work, "junit.xml", request)?;
        if written.records.is_empty() && written.finished.last_words().contains("test --no-run") {
            let cargo =
                Launch::new("cargo", &[], &["test", "--workspace", "--no-run", "--message-format=json"]);
            let compiled =
                in_tree(cargo.job(project, request), project, &self.workspace, request).query().run()?;
            if !compiled.succeeded() {
                return Build::read(
                    &compiled.text(),
                    request.root,
                    &self.workspace.root_in(project, request),
                )
                .failed(compiled, request, project);
            }
        }
        let timed_out: Vec<bool> = written
            .records
            .iter()
            .map(|record| {
                record.problem().is_some_and(|problem| problem.message.is_empty() && problem.trace.is_empty())
            })
            .collect();
        let durations = written
            .records
            .iter()
            .zip(&timed_out)
            .filter(|(_, timed_out)| !**timed_out)
            .filter_map(|(record, _)| record.seconds);
        written.longest_wait =
            std::time::Duration::try_from_secs_f64(durations.fold(0.0, f64::max)).unwrap_or_default();
        let locate = |record: &Record| {
            self.handle(record).unwrap_or_else(|| reported::handle(record, &project.files, ""))
        };
        let mut attempt = written.into_attempt(&project.files, request, locate);
        for (report, _) in attempt.reports.iter_mut().zip(timed_out).filter(|(_, timed_out)| *timed_out) {
            report.outcome = Outcome::TimedOut;
            report.failure.get_or_insert_default().message =
                "the test was still running when its time was up".to_owned();
        }
        attempt.reports.extend(Build::compiled(request).into_iter().filter(|_| attempt.is_whole));
        Ok(attempt)
    }

    fn locate(&self, record: &Record, _found: Handle) -> Option<Handle> {
        self.handle(record)
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        let (launch, rest) = self.selection(tests);
        launch.line(rest)
    }
}
