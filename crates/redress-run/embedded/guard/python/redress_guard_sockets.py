"""Guards HTTP/1 and WebSockets at the socket: below every client and every mock, and above TLS."""

from __future__ import annotations

import asyncio.sslproto
import contextlib
import selectors
import socket
import ssl
import weakref
from collections.abc import Callable
from typing import Any

from redress_guard_caller import stack
from redress_guard_libraries import around
from redress_guard_wire import Wire

Send = Callable[[Any], int]

# Taken now, since a test may put something else in its place.
SOCKET = socket.socket


class Outlet:
    """The writing end of a socket, or of TLS that an event loop runs in memory."""

    def __init__(self, is_secure: bool, is_client: bool) -> None:
        self.wire = Wire(is_secure)
        self.is_client = is_client
        # Bytes that are cleared but that the socket did not take, and that the client will offer again.
        self.owed = b""

    def send(self, channel: Any, data: bytes, send: Send) -> int:
        if not self.is_client or not data:
            return send(data)
        if not (self.owed and data.startswith(self.owed[: len(data)])):
            self.owed = b""
            cleared = self.feed(channel, data)
            if cleared != data:
                flush(channel, cleared, send)
                if self.wire.answer:
                    self.wake_reader(channel)
                return len(data)
            self.owed = data
        sent = send(data[: len(self.owed)])
        self.owed = self.owed[sent:]
        return sent

    def feed(self, channel: Any, data: bytes) -> bytes:
        try:
            return self.wire.feed(data)
        except OSError:
            # Some clients ignore a failed write and wait for the response.
            stop_reading(channel)
            raise

    def wake_reader(self, channel: Any) -> None:
        """Nothing will come from the server, so a client that waits for the socket must be told to read."""
        stop_reading(channel)
        if isinstance(channel, SOCKET):
            return
        for frame in stack():
            owner: Any = frame.f_locals.get("self")
            if isinstance(owner, asyncio.sslproto.SSLProtocol):
                protocol = vars(owner)["_app_protocol"]
                asyncio.get_running_loop().call_soon(protocol.data_received, self.wire.answer)
                self.wire.answer = b""
                return


OUTLETS: weakref.WeakKeyDictionary[Any, Outlet] = weakref.WeakKeyDictionary()


def stop_reading(channel: Any) -> None:
    if isinstance(channel, SOCKET):
        with contextlib.suppress(OSError):
            # Not the method of a TLS socket, which would go on in the clear.
            SOCKET.shutdown(channel, socket.SHUT_RD)


def flush(channel: Any, data: bytes, send: Send) -> None:
    """The client was told that these bytes had gone, so it will not offer them again."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[send(rest) :]
        except (BlockingIOError, ssl.SSLWantWriteError):
            with selectors.DefaultSelector() as selector:
                selector.register(channel, selectors.EVENT_WRITE)
                if not selector.select(60):
                    raise TimeoutError("the server does not read the request") from None


def guarded_send(channel: Any, data: Any, send: Send) -> int:
    data = data if isinstance(data, bytes) else memoryview(data).tobytes()
    if channel not in OUTLETS:
        is_secure = isinstance(channel, (ssl.SSLSocket, ssl.SSLObject))
        OUTLETS[channel] = Outlet(is_secure, is_client=not data.startswith(b"HTTP/"))
    return OUTLETS[channel].send(channel, data, send)


def on_send(original: Any, channel: Any, data: Any, *rest: Any, **named: Any) -> int:
    return guarded_send(channel, data, lambda cleared: original(channel, cleared, *rest, **named))


def on_sendall(original: Any, channel: Any, data: Any, *rest: Any) -> None:
    def send(cleared: Any) -> int:
        original(channel, cleared, *rest)
        return len(cleared)

    unsent = memoryview(data).tobytes()
    while unsent := unsent[guarded_send(channel, unsent, send) :]:
        pass


def on_sendmsg(original: Any, channel: Any, buffers: Any, *rest: Any) -> int:
    return guarded_send(channel, b"".join(buffers), lambda cleared: original(channel, [cleared], *rest))


def answer_of(channel: Any, length: int) -> bytes:
    outlet = OUTLETS.get(channel)
    if outlet is None:
        return b""
    outlet.wire.check()
    answer, outlet.wire.answer = outlet.wire.answer[:length], outlet.wire.answer[length:]
    return answer


def on_recv(original: Any, channel: Any, length: int, *rest: Any) -> Any:
    return answer_of(channel, length) or original(channel, length, *rest)


def on_recv_into(original: Any, channel: Any, buffer: Any, nbytes: int = 0, flags: int = 0) -> Any:
    answer = answer_of(channel, nbytes or len(buffer))
    return fill(buffer, answer) if answer else original(channel, buffer, nbytes, flags)


def on_tls_read(original: Any, channel: Any, len: int = 1024, buffer: Any = None) -> Any:
    answer = answer_of(channel, len)
    if not answer:
        return original(channel, len, buffer)
    return answer if buffer is None else fill(buffer, answer)


def fill(buffer: Any, answer: bytes) -> int:
    buffer[: len(answer)] = answer
    return len(answer)


def install() -> None:
    around(SOCKET, "send", on_send)
    around(SOCKET, "sendall", on_sendall)
    if hasattr(SOCKET, "sendmsg"):
        around(SOCKET, "sendmsg", on_sendmsg)
    around(SOCKET, "recv", on_recv)
    around(SOCKET, "recv_into", on_recv_into)
    # The other methods of a TLS socket call these.
    around(ssl.SSLSocket, "send", on_send)
    for channel in (ssl.SSLSocket, ssl.SSLObject):
        around(channel, "write", on_send)
        around(channel, "read", on_tls_read)
