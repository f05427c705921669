"""Announces each child process, and carries Node's hooks into it, as into Playwright's driver."""

from __future__ import annotations

import inspect
import os
import re
import subprocess
import sys
from typing import Any

from redress_guard_caller import describe, latest_call
from redress_guard_libraries import around
from redress_guard_line import ADDRESS, ENCODE, ask, unguarded

# Read now, since a test may clear the environment.
PRELOAD = re.search(r'--require[ =]("[^"]*guard\.cjs"|\S*guard\.cjs)', os.environ.get("NODE_OPTIONS", ""))
SIGNATURE = inspect.signature(subprocess.Popen.__init__)


def on_popen(original: Any, *arguments: Any, **named: Any) -> None:
    call = SIGNATURE.bind(*arguments, **named)
    command, given = call.arguments["args"], call.arguments.get("env")
    is_driver = isinstance(command, (list, tuple)) and "run-driver" in command
    if PRELOAD is None:
        if is_driver:
            unguarded("Playwright without the Node guard")
        original(*arguments, **named)
        return

    pairs = (os.environ if given is None else given).items()
    environment = {os.fsdecode(name): os.fsdecode(value) for name, value in pairs}
    options = environment.get("NODE_OPTIONS", "")
    call.arguments["env"] = {
        **environment,
        "NODE_OPTIONS": options if PRELOAD[0] in options else f"{options} {PRELOAD[0]}".strip(),
        "REDRESS_GUARD": ADDRESS,
        "REDRESS_GUARD_CALLER": latest_call().path if is_driver else ENCODE(describe()),
    }
    original(*call.args, **call.kwargs)


def on_audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "os.system":
        words: Any = ["sh", "-c", arguments[0]]
    elif event in ("subprocess.Popen", "os.exec", "os.posix_spawn"):
        words = arguments[1] if isinstance(arguments[1], (list, tuple)) else [arguments[1]]
    else:
        return
    ask("starting", command=[os.fsdecode(word) for word in words], caller=describe())


def install() -> None:
    sys.addaudithook(on_audit)
    around(subprocess.Popen, "__init__", on_popen)
