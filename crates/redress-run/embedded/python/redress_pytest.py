"""The pytest plugin through which redress selects tests and learns their results.

PYTEST_DONT_REWRITE, which would cost each run its time.
"""

from __future__ import annotations

import argparse
import os
import re
import sys
import traceback
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

import pytest
import redress_failure
import redress_watch
from _pytest.reports import CollectReport
from redress_events import (
    REQUEST,
    ROOT,
    SELECTED,
    TRACER,
    emit,
    failed,
    failed_with,
    report_foreign_code,
    well_formed,
)

# Python 3.8 cannot evaluate it.
if TYPE_CHECKING:
    Wrapper = Generator[None, Any, None]

ANSWERED = "one failure was enough"
# Options of plugins that redress turns off, which a project's CI may have and this machine may lack.
IDLE_OPTION = re.compile(
    r"-n$|--(numprocesses|dist|html|reruns(-delay)?|cov(-report|-config|-context|-fail-under)?)$"
)
IDLE_SWITCH = re.compile(r"--(cov-branch|cov-append|no-cov|no-cov-on-fail|self-contained-html)$")
LACKING: list[str] = []
# The words of the selected tests' ids, unless some file is to run whole.
ASKED_FOR = (
    {word for test in SELECTED for word in re.findall(r"\w+", test["id"])}
    if SELECTED and not any(test["is_whole_file"] for test in SELECTED)
    else None
)


def portable(node_id: str) -> str:
    """Some parameters hold the path of the tree."""
    return well_formed(node_id.replace(ROOT, REQUEST["checkout"]))


def failure_of(report: Any) -> dict[str, Any]:
    detail = report.longreprtext
    described = getattr(report, "redress_failure", None) or {"message": detail}
    if described.get("kind") == "FixtureLookupError":
        described = {**described, "message": getattr(report.longrepr, "errorstring", detail)}
    elif described.get("kind") in ("DocTestFailure", "MultipleDoctestFailures"):
        described = {"kind": "AssertionError", "message": detail[detail.find("Expected") :]}
    return failed(described, detail)


def report_set_up(error: BaseException, file: str) -> None:
    emit("result", id=os.path.relpath(file), file=file, unit="set_up", **failed_with(error))


class Chooser:
    """Keeps the tests that are asked for. Under xdist each worker has one."""

    def __init__(self, root: str, has_groups: bool) -> None:
        self.root, self.has_groups = root, has_groups

    def identify(self, node_id: str) -> dict[str, Any]:
        # xdist adds a test's group to its id, and a rerun has no xdist.
        name = re.sub(r"@[^\]/]*$", "", node_id) if self.has_groups else node_id
        return {"id": portable(name), "file": os.path.join(self.root, node_id.split("::")[0])}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        yield
        if items and items[0].config.pluginmanager.hasplugin("randomly"):
            emit("plan", shuffles=True)
        for item in items if items and items[0].config.option.collectonly else []:
            titles = item.nodeid.split("[")[0].split("::")[1:]
            emit("listed", titles=titles, **self.identify(item.nodeid))
        if SELECTED is not None:
            places = {
                os.path.join(ROOT, test["path"]) if test["is_whole_file"] else test["id"]: place
                for place, test in enumerate(SELECTED)
            }
            named = [(self.identify(item.nodeid), item) for item in items]
            placed = [(places.get(it["id"], places.get(it["file"], -1)), item) for it, item in named]
            items[:] = [item for place, item in sorted(placed, key=lambda pair: pair[0]) if place >= 0]
        elif REQUEST["done"]:
            done = {test["id"] for test in REQUEST["done"]}
            items[:] = [item for item in items if self.identify(item.nodeid)["id"] not in done]


class Reporter(Chooser):
    """Writes events. Under xdist only the controller has one."""

    def __init__(self, root: str, has_groups: bool) -> None:
        super().__init__(root, has_groups)
        self.results: dict[str, dict[str, Any]] = {}

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            emit("start", unit="file", **self.identify(collector.nodeid))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        outcome = failure_of(report) if report.failed else {"outcome": report.outcome}
        emit("result", unit="file", **self.identify(report.nodeid or "."), **outcome)

    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        if REQUEST["stop_at_failure"] and self.results.get(item.nodeid, {}).get("outcome") == "failed":
            item.session.shouldstop = ANSWERED

    def pytest_runtest_logstart(self, nodeid: str, location: tuple[str, int | None, str]) -> None:
        test = self.identify(nodeid)
        # An inherited or wrapped test is declared in some other file.
        if location[1] is not None and location[1] >= 0 and nodeid.startswith(location[0]):
            test["line"] = location[1] + 1
        self.results[nodeid] = {**test, "outcome": "skipped"}
        emit("start", **test)
        if TRACER is not None:
            TRACER.start()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        result = self.results.setdefault(
            report.nodeid, {**self.identify(report.nodeid), "outcome": "skipped"}
        )
        if result["outcome"] in ("failed", "timed_out"):
            # A test with failed subtests ends by counting them.
            if report.failed and not str(report.longrepr).startswith("contains "):
                later = failure_of(report)
                result.setdefault("also", []).append(f"{later.get('kind', 'Error')}: {later['message']}")
        elif report.failed:
            result.update(failure_of(report))
        elif report.when == "call":
            result["outcome"] = report.outcome
        # A worker that crashed never finishes its test.
        if report.when not in ("setup", "call", "teardown"):
            self.pytest_runtest_logfinish(report.nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        result = self.results.pop(nodeid, None)
        if result is not None:
            emit("result", **result, lines=TRACER.stop() if TRACER is not None else {})

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        report_set_up(excinfo.value, os.path.abspath("conftest.py"))

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        report_foreign_code()
        if not session.config.option.collectonly:
            emit("collected", count=session.testscollected)
        is_whole = exitstatus in (0, 1, 5) and not (session.shouldfail or session.shouldstop)
        if is_whole or session.shouldstop == ANSWERED:
            emit("end")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, parser: Any, args: list[str]) -> Wrapper:
    if __name__ in sys.argv:
        hide_options(sys.argv.index(__name__) - 1)
    # pytest-cov would write into the tree, and take the tracer's place.
    early_config.known_args_namespace.cov_source = []
    error = (yield).excinfo
    if error is not None and type(error[1]).__name__ == "ConftestImportFailure":
        report_set_up(error[1], str(error[1].path))
    elif error is None:
        drop_idle_options(args, parser.parse_known_and_unknown_args(args)[1])


def hide_options(first: int) -> None:
    """Code under test must not see our options, but a plugin that restarts pytest needs them."""
    theirs, ours = sys.argv[1:first], sys.argv[first:]
    del sys.argv[first:]

    def restoring(execute: Callable[..., None]) -> Callable[..., None]:
        def again(path: str, words: list[str], *environment: object) -> None:
            is_restart = os.getpid() == own_process and list(words[-len(sys.argv) :]) == [
                sys.argv[0],
                *theirs,
            ]
            execute(path, [*words, *ours] if is_restart else words, *environment)

        return again

    own_process = os.getpid()
    vars(os).update(execv=restoring(os.execv), execve=restoring(os.execve))


def drop_idle_options(args: list[str], unknown: list[str]) -> None:
    """Any other unknown option stays an error, since it may choose the tests or keep them off the network."""
    idle = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in dict.fromkeys(word.split("=")[0] for word in unknown):
        if IDLE_OPTION.match(name):
            idle.add_argument(name, nargs="?")
        elif IDLE_SWITCH.match(name):
            idle.add_argument(name, action="store_true")
        else:
            continue
        LACKING.append(name)
    if LACKING:
        args[:] = idle.parse_known_args(args)[1]


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Wrapper:
    updates = REQUEST["updates_snapshots"]
    options: dict[str, Any] = {"maxfail": 0, "continue_on_collection_errors": True, "usepdb": False}
    options.update(stepwise=False, looponfail=False, reruns=0, force_reruns=0, snapshot_update=updates)
    options.update(update_snapshots=updates, xmlpath=None, htmlpath=None, lf=False)
    if REQUEST["terse"]:
        # The other styles parse the source of each frame.
        options.update(tbstyle="native", no_summary=True)
    if (SELECTED is not None and not REQUEST["keeps_workers"]) or TRACER is not None or REQUEST["done"]:
        options.update(numprocesses=0, dist="no", tx=[])
    vars(config.option).update(
        {name: value for name, value in options.items() if hasattr(config.option, name)}
    )
    if SELECTED is not None:
        config.args = list(dict.fromkeys(os.path.join(ROOT, test["path"]) for test in SELECTED))
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(
            Reporter(str(config.rootpath), getattr(config.option, "dist", "") == "loadgroup")
        )
    elif SELECTED is not None:
        config.pluginmanager.register(
            Chooser(str(config.rootpath), getattr(config.option, "loadgroup", False))
        )
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_collection() -> None:
    if "REDRESS_FOLDER" in os.environ:
        os.chdir(os.environ["REDRESS_FOLDER"])


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(name: str) -> list[pytest.Item] | None:
    """Passes over the tests that are not asked for, whose tables of cases may be slow to make."""
    # syrupy takes the snapshots of a test that was not collected for unused, and would delete them.
    is_idle = (
        ASKED_FOR
        and name not in ASKED_FOR
        and not REQUEST["updates_snapshots"]
        and "syrupy" not in sys.modules
    )
    return [] if is_idle and name.startswith(("test", "Test")) else None


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Wrapper:
    outcome = yield
    if outcome.excinfo is not None and isinstance(outcome.excinfo[1], SystemExit):
        # pytest would end the whole run, and name no file.
        detail = "".join(traceback.format_exception(*outcome.excinfo))
        exited: Any = CollectReport(collector.nodeid, "failed", detail, [])
        exited.redress_failure = redress_failure.describe(outcome.excinfo[1])
        outcome.force_result(exited)
    report = outcome.get_result()
    call = getattr(report, "call", None)
    if report.failed and call is not None and call.excinfo is not None:
        report.redress_failure = redress_failure.describe(call.excinfo.value)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> Wrapper:
    report = (yield).get_result()
    if report.failed and call.excinfo is not None:
        report.redress_failure = redress_failure.describe(call.excinfo.value, report.capstderr)
        if call.when == "teardown":
            report.redress_failure["torn_down"] = shared_fixture_in(call.excinfo.value)


def shared_fixture_in(error: BaseException) -> str | None:
    """The innermost fixture in the stack, if it outlives one test."""
    owners = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    fixtures: list[Any] = [it for it in owners if type(it).__name__ == "FixtureDef"]
    return fixtures[-1].argname if fixtures and fixtures[-1].scope != "function" else None


class Untouched(int):
    """An exit status that no hook has set anew."""

    def __or__(self, other: int) -> int:
        # syrupy folds the status into itself on every run.
        return self if int(self) | other == self else int(self) | other


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_sessionfinish(session: pytest.Session) -> Wrapper:
    # A hook that fails a run which is red already leaves no other trace.
    red = Untouched(pytest.ExitCode.TESTS_FAILED)
    was_red = session.exitstatus == red and not hasattr(session.config, "workerinput")
    if was_red:
        session.exitstatus = red
    yield
    if was_red and session.exitstatus and session.exitstatus is not red:
        emit("late_error")
    if LACKING and not session.exitstatus and not hasattr(session.config, "workerinput"):
        # The project's own command would be red here.
        sys.stderr.write(f"\nThe plugin that takes {', '.join(LACKING)} is not installed.\n")
        session.exitstatus = pytest.ExitCode.USAGE_ERROR


def pytest_assertrepr_compare(left: object, right: object) -> None:
    redress_failure.note_comparison(left, right)


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call() -> Wrapper:
    with redress_watch.time_limit(REQUEST["patience"]):
        yield
