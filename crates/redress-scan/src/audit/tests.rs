//! The tests: where each is, at what level it works, what it replaces and which URLs it requests.

use std::collections::HashMap;

use redress_core::outcome::Location;
use redress_core::pattern;

use super::graph::{Graph, Id};
use super::routes::Entry;
use crate::declared;
use crate::syntax::Node;
use crate::syntax_index::{At, SyntaxIndex, string};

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
pub struct Test {
    pub title: String,
    pub at: Location,
    pub level: Level,
    pub is_skipped: bool,
    /// Names and modules.
    pub mocks: Vec<String>,
    /// Positions among the entries.
    pub requests: Vec<usize>,
}

impl Level {
    pub fn name(self) -> &'static str {
        ["unit", "integration", "contract", "E2E", "property", "concurrency", "accessibility", "visual"]
            [self as usize]
    }
}

/// Each test, and its declaration and function. The graph learns their hooks and requests.
pub fn find(graph: &mut Graph<'_>, entries: &[Entry], handlers: &[Vec<Id>]) -> (Vec<Test>, Vec<Id>) {
    let (mut requests, mut mocks) = (HashMap::<Id, Vec<usize>>::new(), HashMap::<Id, Vec<String>>::new());
    let (sheets, mut declarations) = (graph.sheets, Vec::new());
    for (file, sheet) in
        sheets.iter().enumerate().filter(|(file, _)| graph.is_test_file[*file]).collect::<Vec<_>>()
    {
        for at in sheet.all() {
            let owner = graph.owner(file, at);
            mocks.entry(owner).or_default().extend(mock(sheet, at));
            let asked =
                url(sheet, at).map(|url| best_fits(entries, &url, &verbs_for(sheet, at))).unwrap_or_default();
            asked
                .iter()
                .flat_map(|entry| &handlers[*entry])
                .for_each(|handler| graph.connect_by_request(owner, *handler));
            requests.entry(owner).or_default().extend(asked);
        }
        let hooks: Vec<Id> =
            sheet.all().filter(|at| is_hook(sheet, *at)).map(|at| graph.owner(file, at)).collect();
        for (at, declaration) in declared::tests(sheet) {
            let Some(body) = declared::body(sheet, at) else { continue };
            let id = graph.owner(file, body);
            let around: Vec<Id> = graph.outward(id).collect();
            let inherited = around.iter().filter(|it| graph.is_class(**it) && sheet.is_python());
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
        let (sheet, helpers) = (&sheets[file], graph.helpers_of(id));
        let all = || helpers.iter().copied().chain(graph.outward(id));
        let mut requested: Vec<usize> =
            helpers.iter().flat_map(|it| requests.get(it)).flatten().copied().collect();
        requested.sort_unstable();
        requested.dedup();
        let code: String = helpers
            .iter()
            .filter(|it| !graph.is_class(**it))
            .map(|it| graph.source(*it))
            .chain([declared::heading(sheet, at)])
            .collect();
        let is_skip = |it: At| {
            pattern!(r"^(x(it|test|describe)|\w+(\.\w+)*\.(skip|fixme|todo))\b|@[\w.]*\bskip\b")
                .is_match(declared::heading(sheet, it))
        };
        let test = Test {
            title: declaration.titles.join(" › "),
            at: Location { path: sheet.path.to_owned(), line: sheet.line_of(at) },
            level: level(sheet, &code, !requested.is_empty()),
            is_skipped: sheet.outward(at).filter(|it| declared::declared(sheet, *it).is_some()).any(is_skip),
            mocks: all().flat_map(|it| mocks.get(&it)).flatten().cloned().collect(),
            requests: requested,
        };
        (test, id)
    };
    declarations.into_iter().map(test).unzip()
}

fn is_hook(sheet: &SyntaxIndex<'_>, at: At) -> bool {
    let Node::Function(function) = sheet[at].node else { return false };
    let is_automatic = function.decorators.iter().any(|it| sheet.source(it).contains("autouse"));
    let mut callers =
        sheet.outward(at).skip(1).take(2).filter(|it| matches!(sheet[*it].node, Node::Call(..)));
    is_automatic
        || pattern!(r"^(setUp|asyncSetUp|setup_)").is_match(function.name)
        || callers.any(|it| pattern!(r"^before(Each|All)?$").is_match(sheet[it].name()))
}

fn level(sheet: &SyntaxIndex<'_>, code: &str, has_requests: bool) -> Level {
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
            pattern!(
                r"\bclient\.(get|post|put|patch|delete)\(|supertest|\brequest\(\w|\.inject\(|\.objects\.|\b(db|db_session|session)\b\s*[:,)]|testcontainers"
            ),
        ),
    ];
    let found = table.into_iter().find(|(_, pattern)| pattern.is_match(code)).map(|(level, _)| level);
    let is_in_browser = sheet.text.contains("@playwright/test") || sheet.path.contains("cypress/");
    found.unwrap_or(if is_in_browser {
        Level::EndToEnd
    } else if has_requests {
        Level::Integration
    } else {
        Level::Unit
    })
}

/// What a call replaces.
fn mock(sheet: &SyntaxIndex<'_>, at: At) -> Option<String> {
    let Node::Call(callee, arguments) = sheet[at].node else { return None };
    pattern!(r"^((jest|vi)\.(mock|doMock|spyOn)|(mock\.|mocker\.)?patch(\.object)?|monkeypatch\.setattr|sinon\.stub)$").find(sheet.source(callee))?;
    // A spy lets the call through, unless it is told what to answer.
    let only_watches =
        callee.name() == "spyOn" && !sheet.parent(at).is_some_and(|it| sheet[it].name().starts_with("mock"));
    arguments.iter().take(2).find_map(string).filter(|_| !only_watches).map(str::to_owned)
}

/// A string that looks like a path, with `*` for each computed part.
fn url(sheet: &SyntaxIndex<'_>, at: At) -> Option<String> {
    let text = match sheet[at].node {
        Node::Template(parts) => parts.iter().map(|it| string(it).unwrap_or("*")).collect(),
        Node::Text(text) if !matches!(sheet[sheet.parent(at)?].node, Node::Template(_)) => text.to_owned(),
        _ => return None,
    };
    let path = pattern!(r"^(?:\*|https?://[^/]+)?(/[^\s?#]*)(?:[?#].*)?$").captures(&text)?;
    let is_checked = sheet.outward(at).skip(1).take(2).any(|it| {
        pattern!(r"^(assert|to[A-Z]|route|intercept|mock|describe|it$|test$)").is_match(sheet[it].name())
    });
    (!is_checked).then(|| path[1].replace("%s", "*"))
}

/// The verb of the call that takes the URL. One that is kept in a variable may meet any.
fn verbs_for<'a>(sheet: &SyntaxIndex<'a>, at: At) -> Vec<&'a str> {
    let call = sheet
        .outward(at)
        .skip(1)
        .take(3)
        .map(|it| sheet[it].name())
        .find(|name| pattern!(r"^(get|post|put|patch|delete|goto|visit)$").is_match(name));
    call.map(|name| if matches!(name, "goto" | "visit") { "get" } else { name }).into_iter().collect()
}

fn best_fits(entries: &[Entry], url: &str, verbs: &[&str]) -> Vec<usize> {
    let fits: Vec<Option<usize>> = entries.iter().map(|entry| entry.fit(url, verbs)).collect();
    let best = fits.iter().copied().max().flatten();
    (0..entries.len()).filter(|it| best.is_some() && fits[*it] == best).collect()
}
