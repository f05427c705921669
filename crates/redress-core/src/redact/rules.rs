//! The shapes by which private values are recognised.

use std::ops::Range;

use regex::Regex;

use crate::pattern;

/// What kind of text is being redacted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Material {
    /// Messages and logs, where a value may follow its key unquoted.
    Output,
    /// Source code, where an unquoted value is an expression.
    Source,
    /// A test's name, which scripts match on. Addresses at reserved example domains are kept.
    TestName,
}

type Span = (Range<usize>, &'static str);

/// A key, then a quoted value (group `quoted` or `single`) or a bare one (group `bare`).
macro_rules! keyed {
    ($key:literal) => {
        pattern!(concat!(
            r"(?i)(?:", $key, r#")\\?["']?\]?[ \t]*(?:=>|===?|[:=])[ \t]*(?:Some\(|b)?"#,
            r#"(?:\\?"(?<quoted>[^"\n]*[^"\n\\])\\?"|'(?<single>[^'\n]+)'|(?<bare>(?:datetime\.)?date\([\d, ]+\)|[^\s"'`,;&(){}\[\]<>=][^\s"'`,;&(){}\[\]<>]*))"#
        ))
    };
}

pub(super) fn find(text: &str, material: Material) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut shaped = |regex: &Regex, kind: &'static str, accept: &dyn Fn(&str) -> bool| {
        for captures in regex.captures_iter(text) {
            let value = captures.name("value").or_else(|| captures.get(0));
            spans.extend(value.filter(|value| accept(value.as_str())).map(|value| (value.range(), kind)));
        }
    };
    let always = &|_: &str| true;
    shaped(
        pattern!(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\z)"),
        "key",
        always,
    );
    shaped(
        pattern!(
            r"(?-u:\b)(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_[A-Za-z0-9_]{20,}|glpat-[A-Za-z0-9_-]{16,}|xox[a-z]-[A-Za-z0-9-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{30,}|[sr]k_(?:live|test)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9]{16,}|sk-[A-Za-z0-9_-]{20,}|(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-[A-Za-z0-9_-]{30,}|SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)|hooks\.slack\.com/services/[A-Za-z0-9/]+"
        ),
        "token",
        always,
    );
    shaped(pattern!(r#"://(?<value>[^\s/:@"']*:[^\s/"']+|[A-Za-z0-9_-]{20,})@"#), "credentials", always);
    shaped(pattern!(r"(?-u:\b)(?:Bearer|Basic) (?<value>[A-Za-z0-9._~+/=-]{8,})"), "token", &|value| {
        !value.chars().skip(1).all(|c| c.is_ascii_lowercase() || c == '.')
    });
    if material == Material::Output {
        shaped(
            pattern!(
                r#"(?i)(?:authorization|cookie): *(?:(?:bearer|basic|token|digest) )?(?<value>[^\s"'][^\n"']*)"#
            ),
            "secret",
            always,
        );
    }
    let before_personal = spans.len();
    let mut shaped = |regex: &Regex, kind: &'static str, accept: &dyn Fn(&str) -> bool| {
        spans.extend(
            regex.find_iter(text).filter(|value| accept(value.as_str())).map(|value| (value.range(), kind)),
        );
    };
    shaped(pattern!(r"(?-u:\b)[0-9]{3}-[0-9]{2}-[0-9]{4}(?-u:\b)"), "ssn", always);
    shaped(
        pattern!(
            r"(?-u:\b)(?:[2-6][0-9]{3}(?:[ -]?[0-9]{4}){3}|3[47][0-9]{2}[ -]?[0-9]{6}[ -]?[0-9]{5})(?-u:\b)"
        ),
        "card",
        &passes_luhn,
    );
    shaped(pattern!(r"[\p{L}0-9][\p{L}0-9._%+-]*@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}"), "email", &|address| {
        let is_file = pattern!(r"\.(png|jpe?g|svg|webp|[cm]?[jt]sx?|py|rs|json)$").is_match(address);
        let is_example = pattern!(r"[@.]example\.(com|org|net)$|\.(example|test|invalid)$").is_match(address);
        !(is_file || is_example && material == Material::TestName)
    });
    shaped(
        pattern!(
            r"(?-u:\b)[0-9]{1,5} (?:[A-Z0-9][A-Za-z0-9.']* ){1,4}(?:Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Way|Place|Pl|Terrace|Parkway|Highway)(?-u:\b)(?:\.?,? (?:Apt|Suite|Unit|#)\.? ?[A-Za-z0-9]+)?(?:\.?, [A-Z][A-Za-z ]+, [A-Z]{2}(?: [0-9]{5}(?:-[0-9]{4})?)?)?"
        ),
        "address",
        always,
    );
    // In `user:password@host`, the password and host look like an e-mail address.
    let credentials: Vec<Range<usize>> =
        spans[..before_personal].iter().map(|(span, _)| span.clone()).collect();
    spans.retain(|(span, kind)| {
        *kind != "email" || !credentials.iter().any(|other| other.contains(&span.start))
    });

    let values = |regex: &Regex, kind: &'static str| {
        keyed_values(text, regex, material).into_iter().map(move |span| (span, kind))
    };
    spans.extend(values(keyed!(r"(?-u:\b)ssn|social[_ -]?security(?:[_ -]?(?:number|no))?"), "ssn"));
    spans
        .extend(values(keyed!(r"(?-u:\b)dob|birth[_ -]?(?:date|day)|date[_ -]?of[_ -]?birth"), "birth-date"));
    spans.extend(values(
        keyed!(r"(?:member|patient|subscriber|beneficiary|medicare|medicaid|policy)[_ -]?(?:id|number|no)|(?-u:\b)(?:mrn|mbi)"),
        "member-id",
    ));
    spans.extend(values(keyed!(r"card[_ -]?(?:number|no)|(?-u:\b)cv[vc]"), "card"));
    spans.extend(values(keyed!(r"street(?:[_ -]?address)?|address[_ -]?line[_ -]?[12]?"), "address"));
    let personal: Vec<usize> = spans
        .iter()
        .filter(|(_, kind)| !matches!(*kind, "key" | "token" | "credentials" | "secret"))
        .map(|(span, _)| span.start)
        .collect();
    if !personal.is_empty() {
        spans.extend(names_near(text, material, personal));
    }
    spans.extend(
        values(
            keyed!(
                r"password|passwd|passphrase|secret|(?:api|access|secret|private|signing|encryption)[_-]?key|(?:access|auth|api|refresh|session|csrf|id|bearer|github|npm)[_-]?token|session[_-]?id|authorization|cookie"
            ),
            "secret",
        )
        .filter(|(span, _)| !pattern!(r"(?i)^(bearer|basic|token|digest)$").is_match(&text[span.clone()])),
    );
    // Parsers have tokens too, so a plain `token` counts only when its value looks generated.
    spans.extend(values(keyed!("token"), "secret").filter(|(span, _)| {
        span.len() >= 8
            && text[span.clone()].contains(|c: char| c.is_ascii_digit())
            && !text[span.clone()].contains(' ')
    }));
    spans
}

fn keyed_values(text: &str, regex: &Regex, material: Material) -> Vec<Range<usize>> {
    let says_nothing = pattern!(
        r"^(None|null|undefined|[Tt]rue|[Ff]alse|str|string|String|self\..*|this\..*|\$?\{.*\}|\*+|\[redacted-.*)$"
    );
    regex
        .captures_iter(text)
        .filter_map(|captures| {
            let bare = captures.name("bare").filter(|value| {
                let is_expression = text[value.end()..].starts_with(['(', '[']);
                let is_literal =
                    value.as_str().starts_with(|c: char| c.is_ascii_digit()) || value.as_str().ends_with(')');
                !is_expression && (material != Material::Source || is_literal)
            });
            captures.name("quoted").or_else(|| captures.name("single")).or(bare)
        })
        .filter(|value| !says_nothing.is_match(value.as_str()))
        .map(|value| value.range())
        .collect()
}

/// A name is private when the record around it holds personal data.
fn names_near(text: &str, material: Material, mut personal: Vec<usize>) -> Vec<Span> {
    const RECORD_BYTES: usize = 400;
    personal.sort_unstable();
    let key = keyed!(
        r"(?-u:\b)(?:(?:first|last|full|given|family|middle|sur|patient|member|customer|display)[_ -]?)?name"
    );
    keyed_values(text, key, material)
        .into_iter()
        .filter(|span| {
            let nearest = personal.partition_point(|start| start + RECORD_BYTES < span.start);
            personal.get(nearest).is_some_and(|start| *start < span.end + RECORD_BYTES)
        })
        .map(|span| {
            let rest_of_name = pattern!(r"^(?: \p{Lu}[\p{Ll}'-]+){1,3}").find(&text[span.end..]);
            (span.start..span.end + rest_of_name.map_or(0, |rest| rest.len()), "name")
        })
        .collect()
}

fn passes_luhn(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|c| c.to_digit(10));
    let sum: u32 = digits
        .enumerate()
        .map(|(index, digit)| if index % 2 == 1 { digit * 2 % 10 + digit / 5 } else { digit })
        .sum();
    sum.is_multiple_of(10)
}
