//! What an audit reads from the code: the lines that guard something, the tests that reach them, and tests that prove little.

mod branches;
mod checks;
mod filters;
mod middleware;
mod operations;
mod risk_kind;
pub mod rules;
mod verifiers;
mod weakening;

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
use crate::syntax::{Node, with_deep_stack};

/// A guard's own function, the wrapper in it, and a helper of that.
const GUARD_DEPTH: usize = 3;

#[derive(Default)]
pub struct Model {
    /// By file and line.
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

impl Model {
    /// The positions of the sites on these lines of a site's file.
    pub fn beside(&self, site: &RiskSite, lines: &RangeInclusive<usize>) -> Range<usize> {
        let from =
            |line: usize| self.sites.partition_point(|it| (&it.at.path, it.at.line) < (&site.at.path, line));
        from(*lines.start())..from(lines.end() + 1)
    }

    pub fn in_function_of(&self, site: &RiskSite) -> impl Iterator<Item = &RiskSite> {
        self.sites[self.beside(site, &site.function_lines)]
            .iter()
            .filter(|it| it.function_lines == site.function_lines)
    }
}

/// A line that enforces something, or does something that matters.
#[derive(Clone, Debug)]
pub struct RiskSite {
    pub kind: RiskKind,
    /// The line itself shows its kind. Otherwise only the names around it do.
    pub is_certain: bool,
    pub at: Location,
    pub function: String,
    /// The same, but a route goes without its prefix, so that an id outlives a change of that.
    pub label: String,
    pub function_lines: RangeInclusive<usize>,
    /// A test that runs this line meets the site. A guard at the top of a file has none.
    pub telling_line: Option<usize>,
    pub code: String,
    pub form: Form,
    /// To follow the function's name.
    pub claim: String,
    /// The claim of the check that it applies. Sites with one rule uphold one invariant.
    pub rule: String,
    /// Its function serves its entries itself.
    pub is_in_handler: bool,
    /// The code with which it refuses, if that is known.
    pub refusal: String,
    pub mutants: Vec<Mutant>,
    /// A seal holds back what its function writes, but not all that a command may do.
    pub starts_commands: bool,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Check {
        refuses_when: bool,
    },
    /// The answer of a function such as `can_edit`.
    Predicate {
        refuses_when: bool,
    },
    /// A call that throws.
    Call,
    /// A decorator, middleware or dependency, which the framework applies.
    Declared,
    /// A query that keeps to one owner's records.
    QueryFilter,
    Effect,
}

/// A site, before it is placed in the graph.
struct Found {
    at: At,
    kind: RiskKind,
    is_certain: bool,
    code: String,
    claim: String,
    rule: String,
    refusal: String,
    /// The call whose answer it acts on.
    asks: Option<At>,
    form: Form,
    mutants: Vec<Mutant>,
}

/// Code for a sentence.
fn brief(code: &str) -> String {
    clip(&one_line(code).replace('`', "'").replace(" \\ ", " "), 110)
}

impl Found {
    fn keeps_strangers_out(&self) -> bool {
        self.kind.is_security() && self.is_certain && self.refusal != "AssertionError"
    }

    fn resting_on(self, check: Option<&Self>) -> Self {
        let Some(Self { rule, refusal, .. }) = check else { return self };
        Self { rule: rule.clone(), refusal: refusal.clone(), ..self }
    }

    /// The node as a whole, which only its names show to matter.
    fn new(ast: &SyntaxIndex<'_>, at: At, kind: RiskKind, claim: String, mutant: Option<Mutant>) -> Self {
        Self {
            at,
            kind,
            is_certain: false,
            code: ast.code(at).to_owned(),
            rule: claim.clone(),
            claim,
            refusal: String::new(),
            asks: None,
            form: Form::Effect,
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
                r"(^|/)(examples?|docs?|scripts|bench(marks?)?|vendor(s|ed)?|third.party|dist|build|static|public|generated",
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
        model.entries = routes::find(&graph, tree);
        model.tests = test_profiles::find(&mut graph, &model.entries);
        let mut reach = Reaches {
            graph: &graph,
            tests: model.tests.iter().map(|test| test.function).zip(0..).collect(),
            known: HashMap::new(),
        };
        model.files = graph.files(Side::Application).filter(|(_, ast)| inside(ast.path).is_some()).count();
        let found = find(&graph).into_iter().filter(|(file, _)| inside(asts[*file].path).is_some());
        model.sites = found.map(|(file, found)| reach.place(file, found, &model)).collect();
        model.sites.sort_by(|a, b| (&a.at.path, a.at.line).cmp(&(&b.at.path, b.at.line)));
        model.findings = rules::apply(rules, &graph, &model);
        model.findings.retain(|finding| inside(&finding.at.path).is_some());
        model
    })
}

/// What a browser checks, a user can skip.
fn runs_in_browser(ast: &SyntaxIndex<'_>) -> bool {
    let sign = pattern!(concat!(
        r#"['"]use client['"]|from ['"](react|vue|svelte|@tanstack/react-\w+|@angular/core)['"]"#,
        r"|\b(document\.(query|getEl|createEl|addEvent|cookie)|window\.|localStorage\.)|return \(?\s*<[A-Za-z>]"
    ));
    !ast.is_python() && sign.is_match(ast.text) && !pattern!(r#"['"]use server['"]"#).is_match(ast.text)
}

/// In the order of the files and their code. Checks are found first, since they make a decorator or middleware a guard.
fn find(graph: &Graph<'_>) -> Vec<Placed> {
    let (migrations, files): (Vec<_>, Vec<_>) = graph
        .files(Side::Application)
        .filter(|(_, ast)| !runs_in_browser(ast))
        .partition(|(_, ast)| pattern!(r"(^|/)(migrations?|versions)/").is_match(ast.path));
    let spots = || files.iter().flat_map(|&(file, ast)| ast.all().map(move |at| (file, ast, at)));
    let mut checks: Vec<_> = spots()
        .filter_map(|(file, ast, at)| Some((file, checks::at(ast, at).or_else(|| verifiers::at(ast, at))?)))
        .collect();
    let guards = Guards::new(graph, checks.iter());
    let inner = |(file, it): &&Placed| {
        let asks = it.asks.filter(|at| graph.meant_by(*file, at + 1).len() == 1)?;
        guards.inside(*file, asks)?.filter(|it| it.1.keeps_strangers_out())
    };
    let innermost =
        |it| std::iter::successors(Some(it), inner).take(GUARD_DEPTH).last().unwrap_or(it).1.rule.clone();
    let rules: Vec<String> = checks.iter().map(innermost).collect();
    checks.iter_mut().zip(rules).for_each(|((_, it), rule)| it.rule = rule);
    let guards =
        Guards::new(graph, checks.iter().filter(|(_, it)| !matches!(it.form, Form::Predicate { .. })));
    let other = |(file, ast, at)| {
        let inside = |at| Some(guards.inside(file, at)?.map(|it| &it.1));
        Some((
            file,
            middleware::at(ast, at, &inside)
                .or_else(|| filters::at(ast, at))
                .or_else(|| operations::at(ast, at))?,
        ))
    };
    let mut all: Vec<_> = spots().filter_map(other).collect();
    all.extend(
        migrations
            .into_iter()
            .filter_map(|(file, ast)| Some((file, operations::migration(ast)?)))
            .chain(checks),
    );
    all.sort_by_key(|(file, it)| (*file, it.at));
    let mut seen = HashSet::new();
    all.retain(|(file, it)| seen.insert((*file, graph.asts[*file].line_of(it.at), it.kind)));
    all
}

/// With the position of its file.
type Placed = (usize, Found);

/// The checks of each function.
struct Guards<'g, 'a>(&'g Graph<'a>, HashMap<Id, Vec<&'g Placed>>);

impl<'g, 'a> Guards<'g, 'a> {
    fn new(graph: &'g Graph<'a>, checks: impl Iterator<Item = &'g Placed>) -> Self {
        let mut all = HashMap::<_, Vec<_>>::new();
        checks.for_each(|it| all.entry(graph.owner(it.0, it.1.at)).or_default().push(it));
        Self(graph, all)
    }

    /// The gravest check in the function that a node names. `None` if the function is not the project's.
    fn inside(&self, file: usize, at: At) -> Option<Option<&'g Placed>> {
        let (graph, ast) = (self.0, &self.0.asts[file]);
        let name = (at..).find(|it| !matches!(ast[*it].node, Node::Call(..) | Node::Await(_)))?;
        let meant = Some(graph.meant_by(file, name)).filter(|it| !it.is_empty())?;
        // Wrappers share their names, so another function's own are not followed.
        let is_visible = |from: Id, to: Id| {
            graph.nodes[to]
                .outer
                .is_none_or(|it| it == from || graph.nodes[it].at.is_none() || graph.is_class(it))
        };
        let called =
            |from: Id| graph.nodes[from].callees.iter().copied().filter(move |to| is_visible(from, *to));
        let callees = |all: &Vec<Id>| Some(all.iter().copied().flat_map(called).collect());
        let near = std::iter::successors(Some(meant), callees).take(GUARD_DEPTH).flatten();
        let checks = near.filter_map(|it| self.1.get(&it)).flatten().copied();
        Some(checks.min_by_key(|(_, it)| (!it.keeps_strangers_out(), it.kind, std::cmp::Reverse(it.at))))
    }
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
        let is_own =
            |it: &usize| graph.outward(node).any(|own| model.entries[*it].handlers.last() == Some(&own));
        let is_in_handler = entries.iter().any(is_own);
        entries.retain(|it| !is_in_handler || is_own(it));
        let framework_name = pattern!(r"^(GET|POST|PUT|PATCH|DELETE|default|handler)$");
        let own = graph.title(node).filter(|name| !framework_name.is_match(name));
        let name = |of: fn(&Entry) -> &String| {
            let route = entries.first().map(|it| of(&model.entries[*it]).clone());
            own.clone().or(route).unwrap_or_else(|| paths::file_name(ast.path).to_owned())
        };
        let label = name(|it| &it.own_name);
        let function =
            if label == "exports" { paths::file_name(ast.path).to_owned() } else { name(|it| &it.name) };
        let function_here = graph.nodes[node].at.filter(|_| graph.nodes[node].file == file);
        let telling_line = match function_here.map(|at| ast[at].node) {
            Some(Node::Function(_)) if found.form != Form::Declared => {
                ast.inside(found.at).find(|it| ast.inside(*it).len() == 1).map(|it| ast.line_of(it))
            }
            // A decorator's own line runs when the file is loaded.
            Some(Node::Function(it)) => it
                .body
                .iter()
                .find(|it| !ast.source(it).starts_with(['"', '\'']))
                .map(|it| ast.line_at(it.span.start as usize)),
            _ => None,
        };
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
        let around = function_here.map_or(line..=line, |at| ast.line_of(at)..=ast.line_at(ast.bytes(at).end));
        let spawns = pattern!(r"os\.(system|kill)|subprocess\.|\b(execSync|execFile|spawn(Sync)?)\(");
        RiskSite {
            kind: found.kind,
            is_certain: found.is_certain,
            at: Location { path: ast.path.to_owned(), line },
            function_lines: around,
            form: found.form,
            claim: found.claim,
            rule: found.rule,
            is_in_handler,
            refusal: found.refusal,
            telling_line,
            label,
            function,
            starts_commands: spawns.is_match(body),
            reached_by: all.iter().filter_map(|id| Some((id, *self.tests.get(id)?))).map(reach).collect(),
            code: brief(&found.code),
            mutants: found.mutants,
            entries,
        }
    }
}
