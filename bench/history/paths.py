"""Tells tests, their fixtures and source apart by path alone."""

import re
from pathlib import PurePosixPath

LANGUAGES = {".py": "python", ".go": "go", ".rs": "rust"} | dict.fromkeys(
    (".js", ".cjs", ".mjs", ".ts"), "javascript"
)
TEST_AREA = re.compile(
    r"(^|/)(_*tests?_*|spec|testdata|testing|__snapshots__)/|(^|/)(conf)?test(s|_\w+)?\.\w+$|[._](test|spec)\.\w+$"
)
TEST_FILE = re.compile(r"(^|/)test\w*\.py$|_test\.(py|go)$|^tests/\w+\.rs$|(?<!\.d)(?<!-d)\.[cm]?[jt]s$")
FIXTURE = re.compile(r"(^|/)_*(fixtures?|helpers?|support|shared|data|test_?utils?|types|setup)_*(/|\.\w+$)")
NOT_SOURCE = re.compile(
    r"(^|/)(docs?|examples?|bench\w*|scripts?|dist|fuzz|[._]\w+)/|^setup\.py$|^\.|\.(config|min|d)\.\w+$"
)


def language(path: str) -> str | None:
    return LANGUAGES.get(PurePosixPath(path).suffix)


def is_test(path: str) -> bool:
    return bool(TEST_AREA.search(path) and TEST_FILE.search(path) and not FIXTURE.search(path))


def is_source(path: str) -> bool:
    return bool(language(path) and not TEST_AREA.search(path) and not NOT_SOURCE.search(path))


def goes_with(path: str, test: str) -> bool:
    """Whether a run of `test` may read `path`, so that both must come from one commit."""
    if path.endswith("_test.go"):
        return PurePosixPath(path).parent == PurePosixPath(test).parent
    return path == test or bool(TEST_AREA.search(path) and not is_test(path))
