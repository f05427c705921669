//! An obsolete scenario, written anew by the advisor. It is only ever a proposal.

use anyhow::Result;
use redress_core::outcome::TestId;
use redress_core::patch::Patch;
use redress_core::redact::Material;
use redress_run::state;
use redress_scan::edits::{self, CandidateEdit};
use schemars::JsonSchema;
use serde::Deserialize;

use super::document::Cause;
use super::session::{Heal, Session};
use crate::advisor;

const TASK: &str = "This test is obsolete: the change removed what it uses, and says so. Rewrite it to check what took that place, as strictly as before. \
    Keep its name and indentation. Do not skip, catch or retry, or touch files, processes, the environment or the network.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    /// The lines that replace the_test.
    code: String,
}

impl Session<'_, '_> {
    pub fn try_rewrite(&mut self, test: &TestId) -> Result<Option<Heal>> {
        let case = self.cases[test].clone();
        let Some(finding) =
            case.finding.filter(|it| it.is_obsolete() && self.executor.suite().allows_trial_edits)
        else {
            return Ok(None);
        };
        let (path, text) = (&case.first.path, self.draft.text(&case.first.path).unwrap_or_default());
        let is_it = |it: &edits::Declaration| {
            it.titles.last().is_some_and(|title| !title.is_empty() && test.0.ends_with(title.as_str()))
        };
        let mut declarations = edits::declarations(&self.draft, path).into_iter().filter(is_it);
        let (Some(declared), None) = (declarations.next(), declarations.next()) else { return Ok(None) };
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let (before, after) = (declared.lines.start() - 1, *declared.lines.end());
        let old = lines[before..after].concat();
        let Some(code) = self.rewritten(test, &old, &text, &finding.error)? else { return Ok(None) };
        let end = redress_core::text::line_end(&text);
        let new: String =
            code.trim_end().trim_start_matches(['\r', '\n']).lines().flat_map(|line| [line, end]).collect();
        let whole = [lines[..before].concat(), new.clone(), lines[after..].concat()].concat();
        let edit = CandidateEdit {
            what: "a model's rewrite of the test".to_owned(),
            patch: Patch::between(path, &text, &whole),
        };
        let why = format!(
            "{} A model wrote the new scenario, and only a person can say whether it is the right one",
            finding.rationale
        );
        let heal = Heal {
            doubt: Some("a model wrote it".to_owned()),
            ..Heal::new(edit, Cause::Obsolete, why, test)
        };
        let objection = match advisor::objection(&new)
            .map(str::to_owned)
            .or_else(|| edits::hollowing(&self.draft, &heal.edit.patch))
        {
            None if self.may_try(&heal) && self.passes_alone_with(&heal, test)? => {
                return Ok(Some(heal));
            }
            objection => objection.unwrap_or("it does not pass".to_owned()),
        };
        self.note(format!("The advisor's rewrite of {test} was rejected, as {objection}."));
        Ok(None)
    }

    /// An answer is kept, since a model asked again would give another, and an approval is for this very diff.
    fn rewritten(&mut self, test: &TestId, old: &str, file: &str, error: &str) -> Result<Option<String>> {
        let key = sha1_smol::Sha1::from(format!("{test}\0{old}")).digest().to_string();
        let kept = state::folder(&self.draft.tree.root, "rewrites")?.join(key);
        if !self.arguments.approve.is_empty() {
            return Ok(std::fs::read_to_string(kept).ok());
        }
        let Some(advisor) = &self.options.advisor else { return Ok(None) };
        let change = self.facts.change;
        let words: Vec<&str> = change.statements.iter().map(|it| it.text.as_str()).collect();
        let changed = change
            .files
            .iter()
            .filter(|it| redress_core::roles::side(&it.path) == redress_core::change::Side::Application);
        let diff: String =
            changed.map(|it| redress_core::diff::unified(&it.path, &it.old_text, &it.new_text)).collect();
        let [old, file] = [old, file].map(|text| self.engine.redactor.redact(text, Material::Source));
        let data = [
            ("the_test", old.as_str()),
            ("its_file", &file),
            ("failure", error),
            ("the_change", &diff),
            ("the_changes_own_words", &words.join("\n\n")),
        ];
        let prompt = advisor::prompt::<Answer>(TASK, &data);
        if self.arguments.running.dry_run {
            self.note(advisor.rehearse(&prompt));
            return Ok(None);
        }
        self.engine.progress.begin(&advisor.name(), "asking the advisor to rewrite an obsolete test");
        match advisor.ask::<Answer>(&prompt, self.engine.budget.deadline) {
            Ok(Answer { code }) => Ok(Some(std::fs::write(kept, &code).map(|()| code)?)),
            Err(error) => {
                redress_run::interrupt::check()?;
                self.note(format!("The advisor gave no rewrite of {test}: {error:#}."));
                Ok(None)
            }
        }
    }
}
