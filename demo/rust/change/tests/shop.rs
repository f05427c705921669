//! The shop's tests.

use shop::{cart, page};

#[test]
fn two_items_cost_double() {
    assert_eq!(cart::total(250, 2), 500);
}

#[test]
fn button_has_its_label() {
    assert_eq!(page::button_label(), "Checkout");
}

#[test]
fn price_is_in_dollars() {
    assert_eq!(page::price_tag(250), "$2.50");
}

#[test]
fn empty_cart_averages_zero() {
    assert_eq!(cart::average_price(&[]), 0);
}

#[test]
fn ten_items_are_discounted() {
    assert_eq!(cart::total(100, 10), 900);
}

#[test]
fn euros_can_be_chosen() {
    *page::CURRENCY.lock().unwrap() = '€';
    assert_eq!(page::price_tag(250), "€2.50");
}

#[test]
fn wholesale_account_is_set_up() {
    let account = std::env::var("SHOP_WHOLESALE_ACCOUNT").unwrap();
    assert!(account.starts_with("W-"));
}
