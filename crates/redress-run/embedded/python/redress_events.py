"""What redress's Python plugins share: the request that they read and the events that they write."""

from __future__ import annotations

import json
import os
import re
import traceback
from typing import Any

import redress_failure
import redress_watch

with open(os.environ["REDRESS_REQUEST"], encoding="utf-8") as request_file:
    REQUEST: dict[str, Any] = json.load(request_file)
# Where Python's encoding is not UTF-8, it spells a path otherwise.
ROOT, REQUEST["checkout"] = (os.fsdecode(REQUEST[name].encode()) for name in ("root", "checkout"))
SELECTED: list[dict[str, Any]] | None = REQUEST["tests"]
# Opened now, since a test may patch `open` or the file system.
EVENTS = os.open(os.environ["REDRESS_EVENTS"], os.O_WRONLY | os.O_APPEND)
WRITE, ENCODE = os.write, json.JSONEncoder(ensure_ascii=False).encode
NO_BYTE = re.compile("[\ud800-\udc7f\udd00-\udfff]")
TRACER = redress_watch.LineTracer(ROOT, REQUEST["trace"]) if REQUEST["trace"] else None


def emit(event: str, **fields: Any) -> None:
    line = NO_BYTE.sub("?", ENCODE({"event": event, **fields})).encode("utf-8", "surrogateescape")
    WRITE(EVENTS, line.decode(errors="replace").encode() + b"\n")


def well_formed(text: str) -> str:
    """JSON for other languages has no room for half a surrogate pair."""
    return text.encode("utf-8", "backslashreplace").decode()


def failed(described: dict[str, Any], detail: str) -> dict[str, Any]:
    outcome = "timed_out" if described.get("kind") == "TestHung" else "failed"
    texts = {"message": well_formed(described["message"]), "detail": well_formed(detail)}
    return {**described, **texts, "outcome": outcome}


def failed_with(error: BaseException) -> dict[str, Any]:
    detail = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    return failed(redress_failure.describe(error), detail)


def report_foreign_code() -> None:
    why = redress_watch.foreign_code(REQUEST["checkout"], ROOT, REQUEST["changed"])
    if why is not None:
        emit("foreign", why=why)
