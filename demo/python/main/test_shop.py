"""The shop's tests."""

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
