"""Lends the module some folders of a cache's volume: stash.py HOST PORT TICKET ROOT FOLDER...

It sends the ticket, and then answers requests until the module hangs up. A request and its answer are each a line of
JSON. A tar file follows a request to unpack, and comes before the answer to pack, in chunks that start with their size.
"""

from __future__ import annotations

import contextlib
import hashlib
import io
import json
import os
import re
import shutil
import socket
import struct
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from typing import IO, Any, Dict

# Counters, locks, settings and unfinished files belong to one machine. No name with a dot first passes, so no .. does.
LOCAL = re.compile(r"(^|/)(tmp|lock|stats|ccache\.conf|CACHEDIR\.TAG)(/|$)|\.lock$|\.tmp|/\.")
# Files in these folders are replaced under the same name.
CHANGING = ("passes/", "usage/")
DAY = 86400

File = Dict[str, Any]


@contextlib.contextmanager
def whole(path: str) -> Iterator[IO[bytes]]:
    """Builds may be using the volume, so a file appears whole."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(draft, "wb") as file:
            yield file
        os.replace(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)


def describe(name: str, size: int, content: IO[bytes]) -> File:
    digest = ""
    if name.startswith(CHANGING):
        digest = hashlib.sha256(content.read()).hexdigest()[:16]
        content.seek(0)
    return {"Name": name, "Size": size, "Hash": digest}


class Volume:
    """The working folder is its root."""

    def __init__(self, folders: tuple[str, ...], module: io.BufferedIOBase) -> None:
        self.folders, self.module = tuple(folder + "/" for folder in folders), module
        self.described: dict[tuple[str, int, int], File] = {}
        os.makedirs("receipts", exist_ok=True)
        # The clock that dates files lags behind the other.
        os.utime("receipts")
        self.opened = os.stat("receipts").st_mtime_ns

    def travels(self, name: str) -> bool:
        return name.startswith(self.folders) and not LOCAL.search(name)

    def walk(self, folder: str) -> Iterator[tuple[str, os.stat_result]]:
        with contextlib.suppress(FileNotFoundError):
            for entry in os.scandir(folder):
                if entry.is_dir(follow_symlinks=False):
                    yield from self.walk(entry.path)
                elif entry.is_file(follow_symlinks=False):
                    with contextlib.suppress(FileNotFoundError):
                        yield entry.path, entry.stat()

    def files(self, since: int) -> list[File]:
        found = [each for folder in self.folders for each in self.walk(folder) if each[1].st_mtime_ns >= since]
        files = []
        for name, stat in sorted(found, key=lambda each: -each[1].st_mtime_ns):
            version = name, stat.st_ino, stat.st_mtime_ns
            if version not in self.described and self.travels(name):
                with contextlib.suppress(FileNotFoundError), open(name, "rb") as content:
                    self.described[version] = describe(name, stat.st_size, content)
            if version in self.described:
                files.append(self.described[version])
        return files

    def used(self) -> list[File]:
        """ccache and sccache renew the time of a file that they read."""
        return self.files(self.opened)

    def every(self) -> list[File]:
        return self.files(0)

    def receipts(self, sums: list[str] | None) -> dict[str, list[File]]:
        found = {}
        for name in sums or []:
            with contextlib.suppress(OSError, ValueError), open("receipts/" + name) as receipt:
                files = json.load(receipt)
                os.utime(receipt.name)
                if all(os.path.exists(file["Name"]) for file in files):
                    found[name] = files
        return found

    def keep_receipt(self, name: str, files: list[File]) -> None:
        with whole("receipts/" + name) as receipt:
            receipt.write(json.dumps(files).encode())

    def drop_old_receipts(self) -> None:
        for name, stat in self.walk("receipts"):
            if stat.st_mtime < time.time() - 30 * DAY:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(name)

    def pack(self, wanted: list[File]) -> list[File]:
        files = []
        with tempfile.TemporaryFile() as spool:
            with tarfile.open(fileobj=spool, mode="w", format=tarfile.GNU_FORMAT) as archive:
                for name in [file["Name"] for file in wanted]:
                    with contextlib.suppress(FileNotFoundError), open(name, "rb") as content:
                        stat, member = os.fstat(content.fileno()), tarfile.TarInfo(name)
                        member.size, member.mtime = stat.st_size, int(stat.st_mtime)
                        files.append(describe(name, member.size, content))
                        archive.addfile(member, content)
            spool.seek(0)
            for chunk in iter(lambda: spool.read(1 << 20), b""):
                self.module.write(struct.pack(">I", len(chunk)) + chunk)
        self.module.write(bytes(4))
        return files

    def unpack(self) -> list[File]:
        with tempfile.TemporaryFile() as spool:
            for size in iter(lambda: struct.unpack(">I", self.module.read(4))[0], 0):
                spool.write(self.module.read(size))
            spool.seek(0)
            try:
                with tarfile.open(fileobj=spool, mode="r:") as archive:
                    return [self.add(archive, each) for each in archive if each.isfile() and self.travels(each.name)]
            except tarfile.TarError:
                return []

    def add(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> File:
        content = archive.extractfile(member)
        assert content
        described = describe(member.name, member.size, content)
        if not os.path.exists(member.name):
            with whole(member.name) as file:
                shutil.copyfileobj(content, file)
                file.flush()
                # It must not look used to a build that is under way, whatever its writer's clock said.
                used = min(member.mtime, time.time() - DAY)
                os.utime(file.name, (used, used))
        return described


def main(host: str, port: str, ticket: str, root: str, *folders: str) -> None:
    os.chdir(root)
    with socket.create_connection((host, int(port))) as connection, connection.makefile("rwb") as module:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        volume = Volume(folders, module)
        connection.sendall(ticket.encode())
        for line in module:
            verb, *args = json.loads(line)
            module.write(json.dumps(getattr(volume, verb)(*args)).encode() + b"\n")
            module.flush()
    volume.drop_old_receipts()


if __name__ == "__main__":
    main(*sys.argv[1:])
