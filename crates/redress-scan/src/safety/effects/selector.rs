//! What a selector or a role says of an element.

use redress_core::{pattern, words};

use super::sense::{self, Sense, Written};
use super::vocabulary::METHODS;
use crate::trace::value::{HOLE, known_parts};

/// From the least to the most doubtful.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A tab, a heading or the like, which only shows something.
    Passive,
    /// A click gives it the focus, or opens its list.
    Field,
    Link,
    #[default]
    Unstated,
    /// An item of a menu, which may lead somewhere or act.
    Item,
    /// A box, a radio button or an option.
    Choice,
    Switch,
    Button,
    /// A form's submit button.
    Submit,
}

/// One element that an action may be aimed at. All its texts are in words.
#[derive(Clone, Debug, Default)]
pub struct Element {
    pub role: Role,
    /// What a person sees on it.
    pub text: Option<String>,
    /// Its text starts with something that is worked out at run time.
    pub is_computed: bool,
    /// Its ids, classes and attributes.
    pub ids: Vec<String>,
    /// The elements around it.
    pub around: String,
    /// Where it leads, as it is written.
    pub address: String,
    /// It lies beside the element before it, and not within.
    pub is_beside: bool,
}

impl Role {
    /// An ARIA role, or an input's type.
    fn stated(name: &str) -> Self {
        match name {
            "tab" | "heading" | "columnheader" => Self::Passive,
            "textbox" | "searchbox" | "combobox" | "text" | "search" | "email" | "password" | "tel"
            | "url" | "date" => Self::Field,
            "link" => Self::Link,
            "menuitem" => Self::Item,
            "checkbox" | "radio" | "option" | "menuitemradio" | "menuitemcheckbox" | "slider" | "range" => {
                Self::Choice
            }
            "switch" => Self::Switch,
            "button" | "reset" | "image" => Self::Button,
            "submit" => Self::Submit,
            _ => Self::Unstated,
        }
    }

    fn of_tag(tag: &str) -> Self {
        match tag {
            "summary" | "body" | "html" | "th" | "h1" | "h2" | "h3" | "h4" | "h5" => Self::Passive,
            "select" | "textarea" => Self::Field,
            "a" => Self::Link,
            "option" | "label" => Self::Choice,
            "button" => Self::Button,
            _ => Self::Unstated,
        }
    }
}

/// `&` and `+` join two steps as "and" does, and a sign alone is read by its name.
pub fn words_of(text: &str) -> String {
    if text.trim_start_matches(['×', '✕', '✖', '+', '−']).len() < text.len()
        && !text.contains(char::is_alphabetic)
    {
        return if text.starts_with('+') { "plus" } else { "times" }.to_owned();
    }
    match text.contains(" & ") || text.contains(" + ") {
        true => words::split(&text.replace(['&', '+'], "and")),
        false => words::split(text),
    }
}

pub fn without_noise(words: &str) -> String {
    let mut kept = String::with_capacity(words.len());
    for word in words.split(' ').filter(|word| !METHODS.browser.noise.has(word)) {
        kept.extend([if kept.is_empty() { "" } else { " " }, word]);
    }
    kept
}

impl Element {
    pub fn with_role(role: &str) -> Self {
        let mut element = Self { role: Role::stated(role), ..Self::default() };
        match role {
            "searchbox" | "search" => element.add_id("search"),
            _ if element.role == Role::Unstated || matches!(role, "combobox" | "option" | "checkbox") => {
                element.add_id(role)
            }
            _ => {}
        }
        element
    }

    /// One for each branch of a regular expression.
    pub fn with_text(text: &str, is_regex: bool) -> Vec<Self> {
        let one = |text: &str| Self {
            text: Some(words_of(&known_parts(text).collect::<Vec<_>>().join(" "))),
            is_computed: text.trim_start_matches(['^', ' ']).starts_with(HOLE[0]),
            ids: text.split(HOLE).skip(1).step_by(2).map(words::split).collect(),
            ..Self::default()
        };
        let mut all: Vec<Self> = if is_regex { text.split('|').map(one).collect() } else { vec![one(text)] };
        // The branches are wordings of one control, often in several languages.
        let says = |it: &Self| sense::of(it.text.as_deref().unwrap_or_default(), Written::ForUsers);
        if all.len() > 1 && all.iter().any(|it| says(it).is_harmless()) {
            all.retain(|it| !says(it).says_nothing());
        }
        all
    }

    pub fn add_id(&mut self, id: &str) {
        let mut words = without_noise(&words::split(id));
        // `logoutbutton`.
        if let Some(stem) = ["button", "btn"]
            .iter()
            .find_map(|it| words.strip_suffix(it))
            .filter(|it| !it.is_empty() && !it.ends_with(' '))
        {
            words = format!("{stem} button");
        }
        self.ids.extend(Some(words).filter(|words| !words.is_empty()));
    }

    /// What else is said of the same element.
    pub fn and(mut self, other: &Self) -> Self {
        if self.role == Role::Unstated {
            self.role = other.role;
        }
        if self.text.is_none() {
            (self.text, self.is_computed) = (other.text.clone(), other.is_computed);
        } else {
            self.ids.extend(other.text.clone());
        }
        self.ids.extend_from_slice(&other.ids);
        self.address += &other.address;
        self.is_beside |= other.is_beside;
        words::add(&mut self.around, &other.around);
        self
    }

    /// A text or an icon inside a control stands for that control.
    pub fn within(mut self, outer: &Self) -> Self {
        let is_part = self.role == Role::Unstated
            && self.around.is_empty()
            && !self.is_beside
            && match outer.role {
                Role::Unstated => {
                    outer.text.is_some() && self.text.is_none() && self.ids.is_empty() && outer.ids.is_empty()
                }
                // A tab or a field may hold a button of its own, such as one that closes it.
                Role::Passive | Role::Field => self.text.is_some(),
                _ => true,
            };
        if is_part {
            return self.and(outer);
        }
        self.is_beside |= outer.is_beside;
        let role = if outer.role == Role::Unstated { "" } else { "control" };
        let said = outer.text.iter().chain(&outer.ids).map(String::as_str);
        said.chain([role, &outer.around]).for_each(|words| words::add(&mut self.around, words));
        self
    }
}

/// The elements that a selector of CSS, XPath or Playwright may stand for.
pub fn parse(selector: &str) -> Vec<Element> {
    let selector = selector.trim().trim_start_matches("css=").trim_start_matches("xpath=");
    if let Some(text) = selector.strip_prefix("text=").filter(|text| !text.contains(">>")) {
        return Element::with_text(text, text.starts_with('/'));
    }
    // `(//a)[2]` only picks among the matches.
    let selector = selector.strip_prefix('(').and_then(|it| it.rsplit_once(')')).map_or(selector, |it| it.0);
    let path = |path: &str| {
        let (mut found, mut is_beside) = (None::<Element>, false);
        let is_text = |step: &&str| step.starts_with("text=");
        let steps = path.split(">>").map(str::trim).filter(|step| !step.starts_with("nth="));
        for step in steps.flat_map(|it| if is_text(&it) { vec![it] } else { split_outside(it, " >/") }) {
            if matches!(step, "+" | "~") {
                is_beside = true;
            } else if !matches!(step, "." | "visible=true") {
                let mut element = compound(step);
                element.is_beside |= std::mem::take(&mut is_beside);
                found = Some(found.map_or(element.clone(), |outer| element.within(&outer)));
            }
        }
        found.unwrap_or_default()
    };
    split_outside(selector, ",|").into_iter().map(path).collect()
}

/// Splits at the separators that are in no bracket.
fn split_outside<'s>(text: &'s str, separators: &str) -> Vec<&'s str> {
    let mut depth = 0_i32;
    let is_separator = |character: char| {
        depth +=
            i32::from(matches!(character, '[' | '(' | '‹')) - i32::from(matches!(character, ']' | ')' | '›'));
        depth == 0 && separators.contains(character)
    };
    text.split(is_separator).map(str::trim).filter(|part| !part.is_empty()).collect()
}

/// One step of a selector, such as `button.wide[name=save]`.
fn compound(step: &str) -> Element {
    if let Some(text) = step.strip_prefix("text=") {
        return Element::with_text(text, false).remove(0);
    }
    if let Some(id) =
        ["id=", "data-testid=", "data-test-id=", "data-test="].iter().find_map(|it| step.strip_prefix(it))
    {
        let mut element = Element::default();
        element.add_id(id);
        return element;
    }
    let (axis, step) = step.split_once("::").filter(|(axis, _)| !axis.contains('[')).unwrap_or(("", step));
    let (head, conditions) = step.split_at(step.find(['[', ':']).unwrap_or(step.len()));
    let mut names = head.split(['.', '#']);
    let tag = names.next().unwrap_or_default();
    let mut element = match tag.strip_prefix("role=") {
        Some(role) => Element::with_role(role),
        None => Element { role: Role::of_tag(&tag.to_lowercase()), ..Element::default() },
    };
    element.is_beside = axis.contains("following") || axis.contains("preceding") || step == "..";
    // A bare `input` may be a box or a button.
    let is_telling = element.role == Role::Unstated && tag != "input";
    names.chain(is_telling.then_some(tag)).for_each(|name| element.add_id(name));
    if !conditions.is_empty() {
        element.read_conditions(conditions, tag);
    }
    element
}

impl Element {
    fn read_conditions(&mut self, conditions: &str, tag: &str) {
        let about_others = pattern!(r"(?::has|:?\bnot)\((?:[^()]|\([^()]*\))*\)");
        let condition = pattern!(
            r#"([\w.-]+)(?:\([^()"']*\))?\)?\s*(?:[*^$~|]?=|,|\()\s*(?:"([^"]*)"|'([^']*)'|([^\s\[\]()"'@,]+)\s*[\])]|([^\[\]()"'@,=]+)\))|\[@?([\w-]+)\]|[\])]([.#][\w.#-]+)"#
        );
        // An icon inside may tell against it.
        let inner = about_others.find_iter(conditions).filter_map(|it| it.as_str().strip_prefix(":has"));
        let icons = inner.map(words::split).filter(|it| sense::of(it, Written::InCode) >= Sense::Act);
        self.ids.extend(icons);
        for found in condition.captures_iter(&about_others.replace_all(conditions, "")) {
            let part = |index: usize| found.get(index).map(|it| it.as_str());
            let value = (2..=7).find_map(part).unwrap_or_default();
            match part(1).unwrap_or(value) {
                "type" | "role" if Role::stated(value) != Role::Unstated || self.role == Role::Unstated => {
                    let stated = Self::with_role(value);
                    self.role = stated.role;
                    self.ids.extend(stated.ids);
                    self.ids.extend((value == "password" || value == "email").then(|| value.to_owned()));
                }
                "href" | "routerlink" | "routerLink" => {
                    value.clone_into(&mut self.address);
                    self.role = if self.role == Role::Unstated { Role::Link } else { self.role };
                }
                // Rails, htmx and scripts make a link send something else than a GET.
                "data-method" | "data-turbo-method" | "onclick" | "hx-post" | "hx-put" | "hx-delete" => {
                    self.role = Role::Button;
                    self.add_id(value);
                }
                "name" if value == "commit" => self.role = Role::Submit,
                "name" if !tag.starts_with("role=") => self.add_id(value),
                key @ ("has-text" | "text" | "text-is" | "contains" | "." | "normalize-space"
                | "aria-label" | "title" | "alt" | "value" | "placeholder" | "name") => {
                    self.role = if key == "placeholder" { Role::Field } else { self.role };
                    *self = Self::with_text(value, false).remove(0).and(self);
                }
                "class" => value.split(' ').for_each(|name| self.add_id(name)),
                _ if part(7).is_some() => value.split(['.', '#']).for_each(|name| self.add_id(name)),
                key => {
                    self.add_id(value);
                    self.add_id(key.strip_prefix("data-test-").filter(|_| key != value).unwrap_or_default());
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_is_read_for_its_last_element() {
        let read = |selector| {
            let show = |it: &Element| format!("{:?} {:?} {:?} in {}", it.role, it.text, it.ids, it.around);
            parse(selector).iter().map(show).collect::<Vec<_>>().join(" | ")
        };
        assert_eq!(read("nav.top > a[href='/a'] span"), "Link None [] in top nav");
        assert_eq!(read(".modal-footer button"), "Button None [] in modal footer");
        assert_eq!(read("button:has-text('Save & close')"), r#"Button Some("save and close") [] in "#);
        assert_eq!(read("//tr//a[contains(text(), 'View')]"), r#"Link Some("view") [] in tr"#);
        assert_eq!(read("//button[normalize-space(.)=\"Pay\"]"), r#"Button Some("pay") [] in "#);
        assert_eq!(read("a.more + span"), "Unstated None [] in more control");
        assert_eq!(read("a, [data-test=dropAll]"), r#"Link None [] in  | Unstated None ["drop all"] in "#);
        assert_eq!(read("input[type=checkbox]:not(.menu)"), "Choice None [\"checkbox\"] in ");
    }
}
