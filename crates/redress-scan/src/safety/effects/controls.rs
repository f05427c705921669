//! Whether a click or Enter commits something: from the control, the form before it, and what the test expects next.

use redress_core::text::contains_word;
use redress_core::words;

use super::action::Action;
use super::form::{Following, Form};
use super::label::Label;
use super::requests::Request;
use super::selector::{Element, Role};
use super::sense::{self, Sense, Written};
use super::vocabulary::WORDS;
use super::{Declared, Judgement, grammar};

impl Label {
    pub fn quoted(&self) -> String {
        match self.subject() {
            subject if subject.is_empty() => "an element".to_owned(),
            subject => format!("\"{subject}\""),
        }
    }

    /// `what` has `{}` for the control.
    pub fn doubt(&self, what: &str) -> Judgement {
        Judgement::unproved(what.replace("{}", &self.quoted()), &self.subject())
    }

    pub fn declared(&self, declared: &Declared) -> Option<Judgement> {
        if declared.writes.buttons.iter().any(|phrase| contains_word(&self.words, &words::split(phrase))) {
            return Some(Judgement::write(format!(
                "uses {}, which the settings declare a write",
                self.quoted()
            )));
        }
        // In full, or "Close" would clear "Close account".
        let is_it = |phrase: &String| {
            let words = words::split(phrase);
            let is_named = |it: &Element| it.text.iter().chain(&it.ids).next() == Some(&words);
            *phrase == self.shown && self.elements.len() == 1
                || words == self.name
                || self.elements.iter().all(is_named)
        };
        declared.reads.buttons.iter().any(is_it).then(Judgement::read)
    }

    pub fn is_in_a_row(&self) -> bool {
        WORDS.pages.rows.is_in(&self.around)
            && !WORDS.pages.landmarks.is_in(&self.around)
            && !self.around.contains("menu")
    }

    fn is_in_a_dialog(&self) -> bool {
        WORDS.pages.forms.is_in(&self.context())
    }
}

/// One click.
struct Click<'c, 't> {
    label: &'t Label,
    form: &'c Form<'t>,
    following: Following<'t>,
}

/// What a harmless click does to the form.
enum Harmless {
    /// It sends the form as a search or a sign-in, or drops it.
    Ends,
    Leaves,
    Stays,
}

pub fn click<'t>(
    label: &'t Label,
    form: &mut Form<'t>,
    following: Following<'t>,
    declared: &Declared,
) -> Judgement {
    let click = Click { label, form, following };
    let by_address = label.elements.iter().filter(|it| !it.address.is_empty());
    let by_address =
        by_address.map(|it| Request::visit(&it.address).judge(declared)).find(|it| !it.is_read());
    let judgement = match (label.declared(declared).or(by_address), click.harmless()) {
        (Some(judgement), _) => {
            form.finish();
            judgement
        }
        (None, Some(what)) => {
            match what {
                Harmless::Ends => form.finish(),
                Harmless::Leaves => form.leave(),
                Harmless::Stays => {}
            }
            Judgement::read()
        }
        (None, None) => {
            let judgement = click.against();
            if label.sense >= Sense::Advance && label.sense != Sense::Act || judgement.is_write() {
                form.finish();
            }
            judgement
        }
    };
    let opens = label.sense == Sense::Create || label.words.split(' ').any(|it| it == "edit");
    if label.role == Role::Link && judgement.is_read() {
        form.page.clone_from(&label.words);
    }
    form.is_for_a_record |= opens;
    (form.focus, form.opener) = (Some(label), Some(label));
    judgement
}

impl Click<'_, '_> {
    /// `None` unless its role or its whole label shows that it only reads.
    fn harmless(&self) -> Option<Harmless> {
        let (label, form) = (self.label, self.form);
        let is_link = label.role == Role::Link;
        let sends = matches!(label.sense, Sense::Submit | Sense::Advance | Sense::Agree)
            || label.sense.says_nothing() && !label.has_text() && label.role > Role::Link;
        let is_about_cookies = WORDS.labels.cookies.is_in(&label.around)
            || label.function() == Sense::Cookies
            || form.is_for_consent();
        let answers = label.sense <= Sense::Agree
            || !label.has_text() && !label.words.contains("cart")
            || label.elements.iter().filter_map(|it| it.text.as_deref()).any(grammar::is_about_consent);
        let is_local = label.sense == Sense::Cookies || is_about_cookies && answers;
        let is_an_entry = label.role == Role::Item
            || form.opener.is_some_and(|it| it.words.contains("menu") || it.words.contains("actions"));
        let found = match label.sense {
            _ if is_local => return Some(Harmless::Ends),
            Sense::SignIn if form.has_only_credentials() && !is_link => return Some(Harmless::Ends),
            Sense::SignOut if !label.is_in_a_row() => return Some(Harmless::Leaves),
            _ if sends && form.is_sign_in(label) => return Some(Harmless::Ends),
            _ if label.words.contains("copy") && label.sense == Sense::Navigate => {
                return Some(Harmless::Stays);
            }
            _ if label.role == Role::Passive && label.sense != Sense::Commit => Harmless::Stays,
            _ if label.role == Role::Field && label.sense < Sense::Submit && self.is_a_field() => {
                Harmless::Stays
            }
            _ if form.has_opened_a_picker()
                && !self.is_a_choice_of_view()
                && label.sense <= Sense::Blank
                && !(label.sense.is_harmless() && label.has_text())
                && !WORDS.pages.pickers.has(words::last(&label.words)) =>
            {
                return None;
            }
            Sense::Search if is_link => Harmless::Leaves,
            Sense::Search => Harmless::Ends,
            _ if sends && self.sends_a_search() => Harmless::Ends,
            Sense::SignIn if is_link => Harmless::Leaves,
            Sense::Navigate | Sense::Display if label.role == Role::Submit && form.is_filled() => {
                return None;
            }
            Sense::Display if WORDS.pages.preferences.is_in(&form.page) => return None,
            Sense::Navigate | Sense::Display if is_link => Harmless::Leaves,
            Sense::Navigate | Sense::Display => Harmless::Stays,
            Sense::Cancel | Sense::Close
                if label.is_in_a_row()
                    || is_an_entry && !form.is_for_a_record
                    || self.following.announces_success() =>
            {
                return None;
            }
            Sense::Cancel if form.may_be_sent => Harmless::Leaves,
            Sense::Cancel if form.is_for_a_record || label.is_in_a_dialog() || form.is_filled() => {
                Harmless::Ends
            }
            Sense::Close if label.is_in_a_dialog() || form.opener.is_some_and(|it| it.role != Role::Link) => {
                Harmless::Leaves
            }
            Sense::Blank
                if is_link
                    && label.is_in_a_row()
                    && !label.has_text()
                    && !self.has_an_address()
                    && !self.following.expects_a_page() =>
            {
                return None;
            }
            Sense::Noun | Sense::Blank if is_link || self.leads_to_a_page() => Harmless::Leaves,
            Sense::Noun if self.is_a_choice_of_view() => Harmless::Stays,
            Sense::Noun | Sense::Blank
                if label.role != Role::Submit && !form.is_filled() && self.following.opens_a_list() =>
            {
                Harmless::Stays
            }
            Sense::Advance
                if !form.is_filled()
                    && (is_link && !matches!(words::first(&label.words), "go" | "proceed" | "apply")
                        || WORDS.pages.landmarks.is_in(&label.context())
                        || label.words == "next" && self.following.turns_a_page()) =>
            {
                Harmless::Leaves
            }
            Sense::Create if !form.is_filled() && self.only_opens() => Harmless::Stays,
            Sense::Submit | Sense::Act
                if is_link
                    && !form.is_filled()
                    && !label.words.contains("confirm")
                    && (self.arrives() || self.has_an_address()) =>
            {
                Harmless::Leaves
            }
            // "Submit data" leads to a form, where "Submit" may send one.
            Sense::Submit
                if is_link
                    && !form.is_filled()
                    && !label.is_in_a_row()
                    && label.words.starts_with("submit ")
                    && !label.words.contains(" for ")
                    && !WORDS.controls.records.is_in(&label.words) =>
            {
                Harmless::Leaves
            }
            _ => return None,
        };
        (!self.following.confirms_a_change()).then_some(found)
    }

    fn sends_a_search(&self) -> bool {
        let label = self.label;
        let is_for_forms =
            label.role == Role::Submit || matches!(label.sense, Sense::Submit | Sense::Advance);
        let is_inside = WORDS.labels.search.is_in(&label.around) && !label.around.contains("result");
        !label.words.contains("confirm")
            && !self.form.is_for_editing()
            && (self.form.is_search() && (is_for_forms || label.function() == Sense::Search)
                || is_for_forms && label.function() == Sense::Search && !self.form.is_filled()
                || is_inside && (is_for_forms || self.form.is_search()))
    }

    /// By its role, or by its name if the test goes on to fill it.
    fn is_a_field(&self) -> bool {
        self.label.elements.iter().all(|it| it.role == Role::Field)
            || self.label.is_search()
            || matches!(self.following.next_act(), Some(Action::Set(_)))
    }

    fn has_an_address(&self) -> bool {
        self.label.elements.iter().all(|it| it.address.contains('/'))
    }

    /// The test expects the address that the label names.
    fn arrives(&self) -> bool {
        let is_echoed = |it: &Element| match &it.text {
            Some(text) if !it.is_computed => self.following.arrives_at(text),
            _ => it.ids.iter().chain([&self.label.name]).any(|id| self.following.arrives_at(id)),
        };
        self.label.elements.iter().all(is_echoed)
    }

    /// For a control that has no verb.
    fn leads_to_a_page(&self) -> bool {
        let label = self.label;
        let is_in_navigation = WORDS.pages.landmarks.is_in(&label.around) && label.role < Role::Choice;
        // The name of a function that does nothing else is the control's label.
        let is_same_call = |other: &Label| other.call == label.call;
        let is_alone = !self.form.opener.is_some_and(is_same_call)
            && !self.following.actions().any(|it| matches!(it, Action::Click(other) if is_same_call(other)));
        let is_a_card = label.role == Role::Unstated
            && label.elements.iter().all(|it| {
                it.ids.iter().any(|id| {
                    WORDS.pages.cards.has(words::last(id))
                        || WORDS.pages.cards.starts(id) && !id.contains("action")
                })
            });
        let is_named =
            !label.elements.iter().any(|it| it.is_computed) && is_alone && label.function() <= Sense::Display;
        label.role != Role::Submit
            && !self.form.is_filled()
            && (is_in_navigation
                || is_named
                || is_a_card && self.following.expects_a_page()
                || self.arrives())
    }

    /// It is an entry of the list that "Sort by" or "Language" has just opened.
    fn is_a_choice_of_view(&self) -> bool {
        self.label.role < Role::Switch && !self.label.is_in_a_row() && self.form.has_opened_a_view()
    }

    /// No record is made from an empty form, though "New document" may need none.
    fn only_opens(&self) -> bool {
        let (label, table) = (self.label, &WORDS.controls);
        let is_link = label.role == Role::Link && !label.is_in_a_row();
        let leads_to_sign_up = table.sign_up.is_in(&label.words)
            && !label.words.contains("join")
            && (is_link || label.words.contains("account") || WORDS.pages.landmarks.is_in(&label.context()));
        let leads_to_a_form = is_link && self.has_an_address();
        !label.words.contains(" and ")
            && (leads_to_sign_up || leads_to_a_form || self.following.opens_form() || self.arrives())
    }

    fn against(&self) -> Judgement {
        let (label, is_filled) = (self.label, self.form.is_filled());
        let writes = |why: &str| Judgement::write(format!("clicks {}{why}", label.quoted()));
        let unknown = label.doubt("clicks {}, whose effect is not known");
        let is_link = label.role == Role::Link;
        let is_submit = label.sense == Sense::Submit || label.role == Role::Submit;
        match label.sense {
            _ if self.following.announces_success() && !label.sense.is_harmless() => {
                writes(" and then expects a notice of success")
            }
            Sense::Commit if is_link && !WORDS.controls.commit.is_in(&label.context()) => unknown,
            Sense::Commit => writes(""),
            _ if is_submit && is_link && !is_filled => unknown,
            _ if is_submit
                && self.form.has_password()
                && self.form.has_only_credentials()
                && !self.is_for_signing_up() =>
            {
                label.doubt("sends a password through {}, and may not be signing in")
            }
            _ if is_submit => writes(""),
            Sense::Create if is_filled => writes(" on a filled form"),
            _ if label.role < Role::Item && (is_link || label.has_text()) || label.resembles_a_read() => {
                unknown
            }
            Sense::Noun | Sense::Blank | Sense::Act | Sense::Agree
                if !self.form.is_search()
                    && !label.shown.starts_with("input")
                    && !label.shown.starts_with("a[") =>
            {
                unknown.opaque()
            }
            Sense::Advance if is_filled => unknown.opaque(),
            _ => unknown,
        }
    }

    fn is_for_signing_up(&self) -> bool {
        let form = self.form;
        form.is_for_a_record
            || WORDS.pages.not_for_signing_in.is_in(&form.page)
            || WORDS
                .controls
                .sign_up
                .is_in(&[&form.page[..], &self.label.context(), &self.label.owners].join(" "))
    }
}

/// Enter in a field, or a form's own `submit`.
pub fn submit<'t>(
    label: &'t Label,
    form: &mut Form<'t>,
    following: Following<'t>,
    declared: &Declared,
) -> Judgement {
    let label = form.focus.filter(|_| label.is_missing()).unwrap_or(label);
    let is_search = form.takes_for_a_search(label) || label.words.contains("form") && form.is_search();
    let names_a_record = sense::of(&label.words, Written::InCode) >= Sense::Create;
    let judgement = match label.declared(declared) {
        Some(judgement) => judgement,
        None if form.is_sign_in(label) => Judgement::read(),
        // It vouches for no other field.
        None if is_search && !following.confirms_a_change() => return Judgement::read(),
        None if form.typed.is_empty() && label.role != Role::Field && !label.is_missing() => {
            return click(label, form, following, declared);
        }
        None if following.announces_success()
            || names_a_record
            || form.typed.len() > 1 && !form.has_password() =>
        {
            Judgement::write(format!("submits a form from {}", label.quoted()))
        }
        None => label.doubt("submits from {}, with an effect that is not known"),
    };
    form.finish();
    judgement
}
