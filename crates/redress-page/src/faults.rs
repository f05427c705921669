//! Signs that the page itself is wrong, which no edit of a test may get around.

use redress_core::pattern;
use redress_core::text::clip;

use crate::element::Element;
use crate::likeness::overlap;
use crate::page::Page;
use crate::trace::{Trace, route};

/// Below this, a page at another address is another page.
const SAME_PAGE: f64 = 0.55;

/// A page error or a server error that the base did not have.
pub fn in_browser(failing: &Trace, base: Option<&Trace>) -> Option<String> {
    failing.faults.iter().find(|fault| base.is_none_or(|base| !base.faults.contains(*fault))).cloned()
}

pub fn on_page(page: &Page, base: Option<&Page>) -> Option<String> {
    let is_blank = |page: &Page| {
        page.text().is_empty() && page.elements.iter().all(|it| it.role.is_empty() || it.role == "main")
    };
    if is_blank(page) && !base.is_some_and(is_blank) {
        return Some("the page is blank".to_owned());
    }
    let elsewhere = || {
        let base = base.filter(|base| {
            route(&base.url) != route(&page.url) && overlap(base.text(), page.text()) < SAME_PAGE
        })?;
        Some(format!(
            "the test is on `{}`, where at the base it was on `{}`",
            route(&page.url),
            route(&base.url)
        ))
    };
    error_banner(page, base).or_else(elsewhere)
}

pub fn error_banner(page: &Page, base: Option<&Page>) -> Option<String> {
    let had = |it: &Element| {
        base.is_some_and(|base| {
            base.elements.iter().any(|old| {
                !old.is_hidden && is_error(old) && overlap(&old.text, &it.text) > 0.3
                    || !old.is_hidden && old.text == it.text
            })
        })
    };
    let banner = page.elements.iter().find(|it| !it.is_hidden && is_error(it) && !had(it))?;
    Some(format!("the page shows the error \"{}\"", clip(&banner.text, 100)))
}

/// A spinner that the base's page did not have at this step.
pub fn is_stuck(page: &Page, base: &Page) -> bool {
    let spinner_class = pattern!(r"(?i)spinner|skeleton");
    let loading_text = pattern!(r"(?i)^loading\W*$");
    let spins = |page: &Page| {
        page.elements.iter().filter(|it| !it.is_hidden).any(|it| {
            it.attribute("aria-busy") == Some("true")
                || it.classes().any(|class| spinner_class.is_match(class))
                || loading_text.is_match(&it.text)
        })
    };
    spins(page) && !spins(base)
}

fn is_error(element: &Element) -> bool {
    let banner_class = pattern!(r"(?i)error|danger|alert");
    let is_banner = matches!(element.role.as_str(), "alert" | "heading")
        || element.classes().any(|class| banner_class.is_match(class));
    let says_so = pattern!(
        r"(?i)\b(error|failed|went wrong|could not|couldn't|unable to|not found|forbidden|unavailable)\b"
    );
    is_banner && says_so.is_match(&element.text)
}
