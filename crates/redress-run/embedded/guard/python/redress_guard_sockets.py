"""Shows redress what is written to each connection: below every client and every mock, and above TLS."""

from __future__ import annotations

import asyncio.sslproto
import binascii
import contextlib
import itertools
import os
import selectors
import socket
import ssl
import weakref
from collections.abc import Callable
from typing import Any

from redress_guard_caller import describe, stack
from redress_guard_libraries import around
from redress_guard_line import Refused, ask

Send = Callable[[Any], int]

# Taken now, since a test may put something else in its place.
SOCKET = socket.socket
NUMBERS = itertools.count()
# The name that each address was last found under, and the ports that each host was connected on.
NAMES: dict[str, str] = {}
PORTS: dict[str, set[int]] = {}
LISTENING: set[int] = set()
has_tls_in_memory = False


def other_end(channel: Any) -> dict[str, Any] | None:
    """None if the channel is no client's stream. The system itself shows where datagrams go."""
    if getattr(channel, "server_side", False):
        return None
    name = getattr(channel, "server_hostname", None)
    if isinstance(channel, ssl.SSLObject):
        return {"is_secure": True, "name": name, "ports": list(PORTS.get(name or "", {443}))}
    if channel.type != socket.SOCK_STREAM:
        return None
    end = {"is_secure": isinstance(channel, ssl.SSLSocket), "may_carry_tls": has_tls_in_memory}
    peer = channel.getpeername()
    if not isinstance(peer, tuple):
        return {**end, "path": os.fsdecode(peer).replace("\0", "@", 1)} if peer else None
    if channel.getsockname()[1] in LISTENING:
        return None
    return {**end, "name": NAMES.get(peer[0], name), "address": peer[0], "ports": [peer[1]]}


class Outlet:
    """The writing end of a socket, or of TLS that an event loop runs in memory."""

    def __init__(self, to: dict[str, Any] | None) -> None:
        self.number = next(NUMBERS)
        # Told with the first bytes.
        self.to = to
        self.is_free = to is None
        # What the client is to read in place of a response.
        self.answer = b""
        self.failure: str | None = None
        # Bytes that are cleared but that the socket did not take, and that the client will offer again.
        self.owed = b""

    def send(self, channel: Any, data: bytes, send: Send) -> int:
        if self.is_free or not data:
            return send(data)
        if not (self.owed and data.startswith(self.owed[: len(data)])):
            self.owed = b""
            cleared = self.feed(channel, data)
            if cleared != data:
                flush(channel, cleared, send)
                if self.answer:
                    self.wake_reader(channel)
                return len(data)
            self.owed = data
        sent = send(data[: len(self.owed)])
        self.owed = self.owed[sent:]
        return sent

    def feed(self, channel: Any, data: bytes) -> bytes:
        self.check()
        text, to, self.to = binascii.b2a_base64(data, newline=False).decode(), self.to, None
        try:
            reply = ask("bytes", connection=self.number, bytes=text, to=to, caller=describe())
        except OSError as error:
            self.failure = str(error)
            # Some clients ignore a failed write and wait for the response.
            stop_reading(channel)
            raise
        self.is_free = reply["is_free"]
        self.answer += reply.get("answer", "").encode()
        return binascii.a2b_base64(reply["bytes"])

    def check(self) -> None:
        if self.failure is not None:
            raise Refused(self.failure)

    def wake_reader(self, channel: Any) -> None:
        """Nothing will come from the server, so a client that waits for the socket must be told to read."""
        stop_reading(channel)
        if isinstance(channel, SOCKET):
            return
        for frame in stack():
            owner: Any = frame.f_locals.get("self")
            if isinstance(owner, asyncio.sslproto.SSLProtocol):
                protocol = vars(owner)["_app_protocol"]
                asyncio.get_running_loop().call_soon(protocol.data_received, self.answer)
                self.answer = b""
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
        # A server may have been handed its socket by another process.
        OUTLETS[channel] = Outlet(None if data.startswith(b"HTTP/") else other_end(channel))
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
    outlet.check()
    answer, outlet.answer = outlet.answer[:length], outlet.answer[length:]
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


def on_connect(original: Any, channel: Any, address: Any) -> Any:
    if channel.type == socket.SOCK_STREAM:
        port = address[1] if isinstance(address, tuple) else None
        if port is not None:
            for host in (address[0], NAMES.get(address[0], "")):
                PORTS.setdefault(host, set()).add(port)
        ask("connecting", port=port)
    return original(channel, address)


def on_listen(original: Any, channel: Any, *rest: Any) -> None:
    original(channel, *rest)
    if isinstance(address := channel.getsockname(), tuple):
        LISTENING.add(address[1])


def on_lookup(original: Any, host: Any, *rest: Any, **named: Any) -> Any:
    found = original(host, *rest, **named)
    if host:
        NAMES.update({address[0]: os.fsdecode(host) for *_, address in found})
    return found


def on_wrap_in_memory(original: Any, *arguments: Any, **named: Any) -> Any:
    global has_tls_in_memory
    has_tls_in_memory = True
    return original(*arguments, **named)


def install() -> None:
    # A fork has a line of its own, on which no connection is known yet.
    os.register_at_fork(after_in_child=OUTLETS.clear)
    around(socket, "getaddrinfo", on_lookup)
    around(ssl.SSLContext, "wrap_bio", on_wrap_in_memory)
    around(SOCKET, "listen", on_listen)
    around(SOCKET, "connect", on_connect)
    around(SOCKET, "connect_ex", on_connect)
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
