//! Any of Playwright's selectors can be read, and written as calls.

use redress_core::locator;

pub fn check(selector: &str) {
    let parts = locator::parse(selector);
    locator::chain(&parts, '\'');
    for part in parts {
        part.selector();
        part.wording().map(locator::Words::matcher);
    }
}
