"""Follows what a client writes to one connection, and holds each request back until it is judged."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator
from urllib.parse import urlsplit

from redress_guard_intent import Request, needs_body
from redress_guard_judge import may_send
from redress_guard_policy import Refused, unguarded

# Each yields when it needs more bytes.
Steps = Generator[None, None, None]
Text = Generator[None, None, str]

REQUEST_LINE = re.compile(rb"[A-Za-z-]+ \S+ HTTP/1\.[01]\r?\n")
LONGEST_BODY_READ = 1 << 20
NO_CONTENT = b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n"


def parse_head(head: str, is_secure: bool) -> Request:
    method, target, _ = head.split(" ", 2)
    headers: dict[str, str] = {}
    for field, value in re.findall(r"\n([^:\r\n]+):(.*)", head):
        name = field.lower()
        headers[name] = f"{headers[name]},{value.strip()}" if name in headers else value.strip()
    origin = f"{'https' if is_secure else 'http'}://{headers.get('host') or 'unknown.invalid'}"
    # A request to a proxy names the whole URL.
    url = target if re.match(r"\w+://", target) else origin + (target if target.startswith("/") else "/")
    return Request(method.upper(), urlsplit(url), headers)


class Wire:
    def __init__(self, is_secure: bool) -> None:
        self.is_secure = is_secure
        self.unread = b""
        # Read, and waiting for a verdict.
        self.held: list[bytes] = []
        self.cleared: list[bytes] = []
        # What the client is to read in place of a response.
        self.answer = b""
        self.failure: str | None = None
        self.web_socket: Request | None = None
        self.may_send_frames: bool | None = None
        self.steps = self.follow()

    def feed(self, data: bytes) -> bytes:
        """Returns what may now be sent. Raises if a request is blocked, and ever after."""
        self.check()
        self.unread += data
        try:
            next(self.steps)
        except Exception as error:
            self.failure = str(error)
            raise
        cleared, self.cleared = self.cleared, []
        return b"".join(cleared)

    def check(self) -> None:
        if self.failure is not None:
            raise Refused(self.failure)

    def follow(self) -> Steps:
        while True:
            while not self.unread:
                yield
            if REQUEST_LINE.match(self.unread):
                yield from self.request()
            elif self.web_socket:
                yield from self.frame(self.web_socket)
            else:
                if self.unread.startswith(b"PRI * HTTP/2.0"):
                    unguarded("HTTP/2 from Python")
                # Another protocol, though HTTP may follow, as after a SOCKS handshake.
                self.take(len(self.unread))
                self.settle(True)

    def take(self, length: int) -> bytes:
        taken, self.unread = self.unread[:length], self.unread[length:]
        self.held.append(taken)
        return taken

    def settle(self, is_sent: bool) -> None:
        if is_sent:
            self.cleared += self.held
        self.held = []

    def line(self) -> Text:
        while b"\n" not in self.unread:
            yield
        return self.take(self.unread.index(b"\n") + 1).decode("latin-1")

    def paragraph(self) -> Text:
        """The lines up to an empty one."""
        text = ""
        while (line := (yield from self.line())).strip():
            text += line
        return text

    def content(self, length: int, on_piece: Callable[[bytes], None]) -> Steps:
        while length > 0:
            while not self.unread:
                yield
            piece = self.take(length)
            length -= len(piece)
            on_piece(piece)

    def body(self, request: Request, on_piece: Callable[[bytes], None]) -> Steps:
        if "chunked" not in request.headers.get("transfer-encoding", "").lower():
            yield from self.content(int(request.headers.get("content-length", 0)), on_piece)
            return
        while length := int((yield from self.line()).partition(";")[0], 16):
            yield from self.content(length, on_piece)
            yield from self.line()
            on_piece(b"")
        yield from self.paragraph()

    def request(self) -> Steps:
        request = parse_head((yield from self.paragraph()), self.is_secure)
        body = bytearray()
        is_sent = True if request.method == "CONNECT" else None

        def decide() -> None:
            nonlocal is_sent
            if is_sent is None:
                is_sent = may_send(request._replace(body=body.decode("utf-8", "replace")))
            self.settle(is_sent)

        def on_piece(piece: bytes) -> None:
            if is_sent is None:
                body.extend(piece)
            if is_sent is not None or len(body) > LONGEST_BODY_READ:
                decide()

        if not needs_body(request):
            decide()
        yield from self.body(request, on_piece)
        decide()

        if not is_sent:
            self.answer = NO_CONTENT
        elif "websocket" in request.headers.get("upgrade", "").lower():
            url = request.url._replace(scheme=request.url.scheme.replace("http", "ws"))
            self.web_socket = request._replace(method="WEBSOCKET", url=url)

    def frame(self, web_socket: Request) -> Steps:
        while len(self.unread) < 2:
            yield
        first, second = self.unread[:2]
        extra = {126: 2, 127: 8}.get(second & 0x7F, 0)
        while len(self.unread) < 2 + extra:
            yield
        head = self.take(2 + extra)
        length = int.from_bytes(head[2:], "big") if extra else second & 0x7F
        is_control = bool(first & 0x08)
        if not is_control and self.may_send_frames is None:
            self.may_send_frames = may_send(web_socket)
        is_sent = is_control or bool(self.may_send_frames)
        self.settle(is_sent)
        yield from self.content(length + (4 if second & 0x80 else 0), lambda _: self.settle(is_sent))
