//! Every verdict, in the words in which each runner reports a failure.

use redress_core::finding::Category;

use crate::replay::replay;

#[test]
fn cargo() {
    let replay = replay("cargo");
    replay.expect("ten_items_are_discounted", "APPLICATION_BUG high src/cart.rs:4");
    replay.expect("button_has_its_label", "TEST_BUG high src/page.rs:12");
    replay.expect_polluter("price_is_in_dollars", "euros_can_be_chosen");
    replay.expect("wholesale_account", "ENVIRONMENT_ISSUE high");
    replay.expect("empty_cart", "APPLICATION_BUG medium pre-existing");
    assert_eq!(replay.findings.len(), 5);
}

#[test]
fn pytest() {
    let replay = replay("pytest");
    replay.expect("test_ships_free", "APPLICATION_BUG medium shop.py:5");
    replay.expect("test_label", "TEST_BUG high shop.py:9");
    replay.expect("test_big_order", "TEST_BUG high");
    replay.expect("test_warehouse", "ENVIRONMENT_ISSUE high");
    replay.expect("test_guest", "APPLICATION_BUG medium pre-existing");
    replay.expect_polluter("test_dollars", "test_euros");
    assert_eq!(replay.findings.len(), 6);
}

#[test]
fn jest_and_vitest() {
    for replay in ["jest", "vitest"].map(replay) {
        let slip = replay.expect("à la caisse", "APPLICATION_BUG medium src/shop.js:3");
        assert_eq!(slip.at.to_string(), "test/shop.test.js:4");
        replay.expect("has a label", "TEST_BUG high src/shop.js:6");
        replay.expect("big orders", "TEST_BUG high");
        replay.expect("warehouse", "ENVIRONMENT_ISSUE medium");
        replay.expect("a guest", "APPLICATION_BUG medium pre-existing");
        replay.expect_polluter("in dollars", "euros can be chosen");
        assert_eq!(replay.findings.len(), 6);
    }
}

#[test]
fn playwright() {
    let replay = replay("playwright");
    replay.expect("à la caisse", "APPLICATION_BUG medium server.js:4");
    assert_eq!(replay.expect("can check out", "TEST_BUG high server.js:6").category, Category::BrowserFlow);
    replay.expect("warehouse", "ENVIRONMENT_ISSUE medium");
    replay.expect("footer", "APPLICATION_BUG low pre-existing");
    replay.expect_polluter("in dollars", "euros can be chosen");
    assert_eq!(replay.findings.len(), 5);
}

#[test]
fn the_other_runners() {
    for (runner, source, slip, rewording) in [
        ("nextest", "src/lib.rs", 2, 5),
        ("go", "cart/cart.go", 6, 10),
        ("mocha", "shop.js", 3, 5),
        ("node_test", "shop.js", 3, 5),
        ("rspec", "lib/shop.rb", 4, 8),
        ("template", "lib/shop.rb", 4, 8),
        ("maven", "src/main/java/shop/Shop.java", 6, 9),
    ] {
        let replay = replay(runner);
        replay.expect("caisse", &format!("APPLICATION_BUG medium {source}:{slip}"));
        replay.expect("abel", &format!("TEST_BUG high {source}:{rewording}"));
        replay.expect("arehouse", "ENVIRONMENT_ISSUE high");
        replay.expect("verage", "APPLICATION_BUG medium pre-existing");
        // nextest gives each test a process of its own, so none can pollute another.
        let is_isolated = runner == "nextest";
        if !is_isolated {
            replay.expect_polluter("ollars", "uros");
        }
        assert_eq!(replay.findings.len(), 5 - usize::from(is_isolated), "{runner}");
    }
}
