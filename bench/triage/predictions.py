#!/usr/bin/env python3
"""Score the failures that `redress triage --no-run-suite` predicts against those that happen.

usage: predictions.py REDRESS CASES.json DIR

A prediction names a test function or a file, so a test's parameters are left out on both sides.
"""

from __future__ import annotations

import json
import sys
from collections import Counter
from pathlib import Path

from bench_cases import build, load
from triage_bench import environment, run


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    redress, cases, work = (Path(argument).resolve() for argument in sys.argv[1:])
    command = [str(redress), "triage", "--no-run-suite", "--against", "main", "--format", "json"]
    total: Counter[str] = Counter()
    for case in load(cases):
        home = build(case, work, work / "cases" / case.id)
        with environment(home) as env:
            answers = {it["test"]: it for it in json.loads(run(command, home, env)[1])["classifications"]}
        truths = {truth.test.split("[")[0]: truth.verdict for truth in case.truth}
        found = answers.keys() & truths.keys()
        total.update(failing=len(truths), predicted=len(answers), found=len(found))
        for test in found:
            is_right = answers[test]["verdict"] == truths[test]
            is_masked = truths[test] == "APPLICATION_BUG" and answers[test]["confidence"] != "low"
            total.update(right_verdict=is_right, masked=is_masked and not is_right)
        print(f"{case.id} {case.kind}/{case.variant}: {len(found)} of {len(truths)}", flush=True)
        for test in answers.keys() - found:
            print(f"    passes: {test}: {answers[test]['rationale']}")
    precision, recall = total["found"] / max(total["predicted"], 1), total["found"] / total["failing"]
    print(json.dumps({**total, "precision": round(precision, 3), "recall": round(recall, 3)}))


if __name__ == "__main__":
    main()
