//! The locators that could name an element, best first.

use redress_core::locator::{Part, Words};
use redress_core::pattern;

use crate::css::{self, Hook};
use crate::element::{Element, Id};
use crate::page::Page;

const MAX_NAME: usize = 60;
const MAX_RENAMINGS: usize = 64;

/// An element before and after, and the part that no longer finds it.
pub struct Match<'p> {
    pub old: &'p Page,
    pub new: &'p Page,
    pub was: Id,
    pub is: Id,
    pub dead: &'p Part,
    pub test_id: &'p str,
    /// Its words are the application's own, and not what the test typed or is about to check.
    pub has_steady_words: bool,
}

impl Match<'_> {
    /// Not all of them select it alone. The caller checks that.
    pub fn options(&self) -> Vec<Vec<Part>> {
        let element = &self.new[self.is];
        let test_id = element.attribute(self.test_id).filter(|id| !css::looks_generated(id));
        let test_id = test_id
            .map(|id| Part::TestId { attribute: self.test_id.to_owned(), id: Words::Exact(id.to_owned()) });
        let worded = self.by_words(element);
        // A test that chose to go by words keeps doing so.
        let same_kind = worded.iter().filter(|part| part.method() == self.dead.method()).cloned();
        let bare_role = matches!(self.dead, Part::Role { name: None, .. }) && !element.role.is_empty();
        let bare_role =
            bare_role.then(|| Part::Role { role: element.role.clone(), name: None, states: String::new() });
        let plain: Vec<Part> = same_kind.chain(test_id).chain(worded.clone()).chain(bare_role).collect();
        let own = own_selectors(element);
        let anchors: Vec<String> =
            self.new.path(self.is).skip(1).take(8).filter_map(|id| self.anchor(&self.new[id])).collect();
        let scoped = anchors
            .iter()
            .flat_map(|anchor| plain.iter().map(|part| vec![Part::Css(anchor.clone()), part.clone()]));
        let scoped_css =
            anchors.iter().flat_map(|anchor| own.iter().map(move |own| format!("{anchor} {own}")));
        let css = |all: Vec<String>| all.into_iter().map(|css| vec![Part::Css(css)]);
        let unscoped = plain.iter().map(|part| vec![part.clone()]).chain(css(self.renamings()));
        let options = unscoped.chain(scoped).chain(css(own.clone())).chain(css(scoped_css.collect()));
        let entry = self.way_into_frame();
        options.map(|option| [entry.clone(), option].concat()).collect()
    }

    fn by_words(&self, element: &Element) -> Vec<Part> {
        let spellings = |text: &str| {
            let kept = self.dead.wording().filter(|old| old.matcher().is_some_and(|matches| matches(text)));
            // A count in a label changes with the data.
            let steady = pattern!(r"\s*[(:]?\s*\W?\d[\d.,]*\)?$").replace(text, "");
            let is_usable = self.has_steady_words
                && !steady.is_empty()
                && steady.len() <= MAX_NAME
                && !steady.contains(|c: char| c.is_ascii_digit());
            let loose =
                self.dead.wording().map_or(Words::Loose(steady.to_string()), |old| old.reworded(&steady));
            let exact = (is_usable || kept.is_some_and(|old| old.as_str() == text))
                .then(|| Words::Exact(text.to_owned()));
            kept.cloned()
                .into_iter()
                .chain(is_usable.then_some(loose))
                .chain(exact)
                .filter(|_| !text.is_empty())
                .collect::<Vec<_>>()
        };
        let heading_level = pattern!(r"\[level=\d\]");
        let states = match self.dead {
            Part::Role { states, .. } => heading_level.replace(states, "").into_owned(),
            _ => String::new(),
        };
        let role = spellings(&element.name).into_iter().filter(|_| !element.role.is_empty());
        let role = role.map(|name| Part::Role {
            role: element.role.clone(),
            name: Some(name),
            states: states.clone(),
        });
        let attribute = |name: &'static str| {
            let words = spellings(element.attribute(name).unwrap_or_default());
            words.into_iter().map(move |words| Part::Attribute(name.to_owned(), words))
        };
        role.chain(spellings(&element.label).into_iter().map(Part::Label))
            .chain(attribute("placeholder"))
            .chain(spellings(&element.text).into_iter().map(Part::Text))
            .chain(attribute("alt"))
            .chain(attribute("title"))
            .collect()
    }

    /// What the dead part asks for, which the element or its ancestors had and have no more.
    pub fn lost_hooks(&self) -> Vec<Hook> {
        let asked = match self.dead {
            Part::Css(text) => css::hooks_in(text),
            Part::TestId { attribute, id } => vec![Hook::new(attribute, id.as_str())],
            _ => Vec::new(),
        };
        let is_lost = |hook: &Hook| match self.old.path(self.was).position(|id| hook.is_on(&self.old[id])) {
            Some(0) => !hook.is_on(&self.new[self.is]),
            Some(_) => !self.new.path(self.is).skip(1).any(|id| hook.is_on(&self.new[id])),
            None => false,
        };
        asked.into_iter().filter(is_lost).collect()
    }

    /// New hooks of the same kind that could stand for a lost one, the nearest to its place first.
    pub fn successors(&self, lost: &Hook) -> Vec<Hook> {
        let Some((height, holder)) =
            self.old.path(self.was).enumerate().find(|(_, id)| lost.is_on(&self.old[*id]))
        else {
            return Vec::new();
        };
        let mut places: Vec<(usize, Id)> =
            self.new.path(self.is).enumerate().filter(|(up, _)| (*up == 0) == (height == 0)).collect();
        places.sort_by_key(|(up, _)| up.abs_diff(height));
        let hooks = places.into_iter().take(3).flat_map(|(_, id)| css::hooks_on(&self.new[id]));
        let is_new = |hook: &Hook| !hook.is_on(&self.old[holder]) && !css::looks_generated(&hook.value);
        hooks.filter(|hook| hook.attribute == lost.attribute && is_new(hook)).collect()
    }

    /// The old selector with its lost hooks renamed, and then also without its claims about direct children.
    pub fn renamings(&self) -> Vec<String> {
        let Part::Css(old) = self.dead else { return Vec::new() };
        let mut renamed = vec![old.clone()];
        for lost in self.lost_hooks() {
            let successors = self.successors(&lost);
            let each = renamed.iter().flat_map(|css| successors.iter().map(|hook| lost.replace(css, hook)));
            renamed = each.take(MAX_RENAMINGS).collect();
        }
        let child_combinator = pattern!(r"\s*>\s*");
        let relaxed: Vec<String> =
            renamed.iter().map(|css| child_combinator.replace_all(css, " ").into_owned()).collect();
        // `div#main` says no more than `#main`, and breaks sooner.
        let untagged = pattern!(r"(^|[\s>])[a-z]\w*([#.])").replace_all(old, "$1$2").into_owned();
        [vec![untagged], renamed, relaxed].concat()
    }

    fn anchor(&self, element: &Element) -> Option<String> {
        let named = [self.test_id, "id", "name", "title"].into_iter().find_map(|name| {
            element
                .attribute(name)
                .filter(|value| !css::looks_generated(value))
                .map(|value| Hook::new(name, value).spelt)
        });
        let is_landmark = ["nav", "main", "header", "footer", "aside", "form", "dialog", "table", "iframe"]
            .contains(&element.tag.as_str());
        let class = || {
            element
                .classes()
                .find(|class| is_steady_class(class))
                .map(|class| Hook::new("class", class).spelt)
        };
        named.or_else(|| is_landmark.then(|| element.tag.clone())).or_else(class)
    }

    /// For an element that has moved from the page into a frame.
    fn way_into_frame(&self) -> Vec<Part> {
        let frame = self.new[self.is].frame.filter(|_| self.old[self.was].frame.is_none());
        frame
            .and_then(|frame| self.anchor(&self.new[frame]))
            .map_or(Vec::new(), |css| vec![Part::Css(css), Part::EnterFrame])
    }
}

/// Whether a class or other hook says how the element is doing, and not which it is.
pub fn names_a_state(hook: &str) -> bool {
    pattern!(concat!(
        r"(?i)(^|[\W_])(is|has|active|selected|current|checked|completed?|done|open|closed|expanded",
        r"|collapsed|editing|(en|dis)abled|(in)?valid|errors?|success|failed|warning|danger|pending",
        r"|loaded|loading|ready|shown?|visible|hidden|paid|unread|on|off|true|false|state|status)($",
        r"|[\W_])"
    ))
    .is_match(hook)
}

fn is_steady_class(class: &str) -> bool {
    let layout_or_state =
        pattern!(r"\d|:|^(flex|grid|block|row|col|clearfix|container|active|selected|open)$");
    !css::looks_generated(class) && !layout_or_state.is_match(class)
}

fn own_selectors(element: &Element) -> Vec<String> {
    let attribute = |name: &str| {
        element
            .attribute(name)
            .filter(|it| !it.is_empty() && !css::looks_generated(it))
            .map(|it| Hook::new(name, it))
    };
    let classes =
        element.classes().filter(|class| is_steady_class(class)).map(|class| Hook::new("class", class));
    let others =
        ["name", "href", "for"].into_iter().filter_map(attribute).chain(classes).chain(attribute("type"));
    let tagged = others.map(|hook| format!("{}{}", element.tag, hook.spelt));
    attribute("id").map(|id| id.spelt).into_iter().chain(tagged).chain([element.tag.clone()]).collect()
}
