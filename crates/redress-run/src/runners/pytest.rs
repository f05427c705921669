//! pytest, driven through a plugin that is loaded with `-p`.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::time::Duration;

use redress_core::outcome::Unit;
use redress_core::paths::PYTEST_SETTINGS;
use redress_core::reports::Record;
use redress_core::{pattern, roles};

use super::detect::Folder;
use super::launch::Launch;
use super::warm::{self, Warm};
use super::{
    Attempt, Capabilities, Claim, Handle, Probe, Project, Request, Runner, RunnerKind, events, reported,
};
use crate::process::{Ending, Job, find_program};
use crate::{Error, Result, platform};

pub const KIND: RunnerKind = RunnerKind { name: "pytest", words: &["pytest"], claims, open };

const FILES: [(&str, &str); 6] = [
    ("plugin/redress_warm.py", include_str!("../../embedded/python/redress_warm.py")),
    (warm::CLIENT, include_str!("../../embedded/python/redress_warm_client.py")),
    ("plugin/redress_pytest.py", include_str!("../../embedded/python/redress_pytest.py")),
    ("plugin/redress_failure.py", include_str!("../../embedded/python/redress_failure.py")),
    ("plugin/redress_watch.py", include_str!("../../embedded/python/redress_watch.py")),
    ("redirect/sitecustomize.py", include_str!("../../embedded/python/sitecustomize.py")),
];

struct Pytest {
    project: Project,
    launch: Launch,
    shuffles: Cell<bool>,
    warm: RefCell<Warm>,
}

fn claims(folder: &Folder<'_>) -> Claim {
    let section = pattern!(r"(?m)^\[(tool[.:])?pytest[].]");
    let is_configured = PYTEST_SETTINGS
        .iter()
        .any(|name| name.contains("pytest") && folder.has(name) || section.is_match(&folder.text(name)));
    let is_project =
        ["pyproject.toml", "setup.py", "setup.cfg", "Pipfile"].iter().any(|name| folder.has(name));
    let has_tests = || folder.holds(roles::pytest_files());
    if is_configured || is_project && has_tests() {
        Claim::Configured
    } else if (folder.is_root() || folder.has("requirements.txt")) && has_tests() {
        Claim::Hint
    } else {
        Claim::None
    }
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let launch =
        Launch::configured(&project).map_or_else(|| usual_launch(&project), Ok)?.for_project(&project);
    for (name, text) in FILES {
        project.install(name, text)?;
    }
    Ok(Box::new(Pytest { project, launch, shuffles: Cell::new(false), warm: RefCell::default() }))
}

/// `python -m pytest`, with the active environment's Python, else the project's, else the one that has pytest.
fn usual_launch(project: &Project) -> Result<Launch> {
    let as_module = |python: PathBuf, typed: &str| Launch::new(python, &[typed], &["-m", "pytest"]);
    let active = std::env::var_os("VIRTUAL_ENV").map(|folder| PathBuf::from(folder).join("bin/python"));
    if let Some(python) = active.filter(|python| platform::is_executable(python)) {
        return Ok(as_module(python, "python"));
    }
    let local = project.folders_upward().flat_map(|folder| [".venv", "venv"].map(|name| folder.join(name)));
    if let Some(python) =
        local.map(|folder| folder.join("bin/python")).find(|path| platform::is_executable(path))
    {
        let inside = python.strip_prefix(&project.checkout).unwrap_or(&python).display().to_string();
        return Ok(as_module(python, &project.local_path(&inside)));
    }
    if let Some((python, tool)) = managed_python(project)? {
        return Ok(Launch::new(python, &[tool, "run", "python"], &["-m", "pytest"]));
    }
    let pytest = find_program("pytest");
    for name in ["python", "python3"] {
        let is_beside_pytest =
            |python: &PathBuf| pytest.as_ref().is_none_or(|pytest| pytest.parent() == python.parent());
        if let Some(python) = find_program(name).filter(is_beside_pytest) {
            return Ok(as_module(python, name));
        }
    }
    let missing = || {
        Error::Refused("neither pytest nor Python is on PATH. Activate the project's environment".to_owned())
    };
    Ok(Launch::new(pytest.ok_or_else(missing)?, &["pytest"], &[]))
}

/// Poetry and Pipenv keep their environments outside the project.
fn managed_python(project: &Project) -> Result<Option<(PathBuf, &'static str)>> {
    for (lockfile, tool, question) in
        [("poetry.lock", "poetry", "env info --executable"), ("Pipfile.lock", "pipenv", "--py")]
    {
        if project.folders_upward().any(|folder| folder.join(lockfile).exists())
            && find_program(tool).is_some()
        {
            let answer = Job::new(tool, &project.home(), Duration::from_secs(60))
                .query()
                .args(question.split(' '))
                .run()?;
            let python = PathBuf::from(answer.text().trim());
            return Ok(platform::is_executable(&python).then_some((python, tool)));
        }
    }
    Ok(None)
}

impl Pytest {
    fn job(&self, launch: &Launch, request: &Request<'_>) -> Job {
        let cache = format!("cache_dir={}", self.project.work.join("cache").display());
        let job = self.python(launch, request).args(["-p", "redress_pytest", "-o", &cache]);
        job.args(request.guard.iter().filter(|it| it.has_hooks()).flat_map(|_| ["-p", "redress_guard"]))
    }

    fn python(&self, launch: &Launch, request: &Request<'_>) -> Job {
        let job =
            launch.job(&self.project, request).prepend("PYTHONPATH", [self.project.work.join("plugin")]);
        self.surround(job, request)
    }
}

impl Runner for Pytest {
    fn surround(&self, mut job: Job, request: &Request<'_>) -> Job {
        let Project { work, checkout, .. } = &self.project;
        if let Some(tools) =
            self.launch.program.parent().filter(|tools| tools.with_file_name("pyvenv.cfg").exists())
        {
            // Poetry would look for another environment, by the scratch tree's path.
            job = job.prepend("PATH", [tools.to_owned()]).env("VIRTUAL_ENV", tools.parent().unwrap_or(tools));
        }
        if request.root == checkout {
            job.env("PYTHONDONTWRITEBYTECODE", "1")
        } else {
            let job = job.env("REDRESS_CHECKOUT", checkout).env("REDRESS_SCRATCH", request.root);
            // The scratch tree drops the bytecode of each file that it changes, and can find only its own.
            job.prepend("PYTHONPATH", [work.join("redirect")])
                .env_remove("PYTHONPYCACHEPREFIX")
                .env_remove("PYTHONDONTWRITEBYTECODE")
        }
    }

    fn inspect(&mut self, _request: &mut Request<'_>) -> Result<Capabilities> {
        // Where pytest-base-url, and so pytest-playwright, takes its URL from.
        let settings = PYTEST_SETTINGS.map(|name| self.project.home().join(name));
        let sources = [self.launch.arguments.join(" "), std::env::var("PYTEST_BASE_URL").unwrap_or_default()];
        let option = pattern!(r#"(?m)(?:--base-url[= ]+|^base_url\s*=\s*|\A)["']?(https?://[^\s"']+)"#);
        let mut texts = sources.into_iter().chain(settings.into_iter().map(crate::text_of));
        let url = texts.find_map(|text| option.captures(&text).map(|found| found[1].to_owned()));
        Ok(Capabilities {
            traces_lines: true,
            resumes: true,
            base_urls: url.into_iter().collect(),
            ..Capabilities::default()
        })
    }

    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let mut warm = self.warm.borrow_mut();
        let forked = warm.launch(&self.launch, &self.project, request, |server| self.python(server, request));
        let job = self.job(forked.as_ref().unwrap_or(&self.launch), request);
        let (attempt, plan) = events::run(job, &self.project, request)?;
        if forked.is_some() && !matches!(attempt.finished.ending, Ending::Exited(_)) {
            warm.stop();
        }
        self.shuffles.set(self.shuffles.get() || plan.is_some_and(|plan| plan.shuffles));
        if attempt.reports.is_empty() && attempt.finished.last_words().ends_with("No module named pytest") {
            return Err(self.project.missing("pytest", "pytest"));
        }
        Ok(attempt)
    }

    fn probe(&self, request: &mut Request<'_>) -> Result<Option<Probe>> {
        events::probe(self.job(&self.launch, request).args(["--collect-only"]), &self.project, request)
    }

    fn locate(&self, record: &Record, found: Handle) -> Option<Handle> {
        // A suite that was renamed is not known for pytest's, and its ids are still dotted.
        let record = if record.id.contains(".py") { record.clone() } else { record.clone().with_pytest_id() };
        let found = if found.path.is_empty() || record.id != found.id {
            reported::handle(&record, &self.project.files, &self.project.folder.to_string_lossy())
        } else {
            found
        };
        found.path.ends_with(".py").then_some(found)
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        let address = |test: &&Handle| {
            let inside = test.id.find("::").map_or("", |start| &test.id[start..]);
            format!("{}{inside}", self.project.local_path(&test.path))
        };
        let mut launch = self.launch.clone();
        if !tests.is_empty() {
            let is_path =
                |word: &str| self.project.home().join(word.split("::").next().unwrap_or(word)).exists();
            let mut after_option = false;
            launch.arguments.retain(|word| {
                let option_with_value = pattern!(r"^(-[cmp]|--(rootdir|ignore|deselect))$");
                let is_value = std::mem::replace(&mut after_option, option_with_value.is_match(word));
                is_value || !is_path(word)
            });
        }
        let in_order = (tests.len() > 1)
            .then(|| ["-p".to_owned(), "no:randomly".to_owned()])
            .filter(|_| self.shuffles.get());
        launch.line(
            in_order
                .into_iter()
                .flatten()
                .chain(tests.iter().filter(|test| test.unit != Unit::SetUp).map(address)),
        )
    }
}
