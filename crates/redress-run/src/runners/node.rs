//! What the JavaScript runners share: finding them in a project, and selecting tests by name.

use redress_core::outcome::Unit;
use redress_core::paths::{self, Language};
use redress_core::pattern;
use redress_core::reports::Record;

use super::detect::Folder;
use super::launch::Launch;
use super::{Claim, Handle, Project, Request};
use crate::process::{Job, find_program};
use crate::{Error, Result, platform, text_of};

/// Linux refuses a longer argument.
pub(super) const MAX_PATTERN_BYTES: usize = 100_000;

pub(super) fn claims(folder: &Folder<'_>, program: &str, package: &str) -> Claim {
    let manifest = crate::recipes::package::manifest(&folder.text("package.json"));
    let has_config =
        ["js", "ts", "mjs", "cjs", "mts", "cts", "json", "yml", "yaml"].iter().any(|extension| {
            folder.has(&format!("{program}.config.{extension}"))
                || folder.has(&format!(".{program}rc.{extension}"))
        });
    if has_config || manifest[program].is_object() {
        Claim::Configured
    } else if ["devDependencies", "dependencies"].iter().any(|list| manifest[list][package].is_string()) {
        Claim::Hint
    } else {
        Claim::None
    }
}

/// Those that every runner needs.
pub(super) fn install_scripts(project: &Project) -> Result<()> {
    project.install("events.cjs", include_str!("../../embedded/node/events.cjs"))?;
    project.install("probe.cjs", include_str!("../../embedded/node/probe.cjs")).map(drop)
}

/// The project's installed runner. `mode` is its subcommand.
pub(super) fn launch(project: &Project, program: &str, mode: Option<&str>) -> Result<Launch> {
    install_scripts(project)?;
    if let Some(launch) = Launch::configured(project) {
        return Ok(launch.for_project(project));
    }
    let home = project.home();
    let mut installed = home.ancestors().map(|folder| folder.join("node_modules/.bin").join(program));
    let mut launch = match installed.find(|path| platform::is_executable(path)) {
        Some(path) => Launch::new(path, &["npx", program], mode.as_slice()),
        // Yarn's Plug'n'Play has no `node_modules`.
        None if project.folders_upward().any(|folder| folder.join(".pnp.cjs").exists()) => {
            Launch::new("yarn", &["yarn"], &[&["run", "--binaries-only", program], mode.as_slice()].concat())
        }
        None => Launch::new(
            find_program(program).ok_or_else(|| project.missing(program, program))?,
            &[program],
            mode.as_slice(),
        ),
    }
    .for_project(project);
    if find_program("node").is_none() {
        return Err(Error::Refused(format!(
            "{program} needs Node.js, and `node` is not on PATH. Install it"
        )));
    }
    if launch
        .arguments
        .get(1)
        .is_some_and(|word| mode == Some("run") && matches!(word.as_str(), "run" | "watch" | "dev"))
    {
        launch.arguments.remove(1);
    }
    Ok(launch)
}

/// The job, with the tools, variables and options that a package script would have.
pub(crate) fn with_tools(mut job: Job, home: &std::path::Path) -> Job {
    let manifest = crate::recipes::package::manifest(&text_of(home.join("package.json")));
    let settings = manifest["config"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (format!("config_{key}"), value));
    for (key, value) in
        ["name", "version"].into_iter().map(|key| (key.to_owned(), &manifest[key])).chain(settings)
    {
        if !value.is_null() {
            job = job
                .env(format!("npm_package_{key}"), value.as_str().map_or(value.to_string(), str::to_owned));
        }
    }
    if manifest["scripts"]["test"].is_string() {
        job = job.env("npm_lifecycle_event", "test").env("npm_package_json", home.join("package.json"));
    }
    let node_options = pattern!(r#"(?m)^\s*node-options\s*=\s*"?(.*?)"?\s*$"#);
    if let Some(found) = node_options.captures(&text_of(home.join(".npmrc"))) {
        job = job.add_options("NODE_OPTIONS", &found[1]);
    }
    job.prepend(
        "PATH",
        home.ancestors().map(|folder| folder.join("node_modules/.bin")).filter(|tools| tools.is_dir()),
    )
}

pub(super) fn job(launch: &Launch, project: &Project, request: &Request<'_>) -> Job {
    let mut job = with_tools(launch.job(project, request), &project.home_in(request.root));
    if request.root != project.checkout {
        // From version 22 on, Node then compiles the runner and the packages once for all runs.
        job = job.env("NODE_COMPILE_CACHE", project.work.join("compiled"));
    }
    if request.trace.is_empty() { job } else { job.preload(&project.work.join("probe.cjs")) }
}

/// A JavaScript regular expression that matches the text itself.
pub(super) fn escape(text: &str) -> String {
    let escaped = pattern!(r"[\\^$.*+?()\[\]{}|]").replace_all(text, r"\$0");
    escaped.replace('\n', r"\n").replace('\r', r"\r").replace('\0', r"\x00")
}

/// A report may not say where one title ends and the next begins, which selecting by full name does not need.
pub(super) fn locate(project: &Project, record: &Record, found: Handle, separator: &str) -> Option<Handle> {
    let file = project.local_path(&found.path);
    let is_unloaded = record.is_outside || record.id.starts_with("Test suite failed to run");
    let full_name = if record.file.is_empty() { &record.id } else { &record.name };
    let title_separator = pattern!(" [›>] ");
    let titles: Vec<String> =
        title_separator.split(full_name).filter(|_| !is_unloaded).map(str::to_owned).collect();
    let id = [file].into_iter().chain(titles.clone()).collect::<Vec<_>>().join(separator);
    let unit = if is_unloaded { Unit::File } else { Unit::Test };
    (paths::language(&found.path) == Language::JavaScript).then(|| Handle {
        id,
        unit,
        titles,
        key: String::new(),
        ..found
    })
}

/// How a runner puts titles together into the full name that it matches.
#[derive(Clone, Copy)]
pub(super) struct Naming {
    /// A regular expression.
    pub joint: &'static str,
    pub is_padded: bool,
}

pub(super) const SPACED: Naming = Naming { joint: " ", is_padded: false };

pub(super) fn name_filter(tests: &[&Handle], naming: Naming) -> Option<String> {
    name_pattern(tests, naming).map(|pattern| format!("--testNamePattern={pattern}"))
}

/// Matches these tests' full names. `None` when their whole files must run.
pub(super) fn name_pattern(tests: &[&Handle], naming: Naming) -> Option<String> {
    let name =
        |test: &&Handle| test.titles.iter().map(|it| escape(it)).collect::<Vec<_>>().join(naming.joint);
    let names: Vec<String> = tests.iter().map(|test| name(test).trim().to_owned()).collect();
    let choice = if names.len() == 1 { names.join("") } else { format!("({})", names.join("|")) };
    let is_padded = naming.is_padded || tests.iter().any(|test| name(test).trim() != name(test));
    let space = if is_padded { r"\s*" } else { "" };
    let can_filter = !tests.is_empty() && tests.iter().all(|test| test.unit == Unit::Test);
    (can_filter && choice.len() < MAX_PATTERN_BYTES).then(|| format!("^{space}{choice}{space}$"))
}

/// The tests' files, as seen from the suite's folder, in order and each once.
pub(super) fn files(project: &Project, tests: &[&Handle]) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let paths = tests.iter().filter(|test| test.unit != Unit::SetUp && seen.insert(&test.path));
    paths.map(|test| project.local_path(&test.path)).collect()
}
