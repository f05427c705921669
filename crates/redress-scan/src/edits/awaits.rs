//! Promises and coroutines that a test starts and never waits for.

use std::collections::BTreeMap;

use redress_core::code::declarers::Declares;
use redress_core::outcome::Location;
use redress_core::pattern;
use redress_core::regex::{Regex, escape};

use super::reach::Library;
use super::{CandidateEdit, Draft};
use crate::project::declared::declared_by;
use crate::syntax::Node;
use crate::syntax::index::{At, Edit, SyntaxIndex, expectation, insert, joined};

/// The test at `test`, and then also the suite's functions that it calls.
pub fn add_awaits(draft: &Draft<'_>, test: &Location, is_in_browser: bool) -> Vec<CandidateEdit> {
    let found = draft.parsing(|parser| {
        let library = Library::around(parser, [test.path.as_str()]);
        let ((index, own), ast) = (library.statement_at(test)?, library.asts.first()?);
        let hooks =
            ast.all().filter(|at| !ast.is_python() && declared_by(ast, *at) == Some(Declares::Before));
        let starts = [own].into_iter().chain(hooks);
        let reached = library.reached_from(starts.map(|at| (index, at)).collect());
        let within = |most_steps: usize| {
            let mut edits: BTreeMap<usize, Vec<Edit>> = BTreeMap::new();
            for (index, at) in
                reached.iter().filter(|(_, steps)| **steps <= most_steps).map(|(spot, _)| *spot)
            {
                let ast = &library.asts[index];
                if is_promise(&library, ast, at, is_in_browser)
                    && is_dropped(ast, at)
                    && draft.is_test_code(ast.path)
                {
                    awaiting(ast, at)
                        .into_iter()
                        .for_each(|more| edits.entry(index).or_default().extend(more));
                }
            }
            joined(edits.into_iter().map(|(index, edits)| library.asts[index].patch(edits)))
        };
        let mut patches: Vec<_> = [0, usize::MAX].into_iter().filter_map(within).collect();
        patches.dedup();
        Some(patches)
    });
    found
        .into_iter()
        .flatten()
        .map(|patch| CandidateEdit { what: "added a missing `await`".to_owned(), patch })
        .collect()
}

fn is_async(ast: &SyntaxIndex<'_>, function: At) -> bool {
    let start = ast.bytes(function).start;
    // A method's own span starts at its parameters.
    let heading = ast.text[..start].rsplit(['\n', '{', ',', '(']).next().unwrap_or_default();
    let async_method = pattern!(r"\basync\s+[\w#]+$");
    ast.text[start..].starts_with("async") || async_method.is_match(heading)
}

fn is_promise(library: &Library<'_>, ast: &SyntaxIndex<'_>, at: At, is_in_browser: bool) -> bool {
    let Node::Call(callee, _) = ast[at].node else { return false };
    if let Some(it) = expectation(&ast[at]) {
        return it.opener.name() == "poll" || it.is_promise(is_in_browser);
    }
    let returns_promise = pattern!(r"^[^{]*\bPromise\b|return (new )?Promise\b");
    let is_async_function = |(index, binding): &(usize, At)| {
        let ast = &library.asts[*index];
        let function = ast.inside(*binding).take(3).find(|it| ast.is_function(*it))?;
        Some(is_async(ast, function) || returns_promise.is_match(ast.code(function)))
    };
    let own: Vec<bool> = library.bound_to(callee.name()).iter().filter_map(is_async_function).collect();
    let is_request = pattern!(concat!(
        r"\brequest\.(get|post|put|patch|delete)$|^fetch$|^(userEvent|user)\.\w+$|\bfindBy\w+$",
        r"|^waitFor$|^asyncio\.sleep$"
    ))
    .is_match(ast.source(callee));
    let page_or_locator_method = pattern!(concat!(
        r"^(goto|reload|go(Back|Forward)|click|dblclick|tap|hover|fill|type|press|pressSequentially",
        r"|check|uncheck|setChecked|selectOption|setInputFiles|dragTo|count|textContent|innerText",
        r"|innerHTML|inputValue|getAttribute|allTextContents|allInnerTexts",
        r"|is(Visible|Hidden|Checked|Enabled|Disabled|Editable)|title|evaluate|waitFor\w*|route|json",
        r"|newPage|newContext)$"
    ));
    let is_browser_call = is_in_browser
        && matches!(callee.node, Node::Member(..))
        && page_or_locator_method.is_match(callee.name());
    if own.is_empty() {
        is_browser_call || is_request && callee.name() != "setup"
    } else {
        own.iter().all(|is_async| *is_async)
    }
}

/// Whether nothing waits for the promise, now or later.
fn is_dropped(ast: &SyntaxIndex<'_>, at: At) -> bool {
    let Some(parent) = ast.parent(at) else { return false };
    let is_resolved = |subject: At| {
        ast.outward(subject)
            .take(5)
            .filter_map(|it| expectation(&ast[it]))
            .any(|it| it.modifiers.iter().any(|word| *word != "not"))
    };
    match ast[parent].node {
        Node::Function(_) | Node::Block(_) | Node::Sequence(_) | Node::Equal(_) | Node::Not(_) => true,
        Node::Member(_, name) => !matches!(name, "then" | "catch" | "finally"),
        Node::Index(_) => true,
        Node::Call(callee, _) => callee.name() == "assert" || callee.name() == "expect" && !is_resolved(at),
        Node::Bind(_, [target, _]) => {
            let scope = ast.function_around(at).map_or(ast.text, |(function, _)| ast.code(function));
            let name = escape(target.name());
            let gathered = format!(r"(all|race|allSettled|gather|create_task)\([^)]*\b{name}\b");
            let later = format!(
                r"\b(await|return)\s+\(?{name}\b|\b{name}\.(then|catch)|{gathered}|\({name}\)\s*\.re(solves|jects)"
            );
            Regex::new(&later).is_ok_and(|later| !later.is_match(scope))
        }
        _ => false,
    }
}

/// A test's own callback can be made `async`. Any other function has callers that would not wait for it.
fn awaiting(ast: &SyntaxIndex<'_>, at: At) -> Option<Vec<Edit>> {
    let (function, _) = ast.function_around(at)?;
    let range = ast.bytes(at);
    let mut edits = match ast[ast.parent(at)?].node {
        Node::Member(..) | Node::Index(_) => vec![insert(range.start, "(await "), insert(range.end, ")")],
        _ => vec![insert(range.start, "await ")],
    };
    if !is_async(ast, function) {
        let is_callback = declared_by(ast, ast.parent(function)?).is_some_and(|it| it != Declares::Group);
        edits.push(is_callback.then(|| insert(ast.bytes(function).start, "async "))?);
    }
    Some(edits)
}
