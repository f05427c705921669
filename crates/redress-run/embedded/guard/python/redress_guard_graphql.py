"""Reads the operations of a GraphQL document, and the fields at the root of each."""

from __future__ import annotations

import re
from typing import NamedTuple

IGNORED = r"[ \t\r\n,\ufeff]+|#[^\r\n]*"
STRING = r'"""(?:\\"""|(?!"""|\\""")[\s\S])*"""|"(?!"")(?:\\.|[^"\\\r\n])*"'
OTHER = r"[_A-Za-z]\w*|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|\.\.\.|[!$():=@\[\]{}]"
TOKEN = re.compile(f"{IGNORED}|({STRING}|{OTHER})", re.ASCII)
NAME = "[_A-Za-z]"


class Operation(NamedTuple):
    kind: str
    fields: list[str]


class Parser:
    def __init__(self, text: str) -> None:
        self.tokens: list[str] = []
        position = 0
        while position < len(text):
            match = TOKEN.match(text, position)
            if match is None:
                raise ValueError("not a token")
            if match[1]:
                self.tokens.append(match[1])
            position = match.end()
        self.tokens.reverse()

    def sees(self, shape: str) -> bool:
        return bool(self.tokens and re.match(shape, self.tokens[-1]))

    def take(self, shape: str) -> str:
        return self.tokens.pop() if self.sees(shape) else ""

    def expect(self, shape: str) -> str:
        if not self.sees(shape):
            raise ValueError("unexpected token")
        return self.tokens.pop()

    def skip_modifiers(self) -> None:
        """Skips arguments or variables, then directives: none of them selects a field."""
        depth = 1 if self.take(r"\(") else 0
        while depth > 0:
            depth += {"(": 1, ")": -1}.get(self.expect("."), 0)
        if self.take("@"):
            self.expect(NAME)
            self.skip_modifiers()

    def selection(self) -> list[str]:
        """The fields, and each spread as `...name`."""
        self.expect("{")
        fields: list[str] = []
        while not (fields and self.take("}")):
            if not self.take(r"\.\.\."):
                alias = self.expect(NAME)
                fields.append(self.expect(NAME) if self.take(":") else alias)
                self.skip_modifiers()
                if self.sees("{"):
                    self.selection()
            elif self.sees("on$|@|{"):
                if self.take("on$"):
                    self.expect(NAME)
                self.skip_modifiers()
                fields += self.selection()
            else:
                fields.append("..." + self.expect(NAME))
                self.skip_modifiers()
        return fields

    def document(self) -> list[Operation]:
        operations: list[Operation] = []
        fragments: dict[str, list[str]] = {}
        while self.tokens:
            self.take('"')
            kind = "query" if self.sees("{") else self.expect("(query|mutation|subscription|fragment)$")
            name = self.take(NAME)
            if kind == "fragment":
                self.expect("on$")
                self.expect(NAME)
            self.skip_modifiers()
            if kind == "fragment":
                fragments.setdefault("..." + name, []).extend(self.selection())
            else:
                operations.append(Operation(kind, self.selection()))
        return [Operation(kind, expanded(fields, fragments, {"__typename"})) for kind, fields in operations]


def expanded(fields: list[str], fragments: dict[str, list[str]], seen: set[str]) -> list[str]:
    found = []
    for field in fields:
        if field not in seen:
            seen.add(field)
            found += expanded(fragments[field], fragments, seen) if field in fragments else [field]
    return found


def operations_of(text: str) -> list[Operation]:
    """Empty if the text is not a GraphQL document."""
    try:
        return Parser(text).document()
    except (ValueError, RecursionError):
        return []
