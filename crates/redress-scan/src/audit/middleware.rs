//! Protection that is not a condition: decorators, middleware, calls that throw, and filters on a query.

use redress_core::pattern;
use redress_core::words::split_with_numbers as words;

use super::checks::is_settings_file;
use super::risk_kind::{RiskKind, compares_owners};
use super::{Form, Found, Mutant, brief};
use crate::syntax::index::{At, SyntaxIndex, string};
use crate::syntax::{Expr, Node};

/// The gravest check in the project's function that a node names. `None` if the function is not the project's.
pub type Inside<'i> = &'i dyn Fn(At) -> Option<Option<&'i Found>>;

pub fn at(ast: &SyntaxIndex<'_>, at: At, inside: Inside<'_>) -> Option<Found> {
    let parent = ast.parent(at).map(|it| ast[it].node);
    let is_it = |all: &[Expr<'_>]| all.iter().any(|it| it.span == ast[at].span);
    match parent {
        Some(Node::Function(function)) if is_it(function.decorators) => decorator(ast, at, inside),
        Some(Node::Class(class)) if is_it(class.decorators) => decorator(ast, at, inside),
        Some(Node::Class(class)) if is_it(class.bases) && ast[at].name().ends_with("Mixin") => {
            let mutant = Mutant::new(ast, ast.bytes(at), "type(\"_\", (), {})", "the mixin was removed");
            protection(ast, at, ast[at].name(), ast.code(at), mutant, &|_| None)
        }
        Some(Node::Call(_, arguments)) if is_it(arguments) => middleware(ast, at, ast.parent(at)?, inside),
        Some(Node::List(_)) => middleware(ast, at, ast.outward(at).nth(2)?, inside),
        _ => None,
    }
    .or_else(|| declaration(ast, at, inside))
    .or_else(|| filter(ast, at))
    .or_else(|| throwing_call(ast, at, inside))
}

/// Such as `login_required` or `requireAdmin`.
fn names_protection(code: &str) -> bool {
    pattern!(concat!(
        r"\b(required?|requires|guards?|protect\w*|ensure|authenticate|authori[sz]e\w*|verify|only",
        r"|passes test|auth|roles|is (admin|authenticated|logged)|check (auth|perm|role",
        r"|access)\w*)\b"
    ))
    .is_match(&words(code))
}

/// What a guard of the project's own does counts, and not its name. A library's has only its name to show.
fn protection(
    ast: &SyntaxIndex<'_>,
    at: At,
    name: &str,
    shown: &str,
    mutant: Mutant,
    inside: Inside<'_>,
) -> Option<Found> {
    let (words, own) = (words(name), inside(at).map(|it| it.filter(|it| it.keeps_strangers_out())));
    let privileged_user = pattern!(r"\b(admin|staff|sudo|passes test)\b").is_match(&words);
    let lets_strangers_in =
        pattern!(r"\b(optional|exempt|api bearer|handler|controller|router|routes?|callback)\b");
    let by_name = RiskKind::of(name).or(privileged_user.then_some(RiskKind::Permission));
    let throttles = pattern!(r"\b(rate ?limit\w*|limiter|throttl\w+)\b").is_match(&self::words(shown));
    let by_name = by_name
        .filter(|kind| names_protection(name) && kind.is_security())
        .or(throttles.then_some(RiskKind::Limit));
    let kind = by_name.or(own.flatten().map(|it| it.kind)).filter(|_| !lets_strangers_in.is_match(&words))?;
    Some(Found {
        is_certain: own.is_none_or(|it| it.is_some()),
        ..declared(ast, at, kind, shown, mutant).resting_on(own.flatten())
    })
}

fn declared(ast: &SyntaxIndex<'_>, at: At, kind: RiskKind, name: &str, mutant: Mutant) -> Found {
    Found {
        is_certain: true,
        form: Form::Declared,
        ..Found::new(ast, at, kind, format!("is behind `{name}`"), Some(mutant))
    }
}

fn decorator(ast: &SyntaxIndex<'_>, at: At, inside: Inside<'_>) -> Option<Found> {
    let (code, range) = (ast.code(at), ast.bytes(at));
    // One such as `auth.verify_token` registers the function below it.
    (!pattern!(r"\.verify_\w+$").is_match(code)).then_some(())?;
    let name = if matches!(ast[at].name(), "UseGuards" | "method_decorator") { code } else { ast[at].name() };
    let is_alone = ast.text[ast.lines_of(&ast[at])].trim() == format!("@{code}");
    let bytes = if is_alone { ast.lines_of(&ast[at]) } else { range.start.checked_sub(1)?..range.end };
    let mutant = Mutant::new(ast, bytes, "", "the decorator was removed");
    protection(ast, at, name, &format!("@{}", brief(code)), mutant, inside)
}

fn middleware(ast: &SyntaxIndex<'_>, at: At, call: At, inside: Inside<'_>) -> Option<Found> {
    let Node::Call(callee, arguments @ [first, ..]) = ast[call].node else { return None };
    (!ast.is_python() && pattern!(r"^(get|post|put|patch|delete|all|use)$").is_match(callee.name()))
        .then_some(())?;
    let (code, range) = (ast.code(at), ast.bytes(at));
    let is_handler =
        (arguments.len() > 1 || callee.name() != "use") && arguments.last()?.span == ast[at].span;
    let is_on_router = pattern!(r"(?i)^\w*(app|router|routes?|server)\b").is_match(ast.code(call))
        || arguments.len() > 2 && string(first).is_some_and(|it| it.starts_with('/'));
    // In `validate(authSchema)`, it is the function that says what is done.
    let is_named_so = !matches!(ast[at].node, Node::Call(callee, _) if !names_protection(ast.source(callee)));
    let is_named =
        matches!(ast[at].node, Node::Name(_) | Node::Member(..) | Node::Call(..)) && code.len() < 80;
    (is_on_router && is_named && !is_handler).then_some(())?;
    let parameters = if ast.path.ends_with(".ts") {
        "_request: any, _response: any, next: any"
    } else {
        "_request, _response, next"
    };
    let mutant = Mutant::new(ast, range, &format!("({parameters}) => next()"), "the middleware was removed");
    protection(ast, at, if is_named_so { code } else { "" }, &brief(code), mutant, inside)
}

/// FastAPI's `dependencies`, Flask's `decorators`, Django REST's `permission_classes` and Fastify's hooks.
fn declaration(ast: &SyntaxIndex<'_>, at: At, inside: Inside<'_>) -> Option<Found> {
    let (name, value) = match ast[at].node {
        Node::Keyword(name, value) => (name, value),
        Node::Bind(_, [target, value]) => (target.name(), value),
        _ => return None,
    };
    let code = ast.source(value);
    let is_it = pattern!(
        r"^(dependencies|(method_)?decorators|permission_classes|preHandler|onRequest|preValidation)$"
    )
    .is_match(name)
        && !matches!(value.node, Node::Function(_))
        && !code.contains("AllowAny");
    is_it.then_some(())?;
    let check = ast.inside(at).find_map(|it| inside(it)?.filter(|it| it.keeps_strangers_out()));
    let by_name = RiskKind::of(code).or(code.contains("Is").then_some(RiskKind::Permission));
    let kind = by_name.filter(|it| it.is_security()).or(check.map(|it| it.kind))?;
    let mutant = Mutant::new(ast, ast.range(value), "[]", "the check was removed");
    Some(Found { code: code.to_owned(), ..declared(ast, at, kind, &brief(code), mutant).resting_on(check) })
}

/// A statement such as `check_permission(user)`, whose only effect is to throw.
fn throwing_call(ast: &SyntaxIndex<'_>, at: At, inside: Inside<'_>) -> Option<Found> {
    let name = ast.bare_call(at)?.name();
    let checking_verb =
        pattern!(r"^_*(check|assert|ensure|require|verify|validate|authori[sz]e|enforce|protect)([A-Z_]|$)");
    checking_verb.find(name)?;
    let about_access = pattern!(r"(?i)owner|admin|access|member");
    let kind = RiskKind::of(name).or(about_access.is_match(name).then_some(RiskKind::Permission))?;
    let claim = format!("goes on only after `{}`", brief(ast.code(at)));
    let (mutant, own) = (Mutant::skipping(ast, at, "the call was removed"), inside(at));
    (own.is_none_or(|it| it.is_some()) && !is_settings_file(ast.path)).then_some(())?;
    let check = own.flatten().filter(|it| it.keeps_strangers_out());
    Some(Found {
        is_certain: check.is_some(),
        form: Form::Call,
        ..Found::new(ast, at, kind, claim, Some(mutant)).resting_on(check)
    })
}

/// A query, or a search of a list, that keeps to one owner's records.
fn filter(ast: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    let (expr, call) = (&ast[at], ast.outward(at).skip(1).take(6).find(|it| ast.is_call(*it))?);
    let query = ast[call].name();
    let is_query = pattern!(
        r"^(filter(_by)?|exclude|Q|where|find\w*|get|get_object_or_404|get_list_or_404|(update|delete)(Many|One)?)$"
    )
    .is_match(query);
    let code = (is_query && ast.function_around(at).is_some()).then(|| ast.source(expr))?;
    let tenant_key = pattern!(r"^(tenant|org(ani[sz]ation)?|workspace)_?[iI]d$");
    let is_about_privacy = |name: &str| pattern!(r"^(is_?)?(?i:private|public)$").is_match(name);
    let (bytes, text) = match expr.node {
        Node::Equal(_)
            if compares_owners(code) && !matches!(ast[ast.parent(at)?].node, Node::Not(_) | Node::If(_)) =>
        {
            (ast.range(expr), if ast.is_python() { "True" } else { "true" })
        }
        Node::Keyword(name, value) if !matches!(value.node, Node::Record(_)) => {
            let holder = ast.outward(at).nth(2).map_or("", |it| ast[it].name());
            let is_condition = if ast.is_python() {
                // By itself in a `get`, it fetches the caller's own record.
                let is_lookup = query == "get" && matches!(ast[call].node, Node::Call(_, [_]));
                ast.parent(at) == Some(call) && !query.starts_with("update") && !is_lookup
            } else {
                holder == "where" || query.starts_with("find") && ast.outward(at).nth(2) == Some(call)
            };
            let asker = ast.source(value);
            let is_scoped = compares_owners(&format!("{name} == {asker}"))
                || tenant_key.is_match(name)
                || is_about_privacy(name);
            (is_condition && is_scoped && !matches!(name, "id" | "pk")).then_some(())?;
            (ast.range(expr), if ast.is_python() { "**{}" } else { "...{}" })
        }
        _ => return None,
    };
    let mutant = Mutant::new(ast, bytes, text, "the filter was dropped");
    let claim = format!("keeps to records with `{}`", brief(code));
    // Any other user may be the one whose public page is shown.
    let is_certain =
        pattern!(r"\b(current|session|auth|request|req|ctx|g|tenant|org|workspace)\b").is_match(&words(code));
    Some(Found {
        is_certain,
        form: Form::QueryFilter,
        ..Found::new(ast, at, RiskKind::Tenant, claim, Some(mutant))
    })
}
