"""Stands in for one call of a C, C++, CUDA or HIP compiler: launcher.py SOCKET COMPILER ARGUMENT...

It first asks compile_server.py, which can answer a hit sooner than Python imports the code for it.
So this file imports only what is built in, or nearly.
"""

from __future__ import annotations

import _socket
import marshal
import posix
import sys


def surroundings() -> tuple[str, int, int, int, int]:
    """The server can only stand in for a process that sees and writes files as it does."""
    umask = posix.umask(0)
    posix.umask(umask)
    return posix.readlink("/proc/self/ns/mnt"), posix.stat("/").st_ino, posix.geteuid(), posix.getegid(), umask


def receive(connection: _socket.socket) -> bytes:
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def ask_server(address: str, command: list[str]) -> tuple[list[str], bytes, bytes] | None:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(address)
        connection.sendall(marshal.dumps((surroundings(), posix.getcwd(), posix.environ, command)))
        connection.shutdown(_socket.SHUT_WR)
        return marshal.loads(receive(connection))  # type: ignore[no-any-return]
    except (OSError, EOFError):
        return None
    finally:
        connection.close()


def main(address: str, command: list[str]) -> None:
    # What the compiler starts is part of this call.
    del posix.environ[b"NIGHTWHEEL_LAUNCHER"]
    answer = ask_server(address, command)
    if not answer:
        import compile_call

        sys.exit(compile_call.main(command))
    passed_on, stdout, stderr = answer
    if passed_on:
        posix.execve(passed_on[0], passed_on, posix.environ)
    for stream, said in (sys.stdout, stdout), (sys.stderr, stderr):
        if said:
            stream.buffer.write(said)
            stream.flush()
    posix._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
