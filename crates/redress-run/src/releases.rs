//! Installs another release of one package in a folder of redress's own. The user's environment is left as it is.

use std::path::{Path, PathBuf};
use std::time::Instant;

use redress_core::paths::Language;
use redress_core::pattern;

use crate::guard::{self, Rules};
use crate::process::{Job, find_program};
use crate::runners::Project;
use crate::{At, Result, packages, platform, text_of};

pub(crate) struct Wanted<'w> {
    pub name: &'w str,
    /// A version, or `<` and one.
    pub range: &'w str,
    /// The virtual environment.
    pub python: Option<&'w Path>,
    pub language: Option<Language>,
}

/// It is in place until this is dropped.
pub(crate) struct Release {
    pub version: String,
    /// It holds the package `alone`, and the `whole` of it with what it needs.
    pub python_packages: Option<PathBuf>,
    /// Its place in the scratch tree, and where what was there has been put.
    swapped: Option<(PathBuf, PathBuf)>,
}

impl Drop for Release {
    fn drop(&mut self) {
        if let Some((place, aside)) = &self.swapped {
            std::fs::remove_file(place).ok();
            std::fs::rename(aside, place).ok();
        }
    }
}

/// `Ok(Err(_))` says why it could not be had. No script of the package is run.
pub(crate) fn install(
    wanted: &Wanted<'_>,
    project: &Project,
    scratch: &Path,
    rules: &Rules,
    deadline: Instant,
) -> Result<Result<Release, String>> {
    let Wanted { name, range, .. } = *wanted;
    let folder = tempfile::tempdir_in(&project.work).at("create a folder in", &project.work)?.keep();
    let job = |program: &Path| {
        Job::new(program, &project.home(), deadline.saturating_duration_since(Instant::now()))
    };
    let run = |job: Job| -> Result<Option<String>> {
        let finished = guard::run_install(job, rules)?;
        Ok((!finished.succeeded())
            .then(|| format!("{name} {range} could not be installed: {}", finished.last_words())))
    };
    if wanted.language == Some(Language::Python) {
        let texts =
            ["requirements.txt", "pyproject.toml", "Pipfile"].map(|it| text_of(project.home().join(it)));
        // The public index may have a stranger's package of that name.
        if texts.iter().any(|it| {
            pattern!(r"index-url|(?m)^-i |uv\.index|poetry\.source|pdm\.source|\[\[source").is_match(it)
        }) {
            return Ok(Err("the project names a package index of its own".to_owned()));
        }
        let python = wanted.python.map_or("python3".into(), |it| it.join("bin/python"));
        let installer = match find_program("uv") {
            Some(uv) => job(&uv).args(["pip", "install", "--python"]).args([&python]),
            None => job(&python).args(["-m", "pip", "install"]),
        };
        let requirement = format!("{name}{}{range}", if range.starts_with('<') { "" } else { "==" });
        let installer = installer.args(["--only-binary=:all:", &requirement, "--target"]);
        for job in [
            installer.clone().args([folder.join("alone")]).args(["--no-deps"]),
            installer.args([folder.join("whole")]),
        ] {
            if let Some(why) = run(job)? {
                return Ok(Err(why));
            }
        }
        let version =
            packages::of_python(&folder.join("alone")).pop().map(|it| it.installed).unwrap_or_default();
        return Ok(Ok(Release { version, python_packages: Some(folder), swapped: None }));
    }
    // With a prefix, npm reads the registries from there.
    let settings = project
        .home()
        .ancestors()
        .map(|it| it.join(".npmrc"))
        .take(project.folder.iter().count() + 1)
        .find(|it| it.exists());
    settings.iter().try_for_each(|it| platform::symlink(it, folder.join(".npmrc")).at("link", it))?;
    let options = ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"];
    if let Some(why) =
        run(job(Path::new("npm")).args(options).args([&folder]).args([format!("{name}@{range}")]))?
    {
        return Ok(Err(why));
    }
    let home = project.home_in(scratch);
    let mut places = home
        .ancestors()
        .take_while(|it| it.starts_with(scratch))
        .map(|it| it.join("node_modules").join(name));
    // A folder that is only linked is the user's.
    let is_ours = |place: &PathBuf| {
        place.exists() && place.parent().is_some_and(|it| redress_confine::resolve(it).starts_with(scratch))
    };
    let Some(place) = places.find(is_ours) else {
        return Ok(Err(format!("{name} is not in the project's node_modules")));
    };
    let (other, aside) = (folder.join("node_modules").join(name), folder.join("installed"));
    std::fs::rename(&place, &aside).at("move", &place)?;
    let version = packages::of_node(&other).unwrap_or_default();
    let release = Release { version, python_packages: None, swapped: Some((place.clone(), aside)) };
    platform::symlink(other, &place).at("link", &place)?;
    Ok(Ok(release))
}
