"""Hooks libraries as they are imported: those that write past Python's sockets, and Playwright."""

from __future__ import annotations

import functools
import importlib.abc
import sys
from collections.abc import Callable
from typing import Any

from redress_guard_caller import note_browser_call
from redress_guard_line import unguarded


def refusing(what: str, connects_itself: bool = True) -> Callable[[], None]:
    return functools.partial(unguarded, what, connects_itself)


# By module: what to hook in it, and what to do before each call of that.
HOOKS: dict[str, tuple[str, Callable[[], None]]] = {
    "curl_cffi.curl": ("Curl.__init__", refusing("curl_cffi")),
    "eventlet": ("monkey_patch", refusing("eventlet")),
    "gevent.monkey": ("patch_socket", refusing("gevent")),
    "grpc._channel": ("Channel.__init__", refusing("grpc")),
    "grpc.aio._channel": ("Channel.__init__", refusing("grpc")),
    "OpenSSL.SSL": ("Connection.set_connect_state", refusing("pyOpenSSL", connects_itself=False)),
    "playwright._impl._sync_base": ("SyncBase._sync", note_browser_call),
    "playwright._impl._transport": ("PipeTransport.send", note_browser_call),
    "playwright._impl.transport": ("PipeTransport.send", note_browser_call),
    "pycurl": ("Curl", refusing("pycurl")),
    "uvloop": ("Loop.__init__", refusing("uvloop")),
}


def around(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """The replacement gets the original before its arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def hooked(*arguments: Any, **named: Any) -> Any:
        return replacement(original, *arguments, **named)

    setattr(owner, name, hooked)


def hook(module: Any) -> None:
    target, before = HOOKS[module.__name__]
    *owners, name = target.split(".")

    def replacement(original: Any, /, *arguments: Any, **named: Any) -> Any:
        before()
        return original(*arguments, **named)

    try:
        around(functools.reduce(getattr, owners, module), name, replacement)
    except (AttributeError, TypeError):
        # This version is built otherwise, so importing it counts as using it.
        before()


class HookingLoader(importlib.abc.Loader):
    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def create_module(self, spec: Any) -> Any:
        return self.loader.create_module(spec)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        hook(module)


class HookingFinder(importlib.abc.MetaPathFinder):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in HOOKS:
            return None
        for finder in sys.meta_path:
            spec = None if finder is self else finder.find_spec(name, path, target)
            if spec is not None:
                spec.loader = spec.loader and HookingLoader(spec.loader)
                return spec
        return None


def install() -> None:
    sys.meta_path.insert(0, HookingFinder())
    for name in HOOKS.keys() & sys.modules.keys():
        hook(sys.modules[name])
