//! The test strategy, in Markdown.

use redress_core::text::count;

use super::document::{Document, Fact, Outcome, Priority, Risk, Status};
use crate::output::markup::{self, block, code, prose};
use crate::output::sentence;

const MAX_RISKS: usize = 30;
const MAX_FINDINGS: usize = 40;

/// A topic of the test architecture, the kinds of risk that need it, and what to do for one of them.
const TOPICS: [(&str, &[&str], &str); 10] = [
    (
        "Fixtures and data",
        &["ownership", "permission"],
        "Give the suite a second user, with records of their own and a lesser role, for",
    ),
    (
        "Isolation",
        &["write", "deletion", "duplicate"],
        "Start each test from known records, so that it can count the effects of",
    ),
    ("Clocks and randomness", &["expiry", "limit"], "Freeze the clock to test"),
    (
        "Parallel runs",
        &["duplicate", "transaction"],
        "Send two requests at once, outside any parallel run, to",
    ),
    ("Dependency simulation", &["message", "money"], "Use a fake that can also fail or answer late for"),
    ("E2E environment", &[], ""),
    ("Contracts", &["signature"], "Keep a recorded, really signed input for"),
    ("Flakes and retries", &[], ""),
    (
        "CI stages",
        &["ownership", "permission", "signature", "authentication"],
        "Run `redress audit --prove --changed BASE --gate P0` on pull requests, to hold",
    ),
    ("Exploratory testing", &["migration", "state", "money"], "Before a release, try by hand to upset"),
];

pub fn render(document: &Document) -> String {
    let risks = &document.risks;
    let open: Vec<&Risk> = risks.iter().filter(|it| it.is_open()).collect();
    let grave: Vec<&Risk> = risks.iter().filter(|it| it.priority <= Priority::P1).collect();
    let run =
        document.proof.as_ref().map_or("Nothing was run, so nothing here is proved.".to_owned(), |it| {
            format!(
                "What is marked proved rests on {} of a suite of {}.",
                count(it.runs, "run"),
                count(it.tests, "passing test")
            )
        });
    let is_architecture = |fact: &&Fact| TOPICS.iter().any(|(topic, ..)| *topic == fact.topic);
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
    let coverage = facts(document.suite.iter().filter(|it| it.topic == "Coverage"));
    let sections = [
        (
            "Product risk model",
            vec![
                facts(document.context.iter()),
                model(if grave.is_empty() { risks.iter().collect() } else { grave }),
            ],
        ),
        (
            "Existing suite assessment",
            vec![
                facts(document.suite.iter().filter(|it| !is_architecture(it) && it.topic != "Coverage")),
                capped(findings, MAX_FINDINGS, "\n"),
            ],
        ),
        ("Gap matrix", vec![matrix(risks)]),
        ("Test architecture", TOPICS.iter().filter_map(|topic| architecture(document, topic)).collect()),
        (
            "Implementation backlog",
            vec![capped(open.iter().zip(1..).map(backlog_item).collect(), MAX_RISKS, "\n\n")],
        ),
        ("Deliberately not tested", vec![waived.collect::<Vec<_>>().join("\n")]),
        (
            "Coverage note",
            vec![if coverage.is_empty() {
                "No lcov or Cobertura file was found.".to_owned()
            } else {
                coverage
            }],
        ),
        ("Residual untested risk", vec![residue(document)]),
    ];
    let section = |(title, mut parts): (&str, Vec<String>)| {
        parts.retain(|part| !part.is_empty());
        format!("## {title}\n\n{}\n", if parts.is_empty() { "None.".to_owned() } else { parts.join("\n\n") })
    };
    format!(
        "# Test Strategy — {}\n\n**Scope:** {}. {run}\n\n{}",
        prose(&document.name),
        prose(document.scope.trim_end_matches('.')),
        sections.map(section).join("\n")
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
        let [impact, likelihood, detectability] = [&it.impact, &it.likelihood, &it.detectability]
            .map(|it| format!("{}: {}", it.degree.name(), it.reason));
        vec![
            format!("`{}` ({}: `{}`)", it.id, it.basis.name(), it.place()),
            it.workflow.clone(),
            impact,
            likelihood,
            detectability,
            it.failure_modes.join("; "),
            it.controls.join("; "),
        ]
    };
    table(
        &["Risk", "Workflow", "Impact", "Likelihood", "Detectability", "Failure modes", "Controls"],
        risks.into_iter().map(row),
    )
}

fn matrix(risks: &[Risk]) -> String {
    let row = |it: &Risk| {
        let gap = match it.status {
            Status::Unprotected | Status::Unreached => format!("Open. If it breaks, {}", it.consequence),
            Status::Reached => "Not known without `--prove`".to_owned(),
            _ => "Closed".to_owned(),
        };
        let proof = if it.status == Status::Protected { String::new() } else { it.recommended_proof.clone() };
        let protection =
            format!("{} ({})", sentence(&it.protection).trim_end_matches('.'), it.evidence().name());
        vec![
            format!("`{}`", it.id),
            format!("{} (`{}`)", it.invariant, it.place()),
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
    table(
        &[
            "Risk",
            "Invariant",
            "Existing protection",
            "Gap",
            "Recommended proof",
            "Level",
            "Priority",
            "CI stage",
        ],
        risks.into_iter().map(row),
    )
}

fn architecture(document: &Document, (topic, kinds, advice): &(&str, &[&str], &str)) -> Option<String> {
    let today = facts(document.suite.iter().filter(|it| it.topic == *topic))
        .replace(&format!("**{topic}:**"), "**Today:**");
    let in_need: Vec<&Risk> =
        document.risks.iter().filter(|it| it.is_open() && kinds.contains(&it.kind.as_str())).collect();
    let more = if in_need.len() > 1 { format!(", and {} like it", in_need.len() - 1) } else { String::new() };
    let advice = in_need.first().map(|it| {
        format!("- **Should:** {advice} {}{more} (inferred: {})", prose(&it.workflow), code(&it.place()))
    });
    let shaky = document.findings.iter().find(|it| {
        *topic == "Flakes and retries"
            && !it.suppressed
            && matches!(it.rule.as_str(), "fixed-sleep" | "retried-test")
    });
    let cure = shaky.map(|it| {
        let cure = "Wait for conditions, and quarantine what still flakes in place of retrying it";
        format!("- **Should:** {cure} (inferred: {})", code(&format!("{}:{}", it.path, it.line)))
    });
    let lines: Vec<String> =
        [today].into_iter().filter(|it| !it.is_empty()).chain(advice).chain(cure).collect();
    Some(format!(
        "### {topic}\n\n{}",
        if lines.is_empty() {
            "Nothing found, and no open gap calls for it.".to_owned()
        } else {
            lines.join("\n")
        }
    ))
}

fn backlog_item((risk, number): (&&Risk, usize)) -> String {
    let survivor = risk
        .mutants
        .iter()
        .find(|it| it.outcome == Outcome::Survived)
        .map(|it| format!(" It must fail with this change:\n\n{}", block(&it.patch)));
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
                "- {} {what}, the gravest being {} ({}).",
                count(all.len(), "risk"),
                prose(&first.invariant),
                code(&first.place())
            )
        })
    };
    let groups = [
        group("with an open gap at P2 or P3", &|it| it.is_open() && it.priority > Priority::P1),
        group("reached by a test but not proved", &|it| it.status == Status::Reached),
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
