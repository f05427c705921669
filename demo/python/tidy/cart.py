"""What an order costs, in cents."""


def total(price: int, quantity: int) -> int:
    if quantity > 10:
        return price * quantity * 9 // 10
    return price * quantity
