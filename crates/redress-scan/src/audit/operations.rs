//! Statements whose effect matters: payments, deletions, writes, messages, changes of state.

use redress_core::pattern;
use redress_core::words::split_with_numbers as words;

use super::middleware::skipping;
use super::risk_kind::RiskKind;
use super::{Found, Mutant, brief};
use crate::syntax::Node;
use crate::syntax::index::{At, SyntaxIndex, string};

pub fn at(ast: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    let (kind, claim) = effect(ast, at).or_else(|| assignment(ast, at))?;
    ast.function_around(at)?;
    let code = ast.code(at);
    let mutant = match ast[at].node {
        Node::Enter(context) => Mutant::new(
            ast,
            ast.range(context),
            "__import__(\"contextlib\").nullcontext()",
            "the transaction was removed",
        ),
        _ => skipping(ast, at, "the statement was skipped"),
    };
    Some(Found {
        at,
        kind,
        is_certain: false,
        code: code.to_owned(),
        claim: format!("{claim} `{}`", brief(code.trim_start_matches("await "))),
        mutants: vec![mutant],
    })
}

fn effect(ast: &SyntaxIndex<'_>, at: At) -> Option<(RiskKind, &'static str)> {
    if let Node::Enter(context) = ast[at].node {
        return matches!(context.name(), "atomic")
            .then_some((RiskKind::Transaction, "does all or nothing, inside"));
    }
    let Node::Call(callee, _) = ast.bare_call(at)?.node else { return None };
    let (whole, name) = (words(ast.source(callee)), words(callee.name()));
    let is_stored = pattern!(r"\b(db|session|prisma|objects|repo(sitory)?|collection|knex|models?|client)\b")
        .is_match(&whole);
    Some(match () {
        () if pattern!(r"^(self |this )?(log|logger|logging|console|print|debug|res|response|reply|request session|headers|params|url|parser)\b").is_match(&whole) => return None,
        () if pattern!(r"\b(cache|redis)\b").is_match(&whole) => (pattern!(r"^(del|delete|clear|invalidate)").is_match(&name).then_some(RiskKind::Cache)?, "drops stale data with"),
        () if pattern!(r"^revalidate|^invalidate").is_match(&name) => (RiskKind::Cache, "drops stale data with"),
        () if pattern!(r"^(charge|refund|debit|credit|payout)\b|^(capture|transfer)($| (pay|charge|order|fund|money|amount|balance))|\b(stripe|braintree|paypal)\b").is_match(&name) || whole.contains("stripe ") => (RiskKind::Money, "moves money with"),
        () if pattern!(r"^(delete|destroy|purge)\b").is_match(&name) && (is_stored || name.contains(' ') || ast.is_python()) => (RiskKind::Deletion, "deletes with"),
        () if pattern!(r"^send ?(e?mail|sms|message|notification|invit\w+|\w+ e?mail)|^(notify|publish|enqueue|delay|apply async)$").is_match(&name) => (RiskKind::Message, "tells the outside with"),
        () if pattern!(r"^(save|commit)$").is_match(&name) || is_stored && pattern!(r"^(create|insert|update|upsert|add)\b").is_match(&name) => (RiskKind::Write, "stores its result with"),
        () => return None,
    })
}

fn assignment(ast: &SyntaxIndex<'_>, at: At) -> Option<(RiskKind, &'static str)> {
    let Node::Bind(_, [target, value]) = ast[at].node else { return None };
    let Node::Member(owner, name) = target.node else { return None };
    let is_set_up =
        ast.function_around(at).is_none_or(|(_, function)| crate::syntax::is_constructor(function.name));
    match name {
        _ if is_set_up
            || !ast.is_statement(at)
            || pattern!(r"^(res|response|ctx|err|error)$").is_match(owner.name()) =>
        {
            None
        }
        "status" | "state" if string(value).is_some() || matches!(value.node, Node::Member(..)) => {
            Some((RiskKind::State, "moves a record on with"))
        }
        "balance" | "credits" | "stock" => Some((RiskKind::Money, "keeps the books with")),
        _ => None,
    }
}

/// One that loses data. There is no mutant, since tests seldom run migrations on real rows.
pub fn migration(ast: &SyntaxIndex<'_>) -> Option<Found> {
    let is_loss = |at: &At| {
        let is_undoing = ast.function_around(*at).is_some_and(|(_, it)| it.name.starts_with("down"));
        ast.is_call(*at)
            && !is_undoing
            && pattern!(r"^(RemoveField|DeleteModel|drop_?([cC]olumn|[tT]able)|removeColumn)$")
                .is_match(ast[*at].name())
    };
    let at = ast.all().find(is_loss)?;
    let code = ast.code(at);
    Some(Found {
        at,
        kind: RiskKind::Migration,
        is_certain: false,
        code: code.to_owned(),
        claim: format!("must lose no needed data with `{}`", brief(code)),
        mutants: Vec::new(),
    })
}
