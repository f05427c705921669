//! What a ledger records of a failure: enough to tell it from another failure of the same test.

use redress_core::outcome::Failure;
use redress_core::pattern;
use redress_core::text::{clip, one_line};

pub const LEAST_QUOTE: usize = 8;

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
    let got = received(failure)
        .filter(|_| !waits_for_nothing(failure))
        .map(|message| redress_core::signature::exact_signature(&Failure { message, ..Failure::default() }));
    got.filter(|it| !described.ends_with(it)).map_or(described.clone(), |it| format!("{described}, got {it}"))
}

/// What an assertion found: its labelled value, the lines of its diff, or its own words.
fn received(failure: &Failure) -> Option<String> {
    // Playwright's log is a list.
    let said = failure.message.split("Call log:").next().unwrap_or_default();
    let all = |pattern: &redress_core::regex::Regex| {
        let parts: Vec<&str> =
            pattern.captures_iter(said).filter_map(|it| Some(it.get(1)?.as_str())).collect();
        (!parts.is_empty()).then(|| one_line(&parts.join(" ")))
    };
    let is_diff = pattern!(r"(?m)^\s*(\+ Received|\+ actual|Diff:)").is_match(said);
    all(pattern!(r"(?m)^\s*(?:Received(?: \w+)?|got|Actual):\s+(.+)$"))
        .or_else(|| {
            all(pattern!(r"(?m)^\s*(?:[-+] (?:Expected|Received|actual).*|([-+].+))$")).filter(|_| is_diff)
        })
        .or_else(|| all(pattern!(r"^(?:AssertionError: )?assert (.+)")))
        .or_else(|| all(pattern!(r"^(?:AssertionError: )?expected (.+?) to \w")))
}

fn describe(failure: &Failure, of_headline: fn(&Failure) -> String) -> String {
    let text = text_of(failure);
    let first =
        |pattern: &redress_core::regex::Regex| pattern.captures(&text).map(|found| one_line(&found[1]));
    let matcher_call = pattern!(r"expect\([^)]*\)\.((?:not\.)?\w+)");
    let matcher = first(matcher_call);
    let expected_line = pattern!(r"(?m)^\s*Expected(?: \w+)?:\s+(.+)$");
    let expected = first(expected_line).map_or(String::new(), |it| format!(", expecting {it}"));
    let marked_assert = pattern!(r"(?m)^>\s+(assert .+)$");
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
    [exact_signature, signature].iter().any(|of| recorded == bare(&of(failure))) || is_quote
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
            ("assert ? == 3", ">       assert total() == 3"),
            ("expected ? to be 3 // Object.is equality\n", ""),
        ] {
            let [one, other] = ["1", "2"].map(|value| Failure {
                message: message.replace('?', value),
                detail: detail.to_owned(),
                ..Failure::default()
            });
            let recorded = exact_signature(&one);
            assert!(matches(&recorded, &one) && !matches(&recorded, &other), "{recorded}");
            assert!(matches(&signature(&one), &other), "{message}");
        }
    }
}
