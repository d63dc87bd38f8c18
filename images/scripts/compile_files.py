"""Hashes the files and programs that a compile reads."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, TypeVar

# Above this size, a file is read once in a build.
LARGE = 1 << 20
# A file system's clock moves in steps, so a file that has changed this lately may change again and keep its ctime.
SETTLED_NS = 2_000_000_000

T = TypeVar("T")
answers: dict[tuple[str, str], tuple[tuple[int, ...], Any]] = {}


class Unsure(Exception):
    """Says why no key can stand for a compile."""


class Files:
    """Keeps its slow answers in a folder that lasts for a build."""

    def __init__(self, memo: str) -> None:
        self.memo = memo

    def contents(self, paths: Iterable[str]) -> str:
        return fingerprint([self.content(path) for path in sorted(paths)])

    def content(self, path: str) -> str:
        return remembered("content", path, self.read_content)

    def read_content(self, path: str) -> str:
        return self.once("content", path, digest) if os.path.getsize(path) > LARGE else digest(path)

    def libraries(self, program: str) -> list[str]:
        return re.findall(r"=> (/.*) \(0x", self.once("libraries", program, ldd))

    def once(self, question: str, path: str, answer: Callable[[str], str]) -> str:
        """Nothing can change a file and keep its ctime."""
        stat = os.stat(path)
        note = f"{self.memo}/{question}-{stat.st_dev}-{stat.st_ino}-{stat.st_size}-{stat.st_ctime_ns}"
        if not os.path.exists(note):
            write(note, answer(path))
        return os.fsdecode(read(note))


def remembered(question: str, path: str, answer: Callable[[str], T]) -> T:
    """Keeps an answer in this process for as long as the file or folder stays as it is."""
    stat = os.stat(path)
    version = (stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    known = answers.get((question, path))
    if known and known[0] == version:
        return known[1]  # type: ignore[no-any-return]
    is_settled = time.time_ns() - stat.st_ctime_ns > SETTLED_NS
    found = answer(path)
    if is_settled:
        answers[question, path] = version, found
    return found


def fingerprint(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def digest(path: str) -> str:
    whole = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        for block in iter(lambda: file.read(1 << 16), b""):
            whole.update(block)
    return whole.hexdigest()


def ldd(program: str) -> str:
    return os.fsdecode(subprocess.run(["ldd", program], capture_output=True).stdout)


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def write(path: str, text: str) -> None:
    with draft_of(path) as draft:
        draft.write(os.fsencode(text))


@contextlib.contextmanager
def draft_of(path: str, make_folder: bool = True) -> Iterator[IO[bytes]]:
    """Other compiles may be reading the file, so it appears whole."""
    if make_folder:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    name = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(name, "wb") as draft:
            yield draft
        os.replace(name, path)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(name)
