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
    with tempfile.TemporaryFile() as output:
        started = time.monotonic()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        if not 0 <= os.waitstatus_to_exitcode(status) <= worst_code:
            sys.exit(f"{command[0]} failed")
        output.seek(0)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def compare(commands: dict[str, list[str]], folder: Path | None = None, worst_code: int = 0, rounds: int = ROUNDS) -> list[Cost]:
    """Prints and returns each command's medians, with its last output."""
    runs = [[measure(command, folder, worst_code) for command in commands.values()] for _ in range(rounds)]
    medians = []
    for name, costs in zip(commands, zip(*runs, strict=True), strict=True):
        seconds = statistics.median(cost.seconds for cost in costs)
        cpu = statistics.median(cost.cpu_seconds for cost in costs)
        memory = statistics.median(cost.megabytes for cost in costs)
        print(f"{name:12} {seconds:7.3f} s {cpu:7.3f} s CPU {memory:6.0f} MB")
        medians.append(Cost(seconds, cpu, memory, costs[-1].output))
    return medians
