"""The shop's tests."""

import unittest

import cart


class Shop(unittest.TestCase):
    def test_two_items_cost_double(self) -> None:
        self.assertEqual(cart.total(250, 2), 500)

    def test_ten_items_are_discounted(self) -> None:
        self.assertEqual(cart.total(100, 10), 1000)
