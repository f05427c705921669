#!/usr/bin/env python3
"""Scores the predictions of `triage --no-run-suite` against the failures that score.py found."""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from score import TRUTH, Json


def predict(redress: str, repository: Path) -> list[Json]:
    """In a clone, so that the case's latest saved run stays the real one."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "--quiet", repository, folder], check=True)
        command = [redress, "triage", "--no-run-suite", "--against=origin/main", "--format=json"]
        done = subprocess.run(command, cwd=folder, capture_output=True)
    answers: list[Json] = json.loads(done.stdout)["classifications"]
    return answers


def covers(prediction: Json, failure: Json) -> bool:
    """A prediction names a file, or a test without its parameters."""
    return prediction["test"] in (failure["path"], failure["test"], failure["test"].split("[")[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("redress")
    parser.add_argument("cases", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    total: Counter[str] = Counter()
    for case in json.loads(options.cases.read_text()):
        output = options.work / f"{case['id']}.out"
        run = json.loads(output.exists() and output.read_text() or "{}")
        failures = [it for it in run.get("classifications", []) if it["in_scope"]]
        if run.get("mode") != "OBSERVED" or not failures:
            continue
        # Only the case's own file was run, so nothing is known of the others.
        files = {it["path"] for it in failures}
        predicted = [it for it in predict(options.redress, options.work / case["id"]) if it["path"] in files]
        true = [it for it in predicted if any(covers(it, failure) for failure in failures)]
        total.update(cases=1, cases_foreseen=bool(true), predicted=len(predicted), true=len(true))
        total.update(right_verdict=sum(it["verdict"] == TRUTH[case["kind"]] for it in true))
        total.update(failing=len(failures), found=sum(any(covers(p, it) for p in true) for it in failures))
    precision, recall = total["true"] / max(total["predicted"], 1), total["found"] / max(total["failing"], 1)
    print(json.dumps({**total, "precision": round(precision, 3), "recall": round(recall, 3)}))


if __name__ == "__main__":
    main()
