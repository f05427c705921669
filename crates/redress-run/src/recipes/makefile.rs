//! The test target of a Makefile. It is read here, since `make -n` runs parts of it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use redress_core::pattern;

use super::shell::{self, Command};
use super::{Recipe, package};
use crate::text_of;

const MAX_EXPANSIONS: usize = 5;
const MAX_DEPTH: usize = 8;
const MAX_LINE_BYTES: usize = 1 << 16;

#[derive(Default)]
struct Makefile {
    variables: BTreeMap<String, String>,
    exported: Vec<String>,
    /// Prerequisites and lines, by target.
    rules: BTreeMap<String, (Vec<String>, Vec<String>)>,
}

pub fn has_target(folder: &Path, target: &str) -> bool {
    Makefile::read(folder).rules.contains_key(target)
}

pub fn recipe(root: &Path, folder: &Path) -> Option<Recipe> {
    let makefile = Makefile::read(&root.join(folder));
    let target =
        ["test", "tests", "check"].into_iter().find(|target| makefile.rules.contains_key(*target))?;
    Some(makefile.recipe(root, target, &Command { folder: folder.to_owned(), ..Command::default() }))
}

/// The commands behind one that may call `make`.
pub fn expand(root: &Path, command: Command) -> Recipe {
    match command.words.as_slice() {
        [make, target] if make == "make" => {
            Makefile::read(&root.join(&command.folder)).recipe(root, target, &command)
        }
        _ => package::expand(root, command),
    }
}

/// The target, if the command calls `make` in a folder below this one, and the command as seen from there.
fn called_below<'c>(command: &'c Command, above: &Path) -> Option<(&'c str, Command)> {
    let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
    let (folder, target) = match words[..] {
        ["make", "-C", folder, target] | ["make", target, "-C", folder] => (folder, target),
        ["make", target] => ("", target),
        _ => return None,
    };
    let folder = shell::inside(&command.folder, folder);
    let is_below = folder != above && folder.starts_with(above) && folder.iter().count() <= MAX_DEPTH;
    (is_below && !folder.has_root() && !folder.starts_with(".."))
        .then(|| (target, Command { folder, ..command.clone() }))
}

impl Makefile {
    fn read(folder: &Path) -> Self {
        let text = ["GNUmakefile", "Makefile", "makefile"]
            .iter()
            .map(|name| text_of(folder.join(name)))
            .find(|text| !text.is_empty());
        let (mut makefile, mut targets) = (Self::default(), Vec::new());
        for line in text.unwrap_or_default().replace("\r\n", "\n").replace("\\\n", " ").lines() {
            let assignment = pattern!(r"^(export\s+)?(\w+)\s*(\+|\?|:*)=\s*([^#]*)");
            let rule = pattern!(r"^([\w./ -]+):([^=#]*)(#.*)?$");
            if let Some(command) = line.strip_prefix('\t') {
                for target in &targets {
                    makefile
                        .rules
                        .entry(String::clone(target))
                        .or_default()
                        .1
                        .push(command.trim_start_matches(['@', '-', '+', ' ']).to_owned());
                }
            } else if let Some(found) = assignment.captures(line) {
                let value = makefile.variables.entry(found[2].to_owned()).or_default();
                *value = if &found[3] == "+" {
                    format!("{value} {}", found[4].trim())
                } else {
                    found[4].trim().to_owned()
                };
                makefile.exported.extend(found.get(1).map(|_| found[2].to_owned()));
            } else if let Some(found) = rule.captures(line) {
                targets = found[1].split_whitespace().map(str::to_owned).collect();
                for target in &targets {
                    makefile
                        .rules
                        .entry(target.clone())
                        .or_default()
                        .0
                        .extend(found[2].split_whitespace().map(str::to_owned));
                }
            }
        }
        makefile
    }

    fn recipe(&self, root: &Path, target: &str, outer: &Command) -> Recipe {
        let mut outer = outer.clone();
        let exported =
            self.exported.iter().map(|name| (name.clone(), self.substitute(&format!("$({name})"))));
        outer.variables.extend(exported.filter(|(_, value)| !value.contains('$')));
        let mut recipe = Vec::new();
        self.follow(root, target, &outer, &mut HashSet::new(), &mut recipe);
        recipe
    }

    /// A target that cannot be read stays the command that calls it.
    fn recipe_or(&self, root: &Path, target: &str, call: Command) -> Recipe {
        if self.rules.contains_key(target) { self.recipe(root, target, &call) } else { vec![call] }
    }

    fn follow(
        &self,
        root: &Path,
        target: &str,
        outer: &Command,
        seen: &mut HashSet<String>,
        recipe: &mut Recipe,
    ) {
        let Some((prerequisites, lines)) = self.rules.get(target).filter(|_| seen.insert(target.to_owned()))
        else {
            return;
        };
        prerequisites.iter().for_each(|target| self.follow(root, target, outer, seen, recipe));
        for command in lines.iter().flat_map(|line| shell::commands(&self.substitute(line), outer)) {
            match command.words.as_slice() {
                [make, target]
                    if make == "make"
                        && command.folder == outer.folder
                        && self.rules.contains_key(target) =>
                {
                    self.follow(root, target, &command, seen, recipe)
                }
                _ => recipe.extend(match called_below(&command, &outer.folder) {
                    Some((target, inner)) => {
                        Self::read(&root.join(&inner.folder)).recipe_or(root, target, inner)
                    }
                    None => package::expand(root, command),
                }),
            }
        }
    }

    fn substitute(&self, line: &str) -> String {
        let value = |found: &redress_core::regex::Captures<'_>| match &found[1] {
            "MAKE" => "make".to_owned(),
            name => self.variables.get(name).cloned().unwrap_or_default(),
        };
        // A NUL stands for a dollar that is the shell's.
        let mut line = line.to_owned();
        for _ in 0..MAX_EXPANSIONS {
            let variable = pattern!(r"\$[({](\w+)[)}]");
            line = variable
                .replace_all(&line.replace("$$", "\0").replace("$(shell ", "\0("), value)
                .into_owned();
            line.truncate(line.floor_char_boundary(MAX_LINE_BYTES));
        }
        let function_call = pattern!(r"\$\([a-z]+ [^\n]*\)");
        // A function's result is not known, so it is left as one word that the shell reader drops.
        function_call.replace_all(&line, "$$unknown").replace('\0', "$")
    }
}
