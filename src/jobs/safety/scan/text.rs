//! The scan's report for a terminal.

use anstyle::{AnsiColor, Style};
use redress_core::text::count;
use redress_scan::Class;

use super::json::{Document, File, Hit};
use crate::output::page::{BOLD, DIM, PLAIN, Page};

/// The JSON has them all.
const MAX_CAUSES: usize = 3;
const MAX_QUESTIONS: usize = 5;
const INDENT: &str = "    ";

fn colour(class: Class) -> Style {
    match class {
        Class::Safe => AnsiColor::Green,
        Class::Ambiguous => AnsiColor::Yellow,
        Class::Unsafe => AnsiColor::Red,
    }
    .on_default()
    .bold()
}

pub fn render(document: &Document, saved: Option<&str>, is_dry_run: bool) -> String {
    let mut page = Page::default();
    for class in [Class::Safe, Class::Ambiguous, Class::Unsafe] {
        let files: Vec<&File> =
            document.files.iter().filter(|file| file.auto_classification == class.name()).collect();
        if !files.is_empty() {
            page.line(colour(class), &format!("{}: {}", class.name(), count(files.len(), "file")));
            files.iter().for_each(|file| show_file(&mut page, file, class, is_dry_run));
            page.gap();
        }
    }
    for set_up in document.set_ups.iter().filter(|set_up| set_up.classification != Class::Safe.name()) {
        let write = set_up.hits.iter().find(|hit| hit.is_write() && hit.waived.is_none());
        let (class, effect) = if write.is_some() {
            (Class::Unsafe, "blocks a production run")
        } else {
            (Class::Ambiguous, "is not shown to be harmless")
        };
        page.line(colour(class), &format!("The set-up {} {effect}", set_up.path));
        write.or(set_up.hits.first()).into_iter().for_each(|hit| show_hit(&mut page, "It", hit));
        page.gap();
    }
    if !document.shared_questions.is_empty() {
        page.line(colour(Class::Ambiguous), "One answer serves several files");
        for shared in document.shared_questions.iter().take(MAX_QUESTIONS) {
            page.paragraph("  ", &shared.question);
            page.line(DIM, &format!("{INDENT}If not, put this comment above it: {}", shared.if_it_reads));
        }
        page.gap();
    }
    let counts = [Class::Safe, Class::Unsafe, Class::Ambiguous]
        .map(|class| format!("{} {}", document.classifications[class.name()], class.name()));
    page.line(BOLD, &format!("{}: {}", count(document.files.len(), "file"), counts.join(", ")));
    let waiting =
        document.files.iter().filter(|file| file.awaits_annotation && file.question.is_none()).count();
    if document.annotations_written > 0 {
        page.line(PLAIN, &format!("Annotated {}.", count(document.annotations_written, "file")));
    } else if waiting > 0 {
        page.line(PLAIN, &format!("--write-annotations would annotate {}.", count(waiting, "file")));
    }
    if document.files.iter().any(|file| file.question.is_some()) {
        page.line(
            PLAIN,
            "`redress safety observe` settles ambiguous files by running them. --interactive asks you instead.",
        );
    }
    saved.into_iter().for_each(|path| page.line(DIM, &format!("Report: {path}")));
    page.into()
}

fn show_file(page: &mut Page, file: &File, class: Class, is_dry_run: bool) {
    let remark = match (file.annotation_written, file.existing_annotation) {
        (Some(written), _) => format!("  (wrote @{written})"),
        (_, Some(existing)) if file.disagrees => format!("  (but it is annotated @{existing})"),
        (_, None) if file.disagrees => "  (but a test of it is annotated @prod-safe)".to_owned(),
        (_, Some(existing)) => format!("  (@{existing})"),
        _ if is_dry_run && file.awaits_annotation && class != Class::Ambiguous => {
            format!("  (would get @{})", class.name())
        }
        _ => String::new(),
    };
    let seen = file.observed_on.as_ref().map(|day| format!("  (observed on {day})")).unwrap_or_default();
    page.line(if file.disagrees { BOLD } else { PLAIN }, &format!("  {}{seen}{remark}", file.path));
    let mut causes: Vec<(&Hit, Vec<&str>)> = Vec::new();
    for test in file.tests.iter().filter(|test| test.classification == class.name() && class != Class::Safe) {
        let Some(hit) = test.hits.iter().min_by_key(|hit| (!hit.is_write(), hit.waived.is_some())) else {
            continue;
        };
        match causes.iter_mut().find(|(other, _)| other.chain.last() == hit.chain.last()) {
            Some((_, tests)) => tests.push(&test.name),
            None => causes.push((hit, vec![&test.name])),
        }
    }
    for (hit, tests) in causes.iter().take(MAX_CAUSES) {
        let others = if tests.len() > 1 { format!(" (and {} more)", tests.len() - 1) } else { String::new() };
        show_hit(page, &format!("\"{}\"{others}", tests[0]), hit);
    }
    if causes.len() > MAX_CAUSES {
        page.line(DIM, &format!("{INDENT}… and {} more", causes.len() - MAX_CAUSES));
    } else if let Some(reason) = file.ambiguity_reason.as_ref().filter(|_| causes.is_empty()) {
        page.paragraph(INDENT, reason);
    }
}

fn show_hit(page: &mut Page, subject: &str, hit: &Hit) {
    let waiver = hit.waived.as_ref().map(|reason| format!(", which is waived: {reason}")).unwrap_or_default();
    page.paragraph(INDENT, &format!("{subject} {}{waiver}", hit.what));
    page.line(DIM, &format!("{INDENT}  {}", hit.chain.join(" → ")));
}
