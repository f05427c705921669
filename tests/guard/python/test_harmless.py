"""Requests that look like writes and must keep working, given a policy for /login and /telemetry."""

import asyncio

import aiohttp
import httpx
import requests


def statuses(url: str, fields: dict[str, str]) -> set[int]:
    """Of the same POST from each client."""

    async def from_event_loop() -> set[int]:
        async with httpx.AsyncClient(verify=False) as client, aiohttp.ClientSession() as session:
            first = await client.post(url, json=fields)
            second = await session.post(url, json=fields, ssl=False)
            return {first.status_code, second.status}

    blocking = {post(url, json=fields, verify=False).status_code for post in (requests.post, httpx.post)}
    return blocking | asyncio.run(from_event_loop())


def test_sign_in(base: str) -> None:
    assert statuses(f"{base}/login", {"user": "ada"}) == {200}


def test_graphql_query(base: str) -> None:
    assert statuses(f"{base}/graphql", {"query": '{ notes(about: "mutation { x }") { id } }'}) == {200}


def test_telemetry(base: str) -> None:
    assert statuses(f"{base}/telemetry", {}) in ({200}, {204})


def test_mocked(base: str) -> None:
    client = httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(201)))
    assert client.post(f"{base}/mocked").status_code == 201
