//! The failure classification report, in Markdown.

use std::collections::BTreeSet;

use redress_core::finding::{Confidence, Finding, Verdict};
use redress_core::pattern;
use redress_core::text::{count, one_line};

use super::{inert, words};
use crate::report::Report;

const INCONCLUSIVE: &str = "INCONCLUSIVE";
const FLAKY: &str = "FLAKY FAILURE";
const CLASSES: [&str; 5] = ["APPLICATION BUG", "TEST CODE ERROR", "ENVIRONMENT ISSUE", FLAKY, INCONCLUSIVE];

pub fn report(report: &Report) -> String {
    let mut parts =
        vec![header(report), "## Summary".to_owned(), summary(report), "## Detailed Analysis".to_owned()];
    parts.extend(report.findings.iter().zip(1..).map(|(finding, number)| entry(finding, number)));
    parts.extend(report.findings.is_empty().then(|| "No test failed.".to_owned()));
    parts.extend(
        ["## Auto-Fix Log", "No fix was applied: triage edits no file.", "## Recommendations"]
            .map(str::to_owned),
    );
    parts.push(prose(&words::recommendation(report)));
    parts.extend(CLASSES.into_iter().filter_map(|class| recommendations(report, class)));
    parts.join("\n\n") + "\n"
}

fn lean(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::ApplicationBug => CLASSES[0],
        Verdict::TestBug => CLASSES[1],
        Verdict::Environment => CLASSES[2],
        Verdict::Flaky => FLAKY,
    }
}

fn class_of(finding: &Finding) -> &'static str {
    if finding.confidence == Confidence::Low { INCONCLUSIVE } else { lean(finding.verdict) }
}

fn header(report: &Report) -> String {
    let mut lines = vec![
        format!("- **Generated:** {} (took {:.1}s)", prose(&report.started), report.millis as f64 / 1000.0),
        format!("- **Scope:** {}", prose(&report.scope.describe())),
    ];
    for suite in &report.suites {
        let total = count(suite.passed + suite.failed + suite.skipped, "test");
        lines.push(format!("- **Tests:** {}: {total}, {}", prose(&suite.name()), suite.counts()));
        lines.extend(suite.incomplete.iter().map(|why| format!("- **Not every test ran:** {}", prose(why))));
    }
    lines.extend(report.warnings.iter().map(|warning| format!("- **Note:** {}", prose(warning))));
    format!("# Failure Classification Report\n\n{}", lines.join("\n"))
}

fn summary(report: &Report) -> String {
    let mut table =
        "| Classification | Count | Auto-Fixed | Needs Attention |\n|---|---|---|---|\n".to_owned();
    for class in CLASSES {
        let number = report.findings.iter().filter(|finding| class_of(finding) == class).count();
        if number > 0 || class != FLAKY {
            table += &format!("| {class} | {number} | 0 | {number} |\n");
        }
    }
    let total = report.findings.len();
    format!(
        "{table}\n- **Total failures:** {total}\n- **Total auto-fixed:** 0\n- **Total needing attention:** {total}"
    )
}

fn entry(finding: &Finding, number: usize) -> String {
    let mut class = class_of(finding).to_owned();
    if finding.confidence == Confidence::Low {
        class += &format!(" (leans {})", lean(finding.verdict));
    }
    if !finding.in_scope {
        class += ", pre-existing";
    }
    let is_proved =
        finding.culprit.as_ref().is_some_and(|culprit| culprit.proved) || finding.polluter.is_some();
    let confidence = match finding.confidence {
        Confidence::High => "HIGH",
        Confidence::Medium if is_proved => "MEDIUM-HIGH",
        Confidence::Medium => "MEDIUM",
        Confidence::Low => "LOW",
    };
    let in_application = finding.culprit.as_ref().filter(|_| finding.verdict == Verdict::ApplicationBug);
    let file = in_application
        .map_or(finding.at.to_string(), |culprit| format!("{}:{}", culprit.path, culprit.start_line));
    let mut parts = vec![
        format!("### Failure {number}"),
        format!(
            "- **Test Name:** {}\n- **Classification:** {class}\n- **Confidence:** {confidence}\n- **File:** {}",
            code(&finding.test.0),
            code(&file)
        ),
        format!("**Error Message:**\n\n{}", block(&finding.error)),
        format!("**Evidence:** {} {}", prose(&finding.rationale), why_not_the_nearest(finding)),
        finding
            .observations
            .iter()
            .map(|seen| format!("- {}", prose(&seen.result)))
            .collect::<Vec<_>>()
            .join("\n"),
    ];
    if let Some(excerpt) = &finding.excerpt {
        let lines: Vec<String> = words::frame(finding).iter().map(ToString::to_string).collect();
        parts.push(block(&format!("{}\n{}", excerpt.path, lines.join("\n"))));
    }
    parts.push("**Action Taken:** Reported for human review".to_owned());
    parts.push(format!("**Resolution:** {}", resolution(finding)));
    parts.extend(
        (!finding.reproduce.is_empty())
            .then(|| format!("To see the failure:\n\n{}", block(&finding.reproduce))),
    );
    parts.join("\n\n")
}

fn why_not_the_nearest(finding: &Finding) -> &'static str {
    match (finding.verdict, finding.confidence) {
        (Verdict::ApplicationBug, Confidence::Low) => {
            "It is not called a test code error, since nothing shows that this behaviour was meant."
        }
        (Verdict::ApplicationBug, _) => {
            "It is not a test code error: nothing announces this behaviour, and the evidence points at the application."
        }
        (_, Confidence::Low) => "An application bug is less likely, but not ruled out.",
        (Verdict::TestBug, _) => {
            "It is not an application bug: the fault is in what the test says or expects."
        }
        (Verdict::Flaky, _) => "It is not an application bug: the same code also passes.",
        (Verdict::Environment, _) => {
            "It is not an application bug: the error names something that this machine lacks."
        }
    }
}

fn resolution(finding: &Finding) -> String {
    let inspect = match (&finding.polluter, finding.verdict) {
        (Some(other), Verdict::Flaky) => format!("Inspect the state that {} shares with it", code(&other.0)),
        (_, Verdict::ApplicationBug) => format!("Inspect {}", code(&words::place(finding))),
        _ => format!("Inspect {}", code(&finding.at.to_string())),
    };
    match &finding.missing_evidence {
        Some(missing) => format!("{inspect}. What would settle it: {}", prose(missing)),
        None => format!("{inspect}, and {}.", words::advice(finding.verdict)),
    }
}

/// The causes of one class. The one that breaks most tests comes first.
fn recommendations(report: &Report, class: &str) -> Option<String> {
    let mut groups = report.by_cause();
    groups.retain(|group| class_of(group[0]) == class);
    groups.sort_by_key(|group| (!group[0].in_scope, std::cmp::Reverse(group.len())));
    let item = |group: &Vec<&Finding>| {
        let first = group[0];
        let paths: BTreeSet<String> = group.iter().map(|finding| code(&finding.at.path)).collect();
        let reach = format!("{} in {}", count(group.len(), "test"), Vec::from_iter(paths).join(", "));
        let action = prose(first.missing_evidence.as_ref().unwrap_or(&first.rationale));
        let prevention = match first.rule.as_str() {
            rule if rule.starts_with("announced") => {
                " Next time, change the test in the same commit as the behaviour."
            }
            "locator-lost-element" => " A locator by role and name would survive such a change.",
            _ if class == CLASSES[1] => {
                " A linter or type checker on the tests would catch this before they run."
            }
            _ => "",
        };
        let when = if first.in_scope { "" } else { ", pre-existing" };
        format!("- {} ({reach}{when}): {action}{prevention}", code(&words::place(first)))
    };
    (!groups.is_empty())
        .then(|| format!("### {class}\n\n{}", groups.iter().map(item).collect::<Vec<_>>().join("\n")))
}

/// Untrusted text on one line. What is in backticks stays code; nothing else is markup, a link or a mention.
fn prose(text: &str) -> String {
    let text = inert(&one_line(text));
    let parts = pattern!(r"`([^`]+)`|((?:\bhttps?://|\bwww\.|[\w.+-]*@|#\d)[^\s`]*)|([\\`*_\[\]<>|~&$#!])");
    let tame = |found: &redress_core::regex::Captures<'_>| match found.get(1).or(found.get(2)) {
        // A space keeps two spans from fusing into one fence.
        Some(span) if text.contains("``") || found.get(2).is_some() => format!(" {} ", code(span.as_str())),
        Some(span) => code(span.as_str()),
        None => format!("\\{}", &found[0]),
    };
    one_line(&parts.replace_all(&text, tame))
}

fn fence(text: &str, at_least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(at_least, usize::max))
}

fn code(text: &str) -> String {
    let text = inert(&one_line(text));
    let fence = fence(&text, 1);
    let space = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

fn block(text: &str) -> String {
    let text = inert(text);
    format!("{0}text\n{1}\n{0}", fence(&text, 3), text.trim_end())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn hostile_text_is_never_markup(text in r"(`|```|\\|<b>|\[a\]\(b\)|@all|\*|_|\n|\x1b|# |/close|http://a| |a){0,12}") {
            let page = format!("x {}\n\nx {}\n\n{}\n\nend", prose(&text), code(&text), block(&text));
            let (mut is_in_block, mut paragraphs) = (false, 0);
            for event in Parser::new_ext(&page, Options::all()) {
                match event {
                    Event::Start(Tag::Paragraph) => paragraphs += 1,
                    Event::Start(Tag::CodeBlock(_)) => is_in_block = true,
                    Event::End(TagEnd::CodeBlock) => is_in_block = false,
                    Event::Text(text) => prop_assert!(is_in_block || !text.contains('@'), "{page}"),
                    Event::Code(_) | Event::End(TagEnd::Paragraph) => {}
                    other => prop_assert!(false, "{other:?} in {page}"),
                }
            }
            prop_assert_eq!(paragraphs, 3, "{}", page);
        }
    }
}
