"""Runs a command, and passes on only the first and the last part of its output: ends.py COMMAND..."""

from __future__ import annotations

import os
import select
import subprocess
import sys
from collections.abc import Iterator

HEAD = 8 << 20
TAIL = 1 << 20
# The most that a pipe holds, so that one read empties it.
PIPE_SIZE = 1 << 20


def output(process: subprocess.Popen[bytes]) -> Iterator[bytes]:
    """Ends with the process, although a server that it started may still hold the pipe."""
    assert process.stdout
    ended = False
    while not ended:
        ended = process.poll() is not None
        if select.select([process.stdout], [], [], 0 if ended else 0.1)[0]:
            data = os.read(process.stdout.fileno(), PIPE_SIZE)
            if not data:
                return
            yield data


def main() -> None:
    process = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
    out, sent, held, tail = os.fdopen(1, "wb"), 0, 0, bytearray()
    for data in output(process):
        if sent < HEAD:
            sent += out.write(data)
            out.flush()
        else:
            held += len(data)
            tail += data
            del tail[:-TAIL]
    if held > len(tail):
        out.write(f"\n[{held - len(tail)} bytes left out]\n".encode())
    out.write(tail)
    out.flush()
    code = process.wait()
    sys.exit(128 - code if code < 0 else code)


if __name__ == "__main__":
    main()
