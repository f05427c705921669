//! `redress-risks.toml`: what people say about the risks. redress only ever adds to its end.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use redress_core::text::count;
use redress_scan::audit::Model;
use serde::Deserialize;

use super::document::{Basis, Degree, Place, Priority, Rating, Risk, Status, Waiver};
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

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Contents {
    #[serde(rename = "version")]
    _version: i64,
    /// What the strategy covers, in words.
    scope: Option<String>,
    risk: Vec<Declared>,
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

    /// Returns what the user should know. `is_whole` says that all the code was read.
    pub fn apply(&self, risks: &mut Vec<Risk>, model: &Model, is_whole: bool) -> Vec<String> {
        let mut lost = Vec::new();
        for declared in &self.contents.risk {
            let position = match risks.iter().position(|risk| risk.id == declared.id) {
                Some(position) => position,
                None if declared.found => {
                    lost.push(declared.id.as_str());
                    continue;
                }
                None => {
                    let own = declared.as_risk(risks, model);
                    risks.push(own);
                    risks.len() - 1
                }
            };
            declared.overrule(&mut risks[position]);
        }
        let warning = lost.first().filter(|_| is_whole).map(|first| {
            let (lost, advice) =
                (count(lost.len(), "risk"), "If its check was not removed on purpose, put it back");
            format!("{lost} of {NAME} can no longer be found in the code, such as `{first}`. {advice}")
        });
        warning.into_iter().collect()
    }

    /// Appends the grave risks that the file lacks, and says what it did.
    pub fn add(&self, risks: &[Risk], model: &Model) -> Result<String> {
        let is_new = |risk: &&Risk| {
            risk.priority <= Priority::P1 && self.contents.risk.iter().all(|it| it.id != risk.id)
        };
        let new: Vec<String> = risks.iter().filter(is_new).map(|risk| entry(risk, model)).collect();
        let old = self.path.exists().then(|| std::fs::read(&self.path)).transpose()?;
        let text = old
            .as_deref()
            .map_or(Ok(HEADER), input::editable)
            .with_context(|| format!("cannot add to {NAME}"))?;
        if old.is_none() || !new.is_empty() {
            let end = redress_core::text::line_end(text);
            let whole = format!(
                "{text}{}{}",
                if text.ends_with('\n') { "" } else { end },
                new.concat().replace('\n', end)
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
    let question = risk.site.map(|it| &model.sites[it]).and_then(|site| match risk.priority {
        Priority::P1 if site.kind.is_security() && !site.is_certain => {
            Some(format!("# Question: is this all that stops it if {}? Then make it P0.\n", risk.consequence))
        }
        Priority::P1 if site.kind.is_security() && site.entries.is_empty() && !model.entries.is_empty() => {
            Some(format!(
                "# Question: no route was found to reach `{}`. If one does, make it P0.\n",
                site.function
            ))
        }
        _ => None,
    });
    format!(
        "\n[[risk]]\nid = {}\nfound = true\nlocation = {}\nworkflow = {}\ninvariant = {}\n{}priority = \"{:?}\"\n",
        quoted(&risk.id),
        quoted(&risk.place()),
        quoted(&risk.workflow),
        quoted(&risk.invariant),
        question.unwrap_or_default(),
        risk.priority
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

impl Declared {
    fn place(&self) -> Option<Place> {
        let (path, line) = self.location.as_ref()?.rsplit_once(':')?;
        Some(Place { path: path.to_owned(), line: line.parse().ok()? })
    }

    /// It takes its tests and mutants from the nearest site of the function that it names.
    fn as_risk(&self, found: &[Risk], model: &Model) -> Risk {
        let distance = |risk: &Risk| {
            let (site, place) = (&model.sites[risk.site?], self.place()?);
            (site.at.path == place.path && site.function_lines.contains(&place.line))
                .then(|| site.at.line.abs_diff(place.line))
        };
        if let Some(nearest) = found.iter().filter(|it| distance(it).is_some()).min_by_key(|it| distance(it))
        {
            return Risk { id: self.id.clone(), basis: Basis::Declared, ..nearest.clone() };
        }
        let unrated = || Rating { degree: Degree::Medium, reason: format!("{NAME} does not rate it") };
        let invariant = self.invariant.clone().unwrap_or(self.id.clone());
        Risk {
            id: self.id.clone(),
            kind: "declared".to_owned(),
            workflow: String::new(),
            consequence: format!("it no longer holds that {invariant}"),
            recommended_proof: format!("Write a test that tries to break this: {invariant}"),
            invariant,
            basis: Basis::Declared,
            priority: Priority::P1,
            locations: self.place().into_iter().collect(),
            failure_modes: Vec::new(),
            impact: unrated(),
            likelihood: unrated(),
            detectability: unrated(),
            controls: Vec::new(),
            status: Status::Unreached,
            protection:
                "its `location` names no line that is known to enforce it, so no test can be tied to it"
                    .to_owned(),
            tests: Vec::new(),
            mutants: Vec::new(),
            level: "integration".to_owned(),
            ci_stage: "pull request".to_owned(),
            not_worth_testing: None,
            site: None,
        }
    }

    fn overrule(&self, risk: &mut Risk) {
        let before = (risk.invariant.clone(), risk.priority);
        risk.workflow = self.workflow.clone().unwrap_or(risk.workflow.clone());
        risk.invariant = self.invariant.clone().unwrap_or(risk.invariant.clone());
        risk.priority = self.priority.unwrap_or(risk.priority);
        risk.ci_stage = risks::stage(risk.priority, &risk.level);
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
