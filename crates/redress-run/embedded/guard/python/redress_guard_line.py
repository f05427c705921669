"""The line to redress, which makes every decision. A process that cannot ask does not start."""

from __future__ import annotations

import _socket
import gc
import json
import os
import threading
from typing import Any, NoReturn

# Taken now, since a test may patch them.
READ, WRITE, PROCESS_ID, SOCKET = os.read, os.write, os.getpid, _socket.socket
ENCODE, DECODE = json.JSONEncoder(ensure_ascii=False).encode, json.JSONDecoder().decode
ADDRESS = os.environ.get("REDRESS_GUARD", "")


class Refused(OSError):
    """An OSError, so that a client treats it as it would a failed connection."""


def die(reason: str) -> NoReturn:
    raise SystemExit(f"redress guard: {reason}")


class Line:
    def __init__(self) -> None:
        channel = SOCKET(_socket.AF_UNIX)
        channel.setblocking(True)
        channel.connect(ADDRESS)
        self.descriptor = channel.detach()
        self.process = PROCESS_ID()
        self.lock = threading.RLock()
        # More than one only after a signal's handler has raised.
        self.unanswered = 0

    def exchange(self, question: bytes) -> bytes:
        while question:
            question = question[WRITE(self.descriptor, question) :]
        self.unanswered += 1
        pieces = []
        while self.unanswered:
            pieces.append(READ(self.descriptor, 1 << 16))
            if not pieces[-1]:
                raise Refused("redress has stopped")
            self.unanswered -= pieces[-1].count(b"\n")
        return b"".join(pieces).splitlines()[-1]


def ask(question: str, **fields: Any) -> Any:
    """Raises if redress refuses."""
    global line
    if line.process != PROCESS_ID():
        line = Line()
    text = ENCODE({"ask": question, "process": line.process, **fields}).encode("utf-8", "replace")
    with line.lock:
        # A finalizer that sends would ask in the middle of this question.
        collects = gc.isenabled()
        gc.disable()
        try:
            reply = DECODE(line.exchange(text + b"\n").decode())
        finally:
            if collects:
                gc.enable()
    if reply.get("refusal"):
        raise Refused(reply["refusal"])
    return reply


def unguarded(what: str, connects_itself: bool = True) -> None:
    """Announces something whose requests no hook sees. With `connects_itself`, it uses no hooked socket."""
    ask("unguarded", what=what, connects_itself=connects_itself)


try:
    line = Line()
    TERMS = ask("terms")
except OSError as error:
    die(f"cannot reach redress at the socket that REDRESS_GUARD names: {error}")
