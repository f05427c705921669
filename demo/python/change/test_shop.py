"""The shop's tests."""

import os
import unittest

import cart
import page


class Shop(unittest.TestCase):
    def test_two_items_cost_double(self) -> None:
        self.assertEqual(cart.total(250, 2), 500)

    def test_button_has_its_label(self) -> None:
        self.assertEqual(page.button_label(), "Checkout")

    def test_price_is_in_dollars(self) -> None:
        self.assertEqual(page.price_tag(250), "$2.50")

    def test_empty_cart_averages_zero(self) -> None:
        self.assertEqual(cart.average_price([]), 0)

    def test_ten_items_are_discounted(self) -> None:
        self.assertEqual(cart.total(100, 10), 900)

    def test_euros_can_be_chosen(self) -> None:
        page.currency = "€"
        self.assertEqual(page.price_tag(250), "€2.50")

    def test_wholesale_account_is_set_up(self) -> None:
        self.assertTrue(os.environ["SHOP_WHOLESALE_ACCOUNT"].startswith("W-"))
