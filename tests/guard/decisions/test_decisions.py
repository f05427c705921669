"""Holds the Python guard to cases.json, under a policy that allows POST /login and the mutation signIn."""

import http.client
import json
import os
from pathlib import Path
from typing import Any

import pytest

CASES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))


def send(case: dict[str, Any]) -> None:
    connection = http.client.HTTPConnection(os.environ["BASE_URL"].removeprefix("http://"))
    body = json.dumps(case["json"]) if "json" in case else case.get("body")
    headers = case.get("headers", {"content-type": "application/json"})
    connection.request(case.get("method", "POST"), case["path"], body, headers)
    connection.getresponse()


@pytest.mark.parametrize("case", CASES["sent"], ids=json.dumps)
def test_sent(case: dict[str, Any]) -> None:
    send(case)


@pytest.mark.parametrize("case", CASES["blocked"], ids=json.dumps)
def test_blocked(case: dict[str, Any]) -> None:
    with pytest.raises(OSError, match="redress blocked"):
        send(case)
