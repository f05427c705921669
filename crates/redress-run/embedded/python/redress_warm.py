"""Imports pytest once, and forks for each run that a client asks for. It never loads the project's code."""

from __future__ import annotations

import array
import atexit
import contextlib
import gc
import importlib
import marshal
import os
import runpy
import signal
import socket
import sys
import threading

STREAMS = 3


def preload() -> None:
    import pytest  # noqa: F401
    from _pytest.config import default_plugins

    for name in [*(f"_pytest.{plugin}" for plugin in default_plugins), "difflib", "json", "pdb", "unittest"]:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)


def has_project_code() -> bool:
    """A project may be one of pytest's own dependencies, or be imported by a `.pth` file."""
    trees = tuple(os.environ[name] + os.sep for name in ("REDRESS_CHECKOUT", "REDRESS_SCRATCH"))
    files = (getattr(module, "__file__", None) or "" for module in list(sys.modules.values()))
    is_installed = ("site-packages" + os.sep, sys.base_prefix + "/lib")
    return any(file.startswith(trees) and not any(part in file for part in is_installed) for file in files)


def is_shadowed() -> bool:
    """Whether this version of the code has a namesake of a module that is loaded already."""
    for folder in sys.path:
        if (folder + os.sep).startswith(os.environ["REDRESS_SCRATCH"] + os.sep) and os.path.isdir(folder):
            for name in os.listdir(folder):
                is_module = name.endswith(".py") or os.path.exists(os.path.join(folder, name, "__init__.py"))
                if is_module and name.split(".")[0] in sys.modules:
                    return True
    return False


def take_place_of(client: socket.socket) -> None:
    """Takes over the client's streams, process group, folder, variables and arguments."""
    streams = array.array("i")
    _, [(_, _, data)], _, _ = client.recvmsg(1, socket.CMSG_LEN(STREAMS * streams.itemsize))
    streams.frombytes(data)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    with client, client.makefile("rb") as message:
        group, folder, variables, arguments = marshal.loads(message.read())
    os.setpgid(0, group)
    os.chdir(folder)
    # The others are the server's too, which its start-up files may have changed as they would a run's.
    for name in (b"REDRESS_GUARD", b"NODE_OPTIONS"):
        os.environb.pop(name, None)
    own = (b"REDRESS_", b"NODE_OPTIONS")
    os.environb.update({name: value for name, value in variables.items() if name.startswith(own)})
    sys.argv[1:] = arguments
    # The tree holds another version of the code by now.
    sys.path_importer_cache.clear()


def serve(address: str) -> None:
    """Returns in each fork, and never in the server."""
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address + "~")
        server.listen()
        os.rename(address + "~", address)
        gc.freeze()
        # It has nothing to clear up, and Python's own exit is slow.
        usual = signal.signal(signal.SIGINT, signal.SIG_DFL)
        while True:
            client, _ = server.accept()
            child = os.fork()
            if child == 0:
                signal.signal(signal.SIGINT, usual)
                return take_place_of(client)
            with client, contextlib.suppress(OSError):
                client.sendall(b"%d" % os.waitpid(child, 0)[1])


def leave(ending: SystemExit) -> None:
    """Taking the interpreter apart is a good part of a short run, and only other threads need it."""
    if not isinstance(ending.code, int) or threading.active_count() > 1:
        raise ending
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(ending.code)


if __name__ == "__main__":
    if os.environ.pop("REDRESS_IS_SEEDED", None):
        # A test's own child processes draw their seeds as they always do.
        del os.environ["PYTHONHASHSEED"]
    # Nothing of the import is garbage.
    gc.disable()
    preload()
    gc.enable()
    # No other thread lives on in a fork.
    if not has_project_code() and threading.active_count() == 1:
        serve(sys.argv[1])
        if is_shadowed():
            os.execv(sys.executable, [sys.executable, "-m", "pytest", *sys.argv[1:]])
        try:
            runpy.run_module("pytest", run_name="__main__", alter_sys=True)
        except SystemExit as ending:
            leave(ending)
