//! An audit, for a terminal: the gravest gaps, and the counts.

use std::collections::BTreeMap;

use redress_core::text::count;

use super::document::{Document, DraftFate, Drafted, Outcome, Priority, Risk, Status};
use crate::output::page::{BOLD, DIM, PLAIN, Page};
use crate::output::sentence;

const MAX_RISKS: usize = 10;
const MAX_FINDINGS_OF_A_RULE: usize = 3;

pub fn render(document: &Document) -> String {
    let mut page = Page::default();
    page.line(
        BOLD,
        &format!("{}: {} in {}", document.name, count(document.risks.len(), "risk"), document.scope),
    );
    document
        .suite
        .iter()
        .filter(|it| it.is_headline)
        .for_each(|fact| page.paragraph("", &sentence(&fact.text)));
    page.gap();
    let is_shown = |risk: &&Risk| {
        risk.is_open()
            || document.risks.len() <= MAX_RISKS
            || document.proof.is_none() && risk.priority == Priority::P0 && risk.status == Status::Reached
    };
    let shown: Vec<&Risk> = document.risks.iter().filter(is_shown).collect();
    shown.iter().take(MAX_RISKS).for_each(|it| risk(&mut page, it));
    if shown.len() > MAX_RISKS {
        page.line(DIM, &format!("{} more are in `--format html`.", shown.len() - MAX_RISKS));
        page.gap();
    }
    document.drafts.iter().for_each(|it| draft(&mut page, it));
    let mut rules = BTreeMap::<_, Vec<_>>::new();
    document
        .findings
        .iter()
        .filter(|it| !it.suppressed)
        .for_each(|it| rules.entry(&it.rule).or_default().push(it));
    for (rule, findings) in rules {
        page.line(BOLD, &format!("{rule} ({})", findings.len()));
        findings
            .iter()
            .take(MAX_FINDINGS_OF_A_RULE)
            .for_each(|it| page.line(PLAIN, &format!("  {}:{}  {}", it.path, it.line, it.message)));
        page.gap();
    }
    let statuses =
        [Status::Unprotected, Status::Unreached, Status::Reached, Status::Protected, Status::NotWorthTesting];
    let tally = statuses.map(|status| {
        (document.risks.iter().filter(|it| it.status == status).count(), label(status).to_lowercase())
    });
    page.line(
        BOLD,
        &tally
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, name)| format!("{number} {name}"))
            .collect::<Vec<_>>()
            .join(", "),
    );
    let mutants = || document.risks.iter().flat_map(|it| &it.mutants);
    let unrun = mutants().filter(|it| it.outcome == Outcome::NotRun).count();
    match &document.proof {
        Some(proof) => {
            let left = mutants()
                .filter_map(|it| it.note.as_ref())
                .next_back()
                .map_or(String::new(), |why| format!(" Not run: {unrun}, the last because {why}."));
            page.paragraph(
                "",
                &format!(
                    "Ran {} in {:.0}s.{left}",
                    count(mutants().count() - unrun, "mutant"),
                    proof.duration_ms as f64 / 1000.0
                ),
            );
        }
        None => page.line(DIM, "Nothing was run. `--prove` shows whether a test would really fail."),
    }
    page.into()
}

pub fn label(status: Status) -> &'static str {
    match status {
        Status::Unprotected => "UNPROTECTED",
        Status::Unreached => "UNREACHED",
        Status::Reached => "REACHED BUT UNPROVED",
        Status::Protected => "PROTECTED",
        Status::NotWorthTesting => "NOT WORTH TESTING",
    }
}

fn risk(page: &mut Page, risk: &Risk) {
    page.line(
        BOLD,
        &format!(
            "{:?} {}  {}  ({})",
            risk.priority,
            label(risk.status),
            risk.place(),
            risk.evidence().name()
        ),
    );
    page.paragraph("  ", &format!("If this breaks, {}. {}", risk.consequence, sentence(&risk.protection)));
    page.paragraph("  Invariant: ", &risk.invariant);
    if risk.locations.len() > 1 {
        page.paragraph("  Covers:    ", &risk.workflow);
    }
    if risk.is_open() {
        page.paragraph("  Next step: ", &sentence(&risk.recommended_proof));
    }
    if risk.status < Status::Protected {
        page.line(DIM, &format!("  $ redress audit --prove --risk {}", risk.id));
    }
    page.gap();
}

fn draft(page: &mut Page, draft: &Drafted) {
    let title = match draft.fate {
        DraftFate::Written => "WROTE A MODEL'S TEST",
        DraftFate::MayHaveFoundABug => "A MODEL'S TEST MAY HAVE FOUND A BUG",
        DraftFate::Rejected => "REJECTED A MODEL'S TEST",
    };
    page.line(BOLD, &format!("{title}  {}  ({})", draft.path, draft.risk));
    page.paragraph("  ", &sentence(&draft.why));
    draft
        .code
        .lines()
        .filter(|_| draft.fate == DraftFate::MayHaveFoundABug)
        .for_each(|line| page.line(PLAIN, &format!("    {line}")));
    page.gap();
}
