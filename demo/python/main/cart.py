"""What an order costs, in cents."""


def total(price: int, quantity: int) -> int:
    return price * quantity


def average_price(prices: list[int]) -> int:
    return sum(prices) // len(prices)
