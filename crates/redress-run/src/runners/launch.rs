//! How a project starts its runner.

use std::path::PathBuf;

use redress_core::pattern;

use super::{Project, Request};
use crate::process::{Job, find_program, quote};
use crate::recipes::EnvFile;
use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub(super) struct Launch {
    pub program: PathBuf,
    /// What a person would type in the program's place.
    pub typed: Vec<String>,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub env_files: Vec<EnvFile>,
    /// Where it starts, relative to the repository.
    pub folder: PathBuf,
    /// How many of the arguments belong to the command itself.
    pub own_words: usize,
}

impl Launch {
    pub fn new(program: impl Into<PathBuf>, typed: &[&str], arguments: &[&str]) -> Self {
        let owned = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
        Self {
            program: program.into(),
            typed: owned(typed),
            arguments: owned(arguments),
            own_words: arguments.len(),
            ..Self::default()
        }
    }

    /// An interpreter, with the words that make it the runner.
    pub fn running(self, words: &[&str]) -> Self {
        Self {
            arguments: words.iter().map(|word| (*word).to_owned()).collect(),
            own_words: words.len(),
            ..self
        }
    }

    /// The command from the settings, if there is one.
    pub fn configured(project: &Project) -> Option<Self> {
        let (program, arguments) = project.command.as_ref()?.split_first()?;
        let path = if program.contains('/') { project.home().join(program) } else { program.into() };
        Some(Self {
            arguments: arguments.to_vec(),
            own_words: arguments
                .iter()
                .take_while(|word| !word.starts_with('-') && !word.contains('/'))
                .count()
                .max(arguments.iter().position(|word| word == "unittest").map_or(0, |at| at + 1)),
            ..Self::new(path, &[program], &[])
        })
    }

    /// The program of this name on `PATH`.
    pub fn on_path(program: &str, arguments: &[&str]) -> Option<Self> {
        Some(Self::new(find_program(program)?, &[program], arguments))
    }

    /// The command from the settings or else the usual one, for this project. `missing` is the error if there is neither.
    pub fn choose(project: &Project, usual: Option<Self>, missing: &str) -> Result<Self> {
        let launch = Self::configured(project).or(usual).ok_or_else(|| Error::Refused(missing.to_owned()))?;
        Ok(launch.for_project(project))
    }

    /// Adds the arguments and variables of the project's recipe, then the user's.
    pub fn for_project(mut self, project: &Project) -> Self {
        if project.command.is_none() {
            // The user's paths replace the recipe's, or both would run.
            let given = &project.invocation.arguments;
            let narrows = project.arguments.iter().any(|word| is_path(word, project));
            self.arguments.extend(if narrows { without_paths(given, project) } else { given.clone() });
            self.variables.extend(project.invocation.variables.iter().cloned());
            (self.env_files, self.folder) = (project.invocation.env_files.clone(), project.folder.clone());
        }
        self.arguments.extend(project.arguments.iter().cloned());
        self.variables.extend(project.variables.iter().cloned());
        self
    }

    /// For a command that names its own files.
    pub fn without_files(mut self, project: &Project) -> Self {
        let given = self.arguments.split_off(self.own_words.min(self.arguments.len()));
        self.arguments.extend(without_paths(&given, project));
        self
    }

    /// Drops options. One whose name ends in `=` takes a value, and one that ends in `...` a list of them.
    /// A name that ends in `*` is a prefix. What follows `--` or `-args` is not the runner's, and stays.
    pub fn without(mut self, options: &[&str]) -> Self {
        let mut words = std::mem::take(&mut self.arguments).into_iter().peekable();
        while let Some(word) = words.next_if(|word| word != "--" && word != "-args") {
            let name = word.split('=').next().unwrap_or_default();
            let matches = |option: &&&str| match option.strip_suffix('*') {
                Some(prefix) => name.starts_with(prefix),
                None => name == option.trim_end_matches(['=', '.']),
            };
            // A value that was left behind would become a filter.
            let switch = pattern!(r"^(true|false|\d+)$");
            match options.iter().find(matches) {
                Some(option) if option.ends_with("...") => {
                    while words.next_if(|it| !it.starts_with('-')).is_some() {}
                }
                Some(_) if name != word => {}
                Some(option) if option.ends_with('=') => drop(words.next_if(|it| !it.starts_with('-'))),
                Some(_) => drop(words.next_if(|it| switch.is_match(it))),
                None => self.arguments.push(word),
            }
        }
        self.arguments.extend(words);
        self
    }

    /// Puts options of ours before the project's, whose own then win and keep their order.
    pub fn leading_with(mut self, options: impl IntoIterator<Item = String>) -> Self {
        let start = self.own_words.min(self.arguments.len());
        self.arguments.splice(start..start, options);
        self
    }

    /// Takes out the arguments that are neither options nor the subcommand: files, packages and filters.
    pub fn take_operands(&mut self, options_with_values: &[&str]) -> Vec<String> {
        let mut is_value = false;
        let mut position = 0;
        let is_operand = |word: &mut String| {
            position += 1;
            let is_kept = std::mem::replace(&mut is_value, options_with_values.contains(&word.as_str()));
            !(is_kept || word.starts_with('-') || position <= self.own_words)
        };
        self.arguments.extract_if(.., is_operand).collect()
    }

    pub fn job(&self, project: &Project, request: &Request<'_>) -> Job {
        // Once the scratch tree has its own packages, the runner must be the one that its tests import.
        let inside = self.program.strip_prefix(&project.checkout).ok();
        let own = inside
            .filter(|path| path.iter().any(|part| part == "node_modules"))
            .map(|it| request.root.join(it));
        let program = own.as_ref().filter(|path| path.exists()).unwrap_or(&self.program);
        let job = Job::new(program, &project.home_in(request.root), request.timeout);
        let job = job.args(&self.arguments);
        let variables =
            self.env_files.iter().flat_map(|file| file.read(request.root)).chain(self.variables.clone());
        let job = variables.fold(job, |job, (name, value)| job.env(name, value));
        let job = request.surroundings.around(job, request.root);
        request.guard.iter().fold(job, |job, guard| guard.load_into(job))
    }

    /// The command as a person would type it, with more arguments.
    pub fn line(&self, more: impl IntoIterator<Item = String>) -> String {
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={}", quote(value)));
        let words = self.typed.iter().chain(&self.arguments).cloned().chain(more).map(|word| quote(&word));
        self.env_files
            .iter()
            .map(|file| file.loading(&self.folder))
            .chain(variables)
            .chain(words)
            .collect::<Vec<_>>()
            .join(" ")
    }
}

fn is_path(word: &str, project: &Project) -> bool {
    !word.starts_with('-') && project.home().join(word.split(['*', ':']).next().unwrap_or(word)).exists()
}

/// A path after an option is its value, unless that option is known to take none.
fn without_paths(words: &[String], project: &Project) -> Vec<String> {
    let takes_no_value = pattern!(
        r"^([^-]|-[vqx]+$|--no-|.*=|--(check-leaks|recursive|bail|exit|verbose|coverage|ci|runInBand|globals|run|test)$)"
    );
    let is_operand = |at: usize| at == 0 || takes_no_value.is_match(&words[at - 1]);
    (0..words.len())
        .filter(|at| !(is_operand(*at) && is_path(&words[*at], project)))
        .map(|at| words[at].clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_go_with_their_values() {
        let launch = Launch::new("jest", &[], &["--watchAll", "-t", "cart", "--bail=1", "--config", "a.js"]);
        assert_eq!(launch.without(&["--watch*", "-t=", "--bail"]).arguments, ["--config", "a.js"]);
        let launch =
            Launch::new("jest", &[], &["--bail", "2", "--reporters", "a", "b", "-u", "cart", "--", "-u"]);
        assert_eq!(launch.without(&["--bail", "--reporters...", "-u"]).arguments, ["cart", "--", "-u"]);
    }
}
