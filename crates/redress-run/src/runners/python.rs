//! What Python's runners share: telling which a project uses, finding its interpreter, and surrounding it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use redress_core::paths::{self, PYTEST_SETTINGS};
use redress_core::reports::Record;
use redress_core::{pattern, roles};

use super::detect::{self, Folder};
use super::launch::Launch;
use super::{Handle, Project, Request, reported};
use crate::process::{Job, find_program};
use crate::{Result, platform};

const FILES: [(&str, &str); 4] = [
    ("plugin/redress_events.py", include_str!("../../embedded/python/redress_events.py")),
    ("plugin/redress_failure.py", include_str!("../../embedded/python/redress_failure.py")),
    ("plugin/redress_watch.py", include_str!("../../embedded/python/redress_watch.py")),
    ("redirect/sitecustomize.py", crate::surroundings::PYTHON_START),
];

pub(super) fn install(project: &Project, own: &[(&str, &str)]) -> Result<()> {
    FILES.iter().chain(own).try_for_each(|(name, text)| project.install(name, text).map(drop))
}

pub(super) fn is_project(folder: &Folder<'_>) -> bool {
    ["pyproject.toml", "setup.py", "setup.cfg", "Pipfile"].iter().any(|name| folder.has(name))
}

pub(super) fn configures_pytest(folder: &Folder<'_>) -> bool {
    let section = pattern!(r"(?m)^\[(tool[.:])?pytest[].]");
    PYTEST_SETTINGS
        .iter()
        .any(|name| name.contains("pytest") && folder.has(name) || section.is_match(&folder.text(name)))
}

/// Whether unittest would pass over some of the tests, or fail to set them up.
pub(super) fn needs_pytest(folder: &Folder<'_>) -> bool {
    let only_for_pytest =
        pattern!(r"(?m)^((import|from) pytest\b|(async )?def test|class Test\w*(\((object)?\))?:)");
    folder.holds(pattern!(r"^conftest\.py$"))
        || folder.texts(roles::pytest_files()).any(|it| only_for_pytest.is_match(&it))
}

/// Whether pytest is the one to run tests that unittest could run too, where no command of the project's says.
pub(super) fn prefers_pytest(folder: &Folder<'_>) -> bool {
    let upward = || folder.path.ancestors().map(|path| Folder { path, ..*folder });
    if upward().any(|it| configures_pytest(&it)) || needs_pytest(folder) {
        return true;
    }
    let is_at_hand = || {
        let declares = |it: Folder<'_>| {
            it.texts(pattern!(r"^(requirements.*\.txt|pyproject\.toml|Pipfile|setup\.py)$"))
                .any(|text| text.contains("pytest"))
        };
        match environments(upward().map(|it| it.root.join(it.path))).first() {
            Some(environment) => installed(environment, "pytest").is_some() || declares(*folder),
            None => find_program("pytest").is_some() || declares(*folder),
        }
    };
    let is_unseen = |file: &PathBuf| {
        is_only_for_unittest(&file.to_string_lossy()) && has_cases(&crate::text_of(folder.root.join(file)))
    };
    !is_django(folder)
        && folder.holds(roles::pytest_files())
        && !folder.below().any(is_unseen)
        && is_at_hand()
}

/// pytest does not collect a file with a name such as `tests.py`.
pub(super) fn is_only_for_unittest(path: &str) -> bool {
    pattern!(r"^test([^_].*)?\.py$").is_match(paths::file_name(path))
}

pub(super) fn has_cases(text: &str) -> bool {
    pattern!(r"(?m)^class \w+\(").is_match(text) && pattern!(r"(?m)^\s+(async )?def test").is_match(text)
}

/// It has Django's `manage.py`, or a folder below it has.
pub(super) fn is_django(folder: &Folder<'_>) -> bool {
    let near = detect::subfolders(folder.path, folder.files).into_iter().chain([folder.path]);
    near.map(|path| Folder { path, ..*folder })
        .any(|it| it.text("manage.py").to_lowercase().contains("django"))
        || folder.is_root() && has_django_settings(folder.root)
}

/// A reusable app has no `manage.py` of its own. Its tests start at the root, with the settings named in a variable.
pub(super) fn has_django_settings(root: &Path) -> bool {
    let module = std::env::var("DJANGO_SETTINGS_MODULE").map(|it| root.join(it.replace('.', "/")));
    module.is_ok_and(|it| it.with_extension("py").is_file() || it.join("__init__.py").is_file())
}

/// The active one, then those in these folders, then tox's.
fn environments(folders: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let named =
        ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let folders: Vec<PathBuf> = folders.collect();
    let local = folders.iter().flat_map(|folder| [".venv", "venv"].map(|name| folder.join(name)));
    let of_tox = folders.iter().flat_map(|folder| matching(folder, ".tox/[p3]*"));
    named.chain(local).chain(of_tox).filter(|it| platform::is_executable(&it.join("bin/python"))).collect()
}

fn matching(folder: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy())))
        .into_iter()
        .flatten()
        .flatten()
}

fn is_of_tox(python: &Path) -> bool {
    python.iter().any(|part| part == ".tox")
}

/// The version of a package in an environment. `package` is in lower case.
pub(super) fn installed(environment: &Path, package: &str) -> Option<String> {
    matching(environment, "lib/python*/site-packages/*.dist-info").find_map(|record| {
        let name = record.file_stem()?.to_str()?.to_lowercase();
        Some(name.strip_prefix(package)?.strip_prefix('-')?.to_owned())
    })
}

/// The project's own Python. `package` is the runner's, if it has one.
pub(super) fn interpreter(project: &Project, package: Option<&str>) -> Result<Option<Launch>> {
    let found = environments(project.folders_upward());
    // An environment that is there to hold tox lacks what the tests need.
    let only_starts_tox = |it: &PathBuf| {
        installed(it, "tox").is_some() && package.is_none_or(|name| installed(it, name).is_none())
    };
    let usual = found
        .first()
        .filter(|it| !(is_of_tox(it) || only_starts_tox(it) && found.iter().any(|it| is_of_tox(it))));
    if usual.is_none()
        && let Some(launch) = managed(project)?
    {
        return Ok(Some(launch));
    }
    Ok(usual.or(found.iter().find(|it| is_of_tox(it))).map(|environment| {
        let python = environment.join("bin/python");
        let is_active = std::env::var_os("VIRTUAL_ENV").is_some_and(|it| it == environment.as_os_str());
        let typed = match python.strip_prefix(&project.checkout) {
            _ if is_active => "python".to_owned(),
            Ok(inside) => project.local_path(&inside.to_string_lossy()),
            Err(_) => python.display().to_string(),
        };
        Launch::new(python, &[&typed], &[])
    }))
}

/// Poetry and Pipenv keep their environments outside the project.
fn managed(project: &Project) -> Result<Option<Launch>> {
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
            return Ok(
                platform::is_executable(&python).then(|| Launch::new(python, &[tool, "run", "python"], &[]))
            );
        }
    }
    Ok(None)
}

/// The folder of the environment that the runner is in, if that is known.
pub(super) fn environment_of(launch: &Launch, project: &Project) -> Result<Option<PathBuf>> {
    let around = |python: &Path| {
        Some(python.parent()?.parent()?.to_owned()).filter(|it| it.join("pyvenv.cfg").exists())
    };
    let is_managed = ["poetry", "pipenv"].iter().any(|tool| launch.program.ends_with(tool));
    let managed = if is_managed { managed(project)? } else { None };
    Ok(around(&managed.as_ref().unwrap_or(launch).program))
}

/// Gives a command the runner's environment, and has it import the tree's code.
pub(super) fn surround(
    mut job: Job,
    environment: Option<&Path>,
    project: &Project,
    request: &Request<'_>,
) -> Job {
    if let Some(environment) = environment {
        // Poetry would look for another environment, by the scratch tree's path.
        job = job.prepend("PATH", [environment.join("bin")]).env("VIRTUAL_ENV", environment);
        // tox installed a copy of the project, as it was then.
        job = job
            .prepend("PYTHONPATH", is_of_tox(environment).then(|| project.home_in(request.root).join("src")));
    }
    if request.root == project.checkout {
        job.env("PYTHONDONTWRITEBYTECODE", "1")
    } else {
        let job = job.env("REDRESS_CHECKOUT", &project.checkout).env("REDRESS_SCRATCH", request.root);
        // The scratch tree drops the bytecode of each file that it changes, and can find only its own.
        job.prepend("PYTHONPATH", [project.work.join("redirect")])
            .env_remove("PYTHONPYCACHEPREFIX")
            .env_remove("PYTHONDONTWRITEBYTECODE")
    }
}

pub(super) fn locate(project: &Project, record: &Record, found: Handle) -> Option<Handle> {
    // A suite that was renamed is not known for pytest's, and its ids are still dotted.
    let record = if record.id.contains(".py") { record.clone() } else { record.clone().with_pytest_id() };
    let found = if found.path.is_empty() || record.id != found.id {
        reported::handle(&record, &project.files, &project.folder.to_string_lossy())
    } else {
        found
    };
    found.path.ends_with(".py").then_some(found)
}
