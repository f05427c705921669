"""The policy that redress wrote for this run, and the log of events that it reads back."""

from __future__ import annotations

import json
import os
import re
from typing import Any, NoReturn
from urllib.parse import urlsplit

# Taken now, since a test may patch them.
WRITE, ENCODE = os.write, json.JSONEncoder(ensure_ascii=False).encode


class Refused(OSError):
    """An OSError, so that a client treats it as it would a failed connection."""


def die(reason: str) -> NoReturn:
    raise SystemExit(f"redress guard: {reason}")


class Rule:
    def __init__(self, fields: dict[str, str]) -> None:
        self.method = re.compile(fields["method"], re.IGNORECASE)
        self.host = re.compile(fields["host"], re.IGNORECASE)
        self.path = re.compile(fields["path"], re.IGNORECASE)


class Policy:
    def __init__(self, file: str) -> None:
        with open(file, encoding="utf-8") as opened:
            fields = json.load(opened)
        self.file = file
        self.blocks = {"block": True, "observe": False}[fields["mode"]]
        self.accepts_unguarded = fields.get("unguarded") == "accept"
        self.log = os.open(fields["log"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        self.root: str = os.path.realpath(fields["root"])
        self.allow = [Rule(rule) for rule in fields["allow"]]
        self.drop = [Rule(rule) for rule in fields["drop"]]
        self.mutations = [re.compile(name, re.IGNORECASE) for name in fields["mutations"]]
        self.canary = urlsplit(str(fields["canary"])) if fields.get("canary") else None


try:
    POLICY = Policy(os.environ["REDRESS_GUARD"])
except (OSError, ValueError, LookupError, TypeError, re.error) as error:
    die(f"cannot use the policy that REDRESS_GUARD names: {type(error).__name__}: {error}")
ACCEPTED: set[str] = set()


def emit(event: str, **fields: Any) -> None:
    """Written at once and whole, since other processes append too and this one may be killed."""
    WRITE(POLICY.log, ENCODE({"event": event, **fields}).encode("utf-8", "replace") + b"\n")


def unguarded(what: str) -> None:
    """Announces something whose writes the guard cannot see, and raises unless the policy accepts that."""
    if what in ACCEPTED:
        return
    emit("unguarded", what=what)
    if not POLICY.accepts_unguarded:
        raise Refused(f"redress refused {what}: the guard cannot stop its writes")
    ACCEPTED.add(what)
