"""Tells a compiled module from a plain shared library, without loading either."""

from __future__ import annotations

import mmap
import struct

DYNSYM = 11


def python_symbols(path: str) -> tuple[set[str], set[str]] | None:
    """Gives the symbols of Python's API that a file defines, and those that it needs. None if it has no table."""
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return read_symbols(data) if data[:4] == b"\x7fELF" else None
    except (OSError, ValueError, IndexError, struct.error):
        return None


def read_symbols(data: mmap.mmap) -> tuple[set[str], set[str]] | None:
    order = "<" if data[5] == 1 else ">"
    # Where the sections are; a section's type, offset, size and link; a symbol's name and section.
    if data[4] == 2:
        header, section, symbol = "40xQ10xHH", "4xI16xQQI", "I2xH16x"
    else:
        header, section, symbol = "32xI10xHH", "4xI8xIII", "I10xH"
    start, step, count = struct.unpack_from(order + header, data)
    sections = [struct.unpack_from(order + section, data, start + i * step) for i in range(count)]
    for kind, offset, size, link in sections:
        if kind != DYNSYM:
            continue
        _, names_at, names_size, _ = sections[link]
        names = data[names_at : names_at + names_size]
        defined: set[str] = set()
        needed: set[str] = set()
        for at, home in struct.iter_unpack(order + symbol, data[offset : offset + size]):
            if names.startswith((b"Py", b"_Py"), at):
                (defined if home else needed).add(names[at : names.index(b"\0", at)].decode())
        return defined, needed
    return None
