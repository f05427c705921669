//! The settings that change which tests pytest finds, and what it runs for each.

use globset::Glob;
use redress_core::code::declarers::{Declares, declares};
use redress_core::paths::{Language, PYTEST_SETTINGS, folders_above, join};
use redress_core::pattern;

use super::tree::Tree;

#[derive(Default)]
pub struct PytestSettings {
    /// Every test uses these.
    pub fixtures: Vec<String>,
    pub plugins: Vec<String>,
    files: Vec<String>,
    classes: Vec<String>,
    functions: Vec<String>,
}

impl PytestSettings {
    /// Those nearest above a file.
    pub fn around(tree: &Tree, file: &str) -> Self {
        let paths = folders_above(file)
            .flat_map(|folder| PYTEST_SETTINGS.map(|name| join(folder, name)))
            .filter(|path| tree.files.contains(path));
        let mut texts = paths.filter_map(|path| tree.text(&path));
        let section = pattern!(r"(?m)^\[(tool[.:])?pytest");
        let mut settings =
            texts.find(|text| section.is_match(text)).map(|text| Self::read(&text)).unwrap_or_default();
        let project = tree.nearest(file, &["pyproject.toml".to_owned()]).and_then(|path| tree.text(&path));
        let project: toml::Table = project.and_then(|text| text.parse().ok()).unwrap_or_default();
        let entry_points = || project.get("project")?.get("entry-points")?.get("pytest11")?.as_table();
        let modules = entry_points().into_iter().flat_map(|it| it.values()).filter_map(|it| it.as_str());
        settings.plugins.extend(modules.map(str::to_owned));
        settings
    }

    /// INI and TOML alike: a key's words run on over indented lines.
    fn read(text: &str) -> Self {
        let setting = pattern!(r"(?m)^(\w+)[ \t]*[=:](.*(?:\n[ \t]+.*)*)");
        let words = |key: &str| -> Vec<String> {
            let mut settings = setting.captures_iter(text).filter(|found| &found[1] == key);
            let value = settings.next().map(|found| found[2].to_owned()).unwrap_or_default();
            value
                .split(|c: char| c.is_whitespace() || "\"',[]".contains(c))
                .filter(|word| !word.is_empty())
                .map(str::to_owned)
                .collect()
        };
        let plugins =
            words("addopts").windows(2).filter(|pair| pair[0] == "-p").map(|pair| pair[1].clone()).collect();
        Self {
            fixtures: words("usefixtures"),
            plugins,
            files: words("python_files"),
            classes: words("python_classes"),
            functions: words("python_functions"),
        }
    }

    /// Beside the usual names, which unittest finds in any case.
    pub fn is_file(&self, name: &str) -> bool {
        is_match(&self.files, name)
    }

    pub fn is_class(&self, name: &str) -> bool {
        declares(Language::Python, name) == Some(Declares::Group) || is_match(&self.classes, name)
    }

    pub fn is_function(&self, name: &str) -> bool {
        declares(Language::Python, name) == Some(Declares::Test) || is_match(&self.functions, name)
    }
}

/// Each pattern is a prefix or a glob.
fn is_match(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| {
        name.starts_with(pattern)
            || Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(name))
    })
}
