"""Moves a lane's cache to or from the module: stash.py pack|unpack HOST PORT TICKET ROOT ROOM DAYS FOLDER...

It sends the ticket and a line that stands for the files which it has, or an empty one. To pack, it then waits
for a byte, and sends a tar file. To unpack, it takes one, if the module sends any.

Those files are the last used, up to ROOM bytes. DAYS, unless 0, leaves out what had lain unused that long by then.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import socket
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import IO

# Counters, locks, settings and unfinished files belong to one machine. No name with a dot first passes, so no .. does.
LOCAL = re.compile(r"(^|/)(tmp|lock|stats|ccache\.conf|CACHEDIR\.TAG)(/|$)|\.lock$|\.tmp|/\.")
# The most that tar adds to a file, and to the whole.
PER_FILE, PER_ARCHIVE = 2048, 16384


def choose(root: Path, folders: list[str], room: int, days: int) -> dict[str, int]:
    """Gives the size of each file that travels, by its name."""
    found = []
    for path in [path for folder in folders for path in (root / folder).rglob("*")]:
        name = path.relative_to(root).as_posix()
        if not LOCAL.search(name) and path.is_file() and not path.is_symlink():
            stat = path.stat()
            found.append((int(stat.st_mtime), name, stat.st_size))
    found.sort(reverse=True)
    chosen, room = {}, room - PER_ARCHIVE
    for used, name, size in found:
        if size + PER_FILE <= room and (not days or found[0][0] - used <= days * 86400):
            chosen[name], room = size, room - size - PER_FILE
    return chosen


def pack(root: Path, names: list[str], stream: IO[bytes]) -> None:
    """The compilers' caches and wheels are compressed already."""
    with tarfile.open(fileobj=stream, mode="w|", format=tarfile.GNU_FORMAT) as archive:
        for name in names:
            archive.add(root / name, name)


def unpack(root: Path, folders: list[str], stream: IO[bytes]) -> None:
    """Adds the files that the cache lacks. Another run may be using it, so each appears whole."""
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            path = root / member.name
            belongs = member.name.startswith(tuple(folder + "/" for folder in folders)) and not LOCAL.search(
                member.name
            )
            content = archive.extractfile(member) if belongs and member.isfile() and not path.exists() else None
            if content:
                path.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as whole:
                    shutil.copyfileobj(content, whole)
                os.utime(whole.name, (member.mtime, member.mtime))
                os.replace(whole.name, path)


def main(verb: str, host: str, port: str, ticket: str, top: str, room: str, days: str, *folders: str) -> None:
    root = Path(top)
    files = choose(root, list(folders), int(room), int(days))
    listing = hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:16] if files else ""
    with socket.create_connection((host, int(port))) as module, module.makefile("rb") as answer:
        module.sendall(f"{ticket}{listing}\n".encode())
        if not answer.peek(1):  # type: ignore[attr-defined, unused-ignore]
            return
        if verb == "unpack":
            unpack(root, list(folders), answer)
            answer.read()  # the padding, which the module would fail to send
        else:
            with module.makefile("wb") as stream:
                pack(root, sorted(files), stream)


if __name__ == "__main__":
    main(*sys.argv[1:])
