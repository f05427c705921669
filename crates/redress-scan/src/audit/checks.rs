//! Conditions that refuse something.

use redress_core::pattern;
use redress_core::words::split_with_numbers as words;

use super::branches::{Refusal, asks_for_a_session, is_negated, origin, refusing_side, source_of, verifies};
use super::risk_kind::{RiskKind, compares_owners};
use super::{Form, Found, brief, weakening};
use crate::graph::name_of;
use crate::syntax::index::{At, SyntaxIndex};
use crate::syntax::{Expr, Node};

pub fn at(ast: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    match ast[at].node {
        Node::If([condition, then, otherwise]) if !ast.source(condition).starts_with("switch") => {
            let (refuses_when, how, said) = refusing_side(ast, at, condition, then, otherwise)?;
            check(ast, at + 1, refuses_when, how, said)
        }
        Node::Call(callee, [condition, rest @ ..])
            if is_an_assertion(callee, condition) && ast.is_statement(at) =>
        {
            let is_the_language_s = matches!(ast.source(callee), "assert" | "invariant");
            let said = rest
                .first()
                .filter(|_| !is_the_language_s)
                .map(|it| &ast.text[ast.range(it).start..ast.bytes(at).end - 1]);
            check(
                ast,
                ast.inside(at + 1).end,
                false,
                Refusal::Plain,
                said.map_or("AssertionError", |it| it.trim_end().trim_end_matches(',')),
            )
            .filter(|it| said.is_some() || it.kind.is_security() && !asks_for_a_session(&it.code))
        }
        _ => None,
    }
}

/// It throws unless its first argument holds.
fn is_an_assertion(callee: &Expr<'_>, first: &Expr<'_>) -> bool {
    let is_a_condition =
        matches!(first.node, Node::Equal(_) | Node::Not(_) | Node::And(_) | Node::Compute([_, _]));
    matches!(callee.name(), "assert" | "invariant")
        || pattern!(r"^(assert|require|ensure|abort_?[uU]nless)").is_match(callee.name())
            && (is_a_condition || callee.name().ends_with("ondition"))
}

/// A check of the settings meets no stranger.
pub fn is_settings_file(path: &str) -> bool {
    pattern!(r"(^|/)(config|settings)\.\w+$").is_match(path)
}

/// What the names of the function, its class, its parameters, its file and its folder say that it is about.
fn setting(ast: &SyntaxIndex<'_>, at: At) -> Option<RiskKind> {
    let names = ast
        .outward(at)
        .filter(|it| matches!(ast[*it].node, Node::Function(_) | Node::Class(_)))
        .map(|it| name_of(ast, it));
    let security_word = pattern!(
        r"\b(sign(er|ing|ed)?|verify|jw[sk]|crypto|secur\w+|safe|saniti[sz]e|grants?|(un)?seal|(en|de)crypt)\b|auth\b"
    );
    let of = |name: &str| {
        RiskKind::of(name).or_else(|| security_word.is_match(&words(name)).then_some(RiskKind::Signature))
    };
    let parameters =
        ast.function_around(at).map_or(&[][..], |(_, it)| it.parameters).iter().map(|it| it.name());
    names
        .chain(parameters.filter(|it| matches!(*it, "token" | "signature")))
        .chain(ast.path.rsplit('/').take(2))
        .find_map(of)
        .filter(|kind| *kind <= RiskKind::Containment || *kind == RiskKind::Limit)
}

/// It tells of a fault in the program, its settings or another service, and not of what a stranger asked for.
fn is_about_the_program(code: &str, refuses_when: bool, said: &str, denies: bool) -> bool {
    let programming_error = pattern!(
        r"TypeError|NotImplemented|ImportError|ImproperlyConfigured|RuntimeError|(not|already) (configured|defined|enabled)|error while"
    );
    let types_or_settings = pattern!(concat!(
        r"isinstance|issubclass|typeof|hasattr|callable\(|process\.env|get_?[cC]onfig\(|os\.environ",
        r"|^(not )?settings\.\w+$|instanceof|accept_mimetypes|\.accepts\(",
        r"|validate_on_submit|\.is_valid\(\)$|\.method\b| in request\.(POST|form)$"
    ));
    let is_no_guard = |it: &str| {
        types_or_settings.is_match(it) || refuses_when && pattern!(r"\berr(or|no)?\b").is_match(it)
    };
    let clauses =
        || pattern!(r"\s+(or|and|\|\||&&)\s+").split(code).map(|it| it.trim_start_matches('(').trim());
    programming_error.is_match(said)
        || pattern!(r"\bstatus_code\s*(in|[!=]=)|\b(res|resp|response)\.(ok|status)\b").is_match(code)
        || !denies
            && clauses().any(is_no_guard)
            && clauses().all(|it| is_no_guard(it) || RiskKind::of(it).is_none())
}

/// Each of its alternatives is that a value is missing, of a wrong length, or unlike its confirmation.
fn only_asks_what_is_there(code: &str) -> bool {
    let presence = pattern!(concat!(
        r#"^((!|not )[\w.?\[\]'"]+(\.get\([^()]*\))?|[\w.?]+ (is None|===? (null|undefined|''|""))"#,
        r#"|is(Nil|Empty)\(.*|['"]\w+['"] not in [\w.]+|.*(\blen\(|\.length\b|confirm|repeat|password_?2|[!=]= [\w.]*new_?[pP]assword).*)$"#
    ));
    let is_flag = pattern!(
        r"\.(is|has|can|may)[_A-Z]|(?i:permission|admin|active|allowed|verified|valid|confirmed|staff|blocked)\w*$"
    );
    let mut clauses = pattern!(r"\s+(or|\|\|)\s+").split(code).map(|it| it.trim_start_matches('(').trim());
    clauses.all(|it| presence.is_match(it) && !is_flag.is_match(it))
}

/// What the check protects, and whether its own words show that.
fn kind_of(
    ast: &SyntaxIndex<'_>,
    at: At,
    refuses_when: bool,
    (how, said): (Refusal, &str),
    origin: Option<&str>,
) -> Option<(RiskKind, bool)> {
    let code = ast.code(at);
    // To turn away those who are signed in, or the owner, is some other rule.
    let is_against_strangers = is_negated(code) == refuses_when || code.contains("anonymous");
    let sends_to_sign_in = how == Refusal::Redirect
        && is_against_strangers
        && (pattern!(r"(?i)(log|sign).?in").is_match(said) || matches!(code, "!session" | "!token"));
    let is_asked = |(at, _)| {
        verifies(name_of(ast, at)) && RiskKind::of(name_of(ast, at)).is_some_and(RiskKind::is_security)
    };
    let says_no =
        how == Refusal::Quiet && said.ends_with("alse") && ast.function_around(at).is_some_and(is_asked);
    let how = if sends_to_sign_in || says_no { Refusal::Plain } else { how };
    let denies = sends_to_sign_in
        || pattern!(r"(?i)40[13]|unauthori[sz]ed|forbidden|denied|PermissionError").is_match(said);
    let hands_on = pattern!(r"^(raise|(raise|throw|(return )?next\() ?e(rr|rror|xc)?\)?;?)$").is_match(said);
    let is_an_error = matches!(code, "err" | "error");
    if is_an_error && !(denies || origin.is_some_and(|it| it.contains("verify")))
        || hands_on && code.contains("instance")
    {
        return None;
    }
    let is_about_the_program =
        !is_an_error && is_about_the_program(code, refuses_when, said, denies) || is_settings_file(ast.path);
    let is_about_a_session = asks_for_a_session(code);
    let is_about_the_asker = refuses_when
        && pattern!(r"^(not |!)(current_|(request|req|g|ctx\.state)\.)user\.\w+(ed|able)$").is_match(code);
    let by_condition = RiskKind::of(code)
        .or(origin.and_then(RiskKind::of))
        .or(is_about_a_session.then_some(RiskKind::Authentication))
        .or(is_about_the_asker.then_some(RiskKind::Permission))
        .or(pattern!(r"(?i) [<>]=? \S*(max|limit|quota)").is_match(code).then_some(RiskKind::Limit))
        .filter(|it| is_against_strangers || *it != RiskKind::Tenant && !is_about_a_session);
    let template = pattern!(r#"['"][\w/.-]+\.\w+['"]"#);
    let by_refusal = RiskKind::of(&template.replace_all(said, ""))
        .or(sends_to_sign_in.then_some(RiskKind::Authentication))
        .or_else(|| says_no.then(|| setting(ast, at))?)
        .filter(|_| how == Refusal::Plain);
    let caps_a_size = by_condition == Some(RiskKind::Limit)
        && pattern!(r"(?i)payload|body|file|upload|size").is_match(code);
    let is_absence = !(denies || caps_a_size || is_about_the_asker || is_about_a_session || origin.is_some())
        && only_asks_what_is_there(code);
    let is_lookup =
        is_absence && pattern!(r"(?i)404|not.?found|no such|can't be blank|required|missing").is_match(said);
    let is_about_a_form = pattern!(concat!(
        r"(?i)blank|match|same|least|(password|credential).*(required|missing|must)",
        r"|(missing|provide|must).*(password|credential)"
    ));
    Some(match (by_condition, by_refusal) {
        _ if (is_about_the_program || is_absence) && how != Refusal::Plain => return None,
        (None, _) if is_about_a_session => return None,
        _ if is_about_the_program => (RiskKind::Input, false),
        // A token that is not on file has been revoked.
        (_, Some(kind)) if is_absence && kind.is_security() && !is_about_a_form.is_match(said) => {
            (kind, false)
        }
        _ if is_absence => (RiskKind::Input, !is_lookup),
        // A status tells less than a condition, but a message about a repeat tells more.
        (_, Some(kind @ (RiskKind::Duplicate | RiskKind::Limit | RiskKind::Containment))) => (kind, true),
        _ if !is_against_strangers
            && (compares_owners(code)
                || pattern!(r"^[\w.]+\.is_?(?i:admin|superuser|owner)$").is_match(code)) =>
        {
            (RiskKind::Input, (how == Refusal::Plain).then_some(true)?)
        }
        (Some(kind), _) => {
            let is_telling = origin.is_some() || code.contains(['(', '<', '>']);
            (kind, how > Refusal::Quiet || how == Refusal::Quiet && is_telling)
        }
        (None, Some(kind)) => (kind, denies || verifies(code)),
        (None, None) => match setting(ast, at).filter(|_| how != Refusal::Redirect || is_against_strangers) {
            Some(kind) => (kind, false),
            None if hands_on => return None,
            None => (RiskKind::Input, (how == Refusal::Plain).then_some(true)?),
        },
    })
}

fn check(ast: &SyntaxIndex<'_>, at: At, refuses_when: bool, how: Refusal, said: &str) -> Option<Found> {
    let (function, _) = ast.function_around(at)?;
    let (code, origin) = (ast.code(at), origin(ast, at));
    let (kind, is_certain) = kind_of(ast, at, refuses_when, (how, said), origin)?;
    let message = pattern!(r#""([^"]*\w \w[^"]*)"|'([^']*\w \w[^']*)'|`([^`]*\w \w[^`]*)`"#)
        .captures(said)
        .map_or(String::new(), |it| format!(" (\"{}\")", brief(it.extract::<1>().1[0])));
    let asks = verification(ast, at).filter(|_| kind.is_security());
    let origin = origin.map_or(String::new(), |it| format!(", after `{}`", brief(it)));
    let is_nested = ast
        .outward(at)
        .skip(2)
        .take_while(|it| *it != function)
        .any(|it| matches!(ast[it].node, Node::If(_)));
    let when = if refuses_when {
        "when"
    } else if is_nested {
        "in one branch unless"
    } else {
        "unless"
    };
    let claim = if said.is_empty() && refuses_when {
        format!("takes a branch of its own when `{}`{origin}", brief(code))
    } else if said.is_empty() {
        format!("enters a branch only if `{}`{origin}", brief(code))
    } else if how == Refusal::Quiet {
        format!("does `{}` {when} `{}`{origin}", brief(said), brief(code))
    } else {
        format!("refuses {when} `{}`{message}{origin}", brief(code))
    };
    let (found, mutants) =
        (Found::new(ast, at, kind, claim, None), weakening::mutants(ast, &ast[at], refuses_when, kind));
    let unique = pattern!(r"\b(e-?mail|username)\b").find(said).filter(|_| kind == RiskKind::Duplicate);
    let rule = unique.map_or(found.rule.clone(), |it| format!("one of each {}", it.as_str()));
    // A check of a length only spares the real one some work.
    let is_certain =
        is_certain && !(kind.is_security() && pattern!(r"^(len\(\w+\)|\w+\.length) \S+ \d+$").is_match(code));
    Some(Found {
        is_certain,
        asks,
        rule,
        form: Form::Check { refuses_when },
        refusal: brief(said),
        mutants,
        ..found
    })
}

/// The call that does the verifying. With a constant among its arguments, such as a permission, it is a rule of its own.
fn verification(ast: &SyntaxIndex<'_>, condition: At) -> Option<At> {
    let own = ast.inside(condition).find(|it| ast.is_call(*it) && verifies(ast[*it].name()));
    let call = own.or_else(|| ast.inside(source_of(ast, condition)?).find(|it| ast.is_call(*it)))?;
    (!pattern!(r#"[(,=]\s*['"]|\b[A-Z_]{3,}\s*[,)]"#).is_match(ast.code(call))).then_some(call)
}
