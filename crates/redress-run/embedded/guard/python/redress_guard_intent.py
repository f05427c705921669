"""What a request asks for, beyond its method: a method override, or GraphQL operations."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple
from urllib.parse import SplitResult, unquote_plus

from redress_guard_graphql import Operation, operations_of

READS = {"GET", "HEAD", "OPTIONS"}
OVERRIDES = ["x-http-method-override", "x-http-method", "x-method-override"]
GRAPHQL_KEYS = {"query", "variables", "operationName", "extensions"}
DOCUMENT_IDS = {"id", "documentId", "doc_id", "queryId"}
DECODE = json.JSONDecoder().decode


class Request(NamedTuple):
    method: str
    url: SplitResult
    # By name in lower case.
    headers: dict[str, str]
    body: str = ""

    def has_type(self, shape: str) -> bool:
        return bool(re.search(shape, self.headers.get("content-type", ""), re.IGNORECASE))


def values_of(name: str, form: str) -> list[str]:
    pairs = (pair.partition("=") for pair in form.split("&"))
    return [unquote_plus(value) for key, _, value in pairs if unquote_plus(key) == name]


def json_of(request: Request) -> Any:
    try:
        return DECODE(request.body) if request.has_type("^$|json|^text/plain") else None
    except (ValueError, RecursionError):
        return None


def needs_body(request: Request) -> bool:
    """Whether the body can change the decision, so that it is worth waiting for."""
    is_readable = request.has_type("^$|[/+]json|graphql|form|^text/plain")
    # Such a client sends no body until the server has answered the head.
    return request.method == "POST" and is_readable and "expect" not in request.headers


def write_methods_of(request: Request) -> list[str]:
    """An override that names a read is ignored, as the server may ignore it too."""
    fields = json_of(request)
    named = [
        *(method for header in OVERRIDES for method in request.headers.get(header, "").split(",")),
        *values_of("_method", request.url.query),
        *values_of("_method", request.body),
        *re.findall(r'name="_method"\r\n(?:[^\r\n]+\r\n)*\r\n(\w+)', request.body),
        fields.get("_method") if isinstance(fields, dict) else None,
    ]
    methods = (method.strip().upper() for method in named if isinstance(method, str))
    overrides = [method for method in methods if re.fullmatch("[A-Z-]+", method) and method not in READS]
    # Servers honour an override on a POST, but a DELETE stays one.
    is_replaced = request.method in READS or (request.method == "POST" and overrides)
    return overrides if is_replaced else [*overrides, request.method]


def operations_in_entry(entry: Any) -> list[Operation]:
    if not isinstance(entry, dict):
        return []
    others = entry.keys() - GRAPHQL_KEYS
    if isinstance(entry.get("query"), str):
        # With other keys, this may be a record that holds a query, such as a saved search.
        return [] if others else operations_of(entry["query"])
    extensions, name = entry.get("extensions"), entry.get("operationName")
    is_persisted = others or (isinstance(extensions, dict) and "persistedQuery" in extensions)
    if is_persisted and others <= DOCUMENT_IDS and isinstance(name, str):
        return [Operation("persisted", [name])]
    return []


def operations_in_body(request: Request) -> list[Operation]:
    """Empty unless the whole body is GraphQL."""
    if request.has_type(r"^application/graphql\s*(;|$)"):
        return operations_of(request.body)
    fields = json_of(request)
    entries = [operations_in_entry(entry) for entry in (fields if isinstance(fields, list) else [fields])]
    return [operation for entry in entries for operation in entry] if all(entries) else []


def mutations_in_url(url: SplitResult) -> list[Operation]:
    operations = (operation for text in values_of("query", url.query) for operation in operations_of(text))
    return [operation for operation in operations if operation.kind == "mutation"]
