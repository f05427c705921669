//! Gives each test its own state, where tests share some.

use redress_core::outcome::Location;
use redress_core::pattern;

use super::reach::Library;
use super::{CandidateEdit, Draft, python_leaks};
use crate::syntax::{Binding, Node};
use crate::syntax_index::{At, Edit, SyntaxIndex, insert};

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
    draft.parsing(|desk| {
        let Some(sheet) = desk.open(&victim.path) else { return Vec::new() };
        if sheet.is_python() {
            return python_leaks::isolate(desk, &sheet, victim, polluter);
        }
        let library = Library::around(desk, [victim.path.as_str()]);
        let other = polluter.filter(|it| it.path != victim.path).and_then(|it| desk.open(&it.path));
        let mut remedies: Vec<CandidateEdit> = hooks_for_each_test(&sheet).into_iter().collect();
        for sheet in [&sheet].into_iter().chain(&other) {
            remedies.extend(
                fresh_variables(sheet)
                    .into_iter()
                    .chain(undoing_mocks(sheet))
                    .chain(restoring_variables(sheet)),
            );
        }
        remedies.extend(calling_resets(&library, &sheet));
        remedies
    })
}

fn hooks_for_each_test(sheet: &SyntaxIndex<'_>) -> Option<CandidateEdit> {
    let renamed = |at: At| {
        let Node::Call(callee, _) = sheet[at].node else { return None };
        let new = ["before", "after"].into_iter().find(|when| callee.name() == format!("{when}All"))?;
        let end = sheet.range(callee).end;
        Some(((end - "All".len()..end, "Each".to_owned()), format!("{new}Each")))
    };
    let (mut edits, names): (Vec<Edit>, Vec<String>) = sheet.all().filter_map(renamed).unzip();
    edits.extend(names.iter().filter_map(|name| importing(sheet, name)));
    Some(CandidateEdit {
        what: "runs the shared set-up for each test".to_owned(),
        patch: sheet.patch(edits).filter(|_| !names.is_empty())?,
    })
}

/// Where the file names what it takes from its runner, one more name.
fn importing(sheet: &SyntaxIndex<'_>, name: &str) -> Option<Edit> {
    let import =
        pattern!(r#"\{\s*([^}]*)\}\s*(?:from\s*|=\s*require\()['"](vitest|@jest/globals|node:test)['"]"#);
    let names = import.captures(sheet.text)?.get(1)?;
    (!redress_core::text::contains_word(names.as_str(), name))
        .then(|| insert(names.start(), format!("{name}, ")))
}

/// Adds a hook after the statement, or without one before the file's first test.
fn with_hook(
    sheet: &SyntaxIndex<'_>,
    after: Option<At>,
    hook: &str,
    body: &str,
    mut edits: Vec<Edit>,
    what: String,
) -> Option<CandidateEdit> {
    let is_test = |at: &At| {
        sheet.parent(*at).is_none() && pattern!(r"^(describe|it|test)\b").is_match(sheet.source(&sheet[*at]))
    };
    let anchor = &sheet[after.or_else(|| sheet.all().find(is_test))?];
    let (indent, end) = (sheet.indent(anchor), sheet.terminator());
    let step = pattern!(r"(?m)^(\t| {2,4})\S")
        .captures(sheet.text)
        .and_then(|it| it.get(1))
        .map_or("  ", |it| it.as_str());
    let owner = if sheet.text.contains("@playwright/test") || sheet.text.contains("test.describe") {
        "test."
    } else {
        ""
    };
    let kind = if body.contains("await ") { "async " } else { "" };
    let code = format!("{indent}{owner}{hook}({kind}() => {{\n{indent}{step}{body}{end}\n{indent}}}){end}\n");
    let lines = sheet.lines_of(anchor);
    edits.push(if after.is_some() { insert(lines.end, code) } else { insert(lines.start, code + "\n") });
    edits.extend(importing(sheet, hook));
    Some(CandidateEdit { what, patch: sheet.patch(edits)? })
}

/// Variables of the file or of a `describe`, made once for all its tests.
fn fresh_variables(sheet: &SyntaxIndex<'_>) -> Vec<CandidateEdit> {
    let is_shared = |at: &At| {
        let owner = sheet.function_around(*at).and_then(|(function, _)| sheet.parent(function));
        sheet.is_statement(*at)
            && owner.is_none_or(|call| sheet[call].name() == "describe")
            && sheet.stands_alone(&sheet[*at])
    };
    let edit = |at: At| {
        let Node::Bind(binding @ (Binding::Constant | Binding::Innermost | Binding::Local), [target, value]) =
            sheet[at].node
        else {
            return None;
        };
        let is_state = match value.node {
            Node::List(_) | Node::Record(_) | Node::New(..) => true,
            Node::Call(callee, _) => pattern!(r"^(create|make|build|new)").is_match(callee.name()),
            Node::Number(_) | Node::Bool(_) | Node::Text(_) => binding != Binding::Constant,
            _ => false,
        };
        let Node::Name(name) = target.node else { return None };
        let start = sheet.range(&sheet[at]).start;
        // It keeps its first value, which its type is inferred from and which other declarations may use.
        let unlocked = sheet.text[start..]
            .starts_with("const")
            .then(|| (start..start + "const".len(), "let".to_owned()));
        let body = format!("{name} = {}", sheet.source(value));
        is_state.then(|| {
            with_hook(
                sheet,
                Some(at),
                "beforeEach",
                &body,
                unlocked.into_iter().collect(),
                format!("gives each test its own `{name}`"),
            )
        })?
    };
    sheet.all().filter(is_shared).filter_map(edit).collect()
}

fn undoing_mocks(sheet: &SyntaxIndex<'_>) -> Vec<CandidateEdit> {
    let owner = if pattern!(r"\bvi\.").is_match(sheet.text) { "vi" } else { "jest" };
    let needed =
        UNDOING.iter().filter(|(done, undo)| sheet.text.contains(done) && !sheet.text.contains(undo));
    let edit = |(_, undo): &(&str, &str)| {
        with_hook(
            sheet,
            None,
            "afterEach",
            &format!("{owner}.{undo}()"),
            Vec::new(),
            format!("calls `{undo}` after each test"),
        )
    };
    needed.filter_map(edit).collect()
}

fn restoring_variables(sheet: &SyntaxIndex<'_>) -> Option<CandidateEdit> {
    let is_set = |at: At| matches!(sheet[at].node, Node::Bind(_, [target, _]) if sheet.source(target).starts_with("process.env"));
    sheet.all().find(|at| is_set(*at) && sheet.function_around(*at).is_some())?;
    let first = sheet.all().find(|at| {
        sheet.parent(*at).is_none() && pattern!(r"^(describe|it|test)\b").is_match(sheet.source(&sheet[*at]))
    })?;
    let saved = insert(
        sheet.lines_of(&sheet[first]).start,
        format!("const originalEnv = {{ ...process.env }}{}\n", sheet.terminator()),
    );
    with_hook(
        sheet,
        None,
        "afterEach",
        "process.env = { ...originalEnv }",
        vec![saved],
        "restores `process.env` after each test".to_owned(),
    )
}

/// A function without parameters that the file can already call, and whose name says that it starts afresh.
fn calling_resets(library: &Library<'_>, sheet: &SyntaxIndex<'_>) -> Vec<CandidateEdit> {
    let imported: Vec<&str> = sheet
        .all()
        .filter_map(|at| match sheet[at].node {
            Node::Import(import) => import.local,
            Node::Bind(_, [target, value]) if value.name() == "require" => Some(sheet.source(target)),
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
                pattern!(r"new (Map|Set)\b")
                    .is_match(library.sheets[*index].source(&library.sheets[*index][*at]))
            };
            let is_used_as_object = sheet.text.contains(&format!("{name}."))
                && !["test", "expect", "vi", "jest", "describe", "it"].contains(name);
            is_used_as_object
                && (!library.bound_to(method).is_empty()
                    || method == "clear" && library.bound_to(name).iter().any(is_collection))
        };
        calls.extend(imported.iter().filter(is_owner).map(|name| format!("{name}.{method}()")));
    }
    let edit = |call: String| {
        with_hook(
            sheet,
            None,
            "beforeEach",
            &format!("await {call}"),
            Vec::new(),
            format!("calls `{call}` before each test"),
        )
    };
    calls.into_iter().filter_map(edit).collect()
}
