"""What the visitor sees."""

currency = "$"


def price_tag(cents: int) -> str:
    return f"{currency}{cents // 100}.{cents % 100:02}"


def button_label() -> str:
    return "Checkout"
