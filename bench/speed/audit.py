#!/usr/bin/env python3
"""Times `redress audit --prove` beside mutmut on one released package.

usage: python3 bench/speed/audit.py REDRESS WORK

WORK is the folder of a run of bench/audit/score.py, whose itsdangerous and environment are used.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from cost import compare

MUTMUT = "mutmut==3.10.0"


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    redress, work = (Path(argument).resolve() for argument in sys.argv[1:])
    subprocess.run([work / "venv/bin/pip", "install", "-q", MUTMUT], check=True)
    os.environ.update(VIRTUAL_ENV=str(work / "venv"), PATH=f"{work}/venv/bin:{os.environ['PATH']}")
    with tempfile.TemporaryDirectory() as parent:
        tree = Path(shutil.copytree(work / "itsdangerous/a", Path(parent, "itsdangerous")))
        with (tree / "pyproject.toml").open("a") as settings:
            settings.write('\n[tool.mutmut]\npaths_to_mutate = ["src/"]\nalso_copy = ["pytest.ini"]\n')
        # One round, since mutmut keeps its results for the next.
        commands = {
            "redress": [str(redress), "audit", "--prove", "--format=json"],
            "mutmut": ["mutmut", "run"],
        }
        ours, peer = compare(commands, tree, rounds=1)
        theirs = subprocess.check_output(["mutmut", "results", "--all=true"], cwd=tree).count(b"\n")
    mutants = sum(len(risk["mutants"]) for risk in json.loads(ours.output)["risks"])
    print(f"{mutants} mutants beside {theirs}, in {ours.seconds / peer.seconds:.3f} of the wall time")


if __name__ == "__main__":
    main()
