//! Protection that is not a condition: decorators, middleware, and calls that throw.

use redress_core::pattern;
use redress_core::words::split_with_numbers as words;

use super::checks::is_settings_file;
use super::risk_kind::RiskKind;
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
        Some(Node::Function(function)) if is_it(function.parameters) && ast.is_python() => {
            dependency(ast, at)
        }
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
    .or_else(|| throwing_call(ast, at, inside))
}

/// Such as `login_required` or `requireAdmin`.
fn names_protection(code: &str) -> bool {
    pattern!(concat!(
        r"\b(required?|requires|guards?|protect\w*|ensure|restrict\w*|authenticate(d$)?|authori[sz]e\w*|verify|only",
        r"|passes test|auth|roles|scopes|permissions|has (role|perm|scope)\w*|is (admin|authenticated|logged)|check)\b"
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
    let by_name = throttles
        .then_some(RiskKind::Limit)
        .or(by_name.filter(|kind| names_protection(name) && kind.is_security()));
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
    let is_a_call = ast.is_call(at) && ast[at].name() != "require";
    // After a path, `use` takes a router as well.
    let is_no_router = callee.name() == "use"
        && (arguments.len() == 1 || is_a_call || inside(at).is_some() || code.ends_with("imiter"));
    let is_handler = !is_no_router && arguments.last()?.span == ast[at].span;
    let is_on_router = pattern!(r"(?i)^\w*(app|router|routes?|server)\b").is_match(ast.code(call))
        || arguments.len() > 2 && string(first).is_some_and(|it| it.starts_with('/'));
    // In `validate(authSchema)`, it is the function that says what is done.
    let is_named_so = !matches!(ast[at].node, Node::Call(callee, _) if !names_protection(ast.source(callee)));
    let is_named = matches!(ast[at].node, Node::Name(_) | Node::Member(..)) || is_a_call;
    (is_on_router && is_named && !is_handler).then_some(())?;
    // Express passes `next` third, and Koa and Hono second.
    let text = format!("(...all{}) => all.pop()()", if ast.path.ends_with("js") { "" } else { ": any[]" });
    let (mutant, name) = (
        Mutant::new(ast, range, &text, "the middleware was removed"),
        if code.len() < 80 { code } else { ast[at].name() },
    );
    protection(ast, at, if is_named_so { name } else { "" }, &brief(code), mutant, inside)
}

/// A FastAPI parameter that is there only for its check. Annotations are not in the tree.
fn dependency(ast: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    let parameter = pattern!(
        r"^\w+\s*(?::\s*Annotated\[[^:=]*?|(?::[^:=,]*)?=\s*)(?:Depends|Security)\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))+)\)"
    );
    let (function, start) = (ast.parent(at)?, ast.bytes(at).start);
    let found = parameter.captures(&ast.text[start..ast.bytes(function).end])?.get(1)?;
    let by_name = RiskKind::of(found.as_str()).filter(|it| it.is_security());
    let kind = by_name
        .or(pattern!(r"current_\w*user").is_match(found.as_str()).then_some(RiskKind::Authentication))?;
    (ast.mentions(function, ast[at].name()) == 1).then_some(())?;
    let mutant = Mutant::new(
        ast,
        start + found.start()..start + found.end(),
        "lambda: None",
        "the dependency was removed",
    );
    Some(Found { code: found.as_str().to_owned(), ..declared(ast, at, kind, &brief(found.as_str()), mutant) })
}

/// FastAPI's `dependencies`, Flask's `decorators`, Django REST's `permission_classes` and Fastify's hooks.
fn declaration(ast: &SyntaxIndex<'_>, at: At, inside: Inside<'_>) -> Option<Found> {
    let (name, value) = match ast[at].node {
        Node::Keyword(name, value) => (name, value),
        Node::Bind(_, [target, value]) => (target.name(), value),
        Node::Entry([key, value]) => (string(key)?, value),
        _ => return None,
    };
    let code = ast.source(value);
    let holds_guards = pattern!(
        r"^(dependencies|(method_)?decorators|(permission|throttle)_classes|permission_required|DEFAULT_PERMISSION_CLASSES|preHandler|onRequest|preValidation|rateLimit)$"
    );
    let is_written_out = matches!(value.node, Node::Function(_)) && code.contains(['{', ':']);
    (holds_guards.is_match(name)
        && !is_written_out
        && !pattern!(r"AllowAny|^(\[\]|\(\)|false|None)$").is_match(code))
    .then_some(())?;
    let check = ast.inside(at).find_map(|it| inside(it)?.filter(|it| it.keeps_strangers_out()));
    let by_name = RiskKind::of(code).filter(|it| it.is_security()).or(RiskKind::of(name));
    let kind = by_name.or(check.map(|it| it.kind)).filter(|_| name != "rateLimit" || code.contains("max"))?;
    let mutant = Mutant::new(
        ast,
        ast.range(value),
        if name == "rateLimit" { "false" } else { "[]" },
        "the check was removed",
    );
    let mut found =
        Found { code: code.to_owned(), ..declared(ast, at, kind, &brief(code), mutant).resting_on(check) };
    if name == "permission_required" {
        (found.claim, found.rule) = (format!("is behind `{}`", brief(ast.code(at))), name.to_owned());
    }
    // A test that a stranger is refused says nothing of the guards after the first.
    if let Node::List(all @ [_, _, ..]) = value.node {
        found.mutants.extend(all.iter().map(|one| {
            let rest = Vec::from_iter(all.iter().filter(|it| it.span != one.span).map(|it| ast.source(it)));
            let what = format!("`{}` was removed", brief(ast.source(one)));
            Mutant {
                line: ast.line_at(ast.range(one).start),
                ..Mutant::new(ast, ast.range(value), &format!("[{}]", rest.join(", ")), what)
            }
        }));
    }
    Some(found)
}

/// A statement such as `check_permission(user)`, whose only effect is to throw.
fn throwing_call(ast: &SyntaxIndex<'_>, at: At, inside: Inside<'_>) -> Option<Found> {
    let name = match ast[at].node {
        Node::Return(call @ Expr { node: Node::Call(..), .. }) if call.name().starts_with("assert_") => {
            call.name()
        }
        _ => ast.bare_call(at)?.name(),
    };
    let checking_verb = pattern!(
        r"^(check|assert|ensure|require|verify|validate|is valid|authori[sz]e|enforce|protect|guard|(throw|raise|abort|deny) (if|unless))\b|\b(check|guard|verify)$"
    );
    let code = checking_verb.is_match(&words(name)).then(|| ast.code(at))?;
    let own = inside(if code.starts_with("return") { at + 1 } else { at });
    // With a callback, the call also does what comes after it.
    let calls_back = ast.inside(at).any(|it| ast.is_function(it));
    (own.is_none_or(|it| it.is_some()) && !calls_back && !is_settings_file(ast.path)).then_some(())?;
    let (check, verifies_a_secret) = (
        own.flatten().filter(|it| it.keeps_strangers_out()),
        own.is_none() && pattern!(r"^verify(Async|_\w+)?$").is_match(name),
    );
    let kind = RiskKind::of(name)
        .or(pattern!(r"(?i)owner|admin|access|member|allowed").is_match(name).then_some(RiskKind::Permission))
        .or(own.flatten().map(|it| it.kind).filter(|it| *it <= RiskKind::Limit && !name.contains("validate")))
        .or(verifies_a_secret.then(|| RiskKind::of(code).unwrap_or(RiskKind::Signature)))?;
    let (claim, mutant) =
        (format!("goes on only after `{}`", brief(code)), Mutant::skipping(ast, at, "the call was removed"));
    let mutant =
        if code.starts_with("return") { Mutant { text: "return".to_owned(), ..mutant } } else { mutant };
    Some(Found {
        is_certain: check.is_some(),
        form: Form::Call,
        ..Found::new(ast, at, kind, claim, Some(mutant)).resting_on(check)
    })
}
