//! Finds the other ways in which CI jobs, tox or Rake start a suite's runner, since each may run more tests.

use std::path::Path;

use super::detect::{Detected, Detection, Folder};
use super::launch::Launch;
use super::{KINDS, further};
use crate::recipes::{self, Command, Invocation, Recipe, Recipes, Step};

/// Options that change no test's outcome, and words for what runs in any case.
const IDLE: [&str; 31] = [
    "-v*",
    "-q*",
    "-s",
    "-x",
    "-ra",
    "-rA",
    "--verbose",
    "--quiet",
    "--color=",
    "--tb=",
    "--durations=",
    "--format=",
    "--basetemp=",
    "--junitxml=",
    "--junit-xml=",
    "-n=",
    "--ci",
    "--cov=",
    "--cov-report=",
    "--cov-config=",
    "--cov-*",
    "--coverage",
    "-cover*",
    "--locked",
    "--frozen",
    "--no-fail-fast",
    "--workspace",
    "--all",
    "./...",
    "-count=",
    "-timeout=",
];

pub(super) fn add(found: &mut Detection, top: &Folder<'_>, workflows: &[Recipe]) {
    let suites: Vec<Detected> = found.chosen.iter().chain(&found.others).cloned().collect();
    let runners: Vec<&[&str]> = KINDS.iter().map(|kind| kind.words).collect();
    for suite in &suites {
        let (folder, recipes) =
            (Folder { path: &suite.folder, ..*top }, Recipes::of(top.root, &suite.folder, workflows));
        let is_unknown = |it: &&Command| matches!(recipes::classify(it, &runners), Step::Unknown);
        let mut unknown: Vec<Command> = recipes.tasks().iter().filter(is_unknown).cloned().collect();
        for invocation in recipes.variants(suite.kind.words) {
            let arguments = telling(&invocation);
            let is_same = |it: &Detected| {
                (it.kind.name, &it.folder) == (suite.kind.name, &suite.folder)
                    && telling(&it.invocation) == arguments
            };
            if found.chosen.iter().chain(&found.others).any(is_same)
                || arguments.iter().any(|word| word.split('=').next() == Some("--target"))
            {
                continue;
            } else if arguments.iter().any(|word| has_placeholder(word)) {
                let words = suite.kind.words.iter().map(|it| (*it).to_owned()).chain(arguments).collect();
                unknown.push(Command { folder: suite.folder.clone(), words, ..Command::default() });
                continue;
            }
            let test_files = named_files(&folder, suite, &arguments);
            let variant = Detected::new(suite.kind, &suite.folder, Invocation { arguments, ..invocation });
            found.others.push(Detected { test_files, is_variant: true, ..variant });
        }
        unknown.retain(|it| !found.unknown_commands.contains(it));
        found.unknown_commands.extend(unknown);
    }
}

fn telling(invocation: &Invocation) -> Vec<String> {
    Launch { arguments: invocation.arguments.clone(), ..Launch::default() }.without(&IDLE).arguments
}

/// Braces with a comma are a glob's.
fn has_placeholder(word: &str) -> bool {
    redress_core::pattern!(r"\{[^,}]*\}").is_match(word)
}

/// The test files that it runs, if its arguments do no more than name them.
fn named_files(folder: &Folder<'_>, suite: &Detected, arguments: &[String]) -> Vec<String> {
    let places: Vec<_> =
        arguments.iter().map(|word| folder.path.join(word.trim_start_matches("./"))).collect();
    let mut files = further::test_files(folder, suite.kind);
    let holds = |place: &Path, file: &String| Path::new(file).starts_with(place);
    if !places.iter().all(|place| files.iter().any(|file| holds(place, file))) {
        return Vec::new();
    }
    files.retain(|file| places.is_empty() || places.iter().any(|place| holds(place, file)));
    files
}
