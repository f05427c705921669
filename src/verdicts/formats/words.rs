//! Names and sentences that the formats share.

use redress_core::finding::{
    Category, Compared, Confidence, Culprit, Difference, Finding, Question, Verdict, Version,
};
use redress_core::text::{clip, count};

use crate::output::FrameLine;
use crate::verdicts::report::{Report, VERDICTS};

const MAX_SUMMARY: usize = 200;
/// A longer frame leaves out the base's lines.
const MAX_FRAME_LINES: usize = 24;

pub const CATEGORIES: [Category; 4] =
    [Category::Visual, Category::Behavioural, Category::BrowserFlow, Category::Other];
pub const CONFIDENCES: [Confidence; 3] = [Confidence::High, Confidence::Medium, Confidence::Low];
/// With its key in JSON, and its heading.
pub const VERSIONS: [(Version, &str, &str); 6] = [
    (Version::Unchanged, "unchanged", "As it is"),
    (Version::Base, "base", "Base"),
    (Version::BaseTests, "base_tests", "Old tests"),
    (Version::BaseCode, "base_code", "Old code"),
    (Version::Reverted, "reverted", "Reverts"),
    (Version::Edited, "edited", "Trial edits"),
];

/// The one of `all` that has this name.
pub fn named<T: Copy>(all: &[T], name_of: fn(T) -> &'static str, name: &str) -> Result<T, String> {
    all.iter().copied().find(|it| name_of(*it) == name).ok_or_else(|| {
        format!(
            "`{}` is none of {}",
            clip(name, 40),
            all.iter().map(|it| name_of(*it)).collect::<Vec<_>>().join(", ")
        )
    })
}

pub fn scope(finding: &Finding) -> &'static str {
    if finding.in_scope { "change" } else { "pre-existing" }
}

/// For a place that is labelled as the error already.
pub fn error(finding: &Finding) -> &str {
    finding.headline.strip_prefix("Error: ").unwrap_or(&finding.headline)
}

pub fn opinion(finding: &Finding) -> Option<String> {
    finding
        .opinion
        .as_ref()
        .map(|it| format!("A model ({}) thinks {}: {}", it.advisor, verdict(it.verdict), it.reason))
}

/// The question, where the verdict is unsure enough for an answer to be worth asking for.
pub fn question(finding: &Finding) -> Option<&Question> {
    finding.open_question().filter(|_| finding.confidence < Confidence::High)
}

pub fn how_to_answer(question: &Question) -> String {
    let id = &question.id;
    format!("If the change means this, run `redress render --answer {id}=yes`; if not, `{id}=no`.")
}

pub fn in_brief(finding: &Finding) -> String {
    let place = finding.culprit.as_ref().map(|it| format!(", at {}:{}", it.path, it.start_line));
    let polluter = finding.polluter.as_ref().map(|it| format!(", after {it}"));
    format!("{} {}{}", verdict(finding.verdict), finding.test, place.or(polluter).unwrap_or_default())
}

pub fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::ApplicationBug => "APPLICATION_BUG",
        Verdict::TestBug => "TEST_BUG",
        Verdict::Flaky => "FLAKY_FAILURE",
        Verdict::Environment => "ENVIRONMENT_ISSUE",
    }
}

pub fn category(category: Category) -> &'static str {
    match category {
        Category::Visual => "visual-drift",
        Category::Behavioural => "behavioral-drift",
        Category::BrowserFlow => "e2e-form-flow-drift",
        Category::Other => "other",
    }
}

pub fn confidence(confidence: Confidence) -> &'static str {
    match confidence {
        Confidence::Low => "low",
        Confidence::Medium => "medium",
        Confidence::High => "high",
    }
}

pub fn advice(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::ApplicationBug => "fix the application and keep the assertion",
        Verdict::TestBug => "bring the test up to date",
        Verdict::Flaky => "confirm by rerun, then deflake",
        Verdict::Environment => "fix the environment",
    }
}

pub fn tally(report: &Report, verdict: Verdict) -> usize {
    report.findings.iter().filter(|finding| finding.verdict == verdict).count()
}

/// The culprit's lines, else the failing line.
pub fn place(finding: &Finding) -> String {
    finding.culprit.as_ref().map_or(finding.at.to_string(), lines_of)
}

fn lines_of(culprit: &Culprit) -> String {
    if culprit.start_line == culprit.end_line {
        format!("{}:{}", culprit.path, culprit.start_line)
    } else {
        format!("{}:{}-{}", culprit.path, culprit.start_line, culprit.end_line)
    }
}

/// The places that had to be reverted with the culprit.
pub fn other_places(finding: &Finding) -> Option<String> {
    let places: Vec<String> = finding.other_culprits.iter().map(lines_of).collect();
    (!places.is_empty()).then(|| places.join(", "))
}

pub fn summary(report: &Report) -> String {
    let (noun, incomplete) = match (&report.not_run, report.shard) {
        (Some(why), _) => {
            ("predicted failure", format!("; nothing was run, as {}", why.trim_end_matches('.')))
        }
        _ if !report.is_complete() => ("failure", "; the result is not complete".to_owned()),
        (_, Some(shard)) => {
            ("failure", format!("; shard {shard} left {} to the others", report.deferred.len()))
        }
        _ => ("failure", String::new()),
    };
    if report.findings.is_empty() && report.not_run.is_none() && report.deferred.is_empty() {
        let passed = report.suites.iter().map(|suite| suite.passed).sum();
        return format!("{} passed and none failed{incomplete}.", count(passed, "test"));
    } else if report.findings.is_empty() {
        return clip(&format!("No {noun}{incomplete}."), MAX_SUMMARY);
    }
    let nouns = ["application bug", "test bug", "flaky failure", "environment issue"];
    let counts = VERDICTS.iter().zip(nouns).map(|(verdict, noun)| (tally(report, *verdict), noun));
    let counts: Vec<String> =
        counts.filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)).collect();
    let pre_existing = match report.findings.iter().filter(|finding| !finding.in_scope).count() {
        0 => String::new(),
        number => format!("; {number} pre-existing"),
    };
    clip(
        &format!("{}: {}{pre_existing}{incomplete}.", count(report.findings.len(), noun), counts.join(", ")),
        MAX_SUMMARY,
    )
}

/// What to do first.
pub fn recommendation(report: &Report) -> String {
    let ours = || report.findings.iter().filter(|finding| finding.in_scope);
    let sure = |verdict: Verdict| {
        ours().find(|finding| finding.verdict == verdict && finding.confidence > Confidence::Low)
    };
    let questions = report
        .by_cause()
        .iter()
        .filter(|group| group[0].in_scope && group[0].confidence == Confidence::Low)
        .count();
    if report.not_run.is_some() {
        "Run the tests before you act: most failures cannot be foretold from a diff.".to_owned()
    } else if !report.deferred.is_empty() {
        "This is one shard's part. `redress merge` puts the parts together.".to_owned()
    } else if let Some(bug) = sure(Verdict::ApplicationBug) {
        format!("Fix the application first, starting at {}.", place(bug))
    } else if questions > 0 {
        let these = if questions == 1 {
            "the open question".to_owned()
        } else {
            format!("the {questions} open questions")
        };
        format!("Settle {these} before you edit the test or the application.")
    } else if ours().next().is_some() {
        let mut steps: Vec<&str> =
            VERDICTS.into_iter().filter(|verdict| sure(*verdict).is_some()).map(advice).collect();
        steps.reverse();
        format!("No failure points at the application: {}.", steps.join("; "))
    } else if !report.is_complete() {
        "This is no pass yet. Deal with what redress could not see, and run it again.".to_owned()
    } else if report.findings.is_empty() {
        "Nothing to triage.".to_owned()
    } else {
        "This change caused none of these failures. Deal with them separately.".to_owned()
    }
}

/// What is compared, and what the marks of its lines mean.
pub fn compared(of: Compared) -> (&'static str, &'static str) {
    match of {
        Compared::Snapshot => ("Snapshot", "- stored, + now"),
        Compared::Element => ("Element", "- at the base, + now"),
    }
}

/// One of each among failures with one cause, with the first test that has it.
pub fn differences<'f>(group: &[&'f Finding]) -> Vec<(&'f Finding, &'f Difference)> {
    let changes =
        |it: &Difference| it.lines.iter().filter(|line| !line.starts_with(' ')).cloned().collect::<Vec<_>>();
    let mut seen = std::collections::HashSet::new();
    group
        .iter()
        .filter_map(|it| Some((*it, it.difference.as_ref()?)))
        .filter(|(_, it)| seen.insert(changes(it)))
        .collect()
}

/// The code around the culprit, with what the base had in its place; else around the failing line.
pub fn frame(finding: &Finding) -> Vec<FrameLine> {
    let Some(excerpt) = &finding.excerpt else { return Vec::new() };
    let marked = finding
        .culprit
        .as_ref()
        .map_or(finding.at.line..=finding.at.line, |culprit| culprit.start_line..=culprit.end_line);
    let mut lines = Vec::new();
    for (text, number) in excerpt.lines.iter().zip(excerpt.first_line..) {
        if number == *marked.start() {
            let replaced = finding.culprit.iter().flat_map(|culprit| &culprit.replaced);
            lines.extend(replaced.map(|text| FrameLine { mark: '-', number: None, text: text.clone() }));
        }
        lines.push(FrameLine {
            mark: if marked.contains(&number) { '>' } else { ' ' },
            number: Some(number),
            text: text.clone(),
        });
    }
    if lines.len() > MAX_FRAME_LINES {
        lines.retain(|line| line.mark != '-');
    }
    lines
}
