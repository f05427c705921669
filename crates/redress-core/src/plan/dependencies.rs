//! Notices when the base ran with other dependencies than its own.
//!
//! Installed packages are shared with the working tree. If the change upgraded one, a failure
//! at the base may be the upgrade's doing, and must not pass for an old one.

use std::collections::HashSet;

use crate::change::{ChangedFile, lines_in};
use crate::evidence::Evidence;
use crate::{paths, pattern};

/// Why the packages that the base ran with may not be its own.
pub fn doubt(evidence: &Evidence) -> Option<String> {
    let files = &evidence.change.files;
    let own_version = pattern!(r#"(?m)(?:^|",)\s*"?version"?\s*[:=]\s*["']([^"']+)"#);
    let own_versions: Vec<&str> = (files.iter().filter(|file| paths::is_manifest(&file.path)))
        .flat_map(|file| [&file.old_text, &file.new_text])
        .filter_map(|text| Some(own_version.captures(text)?.get(1)?.as_str()))
        .collect();
    let moves_packages = |file: &&ChangedFile| {
        let mut lines = differing_lines(file);
        if paths::is_lockfile(&file.path) {
            let is_release = |line: &str| own_versions.iter().any(|version| line.contains(version));
            file.new_text.is_empty() || !lines.all(is_release)
        } else {
            let is_for_tools = |line: &&str| {
                [&file.old_text, &file.new_text].iter().any(|text| build_system(text).contains(*line))
            };
            lists_packages(&file.path, &evidence.suite.folder)
                && lines.filter(|it| !is_for_tools(it)).any(is_requirement)
                || pattern!(r"(^|/)patches/.*\.patch$|\.prisma$").is_match(&file.path)
        }
    };
    let file = files.iter().find(moves_packages).filter(|_| !evidence.suite.builds_dependencies)?;
    Some(format!("it ran with the installed packages, and {} changes which those are", file.path))
}

/// Those of the documentation are not the tests'.
fn lists_packages(path: &str, suite_folder: &str) -> bool {
    let of_docs = pattern!(r"(^|/)docs?(/|$)|requirements[-_./](docs?|lint)\w*\.");
    (paths::is_manifest(path) || pattern!(r"(^|/)requirements/.*\.(txt|in)$").is_match(path))
        && (!of_docs.is_match(path) || of_docs.is_match(suite_folder))
}

/// What builds a Python package is not installed with it.
fn build_system(manifest: &str) -> &str {
    let table = manifest.split_once("[build-system]").map_or("", |(_, rest)| rest);
    table.split("\n[").next().unwrap_or_default()
}

/// The lines that only one version has. A comma that comes with a neighbour does not count.
fn differing_lines(file: &ChangedFile) -> impl Iterator<Item = &str> {
    file.hunks.iter().flat_map(|hunk| {
        let [old, new] = [(&file.old_text, &hunk.old), (&file.new_text, &hunk.new)].map(|(text, range)| {
            lines_in(text, range)
                .into_iter()
                .map(|it| it.trim().trim_end_matches(','))
                .collect::<HashSet<_>>()
        });
        &old ^ &new
    })
}

fn is_requirement(line: &str) -> bool {
    let requirement = pattern!(concat!(
        r#"^"([@\w/.-]+)":\s*"([\^~<>=]*\d|npm:|git|latest)|^gem ["']([\w-]+)"#,
        r#"|(?:^|["'])([\w.-]+)(?:\[.*\])?\s*(?:[=~><]=\s*\d|[<>]\s*\d|= (?:\{ *version = )?"[\^~]|@ (?:git|http))"#
    ));
    let own = pattern!(r#"^"?(version|(requires-)?python(_requires)?|node)\b"#);
    requirement.is_match(line) && !own.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moves(files: &[(&str, &str, &str)]) -> bool {
        let mut evidence = Evidence::default();
        let file = |(path, old, new): &(&str, &str, &str)| crate::diff::text_file(path, Some(old), Some(new));
        evidence.change.files = files.iter().map(file).collect();
        doubt(&evidence).is_some()
    }

    #[test]
    fn only_requirements_count() {
        assert!(moves(&[("package.json", "\"zod\": \"^3.1.0\"\n", "\"zod\": \"^4.0.0\"\n")]));
        assert!(moves(&[(
            "pyproject.toml",
            "needs = [\"attrs[dev]>=21\"]\n",
            "needs = [\"attrs[dev]>=23\"]\n"
        )]));
        assert!(!moves(&[("package.json", "\"pad\": \"1.0.0\"\n", "\"pad\": \"1.0.0\",\n\"a\": \"b\"\n")]));
    }

    #[test]
    fn the_packages_of_the_docs_and_of_the_build_do_not() {
        let pinned = |path| moves(&[(path, "attrs==21\n", "attrs==23\n")]);
        assert!(pinned("requirements/tests.txt") && !pinned("docs/requirements.txt"));
        let manifest = |build, needed| {
            format!("[build-system]\nrequires = ['{build}>=3']\n[project]\nneeds = ['{needed}>=2']\n")
        };
        let moved = |build, needed| {
            moves(&[("pyproject.toml", &manifest("flit", "attrs"), &manifest(build, needed))])
        };
        assert!(moved("hatchling", "click") && !moved("hatchling", "attrs"));
    }

    #[test]
    fn a_lockfile_counts_unless_it_only_follows_a_release() {
        let (old, new) = ("\"version\": \"1.0.0\",\n", "\"version\": \"1.1.0\",\n");
        assert!(moves(&[("package-lock.json", old, new), ("a.js", "a\n", "b\n")]));
        assert!(!moves(&[("package-lock.json", old, new), ("package.json", old, new)]));
    }
}
