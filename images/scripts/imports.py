"""Imports modules as a test would, and checks where they came from: imports.py MODULE..."""

from __future__ import annotations

import importlib
import os
import sys


def main() -> None:
    here = os.getcwd()
    sys.path[0] = here
    for name in sys.argv[1:]:
        path = getattr(importlib.import_module(name), "__file__", None) or "(a namespace package)"
        print(name, path)
        if path.startswith(here + os.sep):
            sys.exit(f"{name} comes from the checkout, not from the installed wheel: leave it out of the suite's sources")


if __name__ == "__main__":
    main()
