"""Reads what a wheel or an sdist holds, whatever its archive's dates and compression."""

from __future__ import annotations

import email
import hashlib
import re
import tarfile
import zipfile
from typing import IO

COMMIT_FIELD = "Nightwheel-Commit"
WHEEL = re.compile(r"[^/]+\.dist-info/WHEEL")
# These differ between a wheel that names its commit and one that does not. The file's name has the tags.
BOOKKEEPING = re.compile(r"[^/]+\.dist-info/(WHEEL|RECORD)")


def digest(stream: IO[bytes]) -> str:
    total = hashlib.sha256()
    for block in iter(lambda: stream.read(1 << 20), b""):
        total.update(block)
    return total.hexdigest()


def read(path: str) -> tuple[str, dict[str, str]]:
    """Returns the commit that the file names, if any, and a digest for each of its members."""
    try:
        return read_wheel(path) if path.endswith(".whl") else ("", read_sdist(path))
    except (zipfile.BadZipFile, tarfile.TarError, EOFError):
        return "", {}


def read_wheel(path: str) -> tuple[str, dict[str, str]]:
    commit, members = "", {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if WHEEL.fullmatch(name):
                commit = email.message_from_bytes(archive.read(name)).get(COMMIT_FIELD, "")
            if not BOOKKEEPING.fullmatch(name):
                members[name] = digest(archive.open(name))
    return commit, members


def read_sdist(path: str) -> dict[str, str]:
    members = {}
    with tarfile.open(path) as archive:
        for member in archive:
            stream = archive.extractfile(member) if member.isfile() else None
            members[member.name] = digest(stream) if stream else member.linkname
    return members
