//! Each test as a runner would name and run it, with the code that it takes in.

use std::collections::{BTreeSet, HashMap, HashSet};

use redress_core::code::declarers::{Declares, declares};
use redress_core::outcome::TestId;
use redress_core::paths::Language;

use super::Spot;
use crate::graph::test_profiles::{Level, TestProfile};
use crate::graph::{Graph, Id};
use crate::syntax::Node;

pub struct CollectedTest {
    pub id: TestId,
    /// The one that the runner finds it in.
    pub file: usize,
    pub function: Id,
    pub is_in_browser: bool,
    /// Its own code, and that of its helpers, hooks and page objects.
    pub code: Vec<Spot>,
    /// The names that this code uses.
    pub words: HashSet<String>,
}

/// A Python test runs once for each collected class that has or inherits it.
pub fn of<'g>(
    graph: &'g Graph<'_>,
    tests: impl Iterator<Item = &'g TestProfile>,
) -> impl Iterator<Item = CollectedTest> {
    let mut heirs = HashMap::<Id, BTreeSet<Id>>::new();
    for class in
        (0..graph.nodes.len()).filter(|id| graph.is_class(*id) && graph.is_test_file[graph.nodes[*id].file])
    {
        graph.lineage(class).into_iter().for_each(|base| _ = heirs.entry(base).or_default().insert(class));
    }
    let methods: HashSet<(Option<Id>, &str)> = graph.nodes.iter().map(|it| (it.outer, it.name)).collect();
    tests.flat_map(move |declared| {
        let function = declared.function;
        let (vertex, ast) = (&graph.nodes[function], &graph.asts[graph.nodes[function].file]);
        let Some(family) = vertex.outer.and_then(|class| heirs.get(&class)).filter(|_| ast.is_python())
        else {
            let separator = if ast.is_python() {
                "::"
            } else if ast.text.contains("vitest") {
                " > "
            } else {
                " › "
            };
            let id = format!("{} › {}", ast.path, declared.title).replace(" › ", separator);
            return vec![test(graph, declared, (id, vertex.file), &BTreeSet::new())];
        };
        let run_by = |class: &Id| {
            let (lineage, it) = (graph.lineage(*class), &graph.nodes[*class]);
            let is_collected = declares(Language::Python, it.name) == Some(Declares::Group)
                || lineage.iter().any(|base| {
                    graph
                        .source(*base)
                        .lines()
                        .any(|line| line.contains("class ") && line.contains("TestCase"))
                });
            let is_overridden = lineage
                .intersection(family)
                .any(|other| Some(*other) != vertex.outer && methods.contains(&(Some(*other), vertex.name)));
            let id = format!("{}::{}::{}", graph.asts[it.file].path, it.name, vertex.name);
            (is_collected && !is_overridden)
                .then(|| test(graph, declared, (id, it.file), &(family - &lineage)))
        };
        family.iter().filter_map(run_by).collect()
    })
}

/// The methods of `siblings` have the names that it calls, but are not the ones that run.
fn test(
    graph: &Graph<'_>,
    declared: &TestProfile,
    (id, file): (String, usize),
    siblings: &BTreeSet<Id>,
) -> CollectedTest {
    let function = declared.function;
    let is_run = |it: &Id| {
        // A page object's constructor spells out locators that this test may never use.
        let is_set_up = graph.is_class(*it) || crate::syntax::is_constructor(graph.nodes[*it].name);
        *it != function && !is_set_up && graph.outward(*it).all(|outer| !siblings.contains(&outer))
    };
    let spots = |id: Id| {
        let (file, at) = (graph.nodes[id].file, graph.nodes[id].at.unwrap_or_default());
        graph.asts[file].inside(at).map(move |at| (file, at))
    };
    let code: Vec<Spot> = [function]
        .into_iter()
        .chain(graph.helpers_of(function).into_iter().filter(is_run))
        .flat_map(spots)
        .collect();
    let word = |(file, at): &Spot| match graph.asts[*file][*at].node {
        Node::Name(name) | Node::Member(_, name) => Some(name.to_owned()),
        _ => None,
    };
    let is_in_browser = matches!(declared.level, Level::EndToEnd | Level::Visual | Level::Accessibility);
    CollectedTest {
        id: TestId(id),
        file,
        function,
        is_in_browser,
        words: code.iter().filter_map(word).collect(),
        code,
    }
}
