//! The safety job: know which tests write, gate on it, and block the write anyway.

mod annotate;
mod arguments;
mod check;
mod clearance;
mod manifest;
mod run;
mod scan;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use arguments::Command;
pub use check::Document as CheckDocument;
pub use clearance::Clearance;
use redress_core::redact::{Material, Redactor};
use redress_run::git::Repository;
use redress_scan::{Hit, Scan, Tree};
pub use run::Document as RunDocument;
pub use scan::Document as ScanDocument;

use crate::commands::CommandOutcome;
use crate::secrets;
use crate::settings::{self, Safety};
use crate::workspace::take_turn;

/// The project that a command works on.
struct Workspace {
    /// Where the user is.
    folder: PathBuf,
    tree: Tree,
    settings: Safety,
    redactor: Redactor,
    /// Texts that were redacted already. Most hits share theirs.
    redacted: std::collections::HashMap<String, String>,
}

pub fn run(folder: &Path, command: Command) -> Result<CommandOutcome> {
    let _turn = match &command {
        Command::Run(it) if !it.dry_run => Some(take_turn(settings::root_of(folder), it.budget)?),
        _ => None,
    };
    let mut workspace = Workspace::open(folder)?;
    match command {
        Command::Scan(arguments) => scan::run(&mut workspace, &arguments),
        Command::Check(arguments) => check::run(&mut workspace, &arguments),
        Command::Run(arguments) => run::run(&mut workspace, &arguments),
        Command::Manifest(arguments::Manifest::Sync(arguments)) => {
            manifest::sync::run(&mut workspace, &arguments)
        }
        Command::Manifest(arguments::Manifest::Check(arguments)) => {
            manifest::check::run(&mut workspace, &arguments)
        }
    }
}

impl Workspace {
    /// The repository, or outside one the current folder.
    fn open(folder: &Path) -> Result<Self> {
        let root = settings::root_of(folder);
        let settings = Safety::resolve(folder, root)?;
        Ok(Self {
            folder: folder.to_owned(),
            tree: Tree::walk(root),
            settings,
            redactor: secrets::redactor(),
            redacted: Default::default(),
        })
    }

    /// With no places, the current folder.
    fn scan(&self, places: &[String]) -> Result<Scan> {
        let here = [".".to_owned()];
        Ok(redress_scan::scan(
            &self.tree,
            &self.folder,
            if places.is_empty() { &here } else { places },
            &self.settings.declared,
        )?)
    }

    fn repository(&self) -> Result<Repository> {
        Ok(Repository::discover(&self.folder)?)
    }

    /// For titles, addresses and commands from the code.
    fn redact(&mut self, text: &str) -> String {
        if !self.redacted.contains_key(text) {
            self.redacted.insert(text.to_owned(), self.redactor.redact(text, Material::TestName));
        }
        self.redacted[text].clone()
    }
}

fn chain(hit: &Hit) -> Vec<String> {
    hit.chain.iter().map(ToString::to_string).collect()
}

/// As `sends POST /orders (tests/api.ts:12)`.
fn describe(hit: &Hit) -> String {
    hit.chain.last().map_or(hit.what.clone(), |line| format!("{} ({line})", hit.what))
}
