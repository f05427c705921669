//! Turns a check that looks once into one that waits, and gives a slow step more time.

use redress_core::outcome::Location;
use redress_core::patch::Patch;

use super::{CandidateEdit, Draft};
use crate::syntax::index::{At, Edit, Expectation, SyntaxIndex, expectation, insert};
use crate::syntax::{Expr, Node};

pub struct Wait {
    /// It keeps any sleep before the check. If it passes, the condition comes true late, and not early by accident.
    pub proof: Patch,
    pub edit: CandidateEdit,
    /// It would wait for an error message to go away.
    pub outwaits_an_error: bool,
}

/// A method that looks once, and the assertion that waits for the same thing.
pub(super) const WAITING: [(&str, &str); 9] = [
    ("count", "toHaveCount"),
    ("textContent", "toHaveText"),
    ("inputValue", "toHaveValue"),
    ("allTextContents", "toHaveText"),
    ("url", "toHaveURL"),
    ("title", "toHaveTitle"),
    ("isVisible", "toBeVisible"),
    ("isChecked", "toBeChecked"),
    ("isEnabled", "toBeEnabled"),
];

/// Playwright's own assertion first. Polling works too where the method is a page object's.
pub fn wait_for_condition(draft: &Draft<'_>, failed_at: &Location) -> Vec<Wait> {
    [false, true].into_iter().filter_map(|polls| wait(draft, failed_at, polls)).collect()
}

fn wait(draft: &Draft<'_>, failed_at: &Location, polls: bool) -> Option<Wait> {
    let error_word = redress_core::pattern!(r"(?i)err|alert|toast|warn|invalid|fail");
    draft.parsing(|parser| {
        let ast = parser.open(&failed_at.path)?;
        let statement = ast.statement_on(failed_at.line)?;
        let check =
            expectation(&ast[statement]).filter(|it| it.modifiers.iter().all(|word| *word == "not"))?;
        let earlier: Vec<At> =
            ast.neighbours(statement).into_iter().take_while(|at| *at != statement).collect();
        let (reading, declaration) = match check.subject.node {
            Node::Name(name) => {
                let (at, value) = declaration_of(&ast, &earlier, name)?;
                (value, Some(at))
            }
            _ => (check.subject, None),
        };
        let is_reading = ast.source(reading).contains("await ") || reading.name() == "url";
        let mut edits =
            vec![(ast.bytes(statement), waiting(&ast, &check, reading, polls).filter(|_| is_reading)?)];
        edits.extend(declaration.map(|at| (ast.lines_of(&ast[at]), String::new())));
        let proof = ast.patch(edits.clone())?;
        let before = earlier.iter().rev().find(|at| Some(**at) != declaration);
        // A check for nothing would pass at once without its sleep.
        let is_for_nothing = !check.modifiers.is_empty()
            || check.matcher.contains("Fals")
            || check.expected.iter().any(|it| ["0", "false", "[]"].contains(&ast.source(it)));
        let is_last = |at: At| {
            ast.neighbours(at)
                .iter()
                .skip_while(|it| **it != statement)
                .nth(1)
                .is_none_or(|next| ast.code(*next).starts_with("await "))
        };
        let sleep = before.filter(|at| is_sleep(&ast, **at) && !is_for_nothing && is_last(statement));
        edits.extend(sleep.map(|at| (ast.lines_of(&ast[*at]), String::new())));
        let what = if sleep.is_some() {
            "waits for the condition, in place of a fixed sleep"
        } else {
            "waits for the condition, where it looked once"
        };
        let outwaits_an_error = is_for_nothing && error_word.is_match(ast.source(reading));
        Some(Wait {
            proof,
            outwaits_an_error,
            edit: CandidateEdit { what: what.to_owned(), patch: ast.patch(edits)? },
        })
    })
}

/// The statement just before, if it holds a value that only the check uses.
fn declaration_of<'a>(ast: &SyntaxIndex<'a>, earlier: &[At], name: &str) -> Option<(At, &'a Expr<'a>)> {
    let at = *earlier.last()?;
    let Node::Bind(_, [target, value]) = ast[at].node else { return None };
    let is_private = ast.mentions(ast.function_around(at)?.0, name) == 2;
    (target.name() == name && is_private && ast.stands_alone(&ast[at])).then_some((at, value))
}

fn is_sleep(ast: &SyntaxIndex<'_>, at: At) -> bool {
    let text = ast.code(at);
    let sleep = redress_core::pattern!(
        r"^await (\S+\.waitForTimeout|sleep|delay)\(|^await new Promise\(.*setTimeout"
    );
    ast.stands_alone(&ast[at]) && sleep.is_match(text)
}

fn waiting(
    ast: &SyntaxIndex<'_>,
    check: &Expectation<'_>,
    reading: &Expr<'_>,
    polls: bool,
) -> Option<String> {
    let call = if let Node::Await(call) = reading.node { call } else { reading };
    let expected: Vec<&str> = check.expected.iter().map(|it| ast.source(it)).collect();
    let expected = expected.join(", ");
    let not = if check.modifiers.is_empty() { "" } else { ".not" };
    if let (Node::Call(Expr { node: Node::Member(owner, method), .. }, []), "") = (call.node, not)
        && let Some((_, matcher)) = WAITING.iter().find(|(once, _)| once == method && !polls)
    {
        let is_equality = matches!(check.matcher, "toBe" | "toEqual");
        let is_flag = method.starts_with("is");
        if is_flag && (is_equality && expected == "true" || check.matcher == "toBeTruthy")
            || !is_flag && is_equality
        {
            let expected = if is_flag { "" } else { &expected };
            return Some(format!(
                "await {}({}).{matcher}({expected})",
                ast.source(check.opener),
                ast.source(owner)
            ));
        }
    }
    // Polling runs it again and again, which only a reading can bear.
    let is_repeatable = !redress_core::pattern!(r"\.(click|fill|press|check|post|put|patch|delete|goto)\(")
        .is_match(ast.source(call));
    let prefix = if ast.source(call).contains("await ") { "async " } else { "" };
    (is_repeatable && check.opener.name() == "expect").then(|| {
        format!("await expect.poll({prefix}() => {}){not}.{}({expected})", ast.source(call), check.matcher)
    })
}

/// `millis` is the time that the step had.
pub fn double_timeout(draft: &Draft<'_>, failed_at: &Location, millis: u64) -> Option<CandidateEdit> {
    draft.parsing(|parser| {
        let ast = parser.open(&failed_at.path)?;
        let Node::Await(call) = ast[ast.statement_on(failed_at.line)?].node else { return None };
        let Node::Call(_, arguments) = call.node else { return None };
        let doubled = millis * 2;
        let edit: Edit = match arguments.last().map(|last| (last, last.node)) {
            Some((options, Node::Record([.., last]))) if !call.name().starts_with("select") => {
                match options.field("timeout") {
                    Some(value) => (ast.range(value), doubled.to_string()),
                    None => insert(ast.range(last).end, format!(", timeout: {doubled}")),
                }
            }
            Some((last, _)) => insert(ast.range(last).end, format!(", {{ timeout: {doubled} }}")),
            None => insert(ast.range(call).end - 1, format!("{{ timeout: {doubled} }}")),
        };
        CandidateEdit::of(&ast, vec![edit], format!("doubled the step's timeout to {doubled} ms"))
    })
}
