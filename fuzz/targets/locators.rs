//! Any of Playwright's selectors can be read, and written as calls.

#![no_main]

use redress_core::locator;

libfuzzer_sys::fuzz_target!(|selector: &str| {
    let parts = locator::parse(selector);
    locator::chain(&parts, '\'');
    for part in parts {
        part.selector();
        part.wording().map(locator::Words::matcher);
    }
});
