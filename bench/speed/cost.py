"""Runs programs in turn, and measures the time and memory of each."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROUNDS = 5


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: bytes


def measure(command: list[str], folder: Path | None, worst_code: int) -> Cost:
    """Through GNU time, since a child of this process would start with its memory."""
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile("r") as memory:
        timed = ["time", "--quiet", "--format=%M", f"--output={memory.name}", *command]
        started = time.monotonic()
        process = subprocess.Popen(timed, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        if not 0 <= os.waitstatus_to_exitcode(status) <= worst_code:
            sys.exit(f"{' '.join(command)} failed")
        output.seek(0)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, int(memory.read()) / 1024, output.read())


def medians(
    commands: list[list[str]], folder: Path | None, worst_code: int = 0, rounds: int = ROUNDS
) -> list[Cost]:
    """Each command's, with its last output."""
    runs = [[measure(command, folder, worst_code) for command in commands] for _ in range(rounds)]
    return [
        Cost(
            statistics.median(cost.seconds for cost in costs),
            statistics.median(cost.cpu_seconds for cost in costs),
            statistics.median(cost.megabytes for cost in costs),
            costs[-1].output,
        )
        for costs in zip(*runs, strict=True)
    ]


def compare(
    commands: dict[str, list[str]], folder: Path | None = None, worst_code: int = 0, rounds: int = ROUNDS
) -> list[Cost]:
    costs = medians(list(commands.values()), folder, worst_code, rounds)
    for name, cost in zip(commands, costs, strict=True):
        print(f"{name:12} {cost.seconds:7.3f} s {cost.cpu_seconds:7.3f} s CPU {cost.megabytes:6.0f} MB")
    return costs


def commit(folder: Path) -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    for step in ("add -A", "commit -qm Work --allow-empty"):
        subprocess.run(["git", *identity, *step.split()], cwd=folder, check=True)
