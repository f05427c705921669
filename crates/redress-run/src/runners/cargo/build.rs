//! Reads what cargo says about a build.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use redress_core::outcome::{Failure, Location, Outcome, Unit};
use redress_core::pattern;
use serde_json::Value;

use crate::files::source_within;
use crate::files::within;
use crate::process::{Ending, Finished};
use crate::runners::{Attempt, Handle, Project, RawResult, Request};
use crate::{Error, Result};

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A crate that cargo compiles.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// Its first source file, relative to the repository.
    pub source: String,
    /// Its package's folder, where its tests run.
    pub package: PathBuf,
    /// The option that selects it.
    pub option: String,
}

impl Target {
    /// `None` for a crate outside the tree.
    pub fn read(description: &Value, manifest: &Value, root: &Path) -> Option<Self> {
        let option = match text(&description["kind"][0]) {
            kind @ ("bin" | "test" | "example" | "bench") => {
                format!("--{kind}={}", text(&description["name"]))
            }
            "custom-build" => "--tests".to_owned(),
            _ => "--lib".to_owned(),
        };
        let source = within(root, Path::new(text(&description["src_path"])))?;
        Some(Self { source, package: Path::new(text(manifest)).parent()?.to_owned(), option })
    }
}

#[derive(Default)]
pub struct Build {
    /// Test programs by file name, and libraries by crate name.
    pub targets: HashMap<String, Target>,
    /// The errors in each file, and a target that has them.
    errors: BTreeMap<String, (Target, Failure)>,
}

impl Build {
    /// `base` is the workspace's folder in the tree.
    pub fn read(messages: &str, root: &Path, base: &Path) -> Self {
        let mut build = Self::default();
        for message in messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            let Some(target) = Target::read(&message["target"], &message["manifest_path"], root) else {
                continue;
            };
            let name = text(&message["target"]["name"]);
            if message["message"]["level"] == "error" {
                build.note_error(&message["message"], target, root, base);
            } else if let (Some(program), true) =
                (message["executable"].as_str(), message["profile"]["test"] == true)
            {
                build.targets.insert(redress_core::paths::file_name(program).to_owned(), target);
            } else if target.option == "--lib" {
                build.targets.insert(name.replace('-', "_"), target);
            }
        }
        build
    }

    fn note_error(&mut self, error: &Value, target: Target, root: &Path, base: &Path) {
        let place = |mut span: &Value| loop {
            // An error inside a library's macro belongs to the line that used it.
            if let Some(path) = source_within(root, &base.join(span["file_name"].as_str()?)) {
                return Some(Location { path, line: usize::try_from(span["line_start"].as_u64()?).ok()? });
            }
            span = &span["expansion"]["span"];
        };
        let Some(at) = items(&error["spans"]).filter(|span| span["is_primary"] == true).find_map(place)
        else {
            return;
        };
        let suggestions = items(&error["children"]).flat_map(|child| items(&child["spans"]));
        let names = suggestions.filter_map(|span| span["suggested_replacement"].as_str());
        let identifier = pattern!(r"^\w+$");
        let first = Failure {
            also: Vec::new(),
            actual: String::new(),
            torn_down: None,
            kind: "CompileError".to_owned(),
            message: text(&error["message"]).to_owned(),
            near_names: names.filter(|name| identifier.is_match(name)).map(str::to_owned).collect(),
            frames: vec![at.clone()],
            detail: String::new(),
        };
        let (_, failure) = self.errors.entry(at.path).or_insert((target, first));
        if !failure.detail.contains(text(&error["rendered"])) {
            failure.detail += text(&error["rendered"]);
        }
    }

    /// A pass for each file that did not compile at first, now that the build has succeeded.
    pub fn compiled(request: &Request<'_>) -> Vec<RawResult> {
        let files = request
            .failing
            .iter()
            .filter(|test| test.unit == Unit::File && request.root.join(&test.path).is_file());
        files.map(|file| RawResult::new((*file).clone(), Outcome::Passed, None)).collect()
    }

    /// What a build that failed amounts to.
    pub fn failed(self, finished: Finished, request: &Request<'_>, project: &Project) -> Result<Attempt> {
        let said = finished.last_words();
        let is_first = request.root == project.checkout && self.errors.is_empty();
        let needs_network = pattern!(r"--offline|--locked|offline mode");
        if is_first && needs_network.is_match(&said) {
            return Err(Error::Refused(format!(
                "cargo needs to download dependencies or update Cargo.lock, and redress does neither. Run \
                 `cargo fetch`, or pass --install.\nIt said:\n{said}"
            )));
        }
        let report = |(path, (target, failure)): (String, (Target, Failure))| {
            RawResult::failed(Handle { key: target.option, ..Handle::file(&path) }, failure)
        };
        let mut reports: Vec<RawResult> = self.errors.into_iter().map(report).collect();
        if reports.is_empty() && matches!(finished.ending, Ending::Exited(_)) {
            let message = said[said.find("error").unwrap_or(0)..].to_owned();
            let path = project.folder.join("Cargo.toml").display().to_string();
            let handle =
                Handle { id: "cargo build".to_owned(), unit: Unit::SetUp, path, ..Handle::default() };
            reports.push(RawResult::failed(handle, Failure { message, detail: said, ..Failure::default() }));
        }
        Ok(Attempt::new(reports, finished))
    }
}
