"""Picks the runner for a test file, and says how to start it."""

import re
from pathlib import Path, PurePosixPath

import manifests
from paths import language
from repository import Repository


def choose(repository: Repository, commit: str, test: str) -> str | None:
    if language(test) == "python":
        return "pytest"
    if language(test) == "rust":
        return "cargo"
    if language(test) == "go":
        return "go" if repository.read(commit, "go.mod") else None
    if "node:test" in repository.read(commit, test):
        return "node"
    declared = manifests.package_json(repository, commit).get("devDependencies", {})
    return next((name for name in manifests.NODE_RUNNERS if name in declared), None)


def arguments(repository: Repository, commit: str, runner: str, test: str) -> list[str]:
    """What narrows the runner to this test file."""
    if runner == "pytest":
        # A project's own options tend to ask for plugins, such as coverage, or for its whole suite.
        return [test, "-o", "addopts="]
    if runner == "go":
        return ["-vet=off", f"./{PurePosixPath(test).parent}".removesuffix("/.")]
    if runner == "cargo":
        return ["--test", PurePosixPath(test).stem]
    if runner == "mocha":
        return [*manifests.mocha_options(repository, commit), test]
    return [test]


def command(runner: str, report: Path) -> list[str]:
    return {
        "pytest": [
            "python",
            "-m",
            "pytest",
            "-pno:cacheprovider",
            "--tb=short",
            "--maxfail=60",
            f"--junitxml={report}",
        ],
        "mocha": ["mocha", "--exit", "--no-bail", "--reporter=json", f"--reporter-option=output={report}"],
        "jest": [
            "jest",
            "--ci",
            "--runInBand",
            "--forceExit",
            "--coverage=false",
            "--json",
            f"--outputFile={report}",
        ],
        "vitest": ["vitest", "run", "--coverage.enabled=false", "--reporter=json", f"--outputFile={report}"],
        "node": ["node", "--test", "--test-reporter=junit", f"--test-reporter-destination={report}"],
        "go": ["go", "test", "-json"],
        "cargo": ["cargo", "test", "--offline"],
    }[runner]


def selection(runner: str, tests: list[str]) -> list[str]:
    """Narrows a run to about these tests, for the runners where that saves time."""
    if runner == "pytest" and tests:
        return ["-k", " or ".join(sorted({test.split("[")[0].split("::")[-1] for test in tests}))]
    if runner == "go" and tests:
        return ["-run", "|".join(sorted({f"^{re.escape(test.split('/')[0])}$" for test in tests}))]
    return []
