#!/usr/bin/env python3
"""Finds commits at which a test starts to fail, verifies each by running, and prints it as a line of JSON."""

import argparse
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import candidates
import paths
import runners
from candidates import Commit
from repository import Repository, find_clone
from trials import Setup, Trials

Case = dict[str, Any]

MAX_OTHER_FAILURES = 25


def verified(trials: Trials, setup: Setup, kind: str, commit: str, tests: set[str]) -> Case | None:
    """The case, if some of the tests pass before the commit and fail on it when their whole file runs."""
    if not tests:
        return None
    after = trials.run(setup, commit)
    if setup.test in trials.slow:
        return None
    failing = sorted(tests & after.failed() & trials.run(setup, f"{commit}^").passed())
    if not failing or len(after.failed()) - len(failing) > MAX_OTHER_FAILURES:
        return None
    return {
        "id": f"{trials.name.replace('/', '-').lower()}-{commit[:7]}",
        "repo": trials.name,
        "kind": kind,
        "commit": commit,
        **vars(setup),
        "failing": failing,
        "culprit": [],
        "output": after.results[failing[0]],
    }


def stale(trials: Trials, commit: Commit) -> Case | None:
    test = candidates.rewritten_test(trials.repository, commit)
    setup = test and trials.set_up(commit.parent, test, commit.overlay(test, commit.parent))
    if not setup or not (failing := trials.run(setup, commit.id).failed()):
        return None
    updated = trials.run(replace(setup, overlay=commit.overlay(setup.test, commit.id)), commit.id)
    if not updated.results and trials.repository.read(commit.id, setup.test):
        return None
    return verified(trials, setup, "stale", commit.id, failing - updated.failed())


def bisect(trials: Trials, setup: Setup, tests: set[str], good: str, bad: str) -> str | None:
    """The first commit on which a test does not pass. Git picks the steps, so branches are followed."""
    sources = [f"*{ending}" for ending, it in paths.LANGUAGES.items() if it == paths.language(setup.test)]
    goods = [good]
    while step := trials.repository.git("rev-list", "--bisect", bad, "--not", *goods, "--", *sources).strip():
        if step == bad:
            break
        if tests <= trials.run(setup, step, tests).passed():
            goods.append(step)
        else:
            bad = step
    return bad if len(trials.repository.parents(bad)) == 1 else None


def breaking_commit(
    trials: Trials, setup: Setup, fix: Commit, tests: set[str], steps: list[str]
) -> str | None:
    """Looks just before each step for a commit on which a test passes, as it does on the fix."""
    for step in steps:
        parents = trials.repository.parents(step)
        run = trials.run(setup, parents[0], tests)
        if run.passed() & tests and (
            passed := run.passed() & tests & trials.run(setup, fix.id, tests).passed()
        ):
            if passed <= trials.run(setup, step, tests).passed():
                return bisect(trials, setup, passed, step, fix.parent)
            return step if len(parents) == 1 else bisect(trials, setup, passed, parents[0], step)
        # Tests that do not load here will hardly load on older code.
        if not run.results:
            break
    return None


def regression(trials: Trials, fix: Commit, hinted: bool) -> Case | None:
    test = fix.tests(fix.added)[0]
    steps = candidates.steps_back(trials.repository, fix, hinted)
    setup = trials.set_up(fix.id, test, fix.overlay(test, fix.id)) if steps else None
    if not setup:
        return None
    before = trials.run(setup, fix.parent)
    if not before.failed() or test in trials.slow:
        return None
    commit = breaking_commit(trials, setup, fix, before.failed(), steps)
    if not commit or len(trials.repository.parents(commit)) != 1:
        return None
    if setup.runner != "node" and runners.choose(trials.repository, commit, test) != setup.runner:
        return None
    tests = before.failed() & trials.run(setup, fix.id, before.failed()).passed()
    case = verified(trials, setup, "regression", commit, tests)
    return case and case | {"fix": fix.id}


def cpu_spent() -> float:
    return sum(os.times()[:4])


def mine(trials: Trials, options: argparse.Namespace) -> Iterator[Case]:
    commits = candidates.history(trials.repository, options.since)
    fixes = candidates.fixes(trials.repository, commits, options.since) if options.regressions else []
    taken: set[str] = set()
    for wanted, attempts in (
        (options.stale, (stale(trials, commit) for commit in commits)),
        (options.regressions, (regression(trials, fix, hinted) for fix, hinted in fixes)),
    ):
        enough, deadline = len(taken) + wanted, cpu_spent() + options.cpu
        for case in attempts if wanted else ():
            if case and case["commit"] not in taken:
                taken.add(case["commit"])
                yield case
            if len(taken) == enough or cpu_spent() > deadline:
                break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in ("clones", "envs", "work"):
        parser.add_argument(folder, type=lambda text: Path(text).resolve())
    parser.add_argument("names", nargs="+", metavar="owner/name")
    parser.add_argument("--stale", type=int, default=5, help="how many to find in a repository")
    parser.add_argument("--regressions", type=int, default=7, help="how many to find in a repository")
    parser.add_argument("--cpu", type=float, default=120, help="CPU seconds for each kind in a repository")
    parser.add_argument("--since", default="2017-01-01", help="older code seldom runs on today's tools")
    options = parser.parse_args()
    for name in options.names:
        folder = options.work / name.replace("/", "+")
        repository = Repository(find_clone(options.clones, name), folder / "tree")
        (folder / "runs").mkdir(exist_ok=True)
        for case in mine(Trials(name, repository, options.envs, folder / "runs"), options):
            print(json.dumps(case), flush=True)


if __name__ == "__main__":
    main()
