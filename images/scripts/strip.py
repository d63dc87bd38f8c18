"""Moves the debug information out of a wheel's shared libraries: strip.py WHEEL WHEEL_FOLDER DEBUG_FOLDER

The wheel is written into WHEEL_FOLDER under its own name. DEBUG_FOLDER is laid out like /usr/lib/debug, by build id.
A library keeps its table of symbols, from which py-spy names functions: it reads no separate files.
Prints a line for each library that had to stay as it was.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

SHARED = re.compile(r"\.so(\.\d+)*$")
ELF64 = b"\x7fELF\x02\x01"
GPUS = (190, 224)  # NVIDIA's and AMD's numbers as machines
BUILD_ID = ".note.gnu.build-id"
PT_LOAD, SHT_NOBITS, SHF_ALLOC, PAGE = 1, 8, 2, 4096
# objcopy renumbers the sections, and each symbol has the number of its own.
RENUMBERED = ".dynsym"


class Section(NamedTuple):
    kind: int
    flags: int
    address: int
    offset: int
    size: int


def digest(path: Path, offset: int = 0, size: int = sys.maxsize) -> bytes:
    total = hashlib.sha256()
    with path.open("rb") as file:
        file.seek(offset)
        while True:
            chunk = file.read(min(size, 1 << 20))
            if not chunk:
                return total.digest()
            total.update(chunk)
            size -= len(chunk)


class Library:
    def __init__(self, path: Path) -> None:
        self.path = path
        header = struct.unpack("<18xH12xQQ8xH2xHH", self.read(0, 64))
        self.machine, segments_at, sections_at, segments, sections, names_index = header
        self.segments = list(struct.iter_unpack("<IIQQ8xQQQ", self.read(segments_at, 56 * segments)))
        rows = list(struct.iter_unpack("<IIQQQQ24x", self.read(sections_at, 64 * sections)))
        names = self.read(*rows[names_index][4:]) if rows else b""
        self.sections = {os.fsdecode(names[row[0] : names.index(0, row[0])]): Section(*row[1:]) for row in rows}

    def read(self, offset: int, size: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.read(size)

    def build_id(self) -> str:
        note = self.sections.get(BUILD_ID)
        return self.read(note.offset + 16, note.size - 16).hex() if note else ""

    def loaded(self) -> dict[str, object]:
        """Gives each section as the loader would map it, GPU code included."""
        found: dict[str, object] = {"segments": sorted(s[:2] for s in self.segments if s[0] != PT_LOAD)}
        for name, section in self.sections.items():
            if not section.flags & SHF_ALLOC or section.kind == SHT_NOBITS or not section.size:
                continue
            for kind, flags, offset, address, size, _, alignment in self.segments:
                if kind == PT_LOAD and address <= section.address <= address + size - section.size:
                    start = offset + section.address - address
                    content = name == RENUMBERED or digest(self.path, start, section.size)
                    found[name] = section.address, flags, (address - offset) % max(alignment, PAGE), content
        return found


def objcopy(*arguments: str | Path) -> None:
    command = [os.environ.get("OBJCOPY", "objcopy"), *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, text=True)


def strip(path: Path, debug_folder: Path) -> Path:
    """Gives the stripped file, or the same one if there is nothing to move."""
    library = Library(path)
    if library.machine in GPUS or not any(name.startswith((".debug_", ".zdebug_")) for name in library.sections):
        return path
    build_id, options = library.build_id(), []
    if not build_id:  # not every linker adds one
        own, note = digest(path)[:20], path.with_name("note")
        note.write_bytes(struct.pack("<III4s", 4, len(own), 3, b"GNU") + own)
        build_id, options = own.hex(), [f"--add-section={BUILD_ID}={note}"]
    stripped, debug = path.with_name("stripped"), path.with_name("debug")
    objcopy("--strip-debug", *options, path, stripped)
    if Library(stripped).loaded() != library.loaded():
        raise ValueError("objcopy would change what is loaded, as it may after patchelf")
    objcopy("--only-keep-debug", *options, path, debug)
    kept = debug_folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(str(debug), kept)
    return stripped


def strip_member(name: str, path: Path, debug_folder: Path) -> Path:
    with path.open("rb") as file:
        if not SHARED.search(name) or file.read(len(ELF64)) != ELF64:
            return path
    try:
        return strip(path, debug_folder)
    except subprocess.CalledProcessError as error:
        print(f"{name} keeps its debug information: {' '.join(error.stderr.split())}")
    except (ValueError, IndexError, struct.error) as error:
        print(f"{name} keeps its debug information: {error}")
    return path


def main(wheel: Path, wheel_folder: Path, debug_folder: Path) -> None:
    if not shutil.which(os.environ.get("OBJCOPY", "objcopy")):
        sys.exit("strip = true needs objcopy: add binutils to the lane's apt or dnf")
    for folder in wheel_folder, debug_folder:
        folder.mkdir(parents=True, exist_ok=True)
    rows = io.StringIO()
    record = csv.writer(rows, lineterminator="\n")
    old, new = zipfile.ZipFile(wheel), zipfile.ZipFile(wheel_folder / wheel.name, "w")
    with old, new, tempfile.TemporaryDirectory() as scratch:
        (listing,) = (i for i in old.infolist() if re.fullmatch(r"[^/]+\.dist-info/RECORD", i.filename))
        for info in old.infolist():
            # A signature of RECORD is void with it.
            if info.is_dir() or info.filename in (listing.filename + end for end in ("", ".jws", ".p7s")):
                continue
            path = Path(scratch, "member")
            with old.open(info) as packed, path.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            path = strip_member(info.filename, path, debug_folder)
            info.file_size, info.extra = path.stat().st_size, b""
            with path.open("rb") as content, new.open(info, "w") as entry:
                shutil.copyfileobj(content, entry)
            checksum = base64.urlsafe_b64encode(digest(path)).rstrip(b"=").decode()
            record.writerow([info.filename, f"sha256={checksum}", info.file_size])
        record.writerow([listing.filename, "", ""])
        new.writestr(listing, rows.getvalue())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
