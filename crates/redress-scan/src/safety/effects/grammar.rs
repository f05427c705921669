//! The whole labels that only navigate, search, or sign their user in or out.

use super::sense::{Sense, Written};
use super::vocabulary::WORDS;

fn all(words: &str, is_it: impl Fn(&str) -> bool) -> bool {
    words.is_empty() || words.split(' ').all(is_it)
}

pub fn is_a_part(word: &str) -> bool {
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

/// `None` unless the whole label is understood, and harmless.
pub fn cleared(words: &str, written: Written) -> Option<Sense> {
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
        "" => {
            is_a_thing(thing)
                && !is_shown_elsewhere(words)
                && !(words.contains("to ") && table.stages.is_in(thing))
        }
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
    all(words, |word| WORDS.labels.cookies.has(word) || WORDS.labels.consents.has(word) || is_widget(word))
}
