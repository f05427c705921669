"""Runs one version of a test file on any commit of a repository."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import environments
import manifests
import process
import runners
from repository import Overlay, Repository

import reports

SLOW_CPU = 6
CPU_LIMIT = 12
WALL_LIMIT = 300
MAX_EMPTY_RUNS = 3


@dataclass(frozen=True)
class Setup:
    runner: str
    env: str
    test: str
    args: list[str]
    overlay: Overlay


@dataclass
class Run:
    results: reports.Results
    cpu: float

    def passed(self) -> set[str]:
        return {name for name, failure in self.results.items() if failure is None}

    def failed(self) -> set[str]:
        return set(self.results) - self.passed()


@dataclass
class Trials:
    name: str
    repository: Repository
    envs: Path
    saved: Path
    offered: dict[str, set[str]] = field(default_factory=dict)
    empty_runs: Counter[tuple[str, str]] = field(default_factory=Counter)
    broken: set[str] = field(default_factory=set)
    working: set[str] = field(default_factory=set)
    slow: set[str] = field(default_factory=set)

    def set_up(self, commit: str, test: str, overlay: Overlay) -> Setup | None:
        runner = runners.choose(self.repository, commit, test)
        if runner is None or test in self.slow:
            return None
        needs = self.needs(commit, runner)
        env = next((env for env, packages in self.offered.items() if needs <= packages), commit)
        self.offered.setdefault(env, needs)
        if env in self.broken or self.empty_runs[env, test] >= MAX_EMPTY_RUNS:
            return None
        return Setup(runner, env, test, runners.arguments(self.repository, commit, runner, test), overlay)

    def needs(self, commit: str, runner: str) -> set[str]:
        """An install costs many runs, so any environment with about these packages will do."""
        if runner in ("go", "cargo"):
            return {f"{runner} {self.repository.year(commit)}"}
        if runner == "pytest":
            packages = manifests.python_packages(self.repository, commit)
            return {re.sub(r"\s*[>;].*", "", it).lower() for it in packages}
        runtime = manifests.package_json(self.repository, commit).get("dependencies", {})
        majors = {name + version.lstrip("^~").split(".")[0] for name, version in runtime.items()}
        return {runner, *majors, *manifests.node_packages(self.repository, commit)}

    def run(self, setup: Setup, commit: str, only: set[str] | None = None) -> Run:
        """Runs are saved, so that mining again with a larger budget goes on where it stopped."""
        tree = self.repository.tree(commit, setup.overlay)
        args = setup.args + runners.selection(setup.runner, sorted(only or ()))
        saved = self.saved / hashlib.sha256(f"{tree} {setup.env} {args}".encode()).hexdigest()
        if not saved.exists():
            saved.write_text(json.dumps(vars(self.execute(setup, tree, args))))
        run = Run(**json.loads(saved.read_text()))
        # The first run in an environment, and any run of Go or cargo, is mostly compiling.
        if run.cpu > SLOW_CPU and setup.env in self.working and setup.runner not in ("go", "cargo"):
            self.slow.add(setup.test)
        if run.passed():
            self.working.add(setup.env)
            self.empty_runs[setup.env, setup.test] = 0
        elif only is None:
            self.empty_runs[setup.env, setup.test] += 1
        return run

    def execute(self, setup: Setup, tree: str, args: list[str]) -> Run:
        self.repository.switch(tree)
        try:
            variables = environments.prepare(self.repository, self.name, setup.env, setup.runner, self.envs)
        except RuntimeError:
            self.broken.add(setup.env)
            return Run({}, 0)
        report = self.saved / "report"
        report.unlink(missing_ok=True)
        command = runners.command(setup.runner, report) + args
        done = process.run(command, self.repository.root, variables, CPU_LIMIT, WALL_LIMIT)
        text = report.read_text(errors="replace") if report.exists() else done.out
        return Run(reports.read(setup.runner, text, setup.test), done.cpu)
