//! What is known of the element that an action is aimed at.

use redress_core::{pattern, words};

use super::vocabulary::WORDS;
use crate::trace::heap::{Heap, Shape};
use crate::trace::value::{CallSite, Foreign, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// A selector that does not say.
    #[default]
    Unstated,
    /// Found by a text that a person sees.
    Text,
    Link,
    Button,
    /// A form's submit button.
    Submit,
    /// An item of a menu, which may lead somewhere or act.
    Item,
    Tick,
    Switch,
    /// A tab, a heading, a field or the like. Clicking it commits nothing.
    Passive,
}

#[derive(Clone, Debug, Default)]
pub struct Label {
    pub role: Role,
    /// Its own words are a text that a person sees.
    pub is_visible: bool,
    /// It has no words of its own, and has taken those of what holds it.
    pub is_borrowed: bool,
    /// It is a combobox.
    pub has_suggestions: bool,
    /// As the code has it.
    pub shown: String,
    /// The words of its own text or selector.
    pub own: String,
    /// Those of the variable or field that holds it.
    pub names: String,
    /// Those of the elements around it.
    pub around: String,
    /// Those of each function that leads to the action, innermost first.
    pub callers: Vec<String>,
}

/// Locators nest through their arguments only so far.
const MAX_NESTING: usize = 6;

impl Label {
    /// `targets` are the action's own arguments that name the element.
    pub fn of<'a>(
        heap: &Heap<'a>,
        call: &'a Foreign<'a>,
        targets: &[Value<'a>],
        site: &'a CallSite<'a>,
    ) -> Self {
        let mut label = Self::default();
        label.read_link(heap, call.name, targets, 0);
        label.read_chain(heap, call.parent, 0);
        // A wrapper's own `click` passes the element's name on.
        let is_same_action = |outer: &&CallSite<'a>| {
            outer.name.contains(call.name) && outer.name.len() <= call.name.len() + 16
        };
        for site in [site].into_iter().chain(site.chain().skip(1).take_while(is_same_action)) {
            if !WORDS.browser.by_text.has(site.receiver)
                && !site.receiver.to_ascii_lowercase().ends_with("page")
                && call.chain().all(|link| link.name != site.receiver)
            {
                words::add(&mut label.names, site.receiver);
            }
        }
        label.callers = site
            .chain()
            .skip(1)
            .take(4)
            .map(|site| without_noise(&words::split(site.name)))
            .filter(|it| !it.is_empty())
            .collect();
        if matches!(label.role, Role::Unstated | Role::Text) {
            label.role = role_named(words::last(&label.names)).unwrap_or(label.role);
        }
        label.names = without_noise(&label.names);
        label
    }

    pub fn all_words(&self) -> String {
        [&self.own[..], &self.names].join(" ")
    }

    fn read_chain<'a>(&mut self, heap: &Heap<'a>, last: Option<&'a Foreign<'a>>, depth: usize) {
        let browser = &WORDS.browser;
        for link in last.iter().flat_map(|last| last.chain()).take(12) {
            if self.names.is_empty() && self.own.is_empty() {
                words::add(&mut self.names, link.alias);
            }
            let acts = [&browser.click, &browser.fill, &browser.press, &browser.choose, &browser.tick]
                .iter()
                .any(|it| it.has(link.name));
            if !acts && !browser.unlocating.has(link.name) && !matches!(link.name, "visit" | "goto") {
                self.read_link(heap, link.name, link.values(), depth);
            }
        }
    }

    fn read_link<'a>(&mut self, heap: &Heap<'a>, method: &str, values: &[Value<'a>], depth: usize) {
        let is_first = self.own.is_empty();
        let mut is_text = WORDS.browser.by_text.has(method) || method.ends_with("Text");
        let mut values = values;
        let role = values.first().and_then(|first| first.text()).filter(|_| is_first).unwrap_or_default();
        self.has_suggestions |= role.contains("combobox");
        if role == "searchbox" || role == "search" && method.ends_with("ole") {
            words::add(&mut self.around, "search");
        }
        let stated = match method {
            _ if method.ends_with("Role") || method == "get_by_role" => values
                .split_off_first()
                .and_then(|role| role.text())
                .map(|role| role_named(role).unwrap_or(Role::Passive)),
            "click_link"
            | "find_link"
            | "find_element_by_link_text"
            | "find_element_by_partial_link_text" => Some(Role::Link),
            "click_button" | "find_button" => Some(Role::Button),
            "getByPlaceholder" | "get_by_placeholder" | "find_field" => Some(Role::Passive),
            "contains" if values.get(1).is_some_and(|text| text.text().is_some()) => {
                let selector = values.split_off_first().and_then(|it| it.text());
                selector.and_then(|selector| role_in_selector(last_compound(selector).1))
            }
            _ => None,
        };
        self.take_role(stated);
        for value in values.iter().flat_map(Value::alternatives).filter(|_| depth < MAX_NESTING) {
            match *value {
                Value::Text(text) if matches!(text.text, "css" | "xpath" | "id" | "css selector") => {}
                Value::Text(text) => self.read_text(text.text, text.name, is_text || text.is_regex, is_first),
                Value::Foreign(strategy)
                    if strategy.name.ends_with("LINK_TEXT") || strategy.name.ends_with("inkText") =>
                {
                    self.take_role(Some(Role::Link));
                    is_text = true;
                    self.read_link(heap, "getByText", strategy.values(), depth + 1);
                }
                Value::Foreign(other)
                    if other.kind == crate::trace::apis::Api::Browser
                        || other.kind == crate::trace::apis::Api::Cypress =>
                {
                    self.read_chain(heap, Some(other), depth + 1)
                }
                Value::Foreign(data) => {
                    let key = data.argument(0).literal().unwrap_or(if data.alias.is_empty() {
                        data.name
                    } else {
                        data.alias
                    });
                    self.read_text(key, "", is_text, is_first);
                }
                Value::Object(id) if heap[id].shape == Shape::List => {
                    self.read_link(heap, method, &heap[id].items, depth + 1)
                }
                Value::Object(id) => {
                    for (key, value) in heap[id].fields() {
                        match *key {
                            "name" | "hasText" | "has_text" | "text" | "exact_text" | "label" | "from"
                            | "value" => self.read_link(heap, "getByText", &[*value], depth + 1),
                            "has" | "id" | "class" | "css" | "xpath" | "selector" => {
                                self.read_link(heap, "", &[*value], depth + 1)
                            }
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// The innermost statement of a role stands, and any is better than none.
    fn take_role(&mut self, role: Option<Role>) {
        let is_open = self.role == Role::Unstated && self.own.is_empty()
            || self.role == Role::Text && self.around.is_empty() && role != Some(Role::Passive);
        if let Some(role) = role.filter(|_| is_open) {
            self.role = role;
        }
    }

    fn read_text(&mut self, text: &str, name: &str, is_visible: bool, is_own: bool) {
        let text = &text[..text.floor_char_boundary(300)];
        let (is_visible, text) = text.strip_prefix("text=").map_or((is_visible, text), |text| (true, text));
        let (outer, inner) = if is_visible { ("", text) } else { last_compound(text) };
        let words = if is_visible { words::split(text) } else { without_noise(&words::split(inner)) };
        if is_visible && is_own {
            self.take_role(Some(Role::Text));
        } else if !is_visible {
            self.take_role(role_in_selector(inner));
        }
        if !is_own {
            return words::add(&mut self.around, text);
        }
        if self.shown.is_empty() || self.own.is_empty() {
            text.clone_into(&mut self.shown);
        }
        if self.names.is_empty() && !matches!(name, "name" | "text" | "label" | "hasText" | "selector") {
            words::add(&mut self.names, name);
        }
        self.is_borrowed |=
            self.own.is_empty() && !is_visible && words.is_empty() && self.role != Role::Unstated;
        self.is_visible |= is_visible && !words.is_empty();
        words::add(&mut self.own, &words);
        match words.is_empty() && !outer.is_empty() {
            true => self.read_text(outer, "", false, true),
            false => words::add(&mut self.around, outer),
        }
    }
}

fn without_noise(words: &str) -> String {
    words.split(' ').filter(|word| !WORDS.browser.noise.has(word)).collect::<Vec<_>>().join(" ")
}

/// A selector's outer part, and that for the element itself.
fn last_compound(selector: &str) -> (&str, &str) {
    let (mut depth, mut start, selector) = (0_i32, 0, selector.trim().trim_end_matches(['>', '/', ' ']));
    for (position, character) in selector.char_indices() {
        match character {
            '[' | '(' | '‹' => depth += 1,
            ']' | ')' | '›' => depth -= 1,
            ' ' | '>' | '/' if depth == 0 => start = position + 1,
            _ => {}
        }
    }
    (selector[..start].trim_end_matches(['>', '/', ' ']), &selector[start..])
}

fn role_in_selector(compound: &str) -> Option<Role> {
    let tag = compound.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next().unwrap_or_default();
    let type_or_role = pattern!(r#"\b(?:type|role) *= *["']?(\w+)"#);
    let stated = compound.contains('=').then(|| type_or_role.captures(compound)).flatten();
    let words = words::split(compound);
    let is_styled = |names: &[&str]| words.split(' ').any(|word| names.contains(&word));
    match (stated.as_ref().map(|found| &found[1]), tag) {
        _ if compound.contains("commit") && tag == "input" => Some(Role::Submit),
        (Some("submit"), _) => Some(Role::Submit),
        (Some(stated), _) => Some(role_named(stated).unwrap_or(Role::Passive)),
        (_, "a") => Some(Role::Link),
        _ if compound.contains("href") => Some(Role::Link),
        _ if is_styled(&["button", "btn"]) => Some(Role::Button),
        (
            _,
            "select" | "textarea" | "option" | "label" | "summary" | "body" | "th" | "h1" | "h2" | "h3"
            | "h4",
        ) => Some(Role::Passive),
        _ => role_named(words::last(&words)),
    }
}

fn role_named(word: &str) -> Option<Role> {
    Some(match word {
        "link" | "links" => Role::Link,
        "button" | "btn" | "buttons" => Role::Button,
        "menuitem" => Role::Item,
        "img" | "cell" | "gridcell" | "listitem" => Role::Text,
        "checkbox" => Role::Tick,
        "switch" => Role::Switch,
        "tab" | "input" | "field" | "dropdown" | "option" | "radio" => Role::Passive,
        _ => return None,
    })
}
