"""Who made a request: the running test, and the lines of the user's own code."""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import functools
import os
import sys
import tempfile
from collections.abc import Iterator
from types import FrameType
from typing import Any

from redress_guard_line import ENCODE, TERMS, WRITE, ask

Frame = tuple[str, int]

HERE = os.path.dirname(os.path.realpath(__file__))
test: dict[str, Any] | None = None


@functools.cache
def users_file(name: str) -> str | None:
    path = os.path.realpath(name)
    is_installed = {"site-packages", "dist-packages", "node_modules"} & set(path.split(os.sep))
    is_inside = path.startswith(os.path.join(TERMS["root"], "")) and os.path.dirname(path) != HERE
    is_script_of_environment = os.path.dirname(name) == os.path.dirname(sys.executable)
    is_users = is_inside and not is_installed and not is_script_of_environment
    return path if is_users and os.path.isfile(path) else None


def stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        yield frame
        frame = frame.f_back


def awaiting(coroutine: Any) -> Iterator[FrameType]:
    if getattr(coroutine, "cr_frame", None) is not None:
        yield from awaiting(coroutine.cr_await)
        yield coroutine.cr_frame


def users(frames: Iterator[FrameType]) -> list[Frame]:
    return [(file, frame.f_lineno) for frame in frames if (file := users_file(frame.f_code.co_filename))]


def frames() -> list[Frame]:
    """An asynchronous client may write from a task of its own, while the user's task waits for it."""
    try:
        current, tasks = asyncio.current_task(), asyncio.all_tasks()
    except RuntimeError:
        return users(stack())
    if current is not None and users(awaiting(current.get_coro())):
        return users(stack())
    waiting = (users(awaiting(task.get_coro())) for task in tasks)
    return [*max(waiting, key=len, default=[]), *users(stack())]


def describe() -> dict[str, Any]:
    return {"test": test, "frames": frames()}


class LatestCall:
    """A file that tells Playwright's driver, which outlives a test, whose call it is serving."""

    def __init__(self) -> None:
        self.descriptor, self.path = tempfile.mkstemp(prefix="redress-caller-")
        self.length = 0
        atexit.register(self.remove)

    def write(self, lines: list[Frame]) -> None:
        # Padded and never truncated, so that the driver does not find the file empty.
        text = ENCODE({"test": test, "frames": lines}).encode("utf-8", "replace").ljust(self.length)
        self.length = len(text)
        os.lseek(self.descriptor, 0, os.SEEK_SET)
        WRITE(self.descriptor, text)

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            os.remove(self.path)


@functools.cache
def latest_call() -> LatestCall:
    return LatestCall()


def note_browser_call() -> None:
    if lines := frames():
        latest_call().write(lines)


def set_test(running: dict[str, Any] | None) -> None:
    global test
    test = running
    ask("running", caller={"test": test})
    if latest_call.cache_info().currsize:
        latest_call().write([])
