//! `redress-risks.toml`: what people say about the risks. redress only ever adds to its end.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use redress_core::text::count;
use redress_scan::audit::Model;
use serde::Deserialize;

use super::context::Background;
use super::document::{Basis, Degree, Fact, Place, Priority, Rating, Risk, Status, Waiver};
use super::ids::Ids;
use super::risks;
use crate::input::{self, read_text};

pub const NAME: &str = "redress-risks.toml";
/// Raise it when an older release would misread the file, and keep reading every earlier one.
const FORMAT_VERSION: i64 = 1;
const HEADER: &str = "# The risks of this project. Correct them, and add your own: what you write here wins.
# A risk may also have `impact`, `likelihood` and `detectability` (low, medium or high), `notes`, and
#   not_worth_testing = { reason = \"…\", assumption = \"…\" }
version = 1
";
const QUESTIONS: &str = "
# Question: which workflows must never break? Their risks are ranked first.
# [[workflow]]
# name = \"Checkout\"
# covers = [\"/cart\", \"src/billing\"]    # parts of routes, files or functions' names

# Question: what has gone wrong in production? Its risks are rated likely.
# [[incident]]
# name = \"A refund was paid twice\"
# covers = [\"refund\"]
";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Contents {
    #[serde(rename = "version")]
    _version: i64,
    /// What the strategy covers, in words.
    scope: Option<String>,
    risk: Vec<Declared>,
    workflow: Vec<Concern>,
    incident: Vec<Concern>,
}

/// A critical workflow, or a past incident.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Concern {
    name: String,
    covers: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Declared {
    id: String,
    /// `path:line`. It places a risk that the audit does not find by its id.
    location: Option<String>,
    workflow: Option<String>,
    invariant: Option<String>,
    priority: Option<Priority>,
    impact: Option<Degree>,
    likelihood: Option<Degree>,
    detectability: Option<Degree>,
    #[serde(rename = "notes")]
    _notes: Option<String>,
    /// Written by `init`, as opposed to a person.
    #[serde(default)]
    found: bool,
    not_worth_testing: Option<Waiver>,
}

pub struct RiskFile {
    path: PathBuf,
    contents: Contents,
}

impl RiskFile {
    /// The nearest one at or above the folder. It need not exist.
    pub fn open(folder: &Path, root: &Path) -> Result<Self> {
        let Some(path) = input::nearest(NAME, folder, root) else {
            return Ok(Self { path: folder.join(NAME), contents: Contents::default() });
        };
        let contents = parse(&read_text(&path)?)
            .with_context(|| format!("cannot use {}, which was left as it is", path.display()))?;
        Ok(Self { path, contents })
    }

    pub fn scope(&self) -> Option<&str> {
        self.contents.scope.as_deref()
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.contents.risk.iter().map(|it| it.id.as_str())
    }

    pub fn restore(&self, ids: &mut Ids<'_>, model: &Model) {
        for Declared { id, invariant, location, .. } in &self.contents.risk {
            ids.restore(id, model, |site| {
                invariant.as_ref().is_some_and(|it| it.contains(&site.code))
                    || location
                        .as_ref()
                        .map_or(id.starts_with(site.kind.name()), |it| *it == site.at.to_string())
            });
        }
    }

    pub fn facts(&self) -> impl Iterator<Item = Fact> {
        [("Critical workflows", &self.contents.workflow), ("Past incidents", &self.contents.incident)]
            .into_iter()
            .filter_map(|(topic, all)| {
                let text = Vec::from_iter(all.iter().map(|it| it.name.as_str())).join("; ");
                (!all.is_empty()).then(|| Fact {
                    basis: Basis::Declared,
                    ..Fact::inferred(topic, text, [NAME.to_owned()])
                })
            })
    }

    /// Returns what the user should know. `is_whole` says that all the code was read.
    pub fn apply(
        &self,
        risks: &mut Vec<Risk>,
        model: &Model,
        background: &Background,
        is_whole: bool,
    ) -> Vec<String> {
        let (mut lost, mut ranked) = (Vec::new(), HashSet::new());
        let positions: HashMap<String, usize> = risks.iter().map(|it| it.id.clone()).zip(0..).collect();
        for declared in &self.contents.risk {
            let position = match positions.get(&declared.id) {
                Some(position) => *position,
                None if declared.found => {
                    lost.push(declared.id.as_str());
                    continue;
                }
                None => {
                    risks.push(declared.as_risk(model, background));
                    risks.len() - 1
                }
            };
            ranked
                .extend(declared.priority.filter(|it| *it != risks[position].priority).map(|_| &declared.id));
            declared.overrule(&mut risks[position]);
        }
        let warning = lost.first().map(|first| {
            let (lost, advice) =
                (count(lost.len(), "risk"), "If its check was not removed on purpose, put it back");
            format!("{lost} of {NAME} can no longer be found in the code, such as `{first}`. {advice}")
        });
        let mut warnings = Vec::from_iter(warning);
        let workflows = self.contents.workflow.iter().map(|it| (it, true));
        for (concern, is_workflow) in workflows.chain(self.contents.incident.iter().map(|it| (it, false))) {
            let covered = Vec::from_iter(risks.iter_mut().filter(|it| concern.covers(it, model)));
            warnings
                .extend(covered.is_empty().then(|| format!("\"{}\" of {NAME} covers no risk", concern.name)));
            covered.into_iter().for_each(|risk| concern.weigh(risk, is_workflow, ranked.contains(&risk.id)));
        }
        if is_whole { warnings } else { Vec::new() }
    }

    /// Appends the grave risks that the file lacks, and says what it did.
    pub fn add(&self, risks: &[Risk], model: &Model) -> Result<String> {
        let known: HashSet<&str> = self.ids().collect();
        let is_new = |risk: &&Risk| risk.priority <= Priority::P1 && !known.contains(risk.id.as_str());
        let new: Vec<String> = risks.iter().filter(is_new).map(|risk| entry(risk, model)).collect();
        let old = self.path.exists().then(|| std::fs::read(&self.path)).transpose()?;
        let text = old
            .as_deref()
            .map_or(Ok(HEADER), input::editable)
            .with_context(|| format!("cannot add to {NAME}"))?;
        let questions = if text.contains("[[workflow]]") { "" } else { QUESTIONS };
        if !(questions.is_empty() && new.is_empty()) {
            let end = redress_core::text::line_end(text);
            let whole = format!(
                "{text}{}{}",
                if text.ends_with('\n') { "" } else { end },
                (questions.to_owned() + &new.concat()).replace('\n', end)
            );
            parse(whole.trim_start_matches('\u{feff}')).with_context(|| {
                format!("cannot add to {NAME}, whose risks are not written as [[risk]] tables")
            })?;
            redress_run::edit::replace(&self.path, old.as_deref(), whole.as_bytes())?;
        }
        Ok(format!(
            "Added {} to {}, and kept the {} that it had.\n",
            count(new.len(), "risk"),
            self.path.display(),
            self.contents.risk.len()
        ))
    }
}

fn entry(risk: &Risk, model: &Model) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    // Only an answer that would move it between P0 and P1 is asked for.
    let site = risk.sites.first().map(|it| &model.sites[*it]);
    let question = site.filter(|it| risk.priority == Priority::P1 && it.kind.is_security()).map(|it| {
        format!("# Question: is this all that keeps a stranger out of `{}`? Then make it P0.\n", it.function)
    });
    // What is said of several places would be out of date with the next.
    let mark = if risk.sites.len() > 1 { "# " } else { "" };
    let [id, place, workflow, invariant] =
        [&risk.id, &risk.place(), &risk.workflow, &risk.invariant].map(|it| quoted(it));
    let (question, priority) = (question.unwrap_or_default(), risk.priority);
    format!(
        "\n[[risk]]\nid = {id}\nfound = true\nlocation = {place}\n{mark}workflow = {workflow}\n{mark}invariant = {invariant}\n{question}{mark}priority = \"{priority:?}\"\n"
    )
}

fn parse(text: &str) -> Result<Contents> {
    let (contents, mut ids) = (input::parse_toml::<Contents>(text, FORMAT_VERSION)?, HashSet::new());
    for risk in &contents.risk {
        ensure!(ids.insert(&risk.id), "two risks have the id `{}`", risk.id);
        ensure!(
            risk.location.is_none() || risk.place().is_some(),
            "the location of `{}` is not written as path:line",
            risk.id
        );
        let is_explained = risk
            .not_worth_testing
            .iter()
            .all(|it| !it.reason.trim().is_empty() && !it.assumption.trim().is_empty());
        ensure!(is_explained, "`{}` is marked not_worth_testing without a reason or an assumption", risk.id);
    }
    Ok(contents)
}

impl Concern {
    fn covers(&self, risk: &Risk, model: &Model) -> bool {
        let mut names = risk.sites.iter().map(|it| &model.sites[*it]).flat_map(|site| {
            site.entries.iter().map(|it| &model.entries[*it].name).chain([&site.at.path, &site.function])
        });
        names.any(|name| {
            self.covers
                .iter()
                .any(|part| !part.is_empty() && name.to_lowercase().contains(&part.to_lowercase()))
        })
    }

    fn weigh(&self, risk: &mut Risk, is_workflow: bool, is_ranked_by_hand: bool) {
        let rating = if is_workflow { &mut risk.impact } else { &mut risk.likelihood };
        if !rating.reason.contains(NAME) {
            *rating = Rating { degree: Degree::High, reason: format!("{NAME} ties it to \"{}\"", self.name) };
        }
        if is_workflow && !std::mem::replace(&mut risk.is_critical, true) && !is_ranked_by_hand {
            let raised = [Priority::P0, Priority::P0, Priority::P1, Priority::P2][risk.priority as usize];
            (risk.priority, risk.basis) = (raised, Basis::Declared);
        }
    }
}

impl Declared {
    fn place(&self) -> Option<Place> {
        let (path, line) = self.location.as_ref()?.rsplit_once(':')?;
        Some(Place { path: path.to_owned(), line: line.parse().ok()? })
    }

    /// It takes its tests and mutants from the nearest site of the function that it names.
    fn as_risk(&self, model: &Model, background: &Background) -> Risk {
        let distance = |at: &usize| {
            let (site, place) = (&model.sites[*at], self.place()?);
            (site.at.path == place.path && site.function_lines.contains(&place.line))
                .then(|| site.at.line.abs_diff(place.line))
        };
        if let Some(site) = (0..model.sites.len()).filter(|it| distance(it).is_some()).min_by_key(distance) {
            return Risk {
                basis: Basis::Declared,
                ..risks::describe(self.id.clone(), vec![site], model, background)
            };
        }
        let invariant = self.invariant.clone().unwrap_or(self.id.clone());
        Risk {
            id: self.id.clone(),
            kind: "declared".to_owned(),
            consequence: format!("it no longer holds that {invariant}"),
            recommended_proof: format!("Write a test that tries to break this: {invariant}"),
            invariant,
            basis: Basis::Declared,
            locations: self.place().into_iter().collect(),
            protection: "its `location` names no line that is known to enforce it".to_owned(),
            level: "integration".to_owned(),
            ..Risk::default()
        }
    }

    fn overrule(&self, risk: &mut Risk) {
        let before = (risk.invariant.clone(), risk.priority);
        risk.workflow = self.workflow.clone().unwrap_or(risk.workflow.clone());
        risk.invariant = self.invariant.clone().unwrap_or(risk.invariant.clone());
        risk.priority = self.priority.unwrap_or(risk.priority);
        if before != (risk.invariant.clone(), risk.priority) {
            risk.basis = Basis::Declared;
        }
        for (rating, degree) in [
            (&mut risk.impact, self.impact),
            (&mut risk.likelihood, self.likelihood),
            (&mut risk.detectability, self.detectability),
        ] {
            degree
                .into_iter()
                .for_each(|degree| *rating = Rating { degree, reason: format!("declared in {NAME}") });
        }
        if self.not_worth_testing.is_some() {
            (risk.not_worth_testing, risk.status) = (self.not_worth_testing.clone(), Status::NotWorthTesting);
        }
    }
}
