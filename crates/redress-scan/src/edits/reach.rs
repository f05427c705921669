//! The code that some lines lead to, by imports and by name.

use std::collections::{BTreeSet, HashMap, HashSet};

use redress_core::outcome::Location;
use redress_core::roles::{is_conftest, is_page_repository};

use super::{Draft, DraftParser};
use crate::project::imports::Imports;
use crate::syntax::Node;
use crate::syntax::index::{At, Spot, SyntaxIndex, string};

const MAX_FILES: usize = 400;
const MAX_STEPS: usize = 4;

/// Some files, and all that they import.
pub struct Library<'a> {
    pub asts: Vec<SyntaxIndex<'a>>,
    /// What each name is bound to, in any of them.
    bindings: HashMap<&'a str, Vec<Spot>>,
}

/// Whether the tests of a file may run code that the draft has edited.
pub fn reaches_an_edit(draft: &Draft<'_>, path: &str) -> bool {
    let is_for_all = draft.edited.keys().any(|edited| is_conftest(edited));
    is_for_all
        || draft.parsing(|parser| {
            Library::around(parser, [path]).asts.iter().any(|it| draft.edited.contains_key(it.path))
        })
}

impl<'a> Library<'a> {
    pub fn around<'p>(parser: &DraftParser<'a>, paths: impl IntoIterator<Item = &'p str>) -> Self {
        let imports = Imports::new(parser.draft.tree);
        let mut waiting: Vec<String> = paths.into_iter().map(str::to_owned).collect();
        waiting
            .extend(parser.draft.tree.under("").filter(|path| is_page_repository(path)).map(str::to_owned));
        let (mut asts, mut seen, mut next) = (Vec::new(), HashSet::new(), 0);
        while let Some(path) = waiting.get(next).cloned().filter(|_| asts.len() < MAX_FILES) {
            next += 1;
            let Some(ast) = seen.insert(path.clone()).then(|| parser.read(&path)).flatten() else { continue };
            waiting.extend(imports.files_of(&path, ast.text));
            asts.push(ast);
        }
        let mut bindings: HashMap<&str, Vec<Spot>> = HashMap::new();
        for (index, ast) in asts.iter().enumerate() {
            for at in ast.all() {
                names_of(ast, at)
                    .into_iter()
                    .for_each(|name| bindings.entry(name).or_default().push((index, at)));
            }
        }
        Self { asts, bindings }
    }

    pub fn statement_at(&self, place: &Location) -> Option<Spot> {
        let index = self.asts.iter().position(|ast| ast.path == place.path)?;
        Some((index, self.asts[index].statement_on(place.line)?))
    }

    pub fn bound_to(&self, name: &str) -> &[Spot] {
        self.bindings.get(name).map_or(&[], Vec::as_slice)
    }

    /// Each node that the starts lead to, and through how many names.
    pub fn reached_from(&self, starts: Vec<Spot>) -> HashMap<Spot, usize> {
        let (mut reached, mut front) = (HashMap::new(), starts);
        for steps in 0..=MAX_STEPS {
            let mut names = BTreeSet::new();
            for (index, start) in std::mem::take(&mut front) {
                let ast = &self.asts[index];
                for at in
                    ast.inside(start).filter(|at| *reached.entry((index, *at)).or_insert(steps) == steps)
                {
                    names.extend(match ast[at].node {
                        // What a member is taken from holds all its other members too.
                        Node::Name(_) | Node::Member(..) if is_container(self, ast, at) => None,
                        Node::Name(name) | Node::Member(_, name) | Node::Text(name) => Some(name),
                        _ => None,
                    });
                }
            }
            let bound = names.into_iter().flat_map(|name| self.bound_to(name));
            front.extend(bound.filter(|spot| !reached.contains_key(spot)));
        }
        reached
    }
}

fn is_container(library: &Library<'_>, ast: &SyntaxIndex<'_>, at: At) -> bool {
    let member = ast.parent(at).map(|parent| ast[parent].node);
    matches!(member, Some(Node::Member(_, name)) if !library.bound_to(name).is_empty())
}

fn names_of<'a>(ast: &SyntaxIndex<'a>, at: At) -> Vec<&'a str> {
    match ast[at].node {
        Node::Bind(_, [_, value]) if matches!(value.node, Node::Class(_)) => Vec::new(),
        Node::Bind(_, [target, _]) => vec![target.name().trim_start_matches(crate::syntax::STATIC)],
        Node::Keyword(name, _) if !is_argument(ast, at) => vec![name],
        // An entry of a page repository goes by the name that it gives itself.
        Node::Record(_) => ast[at].field("elementName").and_then(string).into_iter().collect(),
        _ => Vec::new(),
    }
}

/// A field of a locator's options, or of a function's parameters, defines nothing.
fn is_argument(ast: &SyntaxIndex<'_>, field: At) -> bool {
    ast.outward(field).nth(2).is_some_and(|holder| match ast[holder].node {
        Node::Call(callee, _) => !matches!(callee.name(), "freeze" | "extend"),
        Node::Function(_) => true,
        _ => false,
    })
}
