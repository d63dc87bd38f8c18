"""Bundles the shared libraries that a wheel was linked with: repair.py LINKS WHEEL AUDITWHEEL_OPTION...

LINKS is the folder of linker.sh. auditwheel alone searches as the loader does, which may find nothing, or another file
of the same name.
"""

from __future__ import annotations

import filecmp
import os
import re
import sys
import zipfile
from pathlib import Path
from typing import Any

from auditwheel import lddtree
from auditwheel.main import main as auditwheel
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile


def soname(library: Path) -> str | None:
    """A linker script has none."""
    with library.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return None
        segments = [s for s in ELFFile(file).iter_segments() if isinstance(s, DynamicSegment)]
        names = (str(vars(tag)["soname"]) for segment in segments for tag in segment.iter_tags("DT_SONAME"))
        return next(names, library.name)


def linked(links: Path) -> dict[str, dict[str, Path]]:
    """Gives the file behind each library's name, for each output, the last link last."""
    lines = [line.split("\t") for line in os.fsdecode((links / "list").read_bytes()).splitlines()]
    known: dict[str, tuple[str | None, Path]] = {}
    found: dict[str, dict[str, Path]] = {}
    for output, library, copy in lines:
        # CUDA's stubs have a library's name and none of its code, and nvcc links with them by itself.
        if Path(library).parent.name == "stubs":
            continue
        if copy not in known and os.path.exists(copy):
            # In its own place, a library still finds its neighbours.
            file = Path(library if os.path.exists(library) and filecmp.cmp(library, copy) else copy)
            known[copy] = soname(file), file
        name, file = known.get(copy, (None, Path()))
        if name:
            found.setdefault(name, {}).pop(output, None)
            found[name][output] = file
    return found


def choose(name: str, by_output: dict[str, Path], members: set[str]) -> Path:
    """The wheel's own links count. A build may rename an output, and then the last link is the likeliest."""
    own = {output: file for output, file in by_output.items() if output in members}
    if not own:
        return list(by_output.values())[-1]
    first = next(iter(own.values()))
    if not all(filecmp.cmp(first, file) for file in own.values()):
        links = ", ".join(f"{output} with {file}" for output, file in own.items())
        sys.exit(f"the wheel was linked with different files for {name} ({links}): link all of it with one")
    return first


def main(links: str, wheel: str, *options: str) -> None:
    libraries = linked(Path(links))
    with zipfile.ZipFile(wheel) as archive:
        paths = archive.namelist()
    members = set(map(os.path.basename, paths))
    folders = sorted({str(file.parent) for by_output in libraries.values() for file in by_output.values()})
    search = lddtree.find_lib

    def find(platform: Any, lib: str, ldpaths: list[str], root: str = "/") -> tuple[Path | None, str | None]:
        name = os.path.basename(lib)
        found = search(platform, lib, ldpaths + folders, root)
        # auditwheel has unpacked the wheel into a folder that no link has read from.
        if found[0] and str(found[0].parent) not in folders and any(str(found[0]).endswith("/" + p) for p in paths):
            return found
        if name not in libraries:
            return found
        file = choose(name, libraries[name], members)
        return file.resolve(), str(file)

    lddtree.find_lib = find
    sys.argv = ["auditwheel", "repair", *options, wheel]
    try:
        sys.exit(auditwheel())
    except ValueError as error:
        missing = re.search(r'required library "(.*)" could not be located', str(error))
        if not missing:
            raise
        sys.exit(
            f"{Path(wheel).name} needs {missing[1]}, which is nowhere to be found after the build: name its folder in "
            "LD_LIBRARY_PATH in the lane's env, or list it in external-libs if users bring their own"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
