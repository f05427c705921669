"""Carries the Node guard into child processes. Playwright's driver is one, and holds the browser."""

from __future__ import annotations

import inspect
import os
import re
import subprocess
from typing import Any

from redress_guard_caller import describe, latest_call
from redress_guard_libraries import around
from redress_guard_policy import ENCODE, POLICY, unguarded

# Read now, since a test may clear the environment.
PRELOAD = re.search(r'--require[ =]("[^"]*guard\.cjs"|\S*guard\.cjs)', os.environ.get("NODE_OPTIONS", ""))
SIGNATURE = inspect.signature(subprocess.Popen.__init__)


def on_popen(original: Any, *arguments: Any, **named: Any) -> None:
    call = SIGNATURE.bind(*arguments, **named)
    command, given = call.arguments["args"], call.arguments.get("env")
    is_driver = isinstance(command, (list, tuple)) and "run-driver" in command
    if re.search(r"--remote-debugging-(port|pipe)\b", str(command)):
        unguarded("a browser that Python starts")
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
        "REDRESS_GUARD": POLICY.file,
        "REDRESS_GUARD_CALLER": latest_call().path if is_driver else ENCODE(describe()),
    }
    original(*call.args, **call.kwargs)


def install() -> None:
    around(subprocess.Popen, "__init__", on_popen)
