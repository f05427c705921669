//! Reads the files and scripts of GitHub Actions and GitLab CI.

use std::path::{Path, PathBuf};

use redress_core::pattern;
use redress_core::target::{self, Target};
use yaml_rust2::{Yaml, YamlLoader};

use super::shell::{self, Command};
use super::{Recipe, makefile};
use crate::text_of;

/// Anchors let a small file stand for a huge one.
const MAX_ALIASES: usize = 20;
const MAX_SCRIPT_DEPTH: usize = 2;
const MAX_LEGS: usize = 32;

/// Everything that a job may run, whatever its conditions.
pub struct CiJob {
    pub file: String,
    pub name: String,
    /// With those of the scripts and make targets that it calls.
    pub commands: Vec<String>,
}

pub fn jobs(root: &Path) -> Vec<CiJob> {
    let mut jobs = Vec::new();
    for path in files(root) {
        let (document, file) = (load(&path), path.strip_prefix(root).unwrap_or(&path).display().to_string());
        for (name, job) in document["jobs"].as_hash().or(document.as_hash()).into_iter().flatten() {
            let steps = job["steps"].as_vec().into_iter().flatten();
            let steps = steps.map(|step| {
                (
                    if step["run"].is_badvalue() { &step["uses"] } else { &step["run"] },
                    step["working-directory"].as_str(),
                )
            });
            let lines = items(&job["script"]);
            let commands = steps.chain(lines.iter().map(|line| (line, None))).flat_map(|(text, folder)| {
                let outer = context(folder.or(job["defaults"]["run"]["working-directory"].as_str()), &[]);
                reachable(root, text.as_str().unwrap_or_default(), &outer, MAX_SCRIPT_DEPTH)
            });
            jobs.push(CiJob {
                file: file.clone(),
                name: name.as_str().unwrap_or_default().to_owned(),
                commands: commands.collect(),
            });
        }
    }
    jobs
}

/// A script's lines as written, then what they stand for.
fn reachable(root: &Path, text: &str, outer: &Command, depth: usize) -> Vec<String> {
    let commands: Recipe = shell::commands(text, outer)
        .into_iter()
        .flat_map(|command| makefile::expand(root, command))
        .collect();
    let mut lines: Vec<String> = commands.iter().map(|command| command.words.join(" ")).collect();
    lines.extend(text.lines().map(|line| line.trim().to_owned()).filter(|line| !line.starts_with('#')));
    let script_path = pattern!(r"[\w./-]+\.sh\b");
    for script in script_path.find_iter(text).filter(|_| depth > 0) {
        lines.extend(reachable(
            root,
            &text_of(root.join(&outer.folder).join(script.as_str())),
            outer,
            depth - 1,
        ));
    }
    lines
}

pub fn files(root: &Path) -> impl Iterator<Item = PathBuf> {
    workflow_files(root).into_iter().chain([root.join(".gitlab-ci.yml")])
}

/// GitHub's.
pub fn workflow_files(root: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(root.join(".github/workflows")).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    files.sort();
    files
}

/// `BadValue` for a file that is missing, or that `unreadable` names.
pub fn load(path: &Path) -> Yaml {
    parse(&text_of(path)).unwrap_or(Yaml::BadValue)
}

pub fn parse(text: &str) -> Result<Yaml, String> {
    let alias = pattern!(r"[:,\[-] *\*\w");
    if alias.find_iter(text).count() > MAX_ALIASES {
        return Err(format!("it has more than the limit of {MAX_ALIASES} aliases"));
    }
    let documents = YamlLoader::load_from_str(text).map_err(|error| error.to_string())?;
    Ok(documents.into_iter().next().unwrap_or(Yaml::BadValue))
}

pub fn entries(map: &Yaml) -> impl Iterator<Item = (&str, &Yaml)> {
    map.as_hash().into_iter().flatten().filter_map(|(key, value)| Some((key.as_str()?, value)))
}

/// One value stands for a list of one.
pub fn items(list: &Yaml) -> &[Yaml] {
    match list {
        Yaml::Array(items) => items,
        Yaml::BadValue | Yaml::Null => &[],
        one => std::slice::from_ref(one),
    }
}

pub fn script(root: &Path, text: &str, outer: &Command) -> Recipe {
    let commands = shell::commands(text, outer);
    let mut recipe: Recipe =
        commands.into_iter().flat_map(|command| makefile::expand(root, command)).collect();
    // CI's secrets and remote addresses are not for this machine, and what the user has set comes first.
    let is_usable = |(name, value): &(String, String)| {
        let is_remote = (value.contains("://") && !value.contains(":///") || name.ends_with("HOST"))
            && target::classify(value) != Target::Local;
        !value.contains('$')
            && !is_remote
            && std::env::var_os(name).is_none()
            && !name.starts_with("RUST")
            && !name.starts_with("CARGO_")
    };
    let aims_elsewhere = |command: &Command| {
        let is_remote = |word: &String| {
            word.find("http").is_some_and(|start| {
                word.contains("://") && target::classify(&word[start..]) != Target::Local
            })
        };
        let deployed_stage = pattern!(r"(?i)\b(prod|production|staging|live)\b");
        let is_named = |word: &String| deployed_stage.is_match(word);
        command.words.iter().any(is_remote)
            || command.words.iter().chain(command.variables.iter().map(|(_, value)| value)).any(is_named)
    };
    recipe.retain(|command| !aims_elsewhere(command));
    recipe.iter_mut().for_each(|command| command.variables.retain(is_usable));
    recipe
}

pub fn text(value: &Yaml) -> Option<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(flag) => Some(flag.to_string()),
        _ => None,
    }
}

/// The values of some legs of a matrix: each value is in one, beside the first of every other key.
pub fn legs(matrix: &Yaml) -> Vec<Vec<(String, String)>> {
    let values = |(key, list): (&str, &Yaml)| -> Vec<(String, String)> {
        items(list).iter().filter_map(text).map(|value| (key.to_owned(), value)).collect()
    };
    let keys: Vec<_> = entries(matrix).map(values).collect();
    let firsts = || keys.iter().filter_map(|values| values.first());
    let leg = |chosen: &(String, String)| {
        firsts().filter(|it| it.0 != chosen.0).cloned().chain([chosen.clone()]).collect()
    };
    keys.iter().flatten().take(MAX_LEGS).map(leg).collect()
}

pub fn context(folder: Option<&str>, levels: &[&Yaml]) -> Command {
    let entries = levels.iter().filter_map(|level| level.as_hash()).flatten();
    let variables = entries.filter_map(|(name, value)| text(name).zip(text(value))).collect();
    Command {
        folder: shell::inside(Path::new(""), folder.unwrap_or_default()),
        variables,
        is_from_ci: true,
        ..Command::default()
    }
}
