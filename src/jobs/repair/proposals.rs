//! Edits that change what a test means. They are tried like heals, and then wait for a person.

use anyhow::Result;
use redress_core::change::Side;
use redress_core::experiment::Selection;
use redress_core::finding::{Confidence, Verdict};
use redress_core::outcome::TestId;
use redress_core::patch::Patch;
use redress_core::pattern;
use redress_core::redact::Material;
use redress_scan::edits;

use super::document::Cause;
use super::runs::TRACED;
use super::session::{Heal, Session};
use crate::output::console;

const MAX_NEW_STEPS: usize = 2;
const ID_LENGTH: usize = 8;

/// Everything that some tests need beyond the heals that stand anyway.
pub struct Proposal {
    pub id: String,
    pub tests: Vec<TestId>,
    pub heals: Vec<Heal>,
    pub patch: Patch,
}

impl Session<'_, '_> {
    pub fn try_proposals(&mut self, test: &TestId) -> Result<Option<Heal>> {
        let finding = self.cases[test].verdict();
        if finding.is_some_and(|it| {
            it.verdict == Verdict::Environment
                || it.verdict == Verdict::ApplicationBug
                    && it.confidence > Confidence::Low
                    && !it.is_a_reading()
        }) {
            return Ok(None);
        }
        let alone = Selection::Only(vec![test.clone()]);
        if let Some(heal) = self.new_expectation(test).filter(|heal| self.may_try(heal)) {
            let Some(draft) = self.draft.with(&heal.edit.patch) else { return Ok(None) };
            let run = self.try_draft(&draft, false, alone, TRACED)?.run;
            // The next assertion may be out of date too.
            let is_further =
                |it: &redress_core::outcome::Failure| it.frames != self.cases[test].failure.frames;
            if run.passed(test) || run.result(test).and_then(|it| it.failure.as_ref()).is_some_and(is_further)
            {
                return Ok(Some(heal));
            }
        }
        for heal in self.new_flows(test) {
            if self.may_try(&heal) && self.passes_alone_with(&heal, test)? {
                return Ok(Some(heal));
            }
        }
        self.try_rewrite(test)
    }

    pub fn passes_alone_with(&mut self, heal: &Heal, test: &TestId) -> Result<bool> {
        Ok(self.passes_with((heal, &heal.edit.patch), test, &Selection::Only(vec![test.clone()]))?.is_some())
    }

    fn new_expectation(&self, test: &TestId) -> Option<Heal> {
        let case = &self.cases[test];
        let (edit, values) = edits::expect_instead(&self.draft, &case.failure)?;
        let own = self.draft.text(&case.first.path).unwrap_or_default();
        let numbers = |text: &str| {
            pattern!(r"\d+").find_iter(text).map(|it| it.as_str().to_owned()).collect::<Vec<_>>()
        };
        // Other numbers, a broken value or the test's own data are what a bug looks like.
        let is_rewording = |(old, new): &(String, String)| {
            numbers(old) == numbers(new)
                && new.contains(char::is_alphabetic)
                && !own.contains(new.as_str())
                && !pattern!(r"(?i)\b(undefined|null|nan|none|true|false|error)\b").is_match(new)
        };
        let is_said = |(_, new): &(String, String)| {
            self.facts.change.statements.iter().any(|it| redress_core::text::contains_word(&it.text, new))
        };
        let why = match case.verdict() {
            Some(finding) if finding.verdict == Verdict::TestBug => finding.rationale.clone(),
            _ if values.iter().all(is_said) => "the change's own description names the new value".to_owned(),
            _ if values.iter().all(is_rewording) => {
                "bug or intended change: only the wording differs, and nothing announces it".to_owned()
            }
            // With the test edited, its next assertion raises no question that the answer would settle.
            _ => case.meant_before.clone()?,
        };
        Some(Heal {
            doubt: Some("it changes what the test expects".to_owned()),
            ..Heal::new(edit, Cause::ExpectedValue, why, test)
        })
    }

    /// A click on a control that the test never used is code that nobody wrote.
    fn new_flows(&mut self, test: &TestId) -> Vec<Heal> {
        let frames = self.cases[test].failure.frames.clone();
        let (Some(at), Some((failing, Some(base)))) = (self.failed_at(test), self.traces(test)) else {
            return Vec::new();
        };
        let may_click =
            self.executor.suite().allows_trial_edits && self.facts.change.touches(Side::Application);
        let controls = redress_page::new_controls(&failing, &base, &frames).into_iter().take(if may_click {
            MAX_NEW_STEPS
        } else {
            0
        });
        let added = controls.filter_map(|control| edits::insert_step(&self.draft, &at, &control));
        let is_missing = self.cases[test].sign_of_bug.is_some();
        let others = [edits::swap_steps(&self.draft, &at), edits::drop_step(&self.draft, &at)]
            .into_iter()
            .flatten()
            .filter(|_| is_missing);
        let why = format!(
            "bug or intended change: {}",
            self.cases[test].sign_of_bug.as_deref().unwrap_or("the page has a control that the base did not")
        );
        let heal = |edit| Heal {
            doubt: Some("it changes what the test does".to_owned()),
            ..Heal::new(edit, Cause::Flow, &why, test)
        };
        added.chain(others).map(heal).collect()
    }

    /// Takes out of the draft what is not approved, and each heal that turns no test green without that.
    pub fn set_proposals_aside(&mut self) -> Vec<Proposal> {
        let green = self.green_cases();
        let (waiting, free): (Vec<TestId>, Vec<TestId>) =
            green.into_iter().partition(|test| self.heals_of(test).any(|heal| heal.doubt.is_some()));
        let aside =
            self.withdraw(|heal| heal.doubt.is_some() || !heal.tests.iter().any(|test| free.contains(test)));
        let mut proposals: Vec<Proposal> = Vec::new();
        for test in waiting {
            self.case(&test).is_green = false;
            let heals: Vec<Heal> = aside.iter().filter(|heal| heal.tests.contains(&test)).cloned().collect();
            let Some(after) =
                heals.iter().try_fold(self.draft.clone(), |draft, heal| draft.with(&heal.edit.patch))
            else {
                continue;
            };
            let splices = after.edited.iter().flat_map(|(path, text)| {
                Patch::between(path, &self.draft.text(path).unwrap_or_default(), text).0
            });
            let patch = Patch(splices.collect());
            match proposals.iter_mut().find(|other| other.patch == patch) {
                Some(same) => same.tests.push(test),
                None => {
                    proposals.push(Proposal { id: id_of(&test, &patch), tests: vec![test], heals, patch })
                }
            }
        }
        for heal in aside.into_iter().filter(|heal| heal.doubt.is_none()) {
            if !proposals.iter().any(|proposal| proposal.tests.iter().any(|test| heal.tests.contains(test))) {
                self.reverted.push((heal, "its test fails further on, so no run can verify it".to_owned()));
            }
        }
        proposals
    }

    /// Puts the approved ones back as heals, and returns the others.
    pub fn take_approvals(&mut self, mut proposals: Vec<Proposal>) -> Vec<Proposal> {
        let approved: Vec<Proposal> = proposals
            .extract_if(.., |it| self.arguments.approve.contains(&it.id) || self.is_approved_now(it))
            .collect();
        for Proposal { id, tests, heals, .. } in approved {
            for heal in heals {
                match self.heals.iter_mut().find(|known| known.edit.patch == heal.edit.patch) {
                    Some(known) => known.tests.extend(tests.clone()),
                    None => {
                        _ = self.adopt(Heal {
                            doubt: None,
                            approval: Some(id.clone()),
                            tests: tests.clone(),
                            ..heal
                        })
                    }
                }
            }
            tests.iter().for_each(|test| self.case(test).is_green = true);
        }
        proposals
    }

    fn is_approved_now(&mut self, proposal: &Proposal) -> bool {
        let running = &self.arguments.running;
        if running.dry_run
            || running.format != super::arguments::Format::Text
            || !console::can_ask()
            || !self.engine.progress.is_watched()
        {
            return false;
        }
        let reasons: Vec<&str> =
            proposal.heals.iter().filter(|heal| heal.doubt.is_some()).map(|heal| heal.why.as_str()).collect();
        let question = format!(
            "\n{}\n{}\n{}Apply this? [y/N] ",
            proposal.tests[0],
            reasons.join("\n"),
            proposal.patch.diff()
        );
        let question = self.engine.redactor.redact(&question, Material::Source);
        let asked = std::time::Instant::now();
        let answer = self.engine.progress.suspend(|| console::ask(&question).unwrap_or_default());
        self.engine.budget.deadline += asked.elapsed();
        answer.to_lowercase().starts_with('y')
    }
}

/// It leaves out line numbers, so that it still holds after other edits.
fn id_of(test: &TestId, patch: &Patch) -> String {
    let mut hash = sha1_smol::Sha1::from(&test.0);
    patch.0.iter().for_each(|it| hash.update(format!("\0{}\0{}\0{}", it.at.path, it.old, it.new).as_bytes()));
    hash.digest().to_string()[..ID_LENGTH].to_owned()
}
