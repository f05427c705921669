"""Stands for `python -m pytest`: has the warm server run it, and ends as that run does.

It imports only what is built in, since its start is what each run costs.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import posix
import sys


def main(python: str, address: str, arguments: "list[str]") -> None:
    server = _socket.socket(_socket.AF_UNIX)
    try:
        server.connect(address)
    except OSError:
        posix.execv(python, [python, "-m", "pytest", *arguments])
    # The run joins this group, so it gets the signal too, and may take its time to stop.
    _signal.signal(_signal.SIGINT, _signal.SIG_IGN)
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
    server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    server.sendall(marshal.dumps((posix.getpgrp(), posix.getcwd(), posix.environ, arguments)))
    server.shutdown(_socket.SHUT_WR)
    status = int(server.recv(32))
    if posix.WIFSIGNALED(status):
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
        posix.kill(posix.getpid(), posix.WTERMSIG(status))
    posix._exit(posix.WEXITSTATUS(status) if posix.WIFEXITED(status) else 1)


main(sys.argv[1], sys.argv[2], sys.argv[3:])
