//! What a control's words say that it does.

use redress_core::words;

use super::label::{Label, Role};
use super::vocabulary::WORDS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControlKind {
    SignIn,
    Commit,
    /// It commits a filled form, and else may only open one.
    Create,
    Submit,
    Agree,
    Advance,
    Search,
    Open,
    /// It leaves a form or dialog, or shows something of it.
    Dismiss,
    Passive,
    /// A verb that is in no other table.
    Act,
}

/// On a button, a first word is a verb and a noun says nothing. Elsewhere "Order history" names a place.
pub fn of(words: &str, is_button: bool) -> Option<ControlKind> {
    let table = &WORDS.controls;
    let (first, last, count) = (words::first(words), words::last(words), words.split(' ').count());
    let is_container = table.containers.has(last);
    let names_place = count > 1 && !is_button && (table.places.has(last) || is_container);
    let commits = table.commit.is_in(words);
    let ends = words.split(' ').any(|word| matches!(word, "cancel" | "close"));
    let is_surface =
        |word: &str| table.surfaces.is_in(word) || table.dismiss.is_in(word) || table.passive.is_in(word);
    let acts_first =
        table.commit.starts(words) || table.create.starts(words) || table.commit_first.has(first);
    Some(match first {
        "" => return None,
        _ if is_about_cookies(words) => ControlKind::Dismiss,
        _ if table.sign_up.is_in(words) && !names_place => ControlKind::Create,
        _ if table.sign_in.is_in(words) && !commits => ControlKind::SignIn,
        _ if table.search.is_in(words) && !table.keeps.is_in(words) => ControlKind::Search,
        "view" | "show" | "hide" | "see" | "download" | "back" | "no" | "how" | "learn" | "read"
        | "preview" => ControlKind::Dismiss,
        // "Cancel order" is not "Cancel".
        _ if ends
            && !table.surfaces.is_in(words)
            && (table.records.is_in(words) || words.starts_with("yes")) =>
        {
            ControlKind::Commit
        }
        "cancel" | "close" if !words.split(' ').all(is_surface) => ControlKind::Commit,
        _ if table.dismiss.is_in(words)
            && (last == "cancel" || !commits && !acts_first && !table.submit.is_in(words)) =>
        {
            ControlKind::Dismiss
        }
        _ if commits && (!names_place || table.commit.starts(words)) => ControlKind::Commit,
        _ if table.reactions.is_in(words) && !table.places.has(last) => ControlKind::Commit,
        _ if table.submit.is_in(words) && (!names_place || table.submit.starts(words)) => ControlKind::Submit,
        _ if table.commit_first.has(first) && !names_place => ControlKind::Commit,
        _ if table.create.is_in(words) && (!names_place || table.create.starts(words)) => ControlKind::Create,
        _ if table.agree.has(first) => ControlKind::Agree,
        // "Clear filters" and "Copy link" are harmless. "Clear cart" and "Copy project" are not.
        _ if table.verbs.has(first) && !words.split(' ').skip(1).all(is_surface) => ControlKind::Act,
        _ if table.open.is_in(words) => ControlKind::Open,
        _ if table.advance.is_in(words) && !table.passive.is_in(words) => ControlKind::Advance,
        _ if table.passive.starts(words) || table.passive.is_in(last) || is_container && !is_button => {
            ControlKind::Passive
        }
        _ if is_verb(first) => ControlKind::Act,
        _ => return None,
    })
}

pub fn is_about_cookies(words: &str) -> bool {
    let table = &WORDS.controls;
    table.local.is_in(words) && (table.consents.is_in(words) || !words.contains(' '))
        || words == "accept all"
        || words == "reject all"
}

fn is_verb(word: &str) -> bool {
    let table = &WORDS.controls;
    let is_again = word
        .strip_prefix("re")
        .or(word.strip_prefix("un"))
        .is_some_and(|verb| table.commit.is_in(verb) || table.commit_first.has(verb));
    is_again
        || table.verbs.has(word)
        || word.len() > 5 && table.verb_endings.0.iter().any(|ending| word.ends_with(&**ending))
}

/// A function's name may list several steps, as `findAndEdit` does.
fn of_function(name: &str) -> Option<ControlKind> {
    let table = &WORDS.controls;
    match words::first(name) {
        "open" | "go" | "goto" | "navigate" | "visit" | "expand" | "verify" | "assert" => {
            Some(ControlKind::Passive)
        }
        // The wrapper of a driver's own look-up.
        "find" if !name.contains(' ') || name.contains("element") => None,
        _ if table.search.is_in(name)
            && name.split(' ').any(|word| table.open.is_in(word) || table.create.is_in(word)) =>
        {
            Some(ControlKind::Act)
        }
        _ => of(name, true),
    }
}

impl Label {
    /// Its own words count most, but any of its names may show that it commits.
    pub fn sense(&self) -> Option<ControlKind> {
        let is_button = matches!(self.role, Role::Button | Role::Submit);
        let own = of(&self.own, is_button)
            .filter(|sense| !(self.is_borrowed && is_button && *sense == ControlKind::Passive));
        let (named, by_caller) = (of(&self.names, is_button), self.function());
        let is_worded = !self.is_borrowed && !self.own.is_empty() && self.is_visible;
        let commits = |sense: &ControlKind| matches!(sense, ControlKind::Commit | ControlKind::Submit);
        match (own, named) {
            _ if self.role == Role::Passive => own,
            (Some(ControlKind::Passive), _) if !is_worded => {
                named.filter(commits).or(by_caller.filter(commits)).or(own)
            }
            (
                None | Some(ControlKind::Submit | ControlKind::Agree | ControlKind::Advance),
                Some(ControlKind::SignIn | ControlKind::Search | ControlKind::Commit),
            ) => named,
            (None, None) if is_worded => by_caller.filter(|sense| {
                *sense == ControlKind::Commit && self.role != Role::Link
                    || is_button && *sense != ControlKind::SignIn
            }),
            (None, None) => by_caller.filter(|sense| *sense != ControlKind::SignIn),
            _ => own.or(named),
        }
    }

    /// That of the function which makes the action.
    pub fn function(&self) -> Option<ControlKind> {
        self.callers.first().and_then(|name| of_function(name))
    }

    pub fn is_search(&self) -> bool {
        let table = &WORDS.controls;
        let words = [&self.own[..], &self.names, &self.around].join(" ");
        let by_function = || {
            self.callers.iter().take(2).find_map(|name| {
                of_function(name).filter(|it| *it != ControlKind::Act || name.contains(" and "))
            }) == Some(ControlKind::Search)
        };
        table.search.is_in(&words) || self.own == "q" || by_function()
    }

    pub fn context(&self) -> String {
        [&self.own, &self.names, &self.around]
            .into_iter()
            .chain(&self.callers)
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(" ")
    }
}
