//! What a control's label says that it does. One word may speak against a control, but only a whole label clears it.

use redress_core::words;

use super::grammar::{cleared, is_a_part, is_verb};
use super::label::Label;
use super::selector::{Element, Role};
use super::vocabulary::WORDS;

/// From the least to the most doubtful.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sense {
    /// It shows or hides something, or leads to a page.
    Navigate,
    /// It sets what the browser keeps, such as a theme.
    Display,
    Cookies,
    Search,
    SignIn,
    SignOut,
    /// "Close", which does not say what.
    Close,
    /// "Cancel", likewise.
    Cancel,
    /// No verb: the name of a page, or of a value to be set.
    Noun,
    /// It has no words.
    #[default]
    Blank,
    Advance,
    Agree,
    /// A verb whose effect is not known.
    Act,
    /// It commits a filled form, and else may only open one.
    Create,
    Submit,
    Commit,
}

impl Sense {
    pub fn is_harmless(self) -> bool {
        self <= Self::SignOut
    }

    pub fn says_nothing(self) -> bool {
        matches!(self, Self::Noun | Self::Blank)
    }
}

/// Who the words were written for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Written {
    ForUsers,
    /// An id or a variable, which may start with where the control is.
    InCode,
}

pub fn of(words: &str, written: Written) -> Sense {
    let table = &WORDS.controls;
    let (first, last) = (words::first(words), words::last(words));
    // "Order history" is no order.
    let names_place =
        first != last && (WORDS.labels.places.has(last) || matches!(last, "tab" | "page" | "status"));
    let ends = words.split(' ').any(|word| matches!(word, "cancel" | "close"));
    match () {
        () if words.is_empty() => Sense::Blank,
        () if let Some(sense) = cleared(words, written) => sense,
        () if table.commit.is_in(words) && (!names_place || table.commit.starts(words)) => Sense::Commit,
        () if table.sign_up.is_in(words) => Sense::Create,
        () if WORDS.labels.sign_in.starts(words) => Sense::Act,
        () if ends && (table.records.is_in(words) || first == "yes") => Sense::Commit,
        () if table.reactions.is_in(words) && !names_place => Sense::Commit,
        () if table.submit.is_in(words) && (!names_place || table.submit.starts(words)) => Sense::Submit,
        () if table.commit_first.has(first) && !names_place => Sense::Commit,
        () if table.create.is_in(words) => Sense::Create,
        () if table.agree.has(first) || last == "agree" => Sense::Agree,
        () if table.advance.starts(words) || table.advance.has(last) => Sense::Advance,
        () if table.commit_first.has(first) && !table.verbs.has(first) && !table.joiners.is_in(words) => {
            Sense::Noun
        }
        () if is_verb(first)
            || words.contains("never")
            || WORDS.labels.sign_out.is_in(words)
            || WORDS.labels.leads.starts(words) =>
        {
            Sense::Act
        }
        () if written == Written::InCode
            && words.split(' ').skip(1).any(|it| is_verb(it) && it != "link") =>
        {
            Sense::Act
        }
        () => Sense::Noun,
    }
}

/// The kind of control that an id or a variable says it is.
fn role_named(words: &str) -> Role {
    let has = |names: &[&str]| words.split(' ').any(|word| names.contains(&word));
    match words::last(words) {
        _ if has(&["checkbox", "radio", "option"]) => Role::Choice,
        "switch" | "toggle" => Role::Switch,
        _ if has(&["button", "btn"]) => Role::Button,
        "link" | "links" => Role::Link,
        "input" | "field" | "textbox" | "textarea" | "combobox" | "select" => Role::Field,
        "heading" | "title" => Role::Passive,
        _ => Role::Unstated,
    }
}

/// The text that a person sees decides. Without one, any id or name may clear it, unless another speaks against that.
fn of_element(element: &Element, name: &str) -> (Role, Sense) {
    let names = || element.ids.iter().map(String::as_str).chain([name]).filter(|it| !it.is_empty());
    let in_code = || names().map(|words| of(words, Written::InCode));
    let (against, is_doubted) = (in_code().max().unwrap_or_default(), in_code().any(|it| it > Sense::Blank));
    let cleared = in_code().filter(|sense| *sense <= Sense::Cancel && !element.is_computed).max();
    let text = element.text.as_ref().map_or(Sense::Blank, |text| of(text, Written::ForUsers));
    let sense = match (text, cleared) {
        (Sense::Blank, Some(sense)) if !is_doubted => sense,
        // `#login [name=submit]`.
        (
            Sense::Blank | Sense::Submit | Sense::Advance | Sense::Agree,
            Some(sense @ (Sense::SignIn | Sense::Search)),
        ) if against <= Sense::Agree || against == Sense::Submit => sense,
        (Sense::Blank, _) if is_doubted => against,
        (Sense::Noun | Sense::Advance | Sense::Agree | Sense::Cancel | Sense::Close, _)
            if against == Sense::Commit =>
        {
            against
        }
        (Sense::Blank, _) if names().next().is_some() && !element.is_computed => Sense::Noun,
        _ if element.is_computed && text < Sense::Blank => Sense::Blank,
        _ => text,
    };
    let named = || names().map(role_named).filter(|role| *role != Role::Unstated).max();
    let role = match element.role {
        Role::Unstated => {
            named().filter(|role| *role > Role::Unstated || !element.is_computed).unwrap_or_default()
        }
        // Such a link goes nowhere, so a script does its work.
        Role::Link if element.address == "#" || element.address.starts_with("javascript") => Role::Unstated,
        role => role,
    };
    // "Menu toggle" is no setting.
    (
        if role == Role::Switch && element.role != role && sense == Sense::Navigate {
            Role::Button
        } else {
            role
        },
        sense,
    )
}

/// The most doubtful of what it may be.
pub fn of_label(label: &Label) -> (Role, Sense) {
    let each = label.elements.iter().map(|element| of_element(element, &label.name));
    let (role, sense) = each.reduce(|a, b| (a.0.max(b.0), a.1.max(b.1))).unwrap_or_default();
    let by_function = label.function();
    let is_outweighed = sense.says_nothing()
        && role > Role::Link
        && by_function >= Sense::Create
        && (by_function != Sense::Submit || !label.has_text());
    (role, if is_outweighed { by_function } else { sense })
}

impl Label {
    /// That of the name of the function which makes the action.
    pub fn function(&self) -> Sense {
        self.callers.first().map_or(Sense::Blank, |name| of_function(name))
    }

    pub fn has_text(&self) -> bool {
        self.elements.iter().any(|element| element.text.is_some() || element.is_computed)
    }

    /// Some word of it would be harmless, were it the whole label.
    pub fn resembles_a_read(&self) -> bool {
        let (table, context) = (&WORDS.labels, self.context());
        let vocabularies =
            [&table.sign_in, &table.sign_out, &table.search, &table.leads, &table.display, &table.cookies];
        vocabularies.iter().any(|it| it.is_in(&context))
            || context.split(' ').any(|word| {
                is_a_part(word)
                    || table.places.has(word)
                    || table.handles.has(word)
                    || table.resembling.has(word)
            })
    }
}

pub fn of_function(name: &str) -> Sense {
    let name = name
        .strip_prefix("on ")
        .or(name.strip_prefix("do "))
        .or(name.strip_prefix("perform "))
        .unwrap_or(name);
    match words::first(name) {
        // The wrapper of a driver's own look-up.
        "find" => Sense::Blank,
        _ => of(name, Written::InCode),
    }
}
