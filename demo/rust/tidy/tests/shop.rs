//! The shop's tests.

use shop::cart;

#[test]
fn two_items_cost_double() {
    assert_eq!(cart::total(250, 2), 500);
}

#[test]
fn ten_items_are_discounted() {
    assert_eq!(cart::total(100, 10), 1000);
}
