//! The code that some lines lead to, by imports and by name.

use std::collections::{BTreeSet, HashMap, HashSet};

use redress_core::paths;

use super::{Draft, DraftParser, is_page_repository};
use crate::imports::{Imported, Imports, specifiers};
use crate::syntax::Node;
use crate::syntax_index::{At, SyntaxIndex, string};

const MAX_FILES: usize = 400;
const MAX_STEPS: usize = 4;

/// Some files, and all that they import.
pub struct Library<'a> {
    pub sheets: Vec<SyntaxIndex<'a>>,
    /// What each name is bound to, in any of them.
    bindings: HashMap<&'a str, Vec<Spot>>,
}

/// A sheet of a library, and a node of it.
pub type Spot = (usize, At);

/// Whether the tests of a file may run code that the draft has edited.
pub fn reaches_an_edit(draft: &Draft<'_>, path: &str) -> bool {
    let is_for_all = draft.edited.keys().any(|edited| paths::file_name(edited) == "conftest.py");
    is_for_all
        || draft.parsing(|desk| {
            Library::around(desk, [path]).sheets.iter().any(|it| draft.edited.contains_key(it.path))
        })
}

impl<'a> Library<'a> {
    pub fn around<'p>(desk: &DraftParser<'a>, paths: impl IntoIterator<Item = &'p str>) -> Self {
        let imports = Imports::new(desk.draft.tree);
        let mut waiting: Vec<String> = paths.into_iter().map(str::to_owned).collect();
        waiting.extend(desk.draft.tree.under("").filter(|path| is_page_repository(path)).map(str::to_owned));
        let (mut sheets, mut seen, mut next) = (Vec::new(), HashSet::new(), 0);
        while let Some(path) = waiting.get(next).cloned().filter(|_| sheets.len() < MAX_FILES) {
            next += 1;
            let Some(sheet) = seen.insert(path.clone()).then(|| desk.read(&path)).flatten() else { continue };
            let found =
                specifiers(&path, sheet.text).into_iter().map(|specifier| imports.resolve(&path, &specifier));
            waiting
                .extend(found.filter_map(|it| if let Imported::File(path) = it { Some(path) } else { None }));
            sheets.push(sheet);
        }
        let mut bindings: HashMap<&str, Vec<Spot>> = HashMap::new();
        for (index, sheet) in sheets.iter().enumerate() {
            for at in sheet.all() {
                names_of(sheet, at)
                    .into_iter()
                    .for_each(|name| bindings.entry(name).or_default().push((index, at)));
            }
        }
        Self { sheets, bindings }
    }

    pub fn position(&self, path: &str) -> Option<usize> {
        self.sheets.iter().position(|sheet| sheet.path == path)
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
                let sheet = &self.sheets[index];
                for at in
                    sheet.inside(start).filter(|at| *reached.entry((index, *at)).or_insert(steps) == steps)
                {
                    names.extend(match sheet[at].node {
                        // What a member is taken from holds all its other members too.
                        Node::Name(_) | Node::Member(..) if is_container(self, sheet, at) => None,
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

fn is_container(library: &Library<'_>, sheet: &SyntaxIndex<'_>, at: At) -> bool {
    let member = sheet.parent(at).map(|parent| sheet[parent].node);
    matches!(member, Some(Node::Member(_, name)) if !library.bound_to(name).is_empty())
}

fn names_of<'a>(sheet: &SyntaxIndex<'a>, at: At) -> Vec<&'a str> {
    match sheet[at].node {
        Node::Bind(_, [_, value]) if matches!(value.node, Node::Class(_)) => Vec::new(),
        Node::Bind(_, [target, _]) => vec![target.name().trim_start_matches(crate::syntax::STATIC)],
        Node::Keyword(name, _) if !is_argument(sheet, at) => vec![name],
        // An entry of a page repository goes by the name that it gives itself.
        Node::Record(fields) => {
            let named = fields.iter().filter_map(|it| {
                if let Node::Keyword("elementName", name) = it.node { string(name) } else { None }
            });
            named.collect()
        }
        _ => Vec::new(),
    }
}

/// A field of a locator's options, or of a function's parameters, defines nothing.
fn is_argument(sheet: &SyntaxIndex<'_>, field: At) -> bool {
    sheet.outward(field).nth(2).is_some_and(|holder| match sheet[holder].node {
        Node::Call(callee, _) => !matches!(callee.name(), "freeze" | "extend"),
        Node::Function(_) => true,
        _ => false,
    })
}
