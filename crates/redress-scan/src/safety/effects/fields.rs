//! Whether setting a field writes. Any field may save by itself, unless it is a search's, or a button owns it.

use super::form::{Following, Form};
use super::label::Label;
use super::selector::Role;
use super::sense::Sense;
use super::vocabulary::WORDS;
use super::{Declared, Judgement};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum How {
    Filled,
    /// Key by key, with a text that is worked out at run time.
    TypedUnseen,
    /// An option or a box.
    Chosen,
}

impl Form<'_> {
    /// The last click opened a list of orders, filters, languages or the like.
    pub fn has_opened_a_view(&self) -> bool {
        self.opener.is_some_and(|it| match it.sense {
            Sense::Display => !WORDS.pages.preferences.is_in(&self.page),
            // What a search has found may be picked for anything.
            Sense::Search => !it.words.contains("search") && !it.words.contains("find"),
            _ => false,
        })
    }
}

/// `Err` has the doubt that stands if no button comes to own the field.
pub fn set<'t>(
    field: &'t Label,
    how: How,
    form: &mut Form<'t>,
    following: Following<'t>,
    declared: &Declared,
) -> Result<Judgement, Judgement> {
    let field = form.focus.filter(|_| field.is_missing() && how != How::Chosen).unwrap_or(field);
    let is_view = how == How::Chosen && field.role != Role::Switch && form.has_opened_a_view();
    let is_display =
        field.sense == Sense::Display && how == How::Chosen && !WORDS.pages.preferences.is_in(&form.page);
    let is_local = WORDS.labels.cookies.is_in(&field.context()) || form.page.ends_with("cookies");
    let is_for_signing_in = WORDS.labels.sign_in_steps.is_in(&field.words)
        || (WORDS.labels.sign_in.is_in(&form.page) || field.sense == Sense::SignIn && !field.has_text())
            && how != How::Chosen
            && (WORDS.pages.identities.is_in(&field.words) || WORDS.pages.credentials.is_in(&field.words));
    if how != How::Chosen {
        form.typed.push(field);
    } else if !is_view && !is_display {
        form.chosen.push(field);
    }
    form.focus = Some(field);
    let doubt = field.doubt("sets {}, which may save by itself");
    match field.declared(declared) {
        Some(judgement) => Ok(judgement),
        None if is_local || is_for_signing_in => Ok(Judgement::read()),
        None if following.confirms_a_change() && !field.is_search() => {
            Ok(Judgement::write(format!("sets {} and then expects a notice of success", field.quoted())))
        }
        None if field.is_search() || is_view || is_display => Ok(Judgement::read()),
        None if field.role == Role::Switch => Ok(doubt),
        None => {
            form.may_be_sent |= how == How::TypedUnseen;
            Err(doubt)
        }
    }
}
