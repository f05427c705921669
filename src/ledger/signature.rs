//! What a ledger records of a failure: enough to tell it from another failure of the same test.

use std::collections::BTreeSet;

use redress_core::outcome::Failure;
use redress_core::regex::{Captures, Regex, escape};
use redress_core::text::{clip, one_line};
use redress_core::{paths, pattern};

pub const LEAST_QUOTE: usize = 8;
const DIFFERING: &str = ", differing in ";
/// Vitest shortens long values, and its JSON has no diff.
const UNSEEN: &str = "what only a JUnit report would show";

fn text_of(failure: &Failure) -> String {
    format!("{}\n{}", failure.message, failure.detail)
}

fn locator_in(text: &str) -> Option<String> {
    let locator =
        pattern!(r"(?m)(?:Locator:|waiting for)\s+((?:getBy|locator|frameLocator).*?)(?: to be \w+)?$");
    locator.captures(text).map(|found| one_line(&found[1]))
}

/// A locator found no element.
pub fn waits_for_nothing(failure: &Failure) -> bool {
    let text = text_of(failure);
    locator_in(&text).is_some() && !text.contains("resolved to")
}

/// Without the values in its message, for a failure whose values differ from run to run.
pub fn signature(failure: &Failure) -> String {
    describe(failure, redress_core::signature::signature)
}

pub fn exact_signature(failure: &Failure) -> String {
    let described = describe(failure, redress_core::signature::exact_signature);
    let got = received(failure).filter(|_| !waits_for_nothing(failure)).map(steady);
    let got = got.filter(|it| !described.ends_with(it)).map_or(String::new(), |it| format!(", got {it}"));
    let differing =
        differences(failure).map(steady).or(failure.message.contains("…(").then(|| UNSEEN.to_owned()));
    let differing = differing.map_or(String::new(), |it| format!("{DIFFERING}{it}"));
    format!("{described}{got}{differing}")
}

fn steady(message: String) -> String {
    redress_core::signature::exact_signature(&Failure { message, ..Failure::default() })
}

/// What an assertion found, as it labels or words it.
fn received(failure: &Failure) -> Option<String> {
    let first = |pattern: &Regex| Some(one_line(&pattern.captures(&failure.message)?[1]));
    first(pattern!(r"(?m)^\s*(?:Received(?: \w+)?|got|Actual):\s+(.+)$"))
        .or_else(|| first(pattern!(r"^(?:AssertionError: )?assert (.+)")))
        .or_else(|| first(pattern!(r"^(?:AssertionError: )?expected (.+?) to \w")))
}

/// The lines that say where two values differ, which the headline may have cut out of them.
fn differences(failure: &Failure) -> Option<String> {
    let heading = pattern!(r"(?m)^\s*(\+ Received.*|\+ actual - expected|Diff:)$");
    let diff = [&failure.message, &failure.detail].into_iter().find_map(|text| {
        // Playwright's log is a list.
        text[heading.find(text)?.end()..].split("Call log:").next()
    });
    let lines: Vec<&str> = match diff {
        Some(diff) => diff.lines().map(str::trim).filter(|it| it.starts_with(['+', '-'])).collect(),
        // pytest lists a dictionary's differences in no fixed order.
        None => {
            let differs = |line: &&str| pattern!(r"^[^+-].* !==? ").is_match(line);
            let lines: BTreeSet<&str> =
                failure.message.lines().skip(1).map(str::trim).filter(differs).collect();
            lines.into_iter().collect()
        }
    };
    (!lines.is_empty()).then(|| one_line(&lines.join(" ")))
}

/// The test's own line, where an assertion in its file failed. Two of them may fail in the same words.
pub fn assertion(failure: &Failure, path: &str, source: &str) -> Option<String> {
    let name = escape(paths::file_name(path));
    let frame = Regex::new(&format!(r"(?m)^(?:\s*(?:at|❯) .*|\S*)\b{name}:(\d+)")).ok()?;
    let line = |found: Captures<'_>| {
        Some(
            one_line(source.lines().nth(found[1].parse::<usize>().ok()?.checked_sub(1)?)?)
                .replace(" @flaky", ""),
        )
    };
    let mut innermost_first: Vec<String> = frame.captures_iter(&text_of(failure)).filter_map(line).collect();
    if path.ends_with(".py") {
        innermost_first.reverse();
    }
    let asserts = pattern!(r"^(await )?(expect|assert)\b").is_match(innermost_first.first()?);
    innermost_first.pop().filter(|_| asserts)
}

fn describe(failure: &Failure, of_headline: fn(&Failure) -> String) -> String {
    let text = text_of(failure);
    let first = |pattern: &Regex| pattern.captures(&text).map(|found| one_line(&found[1]));
    let matcher_call = pattern!(r"expect\([^)]*\)\.((?:not\.)?\w+)");
    let matcher = first(matcher_call);
    let expected_line = pattern!(r"(?m)^\s*Expected(?: \w+)?:\s+(.+)$");
    let expected = first(expected_line).map_or(String::new(), |it| format!(", expecting {it}"));
    let marked_assert = pattern!(r"(?m)(?:^>\s+|: in \w+\n\s+)(assert .+)$");
    let chai_expectation =
        pattern!(r"expected .* to (?:be|\w+ equal|equal|contain|include) (.+?)(?: //.*)?\n");
    let signature = match (locator_in(&text), matcher) {
        (Some(locator), _) if text.contains("strict mode violation") => {
            format!("Several matches for {locator}")
        }
        (Some(locator), _) if waits_for_nothing(failure) => format!("Timeout waiting for {locator}"),
        (Some(locator), Some(matcher)) => format!("{matcher} fails on {locator}{expected}"),
        (Some(locator), None) => format!("Timeout acting on {locator}"),
        (None, Some(matcher)) if !expected.is_empty() => format!("{matcher} fails{expected}"),
        // pytest points at the line.
        _ => match first(marked_assert)
            .filter(|_| failure.kind.contains("Assert") || failure.message.starts_with("assert"))
        {
            Some(line) => line,
            None => {
                match first(chai_expectation) {
                    // What it got may differ each time.
                    Some(wanted) => {
                        format!("{}, expecting {wanted}", redress_core::signature::signature(failure))
                    }
                    None => of_headline(failure),
                }
            }
        },
    };
    clip(&signature, 200)
}

/// A person may have written a part of the message instead, which counts if it is long enough to mean something.
pub fn matches(recorded: &str, failure: &Failure) -> bool {
    let markup_or_timing = pattern!(r"[`\\]|\d+ ?ms\b");
    let bare = |text: &str| one_line(&markup_or_timing.replace_all(text, "")).to_lowercase();
    let recorded = bare(recorded);
    let is_quote = recorded.len() >= LEAST_QUOTE
        && !recorded.starts_with("assert ")
        && bare(&format!("{} {}", failure.headline(), failure.message)).contains(&recorded);
    // Not every format of report has the diff.
    let without_diff = recorded.split(DIFFERING).next().unwrap_or_default();
    let exact = bare(&exact_signature(failure));
    [&recorded, without_diff].contains(&exact.as_str()) && !exact.ends_with(&bare(UNSEEN))
        || [signature, redress_core::signature::signature].iter().any(|of| recorded == bare(&of(failure)))
        || is_quote
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_failure_is_not_one_with_another_value() {
        for (message, detail) in [
            ("expect(received).toBe(expected)\n\nExpected: 3\nReceived: ?", ""),
            (
                "expect(received).toEqual(expected)\n\n- Expected  - 1\n+ Received  + 1\n\n  [\n-   3,\n+   ?,\n  ]",
                "",
            ),
            ("\nexpected: :ok\n     got: ?\n", ""),
            ("Expected values to be strictly equal:\n\n? !== 3\n", ""),
            ("assert {'a...} == {'a...}\n  Differing items:\n  {'b': 'a-?'} != {'b': 3}", ""),
            ("expected { …(4) } to deeply equal { …(4) }\n", "- Expected\n+ Received\n\n-   3,\n+   ?,"),
            ("assert ? == 3", ">       assert total() == 3"),
            ("expected ? to be 3 // Object.is equality\n", ""),
        ] {
            let [one, other] = ["1", "2"].map(|value| Failure {
                message: message.replace('?', value),
                detail: detail.replace('?', value),
                ..Failure::default()
            });
            let recorded = exact_signature(&one);
            assert!(matches(&recorded, &one) && !matches(&recorded, &other), "{recorded}");
            assert!(matches(&signature(&one), &other), "{message}");
        }
    }

    #[test]
    fn pytests_style_of_traceback_does_not_count() {
        let [long, short] =
            [">       assert a == 3\nE", "a.py:2: in test_a\n    assert a == 3\nE"].map(|detail| Failure {
                message: "assert 2 == 3".into(),
                detail: detail.into(),
                ..Failure::default()
            });
        assert!(matches(&exact_signature(&long), &short) && matches("assert # == #", &short));
    }

    #[test]
    fn an_assertion_is_known_by_its_line_wherever_that_moves() {
        let at = |line: usize, source: &str| {
            let detail = format!("Error: no\n    at Object.toBe (/ci/test/a.test.js:{line}:9)");
            assertion(&Failure { detail, ..Failure::default() }, "test/a.test.js", source)
        };
        assert_eq!(
            at(2, "it(() => {\n  expect(paid()).toBe(true);").as_deref(),
            Some("expect(paid()).toBe(true);")
        );
        let helped =
            Failure { detail: "a.py:3: in test_a\na.py:1: AssertionError".into(), ..Failure::default() };
        assert_eq!(assertion(&helped, "a.py", "assert ok\n\ncheck(2)").as_deref(), Some("check(2)"));
        assert_eq!((at(1, "await pay();"), at(9, "expect(1);")), (None, None));
    }
}
