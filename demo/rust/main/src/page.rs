//! What the visitor sees.

use std::sync::Mutex;

pub static CURRENCY: Mutex<char> = Mutex::new('$');

pub fn price_tag(cents: u32) -> String {
    format!("{}{}.{:02}", CURRENCY.lock().unwrap(), cents / 100, cents % 100)
}

pub fn button_label() -> &'static str {
    "Checkout"
}
