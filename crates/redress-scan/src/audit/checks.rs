//! Conditions that refuse something, and the predicates behind them.

use redress_core::pattern;
use redress_core::words::split_with_numbers as words;

use super::risk_kind::RiskKind;
use super::{Found, Mutant, brief};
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
    let plain = pattern!(
        r"^abort\(|\b(status|code|sendStatus|status_code|statusCode)\s*[(=:]\s*(4\d\d|\S*(?i:forbidden|unauthorized))|HTTP_4\d\d|,\s*4\d\d\s*\)?$|HttpResponse(Forbidden|BadRequest|NotFound|NotAllowed)|\b(?i:unauthorized|forbidden|bad_?request|not_?found|deny|reject|fail|auth_error\w*)\(|\bnext\((new |err|create)|\berror\(.*\b4\d\d\b"
    );
    let quiet = pattern!(
        r"^return( (False|false|None|null|undefined))?$|^return (False|None),|\bredirect\(|^[\w.]+ = (None|null|False|false)$|^continue$"
    );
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
    let of = |name: &str| {
        RiskKind::of(name).or_else(|| {
            pattern!(r"\b(sign(er|ing|ed)?|verify|jw[sk]|crypto|secur\w+|safe|saniti[sz]e)\b|auth\b")
                .is_match(&words(name))
                .then_some(RiskKind::Signature)
        })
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
    // Messages are the best witnesses, but the strings of a condition are only data.
    let by_condition = RiskKind::of(&pattern!(r#"\b(raise|throw)\b.*"#).replace(code, ""));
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
    let is_about_the_program = pattern!(r"isinstance|issubclass|typeof|hasattr|callable\(|process\.env|get_?[cC]onfig\(|os\.environ|^\(?\s*(not )?settings\.\w+\s*($|or\b)|instanceof|accept_mimetypes|\.accepts\(|\bstatus_code\s*[!=]=|\b(res|resp|response)\.(ok|status)\b").is_match(code) || pattern!(r"TypeError|NotImplemented|ImportError|ImproperlyConfigured|RuntimeError|not (configured|defined|enabled)").is_match(said);
    let by_refusal = RiskKind::of(said).filter(|_| how == Refusal::Plain);
    let is_lookup = pattern!(r"^(!|not )[\w.]+$|^[\w.]+ (is None|===? (null|undefined))$")
        .is_match(code.trim_matches(['(', ')']));
    let is_absence = is_lookup
        && (how == Refusal::Quiet
            || pattern!(r"(?i)404|not.?found|no such|can't be blank|required|missing").is_match(said));
    // A status tells less than a condition, but a message about a repeat tells more.
    let told = match (by_condition, by_refusal) {
        (_, Some(RiskKind::Duplicate | RiskKind::Limit)) => by_refusal,
        // To refuse the owner is some other rule.
        (Some(RiskKind::Tenant), _) if refuses_when && !pattern!(r"!|\bnot\b").is_match(code) => by_refusal,
        _ => by_condition.or(by_refusal),
    };
    let (kind, is_certain) = match (told, setting(ast, at)) {
        _ if (is_about_the_program || is_absence) && how == Refusal::Quiet => return None,
        // A token that is not on file has been revoked.
        (Some(RiskKind::Authentication), _)
            if !is_about_the_program && is_absence && pattern!(r"(?i)token.*not.?found").is_match(said) =>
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
    let mut mutants =
        vec![Mutant::new(ast, ast.range(condition), constant(ast, !refuses_when), "the check was removed")];
    mutants.extend(without_each_clause(ast, condition, refuses_when).filter(|_| kind < RiskKind::Deletion));
    mutants.extend(boundary(ast, condition).filter(|_| kind == RiskKind::Money));
    let claim =
        format!("refuses {} `{}`{message}", if refuses_when { "when" } else { "unless" }, brief(code));
    Some(Found { at: at + 1, kind, is_certain, code: code.to_owned(), claim, mutants })
}

/// Where any one of several conditions refuses, each needs a test of its own.
fn without_each_clause<'s>(
    ast: &'s SyntaxIndex<'_>,
    condition: &Expr<'_>,
    refuses_when: bool,
) -> impl Iterator<Item = Mutant> + 's {
    fn clauses(expr: &Expr<'_>, is_or: bool, found: &mut Vec<crate::syntax::Span>) {
        match (expr.node, is_or) {
            (Node::Or(sides), true) | (Node::And(sides), false) => {
                sides.iter().for_each(|side| clauses(side, is_or, found))
            }
            _ => found.push(expr.span),
        }
    }
    let mut found = Vec::new();
    clauses(condition, refuses_when, &mut found);
    let many = if found.len() > 1 { MAX_CLAUSES } else { 0 };
    found
        .into_iter()
        .map(|span| span.of(Node::Nothing))
        .filter(|it| RiskKind::of(ast.source(it)).is_some() && ast.source(it).contains(['(', '=', '<', '>']))
        .take(many)
        .map(move |clause| {
            Mutant::new(
                ast,
                ast.range(&clause),
                constant(ast, !refuses_when),
                format!("`{}` was dropped from the check", brief(ast.source(&clause))),
            )
        })
}

fn boundary(ast: &SyntaxIndex<'_>, condition: &Expr<'_>) -> Option<Mutant> {
    let operator = pattern!(r" ([<>]=?) ").captures(ast.source(condition))?.get(1)?;
    let other = if operator.len() == 1 {
        format!("{}=", operator.as_str())
    } else {
        operator.as_str()[..1].to_owned()
    };
    let start = ast.range(condition).start;
    Some(Mutant::new(
        ast,
        start + operator.start()..start + operator.end(),
        &other,
        format!("`{}` became `{other}`", operator.as_str()),
    ))
}

/// The answer of a function such as `has_permission` or `verifySignature`.
fn predicate(ast: &SyntaxIndex<'_>, at: At, value: &Expr<'_>) -> Option<Found> {
    let (code, (_, function)) = (ast.source(value), ast.function_around(at)?);
    let compares_secrets = matches!(value.node, Node::Call(..) | Node::Await(_)) && pattern!(r"^(compare_digest|timingSafeEqual|constant_time_compare|check_password(_hash)?|checkpw|compareSync|safe_str_cmp)$").is_match(value.name());
    let is_decision = matches!(value.node, Node::Equal(_) | Node::And(_) | Node::Or(_))
        && pattern!(r"^_?(is|has|can|may|verify|check|validate)[A-Z_]").is_match(function.name);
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
        mutants: vec![mutant],
    })
}
