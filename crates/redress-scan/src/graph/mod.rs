//! Which function may call which, by name and import. No types are known, so it errs towards a call.

mod mounts;
pub mod routes;
pub mod test_profiles;

use std::collections::{BTreeSet, HashMap, HashSet};

use redress_core::change::Side;
use redress_core::pattern;
use redress_core::roles::{self, Strength};
use redress_core::words::split_with_numbers as words;

use crate::project::imports::Imports;
use crate::project::tree::Tree;
use crate::syntax::index::{At, SyntaxIndex, string};
use crate::syntax::{Node, STATIC};

/// A method with more namesakes than this is followed only into imported files.
const MAX_NAMESAKES: usize = 3;

pub type Id = usize;

/// A function, a class, or without a place the top level of a file.
#[derive(Default)]
pub struct Vertex<'a> {
    pub file: usize,
    pub at: Option<At>,
    pub name: &'a str,
    pub outer: Option<Id>,
    pub callees: Vec<Id>,
    callers: Vec<Id>,
    /// Tests' functions that request its URL.
    requesters: Vec<Id>,
}

pub struct Graph<'a> {
    pub asts: &'a [SyntaxIndex<'a>],
    pub is_test_file: Vec<bool>,
    pub nodes: Vec<Vertex<'a>>,
    /// For each node of each file, the vertex that it is in.
    owners: Vec<Vec<Id>>,
    named: HashMap<&'a str, Vec<Id>>,
    imported: Vec<HashSet<usize>>,
    /// The variables of each function, which hide functions of the same name.
    variables: HashSet<(Id, &'a str)>,
}

/// The name under which `cy` offers this function.
fn cypress_command<'a>(ast: &SyntaxIndex<'a>, at: At) -> Option<&'a str> {
    let Node::Call(callee, [name, ..]) = ast[ast.parent(at)?].node else { return None };
    string(name).filter(|_| ast.source(callee) == "Cypress.Commands.add")
}

/// Of a function or class, or of the variable or field that holds it.
pub fn name_of<'a>(ast: &SyntaxIndex<'a>, at: At) -> &'a str {
    let own = match ast[at].node {
        Node::Function(it) => cypress_command(ast, at).unwrap_or(it.name),
        Node::Class(it) => it.name,
        _ => "",
    };
    // `const remove = asyncHandler(async () => {})` names its callback.
    let given = ast.outward(at).skip(1).take(2).find_map(|holder| match ast[holder].node {
        Node::Bind(_, [target, _]) => Some(target.name()),
        Node::Keyword(name, _) if name != crate::syntax::BLOCK => Some(name),
        _ => None,
    });
    let is_local_callback =
        ast.parent(at).is_some_and(|it| ast.is_call(it) && ast.function_around(it).is_some());
    if own.is_empty() && !is_local_callback { given.unwrap_or_default() } else { own }
        .trim_start_matches(STATIC)
}

impl<'a> Graph<'a> {
    pub fn new(tree: &Tree, asts: &'a [SyntaxIndex<'a>]) -> Self {
        let is_test_file =
            asts.iter().map(|it| Strength::of(it.path, it.text) >= Strength::BrowserLibrary).collect();
        let (nodes, owners, named, variables) = Default::default();
        let mut graph =
            Self { asts, is_test_file, nodes, owners, named, variables, imported: imported(tree, asts) };
        asts.iter().enumerate().for_each(|(file, ast)| graph.add_vertices(file, ast));
        for (file, ast) in asts.iter().enumerate() {
            for at in ast.all() {
                let from = graph.owner(file, at);
                graph.meant_by(file, at).into_iter().for_each(|to| graph.connect(from, to));
            }
        }
        graph.connect_dependencies();
        graph.connect_overrides();
        graph
    }

    /// A call of a method may run any that overrides it.
    fn connect_overrides(&mut self) {
        let methods: HashMap<(Id, &str), Id> = self
            .nodes
            .iter()
            .zip(0..)
            .filter_map(|(it, id)| Some(((it.outer.filter(|outer| self.is_class(*outer))?, it.name), id)))
            .collect();
        let special_or_unnamed = pattern!(r"^(constructor|#fields|__\w+__)?$");
        let is_override = |(class, name): &(Id, &str)| {
            !self.is_test_file[self.nodes[*class].file] && !special_or_unnamed.is_match(name)
        };
        let mut edges = Vec::new();
        for ((class, name), method) in methods.iter().filter(|(key, _)| is_override(key)) {
            edges.extend(
                self.lineage(*class)
                    .iter()
                    .filter_map(|base| Some((*methods.get(&(*base, *name))?, *method))),
            );
        }
        edges.sort_unstable();
        edges.into_iter().for_each(|(from, to)| self.connect(from, to));
    }

    /// A class, and those that it inherits from.
    pub fn lineage(&self, class: Id) -> BTreeSet<Id> {
        closure(class, |it| self.bases_of(it).into_iter())
    }

    fn bases_of(&self, class: Id) -> Vec<Id> {
        let file = self.nodes[class].file;
        let Some(Node::Class(it)) = self.nodes[class].at.map(|at| self.asts[file][at].node) else {
            return Vec::new();
        };
        let is_known = |id: &Id| {
            self.is_class(*id) && (self.nodes[*id].file == file || self.imports(file, self.nodes[*id].file))
        };
        it.bases
            .iter()
            .filter_map(|base| self.named.get(base.name()))
            .flatten()
            .copied()
            .filter(is_known)
            .collect()
    }

    /// Directly, or through index files.
    pub fn imports(&self, file: usize, other: usize) -> bool {
        self.imported[file].contains(&other)
    }

    /// FastAPI names what runs before a handler in its annotations, which the tree does not hold.
    fn connect_dependencies(&mut self) {
        let python = self.asts.iter().filter(|ast| ast.is_python());
        let dependency_alias = pattern!(r"(?m)^(\w+)\s*=\s*Annotated\[.*Depends\((\w+)");
        let aliases = python.flat_map(|ast| dependency_alias.captures_iter(ast.text));
        let aliases: HashMap<&str, &str> =
            aliases.map(|found| found.extract()).map(|(_, [alias, name])| (alias, name)).collect();
        let dependency_or_type = pattern!(r"Depends\((\w+)|:\s*(\w+)");
        for id in 0..self.nodes.len() {
            let Some((signature, _)) =
                self.source(id).split_once(":\n").filter(|_| self.asts[self.nodes[id].file].is_python())
            else {
                continue;
            };
            for found in dependency_or_type.captures_iter(signature) {
                let name = found.get(1).map(|it| it.as_str()).or_else(|| aliases.get(&found[2]).copied());
                name.and_then(|name| self.named.get(name))
                    .cloned()
                    .into_iter()
                    .flatten()
                    .for_each(|to| self.connect(id, to));
            }
        }
    }

    fn add_vertices(&mut self, file: usize, ast: &SyntaxIndex<'a>) {
        let framework_class = pattern!(
            r"(View|ViewSet|Serializer|Schema|Form|Resource|Guard|Middleware|Permission|Command|Strategy)$"
        );
        let vertex = |at, name, outer| Vertex { file, at, name, outer, ..Vertex::default() };
        let (top, mut owners) = (self.nodes.len(), Vec::<Id>::new());
        self.nodes.push(vertex(None, "", None));
        let special_method = pattern!(r"^(constructor|#fields|__\w+__)$");
        for at in ast.all() {
            let outer = ast.parent(at).map_or(top, |parent| owners[parent]);
            if !matches!(ast[at].node, Node::Function(_) | Node::Class(_)) {
                if let Node::Bind(_, [target, value]) = ast[at].node
                    && let (Node::Name(name), false) = (
                        target.node,
                        outer == top && !ast.is_python()
                            || matches!(value.node, Node::Function(_) | Node::Class(_)),
                    )
                {
                    self.variables.insert((outer, name));
                }
                owners.push(outer);
                continue;
            }
            let (id, name) = (self.nodes.len(), name_of(ast, at));
            owners.push(id);
            self.nodes.push(vertex(Some(at), name, Some(outer)));
            self.named.entry(name).or_default().push(id);
            let runs_with_outer = match self.nodes[outer].at.map(|it| ast[it].node) {
                // A framework calls the methods of these itself.
                Some(Node::Class(class)) => {
                    let is_driven = |name: &str| framework_class.is_match(name);
                    special_method.is_match(name)
                        || !self.is_test_file[file]
                            && (is_driven(class.name) || class.bases.iter().any(|it| is_driven(it.name())))
                }
                other => other.is_some(),
            };
            if runs_with_outer {
                self.connect(outer, id);
            }
        }
        self.owners.push(owners);
    }

    /// The functions and classes that a name or a member may stand for.
    pub fn meant_by(&self, file: usize, at: At) -> Vec<Id> {
        let (ast, here) = (&self.asts[file], self.owner(file, at));
        let (name, owner) = match ast[at].node {
            Node::Name(name) if !self.variables.contains(&(here, name)) => (name, None),
            Node::Member(owner, name) => (name, Some(owner)),
            _ => return Vec::new(),
        };
        let is_defined_here = matches!(ast.parent(at).map(|it| ast[it].node), Some(Node::Bind(..)))
            && ast.parent(at) == Some(at - 1);
        let all = self
            .named
            .get(name)
            .filter(|_| !name.is_empty() && !is_defined_here)
            .map_or(&[][..], Vec::as_slice);
        let with = |is_wanted: &dyn Fn(&Vertex<'_>) -> bool| {
            let is_visible = |it: &Vertex<'_>| self.is_test_file[file] || !self.is_test_file[it.file];
            let found =
                all.iter().copied().filter(|id| is_visible(&self.nodes[*id]) && is_wanted(&self.nodes[*id]));
            Some(Vec::from_iter(found)).filter(|found| !found.is_empty())
        };
        let is_method = |it: &Vertex<'_>| it.outer.is_some_and(|outer| self.is_class(outer));
        let is_own =
            owner.is_none_or(|it| matches!(it.node, Node::This | Node::Super | Node::Name("self" | "cls")));
        let common_method = pattern!(concat!(
            r"^(get|set|add|post|put|patch|delete|update|create|save|find|filter|map|push|send|run|call",
            r"|open|close|read|write|load|parse|format|keys|values|items|json|text|status|count|next|all",
            r"|first)$"
        ));
        let is_common = owner.is_some() && common_method.is_match(name);
        let names_its_file = |it: &Vertex<'_>| {
            owner.is_some_and(|owner| {
                !owner.name().is_empty() && words(self.asts[it.file].path).contains(&words(owner.name()))
            })
        };
        let is_imported = |it: &Vertex<'_>| self.imported[file].contains(&it.file);
        let is_command =
            |it: &Vertex<'_>| it.at.is_some_and(|at| cypress_command(&self.asts[it.file], at).is_some());
        let is_member = owner.is_some();
        let is_in_tests = |it: &Vertex<'_>| self.is_test_file[it.file];
        let needs_no_import = |path: &str| roles::is_conftest(path) || path.ends_with(".rb");
        let fits =
            |it: &Vertex<'_>| if is_member { is_method(it) || !ast.is_python() } else { !is_method(it) };
        let is_hidden = || {
            !is_member && self.outward(here).last().is_some_and(|top| self.variables.contains(&(top, name)))
        };
        let is_rare = all.len() <= MAX_NAMESAKES;
        let likeliest_first: [&dyn Fn(&Vertex<'_>) -> bool; 7] = [
            &|it| !is_member && it.outer == Some(here),
            &|it| it.file == file && is_own && is_method(it) == is_member,
            &|it| is_member && is_command(it),
            // A fixture hands a test its page object, with no import.
            &|it| (is_imported(it) || is_in_tests(it) && is_method(it)) && names_its_file(it),
            &|it| (is_imported(it) && !is_hidden() || it.file == file) && !is_common && fits(it),
            &|it| !is_member && is_in_tests(it) && needs_no_import(self.asts[it.file].path),
            &|it| is_member && !is_common && is_method(it) && (is_rare || is_own && is_in_tests(it)),
        ];
        likeliest_first.into_iter().find_map(with).unwrap_or_default()
    }

    pub fn is_class(&self, id: Id) -> bool {
        self.nodes[id].at.is_some_and(|at| matches!(self.asts[self.nodes[id].file][at].node, Node::Class(_)))
    }

    pub fn connect(&mut self, from: Id, to: Id) {
        if from != to && self.nodes[from].callees.last() != Some(&to) {
            self.nodes[from].callees.push(to);
            self.nodes[to].callers.push(from);
        }
    }

    pub fn connect_by_request(&mut self, from: Id, to: Id) {
        self.nodes[to].requesters.push(from);
    }

    /// The files of one side, with their positions.
    pub fn files(&self, side: Side) -> impl Iterator<Item = (usize, &'a SyntaxIndex<'a>)> {
        self.asts.iter().enumerate().filter(move |(file, _)| self.is_test_file[*file] == (side == Side::Test))
    }

    pub fn owner(&self, file: usize, at: At) -> Id {
        self.owners[file][at]
    }

    /// The vertex, then those that it is written in.
    pub fn outward(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |id| self.nodes[*id].outer)
    }

    /// `Orders.refund`. A nested function goes by the outermost one.
    pub fn title(&self, id: Id) -> Option<String> {
        let mut names: Vec<Id> = self.outward(id).filter(|it| !self.nodes[*it].name.is_empty()).collect();
        names.reverse();
        let end = names.iter().position(|it| !self.is_class(*it)).map_or(names.len(), |at| at + 1);
        Some(names[..end].iter().map(|it| self.nodes[*it].name).collect::<Vec<_>>().join("."))
            .filter(|title| !title.is_empty())
    }

    /// Itself included.
    pub fn callers_of(&self, id: Id, follows_requests: bool) -> BTreeSet<Id> {
        closure(id, |id| {
            self.nodes[id]
                .callers
                .iter()
                .chain(self.nodes[id].requesters.iter().filter(move |_| follows_requests))
                .copied()
        })
    }

    /// Everything that may run some function of a file.
    pub fn users_of(&self, file: usize) -> BTreeSet<Id> {
        let own = || (0..self.nodes.len()).filter(|id| self.nodes[*id].file == file);
        let callers = |id: Id| self.nodes[id].callers.iter().chain(&self.nodes[id].requesters).copied();
        closure_of(own().collect(), callers)
    }

    /// The test's own function, and the suite's helpers that it uses.
    pub fn helpers_of(&self, id: Id) -> BTreeSet<Id> {
        closure(id, |id| {
            self.nodes[id].callees.iter().copied().filter(|it| self.is_test_file[self.nodes[*it].file])
        })
    }

    pub fn source(&self, id: Id) -> &'a str {
        let ast = &self.asts[self.nodes[id].file];
        self.nodes[id].at.map_or("", |at| ast.code(at))
    }
}

fn closure<I: Iterator<Item = Id>>(start: Id, next: impl Fn(Id) -> I) -> BTreeSet<Id> {
    closure_of(vec![start], next)
}

fn closure_of<I: Iterator<Item = Id>>(mut waiting: Vec<Id>, next: impl Fn(Id) -> I) -> BTreeSet<Id> {
    let mut seen = BTreeSet::from_iter(waiting.clone());
    while let Some(id) = waiting.pop() {
        waiting.extend(next(id).filter(|it| seen.insert(*it)));
    }
    seen
}

/// For each file, those that it imports, also through index files.
fn imported(tree: &Tree, asts: &[SyntaxIndex<'_>]) -> Vec<HashSet<usize>> {
    let (imports, positions) =
        (Imports::new(tree), asts.iter().map(|it| it.path).zip(0..).collect::<HashMap<_, usize>>());
    let direct = |ast: &SyntaxIndex<'_>| {
        imports.files_of(ast.path, ast.text).filter_map(|it| positions.get(it.as_str()).copied()).collect()
    };
    let direct: Vec<Vec<usize>> = asts.iter().map(direct).collect();
    let is_index = |file: usize| pattern!(r"(^|/)(index\.\w+|__init__\.py)$").is_match(asts[file].path);
    let through = |file: usize| {
        closure(file, |it| direct[it].iter().copied().filter(move |_| it == file || is_index(it)))
            .into_iter()
            .filter(|it| *it != file)
            .collect()
    };
    (0..asts.len()).map(through).collect()
}
