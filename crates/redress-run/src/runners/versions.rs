//! The versions of each runner that redress is tested with, and which one a project has.

use std::path::Path;
use std::time::Duration;

use redress_core::pattern;

use super::{Project, python};
use crate::process::{Job, find_program};
use crate::text_of;

/// `tools/versions` tries both ends of each range.
struct Supported {
    runners: &'static [&'static str],
    tool: &'static str,
    oldest: Version,
    /// Later releases of the same major version count as supported.
    newest_major: u32,
    source: Source,
}

#[derive(Clone, Copy)]
enum Source {
    Package(&'static str),
    Distribution(&'static str),
    Interpreter,
    Program(&'static [&'static str]),
    Gem(&'static str),
}

/// Major and minor.
pub type Version = (u32, u32);

const fn supported(
    runners: &'static [&'static str],
    tool: &'static str,
    oldest: Version,
    newest_major: u32,
    source: Source,
) -> Supported {
    Supported { runners, tool, oldest, newest_major, source }
}

const SUPPORTED: [Supported; 12] = [
    supported(&["pytest"], "pytest", (6, 2), 9, Source::Distribution("pytest")),
    supported(&["django"], "Django", (3, 2), 6, Source::Distribution("django")),
    supported(&["pytest", "unittest", "django"], "Python", (3, 9), 3, Source::Interpreter),
    supported(&["jest"], "Jest", (27, 0), 30, Source::Package("jest")),
    supported(&["vitest"], "Vitest", (1, 6), 5, Source::Package("vitest")),
    supported(&["playwright"], "Playwright", (1, 44), 1, Source::Package("@playwright/test")),
    supported(&["mocha"], "Mocha", (9, 0), 12, Source::Package("mocha")),
    supported(&["node"], "Node.js", (20, 9), 26, Source::Program(&["node", "--version"])),
    supported(&["cargo", "nextest"], "cargo", (1, 75), 1, Source::Program(&["cargo", "--version"])),
    supported(&["go"], "Go", (1, 19), 1, Source::Program(&["go", "env", "GOVERSION"])),
    supported(&["rspec"], "RSpec", (3, 12), 3, Source::Gem("rspec-core")),
    supported(&["tofu"], "OpenTofu", (1, 9), 1, Source::Program(&["tofu", "-version"])),
];

fn parse(text: &str) -> Option<Version> {
    let found = pattern!(r"(\d+)\.(\d+)").captures(text)?;
    Some((found[1].parse().ok()?, found[2].parse().ok()?))
}

pub(super) fn of_package(project: &Project, name: &str) -> Option<Version> {
    let home = project.home();
    let manifest = home
        .ancestors()
        .map(|it| it.join("node_modules").join(name).join("package.json"))
        .find(|it| it.exists())?;
    parse(crate::recipes::package::manifest(&text_of(manifest))["version"].as_str()?)
}

fn installed(source: Source, project: &Project, environment: Option<&Path>) -> Option<Version> {
    match source {
        Source::Package(name) => of_package(project, name),
        Source::Distribution(name) => parse(&python::installed(environment?, name)?),
        Source::Interpreter => {
            parse(text_of(environment?.join("pyvenv.cfg")).lines().find(|it| it.starts_with("version"))?)
        }
        Source::Gem(name) => {
            parse(text_of(project.home().join("Gemfile.lock")).split_once(&format!("\n    {name} ("))?.1)
        }
        Source::Program(words) => {
            let job = Job::new(words[0], &project.home(), Duration::from_secs(20)).query().args(&words[1..]);
            parse(&job.run().ok()?.text())
        }
    }
}

/// What to tell a user whose runner is outside the range. `environment` is Python's.
pub fn caution(runner: &str, project: &Project, environment: Option<&Path>) -> Option<String> {
    let mut ours = SUPPORTED.iter().filter(|it| it.runners.contains(&runner));
    ours.find_map(|it| it.caution(installed(it.source, project, environment)?))
}

/// The runner's tools whose versions are known, as `pytest 9.2`. It is an error if Python lacks the runner.
pub fn found(runner: &str, project: &Project, environment: Option<&Path>) -> crate::Result<Vec<String>> {
    let mut found = Vec::new();
    for it in SUPPORTED.iter().filter(|it| it.runners.contains(&runner)) {
        let asked = || ask_python(it.source, project, environment).filter(|_| project.command.is_none());
        match installed(it.source, project, environment).map(Some).or_else(asked) {
            Some(Some((major, minor))) => found.push(format!("{} {major}.{minor}", it.tool)),
            Some(None) => return Err(project.missing(it.tool, runner)),
            None => {}
        }
    }
    Ok(found)
}

/// For what no virtual environment's files show. The outer `None` is for no answer, and the inner for no such package.
fn ask_python(source: Source, project: &Project, environment: Option<&Path>) -> Option<Option<Version>> {
    let (question, script) = match source {
        Source::Distribution(name) => {
            (format!("from importlib.metadata import version; print(version('{name}'))"), find_program(name))
        }
        Source::Interpreter => ("import sys; print(sys.version)".to_owned(), None),
        _ => return None,
    };
    let python = environment.map(|it| it.join("bin/python"));
    let python = python.or_else(|| ["python", "python3"].into_iter().find_map(find_program))?;
    let job = Job::new(python, &project.work, Duration::from_secs(20)).query().args(["-c", &question]);
    let answer = job.run().ok()?;
    let is_absent = answer.last_words().contains("PackageNotFoundError");
    // A script on the PATH may have a Python of its own.
    let is_missing = is_absent && (environment.is_some() || script.is_none());
    if is_missing { Some(None) } else { parse(&answer.text()).map(Some) }
}

impl Supported {
    fn caution(&self, found @ (major, minor): Version) -> Option<String> {
        let Self { tool, oldest: (first, second), newest_major, .. } = self;
        if found < self.oldest {
            Some(format!(
                "{tool} {major}.{minor} is older than {first}.{second}, the oldest that redress supports, so its tests may not be found or rerun. Upgrade {tool}."
            ))
        } else {
            (major > *newest_major).then(|| format!("{tool} {major}.{minor} is newer than {newest_major}, the newest that this redress was tested with. If its tests are not found or rerun, upgrade redress."))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_version_outside_the_range_is_remarked_on() {
        let jest = supported(&[], "Jest", (27, 2), 30, Source::Interpreter);
        let caution = |text| jest.caution(parse(text).unwrap());
        assert!(caution("27.1.9").unwrap().starts_with("Jest 27.1 is older than 27.2"));
        assert!(caution("v31.0.0-beta.1").unwrap().starts_with("Jest 31.0 is newer than 30"));
        assert_eq!((caution("27.10.0"), caution("30.99")), (None, None));
    }
}
