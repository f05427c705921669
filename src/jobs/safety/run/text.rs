//! The result of a run against a target, for a terminal.

use anstyle::AnsiColor;
use redress_core::text::count;

use super::json::{Document, Request};
use crate::output::page::{BOLD, DIM, PLAIN, Page};

const MAX_ERROR_LINES: usize = 8;

pub fn render(document: &Document) -> String {
    let mut page = Page::default();
    let kind = if document.production { "production" } else { "not production" };
    page.line(PLAIN, &format!("Target: {} ({kind})", document.target.as_deref().unwrap_or("none")));
    let guard = match document.guard {
        "block" => "the guard blocks writes",
        "observe" => "writes are let through and recorded",
        _ => "no guard",
    };
    page.line(PLAIN, &format!("Runner: {}; {guard}", document.runner));
    show_selection(&mut page, document);
    let with =
        |action: &'static str| document.requests.iter().filter(move |request| request.action == action);
    for test in document.tests.iter().filter(|test| test.outcome == "failed") {
        page.gap();
        page.line(AnsiColor::Red.on_default().bold(), &format!("FAILED {}", test.id));
        let blocked: Vec<&Request> =
            with("blocked").filter(|it| it.test.as_deref().unwrap_or("set-up") == test.id).collect();
        blocked.iter().for_each(|request| page.line(PLAIN, &format!("  blocked {}", describe(request))));
        let error = test.error.iter().filter(|_| blocked.is_empty()).flat_map(|error| error.lines());
        error.take(MAX_ERROR_LINES).for_each(|line| page.line(PLAIN, &format!("  {line}")));
    }
    let mut sender = None;
    for request in with("observed") {
        if sender.replace(&request.test) != Some(&request.test) {
            page.gap();
            page.line(
                AnsiColor::Yellow.on_default().bold(),
                &format!("WROTE {}", request.test.as_deref().unwrap_or("set-up")),
            );
        }
        page.line(PLAIN, &format!("  {}", describe(request)));
    }
    page.gap();
    if document.dry_run {
        page.line(
            BOLD,
            if document.production { "Nothing was run." } else { "Every test would run. Nothing was run." },
        );
        return page.into();
    }
    let number = |outcome: &str| document.tests.iter().filter(|test| test.outcome == outcome).count();
    let counts = [
        (number("passed"), "passed"),
        (number("failed"), "failed"),
        (number("skipped"), "skipped"),
        (document.left_out.len(), "left out"),
    ];
    let counts: Vec<String> = counts
        .iter()
        .filter(|(number, name)| *number > 0 || *name == "passed")
        .map(|(number, name)| format!("{number} {name}"))
        .collect();
    let writes = match document.guard {
        "block" => format!("; {} blocked", count(with("blocked").count(), "write")),
        "observe" => format!("; {} seen", count(with("observed").count(), "write")),
        _ => String::new(),
    };
    page.line(BOLD, &format!("{}{writes}", counts.join(", ")));
    if with("blocked").next().is_some() {
        page.line(
            DIM,
            "If a blocked request only reads, list it in `urls` under [safety.reads] in redress.toml.",
        );
    }
    page.into()
}

fn show_selection(page: &mut Page, document: &Document) {
    for group in document.left_out.chunk_by(|a, b| (&a.path, &a.reason) == (&b.path, &b.reason)).enumerate() {
        if group.0 == 0 {
            page.gap();
            page.line(BOLD, &format!("Left out: {}", count(document.left_out.len(), "test")));
        }
        let first = &group.1[0];
        let which =
            if group.1.len() == 1 { format!("\"{}\"", first.name) } else { count(group.1.len(), "test") };
        page.paragraph("  ", &format!("{}, {which}: {}", first.path, first.reason));
    }
    let shown: Vec<_> =
        document.selected.iter().filter(|test| document.dry_run || test.by_exception).collect();
    if !shown.is_empty() {
        page.gap();
        page.line(BOLD, if document.dry_run { "Would run:" } else { "Allowed to write:" });
    }
    for test in shown {
        page.line(
            PLAIN,
            &format!(
                "  {} › {}{}",
                test.path,
                test.name,
                if test.by_exception { "  (by exception)" } else { "" }
            ),
        );
    }
}

fn describe(request: &Request) -> String {
    let operation = request.operation.as_ref().map(|operation| format!(" ({operation})")).unwrap_or_default();
    let source = request.source.as_ref().map(|source| format!(" at {source}")).unwrap_or_default();
    format!("{} {}{operation}{source}", request.method, request.url)
}
