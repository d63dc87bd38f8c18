"""Imports modules as a test would, and checks where they came from: imports.py MODULE..."""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import PathFinder


def refuse_checkout(name: str, path: str) -> None:
    if os.path.abspath(path).startswith(os.getcwd() + os.sep):
        sys.exit(f"{name} comes from the checkout, not from the installed wheel: leave it out of the suite's sources")


def main() -> None:
    here = sys.path[0] = os.getcwd()
    for name in sys.argv[1:]:
        # Before the import, which in a checkout would fail for want of the compiled parts.
        package = PathFinder.find_spec(name.partition(".")[0])
        if package and package.origin:
            refuse_checkout(name, package.origin)
        try:
            module = importlib.import_module(name)
        except SystemExit as error:
            sys.exit(f"{name} ends the program when it is imported ({error.code}): leave it out of the suite's imports")
        os.chdir(here)
        file = getattr(module, "__file__", None)
        paths = [file] if file else list(getattr(module, "__path__", []))
        print(name, *paths)
        for path in paths:
            refuse_checkout(name, path)


if __name__ == "__main__":
    main()
