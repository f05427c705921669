//! The test strategy, in Markdown.

use redress_core::text::count;

use super::document::{Document, Fact, Priority, Risk, Status};
use super::risk_file;
use crate::output::markup::{self, block, code, prose};
use crate::output::sentence;

const MAX_RISKS: usize = 30;
const MAX_BACKLOG: usize = 15;
const MAX_FINDINGS: usize = 40;

/// Facts of the suite that are not about the test architecture.
const ASSESSMENT: [&str; 5] = ["Run", "Tests", "Runners", "Skips", "Regression tests"];

pub fn render(document: &Document) -> String {
    let risks = &document.risks;
    let open: Vec<&Risk> = risks.iter().filter(|it| it.is_open() && it.level != "manual").collect();
    let grave: Vec<&Risk> = risks.iter().filter(|it| it.priority <= Priority::P1).collect();
    let run =
        document.proof.as_ref().map_or("Nothing was run, so nothing here is proved.".to_owned(), |it| {
            format!(
                "What is marked proved rests on {} of a suite of {}.",
                count(it.runs, "run"),
                count(it.tests, "passing test")
            )
        });
    let (coverage, suite): (Vec<&Fact>, Vec<&Fact>) =
        document.suite.iter().partition(|it| it.topic == "Coverage");
    let (assessment, architecture): (Vec<_>, Vec<_>) =
        suite.into_iter().partition(|it| ASSESSMENT.contains(&it.topic.as_str()));
    let findings = document.findings.iter().filter(|it| !it.suppressed);
    let findings: Vec<String> = findings
        .map(|it| {
            format!(
                "- {} ({}, inferred): {}.",
                code(&it.rule),
                code(&format!("{}:{}", it.path, it.line)),
                prose(&it.message)
            )
        })
        .collect();
    let waived = risks.iter().filter_map(|it| {
        it.not_worth_testing.as_ref().map(|why| {
            format!(
                "- {} ({}, declared): {} It assumes: {}",
                prose(&it.invariant),
                code(&it.place()),
                prose(&sentence(&why.reason)),
                prose(&sentence(&why.assumption))
            )
        })
    });
    let is_told = document.context.iter().any(|it| it.sources == [risk_file::NAME]);
    let question = "No critical workflow or past incident is declared. `redress audit init` asks for them.";
    let ranked = model(if grave.is_empty() { risks.iter().collect() } else { grave });
    let sections = [
        (
            "Product risk model",
            vec![facts(document.context.iter()), (if is_told { "" } else { question }).to_owned(), ranked],
        ),
        (
            "Existing suite assessment",
            vec![facts(assessment.into_iter()), capped(findings, MAX_FINDINGS, "\n")],
        ),
        ("Gap matrix", vec![matrix(risks)]),
        ("Test architecture", vec![facts(architecture.into_iter())]),
        (
            "Implementation backlog",
            vec![capped(open.iter().zip(1..).map(backlog_item).collect(), MAX_BACKLOG, "\n\n")],
        ),
        ("Deliberately not tested", vec![waived.collect::<Vec<_>>().join("\n")]),
        ("Coverage note", vec![facts(coverage.into_iter())]),
        ("Residual untested risk", vec![residue(document)]),
    ];
    let (empty, full): (Vec<_>, Vec<_>) =
        sections.into_iter().partition(|(_, parts)| parts.concat().is_empty());
    let full = full.into_iter().map(|(title, mut parts)| {
        parts.retain(|part| !part.is_empty());
        format!("## {title}\n\n{}\n", parts.join("\n\n"))
    });
    let empty = Vec::from_iter(empty.into_iter().map(|(title, _)| title));
    let empty = (!empty.is_empty()).then(|| format!("Nothing was found for: {}.\n", empty.join("; ")));
    let (name, scope) = (prose(&document.name), prose(document.scope.trim_end_matches('.')));
    format!(
        "# Test Strategy — {name}\n\n**Scope:** {scope}. {run}\n\n{}",
        Vec::from_iter(full.chain(empty)).join("\n")
    )
}

fn capped(mut items: Vec<String>, most: usize, separator: &str) -> String {
    let rest = items.split_off(most.min(items.len())).len();
    items.join(separator)
        + &if rest > 0 { format!("\n\n{rest} more are in `--format json`.") } else { String::new() }
}

fn facts<'f>(facts: impl Iterator<Item = &'f Fact>) -> String {
    let line = |it: &Fact| {
        let sources: Vec<String> = it.sources.iter().map(|source| code(source)).collect();
        format!(
            "- **{}:** {} ({}: {})",
            it.topic,
            prose(&sentence(&it.text)),
            it.basis.name(),
            sources.join(", ")
        )
    };
    facts.map(line).collect::<Vec<_>>().join("\n")
}

fn table(heads: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<String> = rows.map(|cells| markup::row(cells.iter().map(|cell| prose(cell)))).collect();
    if rows.is_empty() {
        String::new()
    } else {
        format!(
            "| {} |\n|{}\n{}",
            heads.join(" | "),
            "---|".repeat(heads.len()),
            capped(rows, MAX_RISKS, "\n")
        )
    }
}

fn model(risks: Vec<&Risk>) -> String {
    let row = |it: &Risk| {
        let known = Vec::from_iter(
            it.ratings().map(|(name, it)| format!("{name} {}: {}", it.degree.name(), it.reason)),
        );
        let name = format!("`{}` ({}: `{}`)", it.id, it.basis.name(), it.place());
        vec![format!("{:?}", it.priority), name, it.workflow.clone(), known.join(". ")]
    };
    table(&["Priority", "Risk", "Workflow", "Why"], risks.into_iter().map(row))
}

fn matrix(risks: &[Risk]) -> String {
    let row = |it: &Risk| {
        let gap = match it.status {
            Status::Unprotected => format!("Open. If it breaks, {}", it.consequence),
            Status::Unreached => {
                format!("Open, unless a run shows otherwise. If it breaks, {}", it.consequence)
            }
            Status::Reached => "Not proved".to_owned(),
            _ => "Closed".to_owned(),
        };
        let proof = if it.status == Status::Protected { String::new() } else { it.recommended_proof.clone() };
        let protection =
            format!("{} ({})", sentence(&it.protection).trim_end_matches('.'), it.evidence().name());
        vec![
            format!("`{}`", it.id),
            if it.locations.len() > 1 {
                it.invariant.clone()
            } else {
                format!("{} (`{}`)", it.invariant, it.place())
            },
            protection,
            gap,
            proof,
            it.level.to_owned(),
            format!("{:?}", it.priority),
            it.ci_stage.to_owned(),
        ]
    };
    let mut risks: Vec<&Risk> = risks.iter().filter(|it| it.status != Status::NotWorthTesting).collect();
    risks.sort_by_key(|it| (it.priority > Priority::P1, !it.is_open()));
    let heads = [
        "Risk",
        "Invariant",
        "Existing protection",
        "Gap",
        "Recommended proof",
        "Level",
        "Priority",
        "CI stage",
    ];
    table(&heads, risks.into_iter().map(row))
}

fn backlog_item((risk, number): (&&Risk, usize)) -> String {
    let survivor =
        risk.survivor().map(|it| format!(" It must fail with this change:\n\n{}", block(&it.patch)));
    format!(
        "### {number}. {:?}: {}\n\n{} Level: {}. It is done when {} reports it protected.{}",
        risk.priority,
        prose(&risk.invariant),
        prose(&sentence(&risk.recommended_proof)),
        risk.level,
        code(&format!("redress audit --prove --risk {}", risk.id)),
        survivor.unwrap_or_default()
    )
}

fn residue(document: &Document) -> String {
    let group = |what: &str, is_in: &dyn Fn(&Risk) -> bool| {
        let all: Vec<&Risk> = document.risks.iter().filter(|it| is_in(it)).collect();
        all.first().map(|first| {
            format!(
                "- {} {what}, the first being {} ({}).",
                count(all.len(), "risk"),
                code(&first.id),
                code(&first.place())
            )
        })
    };
    let groups = [
        group("at P2 or P3 with a surviving mutant, or with no test that could be followed there", &|it| {
            it.is_open() && it.priority > Priority::P1
        }),
        group("that a test may reach, with no proof", &|it| it.status == Status::Reached),
        group("reached only with a mock in the way", &|it| {
            !it.tests.is_empty() && it.tests.iter().all(|test| test.mocked.is_some())
        }),
    ];
    groups
        .into_iter()
        .flatten()
        .chain(document.warnings.iter().map(|it| format!("- {}", prose(&sentence(it)))))
        .collect::<Vec<_>>()
        .join("\n")
}
