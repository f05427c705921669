//! The summary for a terminal.

use redress_core::reports::Status;
use redress_core::text::{clip, count};

use super::Results;
use crate::output::page::{BOLD, DIM, PLAIN, Page};

const MAX_CLUSTERS: usize = 20;
const MAX_TESTS: usize = 5;
const MAX_MESSAGE_LINES: usize = 4;

pub fn render(results: &Results) -> String {
    let (mut page, totals) = (Page::default(), results.totals);
    let is_whole = results.records.is_some();
    let counts = format!(
        "{} passed, {} failed, {} skipped, {} flaky",
        totals.passed, totals.failed, totals.skipped, totals.flaky
    );
    page.line(
        BOLD,
        &format!("{} in {}: {counts}", count(totals.tests(), "test"), count(results.files.len(), "report")),
    );
    for file in &results.unreadable {
        page.line(BOLD, &format!("Not counted: {}: {}", file.name, file.cause));
    }
    let shown = if is_whole { usize::MAX } else { MAX_CLUSTERS };
    for cluster in results.clusters.iter().take(shown) {
        page.gap();
        page.line(
            anstyle::AnsiColor::Red.on_default().bold(),
            &format!("{} × {}", cluster.tests.len(), cluster.signature),
        );
        let lines = cluster.example.message.lines().filter(|line| !line.trim().is_empty());
        lines.take(MAX_MESSAGE_LINES).for_each(|line| page.line(DIM, &format!("    | {}", clip(line, 160))));
        let named = if is_whole { usize::MAX } else { MAX_TESTS };
        cluster.tests.iter().take(named).for_each(|test| page.line(PLAIN, &format!("  {test}")));
        if cluster.tests.len() > named {
            page.line(PLAIN, &format!("  and {} more", cluster.tests.len() - named));
        }
    }
    if results.clusters.len() > shown {
        page.gap();
        page.line(
            PLAIN,
            &format!("And {}, which --all shows.", count(results.clusters.len() - shown, "smaller cluster")),
        );
    }
    let with = |status| {
        results
            .records
            .iter()
            .flatten()
            .filter(move |record| record.status == status)
            .map(|record| &record.id)
    };
    let lists: [(&str, Vec<&String>); 3] = [
        ("Flaky: failed, then passed on a retry", results.flaky.iter().collect()),
        ("Skipped", with(Status::Skipped).collect()),
        ("Passed", with(Status::Passed).collect()),
    ];
    for (heading, tests) in lists.iter().filter(|(_, tests)| !tests.is_empty()) {
        page.gap();
        page.line(BOLD, heading);
        tests.iter().for_each(|test| page.line(PLAIN, &format!("  {test}")));
    }
    page.into()
}
