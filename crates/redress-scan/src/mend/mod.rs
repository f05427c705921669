//! Edits that might repair a test, as patches. Whether one does is for a run to show.

mod awaits;
mod definitions;
mod flow;
mod leaks;
mod moves;
mod python_leaks;
mod reach;
mod strength;
mod tags;
mod values;
mod waits;

use std::collections::BTreeSet;

pub use crate::declared::Declaration;
use crate::sheet::Sheet;
pub use awaits::add_awaits;
use bumpalo::Bump;
pub use definitions::{Respelling, respell};
pub use flow::{drop_step, insert_step, swap_steps};
pub use leaks::isolate;
pub use moves::follow_move;
pub use reach::reaches_an_edit;
use redress_core::change::Side;
use redress_core::patch::{Patch, Texts};
use redress_core::{paths, pattern};
pub use strength::{SKIP, hollowing, weakening};
pub use tags::{declarations, set_flaky_tag};
pub use values::expect_instead;
pub use waits::{Wait, double_timeout, wait_for_condition};

use crate::source::MAX_SOURCE_BYTES;
use crate::{Tree, with_deep_stack};

/// The project's files, with edits that are not on disk.
#[derive(Clone)]
pub struct Draft<'t> {
    pub tree: &'t Tree,
    pub edited: Texts,
    /// The edited files, as they were on disk when first edited.
    pub originals: Texts,
    /// The files that hold tests, whatever their names.
    pub test_files: BTreeSet<String>,
}

/// A patch, and what it does in a few words.
#[derive(Clone, Debug)]
pub struct Remedy {
    pub what: String,
    pub patch: Patch,
}

impl<'t> Draft<'t> {
    pub fn new(tree: &'t Tree) -> Self {
        Self { tree, edited: Texts::new(), originals: Texts::new(), test_files: BTreeSet::new() }
    }

    /// `None` for a file that is not UTF-8, since an edit could not keep its other bytes.
    pub fn text(&self, path: &str) -> Option<String> {
        self.edited.get(path).cloned().or_else(|| {
            let file = self.tree.root.join(path);
            let is_small = file.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SOURCE_BYTES);
            std::fs::read_to_string(Some(file).filter(|_| is_small)?).ok()
        })
    }

    /// `None` if the patch does not apply.
    pub fn with(&self, patch: &Patch) -> Option<Self> {
        let mut draft = self.clone();
        for path in patch.paths().into_iter().filter(|path| !self.edited.contains_key(*path)) {
            let text = self.text(path)?;
            draft.originals.insert(path.to_owned(), text.clone());
            draft.edited.insert(path.to_owned(), text);
        }
        let read = draft.edited.clone();
        draft.edited.extend(patch.apply(&|path| read.get(path).cloned())?);
        Some(draft)
    }

    /// Whether a file belongs to the suite, and so may be edited. Page objects often live outside the tests' folder.
    pub fn is_suite_file(&self, path: &str) -> bool {
        if paths::side(path) == Side::Test || self.test_files.contains(path) || is_page_repository(path) {
            return !pattern!(r"(^|/)(jest|vitest|playwright)\.config\.").is_match(path);
        }
        let has_support_name = pattern!(
            r"(?i)page|locator|selector|fixture|support|helper|\bpoms?\b|screen|constant|playwright"
        )
        .is_match(path);
        let drives_browser = |path: &str| {
            self.text(path).is_some_and(|text| {
                pattern!(
                    r"@playwright/test|\.(locator|getBy(Role|Text|Label|Placeholder|AltText|Title|TestId))\("
                )
                .is_match(&text)
            })
        };
        let is_of_suite = |other: &&str| {
            paths::side(other) == Side::Test || self.test_files.contains(*other) || drives_browser(other)
        };
        let serves_only_the_suite = || {
            let importers = reach::importers(self, path);
            importers.iter().all(is_of_suite) && importers.iter().any(|other| drives_browser(other))
        };
        drives_browser(path) || has_support_name && serves_only_the_suite()
    }

    /// Runs `work` where parsing is safe. Without room for that, there is no remedy.
    fn parsing<T: Send + Default>(&self, work: impl for<'a> FnOnce(&Desk<'a>) -> T + Send) -> T {
        with_deep_stack(|| work(&Desk { draft: self, arena: &Bump::new() })).unwrap_or_default()
    }
}

fn is_page_repository(path: &str) -> bool {
    paths::file_name(path) == "page-repository.json"
}

/// Opens a draft's files.
struct Desk<'a> {
    draft: &'a Draft<'a>,
    arena: &'a Bump,
}

impl<'a> Desk<'a> {
    fn read(&self, path: &str) -> Option<Sheet<'a>> {
        Sheet::parse(self.arena, path, &self.draft.text(path)?)
    }

    /// Only a file that may be edited.
    fn open(&self, path: &str) -> Option<Sheet<'a>> {
        self.read(path).filter(|_| self.draft.is_suite_file(path))
    }
}
