"""Describes an exception for redress: its type, its stack, and names like the one it missed."""

from __future__ import annotations

import builtins
import contextlib
import difflib
import os
import re
import subprocess
import sys
import traceback
from typing import Any

MAX_CAUSES = 3
MAX_FRAMES = 200
MAX_COMPARED = 1 << 20
COMPARED: list[object] = []
WRAPPERS = ("CollectError", "ConftestImportFailure")


def describe(error: BaseException, printed: str = "") -> dict[str, Any]:
    while type(error).__name__ in WRAPPERS and (error.__cause__ or error.__context__):
        error = error.__cause__ or error.__context__ or error
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        frames.append((error.filename, error.lineno))
    # Recursion repeats frames by the thousand, and would push the test's own out.
    innermost_first = list(dict.fromkeys(reversed(frames)))[:MAX_FRAMES]
    return {
        "kind": type(error).__name__,
        "message": message_of(error),
        "frames": [(os.path.abspath(path), line) for path, line in innermost_first if line],
        "near_names": near_names(error),
        "actual": compared(error) + crashes(error, printed),
    }


def note_comparison(left: object, right: object) -> None:
    COMPARED[:] = [left, right]


def compared(error: BaseException) -> str:
    """Both sides of a failed comparison in full, since pytest and unittest shorten them."""
    sides, COMPARED[:] = list(COMPARED), []
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if "__unittest" in frame.f_globals and "second" in frame.f_locals:
            sides = [frame.f_locals.get("first"), frame.f_locals["second"]]
    if isinstance(error, AssertionError) and re.search(r"\.\.\.|truncated|Diff is|Use -v", text_of(error)):
        with contextlib.suppress(Exception):
            return "\n".join(map(ascii, sides))[:MAX_COMPARED]
    return ""


def crashes(error: BaseException, printed: str) -> str:
    """What the test's child processes died of. Their exit code is the same whatever it was."""
    captured = getattr(error, "stderr", None) if isinstance(error, subprocess.SubprocessError) else None
    text = captured.decode(errors="replace") if isinstance(captured, bytes) else captured or ""
    return "".join(re.findall(r"\n[\w.]*(?:Error|Exception)\b.*", f"{printed}\n{text}"))[:MAX_COMPARED]


def text_of(error: BaseException) -> str:
    with contextlib.suppress(Exception):
        return str(error)
    return ""


def message_of(error: BaseException) -> str:
    lines = [text_of(error)]
    cause = error.__cause__
    while cause is not None and len(lines) <= MAX_CAUSES:
        lines.append(f"caused by {type(cause).__name__}: {text_of(cause)}")
        cause = cause.__cause__
    return "\n".join(lines)


def near_names(error: BaseException) -> list[str]:
    quoted = re.search(r"(?:name|attribute) '(\w+)'", text_of(error))
    if quoted is None:
        return []
    with contextlib.suppress(Exception):
        return difflib.get_close_matches(quoted.group(1), names_in_reach(error), cutoff=0.7)
    return []


def names_in_reach(error: BaseException) -> list[str]:
    if isinstance(error, AttributeError):
        return dir(getattr(error, "obj", None))
    if isinstance(error, ImportError):
        return dir(sys.modules.get(error.name or ""))
    if isinstance(error, NameError):
        frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
        return [*frame.f_locals, *frame.f_globals, *dir(builtins)]
    return []
