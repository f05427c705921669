"""Sets the clock, the random seed and the spare packages that an experiment asks for."""

from __future__ import annotations

import ctypes
import datetime
import gc
import os
import random
import sys
import time
from collections.abc import Callable
from typing import Any


def replace(kind: type, name: str, function: Callable[..., Any]) -> None:
    """The built-in class itself is changed, since a subclass would not be the one that extensions return."""
    gc.get_referents(kind.__dict__)[0][name] = classmethod(function)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def shift_clock(offset: int) -> None:
    real, real_ns, local, utc, format_time = time.time, time.time_ns, time.localtime, time.gmtime, time.strftime

    def now() -> float:
        return real() + offset

    vars(time).update(
        time=now,
        time_ns=lambda: real_ns() + offset * 10**9,
        localtime=lambda seconds=None: local(now() if seconds is None else seconds),
        gmtime=lambda seconds=None: utc(now() if seconds is None else seconds),
        strftime=lambda pattern, moment=None: format_time(pattern, moment or local(now())),
    )
    # A class may keep one of these as an attribute, where a function would become a method and a built-in does not.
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


if "REDRESS_CLOCK_OFFSET" in os.environ:
    shift_clock(int(os.environ["REDRESS_CLOCK_OFFSET"]))
if "REDRESS_SEED" in os.environ:
    random.seed(int(os.environ["REDRESS_SEED"]))
if "REDRESS_SPARE_PACKAGES" in os.environ:
    sys.path.append(os.environ["REDRESS_SPARE_PACKAGES"])
