"""Decides whether a request may leave, and logs the decision."""

from __future__ import annotations

import re
from urllib.parse import SplitResult

from redress_guard_caller import describe
from redress_guard_graphql import Operation
from redress_guard_intent import Request, mutations_in_url, operations_in_body, write_methods_of
from redress_guard_policy import POLICY, Refused, Rule, emit, unguarded

# A browser's driver takes its commands as POSTs, and what the browser then sends is out of sight.
DRIVERS: set[str] = set()


class WriteBlocked(Refused):
    """The request may write, and was not sent."""


def normalised(path: str) -> str:
    """Resolves dots as a browser does."""
    kept: list[str] = []
    segments = path.replace("\\", "/").split("/")[1:]
    for index, segment in enumerate(segments):
        dots = segment.lower().replace("%2e", ".")
        if dots == "..":
            del kept[-1:]
        if dots not in (".", ".."):
            kept.append(segment)
        elif index == len(segments) - 1:
            kept.append("")
    return "/" + "/".join(kept)


def host_of(url: SplitResult) -> str:
    return url.netloc.rpartition("@")[2].lower()


def matches(rules: list[Rule], method: str, url: SplitResult) -> bool:
    path = normalised(url.path)
    # Some servers decode a slash before they resolve the dots, and so reach another path.
    if re.search(r"(/|%2f|%5c)(\.|%2e){2}(/|%2f|%5c|;|$)", path, re.IGNORECASE):
        return False
    name = re.sub(r":\d*$", "", host_of(url))
    port = url.port or (443 if url.scheme in ("https", "wss") else 80)
    return any(
        rule.method.fullmatch(method)
        and (rule.host.fullmatch(name) or rule.host.fullmatch(f"{name}:{port}"))
        and rule.path.fullmatch(path)
        for rule in rules
    )


def is_harmless(operation: Operation) -> bool:
    if operation.kind in ("query", "subscription"):
        return operation.kind == "query"
    return all(any(name.fullmatch(field) for name in POLICY.mutations) for field in operation.fields)


def drives_browser(request: Request) -> bool:
    path = request.url.path
    if request.method == "WEBSOCKET":
        if re.match(r"/devtools/(browser|page)\b", path):
            unguarded("a browser driven over a WebSocket")
            return True
        return bool(DRIVERS and re.search(r"/session/[\w-]{32,}", path))
    if path.endswith("/session") and re.search(r'"(desiredC|c)apabilities"\s*:', request.body):
        unguarded("webdriver")
        DRIVERS.add(request.url.netloc)
    return request.url.netloc in DRIVERS and bool(re.search("/session(/|$)", path))


def may_send(request: Request) -> bool:
    """False if the request is to be dropped. Raises if it is blocked."""
    url = request.url
    writes, in_url = write_methods_of(request), mutations_in_url(url)
    if not writes and not in_url:
        return True

    methods = writes or [request.method]
    # A query string can hold a token.
    address = f"{url.scheme}://{host_of(url)}{normalised(url.path)}"
    blocked = WriteBlocked(f"redress blocked {methods[0]} {address}: this run must not write")
    if POLICY.canary and url.netloc == POLICY.canary.netloc:
        raise blocked
    if drives_browser(request):
        return True

    in_body = operations_in_body(request) if set(writes) == {"POST"} else []
    operations = in_url + in_body
    harmful = [operation for operation in operations if not is_harmless(operation)]
    is_harmless_graphql = (in_body or not writes) and not harmful
    if all(matches(POLICY.drop, method, url) for method in methods):
        action = "dropped" if POLICY.blocks else "allowed"
    elif is_harmless_graphql or all(matches(POLICY.allow, method, url) for method in methods):
        action = "allowed"
    else:
        action = "blocked" if POLICY.blocks else "observed"

    shown = next((f"{kind} {', '.join(fields)}".strip() for kind, fields in harmful + operations), None)
    emit("request", action=action, method=methods[0], url=address, operation=shown, **describe())
    if action == "blocked":
        raise blocked
    return action != "dropped"
