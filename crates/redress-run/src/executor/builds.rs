//! Builds each version of the code, for a suite that tests build output.

use std::path::{Path, PathBuf};
use std::time::Instant;

use redress_core::experiment::Run;
use redress_core::outcome::Failure;
use redress_core::pattern;

use super::RunContext;
use crate::guard::Loader;
use crate::process::Job;
use crate::runners::{read_error, with_tools};
use crate::scratch::Scratch;
use crate::{Result, text_of};

/// Why a version of the code cannot be tested.
pub struct Obstacle {
    pub why: String,
    /// What the build printed, if it failed.
    pub failure: Option<Failure>,
}

pub struct Builds {
    /// Shell commands, and the folders to run them in.
    pub steps: Vec<(String, PathBuf)>,
    is_configured: bool,
    /// Output that was copied from the working tree, as a last resort.
    copied: Option<PathBuf>,
}

impl Builds {
    pub fn new(steps: Vec<(String, PathBuf)>) -> Self {
        Self { is_configured: !steps.is_empty(), steps, copied: None }
    }

    /// The settings or the project's test recipe name a build.
    pub fn is_declared(&self) -> bool {
        self.is_configured
    }

    pub fn is_active(&self) -> bool {
        !self.steps.is_empty()
    }

    pub fn take_on(&mut self, other: &Self) {
        if !self.is_active() {
            self.steps.clone_from(&other.steps);
        }
    }

    pub fn stale_output(&self) -> Option<String> {
        let folder = self.copied.as_ref()?.display();
        Some(format!(
            "the tests use {folder}, which was built from the working tree; set `prepare` in redress.toml"
        ))
    }

    /// The failures did not reproduce in the scratch tree. `false` when there is nothing left to try.
    pub fn try_harder(&mut self, scratch: &mut Scratch<'_>, control: &Run) -> Result<bool> {
        let errors =
            control.failures().flat_map(|it| &it.failure).map(|it| &it.message).chain(&control.cut_short);
        let blames_links =
            errors.into_iter().any(|it| pattern!(r"node_modules|(?i:sym(bolic )?link)").is_match(it));
        Ok(blames_links && scratch.copy_packages()? || self.supply_output(scratch)?)
    }

    /// Tries the packages' build scripts, then a copy of the ignored output.
    fn supply_output(&mut self, scratch: &mut Scratch<'_>) -> Result<bool> {
        if self.is_configured || self.copied.is_some() || scratch.withheld().is_empty() {
            return Ok(false);
        }
        if !self.is_active() {
            let has_script = |folder: &&Path| {
                let text = text_of(scratch.root().join(folder).join("package.json"));
                crate::recipes::package::manifest(&text)["scripts"]["build"].is_string()
            };
            let mut folders: Vec<&Path> =
                scratch.withheld().iter().filter_map(|output| output.parent()).collect();
            folders.dedup();
            // A monorepo's own script knows the order of its packages.
            let folders = if has_script(&Path::new("")) { vec![Path::new("")] } else { folders };
            let steps = folders
                .into_iter()
                .filter(has_script)
                .map(|folder| ("npm run build".to_owned(), folder.to_owned()));
            self.steps = steps.collect();
            if self.is_active() {
                return Ok(true);
            }
        }
        self.steps.clear();
        self.copied = scratch.withheld().first().cloned();
        scratch.admit_withheld()?;
        Ok(true)
    }

    pub fn build(&self, guard: &Loader, context: &mut RunContext<'_>) -> Result<Option<Obstacle>> {
        let root = &guard.terms.root;
        for (command, folder) in &self.steps {
            let home = root.join(folder);
            let job = Job::new("sh", &home, context.deadline.saturating_duration_since(Instant::now()));
            let finished =
                guard.load_into(with_tools(job.args(["-c", command]), &home)).watch(&mut |_| {
                    (context.progress)(0);
                    false
                })?;
            if !finished.succeeded() {
                let failure = Some(read_error(&finished.last_words(), root, &home));
                return Ok(Some(Obstacle { why: format!("`{command}` {}", finished.describe()), failure }));
            }
        }
        Ok(None)
    }
}
