//! The shapes by which private values are recognised.

use std::ops::Range;
use std::sync::LazyLock;

use redact_secret::{BuiltInRegistry, DefaultPolicy, DetectionSelection, WholeInputLimits};
use regex::Regex;

use super::keys::{self, keyed};
use super::ordinary::is_wordy;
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

/// Its rule for any assignment takes expressions for values, which `keys` does not.
static PROVIDERS: LazyLock<BuiltInRegistry> = LazyLock::new(|| {
    let registry = BuiltInRegistry::with_built_in().expect("the library's own rules are valid");
    registry.with_detection(&DetectionSelection::exclude(["generic-token"])).expect("it has such a rule")
});

/// The credentials whose issuers give them a shape.
fn issued(text: &str) -> Vec<Span> {
    let unlimited = WholeInputLimits::new(usize::MAX, usize::MAX).unwrap_or_default();
    let findings = PROVIDERS.scan_with_limits(text, &DefaultPolicy, &unlimited).unwrap_or_default();
    findings.iter().map(|it| (it.range().start()..it.range().end(), "token")).collect()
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
    // The library wants these whole, and runners cut them.
    shaped(
        pattern!(concat!(
            r"(?-u:\b)(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_[A-Za-z0-9_]{20,}|glpat-[A-Za-z0-9_-]{16,}",
            r"|xox[a-z]-[A-Za-z0-9-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{30,}|[sr]k_(?:live",
            r"|test)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9]{16,}|sk-[A-Za-z0-9_-]{20,}|(?:npm",
            r"|hf)_[A-Za-z0-9]{30,}|pypi-[A-Za-z0-9_-]{30,}|SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
            r"|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)",
            r"|hooks\.slack\.com/services/[A-Za-z0-9/]+"
        )),
        "token",
        always,
    );
    shaped(pattern!(r#"://(?<value>[^\s/:@"']*:[^\s/"']+|[A-Za-z0-9_-]{20,})@"#), "credentials", always);
    shaped(pattern!(r"(?-u:\b)(?:Bearer|Basic) (?<value>[A-Za-z0-9._~+/=-]{8,})"), "token", &|value| {
        !value.chars().skip(1).all(|c| c.is_ascii_lowercase() || c == '.')
    });
    let webhook = pattern!(concat!(
        r"https://(?:[a-z0-9.-]*hook[a-z0-9.-]*",
        r"|[a-z0-9.-]+(?:/[A-Za-z0-9_.-]+){0,4}?/[a-z_-]*hooks?)/(?<value>[A-Za-z0-9_/@=%.-]*[A-Za-z0-9_=-])"
    ));
    shaped(webhook, "token", &|path| !is_wordy(path));
    let mysql_password = pattern!(r#"(?:mysql|mariadb)[a-z-]* (?:[^\n]*? )??-p(?<value>[^\s"']{4,})"#);
    shaped(mysql_password, "secret", always);
    let after_option = pattern!(
        r#"(?:redis-cli (?:[^\n]*? )??-a|(?:sshpass|mongosh?|docker login) (?:[^\n]*? )??-p) ["']?(?<value>[^\s"'$]{4,})"#
    );
    shaped(after_option, "secret", always);
    let curl_password = pattern!(r#"curl (?:[^\n]*? )??(?:-u ?|--user )["']?[^\s:]*:(?<value>[^\s"'$]{4,})"#);
    shaped(curl_password, "secret", always);
    if material == Material::Output {
        let whole_line = pattern!(
            r#"(?m)^(?:E +|export )?[A-Z_]*(?:PASSWORD|_PASS|PASSPHRASE|SECRET)=(?<value>[^\s"'$*\[].*)"#
        );
        shaped(whole_line, "secret", always);
        shaped(
            pattern!(
                r#"(?i)(?:authorization|cookie): *(?:(?:bearer|basic|token|digest) )?(?<value>[^\s"'][^\n"']*)"#
            ),
            "secret",
            always,
        );
    }
    spans.extend(issued(text));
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
        !(is_file || is_example(address) && material == Material::TestName)
    });
    shaped(
        pattern!(concat!(
            r"(?-u:\b)[0-9]{1,5} (?:[A-Z0-9][A-Za-z0-9.']* ){1,4}(?:Street|St|Avenue|Ave|Road|Rd|Boulevard",
            r"|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Way|Place|Pl|Terrace|Parkway|Highway)(?-u:\b)(?:\.?,? (?:Apt",
            r"|Suite|Unit",
            r"|#)\.? ?[A-Za-z0-9]+)?(?:\.?, [A-Z][A-Za-z ]+, [A-Z]{2}(?: [0-9]{5}(?:-[0-9]{4})?)?)?"
        )),
        "address",
        always,
    );
    // In `user:password@host`, the password and host look like an e-mail address.
    let mut is_credential = vec![false; if before_personal > 0 { text.len() } else { 0 }];
    spans[..before_personal].iter().for_each(|(span, _)| is_credential[span.clone()].fill(true));
    spans.retain(|(span, kind)| *kind != "email" || is_credential.get(span.start) != Some(&true));

    let values = |regex: &Regex, kind: &'static str| {
        keys::find(text, regex, material).into_iter().map(move |span| (span, kind))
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
    spans.extend(keys::secrets(text, material).into_iter().map(|span| (span, "secret")));
    spans
}

/// At a domain that is reserved for examples, and so nobody's.
pub(super) fn is_example(address: &str) -> bool {
    pattern!(r"[@.]example\.(com|org|net)$|\.(example|test|invalid)$").is_match(address)
}

/// A name is private when the record around it holds personal data.
fn names_near(text: &str, material: Material, mut personal: Vec<usize>) -> Vec<Span> {
    const RECORD_BYTES: usize = 400;
    personal.sort_unstable();
    let key = keyed!(
        r"(?-u:\b)(?:(?:first|last|full|given|family|middle|sur|patient|member|customer|display)[_ -]?)?name"
    );
    keys::find(text, key, material)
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
