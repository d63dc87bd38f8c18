"""A small package with a C extension."""

from importlib.metadata import version
from importlib.resources import files

from ._native import dot

__all__ = ["dot", "greeting"]
__version__: str = version("sample-ext")


def greeting() -> str:
    """Reads a data file, which is in the wheel only because git tracks it."""
    return files(__name__).joinpath("greeting.txt").read_text().strip()
