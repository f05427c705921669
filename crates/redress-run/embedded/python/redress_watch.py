"""Watches a test while it runs: how long it takes, and which changed lines it reaches."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any


class TestHung(BaseException):
    """Not an `Exception`, so that the code under test does not swallow it."""


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def give_up(_signal: int, _frame: FrameType | None) -> None:
        raise TestHung(f"the test was still running after {seconds:.0f}s")

    # The project's own alarms come first; redress still has its deadline for the process.
    is_free = threading.current_thread() is threading.main_thread() and (
        signal.getsignal(signal.SIGALRM) == signal.SIG_DFL
    )
    if not is_free:
        yield
        return
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGALRM) is give_up:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)


class LineTracer:
    def __init__(self, root: str, wanted: dict[str, list[int]]) -> None:
        self.wanted = {os.path.join(root, path): (path, set(lines)) for path, lines in wanted.items()}
        self.tracers: dict[str, Any] = {}
        self.reached: set[tuple[str, int]] = set()

    def on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        """Every call of every library comes here, so it does as little as it can."""
        try:
            return self.tracers[frame.f_code.co_filename]
        except KeyError:
            name = frame.f_code.co_filename
            file = self.wanted.get(os.path.realpath(name))
            return self.tracers.setdefault(name, file and self.tracer_of(*file))

    def tracer_of(self, path: str, lines: set[int]) -> Any:
        def on_line(frame: FrameType, event: str, _argument: Any) -> Any:
            if frame.f_lineno in lines and event == "line":
                self.reached.add((path, frame.f_lineno))
            return on_line

        return on_line

    def start(self) -> None:
        self.reached = set()
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def stop(self) -> dict[str, list[int]]:
        sys.settrace(None)
        lines: dict[str, list[int]] = {}
        for path, line in list(self.reached):
            lines.setdefault(path, []).append(line)
        return lines


def is_source_of(path: str, module_file: str, root: str) -> bool:
    """Whether a file of the repository would be imported under the same name."""
    folder = path[: -len(module_file)]
    is_top = folder in ("", "src/") or (os.sep in module_file and folder.endswith(os.sep))
    return (
        path.endswith(module_file)
        and is_top
        and not os.path.exists(os.path.join(root, folder, "__init__.py"))
    )


def foreign_code(checkout: str, root: str, changed: list[str]) -> str | None:
    """Why some of the project's code that was imported is not the tree's."""
    for module in list(sys.modules.values()):
        file = vars(module).get("__file__") if type(module) is type(sys) else None
        if not isinstance(file, str):
            continue
        _, is_installed, installed = file.partition("site-packages" + os.sep)
        if is_installed and any(is_source_of(path, installed, root) for path in changed):
            return f"Python imports an installed copy of {installed}; install the project as editable"
        is_outside = file.startswith(checkout + os.sep) and not file.startswith(
            (root, sys.base_prefix + "/lib")
        )
        if is_outside and not is_installed:
            return f"Python imports {os.path.relpath(file, checkout)} from the working tree"
    return None
