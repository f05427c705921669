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
