//! What a control's label says that it does. One word may speak against a control, but only a whole label clears it.

use redress_core::words;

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

fn all(words: &str, is_it: impl Fn(&str) -> bool) -> bool {
    words.is_empty() || words.split(' ').all(is_it)
}

fn is_a_part(word: &str) -> bool {
    WORDS.labels.widgets.has(word) || WORDS.labels.holders.has(word)
}

fn is_widget(word: &str) -> bool {
    is_a_part(word) || WORDS.labels.qualifiers.has(word)
}

fn is_of_the_page(word: &str) -> bool {
    is_widget(word) || WORDS.labels.places.has(word)
}

pub fn is_verb(word: &str) -> bool {
    let table = &WORDS.controls;
    let is_listed =
        |verb: &str| table.verbs.has(verb) || table.commit_first.has(verb) || table.commit.has(verb);
    is_listed(word)
        || word.strip_prefix("re").or(word.strip_prefix("un")).is_some_and(is_listed)
        || word.len() > 5 && table.verb_endings.0.iter().any(|ending| word.ends_with(&**ending))
}

/// The words name one thing, and no further step.
fn is_a_thing(words: &str) -> bool {
    let table = &WORDS.controls;
    !table.joiners.is_in(words) && !table.commit.is_in(words) && !table.submit.is_in(words)
}

/// The same, and none of them could be a verb.
fn is_a_name(words: &str) -> bool {
    let table = &WORDS.controls;
    let is_plain = |word: &str| !is_verb(word) || WORDS.labels.handles.has(word) || word == "trigger";
    is_a_thing(words) && all(words, is_plain) && !table.create.is_in(words) && !table.reactions.is_in(words)
}

/// A word of a function such as `safeClickWithRetry`, which says nothing of the element.
pub fn only_wraps(word: &str) -> bool {
    let words = "safe safely force wait and then on with retry when until ready visible if present exists do try js robust smart \
        button link text scroll to into view fill type press input field value keys send by";
    word.is_empty() || words.split_whitespace().any(|it| it == word)
}

/// `None` unless the whole label is understood, and harmless.
fn cleared(words: &str, written: Written) -> Option<Sense> {
    let table = &WORDS.labels;
    if table.sign_out.is_in(words) || table.sign_in.is_in(words) || table.sign_in_steps.has(words) {
        return signs_in_or_out(words, written);
    }
    let is_a_setting = |it: &str| {
        is_widget(it) || table.handles.has(it) || table.display.has(it) || matches!(it, "items" | "change")
    };
    match () {
        () if table.cookies.is_in(words) && is_about_consent(words) => Some(Sense::Cookies),
        () if searches(words, written) => Some(Sense::Search),
        () if table
            .display
            .around(words)
            .is_some_and(|(before, after)| all(before, is_a_setting) && all(after, is_a_setting)) =>
        {
            Some(Sense::Display)
        }
        () if navigates(words, written) => Some(Sense::Navigate),
        () if is_only(words, &["cancel"])
            || matches!(words, "discard changes" | "cancel edit" | "cancel editing") =>
        {
            Some(Sense::Cancel)
        }
        () if is_only(words, &["close", "dismiss"]) => Some(Sense::Close),
        () if written == Written::InCode && names_a_way_out(words, "cancel") => Some(Sense::Cancel),
        () if written == Written::InCode && names_a_way_out(words, "close") => {
            Some(if words.split(' ').any(is_a_part) { Sense::Navigate } else { Sense::Close })
        }
        () => None,
    }
}

/// One of these verbs, with no object.
fn is_only(words: &str, verbs: &[&str]) -> bool {
    words.split(' ').any(|word| verbs.contains(&word))
        && all(words, |word| {
            verbs.contains(&word) || matches!(word, "button" | "btn" | "icon" | "link" | "x")
        })
}

fn is_of_a_form(word: &str) -> bool {
    is_of_the_page(word) || matches!(word, "submit" | "form" | "item" | "now" | "here")
}

fn signs_in_or_out(words: &str, written: Written) -> Option<Sense> {
    let table = &WORDS.labels;
    if let Some((before, after)) = table.sign_out.around(words) {
        let is_own = all(before, is_of_a_form) && all(after, is_of_a_form) && !words.contains("all");
        return is_own.then_some(Sense::SignOut);
    }
    let (before, after) =
        table.sign_in.around(words).filter(|_| !table.sign_in_steps.has(words)).unwrap_or_default();
    let (how, whom) = after.split_once(' ').unwrap_or((after, ""));
    let is_own = all(after, is_of_a_form)
        || matches!(how, "with" | "without" | "via" | "using") && is_a_thing(whom)
        || how == "to" && (whom.contains("account") || whom == "continue")
        || how == "as" && written == Written::InCode && is_a_thing(whom);
    let is_led_up_to = all(before, is_of_a_form)
        || table.leads.has(before)
        || written == Written::InCode && is_a_name(before);
    (is_own && is_led_up_to).then_some(Sense::SignIn)
}

fn searches(words: &str, written: Written) -> bool {
    let (table, in_code) = (&WORDS.labels, written == Written::InCode);
    let Some((before, after)) = table.search.around(words) else { return false };
    let sought = after.strip_prefix("for ").unwrap_or(after);
    let is_plain =
        all(after, |it| is_of_a_form(it) || table.search_modifiers.has(it) || table.search.has(it));
    let is_for_a_thing = !after.contains("result")
        && !WORDS.controls.create.is_in(after)
        && !WORDS.controls.reactions.is_in(after)
        && if in_code { is_a_name(sought) } else { is_a_thing(sought) };
    all(before, |word| table.search_modifiers.has(word) || in_code && is_a_name(word))
        && (is_plain || is_for_a_thing)
        && !words.contains("saved")
        && !table.search_records.starts(after)
}

/// `order-form-cancel`, and not `cancel-order`.
fn names_a_way_out(words: &str, verb: &str) -> bool {
    let parts = words.split_once(verb).filter(|_| words.split(' ').any(|word| word == verb));
    parts.is_some_and(|(before, after)| {
        is_a_thing(before.trim())
            && (WORDS.pages.forms.is_in(before) || !WORDS.controls.records.is_in(before))
            && all(after.trim(), |word| is_widget(word) || matches!(word, "edit" | "form"))
    })
}

fn navigates(words: &str, written: Written) -> bool {
    let (table, in_code) = (&WORDS.labels, written == Written::InCode);
    let (first, rest) = words.split_once(' ').unwrap_or((words, ""));
    let has = |is_it: &dyn Fn(&str) -> bool| words.split(' ').any(is_it);
    let is_a_handle = |word: &str| table.handles.has(word) || word == "cancel";
    // `modal-close`, but not `modal-button`.
    let is_a_button_within =
        has(&|it| table.holders.has(it)) && has(&|it| matches!(it, "button" | "btn")) && !has(&is_a_handle);
    let handles_a_part = has(&is_a_part) && all(words, |word| is_widget(word) || is_a_handle(word));
    let is_shown = |word: &str| {
        is_widget(word) || matches!(word, "details" | "more" | "options" | "password" | "help" | "info")
    };
    let is_a_page =
        |words: &str| all(words, is_of_the_page) && !all(words, |word| table.qualifiers.has(word));
    let has_its_object = match first {
        "hide" | "toggle" | "close" => all(rest, is_shown) && !all(rest, |word| table.qualifiers.has(word)),
        "open" => is_a_page(rest) && !rest.contains("account"),
        "next" | "previous" | "prev" | "first" | "last" => rest.starts_with("page") && all(rest, is_widget),
        "refresh" | "reload" | "print" => matches!(rest, "" | "page" | "button" | "btn" | "list" | "table"),
        "copy" => {
            all(rest, |word| matches!(word, "link" | "url" | "to" | "clipboard" | "button" | "btn"))
                && !rest.is_empty()
        }
        "reset" => matches!(rest, "zoom" | "view" | "map"),
        _ => matches!(words, "go back" | "got it" | "not now" | "maybe later" | "no thanks"),
    };
    let leads = table.leads.around(words).is_some_and(|(before, thing)| match before {
        "" => is_a_thing(thing) && !is_shown_elsewhere(words),
        _ => in_code && is_a_name(before) && is_a_name(thing) && !before.split(' ').any(is_verb),
    });
    let opener =
        words.rsplit(' ').find(|word| !matches!(*word, "button" | "btn" | "icon" | "toggle" | "trigger"));
    let names_a_widget = match opener.unwrap_or_default() {
        "menu" | "tab" => in_code || !is_verb(first),
        "details" | "view" => !is_verb(first),
        opener => {
            in_code && (table.widgets.has(opener) || opener == "avatar" || WORDS.pages.landmarks.has(first))
        }
    };
    !is_a_button_within && (handles_a_part || is_a_page(words))
        || has_its_object
        || is_only(words, &["previous", "prev"])
        || leads
        || names_a_widget && is_a_name(words)
}

/// "Show in listings" and "Show to members" are settings.
fn is_shown_elsewhere(words: &str) -> bool {
    words.starts_with("show ") && words.split(' ').any(|word| matches!(word, "in" | "to" | "my"))
}

pub fn is_about_consent(words: &str) -> bool {
    let consents = "accept reject refuse allow decline deny agree consent banner settings preferences policy notice bar essential \
        necessary additional optional analytics only all close dismiss hide manage save changes ok got it i the use of message handler";
    all(words, |word| {
        WORDS.labels.cookies.has(word) || is_widget(word) || consents.split_whitespace().any(|it| it == word)
    })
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
        () if table.agree.has(first) => Sense::Agree,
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
