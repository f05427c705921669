//! CSS selectors as Playwright extends them: matching one, and taking one apart.

use redress_core::locator::literal;
use redress_core::pattern;
use scraper::Selector;

use crate::element::{Element, Id};
use crate::page::{HIDDEN, Page, TEXT};

/// `None` if only a browser can evaluate it. Below an element, the whole selector must match inside it.
pub fn matcher<'p>(
    page: &'p Page,
    css: &str,
    is_scoped: bool,
) -> Option<impl Fn(Id, Option<Id>) -> bool + use<'p>> {
    let css =
        pattern!(r#":(?:has-text|text)\(("[^"]*"|'[^']*')\)"#).replace_all(css, format!("[{TEXT}*=$1 i]"));
    let css = pattern!(r#":text-is\(("[^"]*"|'[^']*')\)"#).replace_all(&css, format!("[{TEXT}=$1]"));
    let css = css.replace(":visible", &format!(":not([{HIDDEN}])"));
    let css = if is_scoped && !css.contains(',') && !css.contains(":scope") {
        format!(":scope {css}")
    } else {
        css
    };
    let selector = Selector::parse(&css).ok()?;
    Some(move |id, scope: Option<Id>| {
        page.for_css(id)
            .is_some_and(|it| selector.matches_with_scope(&it, scope.and_then(|scope| page.for_css(scope))))
    })
}

/// A tag, id, class or attribute that a selector asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hook {
    /// `class`, `id`, another attribute's name, or empty for the tag.
    pub attribute: String,
    pub value: String,
    /// As the selector has it.
    pub spelt: String,
}

impl Hook {
    pub fn new(attribute: &str, value: &str) -> Self {
        let is_plain = pattern!(r"^[A-Za-z_][\w-]*$").is_match(value);
        let spelt = match attribute {
            "" => value.to_owned(),
            "id" if is_plain => format!("#{value}"),
            "class" if is_plain => format!(".{value}"),
            "class" => format!("[class~={}]", literal(value, '"')),
            _ => format!("[{attribute}={}]", literal(value, '"')),
        };
        Self { attribute: attribute.to_owned(), value: value.to_owned(), spelt }
    }

    pub fn is_on(&self, element: &Element) -> bool {
        match self.attribute.as_str() {
            "" => element.tag == self.value,
            "class" => element.classes().any(|class| class == self.value),
            name => element.attribute(name).is_some_and(|value| self.value.is_empty() || value == self.value),
        }
    }

    /// The selector, asking for another hook in place of this one.
    pub fn replace(&self, css: &str, other: &Self) -> String {
        let is_respelt =
            self.attribute == other.attribute && !self.value.is_empty() && self.spelt.starts_with('[');
        let new = match self.spelt.rsplit_once(&self.value).filter(|_| is_respelt) {
            Some((before, after)) => format!("{before}{}{after}", other.value),
            None => other.spelt.clone(),
        };
        let swap = |found: &redress_core::regex::Captures<'_>| {
            if found[0] == self.spelt { new.clone() } else { found[0].to_owned() }
        };
        tokens().replace_all(css, swap).into_owned()
    }
}

fn tokens() -> &'static redress_core::regex::Regex {
    pattern!(
        r#":[\w-]+\([^)]*\)|::?[\w-]+|\[([\w-]+)\s*(?:([~^$*|]?)=\s*["']?([^"'\]]*)["']?\s*i?)?\]|([#.]?)([\w-]+)"#
    )
}

/// Those that must match as they are spelt. What stands in a pseudo-class's brackets is left out.
pub fn hooks_in(css: &str) -> Vec<Hook> {
    let hook = |found: redress_core::regex::Captures<'_>| {
        let group = |index| found.get(index).map(|group| group.as_str());
        let (attribute, value) = match (group(1), group(4)) {
            (Some(name), _) if group(2).is_none_or(str::is_empty) => (name, group(3).unwrap_or_default()),
            (_, Some("#")) => ("id", group(5)?),
            (_, Some(".")) => ("class", group(5)?),
            (_, Some(_)) => ("", group(5)?),
            _ => return None,
        };
        Some(Hook { attribute: attribute.to_owned(), value: value.to_owned(), spelt: found[0].to_owned() })
    };
    tokens().captures_iter(css).filter_map(hook).collect()
}

pub fn hooks_on(element: &Element) -> Vec<Hook> {
    let others = element
        .attributes
        .iter()
        .filter(|(name, value)| name != "class" && name != "style" && !value.is_empty());
    let others = others.map(|(name, value)| Hook::new(name, value));
    others
        .chain(element.classes().map(|class| Hook::new("class", class)))
        .chain([Hook::new("", &element.tag)])
        .collect()
}

/// Made by a tool, and so likely to differ in the next build or on the next visit.
pub fn looks_generated(value: &str) -> bool {
    pattern!(r"\d{3}|^[:«_]|^(css|sc|jsx|ng|svelte|mui|radix|ember)-?\w*\d|[_-][a-zA-Z]*\d[a-zA-Z]+\w*$")
        .is_match(value)
}
