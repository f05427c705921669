//! Finds the file of the repository that a report means, though its paths are another machine's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use redress_core::code::declarers::line_of_test;
use redress_core::paths::file_name;

use crate::text_of;

pub struct Files {
    root: PathBuf,
    by_name: HashMap<String, Vec<String>>,
    texts: Mutex<HashMap<String, String>>,
}

impl Files {
    pub fn new(root: &Path, files: &[PathBuf]) -> Self {
        let mut by_name: HashMap<String, Vec<String>> = HashMap::new();
        for path in files.iter().filter_map(|path| path.to_str()) {
            by_name.entry(file_name(path).to_owned()).or_default().push(path.to_owned());
        }
        Self { root: root.to_owned(), by_name, texts: Mutex::default() }
    }

    /// The file whose path ends as this one does, or that this one ends in. Of several, the one nearest to `near`.
    pub fn find(&self, path: &str, near: &str) -> Option<&str> {
        let path = path.replace('\\', "/");
        let path = Path::new(path.trim_start_matches("../").trim_start_matches("./"));
        let named = self.by_name.get(path.file_name()?.to_str()?)?;
        let fitting = named.iter().filter(|ours| path.ends_with(ours) || Path::new(ours).ends_with(path));
        let closeness = |ours: &&String| {
            let shared = ours.split('/').zip(near.split('/')).take_while(|(a, b)| a == b).count();
            (ours.split('/').count().min(path.iter().count()), shared, std::cmp::Reverse(ours.len()))
        };
        fitting.max_by_key(closeness).map(String::as_str)
    }

    pub fn ending_in<'a>(&'a self, ending: &'a str) -> impl Iterator<Item = &'a str> {
        self.by_name
            .iter()
            .filter(move |(name, _)| name.ends_with(ending))
            .flat_map(|(_, paths)| paths)
            .map(String::as_str)
    }

    /// The line of the working tree's file on which a test of this name is declared.
    pub fn line_of(&self, path: &str, name: &str) -> Option<usize> {
        let mut texts = self.texts.lock().unwrap_or_else(PoisonError::into_inner);
        let text = texts.entry(path.to_owned()).or_insert_with(|| text_of(self.root.join(path)));
        line_of_test(text, name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_of_other_machines_are_found() {
        let files = Files::new(
            Path::new("/"),
            &["index.js", "web/index.js", "api/a_test.go", "cli/a_test.go"].map(PathBuf::from),
        );
        assert_eq!(files.find("D:\\a\\shop\\web\\index.js", ""), Some("web/index.js"));
        assert_eq!(files.find("index.js", "web"), Some("web/index.js"));
        assert_eq!(files.find("a_test.go", "cli"), Some("cli/a_test.go"));
        assert_eq!(files.find("/ci/other/a_test.go", ""), None);
    }
}
