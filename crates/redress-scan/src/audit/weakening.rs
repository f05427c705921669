//! The mutants of a condition.

use redress_core::pattern;

use super::{Mutant, RiskKind, brief};
use crate::syntax::index::SyntaxIndex;
use crate::syntax::{Expr, Node};

const MAX_CLAUSES: usize = 3;

pub fn mutants(
    ast: &SyntaxIndex<'_>,
    condition: &Expr<'_>,
    refuses_when: bool,
    kind: RiskKind,
) -> Vec<Mutant> {
    let clauses =
        without_each_clause(ast, condition, refuses_when).into_iter().filter(|_| kind < RiskKind::Deletion);
    let boundary = boundary(ast, condition).filter(|_| kind == RiskKind::Money);
    [without(ast, condition, refuses_when, "the check was removed")]
        .into_iter()
        .chain(clauses)
        .chain(boundary)
        .collect()
}

/// A condition that calls or binds something is still worked out. A test that only missed that would pass for one of the refusal.
pub fn without(
    ast: &SyntaxIndex<'_>,
    condition: &Expr<'_>,
    refuses_when: bool,
    what: impl Into<String>,
) -> Mutant {
    let (code, value) = (
        ast.source(condition),
        [["true", "false"], ["True", "False"]][usize::from(ast.is_python())][usize::from(refuses_when)],
    );
    let operator = [["||", "&&"], ["or", "and"]][usize::from(ast.is_python())][usize::from(refuses_when)];
    let has_effects = pattern!(r"\w( :?= |\()").is_match(code);
    let new = if has_effects { format!("(({code}) {operator} {value})") } else { value.to_owned() };
    Mutant::new(ast, ast.range(condition), &new, what)
}

/// Where any one of several conditions refuses, each needs a test of its own.
fn without_each_clause(ast: &SyntaxIndex<'_>, condition: &Expr<'_>, refuses_when: bool) -> Vec<Mutant> {
    fn clauses<'a>(expr: &Expr<'a>, is_or: bool) -> Vec<Expr<'a>> {
        match (expr.node, is_or) {
            (Node::Or(sides), true) | (Node::And(sides), false) => {
                sides.iter().flat_map(|side| clauses(side, is_or)).collect()
            }
            _ => vec![*expr],
        }
    }
    if let Node::Not(inner) = condition.node {
        return without_each_clause(ast, inner, !refuses_when);
    }
    let found = clauses(condition, refuses_when);
    let many = if found.len() > 1 { MAX_CLAUSES } else { 0 };
    // One that only asks whether a value is there keeps the next from crashing.
    let is_a_check = |code: &str| {
        let presence = pattern!(r"^(?:not |!)?([\w.]+)(?: is (?:not )?None| [=!]==? (?:null|undefined))?$");
        presence.captures(code).is_none_or(|it| {
            let uses = found.iter().filter(|other| ast.source(other).contains(&it[1])).count();
            uses == 1 && it[1].contains('.') && RiskKind::of(code).is_some()
        })
    };
    let mutant = |clause| {
        let what = format!("`{}` was dropped from the check", brief(ast.source(clause)));
        without(ast, clause, refuses_when, what)
    };
    found.iter().filter(|it| is_a_check(ast.source(it))).take(many).map(mutant).collect()
}

fn boundary(ast: &SyntaxIndex<'_>, condition: &Expr<'_>) -> Option<Mutant> {
    let operator = pattern!(r" ([<>]=?) ").captures(ast.source(condition))?.get(1)?;
    let (old, start) = (operator.as_str(), ast.range(condition).start + operator.start());
    let new = old.strip_suffix('=').map_or(format!("{old}="), str::to_owned);
    Some(Mutant::new(ast, start..start + old.len(), &new, format!("`{old}` became `{new}`")))
}
