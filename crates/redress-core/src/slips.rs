//! The one-token edits that would undo a slip on a line.

use std::collections::HashSet;

use crate::code::tokens::{Token, TokenKind, resembles, tokens};
use crate::diff::differences;
use crate::paths::Language;
use crate::pattern;

/// Tokens that people write one for another.
const CONFUSED: &[&[&str]] = &[
    &["==", "!="],
    &["===", "!=="],
    &["<", "<=", ">"],
    &[">", ">=", "<"],
    &["<=", "<", ">="],
    &[">=", ">", "<="],
    &["and", "or"],
    &["&&", "||"],
    &["||", "&&", "??"],
    &["??", "||"],
    &["+", "-"],
    &["+=", "-=", "="],
    &["*", "/"],
    &["//", "/"],
    &["..", "..="],
    &["True", "False"],
    &["true", "false"],
    &["min", "max"],
    &["any", "all"],
    &["some", "every"],
    &["floor", "ceil", "round"],
    &["break", "continue"],
    &["lstrip", "rstrip", "strip"],
    &["split", "rsplit"],
    &["find", "rfind"],
    &["partition", "rpartition"],
    &["lower", "upper"],
    &["startswith", "endswith"],
    &["append", "extend"],
    &["keys", "values"],
    &["startsWith", "endsWith"],
    &["trimStart", "trimEnd", "trim"],
    &["indexOf", "lastIndexOf"],
    &["toLowerCase", "toUpperCase"],
    &["push", "unshift"],
    &["pop", "shift"],
    &["starts_with", "ends_with"],
    &["trim_start", "trim_end", "trim"],
    &["is_some", "is_none"],
    &["is_ok", "is_err"],
    &["first", "last"],
    &["start", "end"],
    &["left", "right"],
];

/// A rewritten line, and how well the kind of edit tends to do: lower is tried first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slip {
    pub line: String,
    pub rank: u8,
}

/// What else is known about the line.
#[derive(Default)]
pub struct Hints<'a> {
    /// The line as the base had it.
    pub old_line: Option<&'a str>,
    /// A name that the error says does not exist, and names that do.
    pub missing_name: Option<&'a str>,
    pub known_names: &'a [String],
}

/// Whether an edit to these lines could reach outside the scratch tree.
/// `nearby` holds the line and the few after it, which it may guard.
pub fn is_hazardous(line: &str, nearby: &str) -> bool {
    let address = pattern!(concat!(
        r"(?i)(\b|_)(port|host|hostname|url|uri|endpoint|dir|directory|folder|cmd|command|subprocess",
        r"|popen|spawn\w*|exec\w*|system|socket|connect|listen|kill|chdir|chmod|open)(\b|_)|://",
        r"|\bos\.path\b|\bpath\.(join|resolve)\b|\bPath(Buf)?(\(|::)|\bfs(\.|::)",
        r"|(?-i:[a-z](Port|Host|Url|Dir|Path)\b)"
    ));
    let deletion = pattern!(concat!(
        r"(?i)\b(rmtree|unlink\w*|rmdir\w*|rmSync|rimraf|remove_?dirs?\w*|remove_?file|os\.remove",
        r"|fs\.(promises\.)?rm|rm -|drop table|truncate table|delete from)"
    ));
    address.is_match(line) || deletion.is_match(nearby)
}

pub fn undo_candidates(line: &str, language: Language, hints: &Hints<'_>) -> Vec<Slip> {
    let all = tokens(line, language);
    let code: Vec<Token<'_>> = all.into_iter().filter(|token| token.kind != TokenKind::Prose).collect();
    let splice = |start: usize, end: usize, text: &str| format!("{}{text}{}", &line[..start], &line[end..]);
    let mut found = Vec::new();
    let mut add = |rank: u8, line: String| found.push(Slip { line, rank });
    for (start, end, text) in hints.old_line.map(|old| restorations(old, &code, language)).unwrap_or_default()
    {
        add(1, splice(start, end, text));
    }
    for (index, token) in code.iter().enumerate() {
        let previous = index.checked_sub(1).map(|index| &code[index]);
        let replace = |text: &str| splice(token.start, token.end(), text);
        if hints.missing_name == Some(token.text) {
            hints
                .known_names
                .iter()
                .filter(|name| resembles(token.text, name))
                .take(3)
                .for_each(|name| add(0, replace(name)));
        }
        // Unspaced, these are generics, tags, signs, pointers and paths, not arithmetic.
        let is_operator = line[..token.start].ends_with(' ') && line[token.end()..].starts_with(' ');
        if is_operator || !matches!(token.text, "<" | ">" | "*" | "/" | "-" | "+") {
            alternatives(token.text).for_each(|(place, other)| add(1 + place.min(1) * 2, replace(other)));
        }
        match (token.kind, token.text) {
            (TokenKind::Name, "not") => {
                add(2, splice(token.start, code.get(index + 1).map_or(token.end(), |next| next.start), ""))
            }
            (TokenKind::Name, "is") if code.get(index + 1).is_some_and(|next| next.text != "not") => {
                add(2, replace("is not"))
            }
            (TokenKind::Name, "in")
                if language == Language::Python && !line.contains("for ") && !line.contains("not in") =>
            {
                add(3, replace("not in"));
            }
            (TokenKind::Name, "if" | "elif") if language == Language::Python && !line.contains(" not ") => {
                add(4, replace(&format!("{} not", token.text)));
            }
            (TokenKind::Punctuation, "!")
                if previous.is_none_or(|name| name.end() < token.start || name.kind != TokenKind::Name) =>
            {
                add(2, replace(""));
            }
            (TokenKind::Number, _) => {
                number_edits(token, previous, &code[..index]).into_iter().for_each(|(start, text)| {
                    add(2, splice(start, token.end(), &text));
                })
            }
            (TokenKind::Punctuation, "(") if !is_declaration(line) => {
                if let Some((first, second)) = two_arguments(&code[index + 1..]) {
                    let between = &line[first.1..second.0];
                    let swapped =
                        format!("{}{between}{}", &line[second.0..second.1], &line[first.0..first.1]);
                    add(3, splice(first.0, second.1, &swapped));
                }
            }
            _ => {}
        }
    }
    // A stray offset, or a last clause too many.
    let surplus = pattern!(r"( [-+] 1)(?:[^\w.]|$)|( (?:and|or|&&|\|\|) [^:{()&|]+?)(?:\)? ?[:{])\s*$");
    for extra in surplus.captures_iter(line).filter_map(|found| found.get(1).or(found.get(2))) {
        if code.iter().any(|token| token.start == extra.start() + 1) {
            add(if extra.len() == 4 { 1 } else { 3 }, splice(extra.start(), extra.end(), ""));
        }
    }
    found.sort_by_key(|slip| slip.rank);
    let mut seen = HashSet::from([line.to_owned()]);
    found.retain(|slip| seen.insert(slip.line.clone()));
    found
}

fn is_declaration(line: &str) -> bool {
    pattern!(r"\b(def|fn|func|function|class|public|private|static) ").is_match(line)
}

fn alternatives(text: &str) -> impl Iterator<Item = (u8, &'static str)> {
    let group = CONFUSED
        .iter()
        .find(|group| group[0] == text)
        .or_else(|| CONFUSED.iter().find(|group| group.contains(&text)));
    let others = group
        .into_iter()
        .flat_map(|group| group.iter().copied())
        .filter(move |other| *other != text && text != "=");
    (0..).zip(others)
}

/// Off-by-one edits of an integer: where the replacement starts, and its text.
fn number_edits(
    token: &Token<'_>,
    previous: Option<&Token<'_>>,
    before: &[Token<'_>],
) -> Vec<(usize, String)> {
    let Ok(value) = token.text.parse::<i32>().map(i64::from) else { return Vec::new() };
    let follows_value = before.len().checked_sub(2).is_some_and(|index| {
        let token = before[index];
        matches!(token.text, ")" | "]") || token.kind != TokenKind::Punctuation && token.text != "return"
    });
    match previous {
        Some(sign) if sign.text == "-" && !follows_value => {
            [-value + 1, -value - 1].iter().map(|value| (sign.start, value.to_string())).collect()
        }
        _ => [value - 1, value + 1].iter().map(|value| (token.start, value.to_string())).collect(),
    }
}

/// Byte ranges of a call's first two arguments, given the tokens after its bracket.
fn two_arguments(rest: &[Token<'_>]) -> Option<((usize, usize), (usize, usize))> {
    let (mut depth, mut from, mut arguments) = (0, 0, Vec::new());
    for (index, token) in rest.iter().enumerate() {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            "," | ")" if depth == 0 => {
                let argument = &rest[from..index];
                arguments.push((argument.first()?.start, argument.last()?.end()));
                from = index + 1;
                if token.text == ")" || arguments.len() == 2 {
                    break;
                }
            }
            ")" | "]" | "}" => depth -= 1,
            "=" | "=>" if depth == 0 => return None,
            _ => {}
        }
    }
    Some((*arguments.first()?, *arguments.get(1)?))
}

/// Places where one token of the line stands for one other token of the base's line.
fn restorations<'a>(
    old_line: &'a str,
    new: &[Token<'_>],
    language: Language,
) -> Vec<(usize, usize, &'a str)> {
    let old = tokens(old_line, language);
    let old_texts: Vec<&str> = old.iter().map(|token| token.text).collect();
    let new_texts: Vec<&str> = new.iter().map(|token| token.text).collect();
    differences(&old_texts, &new_texts)
        .into_iter()
        .filter(|(from, to)| from.len() == 1 && to.len() == 1)
        .map(|(from, to)| (old[from.start], new[to.start]))
        // A string may be a path or an address, and restoring one shows no more than a revert does.
        .filter(|(from, to)| from.kind != TokenKind::String && to.kind != TokenKind::String)
        .map(|(from, to)| (to.start, to.end(), from.text))
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn offers(line: &str, language: Language, wanted: &str) -> bool {
        undo_candidates(line, language, &Hints::default()).iter().any(|slip| slip.line == wanted)
    }

    #[test]
    fn common_slips_can_be_undone() {
        assert!(offers("if a <= b:", Language::Python, "if a < b:"));
        assert!(offers("x = items[-1]", Language::Python, "x = items[0]"));
        assert!(offers("n = len(a) - 2", Language::Python, "n = len(a) - 1"));
        assert!(offers("put(a.b, f(c, d))", Language::Python, "put(f(c, d), a.b)"));
        assert!(offers("if (!ok && a) {", Language::JavaScript, "if (ok && a) {"));
        assert!(offers("n = given || 3", Language::JavaScript, "n = given ?? 3"));
        assert!(offers("n = given ?? 3", Language::JavaScript, "n = given || 3"));
        assert!(offers("for i in 0..n {", Language::Rust, "for i in 0..=n {"));
    }

    #[test]
    fn generics_macros_strings_and_comments_are_left_alone() {
        assert_eq!(
            undo_candidates("let v: Vec<u8> = vec![\"a + 1\"]; // b < 2", Language::Rust, &Hints::default()),
            []
        );
    }

    #[test]
    fn addresses_commands_and_guards_of_deletions_are_hazardous() {
        for line in ["port = 8000 + n", "serverPort = 1", "subprocess.run(a, b)", "p = os.path.join(a, b)"] {
            assert!(is_hazardous(line, line), "{line}");
        }
        assert!(is_hazardous("if age > 3:", "if age > 3:\n    shutil.rmtree(old)"));
        assert!(!is_hazardous("export const report = a + b", "return report"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_line_gives_other_single_lines(line in "(not|is|if|é|1|[-!<(),= a\"]){0,16}", old in "[a1é<( ]{0,8}") {
            let hints = Hints { old_line: Some(&old), ..Hints::default() };
            for slip in undo_candidates(&line, Language::Python, &hints) {
                prop_assert!(slip.line != line && !slip.line.contains('\n'));
            }
        }
    }
}
