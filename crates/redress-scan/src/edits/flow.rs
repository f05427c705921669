//! Edits to the steps of a browser test. These are only ever proposed.

use redress_core::locator::Part;
use redress_core::outcome::Location;
use redress_core::pattern;

use super::{CandidateEdit, Draft};
use crate::syntax::index::{At, SyntaxIndex, expectation, insert};

/// A statement of its own lines that does something and checks nothing.
fn is_step(ast: &SyntaxIndex<'_>, at: At) -> bool {
    let has_check = ast.inside(at).any(|inner| expectation(&ast[inner]).is_some());
    ast.code(at).starts_with("await ") && ast.stands_alone(&ast[at]) && !has_check
}

pub fn drop_step(draft: &Draft<'_>, failed_at: &Location) -> Option<CandidateEdit> {
    draft.parsing(|parser| {
        let ast = parser.open(&failed_at.path)?;
        let at = ast.statement_on(failed_at.line).filter(|at| is_step(&ast, *at))?;
        CandidateEdit::of(
            &ast,
            vec![(ast.lines_of(&ast[at]), String::new())],
            "drop a step that the flow no longer has",
        )
    })
}

/// With the step after it.
pub fn swap_steps(draft: &Draft<'_>, failed_at: &Location) -> Option<CandidateEdit> {
    draft.parsing(|parser| {
        let ast = parser.open(&failed_at.path)?;
        let at = ast.statement_on(failed_at.line).filter(|at| is_step(&ast, *at))?;
        let next =
            ast.neighbours(at).into_iter().find(|other| *other > at).filter(|next| is_step(&ast, *next))?;
        let (first, second) = (ast.lines_of(&ast[at]), ast.lines_of(&ast[next]));
        let edits =
            vec![(first.clone(), ast.text[second.clone()].to_owned()), (second, ast.text[first].to_owned())];
        CandidateEdit::of(&ast, edits, "swap two steps that the flow now has the other way round")
    })
}

/// A click on the control, before the failing statement or before the step that precedes it.
pub fn insert_step(draft: &Draft<'_>, failed_at: &Location, control: &Part) -> Option<CandidateEdit> {
    let page_variable = pattern!(r"\b(\w+\.)?page\b");
    draft.parsing(|parser| {
        let ast = parser.open(&failed_at.path)?;
        let at = ast.statement_on(failed_at.line)?;
        let around = ast.code(ast.function_around(at)?.0);
        let is_method = around.contains("this.");
        let page = if is_method { "this.page" } else { page_variable.find(around)?.as_str() };
        let step = format!(
            "{}await {page}.{}.click(){}\n",
            ast.indent(&ast[at]),
            control.call(ast.quote()),
            ast.terminator()
        );
        CandidateEdit::of(
            &ast,
            vec![insert(ast.lines_of(&ast[at]).start, step)],
            format!("add a step that the flow has gained: click `{control}`"),
        )
    })
}
