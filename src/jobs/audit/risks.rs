//! Turns the code's sites into rated risks.

use std::collections::{HashMap, HashSet};

use redress_core::pattern;
use redress_core::text::count;
use redress_scan::audit::{Form, Level, Model, RiskKind, RiskSite};

use super::advice;
use super::context::Background;
use super::document::{Basis, Degree, Place, Priority, Rating, Reach, Risk, Status};

const MAX_TESTS: usize = 20;
const RISKS_A_TURN: usize = 3;
const MAX_ENTRIES: usize = 2;

pub fn of(model: &Model, background: &Background) -> Vec<Risk> {
    let name_of = |site: &RiskSite| (site.kind, site.function.to_ascii_lowercase());
    let (mut taken, mut namesakes) = (HashSet::new(), HashMap::<_, usize>::new());
    model.sites.iter().for_each(|site| *namesakes.entry(name_of(site)).or_default() += 1);
    let risk = |(position, site): (usize, &RiskSite)| {
        let slug = pattern!(r"[^a-z\d]+")
            .replace_all(&site.function.to_lowercase(), "-")
            .trim_matches('-')
            .to_owned();
        let id = format!("{}-{slug}", site.kind.name());
        // Where names clash, the code tells them apart, so that an id outlives edits around it.
        let has_namesake = namesakes[&name_of(site)] > 1;
        let hash = sha1_smol::Sha1::from(format!("{} {}", site.at.path, site.code)).digest().to_string();
        let id = if has_namesake { format!("{id}-{}", &hash[..4]) } else { id };
        let id = (1..)
            .map(|n| if n == 1 { id.clone() } else { format!("{id}-{n}") })
            .find(|id| taken.insert(id.clone()));
        describe(id.unwrap_or_default(), position, model, background)
    };
    model.sites.iter().enumerate().map(risk).collect()
}

fn describe(id: String, position: usize, model: &Model, background: &Background) -> Risk {
    let site = &model.sites[position];
    let advice = advice::on(site.kind);
    let entries: Vec<String> = site.entries.iter().map(|it| model.entries[*it].mention()).collect();
    let workflow = match entries.len() {
        0 => format!("`{}`", site.function),
        1..=MAX_ENTRIES => entries.join(" and "),
        all => format!("{} and {} more", entries[0], all - 1),
    };
    // A guard is cheapest to test by a call, unless a framework applies it or hands it its input.
    let is_handler = site.entries.iter().any(|it| model.entries[*it].at.path == site.at.path)
        || site.form == Form::Declared
        || site.at.path.contains("views");
    let is_by_request = is_handler && !entries.is_empty();
    let way_in =
        if is_by_request { format!("request {}", entries[0]) } else { format!("call `{}`", site.function) };
    let level = match site.kind {
        RiskKind::Transaction => "fault injection",
        RiskKind::Migration => "manual",
        RiskKind::Write | RiskKind::Deletion | RiskKind::Cache => "integration",
        _ if is_by_request || site.form == Form::QueryFilter && !site.code.contains("===") => "integration",
        _ => "unit",
    };
    let running: Vec<_> = site.reached_by.iter().filter(|it| !model.tests[it.test].is_skipped).collect();
    let reach = |it: &&redress_scan::audit::Reach| {
        let test = &model.tests[it.test];
        Reach {
            test: test.title.clone(),
            path: test.at.path.clone(),
            line: test.at.line,
            boundary: if it.is_by_request { "request" } else { "call" }.to_owned(),
            mocked: it.mocked.clone(),
        }
    };
    // In an application, what no route is known to reach blocks no release.
    let is_inward = site.entries.is_empty() && !model.entries.is_empty();
    let priority = priority(site).max(if is_inward { Priority::P1 } else { Priority::P0 });
    Risk {
        id,
        kind: site.kind.name().to_owned(),
        invariant: site.invariant.clone(),
        basis: Basis::Inferred,
        consequence: advice.consequence.replace("{}", &workflow),
        priority,
        locations: vec![Place { path: site.at.path.clone(), line: site.at.line }],
        failure_modes: advice.failure_modes.iter().map(|it| (*it).to_owned()).collect(),
        impact: Rating { degree: advice.impact, reason: advice.consequence.replace("{}", &workflow) },
        likelihood: background.likelihood(&site.at.path),
        detectability: Rating {
            degree: advice.detectability,
            reason: match advice.detectability {
                Degree::Low => format!("`{}` would succeed without an error", site.function),
                _ => format!("whoever uses `{}` would see a wrong result", site.function),
            },
        },
        controls: background.controls(site),
        status: if running.iter().any(|it| !it.is_replaced) { Status::Reached } else { Status::Unreached },
        protection: protection(&running, model, site),
        tests: running.iter().take(MAX_TESTS).map(reach).collect(),
        mutants: Vec::new(),
        recommended_proof: advice.proof.replace("{}", &way_in).replace("{code}", &site.code),
        level: level.to_owned(),
        ci_stage: stage(priority, level),
        not_worth_testing: None,
        site: Some(position),
        workflow,
    }
}

fn priority(site: &RiskSite) -> Priority {
    let money = pattern!(r"(?i)pay|paid|charg|order|refund|idempot|replay");
    let is_about_money = money.is_match(&site.function)
        || money.is_match(&site.code)
        || matches!(&site.form, Form::Check(message) if money.is_match(message));
    match site.kind {
        RiskKind::Duplicate if site.is_certain && is_about_money => Priority::P0,
        RiskKind::Duplicate => Priority::P1,
        kind if kind <= RiskKind::Expiry && site.is_certain => Priority::P0,
        kind if kind <= RiskKind::Limit => Priority::P1,
        RiskKind::Input if !site.is_certain => Priority::P3,
        RiskKind::Cache => Priority::P3,
        _ => Priority::P2,
    }
}

pub fn stage(priority: Priority, level: &str) -> String {
    let stage = match (priority, level) {
        (_, "manual") => "before release",
        (Priority::P0 | Priority::P1, _) | (_, "unit") => "pull request",
        _ => "after merge",
    };
    stage.to_owned()
}

fn protection(tests: &[&redress_scan::audit::Reach], model: &Model, site: &RiskSite) -> String {
    let (replaced, real): (Vec<&redress_scan::audit::Reach>, Vec<_>) =
        tests.iter().partition(|it| it.is_replaced);
    let Some(first) = real.first() else {
        let in_browser = model.tests.iter().filter(|it| it.level == Level::EndToEnd).count();
        return match replaced.first() {
            Some(it) => format!(
                "only tests that mock `{}` get to it, as at {}",
                it.mocked.as_deref().unwrap_or_default(),
                model.tests[it.test].at
            ),
            None if in_browser > 0 && !site.entries.is_empty() => format!(
                "no test calls or requests it, though one of {} may click its way there",
                count(in_browser, "browser test")
            ),
            None => "no test calls or requests it".to_owned(),
        };
    };
    let how = if real.iter().all(|it| it.is_by_request) {
        "by request"
    } else if real.iter().any(|it| it.is_by_request) {
        "by call and by request"
    } else {
        "by call"
    };
    let mocked = real.iter().all(|it| it.mocked.is_some()).then(|| {
        format!(
            "; each mocks `{}`, so none shows how that really behaves",
            first.mocked.as_deref().unwrap_or_default()
        )
    });
    format!(
        "reached {how} from {}, as at {}{}",
        count(real.len(), "test"),
        model.tests[first.test].at,
        mocked.unwrap_or_default()
    )
}

/// Open gaps of the gravest kinds first. Among equals, files take turns, so that one does not fill the top.
pub fn sort(risks: &mut [Risk]) {
    risks.sort_by_cached_key(|risk| {
        let place = risk.locations.first().map(|it| (it.path.clone(), it.line));
        (
            RiskKind::ALL.iter().position(|kind| kind.name() == risk.kind),
            std::cmp::Reverse(risk.likelihood.degree),
            place,
            risk.id.clone(),
        )
    });
    let mut seen = HashMap::new();
    let mut turn = |risk: &Risk| {
        let number = seen
            .entry((risk.priority, risk.status, risk.locations.first().map(|it| it.path.clone())))
            .or_insert(0);
        *number += 1;
        (risk.id.clone(), *number / RISKS_A_TURN)
    };
    let turns: HashMap<String, usize> = risks.iter().map(&mut turn).collect();
    risks.sort_by_key(|risk| (risk.priority, risk.status, turns[&risk.id]));
}
