#!/usr/bin/env python3
"""Measures how much more time and memory each job takes on ten times the input.

usage: python3 bench/speed/growth.py REDRESS [JOB...]

It exits with 1 if either grows more than twelvefold.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from cost import commit, medians

MOST_GROWTH = 12
Files = dict[str, str]
# For a size: the base's files, the files that the change writes, and the arguments.
Job = Callable[[int], tuple[Files, Files, str]]


def report(tests: int, one_fails_in: int) -> str:
    def case(n: int) -> str:
        failure = f'<failure type="E{n % 50}" message="order {n} is closed"/>' * (n % one_fails_in == 0)
        return f'<testcase classname="test_{n // 50}" name="test_{n} works">{failure}</testcase>\n'

    return f'<testsuite name="pytest">{"".join(map(case, range(tests)))}</testsuite>'


def results(size: int) -> tuple[Files, Files, str]:
    return {"report.xml": report(50_000 * size, 20)}, {}, "results report.xml"


def failures(size: int) -> tuple[Files, Files, str]:
    tests = {f"test_{n}.py": "import shop\n" for n in range(20 * size)}
    reports = {name: report(1000 * size, 2) for name in ("report.xml", "past/1.xml", "past/2.xml")}
    return (
        {**tests, **reports},
        {"shop.py": "A = 1\n"},
        "triage --no-run-suite --results report.xml --history past",
    )


def view(n: int) -> str:
    return (
        f"from flask import abort\nfrom app import app\n\n@app.post('/posts{n}/<id>')\n"
        f"def edit_{n}(user, post):\n    if post.owner_id != user.id:\n        abort(403)\n"
        f"    return 'Saved {n}'\n"
    )


def application(files: int) -> Files:
    test = "from views.v{0} import edit_{0}\n\ndef test_edit():\n    assert edit_{0}(1, 2) == 'Saved {0}'\n"
    tests = {f"tests/test_{n}.py": test.format(n) for n in range(files)}
    return {**tests, **{f"views/v{n}.py": view(n) for n in range(files)}}


def change(size: int) -> tuple[Files, Files, str]:
    edited = {f"views/v{n}.py": view(n).replace("Saved", "Stored") for n in range(200 * size)}
    return application(200 * size), edited, "triage --no-run-suite"


def audit(size: int) -> tuple[Files, Files, str]:
    return application(500 * size), {}, "audit"


def scan(size: int) -> tuple[Files, Files, str]:
    tests = "".join(f"test('{n}', ({{ page }}) => save(page, 'Save {n}'));\n" for n in range(20))
    start = "import { test } from '@playwright/test';\nimport { save } from './page';\n"
    page = "export const save = (page, name) => page.getByRole('button', { name }).click();\n"
    return {"page.ts": page, **{f"{n}.spec.ts": start + tests for n in range(200 * size)}}, {}, "safety scan"


def long_file(size: int) -> tuple[Files, Files, str]:
    tests = "".join(f"def test_{n}():\n    requests.get('/{n}')\n" for n in range(500 * size))
    return {"test_a.py": f"import requests\n{tests}"}, {}, "safety scan"


def prepare(folder: Path, base: Files, edited: Files) -> None:
    subprocess.run(["git", "init", "-qb", "main", folder], check=True)
    for files in (base, edited):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        commit(folder)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    jobs: list[Job] = [results, failures, change, audit, scan, long_file]
    worst = 0.0
    for job in [job for job in jobs if job.__name__ in sys.argv[2:] or len(sys.argv) == 2]:
        costs = []
        for size in (1, 10):
            base, edited, arguments = job(size)
            with tempfile.TemporaryDirectory() as folder:
                prepare(Path(folder), base, edited)
                command = [str(Path(sys.argv[1]).resolve()), *arguments.split(), "--format=json"]
                costs += medians([command], Path(folder), rounds=3)
        small, large = costs
        time, memory = large.cpu_seconds / small.cpu_seconds, large.megabytes / small.megabytes
        print(f"{job.__name__:10} CPU {time:5.1f} times ({large.cpu_seconds:.2f} s), memory {memory:.1f}")
        worst = max(worst, time, memory)
    sys.exit(worst > MOST_GROWTH)


if __name__ == "__main__":
    main()
