"""Reads the import statements of a wheel's Python files, without running any."""

from __future__ import annotations

import ast
import functools
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from load_wheel import Wheel

# Parsing every file takes many seconds for a large wheel. This picks the few that need it.
STATEMENT = re.compile(
    r"\n[ \t]*(?:from[ \t]*([\w.]+)[ \t]*import\b[ \t]*(\((?:[^#)]|#.*)*|(?:.*\\\n)*.*)|import[ \t]+((?:.*\\\n)*.*))"
)
CATCHES = re.compile(r"\b(ImportError|ModuleNotFoundError|Exception|BaseException)\b")
TRY, IF, TYPING, FUNCTION = "try", "if", "typing", "function"


class Import(NamedTuple):
    module: str
    # What "from" takes of it, if anything.
    name: str = ""
    line: int = 0
    # The blocks that it lies in.
    within: frozenset[str] = frozenset()

    def full(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module


@functools.lru_cache(maxsize=None)
def text_of(file: str) -> str:
    try:
        with open(file, encoding="utf-8-sig", errors="replace") as source:
            return source.read()
    except OSError:
        return ""  # a suite's set-up may have removed it


@functools.lru_cache(maxsize=None)
def tree_of(file: str) -> ast.Module:
    """A template, or a file for another Python, imports nothing."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text_of(file))
    except (SyntaxError, ValueError, RecursionError):
        return ast.parse("")


def absolute(wheel: Wheel, importer: str, name: str) -> str:
    rest = name.lstrip(".")
    if rest == name:
        return name
    parts = importer.split(".") + (["__init__"] if importer in wheel.folders else [])
    return ".".join(filter(None, [*parts[: len(rest) - len(name)], rest]))


@functools.lru_cache(maxsize=None)
def skimmed(wheel: Wheel, importer: str) -> set[Import]:
    """Gives a module's imports, and whatever looks like one in its strings."""
    found: set[Import] = set()
    text = "\n" + text_of(wheel.sources[importer])
    for word in ("from ", "import "):
        text = text.replace("; " + word, "\n" + word).replace(": " + word, "\n" + word)
    for module, taken, plain in STATEMENT.findall(text):
        names = re.findall(r"(?:^|,)[\s(\\]*([\w.]+|\*)", re.sub("[#;].*", "", taken or plain))
        module = absolute(wheel, importer, module)
        found.update(Import(module, name) if module else Import(name) for name in names)
    return found


def parsed(wheel: Wheel, importer: str) -> Iterator[Import]:
    def walk(node: ast.AST, within: frozenset[str]) -> Iterator[Import]:
        if isinstance(node, ast.Import):
            yield from (Import(alias.name, "", node.lineno, within) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = absolute(wheel, importer, "." * node.level + (node.module or ""))
            yield from (Import(module, alias.name, node.lineno, within) for alias in node.names)
        for field in ("body", "handlers", "cases", "orelse", "finalbody"):
            inner = within | guards(node, field)
            for child in getattr(node, field, []):
                yield from walk(child, inner)
                if FUNCTION in inner and may_leave(child):
                    inner |= {IF}

    return walk(tree_of(wheel.sources[importer]), frozenset())


def guards(node: ast.AST, field: str) -> set[str]:
    """Says what stands between a statement and one of its blocks."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return {FUNCTION}
    if isinstance(node, ast.If):
        if "TYPE_CHECKING" in ast.dump(node.test):
            return {TYPING} if field == "body" else set()
        return {IF}
    if isinstance(node, ast.With):
        return {TRY} if any(CATCHES.search(ast.dump(item)) for item in node.items) else set()
    if hasattr(node, "handlers") and field != "finalbody":
        caught = any(not handler.type or CATCHES.search(ast.dump(handler.type)) for handler in node.handlers)
        return {TRY} if caught or field == "handlers" else set()
    return {IF} if field == "cases" else set()


def may_leave(statement: ast.AST) -> bool:
    """Finds a guard clause."""
    return isinstance(statement, ast.If) and isinstance(statement.body[-1], (ast.Return, ast.Raise))


def importers(wheel: Wheel, module: str) -> list[str]:
    """Names the wheel's modules that seem to import this one."""
    word = module.rpartition(".")[2]
    mention = [name for name, file in wheel.sources.items() if name != module and word in text_of(file)]
    return sorted(name for name in mention if any(reaches(found, module) for found in skimmed(wheel, name)))


def reaches(found: Import, module: str) -> bool:
    return (found.full() + ".").startswith(module + ".")
