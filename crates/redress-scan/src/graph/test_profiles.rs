//! The tests: where each is, at what level it works, what it replaces and which URLs it requests.

use std::collections::HashMap;

use redress_core::change::Side;
use redress_core::code::declarers::Declares;
use redress_core::outcome::Location;
use redress_core::{pattern, roles};

use super::routes::Entry;
use super::{Graph, Id};
use crate::project::declared;
use crate::syntax::Node;
use crate::syntax::index::{At, SyntaxIndex, string};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Unit,
    Integration,
    Contract,
    EndToEnd,
    Property,
    Concurrency,
    Accessibility,
    Visual,
}

#[derive(Clone, Debug)]
pub struct TestProfile {
    pub title: String,
    pub at: Location,
    pub level: Level,
    pub is_skipped: bool,
    /// Names and modules.
    pub mocks: Vec<String>,
    /// Positions among the entries.
    pub requests: Vec<usize>,
    pub(crate) function: Id,
}

impl Level {
    pub fn name(self) -> &'static str {
        ["unit", "integration", "contract", "E2E", "property", "concurrency", "accessibility", "visual"]
            [self as usize]
    }
}

/// The graph learns each test's hooks and requests.
pub fn find(graph: &mut Graph<'_>, entries: &[Entry]) -> Vec<TestProfile> {
    let (mut requests, mut mocks) = (HashMap::<Id, Vec<usize>>::new(), HashMap::<Id, Vec<String>>::new());
    let (asts, mut declarations) = (graph.asts, Vec::new());
    for (file, ast) in graph.files(Side::Test).collect::<Vec<_>>() {
        for at in ast.all() {
            let owner = graph.owner(file, at);
            mocks.entry(owner).or_default().extend(mock(ast, at));
            let asked = url(ast, at).map(|url| best_fits(entries, &url, &verbs_for(ast, at)));
            let asked = asked.or_else(|| by_endpoint(ast, at, entries)).unwrap_or_default();
            if !asked.is_empty() {
                let met = asked.iter().map(|it| &entries[*it]).chain(entries.iter().filter(|it| it.is_hook));
                met.flat_map(|it| &it.handlers).for_each(|handler| graph.connect_by_request(owner, *handler));
            }
            requests.entry(owner).or_default().extend(asked);
        }
        let hooks: Vec<Id> =
            ast.all().filter(|at| is_hook(ast, *at)).map(|at| graph.owner(file, at)).collect();
        for (at, declaration) in declared::tests(ast) {
            let Some(body) = declared::body(ast, at) else { continue };
            let id = graph.owner(file, body);
            let around: Vec<Id> = graph.outward(id).collect();
            let inherited = around.iter().filter(|it| graph.is_class(**it) && ast.is_python());
            let own_hooks = hooks
                .iter()
                .filter(|hook| graph.nodes[**hook].outer.is_some_and(|outer| around.contains(&outer)));
            for to in own_hooks.chain(inherited).copied().collect::<Vec<_>>() {
                graph.connect(id, to);
            }
            declarations.push((file, at, id, declaration));
        }
    }
    let test = |(file, at, id, declaration): (usize, At, Id, declared::Declaration)| {
        let (ast, helpers) = (&asts[file], graph.helpers_of(id));
        let all = || helpers.iter().copied().chain(graph.outward(id));
        let mut requested: Vec<usize> =
            helpers.iter().flat_map(|it| requests.get(it)).flatten().copied().collect();
        requested.sort_unstable();
        requested.dedup();
        let code: String = helpers
            .iter()
            .filter(|it| !graph.is_class(**it))
            .map(|it| graph.source(*it))
            .chain([declared::heading(ast, at)])
            .collect();
        let is_skip = |it: At| {
            pattern!(r"^(x(it|test|describe)|\w+(\.\w+)*\.(skip|fixme|todo))\b|@[\w.]*\bskip\b")
                .is_match(declared::heading(ast, it))
        };
        TestProfile {
            title: declaration.titles.join(" › "),
            at: ast.location(at),
            level: level(ast, &code, !requested.is_empty()),
            is_skipped: ast.outward(at).filter(|it| declared::declared(ast, *it).is_some()).any(is_skip),
            mocks: all().flat_map(|it| mocks.get(&it)).flatten().cloned().collect(),
            requests: requested,
            function: id,
        }
    };
    declarations.into_iter().map(test).collect()
}

fn is_hook(ast: &SyntaxIndex<'_>, at: At) -> bool {
    let Node::Function(function) = ast[at].node else { return false };
    let is_automatic = function.decorators.iter().any(|it| ast.source(it).contains("autouse"));
    is_automatic
        || ast.outward(at).take(3).any(|it| {
            let is_own = it == at || ast.is_call(it);
            is_own && declared::declared_by(ast, it) == Some(Declares::Before)
        })
}

fn level(ast: &SyntaxIndex<'_>, code: &str, has_requests: bool) -> Level {
    let table = [
        (Level::Visual, pattern!(r"toHaveScreenshot|matchImageSnapshot|percySnapshot")),
        (Level::Accessibility, pattern!(r"AxeBuilder|toHaveNoViolations|checkA11y|be_axe_clean")),
        (Level::Property, pattern!(r"@given\b|\bfc\.(assert|property)|\.prop\(")),
        (Level::Contract, pattern!(r"(?i)\bpact\b|schemathesis|toSatisfyApiSpec")),
        (Level::Concurrency, pattern!(r"ThreadPoolExecutor|threading\.Thread|asyncio\.gather")),
        (
            Level::EndToEnd,
            pattern!(
                r"\bpage\.(goto|getBy|get_by|locator|click)|\bcy\.\w+\(|\bdriver\.(get|find)|\bvisit[ (]"
            ),
        ),
        (
            Level::Integration,
            pattern!(concat!(
                r"\bclient\.(get|post|put|patch|delete)\(|supertest|\brequest\(\w|\.inject\(|\.objects\.",
                r"|\b(db|db_session|session)\b\s*[:,)]|testcontainers"
            )),
        ),
    ];
    let found = table.into_iter().find(|(_, pattern)| pattern.is_match(code)).map(|(level, _)| level);
    let is_in_browser = ast.text.contains("@playwright/test") || roles::is_for_cypress(ast.path);
    found.unwrap_or(if is_in_browser {
        Level::EndToEnd
    } else if has_requests {
        Level::Integration
    } else {
        Level::Unit
    })
}

/// What a call replaces.
fn mock(ast: &SyntaxIndex<'_>, at: At) -> Option<String> {
    let Node::Call(callee, arguments) = ast[at].node else { return None };
    let mocking_call = pattern!(
        r"^((jest|vi)\.(mock|doMock|spyOn)|(mock\.|mocker\.)?patch(\.object)?|monkeypatch\.setattr|sinon\.stub)$"
    );
    mocking_call.find(ast.source(callee))?;
    // A spy lets the call through, unless it is told what to answer.
    let only_watches =
        callee.name() == "spyOn" && !ast.parent(at).is_some_and(|it| ast[it].name().starts_with("mock"));
    arguments.iter().take(2).find_map(string).filter(|_| !only_watches).map(str::to_owned)
}

/// A string that looks like a path, with `*` for each computed part.
fn url(ast: &SyntaxIndex<'_>, at: At) -> Option<String> {
    let text = match ast[at].node {
        Node::Template(parts) => parts.iter().map(|it| string(it).unwrap_or("*")).collect(),
        Node::Text(text) if !matches!(ast[ast.parent(at)?].node, Node::Template(_)) => text.to_owned(),
        _ => return None,
    };
    let path = pattern!(r"^(?:\*|https?://[^/]+)?(/[^\s?#]*)(?:[?#].*)?$").captures(&text)?;
    let checks_or_declares = pattern!(r"^(assert|to[A-Z]|route|intercept|mock|describe|it$|test$)");
    let is_checked = ast.outward(at).skip(1).take(2).any(|it| checks_or_declares.is_match(ast[it].name()));
    (!is_checked).then(|| path[1].replace("%s", "*"))
}

/// The entries that `url_for` or `reverse` name.
fn by_endpoint(ast: &SyntaxIndex<'_>, at: At, entries: &[Entry]) -> Option<Vec<usize>> {
    let Node::Call(callee, [name, ..]) = ast[at].node else { return None };
    let name =
        string(name).filter(|_| matches!(callee.name(), "url_for" | "reverse"))?.rsplit(['.', ':']).next()?;
    Some((0..entries.len()).filter(|it| entries[*it].endpoint == name).collect())
}

/// The verb of the call that takes the URL. One that is kept in a variable may meet any.
fn verbs_for<'a>(ast: &SyntaxIndex<'a>, at: At) -> Vec<&'a str> {
    let request_method = pattern!(r"^(get|post|put|patch|delete|goto|visit)$");
    let call =
        ast.outward(at).skip(1).take(3).map(|it| ast[it].name()).find(|name| request_method.is_match(name));
    call.map(|name| if matches!(name, "goto" | "visit") { "get" } else { name }).into_iter().collect()
}

fn best_fits(entries: &[Entry], url: &str, verbs: &[&str]) -> Vec<usize> {
    let fits: Vec<Option<usize>> = entries.iter().map(|entry| entry.fit(url, verbs)).collect();
    let best = fits.iter().copied().max().flatten();
    (0..entries.len()).filter(|it| best.is_some() && fits[*it] == best).collect()
}
