"""Hashes the files and programs that a compile reads."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
from collections.abc import Callable, Iterable

# Above this size, a file is read once in a build.
LARGE = 1 << 20


class Unsure(Exception):
    """Says why no key can stand for a compile."""


class Files:
    """Keeps its slow answers in a folder that lasts for a build."""

    def __init__(self, memo: str) -> None:
        self.memo = memo

    def contents(self, paths: Iterable[str]) -> str:
        return fingerprint([self.content(path) for path in sorted(paths)])

    def content(self, path: str) -> str:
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
    """Other compiles may be reading it, so it appears whole."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(f"{path}.{os.urandom(4).hex()}.tmp", "wb") as draft:
        draft.write(os.fsencode(text))
    os.replace(draft.name, path)
