//! Edits to the steps of a browser test. These are only ever proposed.

use redress_core::locator::Part;
use redress_core::outcome::Location;
use redress_core::pattern;

use super::{CandidateEdit, Draft};
use crate::syntax_index::{At, SyntaxIndex, expectation, insert};

/// A statement of its own lines that does something and checks nothing.
fn is_step(sheet: &SyntaxIndex<'_>, at: At) -> bool {
    let has_check = sheet.inside(at).any(|inner| expectation(&sheet[inner]).is_some());
    sheet.source(&sheet[at]).starts_with("await ") && sheet.stands_alone(&sheet[at]) && !has_check
}

pub fn drop_step(draft: &Draft<'_>, failed_at: &Location) -> Option<CandidateEdit> {
    draft.parsing(|desk| {
        let sheet = desk.open(&failed_at.path)?;
        let at = sheet.statement_on(failed_at.line).filter(|at| is_step(&sheet, *at))?;
        let patch = sheet.patch(vec![(sheet.lines_of(&sheet[at]), String::new())])?;
        Some(CandidateEdit { what: "drop a step that the flow no longer has".to_owned(), patch })
    })
}

/// With the step after it.
pub fn swap_steps(draft: &Draft<'_>, failed_at: &Location) -> Option<CandidateEdit> {
    draft.parsing(|desk| {
        let sheet = desk.open(&failed_at.path)?;
        let at = sheet.statement_on(failed_at.line).filter(|at| is_step(&sheet, *at))?;
        let next = sheet
            .neighbours(at)
            .into_iter()
            .find(|other| *other > at)
            .filter(|next| is_step(&sheet, *next))?;
        let (first, second) = (sheet.lines_of(&sheet[at]), sheet.lines_of(&sheet[next]));
        let edits = vec![
            (first.clone(), sheet.text[second.clone()].to_owned()),
            (second, sheet.text[first].to_owned()),
        ];
        Some(CandidateEdit {
            what: "swap two steps that the flow now has the other way round".to_owned(),
            patch: sheet.patch(edits)?,
        })
    })
}

/// A click on the control, before the failing statement or before the step that precedes it.
pub fn insert_step(draft: &Draft<'_>, failed_at: &Location, control: &Part) -> Option<CandidateEdit> {
    draft.parsing(|desk| {
        let sheet = desk.open(&failed_at.path)?;
        let at = sheet.statement_on(failed_at.line)?;
        let around = sheet.source(&sheet[sheet.function_around(at)?.0]);
        let is_method = around.contains("this.");
        let page = if is_method { "this.page" } else { pattern!(r"\b(\w+\.)?page\b").find(around)?.as_str() };
        let step = format!(
            "{}await {page}.{}.click(){}\n",
            sheet.indent(&sheet[at]),
            control.call(sheet.quote()),
            sheet.terminator()
        );
        let patch = sheet.patch(vec![insert(sheet.lines_of(&sheet[at]).start, step)])?;
        Some(CandidateEdit { what: format!("add a step that the flow has gained: click `{control}`"), patch })
    })
}
