//! Statements whose effect matters: payments, deletions, writes, messages, changes of state.

use redress_core::pattern;
use redress_core::words::split_with_numbers as words;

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
        _ => Mutant::skipping(ast, at, "the statement was skipped"),
    };
    let claim = format!("{claim} `{}`", brief(code.trim_start_matches("await ")));
    Some(Found::new(ast, at, kind, claim, Some(mutant)))
}

fn effect(ast: &SyntaxIndex<'_>, at: At) -> Option<(RiskKind, &'static str)> {
    if let Node::Enter(context) = ast[at].node {
        return matches!(context.name(), "atomic")
            .then_some((RiskKind::Transaction, "does all or nothing, inside"));
    }
    let Node::Call(callee, arguments) = ast.bare_call(at)?.node else { return None };
    let (whole, name) = (words(ast.source(callee)), words(callee.name()));
    let is_stored = pattern!(r"\b(db|session|prisma|objects|repo(sitory)?|collection|knex|models?|client)\b")
        .is_match(&whole);
    let log_or_response = pattern!(
        r"^(self |this )?(log|logger|logging|console|print|debug|res|response|reply|request session|headers|params|url|parser)\b"
    );
    let cache = pattern!(r"\b(cache|redis)\b");
    let eviction = pattern!(r"^(del|delete|clear|invalidate)");
    let invalidation = pattern!(r"^revalidate|^invalidate");
    let payment = pattern!(concat!(
        r"^(charge|refund|debit|credit|payout)\b|^(capture|transfer)($",
        r"| (pay|charge|order|fund|money|amount|balance))|\b(stripe|braintree|paypal)\b"
    ));
    let deletion = pattern!(r"^(delete|destroy|purge)\b");
    let message = pattern!(
        r"^send ?(e?mail|sms|message|notification|invit\w+|\w+ e?mail)|^(notify|publish|enqueue|delay|apply async)$"
    );
    let saving = pattern!(r"^(save|commit)$");
    let storing = pattern!(r"^(create|insert|update|upsert|add)\b");
    Some(match () {
        () if log_or_response.is_match(&whole) => return None,
        () if cache.is_match(&whole) => {
            (eviction.is_match(&name).then_some(RiskKind::Cache)?, "drops stale data with")
        }
        () if invalidation.is_match(&name) => (RiskKind::Cache, "drops stale data with"),
        () if payment.is_match(&name) || whole.contains("stripe ") => (RiskKind::Money, "moves money with"),
        () if deletion.is_match(&name) && (is_stored || name.contains(' ') || ast.is_python()) => {
            (RiskKind::Deletion, "deletes with")
        }
        () if pattern!(r"^(revoke|b(la|lo)ck ?list)\b").is_match(&name)
            || name == "remove" && pattern!(r"\b(token|session)\b").is_match(&whole)
            || pattern!(r"^(execute|del)$").is_match(&name)
                && pattern!(r"\bdel(ete from\b|$)").is_match(&whole) =>
        {
            (RiskKind::Deletion, "takes away for good with")
        }
        () if pattern!(r"\bsession (destroy|flush|clear|regenerate|cycle key)$|\blog ?out( user)?$")
            .is_match(&whole) =>
        {
            (RiskKind::Deletion, "ends a session with")
        }
        () if message.is_match(&name) => (RiskKind::Message, "tells the outside with"),
        () if saving.is_match(&name) || is_stored && storing.is_match(&name) && !arguments.is_empty() => {
            (RiskKind::Write, "stores its result with")
        }
        () => return None,
    })
}

fn assignment(ast: &SyntaxIndex<'_>, at: At) -> Option<(RiskKind, &'static str)> {
    let Node::Bind(_, [target, value]) = ast[at].node else { return None };
    let Node::Member(owner, name) = target.node else { return None };
    let is_set_up =
        ast.function_around(at).is_none_or(|(_, function)| crate::syntax::is_constructor(function.name));
    let response_or_error = pattern!(r"^(res|response|ctx|err|error)$");
    match name {
        _ if is_set_up || !ast.is_statement(at) || response_or_error.is_match(owner.name()) => None,
        "status" | "state" if string(value).is_some() || matches!(value.node, Node::Member(..)) => {
            Some((RiskKind::State, "moves a record on with"))
        }
        "balance" | "credits" | "stock" => Some((RiskKind::Money, "keeps the books with")),
        _ => None,
    }
}

/// One that loses data. There is no mutant, since tests seldom run migrations on real rows.
pub fn migration(ast: &SyntaxIndex<'_>) -> Option<Found> {
    let data_loss = pattern!(r"^(RemoveField|DeleteModel|drop_?([cC]olumn|[tT]able)|removeColumn)$");
    let is_loss = |at: &At| {
        let is_undoing = ast.function_around(*at).is_some_and(|(_, it)| it.name.starts_with("down"));
        ast.is_call(*at) && !is_undoing && data_loss.is_match(ast[*at].name())
    };
    let at = ast.all().find(is_loss)?;
    let claim = format!("must lose no needed data with `{}`", brief(ast.code(at)));
    Some(Found::new(ast, at, RiskKind::Migration, claim, None))
}
