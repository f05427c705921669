"""Runs a command within limits, and leaves none of its processes behind."""

import os
import signal
import subprocess
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Finished:
    out: str
    err: str
    cpu: float


def run(command: list[str], folder: Path, variables: dict[str, str], cpu: int, wall: int) -> Finished:
    """The limit on CPU seconds is the one that counts, since it does not depend on the machine's load."""
    limited = ["sh", "-c", f'ulimit -t {cpu}; exec "$@"', "sh", *command]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        child = subprocess.Popen(
            limited,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            process_group=0,
        )

        def end() -> None:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)

        timer = threading.Timer(wall, end)
        timer.start()
        try:
            _, child.returncode, usage = os.wait4(child.pid, 0)
        finally:
            timer.cancel()
            end()
        out.seek(0)
        err.seek(0)
        texts = [file.read().decode(errors="replace") for file in (out, err)]
    return Finished(texts[0], texts[1], usage.ru_utime + usage.ru_stime)
