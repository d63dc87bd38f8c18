"""Finds the parts of its own package that a wheel's modules import, and that the wheel lacks."""

from __future__ import annotations

import ast
import functools
import os
import re
from collections.abc import Iterator
from importlib.machinery import PathFinder

from load_child import Loader
from load_imports import FUNCTION, IF, TRY, TYPING, Import, importers, parsed, reaches, skimmed, text_of, tree_of
from load_wheel import PACKAGE, STRAYS, TESTS, Offer, Wheel, how_to_leave_out, prefixes

# Tests and copies of other projects are often shipped in part. They count only as far as the library imports them.
ASIDE = re.compile(
    r"(^|\.)(_*(tests?|testing|conftest|examples?|benchmarks?|vendor(ed)?|extern(als?)?|third_?party)"
    r"|test_\w+|\w+_(test|benchmark)|setup)(\.|$)"
)
OTHER_PLATFORM = re.compile(r"(?i)(^|[._])(win(32|64|dows)?|darwin|macosx?|osx|\w*bsd|aix|sunos|pypy|cffi)($|[._])")
GIVEN = {"", "*", "__doc__", "__file__", "__name__", "__package__", "__path__", "__spec__"}
MAKES_MODULES = re.compile(r"sys\.modules(\[.*\] *=[^=]|\.(update|setdefault))|meta_path|__path__ *(\+?=[^=]|\.)")
MAKES_NAMES = re.compile(r"__getattr__|\b(globals|locals|vars|exec|setattr)\(|sys\.modules|(?i:lazy)")
CLASS_NAME = re.compile(r"[A-Z]\w*[a-z]")
SOURCE_SUFFIXES = (".pyx", ".pxd", ".pyi", ".c", ".cc", ".cpp", ".cu")


def library(wheel: Wheel) -> list[str]:
    """Names the Python modules that are for users, and those that they cannot do without."""
    found = [m for m in wheel.sources if not ASIDE.search(m) and m.partition(".")[0] not in STRAYS | TESTS]
    found = [m for m in found if wheel.offers(m)]
    seen = set(found)
    for importer in found:
        reached = {p for each in skimmed(wheel, importer) for p in prefixes(each.full())}
        new = {module for module in reached if module in wheel.sources} - seen
        if new:
            new &= {p for each in parsed(wheel, importer) if not each.within for p in prefixes(each.full())}
            seen |= new
            found += sorted(new)
    return found


def lacking(wheel: Wheel, modules: list[str], loader: Loader) -> Iterator[str]:
    """Gives a line for each part that these modules import in vain."""
    suspects = {each for each in set().union(*(skimmed(wheel, m) for m in modules)) if is_suspect(wheel, each)}
    # Each import that nothing in its own module guards, with the first part of its name that the wheel lacks.
    found = [
        (importer, each, next(p for p in prefixes(each.full()) if not wheel.has(p)))
        for importer in modules
        if suspects & skimmed(wheel, importer)
        for each in parsed(wheel, importer)
        if Import(each.module, each.name) in suspects and not each.within & {TRY, IF, TYPING}
    ]
    found = [(importer, each, part) for importer, each, part in found if not is_optional(wheel, each, part)]
    lacks = confirmed(wheel, {part: bool(each.name) and part == each.full() for _, each, part in found}, loader)
    for importer, each, part in found:
        if part not in lacks or is_guarded_by_importers(wheel, importer, part):
            continue
        # What has modules below it is a subpackage, and no compiled part.
        if part in (each.module, each.full()) and wraps_optional_part(wheel, importer, part):
            continue
        lacks.remove(part)
        can_leave_out = wheel.offers(importer) and importer not in wheel.outermost
        yield (
            f"{importer} imports {part} in line {each.line}, which the wheel does not hold: "
            "have the build package it, or guard the import"
        ) + (f"; {how_to_leave_out(importer)}" if can_leave_out else "")


def is_suspect(wheel: Wheel, each: Import) -> bool:
    if not wheel.has(each.module):
        return wheel.owns(each.module)
    # "from package import name" may mean a module too.
    if each.name in GIVEN or each.module not in wheel.folders or wheel.has(each.full()):
        return False
    return wheel.owns(each.module) and not binds(wheel, each.module, each.name, set())


def binds(wheel: Wheel, module: str, name: str, seen: set[str]) -> bool:
    """Tells whether a module may give that name a value."""
    if module not in wheel.sources:
        return module not in wheel.folders or module in wheel.objects
    seen.add(module)
    text, imports = text_of(wheel.sources[module]), skimmed(wheel, module)
    if any(each.name == name and each.module != module for each in imports):
        return True
    if name in text and name in bound(wheel, module):
        return True
    return any(
        binds(wheel, each.module, name, seen) for each in imports if each.name == "*" and each.module not in seen
    )


@functools.lru_cache(maxsize=None)
def bound(wheel: Wheel, module: str) -> set[str]:
    names = set()
    for node in ast.walk(tree_of(wheel.sources[module])):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            names.add(node.name)
        elif isinstance(node, ast.alias) and node.asname:
            names.add(node.asname)
        elif isinstance(node, ast.Import):
            names.update(alias.name.partition(".")[0] for alias in node.names)
    return names


def is_optional(wheel: Wheel, each: Import, part: str) -> bool:
    if FUNCTION in each.within and ASIDE.search(part):
        return True  # as in a test() that only a checkout can run
    if FUNCTION in each.within and part == each.full() and CLASS_NAME.match(each.name):
        return True  # a class that is gone breaks one function, and is no fault of the packaging
    return bool(OTHER_PLATFORM.search(part.partition(".")[2]) or wheel.extra_with(part))


@functools.lru_cache(maxsize=None)
def wraps_optional_part(wheel: Wheel, importer: str, part: str) -> bool:
    """Knows pkg.cuda, which nothing imports, as the face of a compiled pkg._cuda that only some builds have.

    The wheel must have other compiled modules there, and either ship that one's source or import it elsewhere in a try.
    """
    package, _, name = importer.rpartition(".")
    if part != f"{package}._{name}" or importer in wheel.folders:
        return False
    if not any(other.rpartition(".")[0] == package for other in wheel.objects):
        return False
    if not all(map(ASIDE.search, importers(wheel, importer))):
        return False
    stem = os.path.join(wheel.package.root, *part.split("."))
    uses = (use for other in importers(wheel, part) if not ASIDE.search(other) for use in parsed(wheel, other))
    return any(os.path.exists(stem + suffix) for suffix in SOURCE_SUFFIXES) or any(
        TRY in use.within and reaches(use, part) for use in uses
    )


def is_guarded_by_importers(wheel: Wheel, importer: str, part: str) -> bool:
    """So it is with a back end. A mere condition counts only if it lacks a private module, such as a compiled one."""
    enough = {TRY, IF} if part.rpartition(".")[2].startswith("_") else {TRY}
    for unit in prefixes(importer)[1:]:
        outside = [other for other in importers(wheel, unit) if unit not in prefixes(other) and not ASIDE.search(other)]
        uses = [use for other in outside for use in parsed(wheel, other) if reaches(use, unit)]
        uses = [use for use in uses if TYPING not in use.within]
        if uses and all(use.within & enough for use in uses):
            return True
    return False


def confirmed(wheel: Wheel, parts: dict[str, bool], loader: Loader) -> set[str]:
    """Takes each part with whether it may be a mere name in its package.

    Another distribution may add a part, or its package may make it up. So those packages are imported, and asked.
    """
    offers = []
    for part, may_be_a_name in parts.items():
        package, _, name = part.rpartition(".")
        offers += [Offer(part, PACKAGE, package), Offer(part, PACKAGE, part)]
        offers.append(Offer(part, PACKAGE, package, name) if may_be_a_name else offers[-1])
    results = loader.together(offers)
    return {
        part
        for part, above, as_module, as_name in zip(parts, results[::3], results[1::3], results[2::3])
        if (seems_lacking(wheel, part, parts[part]) if above.error else as_module.missing == part and as_name.error)
    }


def seems_lacking(wheel: Wheel, part: str, may_be_a_name: bool) -> bool:
    """Goes by the text of the packages above it, which do not import here."""
    above = prefixes(part)[:-1]
    if above[-1] in wheel.objects or is_installed(wheel, part):
        return False
    if not may_be_a_name:
        return not any(MAKES_MODULES.search(text_of(wheel.sources[p])) for p in above if p in wheel.sources)
    return above[-1] not in wheel.sources or not MAKES_NAMES.search(text_of(wheel.sources[above[-1]]))


def is_installed(wheel: Wheel, module: str) -> bool:
    *folders, last = module.split(".")
    return PathFinder.find_spec(last, [os.path.join(wheel.package.root, *folders)]) is not None
