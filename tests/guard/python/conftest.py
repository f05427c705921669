"""What the suites share: the URL that a test writes to."""

import os

import pytest


@pytest.fixture
def base() -> str:
    return os.environ["BASE_URL"]


@pytest.fixture
def url(base: str, request: pytest.FixtureRequest) -> str:
    return f"{base}/write/{request.node.name}"
