"""Loads all that one wheel offers, and judges what does not load."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Iterator

from load_child import Loader, Result
from load_imports import importers, parsed, skimmed
from load_packages import FRAMEWORKS, normal
from load_wheel import (
    COMPILED,
    PACKAGE,
    PLUGIN,
    SCRIPT,
    STRAYS,
    TESTS,
    Offer,
    Wheel,
    how_to_leave_out,
    letters,
    prefixes,
)

# Linux distributions leave these out of their Python, and no wheel can declare them.
OPTIONAL_STDLIB = {"tkinter", "_tkinter"}
# The programs that read groups of entry points which are not named after them.
HOSTS = {"distutils": "setuptools", "egg_info": "setuptools"}
TORCH_LIBRARY = re.compile(r"lib(torch|c10)\w*\.so")
# A library for torch.ops may have an init function that returns nothing. Or it repeats the operators of its build for
# another device, which the package has loaded. Either shows only after it has linked.
ONLY_A_LIBRARY = re.compile(
    r"failed without raising an exception|Only a single TORCH_LIBRARY|register an operator .* multiple times"
)


class Check:
    def __init__(self, wheel: Wheel, loader: Loader, modules: list[str]) -> None:
        """Takes the library's Python modules."""
        self.wheel, self.loader = wheel, loader
        self.broken: dict[str, Result] = {}
        # The errors that another try did not mend. A hundred modules may lack one library.
        self.lasting: set[str] = set()
        imported = {each.full() for m in modules for each in skimmed(wheel, m)} if wheel.objects else set()
        imported |= {name.rpartition(".")[0] for name in imported}
        self.imported = imported
        entry_points = list(wheel.entry_points())
        compiled = list(wheel.compiled(imported))
        packages = [m for m in wheel.outermost if m.partition(".")[0] not in TESTS]
        packages += [o.module for o in compiled if normal(o.module) == wheel.name and o.module not in packages]
        # Others beside the wheel's namesake are often optional parts, or were packaged by mistake.
        self.main = [m for m in packages if normal(m) == wheel.name] or [m for m in packages if m not in STRAYS]
        for_others = {offer.module for offer, of_extra in entry_points if of_extra or offer.kind == PLUGIN}
        offers = [Offer(m, PACKAGE, m) for m in packages if m in self.main or m not in for_others]
        offers += [offer for offer in compiled if offer.module not in packages]
        offers += [offer for offer, of_extra in entry_points if not of_extra]
        self.offers = [offer for offer in offers if wheel.offers(offer.module)]

    def narrowed(self, only: list[str] | None) -> list[Offer]:
        """Gives the entry points, and what lies in the top-level packages that the suites name."""
        return [o for o in self.offers if only is None or o.group or o.module.partition(".")[0] in only]

    def results(self, offers: list[Offer]) -> Iterator[tuple[Offer, Result]]:
        """A package or a script must load in a new process, as it does for a user. The rest may share one."""
        groups: dict[str, list[Offer]] = {}
        for offer in offers:
            if offer.kind in (PACKAGE, SCRIPT):
                groups.setdefault(offer.module, []).append(offer)
        shared = next((m for m in self.main if m in groups), "")
        groups.setdefault(shared, []).extend(offer for offer in offers if offer.kind in (PLUGIN, COMPILED))
        for group in groups.values():
            # What lies in a package that does not import fails in the same way.
            first = [offer for offer in group if self.inherited(offer) is None]
            loaded = dict(zip(first, self.loader.together(first)))
            for offer in group:
                result = self.inherited(offer)
                if result is None:
                    result = self.retried(offer, loaded[offer]) if offer.kind in (PLUGIN, COMPILED) else loaded[offer]
                if offer.kind == PACKAGE and result.error:
                    self.broken[offer.module] = result
                yield offer, result

    def inherited(self, offer: Offer) -> Result | None:
        return next((self.broken[p] for p in prefixes(offer.module) if p in self.broken), None)

    def retried(self, offer: Offer, result: Result) -> Result:
        """An earlier load may have been in its way. A compiled module may also need what its importers load first."""
        if not result.error or result.absent or result.error in self.lasting:
            return result
        tries: list[list[str]] = [] if result.excused else [[]]
        if offer.kind == COMPILED:
            tries += [[importer] for importer in importers(self.wheel, offer.module)[:2]]
        if TORCH_LIBRARY.search(result.error):
            tries.insert(0, ["torch"])
        for after in tries:
            again = self.loader.alone(offer, after)
            if not again.error or again.excused and not result.excused:
                return again
            # The importer that would have readied it may be the one that needs a GPU.
            if after and not result.excused:
                before = self.loader.alone(Offer(after[0], PACKAGE, after[0]))
                if before.excused or needs_framework(before):
                    return before
        self.lasting.add(result.error)
        return result

    def excuse(self, offer: Offer, result: Result) -> str:
        """Says why users can do without what does not load, if they can."""
        top = offer.module.partition(".")[0]
        if offer.kind in (PACKAGE, COMPILED) and top in STRAYS | TESTS and top not in self.main:
            return "it is no part of the library"
        is_unused = offer.kind == COMPILED and offer.module not in self.imported
        if is_unused and self.inherited(offer) is None and ONLY_A_LIBRARY.search(result.trace):
            return "it is a library that links, and no module"
        if not result.absent or any(result is self.broken.get(module) for module in self.main):
            return ""
        missing = result.missing
        if missing in OPTIONAL_STDLIB:
            return f"this Python has no {missing}"
        host = offer.group + HOSTS.get(offer.group.partition(".")[0], "")
        if offer.kind == PLUGIN and not self.wheel.owns(missing) and letters(missing) in letters(host):
            return f"only {missing} loads it"
        extra = next(filter(None, map(self.wheel.extra_with, [missing, *self.imported_beside(result)])), "")
        if extra:
            return f"it needs the extra {extra}"
        if offer.kind == COMPILED and not self.wheel.owns(missing) and self.is_optional_python(offer, result):
            return f"its Python code needs {missing}"
        return ""

    def imported_beside(self, result: Result) -> list[str]:
        """A module that needs an extra may first import what that extra's packages bring."""
        if self.wheel.owns(result.missing):
            return []
        askers = [module for module, file in self.wheel.sources.items() if file in result.through[-1:]]
        return [each.module for asker in askers for each in parsed(self.wheel, asker) if not each.within]

    def is_optional_python(self, offer: Offer, result: Result) -> bool:
        """Python code may have optional dependencies: that of a subpackage, and that which mypyc or Cython compiled.

        The compiled file must still link.
        """
        above = [self.wheel.sources.get(p) for p in prefixes(offer.module)[:-1] if p not in self.main]
        if offer.module not in self.wheel.sources and not any(file in result.through for file in above):
            return False
        child = os.fork()
        if child == 0:
            try:
                ctypes.CDLL(offer.file)
                os._exit(0)
            finally:
                os._exit(1)
        return os.waitpid(child, 0)[1] == 0

    def advice(self, offer: Offer, result: Result) -> str:
        is_a_part = offer.kind in (PACKAGE, COMPILED) and offer.module not in self.main
        return self.remedy(offer, result) + (f"; {how_to_leave_out(offer.module)}" if is_a_part else "")

    def remedy(self, offer: Offer, result: Result) -> str:
        wheel, missing = self.wheel, result.missing
        is_entry_point = offer.kind in (SCRIPT, PLUGIN)
        if offer.kind == COMPILED and missing == offer.module:
            return f"{os.path.basename(offer.file)} was compiled for another Python: keep it out of the build"
        if is_entry_point and missing in prefixes(offer.module):
            return f"{offer.name} names {offer.module}, which a user does not get: correct it, or package that module"
        if wheel.owns(missing):
            return f"{offer.name} imports {missing}, which the wheel does not hold: have the build package it"
        if result.absent:
            return (
                f"{offer.name} imports {missing}, which a user who installs {wheel.name} does not get: "
                "declare it in the project's dependencies, or name it in the lane's assumes"
            ) + ("; if only an extra needs it, put [EXTRA] after the entry point" if is_entry_point else "")
        return (
            f"{offer.name} does not load with a user's packages ({gist(result)}): mend it, or bound the dependency "
            "that has moved; if it needs a GPU or a suite's set-up, have its error say so"
        )


def gist(result: Result) -> str:
    return " ".join(result.error.split())[:300]


def needs_framework(result: Result) -> bool:
    return result.missing in FRAMEWORKS
