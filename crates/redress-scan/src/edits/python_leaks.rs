//! Isolation for pytest: narrower fixtures, and changes that `monkeypatch` undoes.

use redress_core::outcome::Location;
use redress_core::{pattern, roles};

use super::tags::importing_pytest;
use super::{CandidateEdit, DraftParser};
use crate::syntax::index::{At, Edit, SyntaxIndex, insert};
use crate::syntax::{Expr, Node};

pub(super) fn isolate(
    parser: &DraftParser<'_>,
    ast: &SyntaxIndex<'_>,
    victim: &Location,
    polluter: Option<&Location>,
) -> Vec<CandidateEdit> {
    let conftests: Vec<SyntaxIndex<'_>> =
        roles::conftests_of(&victim.path).filter_map(|it| parser.open(&it)).collect();
    let mut candidates: Vec<CandidateEdit> =
        [ast].into_iter().chain(&conftests).flat_map(|it| narrower_fixtures(it, ast.text)).collect();
    if let Some(polluter) = polluter
        && let Some(ast) = parser.open(&polluter.path)
        && let Some(test) = function_on(&ast, polluter.line)
    {
        candidates.extend(monkeypatching(&ast, test).into_iter().chain(restoring_collections(&ast, test)));
    }
    candidates
}

fn function_on(ast: &SyntaxIndex<'_>, line: usize) -> Option<At> {
    ast.inside(ast.statement_on(line)?).find(|at| ast.is_function(*at))
}

fn narrower_fixtures(ast: &SyntaxIndex<'_>, user: &str) -> Vec<CandidateEdit> {
    let edit = |at: At| {
        let Node::Function(function) = ast[at].node else { return None };
        let decorator = function.decorators.iter().find(|it| it.name() == "fixture")?;
        let scope = pattern!(r#"scope\s*=\s*["'](session|package|module|class)["']"#)
            .captures(ast.source(decorator))?
            .get(1)?;
        let start = ast.range(decorator).start;
        let patch = ast.patch(vec![(start + scope.start()..start + scope.end(), "function".to_owned())])?;
        let is_used = redress_core::text::contains_word(user, function.name)
            || ast.source(decorator).contains("autouse");
        is_used.then(|| CandidateEdit { what: format!("gives each test its own `{}`", function.name), patch })
    };
    ast.all().filter_map(edit).collect()
}

/// The name that an expression starts from, if the test did not make it.
fn shared_root<'a>(ast: &SyntaxIndex<'a>, test: At, expr: &Expr<'a>) -> Option<&'a str> {
    let name = pattern!(r"^\w+").find(ast.source(expr))?.as_str();
    let is_own = ast.inside(test).any(|at| match ast[at].node {
        Node::Bind(_, [target, _]) => ast.source(target) == name,
        Node::Function(function) => function.parameters.iter().any(|it| it.name() == name),
        _ => false,
    });
    (!is_own).then_some(name)
}

fn monkeypatching(ast: &SyntaxIndex<'_>, test: At) -> Option<CandidateEdit> {
    let Node::Function(function) = ast[test].node else { return None };
    let quote = ast.quote();
    let undoable = |at: At| {
        let call = match ast[at].node {
            Node::Bind(_, [target, value])
                if ast.code(at).strip_prefix(ast.source(target))?.trim_start().starts_with('=') =>
            {
                shared_root(ast, test, target)?;
                let value = ast.source(value);
                match target.node {
                    Node::Index([owner, key]) if ast.source(owner) == "os.environ" => {
                        format!("setenv({}, {value})", ast.source(key))
                    }
                    Node::Index([owner, key]) => {
                        format!("setitem({}, {}, {value})", ast.source(owner), ast.source(key))
                    }
                    Node::Member(owner, name) => {
                        format!("setattr({}, {quote}{name}{quote}, {value})", ast.source(owner))
                    }
                    _ => return None,
                }
            }
            Node::Call(callee, [folder]) if ast.source(callee) == "os.chdir" => {
                format!("chdir({})", ast.source(folder))
            }
            _ => return None,
        };
        Some((ast.bytes(at), format!("monkeypatch.{call}")))
    };
    let mut edits: Vec<Edit> = ast.inside(test).filter_map(undoable).collect();
    edits.first()?;
    if function.parameters.iter().all(|it| it.name() != "monkeypatch") {
        let start = ast.bytes(test).start;
        let opening = start + ast.text[start..].find('(')? + 1;
        edits.push(match function.parameters.first() {
            Some(first) if first.name() == "self" => insert(ast.range(first).end, ", monkeypatch"),
            Some(_) => insert(opening, "monkeypatch, "),
            None => insert(opening, "monkeypatch"),
        });
    }
    CandidateEdit::of(ast, edits, format!("undoes what `{}` sets, with `monkeypatch`", function.name))
}

/// A list, set or dictionary that the test adds to or takes from.
fn restoring_collections(ast: &SyntaxIndex<'_>, test: At) -> Vec<CandidateEdit> {
    let edit = |at: At| {
        let Node::Call(Expr { node: Node::Member(owner, method), .. }, _) = ast[at].node else {
            return None;
        };
        let refill = match *method {
            "append" | "extend" | "insert" | "sort" | "reverse" => "extend",
            "add" | "update" | "setdefault" | "discard" | "__delitem__" => "update",
            _ => return None,
        };
        shared_root(ast, test, owner)?;
        let (name, short) = (ast.source(owner), owner.name().to_lowercase());
        let body =
            format!("saved = {name}.copy()\n    yield\n    {name}.clear()\n    {name}.{refill}(saved)");
        let short = short.trim_start_matches('_');
        let fixture = format!("@pytest.fixture(autouse=True)\ndef restore_{short}():\n    {body}\n\n\n");
        let outermost = ast.outward(test).last()?;
        let edits =
            importing_pytest(ast).into_iter().chain([insert(ast.lines_of(&ast[outermost]).start, fixture)]);
        CandidateEdit::of(ast, edits.collect(), format!("restores `{name}` after each test"))
    };
    ast.inside(test).filter_map(edit).collect()
}
