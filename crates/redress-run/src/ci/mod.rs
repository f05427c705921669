//! Derives a CI job that runs redress from the job that runs the project's tests.

mod github;
mod gitlab;
mod languages;
mod matrix;
mod script;
mod secrets;
mod yaml;

use std::path::{Path, PathBuf};

pub use github::for_github;
pub use gitlab::for_gitlab;
use script::Tests;

use crate::process::quote;
use crate::recipes::install;
use crate::runners::Detected;

pub struct Project<'a> {
    pub root: &'a Path,
    pub suites: Vec<&'a Detected>,
}

/// The project's part of a template.
pub struct Derived {
    /// YAML for each gap, by its name.
    pub parts: Vec<(&'static str, String)>,
    /// Where it is from, and what was left out.
    pub notes: Vec<String>,
}

impl Project<'_> {
    /// How much a job that runs these tests is worth copying. One with no browser is the quicker and the surer.
    fn worth(&self, tests: &Tests) -> (usize, bool, usize) {
        let plain = tests.suites.iter().filter(|it| !self.suites[**it].kind.drives_browser()).count();
        (plain, tests.is_certain, tests.suites.len())
    }

    /// With each suite beside them that the same install makes ready for the same runner.
    fn ready(&self, tests: &Tests) -> Vec<&Detected> {
        let needs = |it: &Detected| (it.kind.name, install::by_file(self.root, &it.folder, it.kind.name));
        let run = || tests.suites.iter().map(|it| self.suites[*it]);
        let is_around = |it: &Detected| run().any(|inner| inner.folder.starts_with(&it.folder));
        let is_like = |it: &Detected| !is_around(it) && run().any(|other| needs(other) == needs(it));
        self.suites
            .iter()
            .copied()
            .filter(|it| run().any(|other| other.starts_like(it)) || is_like(it))
            .collect()
    }

    /// The commands that take the place of the tests. `top` is the shell's word for the checkout, and `result` for the JSON.
    fn commands(&self, tests: &Tests, top: &str, result: &str, notes: &mut Vec<String>) -> Vec<String> {
        let ready = self.ready(tests);
        let holds_all = |folder: &&Path| ready.iter().all(|it| it.folder.starts_with(folder));
        let folder: PathBuf = ready
            .first()
            .and_then(|it| it.folder.ancestors().find(holds_all))
            .unwrap_or(Path::new(""))
            .to_owned();
        let runner =
            ready.first().map(|it| it.kind.name).filter(|name| ready.iter().all(|it| it.kind.name == *name));
        let mut installs = !tests.is_installed;
        for suite in self.suites.iter().filter(|it| !ready.iter().any(|other| other.starts_like(it))) {
            if suite.folder.starts_with(&folder) && runner.is_none_or(|name| name == suite.kind.name) {
                installs = true;
            } else {
                let place = Path::new(".").join(&suite.folder).components().collect::<PathBuf>();
                notes.push(format!(
                    "Not triaged: {} in {}, which that job does not set up.",
                    suite.kind.name,
                    place.display()
                ));
            }
        }
        // With --runner, redress leaves the linters and the other jobs' variants to the project's own CI.
        let only =
            runner.filter(|_| tests.is_from_ci).map(|name| format!(" --runner={name}")).unwrap_or_default();
        let launcher = if runner.is_some() { tests.launcher.as_str() } else { "" };
        let install = if installs || launcher != tests.launcher { " --install" } else { "" };
        // GitHub would read an expression even between quotes.
        let word = quote(&Path::new(".").join(&folder).to_string_lossy()).replace("${{", "$''{{");
        let moving = (folder != tests.folder).then(|| format!("cd {top}{}", word.replacen("./", "/", 1)));
        let ours = [
            format!("{launcher}redress triage --gate=all{only}{install} --format json > {result}"),
            format!("{launcher}redress review --gate{only} --format json > {result}"),
        ];
        tests.before.iter().cloned().chain(moving).chain(ours).collect()
    }

    /// For a project with no job to copy.
    fn all_tests(&self) -> Tests {
        Tests { suites: (0..self.suites.len()).collect(), ..Tests::default() }
    }
}
