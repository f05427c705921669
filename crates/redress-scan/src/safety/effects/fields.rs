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
            Sense::Search => {
                !it.words.contains("search") && !it.words.starts_with("apply") && !it.words.contains("find")
            }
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
    let is_view = how == How::Chosen
        && field.role != Role::Switch
        && !field.is_in_a_row()
        && form.has_opened_a_view()
        && (!field.words.contains("checkbox") || form.opener.is_some_and(|it| !it.words.contains("sort")));
    let is_search = form.takes_for_a_search(field) && !(how == How::Chosen && form.is_for_editing());
    // A filter shows in the address.
    let is_in_the_address = how == How::Chosen
        && !form.is_for_editing()
        && following.arrives_at(field.words.trim_end_matches(" checkbox").trim_end_matches(" combobox"));
    let shows = field.sense == Sense::Navigate
        && ["show ", "hide "].iter().any(|it| field.words.starts_with(it))
        && field.role != Role::Switch;
    let is_display = (field.sense == Sense::Display || shows) && how == How::Chosen && !form.is_for_editing();
    let is_local =
        how == How::Chosen && (WORDS.labels.cookies.is_in(&field.context()) || form.is_for_consent());
    let is_for_signing_in = WORDS.labels.sign_in_steps.is_in(&field.words)
        || (form.is_for_signing_in() || field.sense == Sense::SignIn && !field.has_text())
            && how != How::Chosen
            && (WORDS.pages.identities.is_in(&field.words) || WORDS.pages.credentials.is_in(&field.words));
    if how != How::Chosen {
        form.typed.push(field);
    } else if !is_view && !is_display {
        form.chosen.push(field);
    }
    form.focus = Some(field);
    // An order or a language is chosen once, and filters one after another.
    form.opener.take_if(|it| {
        is_view && !it.words.contains("filter") || how == How::Chosen && WORDS.pages.pickers.is_in(&it.words)
    });
    let doubt = field.doubt("sets {}, which may save by itself");
    match field.declared(declared) {
        Some(judgement) => Ok(judgement),
        None if is_local || is_for_signing_in => Ok(Judgement::read()),
        None if following.confirms_a_change() && !is_search => {
            Ok(Judgement::write(format!("sets {} and then expects a notice of success", field.quoted())))
        }
        None if is_search || is_view || is_display || is_in_the_address => Ok(Judgement::read()),
        None if field.role == Role::Switch || field.is_in_a_row() && how == How::Chosen => Ok(doubt),
        None => {
            form.may_be_sent |= how == How::TypedUnseen;
            Err(doubt)
        }
    }
}
