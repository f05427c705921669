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
use runs::Test;

use crate::audit::graph::Graph;
use crate::audit::{routes, tests};
use crate::edits::Draft;
use crate::imports::{Imported, Imports, specifiers};
use crate::syntax_index::{At, SyntaxIndex};
use crate::{Error, Tree, with_deep_stack};

/// The project as the change leaves it.
struct Scene<'s, 'a> {
    change: &'s Change,
    draft: &'s Draft<'s>,
    arena: &'a Bump,
    graph: &'s Graph<'a>,
}

/// A node of one of the graph's files.
type Spot = (usize, At);

/// Why a test will fail, where, and through which changed line.
type Sign = (PredictedBreak, Spot, Option<Location>);

pub fn predict(tree: &Tree, change: &Change) -> Result<Vec<Prediction>, Error> {
    with_deep_stack(|| {
        let (arena, draft) = (Bump::new(), Draft::new(tree));
        let sheets: Vec<SyntaxIndex<'_>> = tree
            .under("")
            .filter(|path| is_code(path))
            .filter_map(|path| SyntaxIndex::parse(&arena, path, &draft.text(path)?))
            .collect();
        let mut graph = Graph::new(tree, &sheets);
        let (entries, handlers): (Vec<_>, Vec<_>) = routes::find(&graph).into_iter().unzip();
        let (found, functions) = tests::find(&mut graph, &entries, &handlers);
        let scene = Scene { change, draft: &draft, arena: &arena, graph: &graph };
        let (names, literals) = (names::Lost::in_scene(&scene), literals::Lost::in_scene(&scene));
        let mut predictions = scene.unparsable();
        let files: BTreeSet<usize> = functions.iter().map(|it| graph.nodes[*it].file).collect();
        for file in files {
            let sign = names.keeping_from_loading(file);
            predictions.extend(sign.map(|sign| scene.prediction(TestId(sheets[file].path.to_owned()), sign)));
        }
        let unloaded: HashSet<String> = predictions.iter().map(|it| it.test.0.clone()).collect();
        for test in runs::of(&graph, found.iter().zip(functions).filter(|(it, _)| !it.is_skipped))
            .filter(|it| !unloaded.contains(sheets[it.file].path))
        {
            let sign = names.used_by(&test).or_else(|| literals.expected_by(&test));
            predictions.extend(sign.map(|sign| scene.prediction(test.id, sign)));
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

impl Scene<'_, '_> {
    fn position(&self, path: &str) -> Option<usize> {
        self.graph.sheets.binary_search_by(|sheet| sheet.path.cmp(path)).ok()
    }

    fn application_files(&self) -> impl Iterator<Item = &ChangedFile> {
        let is_tests = |path: &str| self.position(path).is_some_and(|it| self.graph.is_test_file[it]);
        self.change
            .files
            .iter()
            .filter(move |file| paths::side(&file.path) == Side::Application && !is_tests(&file.path))
    }

    fn prediction(&self, test: TestId, (breakage, (file, at), source): Sign) -> Prediction {
        let sheet = &self.graph.sheets[file];
        Prediction {
            test,
            at: Location { path: sheet.path.to_owned(), line: sheet.line_of(at) },
            breakage,
            source,
        }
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
        let is_test = |path: &str| {
            redress_core::pattern!(r"(^|/)test_[^/]*\.py$|_test\.py$|\.(test|spec|cy)\.\w+$").is_match(path)
        };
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
            let imports_it = |sheet: &&SyntaxIndex<'_>| {
                specifiers(sheet.path, sheet.text)
                    .iter()
                    .any(|it| imports.resolve(sheet.path, it) == Imported::File(file.path.clone()))
            };
            let source = Some(changed).filter(|_| paths::side(&file.path) == Side::Application);
            let importers = self.graph.sheets.iter().filter(|sheet| is_test(sheet.path)).filter(imports_it);
            found
                .extend(importers.map(|sheet| {
                    foretell(Location { path: sheet.path.to_owned(), line: 1 }, source.clone())
                }));
        }
        found.sort_by(|a, b| a.test.cmp(&b.test));
        found.dedup_by(|a, b| a.test == b.test);
        found
    }
}
