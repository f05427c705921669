//! The safety job: know which tests write, gate on it, and block the write anyway.

mod annotate;
pub mod arguments;
pub mod check;
pub mod manifest;
pub mod observe;
pub mod run;
pub mod scan;

use std::path::{Path, PathBuf};

use anyhow::Result;
use redress_core::redact::{Material, Redactor};
use redress_run::git::Repository;
use redress_scan::{Hit, Scan, Tree};

use crate::clearance::{self, describe};
use crate::environment;
use crate::output::CommandOutcome;
use crate::secrets;
use crate::settings::Safety;

/// The project that a command works on.
pub struct Project {
    /// Where the user is.
    folder: PathBuf,
    tree: Tree,
    settings: Safety,
    redactor: Redactor,
    /// Texts that were redacted already. Most hits share theirs.
    redacted: std::collections::HashMap<String, String>,
}

impl Project {
    /// The repository, or outside one the current folder.
    pub fn open(folder: &Path) -> Result<Self> {
        let root = environment::root_of(folder);
        let settings = Safety::resolve(folder, root)?;
        Ok(Self {
            folder: folder.to_owned(),
            tree: Tree::walk(root),
            settings,
            redactor: secrets::redactor(),
            redacted: Default::default(),
        })
    }

    /// For the files that were needed, and could not be read.
    pub fn warnings(&self) -> Vec<String> {
        self.tree.warnings()
    }

    /// With no places, the current folder.
    fn scan(&self, places: &[String]) -> Result<Scan> {
        let here = [".".to_owned()];
        clearance::scan(
            &self.tree,
            &self.folder,
            if places.is_empty() { &here } else { places },
            &self.settings.declared,
        )
    }

    fn repository(&self) -> Result<Repository> {
        Ok(Repository::discover(&self.folder)?)
    }

    /// For titles, addresses and commands from the code.
    fn redact(&mut self, text: &str) -> String {
        if let Some(known) = self.redacted.get(text) {
            return known.clone();
        }
        let redacted = self.redactor.redact(text, Material::TestName);
        self.redacted.insert(text.to_owned(), redacted.clone());
        redacted
    }
}

fn chain(hit: &Hit) -> Vec<String> {
    hit.chain.iter().map(ToString::to_string).collect()
}
