"""The ways to write through Playwright. Each writes to /write/<its name>, and passes whatever happens."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from shutil import which

import pytest
from playwright.async_api import Error, async_playwright
from playwright.sync_api import Browser, Page, sync_playwright

POST = "(url) => fetch(url, { method: 'POST' }).then(() => {}, () => {})"
SEND_FRAME = """(url) => new Promise((resolve) => {
  const socket = new WebSocket(url.replace("http", "ws"));
  socket.onclose = () => resolve();
  socket.onmessage = () => { try { socket.send("x"); } catch { resolve(); } };
})"""


@pytest.fixture(scope="class")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=which("chromium"), args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def page(browser: Browser, base: str) -> Iterator[Page]:
    with browser.new_page(ignore_https_errors=True) as opened:
        opened.goto(base)
        yield opened


class TestBrowser:
    def test_page_fetch(self, page: Page, url: str) -> None:
        page.evaluate(POST, url)

    def test_page_websocket(self, page: Page, url: str) -> None:
        page.evaluate(SEND_FRAME, url)

    def test_route_continue(self, page: Page, url: str) -> None:
        page.route("**/write/*", lambda route: route.continue_())
        page.evaluate(POST, url)

    def test_page_request(self, page: Page, url: str) -> None:
        with suppress(Error):
            page.request.post(url)


def test_async_request(url: str) -> None:
    async def write() -> None:
        async with async_playwright() as playwright:
            context = await playwright.request.new_context(ignore_https_errors=True)
            await context.post(url)

    with suppress(Error):
        asyncio.run(write())
