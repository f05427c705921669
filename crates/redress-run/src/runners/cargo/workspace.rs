//! What cargo says about a workspace.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use redress_core::pattern;
use redress_core::reports::Record;
use serde_json::Value;

use super::build::{Target, items, text};
use super::sources::Sources;
use crate::Result;
use crate::process::Job;
use crate::runners::launch::Launch;
use crate::runners::{Capabilities, Handle, Project, Request};

#[derive(Default)]
pub struct Workspace {
    pub root: PathBuf,
    /// A bare `cargo test` here would run the root package alone.
    hides_members: bool,
    /// By nextest's name for their test programs.
    targets: HashMap<String, Target>,
    sources: RefCell<Sources>,
    /// The user's build folder, when a scratch tree can use the dependencies in it without harm.
    pub shared_build_folder: Option<PathBuf>,
}

impl Workspace {
    pub fn read(project: &Project, timeout: Duration) -> Result<Self> {
        let job = Job::new("cargo", &project.home(), timeout).query();
        let finished = job.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).run()?;
        // A manifest that does not parse fails the build too, and is reported there.
        let Ok(metadata) = serde_json::from_slice::<Value>(&finished.output) else {
            return Ok(Self { root: project.home(), ..Self::default() });
        };
        let root = PathBuf::from(text(&metadata["workspace_root"]));
        let manifest = crate::text_of(root.join("Cargo.toml"));
        let members: Vec<&Path> = items(&metadata["packages"])
            .filter_map(|package| Path::new(text(&package["manifest_path"])).parent())
            .collect();
        let mut dependencies =
            items(&metadata["packages"]).flat_map(|package| items(&package["dependencies"]));
        let patch_table = pattern!(r"(?m)^\[patch");
        // The wrapper does not reach these, so their scratch builds would take the place of the user's.
        let has_outsiders = dependencies.any(|dependency| {
            dependency["path"].as_str().is_some_and(|path| !members.contains(&Path::new(path)))
        }) || patch_table.is_match(&manifest) && manifest.contains("path");
        let can_share = !has_outsiders && std::env::var_os("RUSTC_WORKSPACE_WRAPPER").is_none();
        Ok(Self {
            hides_members: root == project.home()
                && members.iter().any(|member| *member != root)
                && !manifest.contains("default-members"),
            shared_build_folder: metadata["build_directory"]
                .as_str()
                .filter(|_| can_share)
                .map(PathBuf::from),
            root,
            sources: RefCell::new(Sources::new(&project.checkout)),
            targets: targets(&metadata, &project.checkout),
        })
    }

    /// Makes a bare command at the root run every member.
    pub fn include_members(&self, launch: &mut Launch) {
        let package_option = pattern!(r"^(-p|--(package|workspace|all)(=|$))");
        let names_packages = |word: &String| package_option.is_match(word);
        if self.hides_members && !launch.arguments.iter().any(names_packages) {
            launch.arguments.push("--workspace".to_owned());
        }
    }

    /// The folder of this tree from which the compiler's paths start.
    pub fn root_in(&self, project: &Project, request: &Request<'_>) -> PathBuf {
        request.root.join(self.root.strip_prefix(&project.checkout).unwrap_or(&project.folder))
    }

    pub fn capabilities(&self) -> Capabilities {
        Capabilities {
            compiles: true,
            build_caches: self.shared_build_folder.iter().cloned().collect(),
            ..Capabilities::default()
        }
    }

    /// For a test of a report in which the class is nextest's name for its program.
    pub fn handle(&self, record: &Record) -> Option<Handle> {
        let target = self.targets.get(&record.group)?;
        let (path, line) = self.sources.borrow_mut().locate(&target.source, &record.name);
        let id = format!("{}::{}", target.source, record.name);
        Some(Handle {
            id,
            path,
            line,
            titles: vec![record.name.clone()],
            key: target.option.clone(),
            ..Handle::default()
        })
    }
}

fn targets(metadata: &Value, checkout: &Path) -> HashMap<String, Target> {
    let of_package = |package: &Value| -> Vec<(String, Target)> {
        let named = |description: &Value| {
            let target = Target::read(description, &package["manifest_path"], checkout)?;
            let (package, name) = (text(&package["name"]), text(&description["name"]));
            let program = match text(&description["kind"][0]) {
                "test" => format!("{package}::{name}"),
                kind if target.option != "--lib" => format!("{package}::{kind}/{name}"),
                _ => package.to_owned(),
            };
            Some((program, target))
        };
        items(&package["targets"]).filter_map(named).collect()
    };
    items(&metadata["packages"]).flat_map(of_package).collect()
}
