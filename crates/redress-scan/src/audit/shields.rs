//! Protection that is not a condition: decorators, middleware, calls that throw, and filters on a query.

use redress_core::pattern;

use super::kind::{Kind, compares_owners, words};
use super::{Found, Mutant, brief};
use crate::syntax::{Expr, Node};
use crate::syntax_index::{At, SyntaxIndex};

pub fn at(sheet: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    let parent = sheet.parent(at).map(|it| sheet[it].node);
    let is_it = |all: &[Expr<'_>]| all.iter().any(|it| it.span == sheet[at].span);
    match parent {
        Some(Node::Function(function)) if is_it(function.decorators) => decorator(sheet, at),
        Some(Node::Class(class)) if is_it(class.decorators) => decorator(sheet, at),
        Some(Node::Call(callee, arguments))
            if is_it(arguments)
                && !sheet.is_python()
                && pattern!(r"^(get|post|put|patch|delete|all|use)$").is_match(callee.name()) =>
        {
            middleware(sheet, at, arguments)
        }
        _ => None,
    }
    .or_else(|| declaration(sheet, at))
    .or_else(|| filter(sheet, at))
    .or_else(|| throwing_call(sheet, at))
}

/// Such as `login_required` or `requireAdmin`.
fn is_shield_name(code: &str) -> bool {
    pattern!(r"\b(required?|requires|guards?|protect\w*|ensure|authenticate|authori[sz]e\w*|verify|only|passes test|auth|roles|is (admin|authenticated|logged)|check (auth|perm|role|access)\w*)\b").is_match(&words(code))
}

fn shield(code: &str) -> Option<Kind> {
    let words = words(code);
    let kind =
        Kind::of(code).or(pattern!(r"\b(admin|staff|sudo)\b").is_match(&words).then_some(Kind::Permission));
    kind.filter(|kind| {
        is_shield_name(code)
            && kind.is_security()
            && !pattern!(r"\b(optional|exempt|api bearer|handler|controller|router|routes?|callback)\b")
                .is_match(&words)
    })
}

fn found(sheet: &SyntaxIndex<'_>, at: At, kind: Kind, claim: String, mutant: Mutant) -> Found {
    Found {
        at,
        kind,
        // A check of the settings meets no stranger.
        is_certain: !pattern!(r"(^|/)(config|settings)\b").is_match(sheet.path),
        code: sheet.source(&sheet[at]).to_owned(),
        claim,
        mutants: vec![mutant],
    }
}

fn decorator(sheet: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    let (code, range) = (sheet.source(&sheet[at]), sheet.range(&sheet[at]));
    let kind = shield(if sheet[at].name() == "UseGuards" { code } else { sheet[at].name() })?;
    let is_alone = sheet.text[sheet.lines_of(&sheet[at])].trim() == format!("@{code}");
    let bytes = if is_alone { sheet.lines_of(&sheet[at]) } else { range.start.checked_sub(1)?..range.end };
    Some(found(
        sheet,
        at,
        kind,
        format!("is behind `@{}`", brief(code)),
        Mutant::new(sheet, bytes, "", "the decorator was removed"),
    ))
}

fn middleware(sheet: &SyntaxIndex<'_>, at: At, arguments: &[Expr<'_>]) -> Option<Found> {
    let (code, range) = (sheet.source(&sheet[at]), sheet.range(&sheet[at]));
    let is_handler = arguments.len() > 1 && arguments.last()?.span == sheet[at].span;
    let is_on_router =
        pattern!(r"(?i)^\w*(app|router|routes?|server)\b").is_match(sheet.source(&sheet[sheet.parent(at)?]));
    // In `validate(authSchema)`, it is the function that says what is done.
    let is_named_so =
        !matches!(sheet[at].node, Node::Call(callee, _) if !is_shield_name(sheet.source(callee)));
    let kind = shield(code).filter(|_| {
        is_on_router
            && is_named_so
            && !is_handler
            && matches!(sheet[at].node, Node::Name(_) | Node::Member(..) | Node::Call(..))
            && code.len() < 80
    })?;
    let parameters = if sheet.path.ends_with(".ts") {
        "_request: any, _response: any, next: any"
    } else {
        "_request, _response, next"
    };
    let mutant =
        Mutant::new(sheet, range, &format!("({parameters}) => next()"), "the middleware was removed");
    Some(found(sheet, at, kind, format!("is behind `{}`", brief(code)), mutant))
}

/// FastAPI's `dependencies`, Django REST's `permission_classes` and Fastify's hooks.
fn declaration(sheet: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    let (name, value) = match sheet[at].node {
        Node::Keyword(name, value) => (name, value),
        Node::Bind(_, [target, value]) => (target.name(), value),
        _ => return None,
    };
    let code = sheet.source(value);
    let is_it = pattern!(r"^(dependencies|permission_classes|preHandler|onRequest|preValidation)$")
        .is_match(name)
        && !matches!(value.node, Node::Function(_))
        && !code.contains("AllowAny");
    let kind = Kind::of(code)
        .or(code.contains("Is").then_some(Kind::Permission))
        .filter(|kind| is_it && kind.is_security())?;
    let mutant = Mutant::new(sheet, sheet.range(value), "[]", "the check was removed");
    Some(Found {
        code: code.to_owned(),
        ..found(sheet, at, kind, format!("is behind `{}`", brief(code)), mutant)
    })
}

/// A statement such as `check_permission(user)`, whose only effect is to throw.
fn throwing_call(sheet: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    let name = sheet.bare_call(at)?.name();
    pattern!(r"^_*(check|assert|ensure|require|verify|validate|authori[sz]e|enforce|protect)([A-Z_]|$)")
        .find(name)?;
    let kind = Kind::of(name)
        .or(pattern!(r"(?i)owner|admin|access|member").is_match(name).then_some(Kind::Permission))?;
    let claim = format!("goes on only after `{}`", brief(sheet.source(&sheet[at])));
    Some(found(sheet, at, kind, claim, skipping(sheet, at, "the call was removed")))
}

pub fn skipping(sheet: &SyntaxIndex<'_>, statement: At, what: &str) -> Mutant {
    Mutant::new(
        sheet,
        sheet.range(&sheet[statement]),
        if sheet.is_python() { "pass" } else { "void 0" },
        what,
    )
}

/// A query, or a search of a list, that keeps to one owner's records.
fn filter(sheet: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    let (expr, call) =
        (&sheet[at], sheet.outward(at).skip(1).take(6).find(|it| matches!(sheet[*it].node, Node::Call(..)))?);
    let query = sheet[call].name();
    let is_query = pattern!(
        r"^(filter(_by)?|where|find\w*|get|get_object_or_404|get_list_or_404|(update|delete)(Many|One)?)$"
    )
    .is_match(query);
    let code = (is_query && sheet.function_around(at).is_some()).then(|| sheet.source(expr))?;
    let (bytes, text) = match expr.node {
        Node::Equal(_)
            if compares_owners(code)
                && !matches!(sheet[sheet.parent(at)?].node, Node::Not(_) | Node::If(_)) =>
        {
            (sheet.range(expr), if sheet.is_python() { "True" } else { "true" })
        }
        Node::Keyword(name, value) if !matches!(value.node, Node::Record(_)) => {
            let holder = sheet.outward(at).nth(2).map_or("", |it| sheet[it].name());
            let is_condition = if sheet.is_python() {
                sheet.parent(at) == Some(call) && !query.starts_with("update")
            } else {
                holder == "where" || query.starts_with("find") && sheet.outward(at).nth(2) == Some(call)
            };
            let asker = sheet.source(value);
            let is_scoped = compares_owners(&format!("{name} == {asker}"))
                || pattern!(r"^(tenant|org(ani[sz]ation)?|workspace)_?[iI]d$").is_match(name);
            (is_condition && is_scoped && !matches!(name, "id" | "pk")).then_some(())?;
            (sheet.range(expr), if sheet.is_python() { "**{}" } else { "...{}" })
        }
        _ => return None,
    };
    Some(found(
        sheet,
        at,
        Kind::Tenant,
        format!("keeps to records with `{}`", brief(code)),
        Mutant::new(sheet, bytes, text, "the filter was dropped"),
    ))
}
