#!/usr/bin/env python3
"""Times `redress safety scan` beside oxlint on one folder of tests.

usage: python3 bench/speed/safety.py REDRESS FOLDER

Neither program runs anything in the folder. oxlint uses its default rules.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from cost import compare

OXLINT = Path(__file__).resolve().parents[2] / "tools/node_modules/.bin/oxlint"


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as reports:
        commands = {
            "redress": [str(Path(sys.argv[1]).resolve()), "safety", "scan", ".", "--report-dir", reports],
            "oxlint": [str(OXLINT), "--disable-nested-config", "--silent", "."],
        }
        # oxlint exits with 1 when it finds a fault.
        ours, peer = compare(commands, Path(sys.argv[2]), worst_code=1)
    print(f"redress takes {ours.cpu_seconds / peer.cpu_seconds:.1f} times the CPU")


if __name__ == "__main__":
    main()
