//! What is known of the element that an action is aimed at, from its locator and the names that lead to it.

use redress_core::text::{clip, one_line};
use redress_core::{paths, words};

use super::selector::{self, Element, Role, without_noise};
use super::sense::{self, Sense};
use super::vocabulary::{METHODS, WORDS};
use crate::trace::apis::Api;
use crate::trace::heap::{Heap, Shape};
use crate::trace::value::{CallSite, Foreign, Value};

/// Locators nest through their arguments only so far.
const MAX_NESTING: usize = 6;
/// A locator that may stand for more elements than this says nothing.
const MAX_ELEMENTS: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Label {
    /// The most doubtful that it may have.
    pub role: Role,
    pub sense: Sense,
    /// Each that it may be.
    pub elements: Vec<Element>,
    /// As the code has it.
    pub shown: String,
    /// The words of the variable or field that holds it.
    pub name: String,
    /// All its own words, and its name.
    pub words: String,
    /// Those of the elements around it.
    pub around: String,
    /// Those of each function that leads to the action, innermost first.
    pub callers: Vec<String>,
    /// Those of the objects and the file that these functions belong to.
    pub owners: String,
    /// Tells one call of the innermost of them from another.
    pub call: usize,
    /// Tells the page that it is on from others.
    pub page: Page,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Page {
    /// The one that the runner provides.
    #[default]
    Usual,
    /// By the address of the call that opened it.
    Opened(usize),
}

impl Page {
    pub fn of<'a>(call: &'a Foreign<'a>) -> Self {
        let opens = |link: &&Foreign<'a>| {
            matches!(
                link.name,
                "newPage"
                    | "new_page"
                    | "newContext"
                    | "new_context"
                    | "waitForEvent"
                    | "wait_for_event"
                    | "pages"
                    | "expect_popup"
                    | "expect_page"
                    | "on"
                    | "once"
            )
        };
        call.chain().find(opens).map_or(Self::Usual, |link| Self::Opened(std::ptr::from_ref(link).addr()))
    }
}

/// Gathers the elements that a chain of calls locates.
struct Reader<'h, 'a> {
    heap: &'h Heap<'a>,
    shown: &'a str,
    name: &'a str,
}

impl Label {
    /// `targets` are the action's own arguments that name the element.
    pub fn of<'a>(
        heap: &Heap<'a>,
        call: &'a Foreign<'a>,
        targets: &[Value<'a>],
        site: &'a CallSite<'a>,
    ) -> Self {
        let mut reader = Reader { heap, shown: "", name: "" };
        let own = reader.link(call.name, targets, 0);
        let elements = reader.chain(own, call.parent, 0).unwrap_or_else(|| vec![Element::default()]);
        // A wrapper's own `click` passes the element's name on.
        let is_wrapper = |outer: &&CallSite<'a>| {
            let name = without_noise(&words::split(outer.name));
            outer.name.to_lowercase().contains(call.name)
                && name.split(' ').all(|word| word.is_empty() || WORDS.labels.wrappers.has(word))
        };
        let wrappers = site.chain().skip(1).take_while(is_wrapper).count();
        let is_its_name = |name: &&str| {
            !METHODS.browser.by_text.has(name)
                && !name.to_ascii_lowercase().ends_with("page")
                && call.chain().all(|link| link.name != *name)
        };
        let name =
            Some(reader.name).filter(|name| !name.is_empty()).or(Some(site.receiver).filter(is_its_name));
        let callers =
            || site.chain().skip(1 + wrappers).filter(|site| !matches!(site.name, "" | "step")).take(4);
        let mut label = Self {
            shown: reader.shown.to_owned(),
            name: without_noise(&words::split(name.unwrap_or_default())),
            callers: callers().map(|site| without_noise(&words::split(site.name))).collect(),
            call: callers().next().map_or(0, |site| std::ptr::from_ref(site).addr()),
            page: Page::of(call),
            ..Self::default()
        };
        callers().for_each(|site| words::add(&mut label.owners, site.receiver));
        words::add(&mut label.owners, paths::file_name(site.place.source.path));
        for element in &elements {
            element.text.iter().chain(&element.ids).for_each(|it| words::add(&mut label.words, it));
            words::add(&mut label.around, &element.around);
        }
        words::add(&mut label.words, &label.name);
        label.elements = elements;
        (label.role, label.sense) = sense::of_label(&label);
        // A bare `input` is known by what holds it.
        if label.words.is_empty() {
            label.words.clone_from(&label.around);
        }
        label
    }

    pub fn of_nothing() -> Self {
        Self { elements: vec![Element::default()], ..Self::default() }
    }

    /// What a person would call it.
    pub fn subject(&self) -> String {
        let names = [&self.shown, &self.name].into_iter().chain(self.callers.first());
        names
            .map(|text| clip(&one_line(text), 60).to_string())
            .find(|text| !text.is_empty())
            .unwrap_or_default()
    }

    /// The action names no element, and so goes to the one that has the focus.
    pub fn is_missing(&self) -> bool {
        self.role == Role::Unstated && self.around.is_empty() && matches!(&self.words[..], "" | "focused")
    }

    pub fn context(&self) -> String {
        let all = [&self.words, &self.around].into_iter().chain(&self.callers);
        all.map(String::as_str).filter(|words| !words.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

/// `None` where nothing is located.
type Located = Option<Vec<Element>>;

fn combine(inner: Located, outer: Located, how: impl Fn(Element, &Element) -> Element) -> Located {
    let (Some(inner), Some(outer)) = (&inner, &outer) else { return inner.or(outer) };
    if inner.len() * outer.len() > MAX_ELEMENTS {
        return Some(vec![Element::default()]);
    }
    Some(inner.iter().flat_map(|one| outer.iter().map(|other| how(one.clone(), other))).collect())
}

impl<'a> Reader<'_, 'a> {
    /// Goes outwards from what has been `found`.
    fn chain(&mut self, mut found: Located, last: Option<&'a Foreign<'a>>, depth: usize) -> Located {
        let browser = &METHODS.browser;
        let acting = [&browser.click, &browser.fill, &browser.press, &browser.choose, &browser.tick];
        let mut narrows = false;
        for (position, link) in last.iter().flat_map(|last| last.chain()).take(12).enumerate() {
            if self.name.is_empty() && (found.is_none() || narrows) {
                self.name = link.alias;
            }
            if matches!(link.name, "visit" | "goto") {
                break;
            } else if acting.iter().any(|it| it.has(link.name)) || browser.unlocating.has(link.name) {
                continue;
            }
            let mut outer = self.link(link.name, link.values(), depth);
            if link.name == "or" {
                let others = self.chain(None, link.parent, depth + 1 + position).unwrap_or_default();
                let either = outer.into_iter().flatten().chain(others).take(MAX_ELEMENTS).collect();
                return combine(found, Some(either), if narrows { Element::and } else { Element::within });
            } else if browser.moves.has(link.name) {
                let moved = outer.get_or_insert_with(|| vec![Element::default()]);
                moved.iter_mut().for_each(|element| element.is_beside = true);
            }
            if outer.is_some() {
                let is_own = found.is_none() || narrows;
                found = combine(found, outer, if narrows { Element::and } else { Element::within });
                narrows = is_own && link.name == "filter";
            }
            // Cypress starts anew at each `get`.
            if link.name == "get" && link.kind == Api::Cypress {
                break;
            }
        }
        found
    }

    /// What the arguments of one call say.
    fn link(&mut self, method: &str, mut values: &[Value<'a>], depth: usize) -> Located {
        let mut is_text = METHODS.browser.by_text.has(method) || method.ends_with("Text");
        let role = |role| Some(vec![Element::with_role(role)]);
        let mut found = match method {
            _ if depth > MAX_NESTING => return Some(vec![Element::default()]),
            _ if method.ends_with("Role") || method == "get_by_role" => {
                let roles = values.split_off_first()?.alternatives().iter();
                Some(roles.map(|role| Element::with_role(role.text().unwrap_or_default())).collect())
            }
            "click_link" | "find_link" | "linkText" | "partialLinkText" => role("link"),
            _ if method.ends_with("link_text") => role("link"),
            "click_button" | "find_button" => role("button"),
            _ if method.contains("laceholder") || method == "find_field" => role("textbox"),
            "contains" if values.get(1).is_some_and(|text| text.id().is_none()) => {
                self.link("", std::slice::from_ref(values.split_off_first()?), depth + 1)
            }
            _ => None,
        };
        let mut is_id = method.ends_with("TestId") || method.ends_with("_id") || method == "id";
        for value in values {
            let strategy = value.foreign().filter(|it| it.owner() == "By" && it.arguments.is_none());
            match strategy.map(|it| it.name).or(value.text().filter(|_| values.len() > 1)) {
                Some(by) if by.to_lowercase().replace('_', " ").ends_with("link text") => {
                    (found, is_text) = (role("link"), true)
                }
                Some("ID" | "NAME" | "CLASS_NAME" | "id" | "class name") => is_id = true,
                Some("css" | "xpath" | "css selector" | "CSS_SELECTOR" | "XPATH" | "TAG_NAME") => {}
                _ => {
                    let each = value.alternatives().iter();
                    let each: Vec<Located> =
                        each.map(|one| self.value(*one, is_text, is_id, depth)).collect();
                    // If one of them is not known, neither is the element.
                    let any = each.iter().any(Option::is_some).then(|| {
                        each.into_iter()
                            .flat_map(|it| it.unwrap_or_else(|| vec![Element::default()]))
                            .collect()
                    });
                    found = combine(any, found, Element::and);
                }
            }
        }
        found
    }

    fn value(&mut self, value: Value<'a>, is_text: bool, is_id: bool, depth: usize) -> Located {
        let heap = self.heap;
        match value {
            Value::Text(text) => {
                if self.shown.is_empty() {
                    self.shown = text.text;
                    let is_telling = !matches!(text.name, "name" | "text" | "label" | "hasText" | "selector");
                    self.name =
                        if self.name.is_empty() && is_telling && !is_text { text.name } else { self.name };
                }
                let written = &text.text[..text.text.floor_char_boundary(300)];
                Some(match () {
                    () if is_id => vec![with_id(written)],
                    () if is_text || text.is_regex => Element::with_text(written, text.is_regex),
                    () => selector::parse(written),
                })
            }
            Value::Foreign(other) if matches!(other.kind, Api::Browser | Api::Cypress) && !is_text => {
                self.chain(None, Some(other), depth + 1)
            }
            // The key of a translation says what its text does. A variable's name may only speak against it.
            Value::Foreign(data) => {
                let key = data
                    .argument(0)
                    .literal()
                    .filter(|_| matches!(data.name, "t" | "_" | "translate" | "gettext"));
                let name = key.unwrap_or(if data.alias.is_empty() { data.name } else { data.alias });
                self.shown = if self.shown.is_empty() { name } else { self.shown };
                let last = key.and_then(|key| key.rsplit('.').next()).map(words::split);
                Some(vec![Element { text: last, is_computed: key.is_none(), ..with_id(name) }])
            }
            Value::Object(id) if heap[id].shape == Shape::List => {
                self.link(if is_text { "getByText" } else { "" }, &heap[id].items, depth + 1)
            }
            Value::Object(id) => heap[id].fields().iter().fold(None, |found, (key, value)| {
                let method = match *key {
                    "name" | "hasText" | "has_text" | "text" | "exact_text" | "label" | "from" | "value" => {
                        "getByText"
                    }
                    "id" | "class" => "id",
                    "css" | "xpath" | "selector" => "",
                    _ => return found,
                };
                combine(self.link(method, &[*value], depth + 1), found, Element::and)
            }),
            Value::Data | Value::Unset => Some(vec![Element { is_computed: true, ..Element::default() }]),
            _ => None,
        }
    }
}

fn with_id(id: &str) -> Element {
    let mut element = Element::default();
    element.add_id(id);
    element
}
