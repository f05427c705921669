//! An audit as a page: the map of risks by file, then each risk and finding.

use anyhow::Result;
use redress_core::text::count;

use super::document::{Document, Finding, Mutant, Outcome, Risk, Status};
use crate::output::html::{self, Block, Entry, HtmlReport, Kind, Region, Tile, Tone};
use crate::output::sentence;

const STATUSES: [Status; 4] = [Status::Unprotected, Status::Unreached, Status::Reached, Status::Protected];
const FINDING: Kind = Kind { label: "False confidence", tone: Tone::Violet };
const MAX_TESTS: usize = 5;

fn kind(status: Status) -> Kind {
    let (label, tone) = match status {
        Status::Unprotected => ("Unprotected", Tone::Red),
        Status::Unreached => ("Unreached", Tone::Amber),
        Status::Reached => ("Not proved", Tone::Grey),
        Status::Protected => ("Protected", Tone::Green),
        Status::NotWorthTesting => ("Not worth testing", Tone::Blue),
    };
    Kind { label, tone }
}

pub fn render(document: &Document) -> Result<String> {
    let risks = &document.risks;
    let findings: Vec<Entry> = document.findings.iter().filter(|it| !it.suppressed).map(finding).collect();
    let tile =
        |status| Tile { kind: kind(status), count: risks.iter().filter(|it| it.status == status).count() };
    let run = document.proof.as_ref().map_or("Nothing was run, so nothing is proved".to_owned(), |it| {
        format!("{} of {}", count(it.runs, "run"), count(it.tests, "test"))
    });
    html::render(&HtmlReport {
        job: "audit",
        title: format!(
            "{}: {} among {}",
            document.name,
            count(risks.iter().filter(|it| it.is_open()).count(), "open gap"),
            count(risks.len(), "risk")
        ),
        advice: risks.iter().find(|it| it.is_open()).map_or(String::new(), |it| {
            format!("Start at {}. If that breaks, {}.", it.place(), it.consequence)
        }),
        facts: [document.scope.clone(), run]
            .into_iter()
            .chain(document.suite.iter().filter(|it| it.topic == "Tests").map(|it| it.text.clone()))
            .collect(),
        warnings: document.warnings.clone(),
        tiles: STATUSES
            .map(tile)
            .into_iter()
            .chain([Tile { kind: FINDING, count: findings.len() }])
            .filter(|it| it.count > 0)
            .collect(),
        tags: ("Priority", vec!["P0", "P1", "P2", "P3"]),
        map: map(risks),
        columns: vec!["If it breaks"],
        entries: risks.iter().map(risk).chain(findings).collect(),
    })
}

/// The file with the gravest risk comes first.
fn map(risks: &[Risk]) -> Vec<Region> {
    let (mut regions, mut positions) = (Vec::<Region>::new(), std::collections::HashMap::new());
    for (entry, place) in
        risks.iter().enumerate().filter_map(|(entry, it)| Some((entry, it.locations.first()?)))
    {
        let position = *positions.entry(&place.path).or_insert_with(|| {
            regions.push(Region { name: place.path.clone(), entries: Vec::new() });
            regions.len() - 1
        });
        regions[position].entries.push(entry);
    }
    regions.iter_mut().for_each(|region| region.entries.sort_by_key(|it| risks[*it].status));
    regions
}

fn risk(it: &Risk) -> Entry {
    let mutant = |it: &Mutant| match it.outcome {
        Outcome::Survived => Block::change("Went unnoticed", &it.patch),
        Outcome::Killed | Outcome::Timeout => Block::change("Was caught", &it.patch),
        Outcome::NotRun => Block::text("Not tried", &sentence(it.note.as_ref()?)),
    };

    let blocks =
        [Block::text("Protection", &format!("{} ({})", sentence(&it.protection), it.evidence().name()))]
            .into_iter()
            .chain([Block::text("Workflow", &it.workflow)])
            .chain(it.mutants.iter().map(mutant))
            .chain([
                it.not_worth_testing.as_ref().and_then(|it| {
                    Block::text(
                        "Waived",
                        &format!("{} It assumes: {}", sentence(&it.reason), sentence(&it.assumption)),
                    )
                }),
                Block::text("Next step", &sentence(&it.recommended_proof)).filter(|_| it.is_open()),
                Block::list(
                    "Reached by",
                    it.tests
                        .iter()
                        .take(MAX_TESTS)
                        .map(|it| format!("{} ({}:{})", it.test, it.path, it.line)),
                ),
                Block::list(
                    "Rating",
                    it.ratings().map(|(name, it)| format!("{name} is {}: {}", it.degree.name(), it.reason)),
                ),
                Block::output("Prove it", &format!("redress audit --prove --risk {}", it.id)),
            ]);
    Entry {
        kind: kind(it.status),
        title: sentence(&it.consequence),
        subtitle: format!("{}: {}", it.place(), it.invariant),
        tags: vec![format!("{:?}", it.priority), it.kind.clone()],
        blocks: blocks.flatten().collect(),
        ..Entry::default()
    }
}

fn finding(it: &Finding) -> Entry {
    let rule = redress_scan::audit::rules::ALL.iter().find(|rule| rule.name == it.rule);
    let blocks = [
        rule.and_then(|rule| Block::text("Rule", rule.description)),
        Block::text("To allow it", &format!("Add the comment `redress-ignore: {}`.", it.rule)),
    ];
    Entry {
        kind: FINDING,
        title: it.message.clone(),
        subtitle: format!("{}:{}", it.path, it.line),
        tags: vec![it.rule.clone()],
        blocks: blocks.into_iter().flatten().collect(),
        ..Entry::default()
    }
}
