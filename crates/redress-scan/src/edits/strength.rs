//! The mechanical check that an edit leaves a test as strict as it was.

use redress_core::patch::Patch;
use redress_core::pattern;

use super::waits::WAITING;
use super::{Draft, tags};
use crate::syntax::Node;
use crate::syntax::index::{At, SyntaxIndex, expectation};

/// A pattern for every way to keep a test from running, or from counting.
pub const SKIP: &str =
    r"\.(skip|skipif|fixme|fail|failing|fails|todo|only|xfail)\b|\b[xf](it|test|describe)\(";
/// What lets a test pass without passing, and how to say that it was added.
const ESCAPES: [(&str, &str); 5] = [
    (SKIP, "a skip"),
    (r"\bforce\s*[:=]\s*[tT]rue", "`force`"),
    (r"\bretr(y|ies|yTimes)\b|\.toPass\(|reruns=[1-9]", "a retry"),
    (r"\bcatch\b|\bexcept\b|\.soft\(|suppress\(", "a way to swallow a failure"),
    (r"\breturn\b", "an early `return`"),
];

/// How the patch weakens a test, if it does.
pub fn weakening(draft: &Draft<'_>, patch: &Patch) -> Option<String> {
    check(draft, patch, |old, new| new_escape(old, new).or_else(|| lost_claim(old, new)))
}

/// The same for a rewrite, which may assert other things but not fewer.
pub fn hollowing(draft: &Draft<'_>, patch: &Patch) -> Option<String> {
    let always_holds = pattern!(r"^true |^assert(True|\d+)$");
    let firm_claims = |ast: &SyntaxIndex<'_>| {
        let is_firm =
            |(demand, conditions): &(String, usize)| *conditions == 0 && !always_holds.is_match(demand);
        ast.all().filter_map(|at| claim(ast, at)).filter(is_firm).count()
    };
    check(draft, patch, |old, new| {
        new_escape(old, new)
            .or_else(|| (firm_claims(new) < firm_claims(old)).then(|| "it asserts less".to_owned()))
    })
}

fn check(
    draft: &Draft<'_>,
    patch: &Patch,
    compare: impl Fn(&SyntaxIndex<'_>, &SyntaxIndex<'_>) -> Option<String> + Sync,
) -> Option<String> {
    let Some(after) = draft.with(patch) else { return Some("it does not apply".to_owned()) };
    let in_file = |path: &str| {
        if tags::declarations(&after, path).len() < tags::declarations(draft, path).len() {
            return Some("it removes a test".to_owned());
        }
        let texts = [draft, &after].map(|it| it.text(path).unwrap_or_default());
        let verdict = draft.parsing(|parser| {
            let [Some(old), Some(new)] =
                texts.each_ref().map(|text| SyntaxIndex::parse(parser.arena, path, text))
            else {
                return None;
            };
            Some(compare(&old, &new))
        });
        verdict.unwrap_or(Some("the file would not parse".to_owned()))
    };
    patch.paths().into_iter().find_map(in_file)
}

fn new_escape(old: &SyntaxIndex<'_>, new: &SyntaxIndex<'_>) -> Option<String> {
    let without_strings =
        |ast: &SyntaxIndex<'_>| pattern!(r#"'[^'\n]*'|"[^"\n]*""#).replace_all(ast.text, "").into_owned();
    let (before, after) = (without_strings(old), without_strings(new));
    for (escape, name) in ESCAPES {
        let escape = redress_core::regex::Regex::new(escape).ok()?;
        if escape.find_iter(&after).count() > escape.find_iter(&before).count() {
            return Some(format!("it adds {name}"));
        }
    }
    None
}

fn lost_claim(old: &SyntaxIndex<'_>, new: &SyntaxIndex<'_>) -> Option<String> {
    let mut left: Vec<_> = new.all().filter_map(|at| claim(new, at)).collect();
    for (at, wanted) in old.all().filter_map(|at| Some((at, claim(old, at)?))) {
        // A stricter matcher may take a looser one's place, and never the other way.
        let stricter = [(" truthy", " same true"), (" equal ", " same ")]
            .map(|(loose, strict)| wanted.0.replacen(loose, strict, 1));
        let is_stricter = |claim: &(String, usize)| claim.1 == wanted.1 && stricter.contains(&claim.0);
        let Some(position) =
            left.iter().position(|it| *it == wanted).or_else(|| left.iter().position(is_stricter))
        else {
            return Some(format!(
                "it removes, loosens or makes conditional `{}`",
                redress_core::text::one_line(old.code(at))
            ));
        };
        left.remove(position);
    }
    None
}

/// What an assertion demands, however it is spelt, and under how many conditions.
fn claim(ast: &SyntaxIndex<'_>, at: At) -> Option<(String, usize)> {
    let conditions = ast
        .outward(at)
        .filter(|it| {
            matches!(ast[*it].node, Node::If(_) | Node::Maybe(_) | Node::Loop(_) | Node::And(_) | Node::Or(_))
        })
        .count();
    let Some(check) = expectation(&ast[at]) else {
        let Node::Call(callee, _) = ast[at].node else { return None };
        let bare = pattern!(r"\bawait\b|[\s()]").replace_all(ast.code(at), "");
        return (ast.source(callee).contains("assert") || callee.name() == "raises")
            .then(|| (bare.into_owned(), conditions));
    };
    let is_timeout = |text: &&str| pattern!(r"^\{\s*timeout:[^,]*,?\s*\}$").is_match(text);
    let expected: Vec<&str> =
        check.expected.iter().map(|it| ast.source(it)).filter(|it| !is_timeout(it)).collect();
    let expected =
        pattern!(r",\s*timeout:[^,}]*|timeout:[^,}]*,|\s").replace_all(&expected.join(","), "").into_owned();
    let waits = WAITING.iter().find(|(_, matcher)| *matcher == check.matcher);
    let demand = match (check.matcher, waits) {
        (_, Some((once, _))) if once.starts_with("is") => format!("same true{expected}"),
        ("toBeTruthy", _) => "truthy".to_owned(),
        ("toEqual", _) => format!("equal {expected}"),
        ("toBe", _) | (_, Some(_)) => format!("same {expected}"),
        (matcher, None) => format!("{matcher} {expected}"),
    };
    let is_constant = matches!(check.subject.node, Node::Bool(_) | Node::Number(_) | Node::Text(_));
    Some((format!("{is_constant} {:?} {demand}", check.modifiers), conditions))
}
