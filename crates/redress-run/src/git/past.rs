//! The commits before the base: which there are, what each did, and their files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use redress_core::change::{Hunk, lines_in};
use redress_core::machine::{Commit, PastHunk};
use redress_core::redact::{Material, Redactor};
use redress_core::text::clip;
use redress_core::{diff, paths};

use super::Repository;
use crate::{At, Result, text_of};

const MAX_FILES: usize = 300;
const MAX_SHOWN_LINES: usize = 39;
const MAX_TEXT_BYTES: usize = 1 << 20;

impl Repository {
    /// From this commit back, and whether there are more.
    pub(crate) fn first_parents(&self, from: &str, most: usize) -> Result<(Vec<Commit>, bool)> {
        let log =
            self.text(&["log", "--first-parent", "--format=%H %P%x00%s", &format!("-{most}"), from, "--"])?;
        let commit = |line: &str| {
            let (ids, subject) = line.split_once('\0')?;
            let mut ids = ids.split_whitespace().map(str::to_owned);
            Some(Commit { id: ids.next()?, merged: ids.nth(1), subject: clip(subject, 200) })
        };
        let commits = Vec::from_iter(log.lines().filter_map(commit));
        let has_more =
            commits.len() == most || self.text(&["rev-parse", "--is-shallow-repository"])? == "true";
        Ok((commits, has_more))
    }

    /// When a file was last committed, and when first among the latest.
    pub(crate) fn dates_of(&self, path: &str) -> Vec<String> {
        let log =
            self.text(&["--literal-pathspecs", "log", "-20", "--format=%aI", "--", path]).unwrap_or_default();
        log.lines().next().into_iter().chain(log.lines().last()).map(str::to_owned).collect()
    }

    /// The lines of such files that match an extended regular expression.
    pub(crate) fn lines_matching(&self, pattern: &str, sources: &[&str]) -> String {
        let search = self.job([
            "grep",
            "-hIE",
            "--no-color",
            "--no-recurse-submodules",
            "--untracked",
            "-e",
            pattern,
            "--",
        ]);
        String::from_utf8_lossy(&self.bytes(search.args(sources), "grep").unwrap_or_default()).into_owned()
    }

    /// Writes the commit's version of each file that the working tree has otherwise, and returns those. Some it lacks.
    pub(crate) fn write_out(&self, commit: &str, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut changed = self.changed_paths(commit)?;
        changed.retain(|it| !self.root.join(it).join(".git").exists());
        if !folder.exists() {
            std::fs::create_dir_all(folder).at("create", folder)?;
            self.check_out(commit, &BTreeSet::from_iter(&changed), folder, &folder.with_extension("index"))?;
        }
        Ok(changed)
    }

    pub(crate) fn hunks_between(
        &self,
        old: &str,
        new: &str,
        redactor: &mut Redactor,
    ) -> Result<Vec<PastHunk>> {
        let changed =
            self.paths(&["diff", "-z", "--name-only", "--no-renames", "--no-ext-diff", old, new, "--"])?;
        let mut found = Vec::new();
        for path in changed.iter().filter_map(|it| it.to_str()).filter(|_| changed.len() <= MAX_FILES) {
            let sides = [old, new].map(|it| self.file_at(it, Path::new(path)));
            let is_opaque = |bytes: &Vec<u8>| {
                bytes.contains(&0) || bytes.len() > MAX_TEXT_BYTES || paths::holds_credentials(path)
            };
            let [before, after] =
                sides.each_ref().map(|it| it.as_ref().map(|it| String::from_utf8_lossy(it)));
            let file = match sides.iter().flatten().any(is_opaque) {
                true => diff::opaque_file(path, before.is_some(), after.is_some()),
                false => diff::text_file(path, before.as_deref(), after.as_deref()),
            };
            let today = text_of(self.root.join(path));
            let [then, today] = [&file.new_text, &today].map(|it| Vec::from_iter(it.lines()));
            let since = diff::differences(&then, &today);
            let [old_text, new_text] =
                [&file.old_text, &file.new_text].map(|it| redactor.redact(it, Material::Source));
            let shown = |text: &str, lines| {
                Vec::from_iter(
                    lines_in(text, lines).into_iter().take(MAX_SHOWN_LINES).map(|it| clip(it, 400)),
                )
            };
            let line_now = |hunk: &Hunk| {
                let is_edited = since.iter().any(|it| it.0.start < hunk.new.end && hunk.new.start < it.0.end);
                let earlier = since.iter().rfind(|it| it.0.end <= hunk.new.start);
                let line = earlier.map_or(hunk.new.start, |it| hunk.new.start - it.0.end + it.1.end) + 1;
                (!is_edited && !today.is_empty()).then(|| line.min(today.len()))
            };
            found.extend(file.hunks.iter().map(|it| PastHunk {
                old: shown(&old_text, &it.old),
                new: shown(&new_text, &it.new),
                line_now: line_now(it),
                hunk: it.clone(),
            }));
        }
        Ok(found)
    }
}
