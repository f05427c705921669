//! What the guard stopped a run from doing, in words that say what would allow it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use redress_confine::Write;
use redress_core::pattern;
use redress_core::target::{Destination, Target, classify};
use redress_core::traffic::Level;

use crate::guard::{Action, Sent};

/// Something that a run was stopped from doing.
pub struct Refusal {
    /// What it was, and what would allow it.
    pub why: String,
    /// The runner's id of the test that did it.
    pub test: Option<String>,
    /// The same for refusals that are alike. `None` if it is never harmless.
    pub likeness: Option<String>,
    pub write: Option<Write>,
}

impl Refusal {
    pub fn of_request(sent: &Sent, level: Level) -> Option<Self> {
        // A remote name may lead to another address each time.
        let is_remote = sent.url.contains(':') && classify(&sent.url) != Target::Local;
        let likeness = if is_remote {
            format!("{:?} {}", sent.program, Destination::of_url(&sent.url).port)
        } else {
            sent.url.clone()
        };
        (sent.action == Action::Blocked).then(|| Self {
            why: sent.explain(),
            test: sent.test.clone(),
            likeness: (level == Level::Sealed).then_some(likeness),
            write: None,
        })
    }

    pub fn of_unguarded(what: &str) -> Self {
        let why = format!(
            "redress refused {what}, whose writes it cannot see. If it only reads, add `programs = [{what:?}]` under [safety.reads] in redress.toml"
        );
        Self { why, test: None, likeness: None, write: None }
    }

    pub fn of_write(write: Write, checkout: &Path) -> Self {
        let (path, folder) = (&write.path, write.path.parent().unwrap_or(&write.path));
        let is_database = write.is_update && may_be_sqlite(path);
        let is_broad = [
            Some(checkout.to_owned()),
            std::env::home_dir(),
            Some(std::env::temp_dir()),
            Some("/tmp".into()),
        ]
        .into_iter()
        .flatten()
        .any(|it| it.starts_with(folder));
        // A database needs its folder, for the journal.
        let place =
            [(folder, !is_broad), (path, path.exists() && !is_database)].into_iter().find(|(_, fits)| *fits);
        let advice = match place {
            Some((place, _)) => format!("If what {} holds may be lost, add `paths = [{place:?}]`", place.display()),
            None => "Have the tests keep it in the project, in $TMPDIR, or in a folder of its own that you add to `paths`".to_owned(),
        };
        let varying = pattern!(r"\d{3,}|[0-9a-f-]{8,}|/\.?tmp\w{6,}$");
        Self {
            why: format!(
                "redress blocked a write to {}. {advice} under [disposable] in redress.toml",
                path.display()
            ),
            test: None,
            // A database that cannot be written opens all the same, and fails only the code that then writes.
            likeness: (!is_database).then(|| varying.replace_all(&path.to_string_lossy(), "*").into_owned()),
            write: Some(write),
        }
    }
}

/// SQLite takes an empty file for an empty database.
fn may_be_sqlite(path: &Path) -> bool {
    const HEADER: &[u8] = b"SQLite format 3";
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(HEADER.len() as u64).read_to_end(&mut start)).is_err()
        || HEADER.starts_with(&start)
}
