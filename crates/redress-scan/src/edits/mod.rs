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
mod test_code;
mod uses;
mod values;
mod waits;

use std::collections::BTreeSet;

pub use crate::declared::Declaration;
use crate::syntax_index::SyntaxIndex;
pub use awaits::add_awaits;
use bumpalo::Bump;
pub use definitions::{Respelling, respell};
pub use flow::{drop_step, insert_step, swap_steps};
pub use leaks::isolate;
pub use moves::{follow_move, lost_by_the_application};
pub use reach::reaches_an_edit;
use redress_core::patch::{Patch, Texts};
use redress_core::paths;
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
    /// The only files that may be edited.
    test_code: BTreeSet<String>,
}

/// A patch, and what it does in a few words.
#[derive(Clone, Debug)]
pub struct CandidateEdit {
    pub what: String,
    pub patch: Patch,
}

impl<'t> Draft<'t> {
    pub fn new(tree: &'t Tree) -> Self {
        Self { tree, edited: Texts::new(), originals: Texts::new(), test_code: BTreeSet::new() }
    }

    /// `None` for a file that is not UTF-8, since an edit could not keep its other bytes.
    pub fn text(&self, path: &str) -> Option<String> {
        self.edited.get(path).cloned().or_else(|| {
            let file = self.tree.root.join(path);
            let is_small = file.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SOURCE_BYTES);
            std::fs::read_to_string(Some(file).filter(|_| is_small)?).ok()
        })
    }

    /// Every edit is made here. `None` if the patch does not apply, or touches a file that is not proved to be test code.
    pub fn with(&self, patch: &Patch) -> Option<Self> {
        patch.paths().into_iter().all(|path| self.is_test_code(path)).then_some(())?;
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

    /// Opens to edits the test code behind the files that a runner collected tests in, or failed to load.
    pub fn prove_test_code(&mut self, loaded: &BTreeSet<String>) {
        let proved = with_deep_stack(|| test_code::prove(self, loaded));
        self.test_code.extend(proved.unwrap_or_default());
    }

    pub fn is_test_code(&self, path: &str) -> bool {
        self.test_code.contains(path)
    }

    /// The same proof, on another's texts.
    pub fn with_edits_of(&self, other: &Self) -> Self {
        Self { edited: other.edited.clone(), originals: other.originals.clone(), ..self.clone() }
    }

    /// Runs `work` where parsing is safe. Without room for that, there is no remedy.
    fn parsing<T: Send + Default>(&self, work: impl for<'a> FnOnce(&DraftParser<'a>) -> T + Send) -> T {
        with_deep_stack(|| work(&DraftParser { draft: self, arena: &Bump::new() })).unwrap_or_default()
    }
}

fn is_page_repository(path: &str) -> bool {
    paths::file_name(path) == "page-repository.json"
}

/// Opens a draft's files.
struct DraftParser<'a> {
    draft: &'a Draft<'a>,
    arena: &'a Bump,
}

impl<'a> DraftParser<'a> {
    fn read(&self, path: &str) -> Option<SyntaxIndex<'a>> {
        SyntaxIndex::parse(self.arena, path, &self.draft.text(path)?)
    }

    /// Only a file that may be edited.
    fn open(&self, path: &str) -> Option<SyntaxIndex<'a>> {
        self.read(path).filter(|_| self.draft.is_test_code(path))
    }
}
