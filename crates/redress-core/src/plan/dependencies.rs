//! Notices when the base ran with other dependencies than its own.
//!
//! Installed packages are shared with the working tree. If the change upgraded one, a failure
//! at the base may be the upgrade's doing, and must not pass for an old one.

use super::Case;
use crate::change::{ChangedFile, Side, lines_in};
use crate::evidence::Evidence;
use crate::outcome::Failure;
use crate::roles;
use crate::symptom::{self, Resource, Symptom};
use crate::text::contains_word;
use crate::{paths, pattern};

/// Why the failure at the base says nothing about the base.
pub fn doubt(evidence: &Evidence, case: &Case<'_>, at_base: &Failure) -> Option<String> {
    if evidence.suite.builds_dependencies {
        return None;
    }
    if let Symptom::Environment(lack) = symptom::diagnose(at_base, evidence)
        && lack.resource == Resource::Package
        && case.symptom != Symptom::Environment(lack.clone())
    {
        return Some(format!("there, {}", lack.describe().0));
    }
    let files = &evidence.change.files;
    let is_about_dependencies =
        |file: &ChangedFile| paths::is_manifest(&file.path) || paths::is_lockfile(&file.path);
    let is_prose = |file: &&ChangedFile| roles::side(&file.path) == Side::Docs;
    let moved: Vec<&str> =
        files.iter().filter(|file| paths::is_manifest(&file.path)).flat_map(moved_packages).collect();
    let is_only_an_upgrade = files.iter().filter(|file| !is_prose(file)).all(is_about_dependencies)
        && (!moved.is_empty() || files.iter().any(|file| paths::is_lockfile(&file.path)));
    if is_only_an_upgrade {
        return Some("the change moves dependencies, and the base ran with the installed ones".to_owned());
    }
    let sources = case.failure.frames.iter().map(|frame| &frame.path).chain([&case.result.path]);
    let lines = sources.filter_map(|path| evidence.source(path)).flat_map(str::lines);
    let imports: Vec<&str> =
        lines.filter(|line| pattern!(r"\b(import|require|from)\b").is_match(line)).collect();
    let is_used = |name: &&str| {
        let module = name.to_lowercase().replace('-', "_");
        [*name, module.as_str()].iter().any(|name| {
            case.failure.detail.contains(&format!("/{name}/"))
                || imports.iter().any(|line| contains_word(line, name))
        })
    };
    // Every test file imports its runner.
    let name = moved.into_iter().filter(|name| !name.contains(&evidence.suite.runner)).find(is_used)?;
    Some(format!("the change moves `{name}` to another version, and the base ran with the installed one"))
}

/// Packages whose version requirement the change replaced.
fn moved_packages(file: &ChangedFile) -> Vec<&str> {
    let requirement = pattern!(
        r#"^\s*"([@\w/.-]+)":\s*"[\^~<>=]*\d|^\s*["']?([\w.-]+)(?:\[.*\])?\s*(?:[=~><]=|[<>]|= "[\^~])\s*\d"#
    );
    let old_lines = file.hunks.iter().flat_map(|hunk| {
        let kept = lines_in(&file.new_text, &hunk.new);
        let bare = |line: &str| line.trim().trim_end_matches(',').to_owned();
        lines_in(&file.old_text, &hunk.old)
            .into_iter()
            .filter(move |old| !kept.iter().any(|new| bare(new) == bare(old)))
    });
    let names = old_lines
        .filter_map(|line| Some(requirement.captures(line)?.iter().skip(1).flatten().next()?.as_str()));
    names.filter(|name| !["version", "python", "node"].contains(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_requirements_count() {
        let old = "\"version\": \"1.0.0\",\n\"zod\": \"^3.1.0\"\n\"left-pad\": \"1.0.0\"\nattrs[dev]>=21\n";
        let new = "\"version\": \"1.1.0\",\n\"zod\": \"^4.0.0\"\n\"left-pad\": \"1.0.0\",\nattrs[dev]>=23\n";
        assert_eq!(
            moved_packages(&crate::diff::text_file("package.json", Some(old), Some(new))),
            ["zod", "attrs"]
        );
    }
}
