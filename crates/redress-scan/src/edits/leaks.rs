//! Gives each test its own state, where tests share some.

use redress_core::code::declarers::Declares;
use redress_core::outcome::Location;
use redress_core::pattern;

use super::reach::Library;
use super::{CandidateEdit, Draft, python_leaks};
use crate::project::declared::declared_by;
use crate::syntax::index::{At, Edit, SyntaxIndex, insert};
use crate::syntax::{Binding, Node};

/// What a file does that outlives a test, and the call on `jest` or `vi` that undoes it.
const UNDOING: [(&str, &str); 5] = [
    ("spyOn(", "restoreAllMocks"),
    ("useFakeTimers(", "useRealTimers"),
    ("stubEnv(", "unstubAllEnvs"),
    ("stubGlobal(", "unstubAllGlobals"),
    (".fn(", "clearAllMocks"),
];

/// Likeliest first. `polluter` is the test after which the victim fails, if that is known.
pub fn isolate(draft: &Draft<'_>, victim: &Location, polluter: Option<&Location>) -> Vec<CandidateEdit> {
    draft.parsing(|parser| {
        let Some(ast) = parser.open(&victim.path) else { return Vec::new() };
        if ast.is_python() {
            return python_leaks::isolate(parser, &ast, victim, polluter);
        }
        let library = Library::around(parser, [victim.path.as_str()]);
        let other = polluter.filter(|it| it.path != victim.path).and_then(|it| parser.open(&it.path));
        let mut candidates: Vec<CandidateEdit> = hooks_for_each_test(&ast).into_iter().collect();
        for ast in [&ast].into_iter().chain(&other) {
            candidates.extend(
                fresh_variables(ast).into_iter().chain(undoing_mocks(ast)).chain(restoring_variables(ast)),
            );
        }
        candidates.extend(calling_resets(&library, &ast));
        candidates
    })
}

fn hooks_for_each_test(ast: &SyntaxIndex<'_>) -> Option<CandidateEdit> {
    let renamed = |at: At| {
        let Node::Call(callee, _) = ast[at].node else { return None };
        let new = ["before", "after"].into_iter().find(|when| callee.name() == format!("{when}All"))?;
        let end = ast.range(callee).end;
        Some(((end - "All".len()..end, "Each".to_owned()), format!("{new}Each")))
    };
    let (mut edits, names): (Vec<Edit>, Vec<String>) = ast.all().filter_map(renamed).unzip();
    edits.extend(names.iter().filter_map(|name| importing(ast, name)));
    CandidateEdit::of(ast, edits, "runs the shared set-up for each test")
}

/// Where the file names what it takes from its runner, one more name.
fn importing(ast: &SyntaxIndex<'_>, name: &str) -> Option<Edit> {
    let import =
        pattern!(r#"\{\s*([^}]*)\}\s*(?:from\s*|=\s*require\()['"](vitest|@jest/globals|node:test)['"]"#);
    let names = import.captures(ast.text)?.get(1)?;
    (!redress_core::text::contains_word(names.as_str(), name))
        .then(|| insert(names.start(), format!("{name}, ")))
}

/// Or the first group of tests.
fn first_test(ast: &SyntaxIndex<'_>) -> Option<At> {
    let is_test = |at: &At| matches!(declared_by(ast, *at), Some(Declares::Test | Declares::Group));
    ast.all().filter(|at| ast.parent(*at).is_none()).find(is_test)
}

/// Adds a hook after the statement, or without one before the file's first test.
fn with_hook(
    ast: &SyntaxIndex<'_>,
    after: Option<At>,
    hook: &str,
    body: &str,
    mut edits: Vec<Edit>,
    what: String,
) -> Option<CandidateEdit> {
    let anchor = &ast[after.or_else(|| first_test(ast))?];
    let (indent, end) = (ast.indent(anchor), ast.terminator());
    let step = pattern!(r"(?m)^(\t| {2,4})\S")
        .captures(ast.text)
        .and_then(|it| it.get(1))
        .map_or("  ", |it| it.as_str());
    let owner = if ast.text.contains("@playwright/test") || ast.text.contains("test.describe") {
        "test."
    } else {
        ""
    };
    let kind = if body.contains("await ") { "async " } else { "" };
    let code = format!("{indent}{owner}{hook}({kind}() => {{\n{indent}{step}{body}{end}\n{indent}}}){end}\n");
    let lines = ast.lines_of(anchor);
    edits.push(if after.is_some() { insert(lines.end, code) } else { insert(lines.start, code + "\n") });
    edits.extend(importing(ast, hook));
    CandidateEdit::of(ast, edits, what)
}

/// Variables of the file or of a `describe`, made once for all its tests.
fn fresh_variables(ast: &SyntaxIndex<'_>) -> Vec<CandidateEdit> {
    let is_shared = |at: &At| {
        let owner = ast.function_around(*at).and_then(|(function, _)| ast.parent(function));
        ast.is_statement(*at)
            && owner.is_none_or(|call| declared_by(ast, call) == Some(Declares::Group))
            && ast.stands_alone(&ast[*at])
    };
    let factory = pattern!(r"^(create|make|build|new)");
    let edit = |at: At| {
        let Node::Bind(binding @ (Binding::Constant | Binding::Innermost | Binding::Local), [target, value]) =
            ast[at].node
        else {
            return None;
        };
        let is_state = match value.node {
            Node::List(_) | Node::Record(_) | Node::New(..) => true,
            Node::Call(callee, _) => factory.is_match(callee.name()),
            Node::Number(_) | Node::Bool(_) | Node::Text(_) => binding != Binding::Constant,
            _ => false,
        };
        let Node::Name(name) = target.node else { return None };
        let start = ast.bytes(at).start;
        // It keeps its first value, which its type is inferred from and which other declarations may use.
        let unlocked =
            ast.text[start..].starts_with("const").then(|| (start..start + "const".len(), "let".to_owned()));
        let body = format!("{name} = {}", ast.source(value));
        let what = format!("gives each test its own `{name}`");
        is_state.then(|| with_hook(ast, Some(at), "beforeEach", &body, Vec::from_iter(unlocked), what))?
    };
    ast.all().filter(is_shared).filter_map(edit).collect()
}

fn undoing_mocks(ast: &SyntaxIndex<'_>) -> Vec<CandidateEdit> {
    let vitest_call = pattern!(r"\bvi\.");
    let owner = if vitest_call.is_match(ast.text) { "vi" } else { "jest" };
    let needed = UNDOING.iter().filter(|(done, undo)| ast.text.contains(done) && !ast.text.contains(undo));
    let edit = |(_, undo): &(&str, &str)| {
        let what = format!("calls `{undo}` after each test");
        with_hook(ast, None, "afterEach", &format!("{owner}.{undo}()"), Vec::new(), what)
    };
    needed.filter_map(edit).collect()
}

fn restoring_variables(ast: &SyntaxIndex<'_>) -> Option<CandidateEdit> {
    let is_set = |at: At| matches!(ast[at].node, Node::Bind(_, [target, _]) if ast.source(target).starts_with("process.env"));
    ast.all().find(|at| is_set(*at) && ast.function_around(*at).is_some())?;
    let first = first_test(ast)?;
    let saved = insert(
        ast.lines_of(&ast[first]).start,
        format!("const originalEnv = {{ ...process.env }}{}\n", ast.terminator()),
    );
    let what = "restores `process.env` after each test".to_owned();
    with_hook(ast, None, "afterEach", "process.env = { ...originalEnv }", vec![saved], what)
}

/// A function without parameters that the file can already call, and whose name says that it starts afresh.
fn calling_resets(library: &Library<'_>, ast: &SyntaxIndex<'_>) -> Vec<CandidateEdit> {
    let imported: Vec<&str> = ast
        .all()
        .filter_map(|at| match ast[at].node {
            Node::Import(import) => import.local,
            Node::Bind(_, [target, value]) if value.name() == "require" => Some(ast.source(target)),
            _ => None,
        })
        .flat_map(|names| names.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .filter(|name| !name.is_empty())
        .collect();
    let is_reset = |name: &str| pattern!(r"^_*(reset|clear)").is_match(name);
    let mut calls: Vec<String> =
        imported.iter().filter(|name| is_reset(name)).map(|name| format!("{name}()")).collect();
    for method in ["reset", "clear"] {
        let is_owner = |name: &&&str| {
            let is_collection = |(index, at): &(usize, At)| {
                pattern!(r"new (Map|Set)\b").is_match(library.asts[*index].code(*at))
            };
            let is_used_as_object = ast.text.contains(&format!("{name}."))
                && !["test", "expect", "vi", "jest", "describe", "it"].contains(name);
            is_used_as_object
                && (!library.bound_to(method).is_empty()
                    || method == "clear" && library.bound_to(name).iter().any(is_collection))
        };
        calls.extend(imported.iter().filter(is_owner).map(|name| format!("{name}.{method}()")));
    }
    let edit = |call: String| {
        let what = format!("calls `{call}` before each test");
        with_hook(ast, None, "beforeEach", &format!("await {call}"), Vec::new(), what)
    };
    calls.into_iter().filter_map(edit).collect()
}
