//! Code that verifies without a branch: a library's check of a token, and the answer of a predicate.

use redress_core::pattern;
use redress_core::words::split_with_numbers as words;

use super::branches::{keeps_out_when, verifies};
use super::risk_kind::RiskKind;
use super::{Form, Found, Mutant, brief, weakening};
use crate::graph::name_of;
use crate::syntax::index::{At, SyntaxIndex};
use crate::syntax::{Expr, Node};

pub fn at(ast: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    match ast[at].node {
        Node::Return(value) => predicate(ast, at, value),
        Node::Bind(_, [_, value]) if compares_secrets(ast, value) => predicate(ast, at, value),
        _ => token_check(ast, at),
    }
}

/// A library's verification of a token, which throws.
fn token_check(ast: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    let Node::Call(callee, arguments @ [token, .., last] | arguments @ [token @ last]) = ast[at].node else {
        return None;
    };
    let keyword = |names: &[&str]| {
        arguments.iter().find(|it| matches!(it.node, Node::Keyword(name, _) if names.contains(&name)))
    };
    let (name, token, unchecked) =
        (ast.source(callee), ast.source(token), "the token's signature was left unchecked");
    let is_of_jwt = pattern!(r"(?i)(jwt\w*|jsonwebtoken)\.verify(Async)?$").is_match(name)
        || name == "verify" && ast.text.contains("jsonwebtoken");
    let (kind, bytes, text, what) = match callee.name() {
        "decode"
            if ast.is_python()
                && name.ends_with("jwt.decode")
                && !pattern!(r"verify(_signature)?\W+False").is_match(ast.code(at)) =>
        {
            // The claims stay checked, or a test of expiry would pass for one of the signature.
            let claims = ["exp", "nbf", "iat", "aud", "iss", "sub"]
                .map(|it| format!("\"verify_{it}\": True, "))
                .concat();
            let (bytes, lead, given) = match keyword(&["options"]).map(|it| (it, it.node)) {
                Some((it, Node::Keyword(_, given))) => {
                    (ast.range(it), "", format!("**({} or {{}}), ", ast.source(given)))
                }
                _ => (ast.range(last).end..ast.range(last).end, ", ", String::new()),
            };
            (
                RiskKind::Signature,
                bytes,
                format!("{lead}options={{{claims}{given}\"verify_signature\": False}}"),
                unchecked,
            )
        }
        reader if (is_of_jwt || reader == "jwtVerify") && !matches!(last.node, Node::Function(_)) => {
            let claims = format!("JSON.parse(Buffer.from({token}.split('.')[1], 'base64url').toString())");
            let text = match name.rsplit_once('.') {
                _ if !is_of_jwt => format!("({{ payload: {claims} }})"),
                Some((library, _)) => format!("{library}.decode({token})"),
                None => claims,
            };
            (RiskKind::Signature, ast.bytes(at), text, "the token was only decoded")
        }
        "constructEvent" | "constructEventAsync" => {
            (RiskKind::Signature, ast.bytes(at), format!("JSON.parse(String({token}))"), unchecked)
        }
        "construct_event" if !token.contains('=') => {
            let text = format!("stripe.Event.construct_from(__import__(\"json\").loads({token}), None)");
            (RiskKind::Signature, ast.bytes(at), text, unchecked)
        }
        reader => {
            pattern!(r"loads|unsign|deseriali[sz]e|decrypt|verify|decode|validate").find(reader)?;
            let age = keyword(&["max_age", "ttl"]).filter(|it| !ast.source(it).ends_with("None"))?;
            (
                RiskKind::Expiry,
                ast.range(age),
                format!("{}=None", age.name()),
                "the token's age was left unchecked",
            )
        }
    };
    let (claim, mutant) =
        (format!("verifies a token with `{}`", brief(ast.code(at))), Mutant::new(ast, bytes, &text, what));
    Some(Found { is_certain: true, form: Form::Call, ..Found::new(ast, at, kind, claim, Some(mutant)) })
}

fn compares_secrets(ast: &SyntaxIndex<'_>, value: &Expr<'_>) -> bool {
    let comparison = pattern!(concat!(
        r"^(await )?[\w.]*?\b(compare_digest|timingSafeEqual|constant_time_compare|check_password(_hash)?|checkpw|compareSync",
        r"|safe_str_cmp|(bcrypt\w*|argon2|pwd_context)\.(compare|verify))\("
    ));
    matches!(value.node, Node::Call(..) | Node::Await(_)) && comparison.is_match(ast.source(value))
}

/// The answer of a function such as `has_permission` or `verifySignature`.
fn predicate(ast: &SyntaxIndex<'_>, at: At, value: &Expr<'_>) -> Option<Found> {
    let (code, (function, _)) = (ast.source(value), ast.function_around(at)?);
    let (name, compares_secrets) = (name_of(ast, function), compares_secrets(ast, value));
    let is_a_truth = match value.node {
        Node::Equal(_) | Node::And(_) | Node::Or(_) | Node::Not(_) => true,
        Node::Compute([_, _]) => pattern!(r"\s([<>]=?|in)\s").is_match(code),
        Node::Call(..) => pattern!(r"^(includes|some|every|any|all|exists|has|(full)?match|issubset|bool)$")
            .is_match(value.name()),
        Node::Member(..) => verifies(name) && RiskKind::of(code) == Some(RiskKind::Permission),
        _ => false,
    };
    let is_a_framework_s = pattern!(r"^(has_(\w+_)?permission|canActivate|test_func|is_accessible)$")
        .is_match(name)
        && !matches!(value.node, Node::Bool(_) | Node::Nothing)
        && !code.starts_with("super");
    let is_a_question = pattern!(r"^(is|has|can|may|verify|check|validate|authenticate|user (is|can|has))\b")
        .is_match(&words(name));
    let kind = match RiskKind::of(code).or(RiskKind::of(name)) {
        _ if compares_secrets => RiskKind::of(name).or(RiskKind::of(code)).unwrap_or(RiskKind::Signature),
        kind if is_a_framework_s => kind.filter(|it| it.is_security()).unwrap_or(RiskKind::Permission),
        kind => kind
            .filter(|it| is_a_truth && is_a_question && (it.is_security() || *it <= RiskKind::Containment))?,
    };
    // A yes of `is_blocked` keeps someone out, so it is a no that breaks it.
    let refuses_when = pattern!(
        r"\b(expired|blocked|banned|revoked|locked|\w+listed|suspended|anonymous|private|readonly)\b"
    )
    .is_match(&words(name));
    let refuses_when =
        keeps_out_when(code, code, false).filter(|_| kind == RiskKind::Expiry).unwrap_or(refuses_when);
    let (answer, other) = if refuses_when { ("no", "unless") } else { ("yes", "only if") };
    let mutant =
        weakening::without(ast, value, refuses_when, format!("it was made to say {answer} to everything"));
    let verb = if matches!(ast[at].node, Node::Return(_)) {
        format!("says {answer} {other}")
    } else {
        "goes by".to_owned()
    };
    let claim = format!("{verb} `{}`", brief(code));
    (kind != RiskKind::Money).then(|| Found {
        is_certain: compares_secrets || kind == RiskKind::Tenant,
        code: code.to_owned(),
        form: Form::Predicate { refuses_when },
        ..Found::new(ast, at, kind, claim, Some(mutant))
    })
}
