"""Lists what an installed wheel offers: packages, entry points and compiled modules."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from typing import NamedTuple

from load_elf import python_symbols
from load_packages import Package, normal

PACKAGE, SCRIPT, PLUGIN, COMPILED = "package", "script", "plugin", "compiled"
TESTS = {"test", "tests"}
# Wheels ship these beside the library by accident.
STRAYS = {"benchmark", "benchmarks", "conftest", "doc", "docs", "example", "examples", "scripts", "setup", "testing"}
# What these extras bring is for the project's developers, so no part that users get may rest on it.
FOR_DEVELOPERS = re.compile(r"(dev|develop|development|docs?|lint|tests?|testing|typing)($|-)")
# Modules whose names are no part of their distributions' names.
PROVIDERS = {
    "attr": "attrs",
    "bs4": "beautifulsoup",
    "cffibackend": "cffi",
    "cv2": "opencv",
    "google": "protobuf",
    "pil": "pillow",
    "pkgresources": "setuptools",
    "pynvml": "nvidiaml",
    "skimage": "scikitimage",
    "sklearn": "scikitlearn",
}
MODULE_FILE = re.compile(r"(\w+)(\.py|(\.(?:cpython-[\w-]+|pypy[\w-]+|abi3\w*))?\.so)")
ENTRY_POINT = re.compile(r"(.+?)\s*=\s*([\w.]+)\s*(?::\s*([\w.]+))?\s*(?:\[(.*)\])?")


class Offer(NamedTuple):
    # The name is what messages and the run's record call it.
    name: str
    kind: str
    module: str
    # An entry point's.
    attribute: str = ""
    group: str = ""
    # A compiled module's.
    file: str = ""


class Wheel:
    def __init__(self, package: Package, not_offered: Iterable[str] = ()) -> None:
        self.package, self.name, self.not_offered = package, package.name, set(not_offered)
        # Each module's Python file, each one's shared objects, and the folders that hold anything.
        self.sources: dict[str, str] = {}
        self.objects: dict[str, list[str]] = {}
        self.folders: set[str] = set()
        for file in package.files():
            self.add(file)
        self.outermost = self.find_outermost()

    def add(self, file: str) -> None:
        *folders, last = file.split("/")
        if "__pycache__" in folders or not all(folder.isidentifier() for folder in folders):
            return
        self.folders.update(prefixes(".".join(folders)))
        found = MODULE_FILE.fullmatch(last)
        if not found:
            return
        module = ".".join(folders if found[1] == "__init__" else [*folders, found[1]])
        path = os.path.join(self.package.root, file)
        if module and found[2] == ".py":
            self.sources[module] = path
        elif module:
            self.objects.setdefault(module, []).append(path)

    def find_outermost(self) -> list[str]:
        """A namespace has no code, so its parts stand for it."""
        found = {m for m in self.sources if "." not in m or m in self.folders}
        found |= self.objects.keys() & self.folders
        return sorted(m for m in found if m.isidentifier() or "." in m if not found.intersection(prefixes(m)[:-1]))

    def has(self, module: str) -> bool:
        return module in self.sources or module in self.objects or module in self.folders

    def offers(self, module: str) -> bool:
        return self.not_offered.isdisjoint(prefixes(module))

    def owns(self, module: str) -> bool:
        """Tells whether the name lies in a package that is the wheel's alone."""
        return any(p in self.outermost or normal(p) == self.name and p in self.folders for p in prefixes(module))

    def entry_points(self) -> Iterator[tuple[Offer, bool]]:
        """Gives each, and whether it is marked as an extra's."""
        group = ""
        for line in map(str.strip, self.package.read("entry_points.txt").splitlines()):
            found = ENTRY_POINT.fullmatch(line)
            if line.startswith("["):
                group = line.strip("[]").strip()
            elif found and not line.startswith(("#", ";")):
                kind = SCRIPT if group in ("console_scripts", "gui_scripts") else PLUGIN
                offer = Offer(f"entry point {found[1]} of {group}", kind, found[2], found[3] or "", group)
                yield offer, any(normal(extra.strip()) in self.package.extras for extra in (found[4] or "").split(","))

    def compiled(self, imported: set[str]) -> Iterator[Offer]:
        """Takes the names that the wheel's code imports: those are modules, whatever their files hold."""
        for module, files in sorted(self.objects.items()):
            fitting = [file for file in files if file[file.index(".", file.rindex("/")) :] in EXTENSION_SUFFIXES]
            if not fitting and module in self.sources:
                continue  # this Python takes the source
            file = (fitting or files)[0]
            if module in imported and module not in self.sources or is_module(module, file):
                yield Offer(module, COMPILED, module, file=file)

    def extra_with(self, module: str) -> str:
        """Names an extra that brings a module. Its packages are not installed, so only their names can tell."""
        top = letters(module.partition(".")[0])
        always = {wanted.name for wanted in self.package.requirements()}
        for extra in self.package.extras:
            if FOR_DEVELOPERS.match(extra):
                continue
            for name in {normal(w.name) for w in self.package.requirements([extra]) if w.name not in always}:
                if name == normal(module) or not self.owns(module) and name != self.name and provides(name, top):
                    return extra
        return ""


def provides(distribution: str, top: str) -> bool:
    """Knows such pairs as PyYAML and yaml, cupy-cuda12x and cupy, or grpcio and grpc."""
    whole = letters(distribution)
    words = [whole, *distribution.split("-")]
    affixes = re.compile(rf"(py|python)?{re.escape(top)}(py|python|io|lib|\d+)?")
    return any(map(affixes.fullmatch, words)) or whole.startswith(PROVIDERS.get(top, top + "cu"))


def is_module(module: str, file: str) -> bool:
    """Libraries for ctypes or torch.ops are often named like modules, and some have an init function that is empty."""
    tagged = os.path.basename(file).count(".") > 1
    symbols = python_symbols(file)
    if symbols is None:
        return tagged
    defined, needed = symbols
    hooks = {symbol.partition("_")[2] for symbol in defined if symbol.startswith(("PyInit", "PyModExport"))}
    # With a tag, a hook for another name is a module that was renamed by mistake.
    return bool(needed and hooks and (tagged or module.rpartition(".")[2] in hooks))


def prefixes(module: str) -> list[str]:
    """Gives a, a.b and a.b.c for a.b.c."""
    parts = module.split(".") if module else []
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def how_to_leave_out(module: str) -> str:
    return f'if this build does not offer {module}, add "!{module}" to the imports of every suite'


def letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
