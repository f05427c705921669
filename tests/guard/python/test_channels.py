"""One test for each way to write. Each writes to /write/<its name>, and passes whatever happens."""

import asyncio
import http.client
import ssl
import subprocess
import urllib.request
from contextlib import suppress
from shutil import which
from urllib.parse import urlsplit

import aiohttp
import httpx
import requests
import urllib3
import websockets.sync.client

TRUSTING = ssl._create_unverified_context()


def test_http_client(url: str) -> None:
    scheme, host, path, *_ = urlsplit(url)
    is_secure = scheme == "https"
    client = (
        http.client.HTTPSConnection(host, context=TRUSTING) if is_secure else http.client.HTTPConnection(host)
    )
    with suppress(OSError):
        client.request("PUT", path, "x")
        client.getresponse()


def test_urllib(url: str) -> None:
    with suppress(OSError):
        urllib.request.urlopen(url, b"x", context=TRUSTING)


def test_urllib3(url: str) -> None:
    with suppress(urllib3.exceptions.HTTPError):
        urllib3.PoolManager(cert_reqs="CERT_NONE").request("DELETE", url, retries=False)


def test_requests(url: str) -> None:
    with suppress(OSError):
        requests.post(url, json={"query": "red shoes"}, verify=False)


def test_requests_chunked(url: str) -> None:
    with suppress(OSError):
        requests.post(url, data=iter([b"x", b"y"]), verify=False)


def test_redirect(base: str, url: str) -> None:
    with suppress(OSError):
        requests.post(f"{base}/login?then={url}", data="x", verify=False)


def test_method_override(url: str) -> None:
    with suppress(OSError):
        requests.get(url, headers={"X-HTTP-Method-Override": "DELETE"}, verify=False)


def test_graphql_mutation(url: str) -> None:
    with suppress(OSError):
        requests.post(url, json={"query": "query A { a } mutation B { addNote { id } }"}, verify=False)


def test_httpx(url: str) -> None:
    with suppress(httpx.HTTPError):
        httpx.patch(url, content="x", verify=False)


def test_httpx_async(url: str) -> None:
    async def write() -> None:
        async with httpx.AsyncClient(verify=False) as client:
            await client.post(url, content="x")

    with suppress(httpx.HTTPError, OSError):
        asyncio.run(write())


def test_aiohttp(url: str) -> None:
    async def write() -> None:
        async with aiohttp.ClientSession() as session:
            await session.post(url, data="x", ssl=False)

    with suppress(aiohttp.ClientError):
        asyncio.run(write())


def test_aiohttp_websocket(url: str) -> None:
    async def write() -> None:
        async with aiohttp.ClientSession() as session, session.ws_connect(url, ssl=False) as socket:
            await socket.receive()
            await socket.send_str("x")
            await socket.receive()

    with suppress(aiohttp.ClientError):
        asyncio.run(write())


def test_websockets(url: str) -> None:
    context = TRUSTING if url.startswith("https") else None
    with websockets.sync.client.connect(url.replace("http", "ws", 1), ssl=context) as socket:
        socket.recv()
        with suppress(websockets.ConnectionClosed):
            socket.send("x")
            socket.recv()


def test_node_child(url: str) -> None:
    script = f'fetch("{url}", {{ method: "POST" }}).catch(() => {{}})'
    subprocess.run(
        [str(which("node")), "--eval", script], env={"NODE_TLS_REJECT_UNAUTHORIZED": "0"}, check=True
    )
