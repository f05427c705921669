//! Conditions that refuse something, and the predicates behind them.

use redress_core::pattern;
use redress_core::words::split_with_numbers as words;

use super::risk_kind::RiskKind;
use super::{Form, Found, Mutant, brief};
use crate::syntax::index::{At, SyntaxIndex};
use crate::syntax::{Expr, Node};

const MAX_CLAUSES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Refusal {
    /// An exception or an error status.
    Plain,
    /// Nothing, false or a redirect, which ordinary code returns too.
    Quiet,
}

pub fn at(ast: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    match ast[at].node {
        Node::If([condition, then, otherwise]) if !ast.source(condition).starts_with("switch") => {
            branch(ast, at, condition, then, otherwise)
        }
        Node::Return(value) => predicate(ast, at, value),
        _ => None,
    }
}

fn constant(ast: &SyntaxIndex<'_>, value: bool) -> &'static str {
    [["false", "true"], ["False", "True"]][usize::from(ast.is_python())][usize::from(value)]
}

fn statements<'a>(body: &'a Expr<'a>) -> Vec<&'a Expr<'a>> {
    match body.node {
        Node::Block(all) | Node::Sequence(all) => all.iter().flat_map(statements).collect(),
        Node::Nothing => Vec::new(),
        _ => vec![body],
    }
}

/// How a branch refuses, and the code that does it.
fn refusal<'a>(ast: &SyntaxIndex<'a>, body: &'a Expr<'a>) -> Option<(Refusal, &'a str)> {
    let plain = pattern!(concat!(
        r"^abort\(|\b(status|code|sendStatus|status_code|statusCode)\s*[(=:]\s*(4\d\d",
        r"|\S*(?i:forbidden|unauthorized))|HTTP_4\d\d|,\s*4\d\d\s*\)?$",
        r"|HttpResponse(Forbidden|BadRequest|NotFound|NotAllowed)|\b(?i:unauthorized|forbidden",
        r"|bad_?request|not_?found|deny|reject|fail|auth_error\w*)\(|\bnext\((new |err|create)",
        r"|\berror\(.*\b4\d\d\b"
    ));
    let quiet = pattern!(concat!(
        r"^return( (False|false|None|null|undefined))?$|^return (False|None),|\bredirect\(",
        r"|^[\w.]+ = (None|null|False|false)$|^continue$"
    ));
    let own: Vec<&Expr<'_>> = statements(body)
        .into_iter()
        .filter(|it| !matches!(it.node, Node::If(_) | Node::Loop(_) | Node::Maybe(_) | Node::Function(_)))
        .collect();
    let is_plain = |it: &&&Expr<'_>| matches!(it.node, Node::Throw(_)) || plain.is_match(ast.source(it));
    let found = own.iter().find(is_plain).map(|it| (Refusal::Plain, ast.source(it)));
    found.or_else(|| {
        own.last()
            .map(|it| ast.source(it))
            .filter(|code| quiet.is_match(code) && own.len() <= 3)
            .map(|code| (Refusal::Quiet, code))
    })
}

/// What the names of the function, its class and its file say that it is about.
fn setting(ast: &SyntaxIndex<'_>, at: At) -> Option<RiskKind> {
    let names = ast.outward(at).filter_map(|it| match ast[it].node {
        Node::Function(function) => Some(function.name),
        Node::Class(class) => Some(class.name),
        _ => None,
    });
    let security_word =
        pattern!(r"\b(sign(er|ing|ed)?|verify|jw[sk]|crypto|secur\w+|safe|saniti[sz]e)\b|auth\b");
    let of = |name: &str| {
        RiskKind::of(name).or_else(|| security_word.is_match(&words(name)).then_some(RiskKind::Signature))
    };
    names
        .chain([redress_core::paths::file_name(ast.path)])
        .find_map(of)
        .filter(|kind| kind.is_security() || matches!(kind, RiskKind::Money | RiskKind::Limit))
}

fn branch<'a>(
    ast: &SyntaxIndex<'a>,
    at: At,
    condition: &'a Expr<'a>,
    then: &'a Expr<'a>,
    otherwise: &'a Expr<'a>,
) -> Option<Found> {
    let code = ast.source(condition);
    ast.function_around(at).filter(|_| !matches!(code, "err" | "error"))?;
    let is_statement =
        matches!(then.node, Node::Block(_) | Node::Sequence(_) | Node::Return(_) | Node::Throw(_));
    let raising = pattern!(r#"\b(raise|throw)\b.*"#);
    // Messages are the best witnesses, but the strings of a condition are only data.
    let by_condition = RiskKind::of(&raising.replace(code, ""));
    let admits = pattern!(
        r"\b(verify|check|compare|valid|authenticate|authori[sz]e|has (perm|role|access)|allowed|can)\w*\b"
    )
    .is_match(&words(code))
        && !matches!(condition.node, Node::Not(_));
    let (refuses_when, how, said) = match (refusal(ast, then), refusal(ast, otherwise)) {
        _ if !is_statement => return None,
        (Some((how, said)), _) => (true, how, said),
        (None, Some((how, said))) if how == Refusal::Plain || admits => (false, how, said),
        _ if admits
            && by_condition.is_some_and(RiskKind::is_security)
            && statements(then).iter().any(|it| matches!(it.node, Node::Return(_))) =>
        {
            (false, Refusal::Plain, "")
        }
        _ => return None,
    };
    // Handing on an error of another type refuses nothing.
    let handed_on = pattern!(r"^(?:(?:return )?next\((\w+)\)|(?:throw|raise) (\w+));?$")
        .captures(said)
        .map(|it| it.extract::<1>().1[0]);
    if handed_on.is_some_and(|error| {
        code.contains(&format!("{error} instanceof")) || code.contains(&format!("isinstance({error},"))
    }) {
        return None;
    }
    let programming_error = pattern!(
        r"TypeError|NotImplemented|ImportError|ImproperlyConfigured|RuntimeError|not (configured|defined|enabled)"
    );
    let about_types_or_settings = pattern!(concat!(
        r"isinstance|issubclass|typeof|hasattr|callable\(|process\.env|get_?[cC]onfig\(|os\.environ",
        r"|^\(?\s*(not )?settings\.\w+\s*($|or\b)|instanceof|accept_mimetypes|\.accepts\(",
        r"|\bstatus_code\s*[!=]=|\b(res|resp|response)\.(ok|status)\b"
    ));
    let is_about_the_program = about_types_or_settings.is_match(code) || programming_error.is_match(said);
    let by_refusal = RiskKind::of(said).filter(|_| how == Refusal::Plain);
    let is_lookup = pattern!(r"^(!|not )[\w.]+$|^[\w.]+ (is None|===? (null|undefined))$")
        .is_match(code.trim_matches(['(', ')']));
    let says_missing = pattern!(r"(?i)404|not.?found|no such|can't be blank|required|missing");
    let is_absence = is_lookup && (how == Refusal::Quiet || says_missing.is_match(said));
    let negation = pattern!(r"!|\bnot\b");
    // A status tells less than a condition, but a message about a repeat tells more.
    let told = match (by_condition, by_refusal) {
        (_, Some(RiskKind::Duplicate | RiskKind::Limit)) => by_refusal,
        // To refuse the owner is some other rule.
        (Some(RiskKind::Tenant), _) if refuses_when && !negation.is_match(code) => by_refusal,
        _ => by_condition.or(by_refusal),
    };
    let unknown_token = pattern!(r"(?i)token.*not.?found");
    let (kind, is_certain) = match (told, setting(ast, at)) {
        _ if (is_about_the_program || is_absence) && how == Refusal::Quiet => return None,
        // A token that is not on file has been revoked.
        (Some(RiskKind::Authentication), _)
            if !is_about_the_program && is_absence && unknown_token.is_match(said) =>
        {
            (RiskKind::Authentication, false)
        }
        _ if is_about_the_program || is_absence => (RiskKind::Input, false),
        (Some(kind), _) => (kind, how == Refusal::Plain),
        (None, Some(kind)) => (kind, false),
        (None, None) if how == Refusal::Plain => (RiskKind::Input, true),
        (None, None) => return None,
    };
    let message = pattern!(r#""([^"]*\w \w[^"]*)"|'([^']*\w \w[^']*)'|`([^`]*\w \w[^`]*)`"#)
        .captures(said)
        .map_or(String::new(), |it| format!(" (\"{}\")", brief(it.extract::<1>().1[0])));
    let mut mutants = vec![without(ast, condition, refuses_when, "the check was removed")];
    mutants.extend(
        without_each_clause(ast, condition, refuses_when).into_iter().filter(|_| kind < RiskKind::Deletion),
    );
    mutants.extend(boundary(ast, condition).filter(|_| kind == RiskKind::Money));
    let claim =
        format!("refuses {} `{}`{message}", if refuses_when { "when" } else { "unless" }, brief(code));
    Some(Found {
        at: at + 1,
        kind,
        is_certain,
        code: code.to_owned(),
        claim,
        form: Form::Check(message),
        mutants,
    })
}

/// A condition that binds a name is still worked out, or every test would fail for want of that name.
fn without(
    ast: &SyntaxIndex<'_>,
    condition: &Expr<'_>,
    refuses_when: bool,
    what: impl Into<String>,
) -> Mutant {
    let (code, value) = (ast.source(condition), constant(ast, !refuses_when));
    let new = match (ast.is_python(), pattern!(r"\w :?= ").is_match(code)) {
        (_, false) => value.to_owned(),
        (true, _) => format!("(({code}), {value})[1]"),
        (false, _) => format!("(({code}), {value})"),
    };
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

/// The answer of a function such as `has_permission` or `verifySignature`.
fn predicate(ast: &SyntaxIndex<'_>, at: At, value: &Expr<'_>) -> Option<Found> {
    let (code, (_, function)) = (ast.source(value), ast.function_around(at)?);
    let secret_comparison = pattern!(
        r"^(compare_digest|timingSafeEqual|constant_time_compare|check_password(_hash)?|checkpw|compareSync|safe_str_cmp)$"
    );
    let compares_secrets =
        matches!(value.node, Node::Call(..) | Node::Await(_)) && secret_comparison.is_match(value.name());
    let predicate_name = pattern!(r"^_?(is|has|can|may|verify|check|validate)[A-Z_]");
    let is_decision = matches!(value.node, Node::Equal(_) | Node::And(_) | Node::Or(_))
        && predicate_name.is_match(function.name);
    let kind = if compares_secrets {
        RiskKind::of(function.name).or(Some(RiskKind::Signature))
    } else {
        RiskKind::of(code).filter(|_| is_decision).or(RiskKind::of(function.name).filter(|_| is_decision))
    }?;
    let mutant =
        Mutant::new(ast, ast.range(value), constant(ast, true), "it was made to say yes to everything");
    let claim = format!("says yes only if `{}`", brief(code));
    (kind <= RiskKind::Authentication).then(|| Found {
        at,
        kind,
        is_certain: compares_secrets || kind == RiskKind::Tenant,
        code: code.to_owned(),
        claim,
        form: Form::Other,
        mutants: vec![mutant],
    })
}
