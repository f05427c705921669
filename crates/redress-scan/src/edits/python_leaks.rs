//! Isolation for pytest: narrower fixtures, and changes that `monkeypatch` undoes.

use redress_core::outcome::Location;
use redress_core::pattern;

use super::tags::importing_pytest;
use super::{CandidateEdit, DraftParser};
use crate::syntax::{Expr, Node};
use crate::syntax_index::{At, Edit, SyntaxIndex, insert};
use crate::tree::{folders_above, join};

pub(super) fn isolate(
    desk: &DraftParser<'_>,
    sheet: &SyntaxIndex<'_>,
    victim: &Location,
    polluter: Option<&Location>,
) -> Vec<CandidateEdit> {
    let conftests: Vec<SyntaxIndex<'_>> =
        folders_above(&victim.path).filter_map(|it| desk.open(&join(it, "conftest.py"))).collect();
    let mut remedies: Vec<CandidateEdit> =
        [sheet].into_iter().chain(&conftests).flat_map(|it| narrower_fixtures(it, sheet.text)).collect();
    if let Some((sheet, test)) = polluter
        .and_then(|it| desk.open(&it.path).and_then(|sheet| Some((function_on(&sheet, it.line)?, sheet))))
        .map(|(at, sheet)| (sheet, at))
    {
        remedies.extend(monkeypatching(&sheet, test).into_iter().chain(restoring_collections(&sheet, test)));
    }
    remedies
}

fn function_on(sheet: &SyntaxIndex<'_>, line: usize) -> Option<At> {
    sheet.inside(sheet.statement_on(line)?).find(|at| matches!(sheet[*at].node, Node::Function(_)))
}

fn narrower_fixtures(sheet: &SyntaxIndex<'_>, user: &str) -> Vec<CandidateEdit> {
    let edit = |at: At| {
        let Node::Function(function) = sheet[at].node else { return None };
        let decorator = function.decorators.iter().find(|it| it.name() == "fixture")?;
        let scope = pattern!(r#"scope\s*=\s*["'](session|package|module|class)["']"#)
            .captures(sheet.source(decorator))?
            .get(1)?;
        let start = sheet.range(decorator).start;
        let patch = sheet.patch(vec![(start + scope.start()..start + scope.end(), "function".to_owned())])?;
        let is_used = redress_core::text::contains_word(user, function.name)
            || sheet.source(decorator).contains("autouse");
        is_used.then(|| CandidateEdit { what: format!("gives each test its own `{}`", function.name), patch })
    };
    sheet.all().filter_map(edit).collect()
}

/// The name that an expression starts from, if the test did not make it.
fn shared_root<'a>(sheet: &SyntaxIndex<'a>, test: At, expr: &Expr<'a>) -> Option<&'a str> {
    let name = pattern!(r"^\w+").find(sheet.source(expr))?.as_str();
    let is_own = sheet.inside(test).any(|at| match sheet[at].node {
        Node::Bind(_, [target, _]) => sheet.source(target) == name,
        Node::Function(function) => function.parameters.iter().any(|it| it.name() == name),
        _ => false,
    });
    (!is_own).then_some(name)
}

fn monkeypatching(sheet: &SyntaxIndex<'_>, test: At) -> Option<CandidateEdit> {
    let Node::Function(function) = sheet[test].node else { return None };
    let quote = sheet.quote();
    let undoable = |at: At| {
        let call = match sheet[at].node {
            Node::Bind(_, [target, value])
                if sheet
                    .source(&sheet[at])
                    .strip_prefix(sheet.source(target))?
                    .trim_start()
                    .starts_with('=') =>
            {
                shared_root(sheet, test, target)?;
                let value = sheet.source(value);
                match target.node {
                    Node::Index([owner, key]) if sheet.source(owner) == "os.environ" => {
                        format!("setenv({}, {value})", sheet.source(key))
                    }
                    Node::Index([owner, key]) => {
                        format!("setitem({}, {}, {value})", sheet.source(owner), sheet.source(key))
                    }
                    Node::Member(owner, name) => {
                        format!("setattr({}, {quote}{name}{quote}, {value})", sheet.source(owner))
                    }
                    _ => return None,
                }
            }
            Node::Call(callee, [folder]) if sheet.source(callee) == "os.chdir" => {
                format!("chdir({})", sheet.source(folder))
            }
            _ => return None,
        };
        Some((sheet.range(&sheet[at]), format!("monkeypatch.{call}")))
    };
    let mut edits: Vec<Edit> = sheet.inside(test).filter_map(undoable).collect();
    edits.first()?;
    if function.parameters.iter().all(|it| it.name() != "monkeypatch") {
        let start = sheet.range(&sheet[test]).start;
        let opening = start + sheet.text[start..].find('(')? + 1;
        edits.push(match function.parameters.first() {
            Some(first) if first.name() == "self" => insert(sheet.range(first).end, ", monkeypatch"),
            Some(_) => insert(opening, "monkeypatch, "),
            None => insert(opening, "monkeypatch"),
        });
    }
    Some(CandidateEdit {
        what: format!("undoes what `{}` sets, with `monkeypatch`", function.name),
        patch: sheet.patch(edits)?,
    })
}

/// A list, set or dictionary that the test adds to or takes from.
fn restoring_collections(sheet: &SyntaxIndex<'_>, test: At) -> Vec<CandidateEdit> {
    let edit = |at: At| {
        let Node::Call(Expr { node: Node::Member(owner, method), .. }, _) = sheet[at].node else {
            return None;
        };
        let refill = match *method {
            "append" | "extend" | "insert" | "sort" | "reverse" => "extend",
            "add" | "update" | "setdefault" | "discard" | "__delitem__" => "update",
            _ => return None,
        };
        shared_root(sheet, test, owner)?;
        let (name, short) = (sheet.source(owner), owner.name().to_lowercase());
        let fixture = format!(
            "@pytest.fixture(autouse=True)\ndef restore_{}():\n    saved = {name}.copy()\n    yield\n    {name}.clear()\n    {name}.{refill}(saved)\n\n\n",
            short.trim_start_matches('_')
        );
        let outermost = sheet.outward(test).last()?;
        let edits = importing_pytest(sheet)
            .into_iter()
            .chain([insert(sheet.lines_of(&sheet[outermost]).start, fixture)]);
        Some(CandidateEdit {
            what: format!("restores `{name}` after each test"),
            patch: sheet.patch(edits.collect())?,
        })
    };
    sheet.inside(test).filter_map(edit).collect()
}
