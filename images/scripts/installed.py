"""Checks tonight's wheels as a user would have them: installed.py install|suite FINDINGS

$NIGHTWHEEL_WHEELS lists the wheels. Their requirements must be met, and their packages, entry points and compiled
modules must load. $NIGHTWHEEL_ONLY, if it is set, narrows the packages. $NIGHTWHEEL_NOT_OFFERED names
the modules that this build does not offer.

The install job gets in FINDINGS, as JSON, what the wheels need without saying so, what only a job can load,
and the warnings. $NIGHTWHEEL_SETTINGS names the variables that the lane's suites set.

A suite's job loads without the distributions in $NIGHTWHEEL_TEST_TOOLS, and with the versions in
$NIGHTWHEEL_USER_PACKAGES. If the install job has run, $NIGHTWHEEL_DEFERRED has a line for all that it could not load.
Its FINDINGS name what has loaded, or turned out to be optional.
"""

from __future__ import annotations

import json
import os
import sys

import load_user
from load_check import Check, gist, needs_framework
from load_child import Loader, Result
from load_packages import declared, installed, normal, paths, upset
from load_parts import lacking, library
from load_wheel import PACKAGE, Offer, Wheel

# The summary shows the end of a log.
MOST_FAULTS = 10


def listed(variable: str) -> list[str]:
    return os.environ.get(variable, "").split()


def misnamed(wheel: Wheel, module: str, told: str) -> list[str]:
    """Code may leave out the local part."""
    version = wheel.package.version
    if not told or told.partition("+")[0] == version.partition("+")[0]:
        return []
    return [
        f"{module}.__version__ is {told}, but its wheel is {version}: set it with "
        f'importlib.metadata.version("{wheel.name}"), or write $NIGHTWHEEL_VERSION there in the lane\'s before'
    ]


class Findings:
    def __init__(self) -> None:
        self.needs: set[str] = set()
        self.loaded: list[str] = []
        self.warnings: list[str] = []
        # Both go by the error, as all the parts of a package fail in one way.
        self.faults: dict[str, tuple[str, str]] = {}
        self.deferred: dict[str, list[str]] = {}

    def add(self, check: Check, offer: Offer, result: Result) -> None:
        if not result.error and result.tainted:
            changed = ", ".join(result.tainted)
            print(f"{offer.name} loads, but the suite has changed {changed}, so this proves nothing for a user")
        elif not result.error:
            print(f"{offer.name} loads with a user's packages")
            self.loaded.append(offer.name)
        elif check.excuse(offer, result):
            print(f"{offer.name} need not load, as {check.excuse(offer, result)}: {gist(result)}")
            self.loaded.append(offer.name)
        elif result.excused or result.tainted or needs_framework(result):
            print(f"{offer.name} does not load here: {gist(result)}")
            self.deferred.setdefault(gist(result), []).append(offer.name)
            if needs_framework(result) and result.missing not in self.needs:
                self.needs.add(result.missing)
                self.warnings.append(check.remedy(offer, result))
        else:
            print(f"{offer.name} fails: {gist(result)}")
            self.faults.setdefault(result.error, (result.trace, check.advice(offer, result)))

    def add_needs(self, check: Check, offer: Offer, result: Result, provided: set[str]) -> None:
        """Finds what the image has, and the wheel cannot do without."""
        for name, file in result.asked.items():
            top = name.partition(".")[0]
            if file not in provided and top not in self.needs:
                without = check.loader._replace(view=load_user.View(hidden=frozenset([file])))
                self.needs.update([top] if without.alone(offer).error else [])

    def stop_at_faults(self) -> None:
        if self.faults:
            traces, advice = zip(*list(self.faults.values())[:MOST_FAULTS])
            sys.stdout.flush()
            sys.exit("".join(traces) + "\n".join(advice))

    def of_install(self) -> dict[str, list[str]]:
        for error, names in self.deferred.items():
            subject = names[0] + (f", with {len(names) - 1} more," if names[1:] else "")
            self.warnings.append(
                f"{subject} does not import without a GPU or a suite's set-up ({error}), so a job must load it"
            )
        deferred = sorted(name for names in self.deferred.values() for name in names)
        return {"needs": sorted(self.needs), "deferred": deferred, "warnings": self.warnings}


def check_install(wheels: list[Wheel], loader: Loader, only: list[str] | None, required: set[str]) -> Findings:
    findings, provided = Findings(), paths(required)
    if listed("NIGHTWHEEL_CHANGED"):
        findings.warnings += upset(required, set(listed("NIGHTWHEEL_CHANGED")))
    for wheel in wheels:
        modules = library(wheel)
        check = Check(wheel, loader, modules)
        for offer, result in check.results(check.narrowed(only)):
            findings.add(check, offer, result)
            findings.add_needs(check, offer, result, provided)
            if offer.kind == PACKAGE and offer.module in check.main:
                findings.warnings += misnamed(wheel, offer.module, result.version)
        modules = [m for m in modules if only is None or m.partition(".")[0] in only]
        for line in lacking(wheel, modules, loader):
            findings.faults[line] = ("", line)
    return findings


def check_job(wheels: list[Wheel], loader: Loader, only: list[str] | None, deferred: list[str] | None) -> Findings:
    """Packages are loaded again where the suite has others than a user, since they may import more on a GPU."""
    findings, differs = Findings(), bool(loader.view.hidden)
    for wheel in wheels if deferred != [] or differs else []:
        check = Check(wheel, loader, library(wheel) if deferred != [] else [])
        due = check.narrowed(only)
        if deferred is not None:
            due = [o for o in check.offers if o.name in deferred or differs and o.kind == PACKAGE and o in due]
        for offer, result in check.results(due):
            findings.add(check, offer, result)
    return findings


def main(job: str, findings_file: str) -> None:
    del sys.path[0]  # a user has neither these scripts nor the checkout
    names = [normal(file.partition("-")[0]) for file in listed("NIGHTWHEEL_WHEELS")]
    required, conflicts = declared(names, deep=job == "install")
    conflicts += [f"{name} is not installed" for name in names if name not in installed()]
    if conflicts:
        sys.exit("\n".join(conflicts) + "\nThe wheels' own metadata does not allow this environment.")

    wheels = [Wheel(installed()[name], listed("NIGHTWHEEL_NOT_OFFERED")) for name in names]
    users = dict(pin.split("==", 1) for pin in listed("NIGHTWHEEL_USER_PACKAGES"))
    view = load_user.view(names, set(listed("NIGHTWHEEL_TEST_TOOLS")), users)
    tops = sorted({module for wheel in wheels for module in wheel.outermost})
    loader = Loader(view, paths(names), tops, set(listed("NIGHTWHEEL_SETTINGS")))
    only = listed("NIGHTWHEEL_ONLY") if "NIGHTWHEEL_ONLY" in os.environ else None
    if job == "install":
        findings = check_install(wheels, loader, only, required)
        answer = findings.of_install()
    else:
        deferred = os.environ.get("NIGHTWHEEL_DEFERRED")
        findings = check_job(wheels, loader, only, None if deferred is None else deferred.splitlines())
        answer = {"loaded": findings.loaded}
    with open(findings_file, "w") as out:
        json.dump(answer, out)
    findings.stop_at_faults()


if __name__ == "__main__":
    main(*sys.argv[1:])
