//! Reduces a failure to what it shares with others of the same cause.

use std::collections::HashSet;

use regex::Regex;

use crate::outcome::Failure;
use crate::page_reading::awaited_locator;
use crate::pattern;
use crate::text::clip;

/// Fewer may all fall within one second.
const RUNS_TO_FIX_A_DATE: usize = 3;

/// The message without what differs from run to run: addresses, times, ports and temporary paths.
fn steady_text(text: &str) -> String {
    let volatile = pattern!(
        r#"(?<value>['"][\d.]+ ?m?s['"])|0x[0-9a-fA-F]+|\d+(\.\d+)? ?m?s\b|:\d{4,5}\b|\S*/(tmp|T)/\S+|\d{4}[-/]\d\d[-/]\d\d[T ][\d:.]+|\d{9,}"#
    );
    // A time in quotes is a value that the test compares.
    let mask = |found: &regex::Captures<'_>| found.name("value").map_or("#", |it| it.as_str()).to_owned();
    volatile.replace_all(text, mask).into_owned()
}

/// Equal for failures that probably have one cause, whatever values they were given.
pub fn signature(failure: &Failure) -> String {
    let values = pattern!(r#""[^"]*"|'[^']*'|\b[0-9a-f]{8}-[0-9a-f-]{27}|\w*\d\w*"#);
    clip(&values.replace_all(&steady_text(&failure.headline()), "#"), 120)
}

/// The headline with the values that tell this failure from another of its kind.
pub fn exact_signature(failure: &Failure) -> String {
    clip(&drawn().replace_all(&steady_text(&failure.headline()), "#"), 160)
}

/// Ids, hashes and line numbers.
fn drawn() -> &'static Regex {
    pattern!(r#"\b[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9a-f]{12,}\b|\.[a-z]{1,4}(:\d+(:\d+)?|", line \d+)"#)
}

/// Whether a failure on the same code is the first one again, and not one for want of something in that tree.
pub fn reproduces(first: &Failure, again: &Failure) -> bool {
    // These types say nothing, so the message's first words stand in for them.
    let opening = |failure: &Failure| {
        let is_vague = matches!(failure.kind.as_str(), "" | "Error");
        if is_vague { clip(&signature(failure), failure.kind.len() + 12) } else { String::new() }
    };
    // A wait ends in other words if redress cuts it short.
    let is_same_wait = awaited_locator(first).is_some_and(|it| Some(it) == awaited_locator(again));
    first.frames.last() == again.frames.last()
        && (is_same_wait || first.kind == again.kind && opening(first) == opening(again))
}

/// Whether a report may tell of a failure that was seen here. It has other words, but the same errors and numbers.
pub fn retells(reported: &Failure, live: &Failure) -> bool {
    let facts = |text: &str| -> HashSet<String> {
        let text = drawn().replace_all(&steady_text(text), "#").into_owned();
        let fact = pattern!(r"\b[A-Z]\w+(Error|Exception)\b|-?\b\d+(\.\d+)?\b");
        fact.find_iter(&text).map(|it| it.as_str().to_owned()).filter(|it| it != "AssertionError").collect()
    };
    let told = |it: &Failure| format!("{}\n{}", it.kind, it.headline());
    facts(&told(reported)).is_subset(&facts(&format!("{}\n{}", told(live), live.message)))
}

/// The same, and the live one has each text, date and number that the report compares. There must be one.
pub fn retells_values(reported: &Failure, live: &Failure) -> bool {
    let value = pattern!(r#"'[^'\n]+'|"[^"\n]+"|\d{4}-\d\d-\d\d|\b\d+(\.\d+)?\b"#);
    let (told, seen) = (reported.gist(), format!("{}\n{}", live.message, live.actual));
    let is_a_value = |it: &&str| steady_text(it) == *it && !it.contains("...");
    let values = Vec::from_iter(value.find_iter(&told).map(|it| it.as_str()).filter(is_a_value));
    let is_seen = |it: &&str| {
        crate::text::contains_word(&seen, it.trim_matches(['"', '\''])) || seen.contains(*it) && it.len() > 9
    };
    retells(reported, live) && !values.is_empty() && values.iter().all(is_seen)
}

/// Whether `other` has each part of a failure, of which `known` are the runs on one version of the code.
/// Words that differ among those runs, such as a random name, are left out of the comparison.
pub fn same_failure(known: &[&Failure], other: &Failure) -> bool {
    let is_identical = |it: &&Failure| {
        (&it.kind, &it.message, &it.also, &it.actual)
            == (&other.kind, &other.message, &other.also, &other.actual)
    };
    if known.iter().all(is_identical) {
        return true;
    }
    // A date that every rerun has is a value, and not the clock's.
    let dates = |it: &Failure| -> HashSet<String> {
        let date = pattern!(r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:[\d.]+");
        [&it.message, &it.actual]
            .into_iter()
            .flat_map(|it| date.find_iter(it))
            .map(|it| it.as_str().to_owned())
            .collect()
    };
    let fixed = known.iter().map(|it| dates(it)).reduce(|all, more| &all & &more).unwrap_or_default();
    if known.len() >= RUNS_TO_FIX_A_DATE && !fixed.is_subset(&dates(other)) {
        return false;
    }
    let (ours, theirs) = (known.iter().map(|it| parts(it)).collect::<Vec<_>>(), parts(other));
    (0..ours.iter().map(Vec::len).max().unwrap_or_default()).all(|index| {
        let variants: Vec<&str> = ours.iter().filter_map(|parts| Some(parts.get(index)?.as_str())).collect();
        theirs.iter().any(|part| is_among(&variants, part))
    })
}

fn parts(failure: &Failure) -> Vec<String> {
    // Playwright's log counts its retries.
    let said = |text: &str| text.split("Call log:").next().unwrap_or_default().trim().to_owned();
    let first = format!("{}\n{}\n{}", failure.gist(), said(&failure.message), failure.actual);
    let all = [first].into_iter().chain(failure.also.iter().map(|it| said(it)));
    all.map(|text| drawn().replace_all(&steady_text(&text), "#").into_owned()).collect()
}

fn is_among(variants: &[&str], text: &str) -> bool {
    fn words(text: &str) -> HashSet<&str> {
        text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '.').collect()
    }
    let varies = variants.iter().any(|it| *it != variants[0]);
    let steady = || variants.iter().map(|it| words(it)).reduce(|all, more| &all & &more).unwrap_or_default();
    variants.contains(&text) || varies && steady().is_subset(&words(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(message: &str) -> Failure {
        Failure { kind: "Error".into(), message: message.into(), ..Failure::default() }
    }

    #[test]
    fn a_report_retells_a_failure_only_with_its_errors_and_numbers() {
        let live = failure("assert 1 == 5\n + where 1 = total()");
        assert!(retells(&failure("AssertionError: assert 1 == 5"), &live));
        assert!(!retells(&failure("assert 2 == 5"), &live));
        assert!(!retells(&failure("ZeroDivisionError: division by zero"), &live));
    }

    #[test]
    fn a_time_counts_only_as_a_value() {
        let same = |one, other| same_failure(&[&failure(one)], &failure(other));
        assert!(same("gave up after 30ms", "gave up after 31ms"));
        assert!(!same("'30ms' == '1s'", "'31ms' == '1s'"));
        let [one, two, three] = [1, 2, 3].map(|second| failure(&format!("due 2026-01-01T10:00:0{second}")));
        assert!(same_failure(&[&one, &one, &two], &three) && !same_failure(&[&one, &one, &one], &three));
    }

    #[test]
    fn values_split_failures_but_not_signatures() {
        let (one, two) = (failure("toBe\nReceived: 1"), failure("toBe\nReceived: 2"));
        assert_eq!(signature(&one), signature(&two));
        let order = |id: &str| failure(&format!("{id} was not found"));
        assert!(reproduces(
            &order("e499f8a9-abcd-11f2-9235-92fce88dc9b9"),
            &order("0b7c11de-004d-11f2-beef-92fce88dc9b9")
        ));
        assert!(!reproduces(&one, &failure("Cannot find module './dist'")));
        assert!(!same_failure(&[&one], &two));
        assert!(same_failure(&[&failure("<A at 0x7f> after 12ms")], &failure("<A at 0x9c> after 31ms")));
    }

    #[test]
    fn only_what_differs_on_one_version_may_differ_on_another() {
        let known = [&failure("Ann owes 3"), &failure("Bob owes 3")];
        assert!(
            same_failure(&known, &failure("Eve owes 3")) && !same_failure(&known, &failure("Eve owes 4"))
        );
        assert!(!same_failure(&known[..1], &failure("Eve owes 3")));
        assert!(!same_failure(&[&failure("differs\n- a\n- b")], &failure("differs\n- a")));
    }

    #[test]
    fn each_further_failure_must_be_there_too() {
        let (one, two) = (failure("first"), Failure { also: vec!["second".into()], ..failure("first") });
        assert!(same_failure(&[&one], &two) && !same_failure(&[&two], &one));
    }
}
