#!/usr/bin/env python3
"""Fits the weights of the signs of intent to saved evidence, and checks them on repositories left out."""

import argparse
import json
import math
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from score import TRUTH, Json, is_about

SCALE = Path(__file__).parents[2] / "crates/redress-core/src/judge/scale.rs"
START = "start"
# Keeps the weight of a rare sign small.
PENALTY = 0.7
# What a constructed case counts for, beside a real commit.
CONSTRUCTED = 0.5
ROUNDS = 30

Weights = dict[str, float]


@dataclass
class Failure:
    repository: str
    case: str
    is_meant: bool
    signs: list[str]
    # Every case weighs the same, however many tests it fails.
    share: float


def judged(redress: str, repository: Path) -> list[Json]:
    """A saved run without its report is judged again."""
    runs = sorted(repository.glob(".redress/runs/*/evidence.jsonl"))
    if not runs:
        return []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "evidence.jsonl").symlink_to(runs[-1])
        done = subprocess.run([redress, "render", folder, "--format=json"], check=True, capture_output=True)
    answers: list[Json] = json.loads(done.stdout)["classifications"]
    return answers


def labelled(redress: str, case: Json, work: Path) -> list[tuple[Json, str]]:
    """Takes a case of this benchmark or of ../triage."""
    if "truth" in case:
        truth = {it["test"]: it["verdict"] for it in case["truth"]}
        answers = judged(redress, work / "cases" / case["id"] / "repo")
        return [(it, truth[it["test"]]) for it in answers if truth.get(it["test"]) in TRUTH.values()]
    answers = judged(redress, work / case["id"])
    scored = [it for it in answers if any(is_about(it, case, name) for name in case["failing"])]
    return [(it, TRUTH[case["kind"]]) for it in scored]


def weighed(case: Json, answers: list[tuple[Json, str]]) -> list[Failure]:
    """Leaves out what the table decides."""
    repository, worth = (case["repo"], 1.0) if "repo" in case else (case["package"], CONSTRUCTED)
    return [
        Failure(repository, case["id"], truth == "TEST_BUG", it["rule"].split("+"), worth / len(answers))
        for it, truth in answers
        if it["rule"] == "unexplained" or (it["question"] or {}).get("chance_meant") is not None
    ]


def weights_in(source: str) -> Weights:
    found = re.findall(r"^\s+\((\w+), (-?[\d.]+)\),", source, re.MULTILINE)
    return {re.sub(r"(?<=.)([A-Z])", r"-\1", name).lower(): float(weight) for name, weight in found}


SOURCE = SCALE.read_text()
FITTED, FIXED = map(weights_in, SOURCE.split("set by judgement"))
FIXED[START] = float(re.findall(r"START: f64 = (.+);", SOURCE)[0])


def chance(weights: Weights, signs: list[str]) -> float:
    return 1 / (1 + math.exp(-sum(weights.get(it, 0) for it in [START, *signs])))


def fit(failures: list[Failure]) -> Weights:
    """Logistic regression in which both kinds weigh the same. No sign may change sides."""
    totals = {kind: sum(it.share for it in failures if it.is_meant == kind) for kind in (True, False)}
    shares = [it.share * sum(totals.values()) / 2 / totals[it.is_meant] for it in failures]
    weights = dict.fromkeys(FITTED, 0.0) | FIXED
    having = {
        sign: [(it, share) for it, share in zip(failures, shares) if sign in it.signs] for sign in FITTED
    }
    for _ in range(ROUNDS):
        for sign, among in having.items():
            slope, curve = PENALTY * weights[sign], PENALTY
            for failure, share in among:
                predicted = chance(weights, failure.signs)
                slope += share * (predicted - failure.is_meant)
                curve += share / 4
            moved = weights[sign] - slope / curve
            weights[sign] = moved if moved * FITTED[sign] >= 0 else 0.0
    return weights


def held_out(failures: list[Failure]) -> list[tuple[Failure, float]]:
    found: list[tuple[Failure, float]] = []
    for repository in sorted({it.repository for it in failures}):
        weights = fit([it for it in failures if it.repository != repository])
        found += [(it, chance(weights, it.signs)) for it in failures if it.repository == repository]
    return found


def report(failures: list[Failure]) -> None:
    weights, chances = fit(failures), held_out(failures)
    for sign, weight in sorted(weights.items(), key=lambda it: -it[1]):
        meant, other = (
            sum(it.share for it in failures if sign in it.signs and it.is_meant == kind)
            for kind in (True, False)
        )
        print(f"{sign:24}{weight:6.2f}  in {meant:5.1f} stale cases and {other:5.1f} bugs")
    print("With each repository left out in turn:")
    for low, high in [(0, 0.05), (0.05, 0.1), (0.1, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 0.9), (0.9, 1)]:
        meant, other = (
            sum(it.share for it, p in chances if low <= p < high and it.is_meant == kind)
            for kind in (True, False)
        )
        print(f"  a chance of {low:.2f} to {high:.2f}: {meant:5.1f} stale cases and {other:5.1f} bugs")
    rights = [
        sum(it.share for it, p in chances if it.is_meant == kind and (p > 0.5) == kind)
        / sum(it.share for it in failures if it.is_meant == kind)
        for kind in (True, False)
    ]
    print(json.dumps({"balanced": round(sum(rights) / 2, 3)}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("redress")
    parser.add_argument(
        "sets", nargs="+", type=Path, metavar="CASES WORK", help="as they were given to a scorer"
    )
    options = parser.parse_args()
    failures = [
        failure
        for cases, work in zip(options.sets[::2], options.sets[1::2], strict=True)
        for case in json.loads(cases.read_text())
        for failure in weighed(case, labelled(options.redress, case, work.resolve()))
    ]
    report(failures)


if __name__ == "__main__":
    main()
