//! OpenTofu and Terraform: `validate`, `fmt -check`, and the test files that provision nothing.

use std::collections::BTreeSet;
use std::path::Path;

use redress_core::code::declarers::line_of_test;
use redress_core::outcome::{Failure, Location, Outcome, Unit};
use redress_core::{pattern, roles};
use serde_json::Value;

use super::detect::Folder;

use super::launch::Launch;
use super::{Attempt, Capabilities, Claim, Handle, Kind, Project, Report, Request, Runner, reported, stack};
use crate::process::find_program;
use crate::{Error, Result, text_of};

pub const KIND: Kind = Kind { name: "tofu", words: &["tofu", "test"], claims, open };

struct Tofu {
    project: Project,
    launch: Launch,
}

fn claims(folder: &Folder<'_>) -> Claim {
    match (folder.has_like(pattern!(r"\.(tf|tofu)$")), || folder.holds(roles::tofu_files())) {
        (false, _) => Claim::None,
        (true, has_tests) if has_tests() => Claim::Configured,
        (true, _) => Claim::Hint,
    }
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let usual =
        || ["tofu", "terraform"].iter().find_map(|name| Some(Launch::new(find_program(name)?, &[name], &[])));
    let launch = Launch::configured(&project).or_else(usual);
    let mut launch = launch
        .ok_or_else(|| Error::Refused("neither `tofu` nor `terraform` is on PATH. Install one".to_owned()))?
        .for_project(&project);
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
        names
            .filter(|name| pattern!(r"\.(tf|tofu)test\.(hcl|json)$").is_match(name))
            .map(move |name| format!("{folder}{name}"))
    };
    in_folder("").chain(in_folder("tests/")).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Without comments and the insides of strings, so that neither can pass for a setting or a brace.
fn bare(text: &str) -> String {
    let noise =
        pattern!(r#"(?ms)"(\w*)"|"(?:[^"\\\n]|\\.)*"|#[^\n]*|//[^\n]*|/\*.*?\*/|<<-?\w+\n.*?^\s*[A-Z_]+$"#);
    noise
        .replace_all(text, |found: &redress_core::regex::Captures<'_>| {
            found.get(1).map_or(String::new(), |word| format!("\"{}\"", word.as_str()))
        })
        .into_owned()
}

/// Each top-level block's first line, and its own settings without nested blocks.
fn blocks(text: &str) -> Vec<(String, String)> {
    let (mut found, mut depth, mut head, mut body) = (Vec::new(), 0_usize, String::new(), String::new());
    for c in bare(text).chars() {
        match (c, depth) {
            ('{', _) => depth += 1,
            ('}', 1) => {
                depth = 0;
                found.push((std::mem::take(&mut head).trim().to_owned(), std::mem::take(&mut body)));
            }
            ('}', _) => depth = depth.saturating_sub(1),
            (_, 0) => head.push(c),
            (_, 1) => body.push(c),
            _ => {}
        }
    }
    found
}

/// Whether every run is a plan, or every provider is mocked. A run applies unless it says otherwise.
fn provisions_nothing(home: &Path, file: &str) -> bool {
    let text = text_of(home.join(file));
    let blocks = blocks(&text);
    let mut runs = blocks.iter().filter(|(head, _)| head.starts_with("run"));
    let run_count = pattern!(r#"(?m)^\s*run\s+["\w]"#).find_iter(&text).count();
    if !file.ends_with(".hcl") || runs.clone().count() != run_count {
        return false;
    }
    if runs.all(|(_, body)| pattern!(r"(?m)^\s*command\s*=\s*plan\s*$").is_match(body)) {
        return true;
    }
    let is_mocked = |provider: &str| {
        blocks
            .iter()
            .any(|(head, body)| *head == format!("mock_provider \"{provider}\"") && !body.contains("alias"))
    };
    let sources =
        walkdir::WalkDir::new(home).follow_links(true).into_iter().flatten().filter(|entry| {
            pattern!(r"\.(tf|tofu)(\.json)?$").is_match(&entry.file_name().to_string_lossy())
        });
    let module: String = sources.map(|entry| text_of(entry.path()) + "\n").collect();
    // A provisioner, a real provider, or a module that we have not read could act all the same.
    let escapes = pattern!(
        r#"provisioner|"resource"|alias\s*=|source\s*=\s*"\.\./|(?m)^\s*provider\s*=|(?m)^\s*providers\s*="#
    );
    let mut providers = pattern!(r#"(?m)^\s*resource\s+"?([a-z0-9]+)"#).captures_iter(&module);
    let has_real = blocks.iter().any(|(head, _)| head.starts_with("provider"));
    !escapes.is_match(&module)
        && !escapes.is_match(&text)
        && !has_real
        && providers.all(|found| &found[1] == "terraform" || is_mocked(&found[1]))
}

impl Tofu {
    fn failure(&self, diagnostic: &Value, request: &Request<'_>) -> Failure {
        let text = |key: &str| diagnostic[key].as_str().unwrap_or_default();
        let file = self
            .project
            .home_in(request.root)
            .join(diagnostic["range"]["filename"].as_str().unwrap_or_default());
        let line = diagnostic["range"]["start"]["line"].as_u64().and_then(|line| usize::try_from(line).ok());
        let frames =
            stack::source_within(request.root, &file).zip(line).map(|(path, line)| Location { path, line });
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
            Report::new(Handle { id: id.to_owned(), path, ..Handle::default() }, outcome, failure)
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
            return Err(crate::install::missing("a provider or module", &self.project, "tofu"));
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

    fn read_tests(&self, output: &str, request: &Request<'_>) -> (Vec<Report>, bool) {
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
                id: format!("{file} › {name}"),
                unit: Unit::Test,
                path,
                line,
                key: file.to_owned(),
                titles: Vec::new(),
            };
            Some(Report::new(handle, outcome, error.map(|event| self.failure(&event["diagnostic"], request))))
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

#[cfg(test)]
mod tests {
    use super::*;

    const BUCKET: &str = "resource \"aws_s3_bucket\" \"logs\" {}\n";
    const MOCK: &str = "mock_provider \"aws\" {}\n";

    fn is_safe(module: &str, test: &str) -> bool {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("main.tf"), module).unwrap();
        std::fs::write(home.path().join("a.tftest.hcl"), test).unwrap();
        provisions_nothing(home.path(), "a.tftest.hcl")
    }

    #[test]
    fn every_run_must_itself_say_plan() {
        assert!(is_safe(BUCKET, "run \"a\" {\n  command = plan\n}\n"));
        assert!(!is_safe(BUCKET, "run \"a\" {\n  command = plan\n}\nrun \"b c\" {}\n"));
        assert!(!is_safe(BUCKET, "run \"a\" {\n  variables {\n    command = plan\n  }\n}\n"));
        assert!(!is_safe(BUCKET, "run \"a\" {\n  /*\n  command = plan\n  */\n}\n"));
    }

    #[test]
    fn an_apply_needs_every_provider_mocked() {
        let apply = |mocks: &str| format!("{mocks}run \"a\" {{}}\n");
        assert!(is_safe(BUCKET, &apply(MOCK)));
        assert!(!is_safe(&format!("{BUCKET}resource \"google_project\" \"p\" {{}}\n"), &apply(MOCK)));
        assert!(!is_safe(BUCKET, &apply("mock_provider \"aws\" {\n  alias = \"fake\"\n}\n")));
        assert!(!is_safe(&format!("{BUCKET}module \"m\" {{\n  source = \"../other\"\n}}\n"), &apply(MOCK)));
    }
}
