"""Gives a job a user's view of its packages.

As a command, it copies installed distributions before a suite's requires replace them: load_user.py NAME...
"""

from __future__ import annotations

import os
import shutil
import sys
from typing import NamedTuple

from load_packages import allows, declared, installed, is_framework, normal, paths, requirements

# It has a folder for each copy.
COPIES = os.path.join(sys.prefix, "nightwheel", "user-packages")


class View(NamedTuple):
    """How a job's packages differ from a user's. Files are absolute, and names are those of distributions."""

    # The distributions that a user does not have in the installed version, and their files.
    hidden_names: frozenset[str] = frozenset()
    hidden: frozenset[str] = frozenset()
    # Folders with the user's versions of some of them.
    copies: tuple[str, ...] = ()
    # The files that the suite's commands have added, and those that they have replaced, each with its distribution.
    added: dict[str, str] = {}
    replaced: dict[str, str] = {}


def same_version(one: str, other: str) -> bool:
    if one == other:
        return True
    from pip._vendor.packaging.version import InvalidVersion, Version

    try:
        return bool(Version(one) == Version(other))
    except InvalidVersion:
        return False


def view(wheels: list[str], tools: set[str], users: dict[str, str]) -> View:
    """Takes what only the suite's requires brought, and the version of each package that a user has."""
    others = {name: package for name, package in installed().items() if name not in wheels}
    added = others.keys() - users.keys() - tools if users else set()
    changed = {name for name in others.keys() & users.keys() if not same_version(others[name].version, users[name])}
    if not tools | added | changed:
        return View()

    # A user may have the suite's framework, and then has what that needs.
    frameworks = [name for name in tools | added | changed if is_framework(name)]
    with_frameworks = declared(frameworks, deep=True)[0]
    for wanted in (wanted for name in with_frameworks for wanted in requirements(name)):
        name = normal(wanted.name)
        if name in changed and not allows(wanted, users[name]):
            changed.remove(name)
    changed -= set(frameworks)

    allowed = declared(wheels, deep=True)[0] | with_frameworks
    copied = {name for name in changed if os.path.isdir(os.path.join(COPIES, name))}
    names = (tools | added) - allowed | copied
    return View(
        hidden_names=frozenset(names),
        hidden=frozenset(paths(names) - paths(allowed - copied)),
        copies=tuple(os.path.join(COPIES, name) for name in sorted(copied)),
        added={file: name for name in added - allowed for file in paths([name])},
        replaced={file: name for name in changed - copied for file in paths([name])},
    )


def copy(name: str) -> None:
    package = installed().get(name)
    # A framework is not replaced in the view, nor are the GPU libraries that it pins, which take gigabytes.
    if not package or is_framework(name) or name.startswith("nvidia-"):
        return
    for file in package.files():
        source, target = os.path.join(package.root, file), os.path.join(COPIES, name, file)
        if not file.startswith(("../", "/")) and os.path.isfile(source):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            shutil.copy2(source, target)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        copy(argument)
