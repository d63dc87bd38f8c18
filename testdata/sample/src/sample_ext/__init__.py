"""A small package with a C extension."""

from importlib.resources import files

from ._native import dot
from ._version import __version__

__all__ = ["__version__", "dot", "greeting"]


def greeting() -> str:
    """Reads a data file, which is in the wheel only because git tracks it."""
    return files(__name__).joinpath("greeting.txt").read_text().strip()
