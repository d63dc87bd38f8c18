"""Runs one call of rustc, through sccache if that can be sure of the result: crates.py RUSTC ARGUMENT...

sccache knows a crate's sources, options, dependencies and compiler. This adds the files that only a build script,
the linker's search path or the assembler names. compilers.py gives the settings.
"""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path

from compile_files import digest, fingerprint


def search_path(args: list[str], kinds: tuple[str, ...]) -> list[Path]:
    values = [
        word if before == "-L" else word[2:] for before, word in zip(args, args[1:]) if "-L" in (before, word[:2])
    ]
    return [Path(path) for kind, _, path in (value.rpartition("=") for value in values) if path and kind in kinds]


def is_sure(args: list[str], package: Path) -> bool:
    if any(word.startswith("@") or "target-cpu=native" in word.replace("_", "-") for word in args):
        return False
    if any(may_embed(path.read_bytes()) for path in sources(args)):
        return False
    if any(map(is_thin, archives(args))):
        return False
    if (package / ".cargo-ok").exists():
        return True  # cargo has downloaded it, so its files never change
    # A procedural macro may read any file of the project, and any dependency may bring one.
    return "--extern" not in args or not any(any(folder.glob("*.so")) for folder in search_path(args, ("dependency",)))


def may_embed(source: bytes) -> bool:
    """Assembly code that lies in a file of its own may do so too."""
    return bool(re.search(rb'\.incbin|\.include\s+\\?"', source)) or (b"asm!" in source and b"include_str!" in source)


def is_thin(archive: Path) -> bool:
    """Such an archive, as Meson makes them, only names its objects."""
    with archive.open("rb") as file:
        return file.read(7) == b"!<thin>"


def archives(args: list[str]) -> list[Path]:
    folders = search_path(args, ("", "native", "all"))
    return [path for folder in folders for path in folder.glob("*.a") if path.is_file()]


def sources(args: list[str]) -> list[Path]:
    return [path for root in args if root.endswith(".rs") for path in Path(root).parent.rglob("*.rs") if path.is_file()]


def other_inputs(args: list[str]) -> str:
    """A crate takes in the static libraries that its source names, and whatever its build script has left."""
    files = archives(args)
    if "OUT_DIR" in os.environ:
        files += filter(Path.is_file, Path(os.environ["OUT_DIR"]).rglob("*"))
    return fingerprint([(str(path), digest(str(path))) for path in sorted(files)])


def main(args: list[str]) -> None:
    settings = json.loads(os.environ["NIGHTWHEEL_COMPILERS"])
    if is_sure(args, Path(os.environ.get("CARGO_MANIFEST_DIR", "."))):
        # sccache's key has each variable whose name starts like this.
        os.environ["CARGO_NIGHTWHEEL_KEY"] = settings["salt"] + other_inputs(args)
        args = [settings["sccache"], *args]
    os.execvp(args[0], args)


if __name__ == "__main__":
    main(sys.argv[1:])
