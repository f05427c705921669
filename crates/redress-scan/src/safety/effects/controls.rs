//! Whether a click, a key or a tick commits something: from its words, the form before it, and what the test expects next.

use std::collections::BTreeSet;

use redress_core::text::{clip, one_line};
use redress_core::words;

use super::action::Action;
use super::label::{Label, Role};
use super::sense::{self, ControlKind};
use super::vocabulary::{WORDS, has_phrase};
use super::{Declared, Judgement};

/// Nothing further on bears on an action, and looking would take time that grows with the square of a test's length.
const HORIZON: usize = 200;

/// The fields that were set since the last page or commit.
#[derive(Default)]
pub struct Form<'t> {
    pub typed: Vec<&'t Label>,
    pub chosen: Vec<&'t Label>,
    /// The words of the page's address.
    pub page: String,
    /// A control such as "Add user" led to it.
    pub is_for_a_record: bool,
}

impl Label {
    fn quoted(&self) -> String {
        match [&self.shown, &self.names].into_iter().find(|text| !text.is_empty()) {
            Some(text) => format!("\"{}\"", clip(&one_line(text), 60)),
            None => "an element".to_owned(),
        }
    }

    fn declared(&self, declared: &Declared) -> Option<Judgement> {
        if declared.writes.buttons.iter().any(|phrase| has_phrase(&self.all_words(), &words::split(phrase))) {
            return Some(Judgement::write(format!(
                "clicks {}, which the settings declare a write",
                self.quoted()
            )));
        }
        // In full, or "Close" would clear "Close account".
        let is_it = |phrase: &String| {
            [&self.own, &self.names].contains(&&words::split(phrase)) || *phrase == self.shown
        };
        declared.reads.buttons.iter().any(is_it).then(Judgement::read)
    }
}

impl Form<'_> {
    pub fn clear(&mut self) {
        self.typed.clear();
        self.chosen.clear();
    }

    fn is_filled(&self) -> bool {
        self.typed.iter().chain(&self.chosen).any(|field| !field.is_search())
    }

    fn is_search(&self) -> bool {
        !self.typed.is_empty() && self.typed.iter().all(|field| field.is_search())
    }

    /// Only a name and a password, or a step of a helper that signs in, with no sign that anything else is meant.
    fn is_sign_in(&self, control: &Label) -> bool {
        let (pages, controls) = (&WORDS.pages, &WORDS.controls);
        let fields: BTreeSet<String> = self.typed.iter().map(|field| field.all_words()).collect();
        let is_named = controls.sign_in.is_in(&control.context());
        let purpose = control
            .callers
            .iter()
            .filter_map(|name| sense::of(name, true))
            .find(|it| matches!(it, ControlKind::SignIn | ControlKind::Create | ControlKind::Commit));
        let is_elsewhere = self.is_for_a_record || pages.not_for_signing_in.is_in(&self.page);
        let is_other =
            controls.sign_up.is_in(&[&self.page[..], &control.all_words(), &control.around].join(" "))
                || purpose.map_or(is_elsewhere && !is_named, |purpose| purpose != ControlKind::SignIn)
                || fields.iter().any(|field| pages.new_credentials.is_in(field));
        let has_password = fields.iter().any(|field| pages.credentials.is_in(field));
        let are_credentials =
            fields.iter().all(|field| pages.credentials.is_in(field) || pages.identities.is_in(field));
        !is_other
            && if is_named {
                are_credentials || has_password && fields.len() <= 3
            } else {
                has_password && are_credentials && fields.len() <= 2
            }
    }
}

fn is_act(action: &Action) -> bool {
    matches!(action, Action::Click(_) | Action::Submit(_) | Action::Visit(_) | Action::Fill { .. })
}

/// What the test expects before it next acts.
fn expectations<'t>(following: &'t [&'t Action]) -> impl Iterator<Item = &'t str> {
    let until_next = following.iter().take(HORIZON).take_while(|action| !is_act(action));
    until_next
        .filter_map(|action| if let Action::Expect(words) = action { Some(words.as_str()) } else { None })
}

pub fn announces_success(following: &[&Action]) -> bool {
    expectations(following).any(|words| WORDS.pages.success.is_in(words) || WORDS.pages.states.is_in(words))
}

fn opens_form(following: &[&Action]) -> bool {
    let next =
        following.iter().take(HORIZON).find(|action| is_act(action) || matches!(action, Action::Choose(_)));
    matches!(next, Some(Action::Fill { field, .. } | Action::Choose(field)) if !field.is_search())
        || expectations(following).any(|words| WORDS.pages.forms.is_in(words))
}

/// Whether a button that may send the form comes later.
fn is_sent_later(following: &[&Action]) -> bool {
    following
        .iter()
        .take(HORIZON)
        .take_while(|action| !matches!(action, Action::Visit(_) | Action::Reload))
        .any(|action| match action {
            Action::Click(label) => {
                !matches!(label.role, Role::Passive | Role::Link)
                    && !matches!(label.sense(), Some(ControlKind::Passive | ControlKind::Open))
            }
            other => matches!(other, Action::Submit(_) | Action::Fill { presses_enter: true, .. }),
        })
}

/// Judges a click, and empties the form if the click sent it.
pub fn click(label: &Label, form: &mut Form<'_>, following: &[&Action], declared: &Declared) -> Judgement {
    if let Some(judgement) = label.declared(declared) {
        form.clear();
        return judgement;
    } else if matches!(label.role, Role::Tick | Role::Switch)
        || WORDS.pages.toggles.is_in(words::last(&label.own)) && label.sense().is_none()
    {
        return tick(label, following, declared);
    }
    let sense = label
        .sense()
        .filter(|sense| label.role != Role::Submit || *sense != ControlKind::Passive)
        .or((label.role == Role::Submit).then_some(ControlKind::Submit));
    let writes = |why: &str| Judgement::write(format!("clicks {}{why}", label.quoted()));
    let unknown = || Judgement::unknown(format!("clicks {}, whose effect is not known", label.quoted()));
    let (is_link, is_button, is_filled) =
        (label.role == Role::Link, matches!(label.role, Role::Button | Role::Submit), form.is_filled());
    let confirms = label.own.contains("confirm") || sense == Some(ControlKind::Agree);
    let is_local = || {
        sense::is_about_cookies(&label.context())
            || form.page.split(' ').rev().take(2).any(|word| word == "cookie")
            || matches!(&form.page[..], "cookies" | "help cookies")
    };
    form.is_for_a_record |= matches!(sense, Some(ControlKind::Create | ControlKind::Open));
    let judgement = match sense {
        _ if label.role == Role::Passive && !WORDS.controls.commit.starts(&label.own) => {
            return Judgement::read();
        }
        Some(ControlKind::SignIn | ControlKind::Search) => Judgement::read(),
        Some(ControlKind::Dismiss) => return Judgement::read(),
        _ if is_local() => Judgement::read(),
        Some(ControlKind::Submit | ControlKind::Agree | ControlKind::Advance) | None
            if form.is_sign_in(label) =>
        {
            Judgement::read()
        }
        Some(ControlKind::Submit | ControlKind::Advance)
            if !confirms && (form.is_search() || !is_filled && label.is_search()) =>
        {
            Judgement::read()
        }
        None if !is_filled && (label.is_search() || form.is_search() && !is_button) => Judgement::read(),
        Some(ControlKind::Commit)
            if is_link && !WORDS.controls.commit.is_in(&label.context()) && !announces_success(following) =>
        {
            unknown()
        }
        Some(ControlKind::Commit) => writes(""),
        Some(ControlKind::Submit) if is_link && label.own == "submit" && !is_filled => unknown(),
        Some(ControlKind::Submit | ControlKind::Create) if is_link && form.typed.is_empty() && !confirms => {
            Judgement::read()
        }
        Some(ControlKind::Create) if !is_filled && only_leads_to_sign_up(label) => Judgement::read(),
        Some(ControlKind::Submit) => writes(""),
        Some(ControlKind::Create) if is_filled => writes(" on a filled form"),
        Some(ControlKind::Passive | ControlKind::Open) if is_link || !is_filled => return Judgement::read(),
        None if is_link => Judgement::read(),
        _ if announces_success(following) => writes(" and then expects a notice of success"),
        Some(ControlKind::Passive) if !is_button || is_sent_later(following) => return Judgement::read(),
        Some(ControlKind::Create) if opens_form(following) => return Judgement::read(),
        Some(ControlKind::Advance)
            if !is_filled && (is_link || matches!(words::first(&label.own), "next" | "go")) =>
        {
            Judgement::read()
        }
        None if label.role == Role::Text && !label.own.is_empty() => return Judgement::read(),
        _ => unknown(),
    };
    form.clear();
    judgement
}

/// No account is made from an empty form. "Register" may be for an event, though, unless it is in the site's navigation.
fn only_leads_to_sign_up(label: &Label) -> bool {
    let table = &WORDS.controls;
    table.sign_up.is_in(&label.own)
        && (label.own.contains("account") || table.navigation.is_in(&label.context()))
}

/// Enter in a field, or a form's own `submit`.
pub fn submit(label: &Label, form: &mut Form<'_>, following: &[&Action], declared: &Declared) -> Judgement {
    let is_search = || label.is_search() || form.typed.last().is_some_and(|field| field.is_search());
    let judgement = match label.declared(declared) {
        Some(judgement) => judgement,
        None if form.is_sign_in(label) || is_search() => Judgement::read(),
        None if form.typed.is_empty() && !label.own.is_empty() && label.role != Role::Passive => {
            return click(label, form, following, declared);
        }
        None if announces_success(following)
            || matches!(
                label.sense(),
                Some(ControlKind::Commit | ControlKind::Create | ControlKind::Open)
            )
            || form.typed.len() > 1 =>
        {
            Judgement::write(format!("submits a form from {}", label.quoted()))
        }
        // There, Enter picks a suggestion.
        None if form.typed.last().is_some_and(|field| field.has_suggestions) => Judgement::read(),
        None => {
            Judgement::unknown(format!("submits from {}, with an effect that is not known", label.quoted()))
        }
    };
    form.clear();
    judgement
}

/// A field that no button follows may save by itself.
pub fn change(field: &Label, following: &[&Action]) -> Judgement {
    let is_kept = || {
        following
            .iter()
            .take(HORIZON)
            .take_while(|action| !is_act(action))
            .any(|action| matches!(action, Action::Reload))
    };
    let is_an_update =
        || field.callers.first().is_some_and(|name| WORDS.controls.updates.has(words::first(name)));
    if field.is_search() {
        Judgement::read()
    } else if expectations(following).any(|words| WORDS.pages.success.is_in(words)) {
        Judgement::write(format!("sets {} and then expects a notice of success", field.quoted()))
    } else if (is_kept() || is_an_update())
        && !is_sent_later(following)
        && !WORDS.controls.display.is_in(&field.context())
    {
        Judgement::unknown(format!("sets {}, which may save by itself", field.quoted()))
    } else {
        Judgement::read()
    }
}

/// So may a box or a switch, and more often.
pub fn tick(label: &Label, following: &[&Action], declared: &Declared) -> Judgement {
    let (context, table) = (label.context(), &WORDS.controls);
    let is_harmless = label.is_search()
        || table.local.is_in(&context)
        || table.display.is_in(&context)
        || has_phrase(&context, "remember me");
    let is_switch = label.role == Role::Switch || WORDS.pages.toggles.is_in(&context);
    match label.declared(declared) {
        Some(judgement) => judgement,
        None if is_harmless => Judgement::read(),
        None if announces_success(following) => {
            Judgement::write(format!("sets {} and then expects a notice of success", label.quoted()))
        }
        None if !is_switch && is_sent_later(following) => Judgement::read(),
        None => Judgement::unknown(format!("sets {}, which may save by itself", label.quoted())),
    }
}
