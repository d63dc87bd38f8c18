"""Keeps what each compile has given in one zip file under objects/, which appears whole and never changes."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator

from compile_files import draft_of
from compile_key import Outputs
from compile_run import Done


class Entry:
    def __init__(self, cache: str, name: str, outputs: Outputs) -> None:
        self.path, self.claim = f"{cache}/objects/{name[:2]}/{name}.zip", f"{cache}/live/claims/{name}"
        self.outputs = outputs

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Waits while another lane makes this object. The kernel takes the lock from one that is killed."""
        while True:
            os.makedirs(os.path.dirname(self.claim), exist_ok=True)
            with open(self.claim, "ab") as claim:
                fcntl.flock(claim, fcntl.LOCK_EX)
                if os.fstat(claim.fileno()).st_nlink:  # or else the last holder has removed it
                    try:
                        yield
                    finally:
                        with contextlib.suppress(OSError):
                            os.unlink(self.claim)
                    return

    def save(self, done: Done) -> None:
        with draft_of(self.path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as entry:
            for name, text in ("stdout", done.stdout), ("stderr", done.stderr), ("tag", self.outputs.tag.encode()):
                with entry.open(name, "w") as kept:
                    kept.write(text)
            for name, path in self.outputs.files().items():
                with open(path, "rb") as file, entry.open(name, "w", force_zip64=True) as kept:
                    shutil.copyfileobj(file, kept)

    def restore(self) -> Done | None:
        """A damaged entry is a miss."""
        try:
            with zipfile.ZipFile(self.path) as entry:
                for name, path in self.outputs.files().items():
                    with entry.open(name) as kept, draft_of(path, make_folder=False) as draft:
                        if name == "depfile":
                            draft.write(retargeted(kept.read(), entry.read("tag"), self.outputs.tag.encode()))
                        else:
                            shutil.copyfileobj(kept, draft)
                done = Done(0, entry.read("stdout"), entry.read("stderr"))
            os.utime(self.path)  # what was used last is kept longest
            return done
        except (OSError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            return None


def retargeted(depfile: bytes, old_tag: bytes, tag: bytes) -> bytes:
    """The rule is for the object of the Python that compiled it."""
    targets, colon, rest = depfile.partition(b":")
    return targets.replace(old_tag, tag) + colon + rest


def in_bytes(size: str) -> float:
    """Reads a size as ccache does: 500M, 5Gi, or gigabytes without a unit. 0 is no limit."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kKMGT])(i?)B?)?", size.strip())
    if not found:
        raise SystemExit(f"CCACHE_MAXSIZE is {size!r}: set it to a size such as 20G")
    unit: int = (1024 if found[3] else 1000) ** (1 + "KMGT".index((found[2] or "G").upper()))
    return float(found[1]) * unit or float("inf")


def trim(cache: str, most: float) -> None:
    """Removes the objects that have lain unused longest, until the others fit."""
    found = []
    for folder, _, names in os.walk(cache + "/objects"):
        for name in names:
            with contextlib.suppress(OSError):
                stat = os.stat(f"{folder}/{name}")
                found.append((stat.st_mtime, stat.st_size, f"{folder}/{name}"))
    for _, size, path in sorted(found, reverse=True):
        most -= size
        if most < 0:
            with contextlib.suppress(OSError):
                os.unlink(path)
