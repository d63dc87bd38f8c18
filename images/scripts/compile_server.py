"""Answers launcher.py where no compiler has to run. Its workers last for a command, and remember the files."""

from __future__ import annotations

import contextlib
import marshal
import os
import select
import socket
import tempfile
from collections.abc import Iterator

from compile_call import Call
from launcher import receive, surroundings

# Each answers some hundred calls in a second.
MOST_WORKERS = 8


def answer(request: bytes) -> tuple[list[str], bytes, bytes] | None:
    """Gives a command that the cache has no part in, or what the compiler said. None leaves the call to the asker."""
    theirs, folder, env, command = marshal.loads(request)
    if theirs != surroundings():
        return None
    os.chdir(folder)
    os.environb.clear()
    os.environb.update(env)
    tempfile.tempdir = None
    call = Call(command)
    if not call.compiles:
        return call.command, b"", b""
    done = call.from_cache()
    return ([], done.stdout, done.stderr) if done else None


def work(listener: socket.socket, lifeline: int) -> None:
    while lifeline not in select.select([listener.fileno(), lifeline], [], [])[0]:
        # Another worker may have been quicker. After any other fault, the asker does the work and shows the fault.
        with contextlib.suppress(Exception), listener.accept()[0] as connection:
            connection.sendall(marshal.dumps(answer(receive(connection))))


@contextlib.contextmanager
def serving(address: str, cores: int) -> Iterator[None]:
    """The workers end when the pipe closes, so also when this process is killed."""
    lifeline, held = os.pipe()
    workers = []
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen(socket.SOMAXCONN)
        listener.setblocking(False)
        for _ in range(min(cores, MOST_WORKERS)):
            workers.append(os.fork())
            if not workers[-1]:
                try:
                    os.close(held)
                    work(listener, lifeline)
                finally:
                    os._exit(0)
    try:
        yield
    finally:
        os.close(held)
        for worker in workers:
            os.waitpid(worker, 0)
