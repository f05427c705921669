"""Runs programs in turn, and measures the CPU time and memory of each."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROUNDS = 5


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float
    output: bytes


def measure(command: list[str], folder: Path | None, worst_code: int) -> Cost:
    with tempfile.TemporaryFile() as output:
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=output).pid, 0)
        if not 0 <= os.waitstatus_to_exitcode(status) <= worst_code:
            sys.exit(f"{command[0]} failed")
        output.seek(0)
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def compare(commands: dict[str, list[str]], folder: Path | None = None, worst_code: int = 0) -> list[Cost]:
    """Prints and returns each command's medians, with its last output."""
    rounds = [[measure(command, folder, worst_code) for command in commands.values()] for _ in range(ROUNDS)]
    medians = []
    for name, costs in zip(commands, zip(*rounds, strict=True), strict=True):
        cpu = statistics.median(cost.cpu_seconds for cost in costs)
        memory = statistics.median(cost.megabytes for cost in costs)
        print(f"{name:12} {cpu:6.3f} s CPU {memory:6.0f} MB")
        medians.append(Cost(cpu, memory, costs[-1].output))
    return medians
