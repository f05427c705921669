//! Whether a click, a key or a tick commits something: from its words, the form before it, and what the test expects next.

use std::collections::BTreeSet;

use redress_core::text::{clip, one_line};

use super::action::Action;
use super::label::{Label, Role};
use super::words::{self, WORDS, has_phrase};
use super::{Declared, Judgement};

/// What a control's words say that it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sense {
    SignIn,
    Commit,
    /// It commits a filled form, and else may only open one.
    Create,
    Submit,
    Agree,
    Advance,
    Search,
    Open,
    Passive,
}

/// The fields that were set since the last page or commit.
#[derive(Default)]
pub struct Form<'t> {
    pub typed: Vec<&'t Label>,
    pub chosen: Vec<&'t Label>,
    /// The words of the page's address.
    pub page: String,
}

fn sense(words: &str) -> Option<Sense> {
    let table = &WORDS.controls;
    let (first, count) = (words::first(words), words.split(' ').count());
    let names_place = count > 1 && table.places.has(words::last(words));
    let commits = table.commit.is_in(words);
    let is_surface =
        |word: &str| table.surfaces.is_in(word) || table.dismiss.is_in(word) || table.passive.is_in(word);
    Some(match first {
        "" => return None,
        _ if table.local.is_in(words) => Sense::Passive,
        _ if table.sign_up.is_in(words) && !names_place => Sense::Create,
        _ if table.sign_in.is_in(words) && !commits => Sense::SignIn,
        _ if table.search.is_in(words) && !table.keeps.is_in(words) => Sense::Search,
        "view" | "show" | "see" | "download" | "back" | "no" | "how" | "learn" | "read" => Sense::Passive,
        // "Cancel order" is not "Cancel".
        "cancel" | "close" if !words.split(' ').all(is_surface) => Sense::Commit,
        _ if table.dismiss.is_in(words)
            && (!commits || matches!(words::last(words), "cancel" | "close"))
            && !table.submit.is_in(words) =>
        {
            Sense::Passive
        }
        _ if commits && (!names_place || table.commit.starts(words)) => Sense::Commit,
        _ if table.reactions.is_in(words) && !names_place => Sense::Commit,
        _ if table.submit.is_in(words) && !names_place => Sense::Submit,
        _ if table.commit_first.has(first) && !names_place => Sense::Commit,
        _ if table.create.is_in(words) && (!names_place || table.create.starts(words)) => Sense::Create,
        _ if table.agree.has(first) => Sense::Agree,
        _ if table.open.is_in(words) => Sense::Open,
        _ if table.advance.is_in(words) && !table.passive.is_in(words) => Sense::Advance,
        _ if table.passive.starts(words) || table.passive.is_in(words::last(words)) => Sense::Passive,
        _ => return None,
    })
}

impl Label {
    /// Its own words count most, but any of its names may show that it commits.
    fn sense(&self) -> Option<Sense> {
        let nearest = self.callers.first().filter(|_| self.role != Role::Text || self.own.is_empty());
        let (own, named, by_caller) =
            (sense(&self.own), sense(&self.names), nearest.and_then(|caller| sense(caller)));
        let is_vague = |sense: Option<Sense>| {
            matches!(sense, None | Some(Sense::Submit | Sense::Agree | Sense::Advance))
        };
        match (own, named) {
            (Some(Sense::Passive), Some(Sense::Commit)) if self.role != Role::Passive => named,
            (own, Some(Sense::SignIn | Sense::Search | Sense::Commit)) if is_vague(own) => named,
            (None, None) => by_caller
                .filter(|sense| *sense != Sense::SignIn && (self.role != Role::Link || self.own.is_empty())),
            _ => own.or(named),
        }
    }

    fn quoted(&self) -> String {
        match [&self.shown, &self.names].into_iter().find(|text| !text.is_empty()) {
            Some(text) => format!("\"{}\"", clip(&one_line(text), 60)),
            None => "an element".to_owned(),
        }
    }

    fn context(&self) -> String {
        [&self.own, &self.names, &self.around]
            .into_iter()
            .chain(&self.callers)
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn is_search(&self) -> bool {
        WORDS.controls.search.is_in(&self.context()) || self.own == "q"
    }

    fn declared(&self, declared: &Declared) -> Option<Judgement> {
        let own = self.all_words();
        if declared.writes.buttons.iter().any(|phrase| has_phrase(&own, &words::split(phrase))) {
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

    /// Only a name and a password, or a step of a helper that signs in, with no sign of a new account.
    fn is_sign_in(&self, control: &Label) -> bool {
        let (pages, controls) = (&WORDS.pages, &WORDS.controls);
        let fields: BTreeSet<String> = self.typed.iter().map(|field| field.all_words()).collect();
        let context = [&self.page[..], &control.context()].join(" ");
        let is_named = controls.sign_in.is_in(&control.context());
        let nearest = control.callers.iter().find(|it| {
            controls.sign_in.is_in(it) || controls.sign_up.is_in(it) || controls.create.starts(it)
        });
        let is_new = controls.sign_up.is_in(&context)
            || nearest.is_some_and(|it| !controls.sign_in.is_in(it))
            || fields.iter().any(|field| pages.new_credentials.is_in(field))
            || self.page.contains("password");
        let has_password = fields.iter().any(|field| pages.credentials.is_in(field));
        let are_credentials =
            fields.iter().all(|field| pages.credentials.is_in(field) || pages.identities.is_in(field));
        !is_new
            && fields.len() <= 3
            && (has_password && are_credentials || is_named && (are_credentials || fields.len() <= 2))
    }
}

/// What the test expects before it next acts.
fn expectations<'t>(following: &'t [&'t Action]) -> impl Iterator<Item = &'t str> {
    let until_next = following.iter().take_while(|action| {
        !matches!(action, Action::Click(_) | Action::Submit(_) | Action::Visit(_) | Action::Fill { .. })
    });
    until_next
        .take(40)
        .filter_map(|action| if let Action::Expect(words) = action { Some(words.as_str()) } else { None })
}

pub fn announces_success(following: &[&Action]) -> bool {
    expectations(following).any(|words| WORDS.pages.success.is_in(words))
}

fn opens_form(following: &[&Action]) -> bool {
    let next = following.iter().find(|action| {
        matches!(action, Action::Click(_) | Action::Visit(_) | Action::Fill { .. } | Action::Choose(_))
    });
    matches!(next, Some(Action::Fill { .. } | Action::Choose(_)))
        || expectations(following).any(|words| WORDS.pages.forms.is_in(words))
}

/// Judges a click, and empties the form if the click sent it.
pub fn click(label: &Label, form: &mut Form<'_>, following: &[&Action], declared: &Declared) -> Judgement {
    if let Some(judgement) = label.declared(declared) {
        form.clear();
        return judgement;
    } else if matches!(label.role, Role::Tick | Role::Switch) {
        return tick(label, following, declared);
    }
    let sense = label.sense().or((label.role == Role::Submit).then_some(Sense::Submit));
    let writes = |why: &str| Judgement::write(format!("clicks {}{why}", label.quoted()));
    let unknown = || Judgement::unknown(format!("clicks {}, whose effect is not known", label.quoted()));
    let is_link = label.role == Role::Link;
    let is_local = || WORDS.controls.local.is_in(&[&form.page[..], &label.context()].join(" "));
    let judgement = match sense {
        _ if label.role == Role::Passive && (sense != Some(Sense::Commit) || sense_is_borrowed(label)) => {
            return Judgement::read();
        }
        Some(Sense::SignIn | Sense::Search) => Judgement::read(),
        _ if is_local() => Judgement::read(),
        Some(Sense::Submit | Sense::Agree | Sense::Advance) | None if form.is_sign_in(label) => {
            Judgement::read()
        }
        Some(Sense::Submit | Sense::Advance) | None
            if form.is_search() || !form.is_filled() && label.is_search() =>
        {
            Judgement::read()
        }
        Some(Sense::Commit)
            if is_link
                && !WORDS.controls.commit.is_in(&label.all_words())
                && !announces_success(following)
                && label.own.contains(' ') =>
        {
            unknown()
        }
        Some(Sense::Commit) => writes(""),
        Some(Sense::Submit | Sense::Create) if is_link && form.typed.is_empty() => Judgement::read(),
        Some(Sense::Create) if !form.is_filled() && only_leads_to_sign_up(label) => Judgement::read(),
        Some(Sense::Submit) => writes(""),
        Some(Sense::Create) if form.is_filled() => writes(" on a filled form"),
        Some(Sense::Passive | Sense::Open)
            if label.role != Role::Submit
                && (is_link || !form.is_filled() || !announces_success(following)) =>
        {
            return Judgement::read();
        }
        None if is_link => Judgement::read(),
        _ if announces_success(following) => writes(" and then expects a notice of success"),
        Some(Sense::Create) | None if !form.is_filled() && opens_form(following) => return Judgement::read(),
        Some(Sense::Advance) if !form.is_filled() => Judgement::read(),
        None if matches!(label.role, Role::Text | Role::Item)
            && !label.own.is_empty()
            && !is_verb(&label.own) =>
        {
            return Judgement::read();
        }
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

/// It comes from the function around the click, not from the control.
fn sense_is_borrowed(label: &Label) -> bool {
    !WORDS.controls.commit.starts(&label.own)
}

fn is_verb(words: &str) -> bool {
    let first = words::first(words);
    let is_again =
        first.strip_prefix("re").or(first.strip_prefix("un")).is_some_and(|verb| sense(verb).is_some());
    is_again
        || first.len() > 5 && WORDS.controls.verb_endings.0.iter().any(|ending| first.ends_with(&**ending))
}

/// Enter in a field, or a form's own `submit`.
pub fn submit(label: &Label, form: &mut Form<'_>, following: &[&Action], declared: &Declared) -> Judgement {
    let judgement = match label.declared(declared) {
        Some(judgement) => judgement,
        None if form.is_sign_in(label)
            || label.is_search()
            || form.typed.last().is_some_and(|field| field.is_search()) =>
        {
            Judgement::read()
        }
        None if form.typed.is_empty() && !label.own.is_empty() => {
            return click(label, form, following, declared);
        }
        None if announces_success(following)
            || matches!(label.sense(), Some(Sense::Commit | Sense::Create | Sense::Open))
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

/// A box that no button follows may save by itself.
pub fn tick(label: &Label, following: &[&Action], declared: &Declared) -> Judgement {
    let is_sent_later = following.iter().any(|action| matches!(action, Action::Click(_) | Action::Submit(_)));
    let context = label.context();
    let is_harmless = label.is_search()
        || WORDS.controls.local.is_in(&context)
        || matches!(sense(&label.own), Some(Sense::Passive | Sense::SignIn));
    let is_switch = label.role == Role::Switch || WORDS.pages.toggles.is_in(&context);
    match label.declared(declared) {
        Some(judgement) => judgement,
        None if announces_success(following) => {
            Judgement::write(format!("sets {} and then expects a notice of success", label.quoted()))
        }
        None if is_harmless || is_sent_later && !is_switch => Judgement::read(),
        None => Judgement::unknown(format!("sets {}, which may save by itself", label.quoted())),
    }
}
