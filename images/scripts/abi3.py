"""Asks abi3audit which symbols the stable ABI of a Python lacks: abi3.py VERSION SYMBOL...

Prints a JSON object with each such symbol and the version that added it, which is empty if none has. abi3audit's own
command would unpack the whole wheel, and count the symbols that a library defines itself.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from typing import Any

from abi3audit._audit import audit
from abi3info.models import PyVersion, Symbol


class Imports:
    """Stands in for a library that imports these symbols."""

    def __init__(self, version: str, names: list[str]) -> None:
        self.version, self.names = PyVersion.parse_dotted(version), names

    def abi3_version(self, assume_lowest: PyVersion) -> PyVersion:
        return self.version

    def __iter__(self) -> Iterator[Symbol]:
        return (Symbol(name, visibility="global") for name in self.names)


def main(version: str, *names: str) -> None:
    library: Any = Imports(version, list(names))
    found = audit(library).json()
    print(json.dumps({**dict.fromkeys(found["non_abi3_symbols"], ""), **found["future_abi3_objects"]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
