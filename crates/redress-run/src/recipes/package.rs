//! The scripts of a `package.json`.

use std::path::Path;

use redress_core::pattern;
use serde_json::Value;

use super::shell::{self, Command};
use super::{Recipe, is_build};
use crate::text_of;

/// Other scripts may aim at other targets, so they are read only where one of these calls them.
const TEST_SCRIPTS: [&str; 8] =
    ["test", "test:unit", "unit", "test:e2e", "e2e", "test:integration", "test:run", "test:ci"];

pub fn recipes(root: &Path, folder: &Path) -> Vec<Recipe> {
    let run = |name: &&str| {
        let words = ["npm", "run", name].map(str::to_owned).to_vec();
        let command = Command { folder: folder.to_owned(), words, ..Command::default() };
        Some(expand(root, command.clone())).filter(|recipe| *recipe != [command])
    };
    TEST_SCRIPTS.iter().filter_map(run).collect()
}

/// The commands behind one that may call a script.
pub fn expand(root: &Path, command: Command) -> Recipe {
    let mut recipe = Vec::new();
    follow(root, command, &mut Vec::new(), &mut recipe);
    recipe
}

/// `seen` are the scripts followed so far. Each is followed once, which ends any cycle.
fn follow(root: &Path, command: Command, seen: &mut Vec<String>, recipe: &mut Recipe) {
    let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
    let (patterns, rest) = match words.as_slice() {
        _ if is_build(&command) => return recipe.push(command),
        ["npm" | "pnpm" | "yarn" | "bun", "run" | "run-script", rest @ ..]
        | ["npm" | "pnpm" | "yarn", rest @ ..]
        | ["node", "--run", rest @ ..] => {
            let start = rest.iter().position(|word| !word.starts_with('-')).unwrap_or(rest.len());
            rest[start..].split_at(usize::from(start < rest.len()))
        }
        ["run-s" | "run-p" | "npm-run-all", names @ ..] => (names, &[][..]),
        _ => return recipe.push(command),
    };
    let manifest = manifest(&text_of(root.join(&command.folder).join("package.json")));
    let is_meant = |pattern: &str, name: &str| {
        pattern
            .strip_suffix('*')
            .map_or(pattern == name, |start| name.starts_with(start.trim_end_matches('*')))
    };
    let names = || manifest["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys());
    let called: Vec<&String> =
        patterns.iter().flat_map(|pattern| names().filter(move |name| is_meant(pattern, name))).collect();
    if called.is_empty() {
        return recipe.push(command);
    }
    for name in called {
        let build_script = pattern!(r"^(build|compile)\b");
        if build_script.is_match(name) {
            recipe
                .push(Command { words: ["npm", "run", name].map(str::to_owned).to_vec(), ..command.clone() });
        } else if !seen.contains(name) {
            seen.push(name.clone());
            let script = |name: &str| {
                shell::commands(manifest["scripts"][name].as_str().unwrap_or_default(), &command)
            };
            let mut own = script(name);
            own.last_mut().into_iter().for_each(|last| {
                last.words.extend(rest.iter().filter(|word| **word != "--").map(|word| (*word).to_owned()))
            });
            script(&format!("pre{name}"))
                .into_iter()
                .chain(own)
                .for_each(|inner| follow(root, inner, seen, recipe));
        }
    }
}

/// A `package.json`, or null if it is none. `unreadable` names one that is broken.
pub(crate) fn manifest(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}
