//! Which side of a branch refuses, and how.

use redress_core::pattern;
use redress_core::words::split_with_numbers as words;

use super::risk_kind::{RiskKind, compares_owners};
use crate::graph::name_of;
use crate::syntax::index::{At, SyntaxIndex};
use crate::syntax::{Expr, Node};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Refusal {
    /// Only the condition shows that it is one.
    Unseen,
    /// Nothing or false, which ordinary code returns too.
    Quiet,
    Redirect,
    /// An exception, an error status, or an error that is recorded for the caller.
    Plain,
}

fn statements<'a>(body: &'a Expr<'a>) -> Vec<&'a Expr<'a>> {
    match body.node {
        Node::Block(all) | Node::Sequence(all) => all.iter().flat_map(statements).collect(),
        Node::Nothing => Vec::new(),
        _ => vec![body],
    }
}

fn is_a_log(code: &str) -> bool {
    pattern!(r"^([\w.]+\.)?(console|log|logger|logging|debug|print)\b").is_match(code)
}

/// How these statements refuse, and the code that does it.
fn refusal<'a>(ast: &SyntaxIndex<'a>, mut own: Vec<&Expr<'a>>) -> Option<(Refusal, &'a str)> {
    let plain = pattern!(concat!(
        r"(?s)^(return |await )*(\w+\.)*abort\(|\b(status|code|sendStatus|status_code|statusCode|throw|writeHead)\s*[(=:]\s*(4\d\d",
        r"|\S*(?i:forbidden|unauthorized))|HTTP_4\d\d|,\s*4\d\d[\s,]*\)?$|\(\s*4\d\d\s*[,)]",
        r"|HttpResponse(Forbidden|BadRequest|NotFound|NotAllowed)|(\b|_)(?i:unauthorized|forbidden|denied",
        r"|bad_?request|not_?found|deny|reject|fail(ure|ed)?|auth_error\w*|no_permission|error_?response|send_?error)\(",
        r"|\bnext\((new |err|create|\w*Error)|(?i:error)\w*\(.*\b4\d\d\b|\bnew [\w.]*(Error|Exception)\b",
        r"|^return [\w.]*(Error|_error|Forbidden|Unauthorized)\w*\("
    ));
    let recorded = pattern!(concat!(
        r#"(?is)^[\w.\['"]*(err|wrong|invalid|denied)[\w\]'"]* = (['"`{\[]|f['"]|true|(_|t|gettext\w*|new \w+|\w*error)\()"#,
        r#"|(err|invalid|problem)\w*(\[.*\])?\.(append|push|add)\(|(add_?|set|messages\.)(error|warning)\(|\(null, false"#,
        r#"|^(return|res)\b.*[{,(]\s*['"]?(error['"]?\s*[:=]|(success|ok)['"]?: false)"#,
        r#"|^return ['"][\w-]*(invalid|denied|forbidden|unauthori|expired|not.?(found|allowed))[\w-]*['"];?$"#,
        r"|\bflash\w*\(.*\b(error|danger|invalid|incorrect|wrong|not|cannot|denied|must|already|expired|fail\w*)\b"
    ));
    let quiet = pattern!(concat!(
        r"^return( (False|false|None|null|undefined))?$|^return (False|None),",
        r"|^[\w.]+ = (None|null|undefined|False|false)$|^continue$"
    ));
    own.retain(|it| !matches!(it.node, Node::If(_) | Node::Loop(_) | Node::Maybe(_) | Node::Function(_)));
    own.retain(|it| !is_a_log(ast.source(it)));
    let is_plain = |it: &&&Expr<'_>| matches!(it.node, Node::Throw(_)) || plain.is_match(ast.source(it));
    let found = own.iter().find(is_plain).or(own.iter().find(|it| recorded.is_match(ast.source(it))));
    found.map(|it| (Refusal::Plain, ast.source(it))).or_else(|| {
        // A branch that stores or deletes something has done what was asked.
        let acts = |it: &&Expr<'_>| {
            pattern!(r"\.(delete|destroy|save|commit|create|update)\(").is_match(ast.source(it))
        };
        let last = ast.source(own.last().filter(|_| own.len() <= 3)?);
        (!(own.iter().any(acts) && last.contains("edirect"))).then_some(())?;
        let redirect = pattern!(r"(?i)redirect\w*\(").is_match(last).then_some(Refusal::Redirect);
        Some((redirect.or(quiet.is_match(last).then_some(Refusal::Quiet))?, last))
    })
}

pub fn is_negated(code: &str) -> bool {
    let presence = pattern!(r"is not None|!==? (null|undefined|None)");
    pattern!(r"\bnot\b|!|is (None|False)|==? (null|undefined|[fF]alse)")
        .is_match(&presence.replace_all(code, ""))
}

pub fn verifies(code: &str) -> bool {
    pattern!(concat!(
        r"\b(verif|check|compare|valid|authenticate|authori[sz]e|unsign|is (admin|owner|staff|superuser|logged)",
        r"|has (\w+ )?(perm|role|access|privil)|allowed|can\b|(is )?password match|logged in|owns)"
    ))
    .is_match(&words(code))
}

/// For a condition on a variable, the value that the function last gave it, or the callee that hands it to this callback.
pub fn source_of(ast: &SyntaxIndex<'_>, condition: At) -> Option<At> {
    let variable = pattern!(
        r"^\(?(?:!|not )?(\w+)(?:\.(?:valid|ok|success))?(?: is (?:not )?None| [=!]==? (?:null|undefined|false))?\)?$"
    );
    let (name, (start, function)) =
        (variable.captures(ast.code(condition))?, ast.function_around(condition)?);
    let binds_it = |at: &At| matches!(ast[*at].node, Node::Bind(_, [target, _]) if ast.source(target).split(',').next() == Some(&name[1]));
    let caller = ast
        .parent(start)
        .filter(|it| ast.is_call(*it) && function.parameters.iter().any(|it| it.name() == &name[1]));
    (start..condition).rev().find(binds_it).map(|at| ast.inside(at + 1).end).or(caller.map(|it| it + 1))
}

/// The same, if it is a verification or a comparison of owners.
pub fn origin<'a>(ast: &SyntaxIndex<'a>, condition: At) -> Option<&'a str> {
    let at = source_of(ast, condition)?;
    let is_it = match ast[at].node {
        Node::Call(..) | Node::Await(_) => verifies(ast[at].name()),
        _ if ast.parent(at).is_some_and(|it| ast.is_call(it)) => verifies(ast.code(at).split('(').next()?),
        _ => compares_owners(ast.code(at)),
    };
    is_it.then(|| ast.code(at))
}

/// Whether a branch refuses when its condition holds, how, and with what code.
pub fn refusing_side<'a>(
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
    let meaning = origin(ast, at + 1).unwrap_or(code);
    let kind = RiskKind::of(meaning);
    if !is_statement {
        let arm = |(arm, when)| {
            Some((when, Refusal::Plain, refusal(ast, vec![arm]).filter(|it| it.0 == Refusal::Plain)?.1))
        };
        let refused = [(then, true), (otherwise, false)].into_iter().find_map(arm).filter(|_| kind.is_some());
        return refused
            .or((kind == Some(RiskKind::Redirect)).then(|| (is_negated(code), Refusal::Plain, "")));
    }
    let (last, function) =
        (own.last().map_or("", |it| ast.source(it)), name_of(ast, ast.function_around(at)?.0));
    let goes_on = |it: &str| pattern!(r"^(return |await )*next\(\);?$").is_match(it);
    let returns = own.last().is_some_and(|it| matches!(it.node, Node::Return(_))) || goes_on(last);
    let says_yes = own.iter().any(|it| pattern!(r"^\w+ = [tT]rue$").is_match(ast.source(it)));
    let grants = (returns || says_yes) && refusal(ast, own.clone()).is_none();
    let is_guarded = kind.is_some_and(RiskKind::is_security);
    let admits = !is_negated(code)
        && (verifies(meaning)
            || kind == Some(RiskKind::Tenant)
            || asks_for_a_session(code)
            || is_guarded && grants && verifies(function) && !last.contains("edirect"));
    // What follows a branch that returns is its other side.
    let mut other = statements(otherwise);
    if other.is_empty() && returns {
        let next =
            std::iter::successors(Some(at), |it| Some(ast.inside(*it).end).filter(|it| *it < ast.all().end));
        other.extend(
            next.skip(1).take(4).take_while(|it| ast.parent(*it) == ast.parent(at)).map(|it| &ast[it]),
        );
        let is_stern = |(_, said)| RiskKind::of(said).is_some_and(RiskKind::is_security);
        if !(admits || grants && refusal(ast, other.clone()).is_some_and(|it| is_guarded || is_stern(it))) {
            other.clear();
        }
    }
    // Middleware that does not hand the request on has turned it away, however it words that.
    let holds_back =
        goes_on(last) && !other.is_empty() && !other.iter().any(|it| ast.source(it).contains("next()"));
    let is_a_secret = is_guarded
        && (meaning.contains('(') && verifies(meaning)
            || grants
                && (code.contains(['<', '>'])
                    || code.contains("==") && !code.contains(['"', '\'']) && verifies(function)))
        && !asks_for_a_session(code);
    match (refusal(ast, own.clone()), refusal(ast, other)) {
        (Some((Refusal::Plain, said)), _) => Some((true, Refusal::Plain, said)),
        (_, Some((how, said))) if how == Refusal::Plain || admits && kind.is_some() => {
            Some((false, how, said))
        }
        _ if admits && is_a_secret || holds_back && is_guarded => Some((false, Refusal::Plain, "")),
        (Some((how, said)), _) if !admits => Some((true, how, said)),
        _ if kind == Some(RiskKind::Redirect) => Some((!admits, Refusal::Plain, "")),
        _ if returns && is_negated(code) && RiskKind::of(function) == Some(RiskKind::Redirect) => {
            Some((true, Refusal::Quiet, last))
        }
        _ if own.iter().all(|it| is_a_log(ast.source(it))) => None,
        _ => Some((keeps_out_when(code, meaning, returns)?, Refusal::Unseen, "")),
    }
}

/// For a condition that by itself decides who gets what, the value that keeps someone out.
pub fn keeps_out_when(code: &str, meaning: &str, returns: bool) -> Option<bool> {
    let (kind, negated) = (RiskKind::of(meaning)?, is_negated(code));
    let sides = pattern!(r"([a-zA-Z][\w.?]*(?:\(\))?) ([!=]==?|[<>]=?) ([a-zA-Z][\w.?]*)")
        .captures(code)
        .map(|it| it.extract().1);
    let is_a_secret =
        |it: &str| pattern!(r"(?i)token|secret|password|signature|(key|hash|digest)$").is_match(it);
    let is_now = |it: &str| pattern!(r"(?i)now|today|time\b").is_match(it) && RiskKind::of(it).is_none();
    let is_a_rank =
        pattern!(r"\b(is (\w+ )?(admin|superuser|staff|owner|moderator)|has (perm|role|access)\w*)\b")
            .is_match(&words(code));
    match sides {
        Some([left, sign, right]) if kind == RiskKind::Expiry => (is_now(left) != is_now(right)
            && sign.contains(['<', '>']))
        .then(|| is_now(left) == sign.contains('>')),
        Some([left, sign, right]) if kind.is_security() && is_a_secret(left) && is_a_secret(right) => {
            Some(sign.starts_with('!'))
        }
        _ if is_a_rank => (negated || returns).then_some(negated),
        _ => (returns && negated && kind.is_security() && (verifies(meaning) || meaning.ends_with(')')))
            .then_some(true),
    }
}

/// It asks only whether someone is signed in.
pub fn asks_for_a_session(code: &str) -> bool {
    pattern!(concat!(
        r"^((not|is|none|null|undefined|get) )*(((self|this|flask) )?(g|req|request|ctx|context|locals|session|current)",
        r"( (session|state|locals|get))? (user|username|uid|account|logged in|auth|is authenticated)",
        r"|(user|username|uid|logged in)( id)? (not )?in session)",
        r"( (id|is|not|none|null|undefined|authenticated|anonymous))*$"
    ))
    .is_match(words(code).trim())
}
