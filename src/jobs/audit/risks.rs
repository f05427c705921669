//! Turns the code's sites into risks, one for each invariant, and ranks them by harm.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use redress_core::pattern;
use redress_scan::audit::{Entry, Form, Model, RiskKind, RiskSite};

use super::context::Background;
use super::document::{Degree, Place, Priority, Rating, Risk};
use super::ids::Ids;

const MAX_LISTED: usize = 25;
/// Namesakes make a helper seem to serve many.
const MAX_GUESSED_ROUTES: usize = 4;

/// A site stands by itself if someone has asked for it by its id.
pub fn of(model: &Model, background: &Background, ids: &Ids<'_>) -> Vec<Risk> {
    let mut families = BTreeMap::<String, Vec<usize>>::new();
    for (position, (site, id)) in model.sites.iter().zip(&ids.of_sites).enumerate() {
        let likeness = match site.form {
            _ if ids.named.contains(id.as_str()) || site.kind == RiskKind::Input => id.clone(),
            Form::Effect => format!("{:?} {} {}", site.kind, site.at.path, site.label),
            _ => site.rule.clone(),
        };
        families.entry(likeness).or_default().push(position);
    }
    let risk = |(likeness, sites): (String, Vec<usize>)| {
        describe(ids.of_family(&sites, &likeness, model), sites, model, background)
    };
    families.into_iter().map(risk).collect()
}

/// A handler's routes, or else the function. Which routes call that is only a guess.
fn ways_to(site: &RiskSite, model: &Model) -> Vec<String> {
    let routes = site.entries.iter().map(|it| model.entries[*it].mention());
    if site.is_in_handler { routes.collect() } else { vec![format!("`{}`", site.function)] }
}

fn listed(mut all: Vec<String>, most: usize) -> String {
    let mut seen = std::collections::HashSet::new();
    all.retain(|it| seen.insert(it.clone()));
    let rest = all.split_off(most.min(all.len())).len();
    all.join(", ") + &if rest > 0 { format!(" and {rest} more") } else { String::new() }
}

pub fn describe(id: String, mut sites: Vec<usize>, model: &Model, background: &Background) -> Risk {
    sites.sort_by_cached_key(|it| {
        (priority(&model.sites[*it], model), Reverse(impact(&model.sites[*it], model).degree))
    });
    let (site, all) = (&model.sites[sites[0]], || sites.iter().map(|it| &model.sites[*it]));
    let alike = if site.form == Form::Effect {
        "such statements are in one function"
    } else {
        "places have one check, a copy of it or a guard that rests on it"
    };
    let lead =
        if sites.len() > 1 { format!("{} {alike}. At {}, ", sites.len(), site.at) } else { String::new() };
    let beside = model.in_function_of(site).filter(|it| it.kind.is_security() && it.at != site.at);
    Risk {
        id,
        kind: site.kind.name().to_owned(),
        workflow: listed(all().flat_map(|it| ways_to(it, model)).collect(), MAX_LISTED),
        invariant: format!("{lead}`{}` {}", site.function, site.claim),
        priority: priority(site, model),
        locations: all().map(|it| Place { path: it.at.path.clone(), line: it.at.line }).collect(),
        failure_modes: site.mutants.iter().map(|it| it.what.clone()).collect(),
        impact: impact(site, model),
        likelihood: background.likelihood(&site.at.path),
        controls: beside.map(|it| format!("`{}` ({})", it.code, it.at)).collect(),
        sites,
        ..Risk::default()
    }
}

/// Says what the gap at a site lets happen, and which test would close it.
pub fn aim(risk: &mut Risk, site: &RiskSite, model: &Model) {
    let (code, name) = (&site.code, &site.function);
    let refusal = if site.refusal.is_empty() {
        "what must happen instead".to_owned()
    } else {
        format!("the refusal (`{}`)", site.refusal)
    };
    let (lapse, demand) = match site.form {
        Form::Check { refuses_when } => (
            format!("goes on even when `{code}` is {refuses_when}"),
            format!("so that it comes to `{code}` and finds it {refuses_when}, and assert {refusal}"),
        ),
        Form::Predicate { refuses_when } => {
            let [wrong, right] = if refuses_when { ["no", "yes"] } else { ["yes", "no"] };
            (
                format!("says {wrong} even when `{code}` is {refuses_when}"),
                format!("so that `{code}` is {refuses_when}, and assert a {right}"),
            )
        }
        Form::Declared | Form::Call => (
            format!("runs without `{code}`"),
            format!("in a way that `{code}` should stop, and assert {refusal}"),
        ),
        Form::QueryFilter => (
            format!("also takes records without `{code}`"),
            format!("with a record stored that `{code}` leaves out, and assert that it is left out"),
        ),
        Form::Effect if site.kind == RiskKind::Migration => (
            format!("drops needed data with `{code}`"),
            "on a copy of real rows, and compare what is left".to_owned(),
        ),
        Form::Effect => (format!("goes without `{code}`"), format!("and assert the effect of `{code}`")),
    };
    // A guard is cheapest to test by a call, unless a framework applies it or hands it its input.
    let route = site.entries.first().map(|it| &model.entries[*it]).filter(|_| site.is_in_handler);
    let way_in = match route {
        Some(route) if route.is_hook => format!("Make a request through `{name}`"),
        Some(route) => format!(
            "{} {}",
            if route.mention().starts_with('`') { "Request" } else { "Run" },
            route.mention()
        ),
        None if site.kind == RiskKind::Migration => format!("Run {}", site.at.path),
        None if site.telling_line.is_none() => format!("Request a route that {} applies to,", site.at),
        None => format!("Call `{name}`"),
    };
    risk.level = match site.kind {
        RiskKind::Transaction => "fault injection",
        RiskKind::Migration => "manual",
        _ if route.is_some() || matches!(site.form, Form::Effect | Form::QueryFilter | Form::Declared) => {
            "integration"
        }
        _ => "unit",
    }
    .to_owned();
    let subject = route.filter(|_| site.entries.len() == 1).map_or(format!("`{name}`"), |it| it.mention());
    (risk.consequence, risk.recommended_proof) = (format!("{subject} {lapse}"), format!("{way_in} {demand}"));
}

fn impact(site: &RiskSite, model: &Model) -> Rating {
    let is_change =
        |it: &&RiskSite| it.form == Form::Effect && it.kind != RiskKind::Cache && it.at.line > site.at.line;
    let change = model.in_function_of(site).find(is_change);
    let is_writing =
        |it: &&Entry| site.is_in_handler && pattern!(r"^\S*(POST|PUT|PATCH|DELETE)").is_match(&it.name);
    let route = site.entries.iter().map(|it| &model.entries[*it]).find(is_writing);
    let is_shared = site.is_certain
        && site.kind.is_security()
        && !matches!(site.form, Form::Predicate { .. })
        && !site.is_in_handler;
    let (degree, reason) = match (change, route) {
        _ if site.form == Form::Effect => (Degree::Medium, String::new()),
        _ if site.kind > RiskKind::Duplicate => (Degree::Low, String::new()),
        (Some(it), _) => {
            (Degree::High, format!(", in `{}`, which has `{}` ({})", it.function, it.code, it.at))
        }
        (_, Some(route)) => (Degree::High, format!(", of `{}`", route.name)),
        _ if site.kind <= RiskKind::Money || is_shared || is_on_every_request(site, model) => {
            (Degree::High, String::new())
        }
        _ => (Degree::Medium, String::new()),
    };
    let what = if site.form == Form::Effect { "effect" } else { "check" };
    let guess = if site.is_certain || site.kind > RiskKind::Duplicate { "" } else { ", going by its names" };
    Rating { degree, reason: format!("{} {what}{guess}{reason}", site.kind.name()) }
}

fn is_on_every_request(site: &RiskSite, model: &Model) -> bool {
    site.entries.iter().any(|it| model.entries[*it].is_hook)
}

fn priority(site: &RiskSite, model: &Model) -> Priority {
    let money = pattern!(r"(?i)pay|paid|charg|order|refund|idempot|replay");
    let is_grave = site.kind <= RiskKind::Expiry
        || site.kind == RiskKind::Duplicate
            && (money.is_match(&site.function) || money.is_match(&site.claim));
    // In an application, what no route is known to reach blocks no release.
    let is_inward =
        site.entries.is_empty() && model.entries.iter().any(|it| !it.is_hook) && site.form != Form::Declared;
    match site.kind {
        _ if is_grave && site.is_certain && !is_inward => Priority::P0,
        kind if kind <= RiskKind::Limit => Priority::P1,
        RiskKind::Input if !site.is_certain => Priority::P3,
        RiskKind::Cache => Priority::P3,
        _ => Priority::P2,
    }
}

pub fn sort(risks: &mut [Risk], model: &Model) {
    risks.sort_by_cached_key(|risk| {
        let kind = RiskKind::NAMES.iter().position(|name| *name == risk.kind);
        // Past ownership and money, the more that hangs on a guard, the worse its loss.
        let routes = |it: &RiskSite| match it.form {
            Form::Predicate { .. } => 0,
            Form::Effect => usize::from(it.is_in_handler && !is_on_every_request(it, model)),
            _ if is_on_every_request(it, model) => model.entries.len(),
            _ => it.entries.len().min(MAX_GUESSED_ROUTES),
        };
        let breadth = Reverse(risk.sites.iter().map(|it| routes(&model.sites[*it])).sum::<usize>());
        let is_about_age = risk.kind == RiskKind::Expiry.name();
        let class = (is_about_age, kind.min(Some(RiskKind::Permission as usize)));
        let harm = (risk.priority, !risk.is_critical, Reverse(risk.impact.degree), class, breadth, kind);
        (harm, Reverse(risk.likelihood.degree), risk.id.clone())
    });
}
