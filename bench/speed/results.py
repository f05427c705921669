#!/usr/bin/env python3
"""Times `redress results` beside junitparser on one large JUnit report.

usage: tools/.venv/bin/python bench/speed/results.py REDRESS [REPORT]

Without a report, a seeded one of 200,000 cases is written. redress reads and clusters it;
junitparser only counts. Their counts must agree.
"""

from __future__ import annotations

import json
import random
import sys
import tempfile
from pathlib import Path

from cost import compare

CASES = 200_000
CASES_IN_A_SUITE = 50
FAILURE_SHARE = 0.05
CAUSES = 60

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


def race(redress: str, report: Path) -> None:
    commands = {
        "redress": [redress, "results", str(report), "--format=json"],
        "junitparser": [sys.executable, "-c", PEER, str(report)],
    }
    ours, peer = compare(commands)
    totals = [json.loads(cost.output)["totals"] for cost in (ours, peer)]
    if len({(counts["tests"], counts["failed"]) for counts in totals}) != 1:
        sys.exit(f"the counts differ: {totals}")
    speed, size = peer.cpu_seconds / ours.cpu_seconds, ours.megabytes / peer.megabytes
    print(f"redress takes {speed:.1f} times less CPU, in {size:.2f} of the memory")


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        report = Path(sys.argv[2]) if len(sys.argv) == 3 else Path(folder, "report.xml")
        if len(sys.argv) == 2:
            write_report(report)
        race(sys.argv[1], report)


if __name__ == "__main__":
    main()
