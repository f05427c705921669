"""Failing tests that print seeded secrets. As a script, writes their `.env` and prints what must not show."""

import base64
import html
import json
import random
import re
import shlex
import string
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest

CASES = 150
ENCODINGS = [
    str,
    repr,
    ascii,
    json.dumps,
    html.escape,
    shlex.quote,
    quote,
    quote_plus,
    lambda text: repr(text.encode()),
    lambda text: text.encode().hex(),
    lambda text: base64.b64encode(f"ada:{text}".encode()).decode(),
    lambda text: base64.urlsafe_b64encode(text.encode()).decode(),
]
SURROUNDINGS = ["refused ", "GET /a?b=", "\n", "é", '{"a": "', "x" * 90, "100%", ""]


def case(number: int) -> tuple[str, str]:
    luck = random.Random(number)
    runs = [
        "".join(luck.choices(string.ascii_letters + string.digits, k=9)) for _ in range(luck.randint(2, 6))
    ]
    secret = luck.choice('-/+ "&<é$#\\').join(runs)
    return secret, luck.choice(ENCODINGS)(secret)


@pytest.mark.parametrize("number", range(CASES))
def test_leak(number: int) -> None:
    luck = random.Random(-number)
    text = luck.choice(SURROUNDINGS) + case(number)[1] + luck.choice(SURROUNDINGS)
    print(text)
    if number % 3 == 0:
        assert text == "other"
    if number % 3 == 1:
        assert {"a": [text], "b": 1} == {"a": [], "b": 2}
    raise RuntimeError(text)


if __name__ == "__main__":
    cases = [case(number) for number in range(CASES)]
    Path(".env").write_text(
        "".join(f"THING_{number}='{secret}'\n" for number, (secret, _) in enumerate(cases))
    )
    for _, written in cases:
        # The first digits of Basic credentials are the user's name.
        print(*re.findall("[A-Za-z0-9]{9}", written.removeprefix("YWRhOm")), sep="\n")
