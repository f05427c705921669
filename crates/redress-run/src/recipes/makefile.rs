//! The test target of a Makefile. It is read here, since `make -n` runs parts of it.

use std::collections::HashSet;
use std::path::Path;

use super::make_rules::{DOUBT, Makefile, Variables};
use super::shell::{self, Command};
use super::{Recipe, package};

const MAX_DEPTH: usize = 8;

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
    /// A target that cannot be read stays the command that calls it.
    fn recipe_or(&self, root: &Path, target: &str, call: Command) -> Recipe {
        if self.rules.contains_key(target) { self.recipe(root, target, &call) } else { vec![call] }
    }

    /// What is in doubt is followed as far as it can be, and the call of `make` stays as a step that is not understood.
    fn recipe(&self, root: &Path, target: &str, outer: &Command) -> Recipe {
        let is_in_doubt = self.lacks_an_include && self.variables.exports_all();
        let mut walk =
            Walk { makefile: self, root, outer, seen: HashSet::new(), recipe: Vec::new(), is_in_doubt };
        walk.follow(target, &self.variables);
        let words = ["make", target].map(str::to_owned).to_vec();
        walk.recipe.extend(walk.is_in_doubt.then(|| Command { words, unexpanded: None, ..outer.clone() }));
        walk.recipe
    }
}

struct Walk<'w> {
    makefile: &'w Makefile,
    root: &'w Path,
    outer: &'w Command,
    seen: HashSet<String>,
    recipe: Recipe,
    is_in_doubt: bool,
}

impl Walk<'_> {
    fn follow(&mut self, target: &str, inherited: &Variables) {
        let Some(rule) = self.makefile.rule(target).filter(|_| self.seen.insert(target.to_owned())) else {
            return;
        };
        let mut variables = inherited.clone();
        rule.assignments.iter().for_each(|line| _ = variables.assign(line, ""));
        rule.prerequisites
            .iter()
            .filter(|it| !it.contains('%'))
            .for_each(|target| self.follow(target, &variables));
        let mut context = self.outer.clone();
        for (name, value) in variables.exported().filter(|(_, value)| !value.contains('$')) {
            context.variables.push((name, self.without_doubt(&value)));
        }
        for line in &rule.lines {
            for command in shell::commands(&self.without_doubt(&variables.substitute(line)), &context) {
                self.take(command, &variables);
            }
        }
    }

    fn without_doubt(&mut self, text: &str) -> String {
        self.is_in_doubt |= text.contains(DOUBT);
        text.replace(DOUBT, "")
    }

    fn take(&mut self, command: Command, variables: &Variables) {
        let is_own =
            |target: &str| command.folder == self.outer.folder && self.makefile.rules.contains_key(target);
        match (command.words.as_slice(), called_below(&command, &self.outer.folder)) {
            ([make, target], _) if make == "make" && is_own(target) => {
                let mut variables = variables.clone();
                command
                    .variables
                    .iter()
                    .for_each(|(name, value)| _ = variables.assign(&format!("export {name}={value}"), ""));
                self.follow(target, &variables)
            }
            (_, Some((target, inner))) => self
                .recipe
                .extend(Makefile::read(&self.root.join(&inner.folder)).recipe_or(self.root, target, inner)),
            _ => self.recipe.extend(package::expand(self.root, command)),
        }
    }
}
