//! Conditions of a query that keep it to one owner's records, to public ones, or to those that are still valid.

use std::ops::Range;

use redress_core::pattern;
use redress_core::words::split_with_numbers as words;

use super::risk_kind::{RiskKind, compares_owners};
use super::{Form, Found, Mutant, brief};
use crate::syntax::index::{At, SyntaxIndex, string};
use crate::syntax::{Expr, Node};

/// A column, what it is compared to, and the edit that drops the comparison.
type Condition<'a> = (&'a str, &'a str, Range<usize>, String);

pub fn at(ast: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    let (column, value, bytes, text) = in_sql(ast, at).or_else(|| in_call(ast, at))?;
    ast.function_around(at)?;
    let (name, asker) = (
        words(column.rsplit('.').next()?),
        if value.contains(['"', '\'']) && !value.contains(['[', '(']) { String::new() } else { words(value) },
    );
    let is_the_asker =
        pattern!(r"\b(current|session|auth|request|req|ctx|state|locals|g) user\b").is_match(&asker);
    let is_of_owner =
        pattern!(r"\b(user|owner|author|creator|tenant|org(ani[sz]ation)?|workspace|team) (id|username)$");
    let kind = match RiskKind::of(column) {
        // By its id, a query fetches the caller's own record.
        _ if pattern!(r"^(_?id|pk|[A-Z]\w*\.(id|pk)|users?\.id)$").is_match(column) => return None,
        _ if pattern!(r"^(user|owner|author)$").is_match(column) && asker.starts_with("id ") => {
            RiskKind::Tenant
        }
        // A join.
        _ if pattern!(r"^[A-Z][a-z]\w*\.\w+$").is_match(value) => return None,
        Some(RiskKind::Expiry) => RiskKind::Expiry,
        _ if is_the_asker
            || is_of_owner.is_match(&name)
            || compares_owners(&format!("{column} == {value}")) =>
        {
            RiskKind::Tenant
        }
        _ if pattern!(r"\b(private|public|shared)$").is_match(&name) => RiskKind::Tenant,
        _ => pattern!(r"\b(secret|password$|revoked|used$|(delete|edit|access) (key|token))\b")
            .is_match(&name)
            .then_some(RiskKind::Authentication)?,
    };
    let code = ast.text[bytes.clone()].trim_start().to_owned();
    let (claim, mutant) = (
        format!("keeps to records with `{}`", brief(&code)),
        Mutant::new(ast, bytes, &text, "the filter was dropped"),
    );
    // Any other user may be the one whose public page is shown.
    let is_certain = kind == RiskKind::Tenant
        && pattern!(r"\b(current|session|auth|request|req|ctx|g|tenant|org|workspace)\b")
            .is_match(&words(&code));
    Some(Found {
        is_certain,
        code,
        form: Form::QueryFilter,
        ..Found::new(ast, at, kind, claim, Some(mutant))
    })
}

fn in_sql<'a>(ast: &SyntaxIndex<'a>, at: At) -> Option<Condition<'a>> {
    let is_text = |at: At| matches!(ast[at].node, Node::Text(_) | Node::Template(_));
    (is_text(at) && !ast.parent(at).is_some_and(is_text)).then_some(())?;
    let condition = pattern!(
        r"(?is)\bwhere\s(?:.*?\band\s)??\s*(((?:\w+\.)?(?:user|owner|author|tenant|org\w*)_?id)\s*=\s*(\?|%s|[:$@]\w+|%\(\w+\)s))"
    );
    let (found, start) = (condition.captures(ast.code(at))?, ast.bytes(at).start);
    let (whole, (_, [text, column, value])) = (found.get(1)?, found.extract());
    Some((column, value, start + whole.start()..start + whole.end(), format!("({text} OR 1 = 1)")))
}

fn in_call<'a>(ast: &SyntaxIndex<'a>, at: At) -> Option<Condition<'a>> {
    let query_name = pattern!(
        r"^(filter(_by)?|exclude|Q|(and)?[wW]here|find\w*|count|aggregate|get|get_or_none|get_object_or_404|get_list_or_404|(update|delete)(Many|One)?)$"
    );
    let is_joiner = |it: At| pattern!(r"^(and|or)_?$").is_match(ast[it].name());
    matches!(
        ast[at].node,
        Node::Equal(_) | Node::Compute([_, _]) | Node::Keyword(..) | Node::Call(..) | Node::Text(_)
    )
    .then_some(())?;
    let call = ast.outward(at).skip(1).take(6).find(|it| ast.is_call(*it) && !is_joiner(*it))?;
    let (query, parent) = (query_name.find(ast[call].name())?.as_str(), ast.parent(at)?);
    let Node::Call(callee, arguments) = ast[call].node else { return None };
    let dropped = |column: &'a str, value: &Expr<'_>, python: &str, javascript: &str| {
        Some((
            column,
            ast.source(value),
            ast.bytes(at),
            if ast.is_python() { python } else { javascript }.to_owned(),
        ))
    };
    match ast[at].node {
        Node::Equal([column, value]) | Node::Compute([column, value])
            if !matches!(ast[parent].node, Node::Not(_) | Node::If(_))
                && pattern!(r" (==|[<>])=? ").is_match(ast.code(at)) =>
        {
            dropped(ast.source(column), value, "True", "true")
        }
        // Drizzle leaves out a condition that is undefined.
        Node::Call(Expr { node: Node::Name("eq" | "gt" | "gte" | "lt" | "lte"), .. }, [column, value]) => {
            dropped(ast.source(column), value, "True", "undefined")
        }
        Node::Text(_) if query.ends_with("here") && arguments.first()?.span == ast[at].span => {
            let (Node::Member(before, _), [_, .., value]) = (callee.node, arguments) else { return None };
            Some((
                string(&ast[at])?,
                ast.source(value),
                ast.range(before).end..ast.bytes(call).end,
                String::new(),
            ))
        }
        Node::Keyword(name, value)
            if !matches!(value.node, Node::Record(_))
                || value.field("id").is_some()
                || RiskKind::of(name) == Some(RiskKind::Expiry) =>
        {
            let is_condition = if ast.is_python() {
                parent == call && !query.starts_with("update") && (query != "get" || arguments.len() > 1)
            } else {
                // A record may be spread into the one that counts.
                let holder = ast.outward(parent).find(|it| {
                    !matches!(ast[*it].node, Node::Record(_) | Node::Spread(_) | Node::And(_) | Node::If(_))
                })?;
                let is_first = ast.range(arguments.first()?).contains(&ast.bytes(at).start);
                ast[holder].name() == "where"
                    || holder == call && is_first && query != "get" && query != "update"
            };
            is_condition.then(|| dropped(name, value, "**{}", "...{}"))?
        }
        _ => None,
    }
}
