//! The state of the page that a test is on, and what the test does next.

use std::collections::BTreeSet;

use super::Judgement;
use super::action::Action;
use super::label::Label;
use super::selector::Role;
use super::sense::{self, Sense};
use super::vocabulary::WORDS;

/// Nothing further on bears on an action, and looking would take time that grows with the square of a test's length.
const HORIZON: usize = 200;

/// The fields that were set since the last page or commit.
#[derive(Default)]
pub struct Form<'t> {
    pub typed: Vec<&'t Label>,
    pub chosen: Vec<&'t Label>,
    /// The steps that set a field, with the doubt that falls on each unless a button turns out to own that field.
    pub pending: Vec<(usize, Judgement)>,
    /// Those that no button can own any more.
    pub abandoned: Vec<(usize, Judgement)>,
    /// A typed text may have held Enter, or been a file's path.
    pub may_be_sent: bool,
    /// The words of the page's address.
    pub page: String,
    /// A control such as "Add user" led to it.
    pub is_for_a_record: bool,
    /// The control that was last clicked or set, which has the focus.
    pub focus: Option<&'t Label>,
    /// The last one that was clicked, other than a choice.
    pub opener: Option<&'t Label>,
}

impl Form<'_> {
    /// A button has sent or dropped the fields, so its verdict is theirs.
    pub fn finish(&mut self) {
        self.pending.clear();
        self.leave();
    }

    pub fn leave(&mut self) {
        self.abandoned.append(&mut self.pending);
        self.typed.clear();
        self.chosen.clear();
        self.may_be_sent = false;
    }

    pub fn go_to(&mut self, page: String) {
        self.leave();
        *self = Self { page, abandoned: std::mem::take(&mut self.abandoned), ..Self::default() };
    }

    pub fn is_filled(&self) -> bool {
        self.typed.iter().chain(&self.chosen).any(|field| !field.is_search())
    }

    /// The last thing done was to set a search, and nothing else is set.
    pub fn is_search(&self) -> bool {
        let last = self.typed.last().into_iter().chain(self.chosen.last());
        !self.is_filled() && last.into_iter().any(|last| self.focus.is_some_and(|it| std::ptr::eq(it, *last)))
    }

    /// The page is one on which records or settings are changed.
    pub fn is_for_editing(&self) -> bool {
        let is_for_a_new_one =
            WORDS.pages.not_for_signing_in.is_in(&self.page) && !self.page.contains("search");
        self.is_for_a_record || is_for_a_new_one || WORDS.pages.preferences.is_in(&self.page)
    }

    pub fn is_for_consent(&self) -> bool {
        matches!(&self.page[..], "cookies" | "help cookies" | "cookie settings" | "cookie preferences")
    }

    /// Where things are edited, "Search keywords" may be a field of the record.
    pub fn takes_for_a_search(&self, field: &Label) -> bool {
        let is_plain = || {
            field.elements.iter().all(|it| it.text.as_ref().is_none_or(|text| WORDS.labels.search.has(text)))
        };
        field.is_search() && (!self.is_for_editing() || is_plain())
    }

    /// The last click opened a list of values for a field.
    pub fn has_opened_a_picker(&self) -> bool {
        self.opener.is_some_and(|it| {
            let is_for_navigation =
                ["user", "account", "profile", "menu", "nav"].iter().any(|word| it.context().contains(word));
            it.sense <= Sense::Blank && WORDS.pages.pickers.is_in(&it.words) && !is_for_navigation
        })
    }

    pub fn has_password(&self) -> bool {
        self.typed.iter().any(|field| WORDS.pages.credentials.is_in(&field.words))
    }

    /// Its fields are a name and a password at most, with no sign that they are being set.
    pub fn has_only_credentials(&self) -> bool {
        let pages = &WORDS.pages;
        let fields: BTreeSet<&str> = self.typed.iter().map(|field| field.words.as_str()).collect();
        let are_credentials =
            fields.iter().all(|it| pages.credentials.is_in(it) || pages.identities.is_in(it));
        !fields.iter().any(|field| pages.new_credentials.is_in(field))
            && (are_credentials || self.has_password() && fields.len() <= 3)
    }

    /// The page's address says so, and nothing else.
    pub fn is_for_signing_in(&self) -> bool {
        let around = WORDS.labels.sign_in.around(&self.page);
        around.is_some_and(|(_, after)| {
            after.is_empty()
                || WORDS.requests.sign_in_keys.starts(after)
                || matches!(after, "php" | "html" | "aspx")
        })
    }

    /// It has only credentials, and the page or the code says that they are for signing in.
    pub fn is_sign_in(&self, control: &Label) -> bool {
        let says_so = |words: &str| WORDS.labels.sign_in.is_in(words);
        let purposes = control.callers.iter().map(|name| sense::of_function(name));
        let purpose =
            purposes.into_iter().find(|it| matches!(it, Sense::SignIn | Sense::Create | Sense::Commit));
        let is_named = purpose == Some(Sense::SignIn) || says_so(&control.around) || self.is_for_signing_in();
        let is_hinted = says_so(&control.context())
            || says_so(&self.page)
            || says_so(&control.owners)
            || self.typed.iter().any(|field| says_so(&field.context()))
            || self.opener.is_some_and(|opener| opener.sense == Sense::SignIn);
        let is_elsewhere = self.is_for_a_record || WORDS.pages.not_for_signing_in.is_in(&self.page);
        let is_other =
            [&self.page, &control.words, &control.around].iter().any(|it| WORDS.controls.sign_up.is_in(it))
                || purpose.map_or(is_elsewhere, |purpose| purpose != Sense::SignIn);
        let sends = matches!(control.sense, Sense::Submit | Sense::Advance) || control.role == Role::Submit;
        let is_shown = if self.has_password() {
            is_named || is_hinted
        } else {
            is_named
                && !WORDS.pages.rows.is_in(&control.around)
                && !control.around.contains("footer")
                && (sends || !self.typed.is_empty())
        };
        is_shown && !is_other && self.has_only_credentials()
    }
}

impl Label {
    /// It is a field of a search or of a filter.
    pub fn is_search(&self) -> bool {
        let is_for_storing =
            ["name", "title", "description", "label"].iter().any(|it| self.words.ends_with(it))
                && !self.words.contains(" by ");
        let is_in_one = WORDS.labels.search.is_in(&self.around) && !self.around.contains("result");
        let by_function =
            || self.callers.iter().take(2).any(|name| sense::of_function(name) == Sense::Search);
        let is_named = || self.elements.iter().all(|it| it.ids.iter().any(|id| id == "q" || id == "search"));
        self.role != Role::Switch
            && (self.sense == Sense::Search && !is_for_storing
                || self.sense <= Sense::Blank && (is_in_one || by_function())
                || self.sense <= Sense::Blank && is_named()
                || self.sense == Sense::Noun
                    && self.role <= Role::Unstated
                    && self.words.ends_with(" search"))
    }
}

/// The steps after the one that is judged.
#[derive(Clone, Copy)]
pub struct Following<'t>(pub &'t [&'t Action]);

impl<'t> Following<'t> {
    pub fn actions(self) -> impl Iterator<Item = &'t Action> {
        self.0.iter().take(HORIZON).copied()
    }

    pub fn next_act(self) -> Option<&'t Action> {
        self.actions().find(|action| action.is_an_act())
    }

    /// What the test does before it next acts.
    fn checks(self) -> impl Iterator<Item = &'t Action> {
        self.actions().take_while(|action| !action.is_an_act())
    }

    fn expects(self, is_it: impl Fn(&str) -> bool) -> bool {
        self.checks().any(|action| matches!(action, Action::Expect(words) if is_it(words)))
    }

    /// It expects such an element to be there. A dialog with a certain text in it may be a notice.
    fn expects_to_see(self, is_it: impl Fn(&str) -> bool) -> bool {
        self.expects(|words| {
            is_it(words) && !words.split(' ').any(|word| matches!(word, "contain" | "contains" | "text"))
        })
    }

    pub fn expects_a_page(self) -> bool {
        self.checks().any(|it| matches!(it, Action::Arrive(_)))
            || self.expects(|words| words.contains("heading"))
    }

    pub fn turns_a_page(self) -> bool {
        self.checks()
            .any(|it| matches!(it, Action::Arrive(address) if address.split(' ').any(|word| word == "page")))
    }

    /// The test expects words that only a change calls for.
    pub fn confirms_a_change(self) -> bool {
        let is_reported = |words: &str| {
            WORDS.pages.states.around(words).is_some_and(|(before, _)| {
                before.ends_with("was")
                    || before.ends_with("status")
                    || before.ends_with("were")
                    || ["alert", "toast"].iter().any(|it| words.contains(it))
            })
        };
        self.expects(|words| WORDS.pages.success.is_in(words) || is_reported(words))
    }

    /// The same, or a state that it may have led to.
    pub fn announces_success(self) -> bool {
        self.confirms_a_change() || self.expects(|words| WORDS.pages.states.is_in(words))
    }

    pub fn opens_form(self) -> bool {
        let next = self.next_act();
        matches!(next, Some(Action::Set(set)) if !set.field.is_search())
            || matches!(next, Some(Action::Click(label)) if label.sense == Sense::Cancel)
            || self.expects_to_see(|words| WORDS.pages.forms.is_in(words) || WORDS.pages.fields.is_in(words))
    }

    /// What comes next is only there once a list or a dialog has opened.
    pub fn opens_a_list(self) -> bool {
        let is_an_entry = |label: &Label| {
            label.elements.iter().all(|it| it.role == Role::Item || it.ids.iter().any(|id| id == "option"))
        };
        let is_a_list = |word: &str| matches!(word, "menu" | "menuitem" | "listbox" | "dialog" | "modal");
        let next = self.next_act();
        matches!(next, Some(Action::Click(label)) if is_an_entry(label))
            || matches!(next, Some(Action::Set(set)) if is_an_entry(&set.field))
            || self.expects_to_see(|words| words.split(' ').any(is_a_list) && !words.contains("alert"))
    }

    /// The test expects an address, a title or a heading that has all these words.
    pub fn arrives_at(self, words: &str) -> bool {
        let is_in = |address: &str, word: &str| {
            address.split(' ').any(|it| it.trim_end_matches('s') == word.trim_end_matches('s'))
        };
        let telling = || words.split(' ').filter(|word| !WORDS.labels.qualifiers.has(word) && word.len() > 2);
        telling().next().is_some()
            && self.checks().any(|it| match it {
                Action::Expect(found) if !found.split(' ').any(|it| matches!(it, "heading" | "h")) => false,
                Action::Arrive(found) | Action::Expect(found) => {
                    let is_done =
                        found.split(' ').any(|it| matches!(it, "complete" | "done" | "confirmation"));
                    telling().all(|word| is_in(found, word)) && !is_done && !WORDS.pages.success.is_in(found)
                }
                _ => false,
            })
    }
}
