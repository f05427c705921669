//! `--write-tests`: the advisor drafts a test for a gap, and runs decide whether it is kept.

use std::path::Path;

use anyhow::Result;
use redress_core::experiment::{Code, Purpose, Selection};
use redress_core::outcome::{TestId, Unit};
use redress_core::paths;
use redress_core::redact::Material;
use redress_core::roles;
use redress_scan::audit::{self, Model, RiskSite, rules::Rule};
use redress_scan::edits::Draft;
use schemars::JsonSchema;
use serde::Deserialize;

use super::document::{Document, DraftFate, Drafted, Outcome, Risk, Status};
use super::prove::{self, Prover};
use crate::advisor::{self, Advisor, InvalidAnswer};

const MAX_DRAFTS: usize = 5;
const RUNS: usize = 5;
const LATE: &str = "the time ran out before it was verified";
const TASK: &str = "Write a new test file with one test, which passes on the source as it is and fails once the mutant is applied. \
    It will be saved as new_file, beside the example: use the example's runner, imports and fixtures. Assert behaviour through the code's own interface. \
    Do not sleep, skip, catch, mock the function under test, or touch files, processes, the environment or the network.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    /// The whole file.
    code: String,
}

pub struct TestDrafter<'d> {
    pub advisor: &'d Advisor,
    pub model: &'d Model,
    pub draft: &'d Draft<'d>,
    pub rules: &'d [&'d Rule],
    pub is_dry_run: bool,
}

/// One gap, and where its test would go.
struct Brief<'b> {
    site: &'b RiskSite,
    /// The site's file, with the surviving mutant.
    broken: String,
    suite: usize,
    example: String,
    path: String,
}

impl<'d> TestDrafter<'d> {
    pub fn close_gaps(
        &self,
        risks: &mut [Risk],
        prover: &mut Prover<'_>,
        document: &mut Document,
    ) -> Result<()> {
        for risk in risks.iter_mut().filter(|risk| risk.status == Status::Unprotected).take(MAX_DRAFTS) {
            let Some(brief) = self.brief(risk, prover) else {
                document.warnings.push(format!("no test was drafted for `{}`: there is none in its language to go by, or its file exists", risk.id));
                continue;
            };
            let prompt = self.prompt(risk, &brief, prover);
            if self.is_dry_run {
                document.warnings.push(self.advisor.rehearse(&prompt));
                continue;
            }
            prover.engine.progress.begin(&self.advisor.name(), "asking the advisor for a test");
            let code = match self.advisor.ask::<Answer>(&prompt, prover.engine.budget.deadline) {
                Ok(answer) => format!("{}\n", answer.code.trim_end()),
                Err(error) => {
                    redress_run::interrupt::check()?;
                    let why = prover.engine.redactor.redact(&format!("{error:#}"), Material::Output);
                    document.warnings.push(format!("the advisor gave no test for `{}`: {why}", risk.id));
                    if error.is::<InvalidAnswer>() { continue } else { break }
                }
            };
            let (fate, why) = match self.try_out(&brief, &code, prover)? {
                Ok(killer) => {
                    redress_run::edit::replace(
                        &self.draft.tree.root.join(&brief.path),
                        None,
                        code.as_bytes(),
                    )?;
                    credit(risk, &killer, self.model, prover.summary().tests);
                    (
                        DraftFate::Written,
                        format!(
                            "it passed {RUNS} times, failed on the mutant and trips no rule. Read it before you commit it"
                        ),
                    )
                }
                Err(refusal) => refusal,
            };
            let code = if fate == DraftFate::Rejected {
                String::new()
            } else {
                prover.engine.redactor.redact(&code, Material::Source)
            };
            document.drafts.push(Drafted { risk: risk.id.clone(), path: brief.path, fate, why, code });
        }
        Ok(())
    }

    fn brief(&self, risk: &Risk, prover: &Prover<'_>) -> Option<Brief<'d>> {
        let reported = risk.survivor()?;
        let site = &self.model.sites[reported.site];
        let survivor = site.mutants.iter().find(|it| it.what == reported.what)?;
        let files = prover
            .suites
            .iter()
            .zip(0..)
            .flat_map(|(suite, at)| suite.baseline.results.iter().map(move |it| (at, it.path.as_str())));
        let (suite, example) = files
            .filter(|(_, path)| paths::language(path) == paths::language(&site.at.path))
            .max_by_key(|(_, path)| risk.nearest_test.as_ref().is_some_and(|it| it.path == *path))?;
        let name = roles::test_file_name(&risk.id, example)?;
        let path = Path::new(example).with_file_name(name.replace('/', "-")).display().to_string();
        let broken = survivor.applied_to(&self.draft.text(&site.at.path)?);
        (!self.draft.tree.root.join(&path).exists()).then(|| Brief {
            site,
            broken,
            suite,
            example: example.to_owned(),
            path,
        })
    }

    fn prompt(&self, risk: &Risk, brief: &Brief<'_>, prover: &mut Prover<'_>) -> String {
        let mut read = |path: &str| {
            prover.engine.redactor.redact(&self.draft.text(path).unwrap_or_default(), Material::Source)
        };
        let (source, example, lines) =
            (read(&brief.site.at.path), read(&brief.example), &brief.site.function_lines);
        let function: Vec<&str> =
            source.lines().take(*lines.end()).skip(lines.start().saturating_sub(1)).collect();
        let mutant = risk.survivor().map_or("", |it| &it.patch);
        let data = [
            ("invariant", risk.invariant.as_str()),
            ("suggestion", &risk.recommended_proof),
            ("source_file", &brief.site.at.path),
            ("source", &source),
            ("function", &function.join("\n")),
            ("mutant", mutant),
            ("example", &example),
            ("new_file", &brief.path),
        ];
        advisor::prompt::<Answer>(TASK, &data)
    }

    /// The first rule that the new file trips.
    fn tripped_rule(&self, path: &str, code: &str) -> Result<Option<String>> {
        let tree = self.draft.tree.with_file(path);
        let mut draft = Draft::new(&tree);
        draft.edited.insert(path.to_owned(), code.to_owned());
        let findings = audit::read_draft(&draft, &[String::new()], self.rules)?.findings;
        Ok(findings.iter().find(|it| it.at.path == path).map(|it| format!("it trips the rule `{}`", it.rule)))
    }

    /// The new test that fails on the mutant, or why the draft is not kept.
    fn try_out(
        &self,
        brief: &Brief<'_>,
        code: &str,
        prover: &mut Prover<'_>,
    ) -> Result<Result<TestId, (DraftFate, String)>> {
        let rejected = |why: &str| Ok(Err((DraftFate::Rejected, why.to_owned())));
        if let Some(why) = advisor::objection(code) {
            return rejected(why);
        } else if !redress_scan::parses(&brief.path, code)? {
            return rejected("it does not parse");
        } else if let Some(why) = self.tripped_rule(&brief.path, code)? {
            return rejected(&why);
        }
        let (suite, file) = (&mut prover.suites[brief.suite], (brief.path.clone(), code.to_owned()));
        let mut run = |files: &[(String, String)], tests| {
            suite.run(
                &mut prover.engine,
                Purpose::TrialEdit,
                &Code::Rewritten(files.iter().cloned().collect()),
                tests,
            )
        };
        let sound = std::slice::from_ref(&file);
        let Some(whole) = run(sound, Selection::All)? else { return rejected(LATE) };
        if let Some(why) = &whole.blocked {
            return rejected(why);
        }
        let is_new = |it: &&redress_core::outcome::TestResult| it.path == brief.path && it.unit == Unit::Test;
        let new: Vec<TestId> = whole.results.iter().filter(is_new).map(|it| it.id.clone()).collect();
        if new.is_empty() || whole.cut_short.is_some() || whole.failures().any(|it| !is_new(&it)) {
            return rejected("it does not load, has no test that the runner finds, or breaks another test");
        } else if let Some(failure) = whole.failures().find_map(|it| it.failure.as_ref()) {
            let missing_name = redress_core::pattern!(concat!(
                r"^(NameError|ImportError|ModuleNotFoundError|ReferenceError|FixtureLookupError)",
                r"|fixture '.*' not found"
            ));
            let is_miswritten = missing_name.is_match(&failure.headline());
            let fate = if is_miswritten { DraftFate::Rejected } else { DraftFate::MayHaveFoundABug };
            return Ok(Err((
                fate,
                format!("it fails on the real code, so it was not written: {}", failure.headline()),
            )));
        }
        for _ in 1..RUNS {
            let Some(again) = run(sound, Selection::Only(new.clone()))? else { return rejected(LATE) };
            if !super::suite::is_green(&again) || !new.iter().all(|test| again.passed(test)) {
                return rejected(&format!("it does not pass {RUNS} times in a row"));
            }
        }
        let Some(broken) = run(
            &[file.clone(), (brief.site.at.path.clone(), brief.broken.clone())],
            Selection::Only(new.clone()),
        )?
        else {
            return rejected(LATE);
        };
        new.into_iter()
            .find(|test| broken.failed(test))
            .map_or_else(|| rejected("it passes on the mutant too"), |killer| Ok(Ok(killer)))
    }
}

/// The gap is closed only if the survivor was the risk's last mutant. The later ones were never run.
fn credit(risk: &mut Risk, killer: &TestId, model: &Model, tests: usize) {
    if let Some(survivor) = risk.mutants.iter_mut().find(|it| it.outcome == Outcome::Survived) {
        (survivor.outcome, survivor.killed_by) = (Outcome::Killed, Some(killer.to_string()));
    }
    prove::conclude(risk, tests);
    let all: usize = risk.sites.iter().map(|it| model.sites[*it].mutants.len()).sum();
    if risk.status == Status::Unreached || risk.status == Status::Protected && risk.mutants.len() < all {
        (risk.status, risk.protection) = (Status::Reached, format!("`{killer}` catches one of its mutants"));
    }
}
