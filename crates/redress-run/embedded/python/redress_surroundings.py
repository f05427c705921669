"""Sets the clock, seed and spare packages that an experiment asks for, or notes what the tests lack."""

from __future__ import annotations

import ctypes
import datetime
import gc
import os
import random
import socket
import subprocess
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable
from typing import Any


def replace(kind: type, name: str, function: Callable[..., Any]) -> None:
    """The built-in class itself is changed, since a subclass would not be the one that extensions return."""
    gc.get_referents(kind.__dict__)[0][name] = classmethod(function)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def shift_clock(offset: int) -> None:
    real, real_ns, local, utc, format_time = (
        time.time,
        time.time_ns,
        time.localtime,
        time.gmtime,
        time.strftime,
    )

    def now() -> float:
        return real() + offset

    vars(time).update(
        time=now,
        time_ns=lambda: real_ns() + offset * 10**9,
        localtime=lambda seconds=None: local(now() if seconds is None else seconds),
        gmtime=lambda seconds=None: utc(now() if seconds is None else seconds),
        strftime=lambda pattern, moment=None: format_time(pattern, moment or local(now())),
    )
    # As a class's attribute, a function would become a method, which a built-in does not.
    for name in ("time", "time_ns", "localtime", "gmtime", "strftime"):
        setattr(time, name, Unbound(getattr(time, name)))
    replace(datetime.date, "today", lambda cls: cls.fromtimestamp(now()))
    replace(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(now(), tz))
    replace(
        datetime.datetime,
        "utcnow",
        lambda cls: cls.fromtimestamp(now(), datetime.timezone.utc).replace(tzinfo=None),
    )


class Unbound:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def fix_seeds(seed: int) -> None:
    """Faker and pytest-randomly draw from generators of their own."""
    random.seed(seed)
    start = random.Random.__init__
    made: Counter[str] = Counter()

    def seeded(self: random.Random, x: Any = None) -> None:
        maker = sys._getframe(1).f_globals.get("__name__", "")
        made[maker] += 1
        start(self, f"{seed} {maker} {made[maker]}" if x is None and maker != "tempfile" else x)

    random.Random.__init__ = seeded  # type: ignore[method-assign]


def noting(function: Callable[..., Any], kind: type[OSError], name: Callable[..., str]) -> Callable[..., Any]:
    def watched(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except kind:
            tree = os.environ.get("REDRESS_SCRATCH", os.getcwd())
            stack = traceback.walk_stack(sys._getframe())
            if any(frame.f_code.co_filename.startswith(tree) for frame, _ in stack):
                with open(os.environ["REDRESS_SOUGHT"], "a", encoding="utf-8") as notes:
                    notes.write(name(*arguments, **options) + "\n")
            raise

    return watched


def watch() -> None:
    def program(_self: object, args: Any, *_: object, **__: object) -> str:
        return f"program {args[0] if isinstance(args, (list, tuple)) else args}"

    def host(host: object, *_: object, **__: object) -> str:
        return f"host {host}"

    def server(address: tuple[str, int], *_: object, **__: object) -> str:
        return f"host {address[0]}:{address[1]}"

    socket.getaddrinfo = noting(socket.getaddrinfo, socket.gaierror, host)
    connect = noting(socket.create_connection, OSError, server)

    def create_connection(address: tuple[str, int], *rest: Any, **options: Any) -> Any:
        connection = connect(address, *rest, **options)
        with open(os.environ["REDRESS_SOUGHT"], "a", encoding="utf-8") as notes:
            notes.write(f"reached :{address[1]}\n")
        return connection

    vars(socket).update(create_connection=create_connection)
    subprocess.Popen.__init__ = noting(subprocess.Popen.__init__, FileNotFoundError, program)  # type: ignore[method-assign]


if "REDRESS_SOUGHT" in os.environ:
    watch()
if "REDRESS_CLOCK_OFFSET" in os.environ:
    shift_clock(int(os.environ["REDRESS_CLOCK_OFFSET"]))
if "REDRESS_SEED" in os.environ:
    fix_seeds(int(os.environ["REDRESS_SEED"]))
if "REDRESS_SPARE_PACKAGES" in os.environ:
    sys.path.append(os.environ["REDRESS_SPARE_PACKAGES"])
