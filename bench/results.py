#!/usr/bin/env python3
"""Times `redress results` beside junitparser on one large JUnit report.

usage: tools/.venv/bin/python bench/results.py REDRESS [REPORT]

Without a report, a seeded one of 200,000 cases is written. redress reads and clusters it;
junitparser only counts. Their counts must agree.
"""

from __future__ import annotations

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

CASES = 200_000
CASES_IN_A_SUITE = 50
FAILURE_SHARE = 0.05
CAUSES = 60
ROUNDS = 5

PEER = """
import json, sys
from junitparser import JUnitXml
tests = failed = 0
for suite in JUnitXml.fromfile(sys.argv[1]):
    for case in suite:
        tests += 1
        failed += not case.is_passed and not case.is_skipped
print(json.dumps({"totals": {"tests": tests, "failed": failed}}))
"""


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float
    counts: tuple[int, int]


def case(chance: random.Random, suite: str, number: int) -> str:
    start = f'<testcase classname="{suite}" name="handles_order_{number}" time="{chance.random():.3f}"'
    if chance.random() >= FAILURE_SHARE:
        return f"{start}/>\n"
    cause = int(CAUSES ** chance.random())
    message = f"order {chance.getrandbits(32):08x} is closed on port {chance.randrange(1024, 65536)}"
    frames = [f"shop.orders.Step{cause}.run(Step{cause}.java:{10 + depth})" for depth in range(5)]
    frames += ["org.junit.runners.ParentRunner.runLeaf(ParentRunner.java:366)"] * 15
    trace = "".join(f"\n\tat {frame}" for frame in frames)
    failure = f'<failure type="java.lang.IllegalStateException" message="{message}">{trace}</failure>'
    return f"{start}>{failure}</testcase>\n"


def write_report(path: Path) -> None:
    chance = random.Random(1)
    with path.open("w", encoding="utf-8") as report:
        report.write("<testsuites>\n")
        for index in range(CASES // CASES_IN_A_SUITE):
            suite = f"shop.orders.Checkout{index}Test"
            cases = "".join(case(chance, suite, number) for number in range(CASES_IN_A_SUITE))
            report.write(f'<testsuite name="{suite}">\n{cases}</testsuite>\n')
        report.write("</testsuites>\n")


def measure(command: list[str]) -> Cost:
    with tempfile.TemporaryFile() as output:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)
        if status != 0:
            sys.exit(f"{command[0]} failed")
        output.seek(0)
        totals = json.load(output)["totals"]
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, (totals["tests"], totals["failed"]))


def compare(redress: str, report: Path) -> None:
    commands = {
        "redress": [redress, "results", str(report), "--format=json"],
        "junitparser": [sys.executable, "-c", PEER, str(report)],
    }
    rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(ROUNDS)]
    if len({cost.counts for costs in rounds for cost in costs.values()}) != 1:
        sys.exit(f"the counts differ: {rounds[0]}")
    cpu = {name: statistics.median(costs[name].cpu_seconds for costs in rounds) for name in commands}
    memory = {name: statistics.median(costs[name].megabytes for costs in rounds) for name in commands}
    for name in commands:
        print(f"{name:12} {cpu[name]:6.3f} s CPU {memory[name]:6.0f} MB")
    speed, size = cpu["junitparser"] / cpu["redress"], memory["redress"] / memory["junitparser"]
    print(f"redress takes {speed:.1f} times less CPU, in {size:.2f} of the memory")


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        report = Path(sys.argv[2]) if len(sys.argv) == 3 else Path(folder, "report.xml")
        if len(sys.argv) == 2:
            write_report(report)
        compare(sys.argv[1], report)


if __name__ == "__main__":
    main()
