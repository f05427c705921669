//! What an audit reads from the code: the lines that guard something, the tests that reach them, and tests that prove little.

mod checks;
mod middleware;
mod operations;
mod risk_kind;
pub mod rules;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::{Range, RangeInclusive};

use bumpalo::Bump;
use redress_core::change::Side;
use redress_core::outcome::Location;
use redress_core::paths::{self, Language};
use redress_core::text::{clip, one_line};
use redress_core::{pattern, roles};
pub use risk_kind::RiskKind;

use crate::error::Error;
pub use crate::graph::routes::Entry;
pub use crate::graph::test_profiles::{Level, TestProfile};
use crate::graph::{Graph, Id, routes, test_profiles};
use crate::project::draft::Draft;
use crate::project::tree::Tree;
use crate::syntax::index::{At, SyntaxIndex};
use crate::syntax::with_deep_stack;

#[derive(Default)]
pub struct Model {
    pub sites: Vec<RiskSite>,
    pub entries: Vec<Entry>,
    pub tests: Vec<TestProfile>,
    pub findings: Vec<rules::Finding>,
    /// Source files of the application that were read.
    pub files: usize,
    pub unparsed: Vec<String>,
    /// The application's files in languages that the audit cannot read.
    pub foreign: Vec<String>,
}

/// A line that enforces something, or does something that matters.
#[derive(Clone, Debug)]
pub struct RiskSite {
    pub kind: RiskKind,
    /// The line itself shows its kind. Otherwise only the names around it do.
    pub is_certain: bool,
    pub at: Location,
    pub function: String,
    pub function_lines: RangeInclusive<usize>,
    pub code: String,
    pub form: Form,
    pub invariant: String,
    pub mutants: Vec<Mutant>,
    /// Its function deletes files or starts commands, so it must not be run broken.
    pub is_hazardous: bool,
    pub is_in_transaction: bool,
    /// Positions among the model's entries.
    pub entries: Vec<usize>,
    pub reached_by: Vec<Reach>,
}

#[derive(Clone, Debug)]
pub struct Mutant {
    pub line: usize,
    pub what: String,
    pub bytes: Range<usize>,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Reach {
    /// A position among the model's tests.
    pub test: usize,
    /// It gets there by requesting a URL, and not by a call.
    pub is_by_request: bool,
    /// What the test replaces that the site's function uses, or the function itself.
    pub mocked: Option<String>,
    /// The function itself is replaced, so it does not run.
    pub is_replaced: bool,
}

/// How the code does what must hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form {
    /// A condition that refuses, with what the refusal says.
    Check(String),
    /// A decorator, middleware or dependency, which the framework applies.
    Declared,
    /// A query that keeps to one owner's records.
    QueryFilter,
    Other,
}

/// A site, before it is placed in the graph.
struct Found {
    at: At,
    kind: RiskKind,
    is_certain: bool,
    code: String,
    /// To follow the function's name.
    claim: String,
    form: Form,
    mutants: Vec<Mutant>,
}

/// Code for a sentence.
fn brief(code: &str) -> String {
    clip(&one_line(code).replace('`', "'").replace(" \\ ", " "), 110)
}

impl Found {
    /// The node as a whole, which only its names show to matter.
    fn new(ast: &SyntaxIndex<'_>, at: At, kind: RiskKind, claim: String, mutant: Option<Mutant>) -> Self {
        Self {
            at,
            kind,
            is_certain: false,
            code: ast.code(at).to_owned(),
            claim,
            form: Form::Other,
            mutants: Vec::from_iter(mutant),
        }
    }
}

impl Mutant {
    pub fn applied_to(&self, original: &str) -> String {
        [original.get(..self.bytes.start), Some(&self.text), original.get(self.bytes.end..)]
            .map(Option::unwrap_or_default)
            .concat()
    }

    fn skipping(ast: &SyntaxIndex<'_>, statement: At, what: &str) -> Self {
        Self::new(ast, ast.bytes(statement), if ast.is_python() { "pass" } else { "void 0" }, what)
    }

    fn new(ast: &SyntaxIndex<'_>, bytes: Range<usize>, text: &str, what: impl Into<String>) -> Self {
        Self { line: ast.line_at(bytes.start), what: what.into(), bytes, text: text.to_owned() }
    }
}

/// `scope` are the folders and files to report on, relative to the root. Tests are read wherever they are.
pub fn read(tree: &Tree, scope: &[String], rules: &[&rules::Rule]) -> Result<Model, Error> {
    read_draft(&Draft::new(tree), scope, rules)
}

/// The same, with edits that are not on disk.
pub fn read_draft(draft: &Draft<'_>, scope: &[String], rules: &[&rules::Rule]) -> Result<Model, Error> {
    with_deep_stack(|| {
        let (arena, tree, mut model) = (Bump::new(), draft.tree, Model::default());
        let inside = |path: &str| {
            scope.iter().find_map(|start| {
                std::path::Path::new(path).strip_prefix(start).ok()?.to_str().map(str::to_owned)
            })
        };
        // A package inside a package is the application's, whatever its name.
        let is_in_package = |path: &str| {
            !path.contains("vendor")
                && tree.files.contains(&paths::join(paths::folder_of(path), "__init__.py"))
        };
        let is_aside = |path: &str| {
            pattern!(concat!(
                r"(^|/)(examples?|docs?|scripts|bench(marks?)?|vendor|dist|build|static|public|generated",
                r"|\.\w+)/|\.(min|gen|d|config|stories)\.\w+$"
            ))
            .is_match(&inside(path).unwrap_or(path.to_owned()))
                && !(is_in_package(path) && is_in_package(paths::folder_of(path)))
        };
        let mut asts = Vec::new();
        for path in tree.under("").filter(|path| !is_aside(path)) {
            let is_read = match paths::language(path) {
                Language::JavaScript | Language::Python => true,
                Language::Ruby => roles::side(path) == Side::Test,
                _ => false,
            };
            match is_read.then(|| SyntaxIndex::parse(&arena, path, &draft.text(path)?)) {
                Some(Some(ast)) => asts.push(ast),
                Some(None) if inside(path).is_some() => model.unparsed.push(path.to_owned()),
                None if inside(path).is_some()
                    && paths::language(path) != Language::Other
                    && roles::side(path) == Side::Application =>
                {
                    model.foreign.push(path.to_owned())
                }
                _ => {}
            }
        }
        let mut graph = Graph::new(tree, &asts);
        model.entries = routes::find(&graph);
        model.tests = test_profiles::find(&mut graph, &model.entries);
        let mut reach = Reaches {
            graph: &graph,
            tests: model.tests.iter().map(|test| test.function).zip(0..).collect(),
            known: HashMap::new(),
        };
        for (file, ast) in graph.files(Side::Application).filter(|(_, ast)| inside(ast.path).is_some()) {
            model.files += 1;
            for found in sites_in(ast) {
                let site = reach.place(file, found, &model);
                model.sites.push(site);
            }
        }
        model.findings = rules::apply(rules, &graph, &model);
        model.findings.retain(|finding| inside(&finding.at.path).is_some());
        model
    })
}

fn sites_in(ast: &SyntaxIndex<'_>) -> Vec<Found> {
    // What a browser checks, a user can skip.
    let runs_in_browser = pattern!(concat!(
        r#"['"]use client['"]|from ['"](react|vue|svelte|@tanstack/react-\w+|@angular/core)['"]"#,
        r"|\b(document|window|localStorage)\.|return \(?\s*<[A-Za-z>]"
    ));
    let server_action = pattern!(r#"['"]use server['"]"#);
    let migration_folder = pattern!(r"(^|/)(migrations?|versions)/");
    if !ast.is_python() && runs_in_browser.is_match(ast.text) && !server_action.is_match(ast.text) {
        return Vec::new();
    } else if migration_folder.is_match(ast.path) {
        return operations::migration(ast).into_iter().collect();
    }
    let find =
        |at| checks::at(ast, at).or_else(|| middleware::at(ast, at)).or_else(|| operations::at(ast, at));
    let mut seen = HashSet::new();
    ast.all().filter_map(find).filter(|found| seen.insert((ast.line_of(found.at), found.kind))).collect()
}

struct Reaches<'g, 'a> {
    graph: &'g Graph<'a>,

    tests: HashMap<Id, usize>,
    /// For each function, its callers: without requests, and with them.
    known: HashMap<Id, [BTreeSet<Id>; 2]>,
}

impl Reaches<'_, '_> {
    fn place(&mut self, file: usize, found: Found, model: &Model) -> RiskSite {
        let (graph, ast) = (self.graph, &self.graph.asts[file]);
        let mut node = graph.owner(file, found.at);
        // What stands among a route's arguments belongs to its handler.
        let mut calls = ast.outward(found.at).take(4).map(|it| ast.location(it));
        let route = calls.find_map(|place| model.entries.iter().position(|entry| entry.at == place));
        if let Some(handler) =
            route.and_then(|it| model.entries[it].handlers.last()).filter(|_| graph.nodes[node].at.is_none())
        {
            node = *handler;
        }
        let [callers, all] = &*self
            .known
            .entry(node)
            .or_insert_with(|| [false, true].map(|requests| graph.callers_of(node, requests)));
        let line = ast.line_of(found.at);
        let serves = |entry: &usize| model.entries[*entry].handlers.iter().any(|it| callers.contains(it));
        let mut entries: Vec<usize> = (0..model.entries.len()).filter(serves).collect();
        // A handler that other code seems to call is still, above all, its own route's.
        if entries.iter().any(|it| model.entries[*it].handlers.last() == Some(&node)) {
            entries.retain(|it| model.entries[*it].handlers.contains(&node));
        }
        let framework_name = pattern!(r"^(GET|POST|PUT|PATCH|DELETE|default|handler)$");
        let own = graph.title(node).filter(|name| !framework_name.is_match(name));
        let function = own
            .clone()
            .or_else(|| entries.first().map(|it| model.entries[*it].name.clone()))
            .unwrap_or_else(|| paths::file_name(ast.path).to_owned());
        let body = graph.source(node);
        let reach = |(id, test): (&Id, usize)| {
            let mocks = &model.tests[test].mocks;
            let last = |mock: &'_ String| mock.rsplit(['.', '/']).next().unwrap_or_default().to_owned();
            let is_module = |mock: &String| {
                mock.contains('/')
                    && ast.path.rsplit_once('.').is_some_and(|(stem, _)| {
                        stem.ends_with(mock.trim_start_matches(['.', '/', '@', '~']))
                    })
            };
            let replaced = mocks.iter().find(|mock| {
                is_module(mock) || own.as_ref().is_some_and(|own| own.rsplit('.').next() == Some(&last(mock)))
            });
            let used =
                || mocks.iter().find(|mock| redress_core::text::contains_word(&found.code, &last(mock)));
            Reach {
                test,
                is_by_request: !callers.contains(id),
                mocked: replaced.or_else(used).cloned(),
                is_replaced: replaced.is_some(),
            }
        };
        let around = graph.nodes[node]
            .at
            .filter(|_| graph.nodes[node].file == file)
            .map_or(line..=line, |at| ast.line_of(at)..=ast.line_at(ast.bytes(at).end));
        let deletes_or_spawns = pattern!(concat!(
            r"rmtree|os\.(remove|unlink|rmdir|system)|\.unlink(Sync)?\(|\brm(dir)?(Sync)?\(|rimraf",
            r"|subprocess\.|\b(execSync|execFile|spawn(Sync)?)\("
        ));
        let transaction = pattern!(r"(?i)atomic|transaction|\.begin\(");
        RiskSite {
            kind: found.kind,
            is_certain: found.is_certain,
            at: Location { path: ast.path.to_owned(), line },
            function_lines: around,
            form: found.form,
            invariant: format!("`{function}` {}", found.claim),
            function,
            is_hazardous: deletes_or_spawns.is_match(body),
            is_in_transaction: transaction.is_match(body),
            reached_by: all.iter().filter_map(|id| Some((id, *self.tests.get(id)?))).map(reach).collect(),
            code: brief(&found.code),
            mutants: found.mutants,
            entries,
        }
    }
}
