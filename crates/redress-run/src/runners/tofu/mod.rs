//! OpenTofu and Terraform: `validate`, `fmt -check`, and the test files that provision nothing.

mod provisioning;

use std::collections::BTreeSet;
use std::path::Path;

use provisioning::provisions_nothing;
use redress_core::code::declarers::line_of_test;
use redress_core::outcome::{Failure, Location, Outcome, Unit};
use redress_core::{pattern, roles};
use serde_json::Value;

use super::detect::Folder;
use super::launch::Launch;
use super::{
    Attempt, Capabilities, Claim, Handle, Project, RawResult, Request, Runner, RunnerKind, reported,
};
use crate::files::source_within;
use crate::{Result, text_of};

pub const KIND: RunnerKind = RunnerKind { name: "tofu", words: &["tofu", "test"], claims, open };

struct Tofu {
    project: Project,
    launch: Launch,
}

fn claims(folder: &Folder<'_>) -> Claim {
    let source_name = pattern!(r"\.(tf|tofu)$");
    match (folder.has_like(source_name), || folder.holds(roles::tofu_files())) {
        (false, _) => Claim::None,
        (true, has_tests) if has_tests() => Claim::Configured,
        (true, _) => Claim::Hint,
    }
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let usual = Launch::on_path("tofu", &[]).or(Launch::on_path("terraform", &[]));
    let mut launch =
        Launch::choose(&project, usual, "neither `tofu` nor `terraform` is on PATH. Install one")?;
    // We choose the subcommand and the files.
    launch.arguments.retain(|word| word != "test");
    Ok(Box::new(Tofu {
        launch: launch.without(&["-filter=", "-test-directory=", "-json", "-verbose"]),
        project,
    }))
}

/// The test files of a module, from its folder.
fn test_files(home: &Path) -> Vec<String> {
    let in_folder = |folder: &'static str| {
        let names = std::fs::read_dir(home.join(folder))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().display().to_string());
        let test_name = pattern!(r"\.(tf|tofu)test\.(hcl|json)$");
        names.filter(|name| test_name.is_match(name)).map(move |name| format!("{folder}{name}"))
    };
    in_folder("").chain(in_folder("tests/")).collect::<BTreeSet<_>>().into_iter().collect()
}

impl Tofu {
    fn failure(&self, diagnostic: &Value, request: &Request<'_>) -> Failure {
        let text = |key: &str| diagnostic[key].as_str().unwrap_or_default();
        let file = self
            .project
            .home_in(request.root)
            .join(diagnostic["range"]["filename"].as_str().unwrap_or_default());
        let line = diagnostic["range"]["start"]["line"].as_u64().and_then(|line| usize::try_from(line).ok());
        let frames = source_within(request.root, &file).zip(line).map(|(path, line)| Location { path, line });
        let values = diagnostic["snippet"]["values"].as_array().into_iter().flatten();
        let values: String = values
            .map(|value| {
                format!(
                    "\n{} {}",
                    value["traversal"].as_str().unwrap_or_default(),
                    value["statement"].as_str().unwrap_or_default()
                )
            })
            .collect();
        let kind = if text("summary").contains("assertion failed") { "AssertionError" } else { "" };
        let message = format!("{}: {}{values}", text("summary"), text("detail"));
        Failure {
            also: Vec::new(),
            actual: String::new(),
            torn_down: None,
            kind: kind.to_owned(),
            detail: message.clone(),
            message,
            frames: frames.into_iter().collect(),
            near_names: Vec::new(),
        }
    }

    /// `validate` and `fmt -check`, each as one result.
    fn checks(&self, request: &Request<'_>) -> Result<Attempt> {
        let run = |words: &[&str]| {
            Launch { arguments: Vec::new(), ..self.launch.clone() }
                .job(&self.project, request)
                .args(words)
                .env("CHECKPOINT_DISABLE", "1")
                .query()
                .run()
        };
        let report = |id: &str, failure: Option<Failure>| {
            let path = failure
                .iter()
                .flat_map(|failure| &failure.frames)
                .map(|frame| frame.path.clone())
                .next()
                .unwrap_or_default();
            let outcome = if failure.is_some() { Outcome::Failed } else { Outcome::Passed };
            RawResult::new(Handle { id: id.to_owned(), path, ..Handle::default() }, outcome, failure)
        };
        let (validated, formatted) = (run(&["validate", "-json"])?, run(&["fmt", "-check"])?);
        let answer: Value = serde_json::from_slice(&validated.output).unwrap_or_default();
        let error = answer["diagnostics"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|diagnostic| diagnostic["severity"] == "error");
        let error =
            error.map(|error| Failure { kind: "CompileError".to_owned(), ..self.failure(error, request) });
        if request.root == self.project.checkout
            && error.as_ref().is_some_and(|error| error.message.contains(" init"))
        {
            return Err(self.project.missing("a provider or module", "tofu"));
        }
        let unformatted = formatted.text().lines().next().map(|file| {
            let frames =
                vec![Location { path: self.project.folder.join(file).display().to_string(), line: 1 }];
            Failure {
                kind: "AssertionError".to_owned(),
                message: format!("{file} is not formatted"),
                frames,
                ..Failure::default()
            }
        });
        let is_whole = answer["valid"] == true;
        let mut reports = vec![report("fmt", unformatted)];
        reports.extend((is_whole || error.is_some()).then(|| report("validate", error)));
        reports.retain(|report| is_whole || report.outcome.is_failure());
        let cut_short = reports
            .iter()
            .any(|report| report.handle.id == "validate" && !is_whole)
            .then(|| "the configuration is not valid".to_owned());
        Ok(Attempt { is_whole, cut_short, ..Attempt::new(reports, validated) })
    }

    fn read_tests(&self, output: &str, request: &Request<'_>) -> (Vec<RawResult>, bool) {
        let events: Vec<Value> = output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let report = |run: &Value| {
            let (file, name) = (run["path"].as_str()?, run["run"].as_str()?);
            let outcome = match run["status"].as_str()? {
                "pass" => Outcome::Passed,
                "fail" | "error" => Outcome::Failed,
                _ => Outcome::Skipped,
            };
            let error = events.iter().find(|event| {
                event["@testfile"] == file
                    && event["@testrun"] == name
                    && event["diagnostic"]["severity"] == "error"
            });
            let line = line_of_test(&text_of(self.project.home_in(request.root).join(file)), name);
            let path = self.project.folder.join(file).display().to_string();
            let handle = Handle {
                is_whole_file: false,
                id: format!("{file} › {name}"),
                unit: Unit::Test,
                path,
                line,
                key: file.to_owned(),
                titles: Vec::new(),
            };
            Some(RawResult::new(
                handle,
                outcome,
                error.map(|event| self.failure(&event["diagnostic"], request)),
            ))
        };
        (
            events.iter().filter_map(|event| report(&event["test_run"])).collect(),
            events.iter().any(|event| event["type"] == "test_summary"),
        )
    }
}

impl Runner for Tofu {
    fn inspect(&mut self, _request: &mut Request<'_>) -> Result<Capabilities> {
        let home = self.project.home();
        let applying = test_files(&home)
            .into_iter()
            .find(|file| !provisions_nothing(&home, file))
            .filter(|_| self.project.may_provision);
        Ok(Capabilities {
            provisions: applying.map(|file| format!("{file} applies")),
            ..Capabilities::default()
        })
    }

    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let mut attempt = self.checks(request)?;
        let home = self.project.home_in(request.root);
        // Judged again for each version of the code: the base's file may apply where the change's plans.
        let is_selected = |file: &String| {
            request.tests.as_ref().is_none_or(|tests| tests.iter().any(|test| test.key == *file))
        };
        let (files, withheld): (Vec<String>, Vec<String>) = test_files(&home)
            .into_iter()
            .filter(is_selected)
            .partition(|file| request.has_teardown || provisions_nothing(&home, file));
        // With no filter, every file would run.
        if attempt.is_whole && !files.is_empty() {
            let launch = Launch {
                arguments: [&["test".to_owned(), "-json".to_owned()], &self.launch.arguments[..]].concat(),
                ..self.launch.clone()
            };
            let job = launch
                .job(&self.project, request)
                .args(files.iter().map(|file| format!("-filter={file}")))
                .env("CHECKPOINT_DISABLE", "1");
            request.patience = request.timeout;
            (attempt.finished, attempt.longest_wait) = reported::watch(&job, request)?;
            let (reports, has_summary) = self.read_tests(&attempt.finished.text(), request);
            attempt.is_whole = has_summary;
            attempt.reports.extend(reports);
        }
        if attempt.is_whole && !withheld.is_empty() {
            attempt.is_whole = false;
            attempt.cut_short = Some(format!(
                "{} would provision real resources. Declare [infrastructure] in redress.toml to allow that",
                withheld.join(", ")
            ));
        }
        Ok(attempt)
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        let home = self.project.home();
        let files: BTreeSet<String> = match tests {
            [] => test_files(&home)
                .into_iter()
                .filter(|file| self.project.may_provision || provisions_nothing(&home, file))
                .collect(),
            _ => tests.iter().map(|test| test.key.clone()).filter(|file| !file.is_empty()).collect(),
        };
        let words = match tests.first() {
            Some(test) if test.id == "fmt" => vec!["fmt".to_owned(), "-check".to_owned()],
            _ if files.is_empty() => vec!["validate".to_owned()],
            _ => ["test".to_owned()]
                .into_iter()
                .chain(self.launch.arguments.clone())
                .chain(files.iter().map(|file| format!("-filter={file}")))
                .collect(),
        };
        Launch { arguments: words, ..self.launch.clone() }.line([])
    }
}
