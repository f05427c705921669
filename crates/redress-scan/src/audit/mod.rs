//! What an audit reads from the code: the lines that guard something, the tests that reach them, and tests that prove little.

pub(crate) mod graph;
mod guards;
mod kind;
mod operations;
pub(crate) mod routes;
pub mod rules;
mod shields;
pub(crate) mod tests;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::{Range, RangeInclusive};

use bumpalo::Bump;
use graph::{Graph, Id};
pub use kind::Kind;
use redress_core::change::Side;
use redress_core::outcome::Location;
use redress_core::paths::{self, Language};
use redress_core::pattern;
use redress_core::text::{clip, one_line};
pub use routes::Entry;
pub use tests::{Level, Test};

use crate::edits::Draft;
use crate::syntax_index::{At, SyntaxIndex};
use crate::{Error, Tree, with_deep_stack};

#[derive(Default)]
pub struct Model {
    pub sites: Vec<Site>,
    pub entries: Vec<Entry>,
    pub tests: Vec<Test>,
    pub findings: Vec<rules::Finding>,
    /// Source files of the application that were read.
    pub files: usize,
    pub unparsed: Vec<String>,
}

/// A line that enforces something, or does something that matters.
#[derive(Clone, Debug)]
pub struct Site {
    pub kind: Kind,
    /// The line itself shows its kind. Otherwise only the names around it do.
    pub is_certain: bool,
    pub at: Location,
    pub function: String,
    pub function_lines: RangeInclusive<usize>,
    pub code: String,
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

/// A site, before it is placed in the graph.
struct Found {
    at: At,
    kind: Kind,
    is_certain: bool,
    code: String,
    /// To follow the function's name.
    claim: String,
    mutants: Vec<Mutant>,
}

/// Code for a sentence.
fn brief(code: &str) -> String {
    clip(&one_line(code).replace('`', "'").replace(" \\ ", " "), 110)
}

impl Mutant {
    pub fn applied_to(&self, original: &str) -> String {
        [original.get(..self.bytes.start), Some(&self.text), original.get(self.bytes.end..)]
            .map(Option::unwrap_or_default)
            .concat()
    }

    fn new(sheet: &SyntaxIndex<'_>, bytes: Range<usize>, text: &str, what: impl Into<String>) -> Self {
        Self { line: sheet.line_at(bytes.start), what: what.into(), bytes, text: text.to_owned() }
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
        let is_aside = |path: &str| {
            pattern!(r"(^|/)(examples?|docs?|scripts|bench(marks?)?|vendor|dist|build|static|public|generated|\.\w+)/|\.(min|gen|d|config|stories)\.\w+$").is_match(&inside(path).unwrap_or(path.to_owned()))
        };
        let mut sheets = Vec::new();
        for path in tree.under("").filter(|path| !is_aside(path)) {
            let is_read = match paths::language(path) {
                Language::JavaScript | Language::Python => true,
                Language::Ruby => paths::side(path) == Side::Test,
                _ => false,
            };
            match is_read.then(|| SyntaxIndex::parse(&arena, path, &draft.text(path)?)) {
                Some(Some(sheet)) => sheets.push(sheet),
                Some(None) if inside(path).is_some() => model.unparsed.push(path.to_owned()),
                _ => {}
            }
        }
        let mut graph = Graph::new(tree, &sheets);
        let (entries, handlers): (Vec<Entry>, Vec<Vec<Id>>) = routes::find(&graph).into_iter().unzip();
        let (tests, nodes) = tests::find(&mut graph, &entries, &handlers);
        (model.entries, model.tests) = (entries, tests);
        let mut reach = Reaches {
            graph: &graph,
            handlers,
            tests: nodes.iter().copied().zip(0..).collect(),
            known: HashMap::new(),
        };
        for (file, sheet) in sheets
            .iter()
            .enumerate()
            .filter(|(file, sheet)| !graph.is_test_file[*file] && inside(sheet.path).is_some())
        {
            model.files += 1;
            for found in sites_in(sheet) {
                let site = reach.place(file, found, &model);
                model.sites.push(site);
            }
        }
        model.findings = rules::apply(rules, &graph, &model, &nodes);
        model.findings.retain(|finding| inside(&finding.at.path).is_some());
        model
    })
}

fn sites_in(sheet: &SyntaxIndex<'_>) -> Vec<Found> {
    // What a browser checks, a user can skip.
    let runs_in_browser = pattern!(
        r#"['"]use client['"]|from ['"](react|vue|svelte|@tanstack/react-\w+|@angular/core)['"]|\b(document|window|localStorage)\.|return \(?\s*<[A-Za-z>]"#
    );
    if !sheet.is_python()
        && runs_in_browser.is_match(sheet.text)
        && !pattern!(r#"['"]use server['"]"#).is_match(sheet.text)
    {
        return Vec::new();
    } else if pattern!(r"(^|/)(migrations?|versions)/").is_match(sheet.path) {
        return operations::migration(sheet).into_iter().collect();
    }
    let find =
        |at| guards::at(sheet, at).or_else(|| shields::at(sheet, at)).or_else(|| operations::at(sheet, at));
    let mut seen = HashSet::new();
    sheet.all().filter_map(find).filter(|found| seen.insert((sheet.line_of(found.at), found.kind))).collect()
}

struct Reaches<'g, 'a> {
    graph: &'g Graph<'a>,
    handlers: Vec<Vec<Id>>,
    tests: HashMap<Id, usize>,
    /// For each function, its callers: without requests, and with them.
    known: HashMap<Id, [BTreeSet<Id>; 2]>,
}

impl Reaches<'_, '_> {
    fn place(&mut self, file: usize, found: Found, model: &Model) -> Site {
        let (graph, sheet) = (self.graph, &self.graph.sheets[file]);
        let mut node = graph.owner(file, found.at);
        // What stands among a route's arguments belongs to its handler.
        let mut calls = sheet
            .outward(found.at)
            .take(4)
            .map(|it| Location { path: sheet.path.to_owned(), line: sheet.line_of(it) });
        let route = calls.find_map(|place| model.entries.iter().position(|entry| entry.at == place));
        if let Some(handler) =
            route.and_then(|it| self.handlers[it].last()).filter(|_| graph.nodes[node].at.is_none())
        {
            node = *handler;
        }
        let [callers, all] = &*self
            .known
            .entry(node)
            .or_insert_with(|| [false, true].map(|requests| graph.callers_of(node, requests)));
        let line = sheet.line_of(found.at);
        let serves = |entry: &usize| self.handlers[*entry].iter().any(|it| callers.contains(it));
        let mut entries: Vec<usize> = (0..self.handlers.len()).filter(serves).collect();
        // A handler that other code seems to call is still, above all, its own route's.
        if entries.iter().any(|it| self.handlers[*it].last() == Some(&node)) {
            entries.retain(|it| self.handlers[*it].contains(&node));
        }
        let own = graph
            .title(node)
            .filter(|name| !pattern!(r"^(GET|POST|PUT|PATCH|DELETE|default|handler)$").is_match(name));
        let function = own
            .clone()
            .or_else(|| entries.first().map(|it| model.entries[*it].name.clone()))
            .unwrap_or_else(|| paths::file_name(sheet.path).to_owned());
        let body = graph.source(node);
        let reach = |(id, test): (&Id, usize)| {
            let mocks = &model.tests[test].mocks;
            let last = |mock: &'_ String| mock.rsplit(['.', '/']).next().unwrap_or_default().to_owned();
            let is_module = |mock: &String| {
                mock.contains('/')
                    && sheet.path.rsplit_once('.').is_some_and(|(stem, _)| {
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
            .map_or(line..=line, |at| sheet.line_of(at)..=sheet.line_at(sheet.range(&sheet[at]).end));
        Site {
            kind: found.kind,
            is_certain: found.is_certain,
            at: Location { path: sheet.path.to_owned(), line },
            function_lines: around,
            invariant: format!("`{function}` {}", found.claim),
            function,
            is_hazardous: pattern!(r"rmtree|os\.(remove|unlink|rmdir|system)|\.unlink(Sync)?\(|\brm(dir)?(Sync)?\(|rimraf|subprocess\.|\b(execSync|execFile|spawn(Sync)?)\(").is_match(body),
            is_in_transaction: pattern!(r"(?i)atomic|transaction|\.begin\(").is_match(body),
            reached_by: all.iter().filter_map(|id| Some((id, *self.tests.get(id)?))).map(reach).collect(),
            code: brief(&found.code),
            mutants: found.mutants,
            entries,
        }
    }
}
