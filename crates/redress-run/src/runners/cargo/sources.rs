//! Finds the file and line of a Rust test from its module path.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use redress_core::code::outline::name_after;
use redress_core::pattern;

use crate::text_of;

/// For each name, the lines on which a function or a module has it.
type Declarations = HashMap<String, Vec<usize>>;

#[derive(Default)]
pub struct Sources {
    root: PathBuf,
    files: HashMap<PathBuf, Declarations>,
}

impl Sources {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), files: HashMap::new() }
    }

    /// `crate_source` is the first file of the test's crate.
    pub fn locate(&mut self, crate_source: &str, test: &str) -> (String, Option<usize>) {
        let mut file = PathBuf::from(crate_source);
        let mut folder = file.parent().unwrap_or(Path::new("")).to_owned();
        let mut inline: Vec<&str> = Vec::new();
        for (depth, name) in test.split("::").enumerate() {
            folder.push(name);
            let is_last = depth == test.matches("::").count();
            let own_file = [folder.with_extension("rs"), folder.join("mod.rs")]
                .into_iter()
                .find(|path| self.root.join(path).is_file());
            match own_file.filter(|_| !is_last) {
                Some(path) => (file, inline) = (path, Vec::new()),
                None => inline.push(name),
            }
        }
        let declarations =
            self.files.entry(file.clone()).or_insert_with(|| declarations(&text_of(self.root.join(&file))));
        // A macro may have made the innermost names, so the deepest that is written down stands for them.
        let mut line = None;
        for name in inline {
            let after =
                declarations.get(name).into_iter().flatten().find(|at| line.is_none_or(|line| **at > line));
            line = after.copied().or(line);
        }
        (file.to_string_lossy().into_owned(), line)
    }
}

fn declarations(text: &str) -> Declarations {
    let mut found = Declarations::new();
    let given_to_a_macro = pattern!(r"^\s*\w+! ?[({]\s*(\w+)");
    for (line, number) in text.lines().zip(1..) {
        let in_macro = || Some(given_to_a_macro.captures(line)?.get(1)?.as_str());
        if let Some(name) = name_after(line, &["fn", "mod"]).or_else(in_macro) {
            found.entry(name.to_owned()).or_default().push(number);
        }
    }
    found
}
