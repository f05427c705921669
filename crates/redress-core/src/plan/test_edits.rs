//! Corrects a copy of the test, to see whether the test alone was in the way.

use std::collections::HashSet;

use super::{Case, Lookup, Step, rewording};
use crate::change::Side;
use crate::code::tokens::{TokenKind, resembles, tokens};
use crate::evidence::Evidence;
use crate::experiment::{Code, LineEdit, Purpose};
use crate::outcome::Location;
use crate::paths;
use crate::redact::has_placeholder;
use crate::text::{contains_word, replace_word};

const MAX_SPELLINGS: usize = 3;

/// Methods of JavaScript's values and matchers, which its errors never suggest.
const BUILT_IN_NAMES: &str = "toBe toEqual toStrictEqual toContain toContainEqual toMatch toMatchObject toThrow toBeTruthy \
    toBeFalsy toBeNull toBeDefined toBeUndefined toBeCloseTo toBeGreaterThan toBeLessThan toHaveLength toHaveProperty \
    toHaveBeenCalled toHaveBeenCalledWith toHaveBeenCalledTimes toBeVisible toBeHidden toHaveText toContainText toHaveValue \
    toHaveCount toHaveURL toHaveTitle getByRole getByText getByLabel getByTestId locator click fill goto startsWith endsWith \
    includes indexOf toUpperCase toLowerCase toFixed toString trim split join slice filter map reduce find forEach push";

/// Replaces `old` by `new` on every line of the file that has it.
fn replacing(evidence: &Evidence, path: &str, old: &str, new: &str) -> Vec<LineEdit> {
    let lines = evidence.source(path).unwrap_or_default().lines().zip(1..);
    lines
        .filter(|(text, _)| contains_word(text, old) && !has_placeholder(text))
        .map(|(text, line)| LineEdit {
            at: Location { path: path.to_owned(), line },
            before: text.to_owned(),
            after: replace_word(text, old, new),
        })
        .filter(|edit| evidence.side_of(&edit.at) == Side::Test)
        .collect()
}

pub fn correct_typos<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let evidence = lookup.evidence;
    let misspelt = |case: &Case<'e>| {
        let is_tried =
            case.runs_in_copy && case.head.passed == 0 && !case.passes_on_old_code() && case.typo.is_none();
        let at = case.raised_in_test(evidence).filter(|_| is_tried)?;
        Some((case.symptom.missing_name()?.to_owned(), at.path))
    };
    let mut tried = HashSet::new();
    for lead in 0..cases.len() {
        let Some((name, path)) = misspelt(&cases[lead]).filter(|key| tried.insert(key.clone())) else {
            continue;
        };
        let key = Some((name.clone(), path.clone()));
        for spelling in spellings(evidence, &cases[lead], &name, &path) {
            let edits = replacing(evidence, &path, &name, &spelling);
            if edits.is_empty() || !evidence.suite.allows_trial_edits {
                break;
            }
            let code = Code::Edited(edits);
            lookup.require(Purpose::TestEdit, &code, cases.iter().filter(|case| misspelt(case) == key), 1)?;
            for case in cases.iter_mut().filter(|case| misspelt(case) == key) {
                case.typo =
                    lookup.passes(Purpose::TestEdit, &code, case)?.then(|| (name.clone(), spelling.clone()));
            }
        }
    }
    Ok(())
}

fn spellings(evidence: &Evidence, case: &Case<'_>, name: &str, path: &str) -> Vec<String> {
    let language = paths::language(path);
    let changed = evidence.change.files.iter().map(|file| (&file.path, &file.new_text));
    let sources = evidence
        .context
        .sources
        .iter()
        .chain(changed)
        .filter(|(other, _)| paths::language(other) == language);
    let in_code = sources
        .flat_map(|(_, text)| tokens(text, language))
        .filter(|token| token.kind == TokenKind::Name)
        .map(|token| token.text);
    let built_in = BUILT_IN_NAMES.split_whitespace().filter(|_| language == paths::Language::JavaScript);
    let known = evidence.context.modules.iter().map(String::as_str).chain(in_code).chain(built_in);
    let suggested = case.failure.near_names.iter().map(String::as_str);
    let mut seen = HashSet::new();
    let all = suggested.chain(known).filter(|other| resembles(name, other) && seen.insert(*other));
    all.take(MAX_SPELLINGS).map(str::to_owned).collect()
}

/// Where the culprit only rewords a text, gives the test the new words.
pub fn follow_rewordings<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let evidence = lookup.evidence;
    let mut corrections: Vec<(usize, Code)> = Vec::new();
    for (index, case) in
        cases.iter_mut().enumerate().filter(|(_, case)| case.is_open() && !case.is_authored())
    {
        case.rewording = rewording::behind(evidence, case);
        let Some(rewording) = &case.rewording else { continue };
        let mut files: Vec<&str> = case
            .failure
            .frames
            .iter()
            .map(|frame| frame.path.as_str())
            .chain([case.result.path.as_str()])
            .collect();
        files.sort_unstable();
        files.dedup();
        let edits: Vec<LineEdit> =
            files.iter().flat_map(|path| replacing(evidence, path, &rewording.old, &rewording.new)).collect();
        if !edits.is_empty() && evidence.suite.allows_trial_edits && rewording.is_inert() {
            corrections.push((index, Code::Edited(edits)));
        }
    }
    for (index, code) in &corrections {
        let sharing = corrections.iter().filter(|(_, other)| other == code).map(|(index, _)| &cases[*index]);
        lookup.require(Purpose::TestEdit, code, sharing, 1)?;
        let case = &mut cases[*index];
        case.passes_reworded = lookup.passes(Purpose::TestEdit, code, case)?;
        // With the new words it still fails, so the rewording is not the whole story.
        if let Some(rewording) = &mut case.rewording {
            rewording.is_refuted = !case.passes_reworded && lookup.on(code).all(|run| run.blocked.is_none());
        }
    }
    Ok(())
}
