//! Conditions that refuse something, and the predicates behind them.

use redress_core::pattern;
use redress_core::words::split_with_numbers as words;

use super::risk_kind::{RiskKind, compares_owners};
use super::{Form, Found, Mutant, brief};
use crate::syntax::index::{At, SyntaxIndex};
use crate::syntax::{Expr, Node};

const MAX_CLAUSES: usize = 3;

/// The weaker come first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Refusal {
    /// Nothing or false, which ordinary code returns too.
    Quiet,
    Redirect,
    /// An exception, an error status, or an error that is recorded for the caller.
    Plain,
}

pub fn at(ast: &SyntaxIndex<'_>, at: At) -> Option<Found> {
    match ast[at].node {
        Node::If([condition, then, otherwise]) if !ast.source(condition).starts_with("switch") => {
            let (refuses_when, how, said) = refusing_side(ast, at, condition, then, otherwise)?;
            check(ast, at + 1, refuses_when, how, said)
        }
        Node::Call(Expr { node: Node::Name("assert"), .. }, [_, ..]) if ast.is_python() => {
            check(ast, at + 2, false, Refusal::Plain, "AssertionError")
                .filter(|it| it.kind.is_security() && !asks_for_a_session(&it.code))
        }
        Node::Return(value) => predicate(ast, at, value),
        Node::Bind(_, [_, value]) if compares_secrets(value) => predicate(ast, at, value),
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

/// How these statements refuse, and the code that does it.
fn refusal<'a>(ast: &SyntaxIndex<'a>, mut own: Vec<&Expr<'a>>) -> Option<(Refusal, &'a str)> {
    let plain = pattern!(concat!(
        r"^(\w+\.)?abort\(|\b(status|code|sendStatus|status_code|statusCode|throw|writeHead)\s*[(=:]\s*(4\d\d",
        r"|\S*(?i:forbidden|unauthorized))|HTTP_4\d\d|,\s*4\d\d\s*\)?$",
        r"|HttpResponse(Forbidden|BadRequest|NotFound|NotAllowed)|\b(?i:unauthorized|forbidden",
        r"|bad_?request|not_?found|deny|reject|fail|auth_error\w*|handle_no_permission)\(|\bnext\((new |err|create)",
        r"|(?i:error)\w*\(.*\b4\d\d\b|^return (new )?[\w.]*(Error|_error|Forbidden|Unauthorized)\w*\("
    ));
    let recorded = pattern!(concat!(
        r#"(?is)^[\w.\['"]*(err|wrong|invalid|denied)[\w\]'"]* = (['"`{\[]|f['"]|true|(_|t|gettext\w*|new \w+|\w*error)\()"#,
        r#"|err\w*(\[.*\])?\.(append|push|add)\(|(add_?|set|messages\.)(error|warning)\(|\(null, false"#,
        r#"|^(return|res)\b.*[{,(]\s*['"]?(error['"]?\s*[:=]|(success|ok)['"]?: false)"#,
        r"|\bflash\w*\(.*\b(error|danger|invalid|incorrect|wrong|not|cannot|denied|must|already|expired|fail\w*)\b"
    ));
    let quiet = pattern!(concat!(
        r"^return( (False|false|None|null|undefined))?$|^return (False|None),",
        r"|^[\w.]+ = (None|null|False|false)$|^continue$"
    ));
    own.retain(|it| !matches!(it.node, Node::If(_) | Node::Loop(_) | Node::Maybe(_) | Node::Function(_)));
    let is_plain = |it: &&&Expr<'_>| matches!(it.node, Node::Throw(_)) || plain.is_match(ast.source(it));
    let found = own.iter().find(is_plain).or(own.iter().find(|it| recorded.is_match(ast.source(it))));
    found.map(|it| (Refusal::Plain, ast.source(it))).or_else(|| {
        let last = ast.source(own.last().filter(|_| own.len() <= 3)?);
        let redirect = pattern!(r"(?i)redirect\w*\(").is_match(last).then_some(Refusal::Redirect);
        Some((redirect.or(quiet.is_match(last).then_some(Refusal::Quiet))?, last))
    })
}

/// A check of the settings meets no stranger.
pub fn is_settings_file(path: &str) -> bool {
    pattern!(r"(^|/)(config|settings)\.\w+$").is_match(path)
}

fn is_negated(code: &str) -> bool {
    let presence = pattern!(r"is not None|!==? (null|undefined|None)");
    pattern!(r"\bnot\b|!|is (None|False)|==? (null|undefined|[fF]alse)")
        .is_match(&presence.replace_all(code, ""))
}

fn verifies(code: &str) -> bool {
    pattern!(concat!(
        r"\b(verif|check|compare|valid|authenticate|authori[sz]e|unsign|is (admin|owner|staff|superuser|logged)",
        r"|has (perm|role|access)|allowed|can\b|(is )?password match|logged in)"
    ))
    .is_match(&words(code))
}

/// For a condition on a variable, the verification or comparison that the function last gave it.
fn origin<'a>(ast: &SyntaxIndex<'a>, condition: At) -> Option<&'a str> {
    let variable = pattern!(r"^\(?(?:!|not )?(\w+)(?: is (?:not )?None| [=!]==? (?:null|undefined))?\)?$");
    let (name, (function, _)) = (variable.captures(ast.code(condition))?, ast.function_around(condition)?);
    let value = (function..condition).rev().find_map(|at| match ast[at].node {
        Node::Bind(_, [target, value]) if ast.source(target).split(',').next() == Some(&name[1]) => {
            Some(value)
        }
        _ => None,
    })?;
    let is_call = matches!(value.node, Node::Call(..) | Node::Await(_));
    (if is_call { verifies(value.name()) } else { compares_owners(ast.source(value)) })
        .then(|| ast.source(value))
}

/// Whether a branch refuses when its condition holds, how, and with what code.
fn refusing_side<'a>(
    ast: &SyntaxIndex<'a>,
    at: At,
    condition: &'a Expr<'a>,
    then: &'a Expr<'a>,
    otherwise: &'a Expr<'a>,
) -> Option<(bool, Refusal, &'a str)> {
    let (code, own) = (ast.source(condition), statements(then));
    let is_statement =
        matches!(then.node, Node::Block(_) | Node::Sequence(_) | Node::Return(_) | Node::Throw(_))
            || ast.is_statement(at) && ast.code(at).starts_with("if");
    is_statement.then_some(())?;
    let meaning = origin(ast, at + 1).unwrap_or(code);
    let kind = RiskKind::of(meaning);
    let admits = !is_negated(code)
        && (verifies(meaning) || kind == Some(RiskKind::Tenant) || asks_for_a_session(code));
    // What follows a branch that returns is its other side.
    let returns = own.last().is_some_and(|it| matches!(it.node, Node::Return(_)) || it.name() == "next");
    let mut other = statements(otherwise);
    if other.is_empty() && returns && admits {
        let next =
            std::iter::successors(Some(at), |it| Some(ast.inside(*it).end).filter(|it| *it < ast.all().end));
        other.extend(
            next.skip(1).take(4).take_while(|it| ast.parent(*it) == ast.parent(at)).map(|it| &ast[it]),
        );
    }
    let is_a_secret = kind.is_some_and(RiskKind::is_security)
        && meaning.contains('(')
        && verifies(meaning)
        && !asks_for_a_session(code);
    match (refusal(ast, own.clone()), refusal(ast, other)) {
        (Some((Refusal::Plain, said)), _) => Some((true, Refusal::Plain, said)),
        (_, Some((how, said))) if how == Refusal::Plain || admits && kind.is_some() => {
            Some((false, how, said))
        }
        _ if admits && is_a_secret => Some((false, Refusal::Plain, "")),
        (Some((how, said)), _) if !admits => Some((true, how, said)),
        _ if kind == Some(RiskKind::Redirect) => Some((!admits, Refusal::Plain, "")),
        _ => None,
    }
}

/// It asks only whether someone is signed in.
fn asks_for_a_session(code: &str) -> bool {
    pattern!(concat!(
        r"^((not|is|none|null|undefined|get) )*(((self|this|flask) )?(g|req|request|ctx|context|locals|session|current)",
        r"( (session|state|locals|get))? (user|username|uid|account|logged in|auth|is authenticated)",
        r"|(user|username|uid|logged in)( id)? (not )?in session)",
        r"( (id|is|not|none|null|undefined|authenticated|anonymous))*$"
    ))
    .is_match(words(code).trim())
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

fn check(ast: &SyntaxIndex<'_>, at: At, refuses_when: bool, how: Refusal, said: &str) -> Option<Found> {
    let (condition, code, origin) = (&ast[at], ast.code(at), origin(ast, at));
    ast.function_around(at).filter(|_| !matches!(code, "err" | "error"))?;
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
        r"TypeError|NotImplemented|ImportError|ImproperlyConfigured|RuntimeError|not (configured|defined|enabled)|error while"
    );
    let about_types_or_settings = pattern!(concat!(
        r"isinstance|issubclass|typeof|hasattr|callable\(|process\.env|get_?[cC]onfig\(|os\.environ",
        r"|^\(?\s*(not )?settings\.\w+\s*($|or\b)|instanceof|accept_mimetypes|\.accepts\(",
        r"|validate_on_submit|\.is_valid\(\)$|\.method\b|\bstatus_code\s*[!=]=|\b(res|resp|response)\.(ok|status)\b"
    ));
    let clauses = || pattern!(r"\s+(or|\|\|)\s+").split(code).map(|it| it.trim_start_matches('(').trim());
    let is_about_the_program = about_types_or_settings.is_match(code)
        || programming_error.is_match(said)
        || is_settings_file(ast.path)
        || refuses_when && clauses().all(|it| pattern!(r"\berr(or|no)\b").is_match(it));
    // To turn away those who are signed in, or the owner, is some other rule.
    let is_against_strangers = is_negated(code) == refuses_when || code.contains("anonymous");
    let is_about_a_session = asks_for_a_session(code);
    let by_condition = RiskKind::of(code)
        .or(origin.and_then(RiskKind::of))
        .or(is_about_a_session.then_some(RiskKind::Authentication));
    let by_condition =
        by_condition.filter(|it| is_against_strangers || *it != RiskKind::Tenant && !is_about_a_session);
    let template = pattern!(r#"['"][\w/.-]+\.\w+['"]"#);
    let by_refusal = RiskKind::of(&template.replace_all(said, "")).filter(|_| how == Refusal::Plain);
    let denies = pattern!(r"(?i)40[13]|unauthori[sz]ed|forbidden|denied|PermissionError").is_match(said);
    let presence = pattern!(concat!(
        r#"^((!|not )[\w.?\[\]'"]+(\.get\([^()]*\))?|[\w.?]+ (is None|===? (null|undefined|''|""))"#,
        r#"|is(Nil|Empty)\(.*|['"]\w+['"] not in [\w.]+|.*(\blen\(|\.length\b|confirm|repeat|password_?2|[!=]= [\w.]*new_?[pP]assword).*)$"#
    ));
    let is_flag = pattern!(r"\.(is|has|can)[_A-Z]|(?i:admin|active|allowed|verified|valid)\w*$");
    let is_absence = !(denies || is_about_a_session || origin.is_some())
        && clauses().all(|it| presence.is_match(it) && !is_flag.is_match(it));
    let is_lookup =
        is_absence && pattern!(r"(?i)404|not.?found|no such|can't be blank|required|missing").is_match(said);
    let (kind, is_certain) = match (by_condition, by_refusal) {
        _ if (is_about_the_program || is_absence) && how != Refusal::Plain => return None,
        (None, _) if is_about_a_session => return None,
        _ if is_about_the_program => (RiskKind::Input, false),
        // A token that is not on file has been revoked.
        (_, Some(kind))
            if is_absence
                && kind.is_security()
                && !pattern!(r"(?i)required|missing|provided|must|blank|match|same|least").is_match(said) =>
        {
            (kind, false)
        }
        _ if is_absence => (RiskKind::Input, !is_lookup),
        // A status tells less than a condition, but a message about a repeat tells more.
        (_, Some(kind @ (RiskKind::Duplicate | RiskKind::Limit))) => (kind, true),
        _ if !is_against_strangers
            && (compares_owners(code)
                || pattern!(r"^[\w.]+\.is_?(?i:admin|superuser|owner)$").is_match(code)) =>
        {
            (RiskKind::Input, (how == Refusal::Plain).then_some(true)?)
        }
        (Some(kind), _) => {
            (kind, how != Refusal::Quiet || origin.is_some() || code.contains(['(', '<', '>']))
        }
        (None, Some(kind)) => (kind, denies || verifies(code)),
        (None, None) => match setting(ast, at).filter(|_| how != Refusal::Redirect || is_against_strangers) {
            Some(kind) => (kind, false),
            None if pattern!(r"^(raise|(raise|throw) e(rr|rror|xc)?)$").is_match(said) => return None,
            None => (RiskKind::Input, (how == Refusal::Plain).then_some(true)?),
        },
    };
    let message = pattern!(r#""([^"]*\w \w[^"]*)"|'([^']*\w \w[^']*)'|`([^`]*\w \w[^`]*)`"#)
        .captures(said)
        .map_or(String::new(), |it| format!(" (\"{}\")", brief(it.extract::<1>().1[0])));
    let mut mutants = vec![without(ast, condition, refuses_when, "the check was removed")];
    mutants.extend(
        without_each_clause(ast, condition, refuses_when).into_iter().filter(|_| kind < RiskKind::Deletion),
    );
    mutants.extend(boundary(ast, condition).filter(|_| kind == RiskKind::Money));
    let origin = origin.map_or(String::new(), |it| format!(", after `{}`", brief(it)));
    let is_nested = ast
        .outward(at)
        .skip(2)
        .take_while(|it| !ast.is_function(*it))
        .any(|it| matches!(ast[it].node, Node::If(_)));
    let when = if refuses_when {
        "when"
    } else if is_nested {
        "in one branch unless"
    } else {
        "unless"
    };
    let claim = if said.is_empty() {
        format!("enters a branch only if `{}`{origin}", brief(code))
    } else if how == Refusal::Quiet {
        format!("does `{}` {when} `{}`{origin}", brief(said), brief(code))
    } else {
        format!("refuses {when} `{}`{message}{origin}", brief(code))
    };
    let found = Found::new(ast, at, kind, claim, None);
    Some(Found { is_certain, form: Form::Check { refuses_when }, refusal: brief(said), mutants, ..found })
}

/// A condition that calls or binds something is still worked out. A test that only missed that would pass for one of the refusal.
fn without(
    ast: &SyntaxIndex<'_>,
    condition: &Expr<'_>,
    refuses_when: bool,
    what: impl Into<String>,
) -> Mutant {
    let (code, value) = (ast.source(condition), constant(ast, !refuses_when));
    let operator = [["||", "&&"], ["or", "and"]][usize::from(ast.is_python())][usize::from(refuses_when)];
    let has_effects = pattern!(r"\w( :?= |\()").is_match(code);
    let new = if has_effects { format!("(({code}) {operator} {value})") } else { value.to_owned() };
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

fn compares_secrets(value: &Expr<'_>) -> bool {
    let comparison = pattern!(
        r"^(compare_digest|timingSafeEqual|constant_time_compare|check_password(_hash)?|checkpw|compareSync|safe_str_cmp)$"
    );
    matches!(value.node, Node::Call(..) | Node::Await(_)) && comparison.is_match(value.name())
}

/// The answer of a function such as `has_permission` or `verifySignature`.
fn predicate(ast: &SyntaxIndex<'_>, at: At, value: &Expr<'_>) -> Option<Found> {
    let (code, (_, function)) = (ast.source(value), ast.function_around(at)?);
    let compares_secrets = compares_secrets(value);
    let predicate_name = pattern!(r"^_?(is|has|can|may|verify|check|validate)[A-Z_]");
    let is_decision = matches!(value.node, Node::Equal(_) | Node::And(_) | Node::Or(_))
        && predicate_name.is_match(function.name)
        || pattern!(r"^has_(object_)?permission$").is_match(function.name)
            && !matches!(value.node, Node::Bool(_) | Node::Nothing);
    let kind = if compares_secrets {
        RiskKind::of(function.name).or(Some(RiskKind::Signature))
    } else {
        RiskKind::of(code).filter(|_| is_decision).or(RiskKind::of(function.name).filter(|_| is_decision))
    }?;
    let mutant = without(ast, value, false, "it was made to say yes to everything");
    let claim = format!("says yes only if `{}`", brief(code));
    (kind.is_security() && kind != RiskKind::Expiry).then(|| Found {
        is_certain: compares_secrets || kind == RiskKind::Tenant,
        code: code.to_owned(),
        form: Form::Predicate,
        ..Found::new(ast, at, kind, claim, Some(mutant))
    })
}
