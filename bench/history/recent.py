#!/usr/bin/env python3
"""Reviews a project's latest commits, and sets the cost of each beside one plain run of its suite."""

import argparse
import json
import shlex
import sys
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

import environments
import manifests
import process
from repository import Repository, find_clone

Json = dict[str, Any]

CPU_LIMIT = 900
WALL_LIMIT = 1800


def check_out(repository: Repository, commit: str) -> None:
    """A merge stands for its branch, so it gets the messages of all that it brings in."""
    message = repository.git("log", "--format=%B", f"{commit}^..{commit}")
    change = repository.git("commit-tree", "-p", f"{commit}^", f"{commit}^{{tree}}", text=message).strip()
    repository.switch(f"{change}^{{tree}}")
    repository.git("checkout", "-qfB", "change", change)
    repository.git("branch", "-f", "main", f"{commit}^")


def review(
    repository: Repository, commit: str, variables: dict[str, str], options: argparse.Namespace
) -> Json:
    check_out(repository, commit)
    plain, done = (
        process.run(command, repository.root, variables, CPU_LIMIT, WALL_LIMIT)
        for command in (shlex.split(options.plain), options.command)
    )
    (options.work / f"{repository.root.name}-{commit[:10]}.out").write_text(done.out)
    (options.work / f"{repository.root.name}-{commit[:10]}.err").write_text(done.err)
    document = json.loads(done.out or "{}")
    paths = repository.git("diff", "--name-only", "main", "change").splitlines()
    return {
        "commit": commit[:10],
        "answered": bool(document),
        "complete": bool(document) and not document["unproved"],
        "touches_tests": any("test" in path for path in paths),
        "severities": sorted({it["severity"] for it in document.get("findings", [])}),
        "cpu": round(done.cpu / plain.cpu, 2),
    }


def prepare(repository: Repository, commit: str, options: argparse.Namespace) -> dict[str, str]:
    """Each commit gets its own packages. A whole JavaScript suite needs more than its test files import."""
    if options.runner == "pytest":
        is_alike = manifests.python_packages(repository, commit) == manifests.python_packages(
            repository, repository.tip
        )
        return environments.prepare(
            repository, options.repo, repository.tip if is_alike else commit, "pytest", options.envs
        )
    folder = environments.install(repository, options.repo, repository.tip, options.runner, options.envs)
    manifest = manifests.package_json(repository, commit)
    packages = manifest.get("dependencies", {}) | manifest["devDependencies"]
    if json.loads((folder / "package.json").read_text())["dependencies"] != packages:
        environments.install_node(folder, packages)
    return environments.prepare(repository, options.repo, repository.tip, options.runner, options.envs)


def summarize(rows: list[Json]) -> Json:
    def cost(touches_tests: bool) -> float:
        return float(median([row["cpu"] for row in rows if row["touches_tests"] == touches_tests] or [0]))

    counts = {key: sum(row[key] for row in rows) for key in ("answered", "complete", "touches_tests")}
    severities = Counter(it for row in rows for it in row["severities"])
    return {"commits": len(rows), **counts, **severities, "cpu": cost(False), "cpu_with_tests": cost(True)}


def main() -> None:
    usage = "%(prog)s OWNER/NAME RUNNER PLAIN CLONES ENVS WORK [OPTIONS] -- COMMAND"
    parser = argparse.ArgumentParser(description=__doc__, usage=usage)
    parser.add_argument("repo")
    parser.add_argument("runner")
    parser.add_argument("plain", help="the command of a plain run")
    for name in ("clones", "envs", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--only", action="append", metavar="COMMIT", help="the start of a hash; repeatable")
    dashes = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options = parser.parse_args(sys.argv[1:dashes], argparse.Namespace(command=sys.argv[dashes + 1 :]))
    if not options.command:
        parser.error("give the review command after --")
    repository = Repository(
        find_clone(options.clones, options.repo), options.work / options.repo.split("/")[1]
    )
    rows = []
    for commit in repository.git("rev-list", "--first-parent", f"-{options.count}", repository.tip).split():
        if commit.startswith(tuple(options.only or [""])):
            check_out(repository, commit)
            rows.append(review(repository, commit, prepare(repository, commit, options), options))
            print(json.dumps(rows[-1]), flush=True)
    print(json.dumps(summarize(rows)))


if __name__ == "__main__":
    main()
