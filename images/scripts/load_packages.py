"""Reads what is installed: distributions, their files and their requirements."""

from __future__ import annotations

import csv
import functools
import os
import re
import sys
from collections.abc import Iterable, Iterator
from email.parser import HeaderParser
from typing import Any, Callable

# Users choose the build of these that fits their GPU, so libraries leave them undeclared on purpose.
FRAMEWORKS = {"torch", "jax", "jaxlib", "tensorflow", "triton", "cupy", "paddle"}


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def is_framework(name: str) -> bool:
    return re.split(r"-(?:cu|rocm|gpu|cpu)|(?<=paddle)paddle", name)[0] in FRAMEWORKS


class Package:
    """An installed distribution. Its files lie below root, and read gives a file of its metadata."""

    def __init__(self, root: str, read: Callable[[str], str | None]) -> None:
        self.root, self.reader = root, read
        # An old egg-info is one file, which the empty name stands for.
        text = self.read("METADATA") or self.read("PKG-INFO") or self.read("")
        self.headers = HeaderParser().parsestr(text.partition("\n\n")[0])
        self.name, self.version = normal(self.headers["Name"] or ""), str(self.headers["Version"])
        self.extras = [normal(extra) for extra in self.headers.get_all("Provides-Extra", [])]

    def read(self, name: str) -> str:
        try:
            return self.reader(name) or ""
        except (OSError, ValueError):
            return ""  # an image may hold any wreck

    def files(self) -> list[str]:
        """Names them relative to root. An old pip lists them relative to the egg-info."""
        old = [line[3:] for line in self.read("installed-files.txt").splitlines() if line.startswith("../")]
        return old + [row[0] for row in csv.reader(self.read("RECORD").splitlines()) if row]

    def requirements(self, extras: Iterable[str] = ()) -> Iterator[Any]:
        for text in self.headers.get_all("Requires-Dist", []):
            from pip._vendor.packaging.requirements import InvalidRequirement, Requirement

            try:
                wanted = Requirement(text)
            except InvalidRequirement:
                continue  # pip cannot hold anything to it either
            # An old pip compares extras as they are spelt.
            spelt = [extra for extra in self.headers.get_all("Provides-Extra", []) if normal(extra) in extras]
            if not wanted.marker or any(wanted.marker.evaluate({"extra": extra}) for extra in ["", *spelt]):
                yield wanted


def packages_in(folders: list[str]) -> dict[str, Package]:
    """Of two with one name it takes the first, as an import does."""
    if sys.version_info >= (3, 8):  # noqa: UP036 - a lane may have Python 3.7
        from importlib import metadata

        found = [Package(str(d.locate_file("")), d.read_text) for d in metadata.distributions(path=folders)]
    else:
        from pip._vendor import pkg_resources

        def read(d: Any, name: str) -> str:
            return d.get_metadata(name) if d.has_metadata(name) else ""

        every = [d for folder in folders for d in pkg_resources.find_distributions(folder)]
        found = [Package(d.location, functools.partial(read, d)) for d in every]
    return {package.name: package for package in reversed(found) if package.name}


@functools.lru_cache(maxsize=None)
def installed() -> dict[str, Package]:
    return packages_in(sys.path)


def paths(names: Iterable[str]) -> set[str]:
    """Lists the files of those that are installed."""
    packages = filter(None, map(installed().get, names))
    return {os.path.join(package.root, file) for package in packages for file in package.files()}


def requirements(name: str, extras: Iterable[str] = ()) -> Iterable[Any]:
    return installed()[name].requirements(extras) if name in installed() else []


def allows(wanted: Any, version: str) -> bool:
    return not wanted.specifier or bool(wanted.specifier.contains(version, prereleases=True))


def conflict(name: str, wanted: Any) -> str:
    package = installed().get(normal(wanted.name))
    if not package:
        return f"{name} requires {wanted}, which is not installed"
    if not allows(wanted, package.version):
        return f"{name} requires {wanted}, but {wanted.name} {package.version} is installed"
    return ""


def declared(own: list[str], deep: bool) -> tuple[set[str], list[str]]:
    """Returns the distributions that the wheels require, directly or at any depth, and the conflicts among them."""
    queue: list[tuple[str, frozenset[str]]] = [(name, frozenset()) for name in own]
    conflicts = []
    for name, extras in queue:
        for wanted in requirements(name, extras):
            below = (normal(wanted.name), frozenset(map(normal, wanted.extras)))
            conflicts.append(conflict(name, wanted))
            if deep and not conflicts[-1] and below not in queue:
                queue.append(below)
    return {name for name, _ in queue}, sorted(set(filter(None, conflicts)))


def upset(names: set[str], changed: set[str]) -> Iterator[str]:
    """Finds the image's other packages that an upgrade has left behind. What was broken before is not ours."""
    for name in sorted(installed().keys() - names):
        yield from filter(None, (conflict(name, r) for r in requirements(name) if normal(r.name) in changed))
