#!/usr/bin/env python3
"""Times `redress triage` beside its peers, on seeded pytest suites.

usage: tools/.venv/bin/python bench/speed/triage.py REDRESS

- A green suite, beside a plain run of it.
- One polluter among 1,000 tests, beside detect-test-pollution, for a polluter early, midway and late.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cost import commit, compare

FILES, TESTS_IN_A_FILE = 20, 50
VICTIM = "tests/test_19.py::test_49"


def write_suite(folder: Path, work: int, polluter: int | None) -> None:
    (folder / "tests").mkdir(parents=True)
    (folder / "pytest.ini").write_text("[pytest]\npythonpath = .\n")
    (folder / ".gitignore").write_text("__pycache__\n.pytest_cache\n")
    (folder / "shop.py").write_text("STATE = []\n\ndef total(n):\n    return sum(range(n))\n")
    for file in range(FILES):
        lines = ["import shop\n"]
        for test in range(TESTS_IN_A_FILE):
            lines.append(f"def test_{test}():\n    assert shop.total({work + test}) >= 0\n")
            if file * TESTS_IN_A_FILE + test == polluter:
                lines.append("    shop.STATE.append(1)\n")
        lines.append("    assert not shop.STATE\n" if file == FILES - 1 else "")
        (folder / f"tests/test_{file:02}.py").write_text("".join(lines))
    subprocess.run(["git", "init", "-qb", "main", folder], check=True)
    commit(folder)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    triage = [str(Path(sys.argv[1]).resolve()), "triage", "--format=json", "--no-cache"]
    os.environ.update(VIRTUAL_ENV=sys.prefix, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as parent:
        for work in (1, 200_000):
            write_suite(folder := Path(parent, f"green-{work}"), work, None)
            plain, ours = compare(
                {"pytest": [sys.executable, "-m", "pytest", "-q"], "redress": triage}, folder
            )
            print(f"a green suite takes {ours.seconds / plain.seconds:.2f} times its plain run\n")
        for polluter in (37, 500, 920):
            write_suite(folder := Path(parent, f"polluted-{polluter}"), 1, polluter)
            bisect = [
                f"{sys.prefix}/bin/detect-test-pollution",
                "--failing-test",
                VICTIM,
                "--tests",
                "tests",
            ]
            peer, ours = compare({"peer": bisect, "redress": triage}, folder, rounds=3)
            name = f"tests/test_{polluter // TESTS_IN_A_FILE:02}.py::test_{polluter % TESTS_IN_A_FILE}"
            if f'"polluter": "{name}"'.encode() not in ours.output or name.encode() not in peer.output:
                sys.exit(f"{name} was not found by both")
            print(f"polluter {polluter} takes {ours.seconds / peer.seconds:.2f} of the peer's wall time\n")


if __name__ == "__main__":
    main()
