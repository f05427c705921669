//! Edits that might repair a test, as patches. Whether one does is for a run to show.

mod awaits;
mod definitions;
mod flow;
mod leaks;
mod made_async;
mod moves;
mod python_leaks;
mod reach;
mod strength;
mod tags;
mod test_code;

mod values;
mod waits;

pub use awaits::add_awaits;
use bumpalo::Bump;
pub use definitions::{Respelling, respell};
pub use flow::{drop_step, insert_step, swap_steps};
pub use leaks::isolate;
pub use made_async::unawaited_by_the_application;
pub use moves::{follow_move, lost_by_the_application};
pub use reach::reaches_an_edit;
use redress_core::patch::Patch;

pub use strength::{SKIP, hollowing, weakening};
pub use tags::{declarations, set_flaky_tag};
pub use values::expect_instead;
pub use waits::{Wait, double_timeout, wait_for_condition};

pub use crate::project::declared::Declaration;
pub use crate::project::draft::Draft;
use crate::syntax::index::{Edit, SyntaxIndex};
use crate::syntax::with_deep_stack;

/// A patch, and what it does in a few words.
#[derive(Clone, Debug)]
pub struct CandidateEdit {
    pub what: String,
    pub patch: Patch,
}

impl CandidateEdit {
    fn of(ast: &SyntaxIndex<'_>, edits: Vec<Edit>, what: impl Into<String>) -> Option<Self> {
        Some(Self { what: what.into(), patch: ast.patch(edits)? })
    }
}

impl Draft<'_> {
    /// Runs `work` where parsing is safe. Without room for that, there is no edit.
    fn parsing<T: Send + Default>(&self, work: impl for<'a> FnOnce(&DraftParser<'a>) -> T + Send) -> T {
        with_deep_stack(|| work(&DraftParser { draft: self, arena: &Bump::new() })).unwrap_or_default()
    }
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
