"""Reads each runner's report as a map from a test's name to its failure, or to None if it passed."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree

Result = tuple[str, str | None]
Results = dict[str, str | None]


def junit(
    element: ElementTree.Element, groups: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], str, str | None]]:
    for child in element:
        names = (*groups, child.get("name", ""))
        if child.tag == "testsuite":
            yield from junit(child, names)
        elif child.tag == "testcase" and child.find("skipped") is None:
            problems = [it.text or "" for it in child if it.tag in ("failure", "error")]
            yield names, child.get("classname", ""), problems[0] if problems else None


def pytest(report: str, path: str) -> Iterator[Result]:
    module = path.removesuffix(".py").replace("/", ".")
    for names, owner, failure in junit(ElementTree.fromstring(report)):
        if owner.startswith(module):
            yield "::".join([*owner.removeprefix(module).split(".")[1:], names[-1]]), failure


def node(report: str, path: str) -> Iterator[Result]:
    for names, _, failure in junit(ElementTree.fromstring(report)):
        if not names[-1].endswith(path):
            yield " ".join(names), failure


def mocha(report: str, path: str) -> Iterator[Result]:
    document = json.loads(report)
    for outcome in ("passes", "failures"):
        for test in document[outcome]:
            if test.get("file", "").endswith(path) and '" hook' not in test["title"]:
                yield test["fullTitle"], str(test["err"].get("stack")) if outcome == "failures" else None


def jest(report: str, path: str) -> Iterator[Result]:
    for file in json.loads(report)["testResults"]:
        for test in file["assertionResults"]:
            if file["name"].endswith(path) and test["status"] in ("passed", "failed"):
                failure = "\n".join(test["failureMessages"]) if test["status"] == "failed" else None
                yield " ".join([*test["ancestorTitles"], test["title"]]), failure


def go(output: str, _path: str) -> Iterator[Result]:
    events = [json.loads(line) for line in output.splitlines() if line.startswith('{"Time"')]
    printed: dict[str, str] = {}
    for event in events:
        name = event.get("Test", "")
        printed[name] = printed.get(name, "") + event.get("Output", "")
    parents = {name[: slash.start()] for name in printed for slash in re.finditer("/", name)}
    for event in events:
        name = event.get("Test")
        if name and name not in parents and event["Action"] in ("pass", "fail"):
            yield name, printed[name] if event["Action"] == "fail" else None


def cargo(output: str, _path: str) -> Iterator[Result]:
    for name, outcome in re.findall(r"(?m)^test (\S+)(?: - should panic)? \.\.\. (ok|FAILED)$", output):
        printed = output.partition(f"---- {name} stdout ----")[2].partition("\n---- ")[0]
        yield name, printed if outcome == "FAILED" else None


def read(runner: str, report: str, path: str) -> Results:
    """A file that did not load has no results. Nor have tests that cannot be told apart by name."""
    readers = {
        "pytest": pytest,
        "node": node,
        "mocha": mocha,
        "jest": jest,
        "vitest": jest,
        "go": go,
        "cargo": cargo,
    }
    try:
        results = list(readers[runner](report, path))
    except (ValueError, ElementTree.ParseError):
        return {}
    counts = Counter(name for name, _ in results)
    return {name: failure and failure[:3000] for name, failure in results if counts[name] == 1}
