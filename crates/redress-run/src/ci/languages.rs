//! Sets a project's languages up from its files, where it has no CI job to copy. `--install` does the rest.

use yaml_rust2::Yaml;

use super::Project;
use super::yaml::{map, string};
use crate::process::quote;
use crate::recipes::install;
use crate::runners::Detected;

pub const NOTE: &str = "No CI job that runs the tests could be copied, so the set-up is from the project's files. Add any services.";

pub const PINS: &str = "\
actions/setup-go@4dc6199c7b1a012772edbd06daecab0f50c9053c # v6.1.0
actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
ruby/setup-ruby@d5126b9b3579e429dd52e51e68624dda2e05be25 # v1.267.0
";

/// Node.js 25 and later come without it.
const COREPACK: &str = "npm install --global --force corepack && corepack enable";
const BUN: &str = "npm install --global bun";
/// No lockfile can hold these, since they read it.
pub const UNLOCKED: [&str; 2] = [COREPACK, BUN];

struct Language {
    runners: &'static [&'static str],
    /// The action is named for it, and so are its inputs. Empty if GitHub's machines have the language.
    name: &'static str,
    version_files: &'static [&'static str],
    usual_version: &'static str,
    image: &'static str,
}

const LANGUAGES: [Language; 6] = [
    Language {
        runners: &["pytest", "unittest", "django"],
        name: "python",
        version_files: &[".python-version"],
        usual_version: "3.x",
        image: "python:3",
    },
    Language {
        runners: &["jest", "vitest", "mocha", "node", "playwright"],
        name: "node",
        version_files: &[".nvmrc", ".node-version"],
        usual_version: "lts/*",
        image: "node:lts",
    },
    Language {
        runners: &["go"],
        name: "go",
        version_files: &["go.mod"],
        usual_version: "stable",
        image: "golang:1",
    },
    Language {
        runners: &["rspec"],
        name: "ruby",
        version_files: &[".ruby-version"],
        usual_version: "ruby",
        image: "ruby:3",
    },
    Language {
        runners: &["cargo", "nextest"],
        name: "",
        version_files: &[],
        usual_version: "",
        image: "rust:1",
    },
    Language { runners: &["maven"], name: "", version_files: &[], usual_version: "", image: "maven:3" },
];

fn language(suite: &Detected) -> Option<&'static Language> {
    LANGUAGES.iter().find(|it| it.runners.contains(&suite.kind.name))
}

pub fn steps(project: &Project<'_>) -> Vec<Yaml> {
    let set_up = |language: &Language| {
        let suite = project.suites.iter().find(|it| language.runners.contains(&it.kind.name))?;
        let action = PINS.split_whitespace().find(|it| it.contains(&format!("/setup-{}@", language.name)))?;
        let mut files = suite
            .folder
            .ancestors()
            .flat_map(|folder| language.version_files.iter().map(|it| folder.join(it)));
        let (input, value) = match files.find(|it| project.root.join(it).is_file()) {
            Some(file) if language.name == "ruby" => {
                ("version", crate::text_of(project.root.join(file)).trim().to_owned())
            }
            Some(file) => ("version-file", file.display().to_string()),
            None => ("version", language.usual_version.to_owned()),
        };
        let options = map([(format!("{}-{input}", language.name).as_str(), string(value))]);
        Some(map([("uses", string(action)), ("with", options)]))
    };
    let commands = commands(project, |_| true).into_iter().map(|it| map([("run", string(it))]));
    LANGUAGES.iter().filter_map(set_up).chain(commands).collect()
}

/// That of the first suite's language, and the commands that complete it.
pub fn image(project: &Project<'_>) -> (Option<&'static str>, Vec<String>) {
    let image = project.suites.iter().find_map(|it| language(it)).map(|it| it.image);
    (image, commands(project, |suite| language(suite).map(|it| it.image) == image))
}

/// They install the package managers, and what `--install` does not.
fn commands(project: &Project<'_>, is_wanted: impl Fn(&Detected) -> bool) -> Vec<String> {
    let mut all = Vec::new();
    for suite in project.suites.iter().filter(|it| is_wanted(it)) {
        let Some(step) = install::by_file(project.root, &suite.folder, suite.kind.name) else { continue };
        let tool = match step.command.split(' ').next().unwrap_or_default() {
            tool @ ("uv" | "poetry" | "pipenv") => Some(format!("python -m pip install {tool}")),
            "pnpm" | "yarn" => Some(COREPACK.to_owned()),
            "bun" => Some(BUN.to_owned()),
            _ => (suite.kind.name == "nextest").then(|| "cargo install --locked cargo-nextest".to_owned()),
        };
        let within = |folder: &std::path::Path, command: &str| match folder.to_string_lossy().as_ref() {
            "" => command.to_owned(),
            folder => format!("(cd ./{} && {command})", quote(folder).replace("${{", "$''{{")),
        };
        let browsers = [
            within(&step.folder, &step.command),
            within(&suite.folder, "npx playwright install --with-deps"),
        ];
        for command in tool.into_iter().chain(browsers.into_iter().filter(|_| suite.kind.drives_browser())) {
            if !all.contains(&command) {
                all.push(command);
            }
        }
    }
    all
}
