//! Foretells from a change and the code which tests will fail.

mod literals;
mod names;
mod runs;

use std::collections::{BTreeSet, HashSet};

use bumpalo::Bump;
use redress_core::change::{Change, ChangedFile, Side, Status};
use redress_core::outcome::{Location, TestId};
use redress_core::paths::{self, Language};
use redress_core::prediction::{PredictedBreak, Prediction};
use redress_core::roles;
use runs::CollectedTest;

use crate::error::Error;
use crate::graph::{Graph, routes, test_profiles};
use crate::project::draft::Draft;
use crate::project::imports::Imports;
use crate::project::tree::Tree;
use crate::syntax::index::{Spot, SyntaxIndex};
use crate::syntax::with_deep_stack;

/// The project as the change leaves it.
struct ChangedProject<'s, 'a> {
    change: &'s Change,
    draft: &'s Draft<'s>,
    arena: &'a Bump,
    graph: &'s Graph<'a>,
}

/// Why a test will fail, where, and through which changed line.
type Sign = (PredictedBreak, Spot, Option<Location>);

pub fn predict(tree: &Tree, change: &Change) -> Result<Vec<Prediction>, Error> {
    with_deep_stack(|| {
        let (arena, draft) = (Bump::new(), Draft::new(tree));
        let asts: Vec<SyntaxIndex<'_>> = tree
            .under("")
            .filter(|path| is_code(path))
            .filter_map(|path| SyntaxIndex::parse(&arena, path, &draft.text(path)?))
            .collect();
        let mut graph = Graph::new(tree, &asts);
        let entries = routes::find(&graph, tree);
        let tests = test_profiles::find(&mut graph, &entries);
        let project = ChangedProject { change, draft: &draft, arena: &arena, graph: &graph };
        let (names, literals) = (names::LostNames::of(&project), literals::LostLiterals::of(&project));
        let mut predictions = project.unparsable();
        let files: BTreeSet<usize> = tests.iter().map(|it| graph.nodes[it.function].file).collect();
        for file in files {
            let sign = names.keeping_from_loading(file);
            predictions.extend(sign.map(|sign| project.prediction(TestId(asts[file].path.to_owned()), sign)));
        }
        let unloaded: HashSet<String> = predictions.iter().map(|it| it.test.0.clone()).collect();
        for test in runs::of(&graph, tests.iter().filter(|it| !it.is_skipped))
            .filter(|it| !unloaded.contains(asts[it.file].path))
        {
            let sign = names.used_by(&test).or_else(|| literals.expected_by(&test));
            predictions.extend(sign.map(|sign| project.prediction(test.id, sign)));
        }
        predictions
    })
}

fn is_code(path: &str) -> bool {
    matches!(paths::language(path), Language::Python | Language::JavaScript) && !path.contains(".min.")
}

/// Where a line of the base's file is, or was, in the changed one.
fn place_of(file: &ChangedFile, old_line: usize, change: &Change) -> Location {
    let holds = |hunk: &redress_core::change::Hunk| hunk.old.contains(&(old_line - 1));
    let pieces =
        file.hunks.iter().filter(|it| holds(it)).flat_map(|it| redress_core::diff::pieces(change, it));
    Location { path: file.path.clone(), line: pieces.into_iter().find(holds).map_or(1, |it| it.span().0) }
}

impl ChangedProject<'_, '_> {
    fn position(&self, path: &str) -> Option<usize> {
        self.graph.asts.binary_search_by(|ast| ast.path.cmp(path)).ok()
    }

    fn application_files(&self) -> impl Iterator<Item = &ChangedFile> {
        let is_tests = |path: &str| self.position(path).is_some_and(|it| self.graph.is_test_file[it]);
        self.change
            .files
            .iter()
            .filter(move |file| roles::side(&file.path) == Side::Application && !is_tests(&file.path))
    }

    fn prediction(&self, test: TestId, (breakage, (file, at), source): Sign) -> Prediction {
        let ast = &self.graph.asts[file];
        Prediction { test, at: ast.location(at), breakage, source }
    }

    /// Test files that no longer parse, or import a file that does not.
    fn unparsable(&self) -> Vec<Prediction> {
        let parses = |path: &str, text: &str| crate::syntax::parse(&Bump::new(), path, text).is_ok();
        let is_broken = |file: &&ChangedFile| {
            // One that did not parse before has syntax that only we do not know.
            is_code(&file.path)
                && file.status != Status::Deleted
                && self.position(&file.path).is_none()
                && self.draft.text(&file.path).is_some()
                && parses(&file.path, &file.old_text)
        };
        let is_test = |path: &str| roles::Strength::of_path(path) == roles::Strength::DefaultName;
        let (imports, mut found) = (Imports::new(self.draft.tree), Vec::new());
        for file in self.change.files.iter().filter(is_broken) {
            let changed =
                Location { path: file.path.clone(), line: file.hunks.first().map_or(1, |it| it.span().0) };
            let foretell = |at: Location, source| Prediction {
                test: TestId(at.path.clone()),
                at,
                breakage: PredictedBreak::Syntax,
                source,
            };
            found.extend(is_test(&file.path).then(|| foretell(changed.clone(), None)));
            let imports_it =
                |ast: &&SyntaxIndex<'_>| imports.files_of(ast.path, ast.text).any(|it| it == file.path);
            let source = Some(changed).filter(|_| roles::side(&file.path) == Side::Application);
            let importers = self.graph.asts.iter().filter(|ast| is_test(ast.path)).filter(imports_it);
            found.extend(
                importers
                    .map(|ast| foretell(Location { path: ast.path.to_owned(), line: 1 }, source.clone())),
            );
        }
        found.sort_by(|a, b| a.test.cmp(&b.test));
        found.dedup_by(|a, b| a.test == b.test);
        found
    }
}
