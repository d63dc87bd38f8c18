"""Checks tonight's wheels as a user would have them: installed.py [FINDINGS]

$NIGHTWHEEL_WHEELS lists the wheels. Their requirements must be met, and their packages must import without
the distributions in $NIGHTWHEEL_TEST_TOOLS. $NIGHTWHEEL_ONLY, if it is set, narrows those packages.
With FINDINGS, it also writes there, as JSON, what they need without saying so, and its warnings.
"""

from __future__ import annotations

import importlib
import json
import os
import re
import signal
import sys
import tempfile
import traceback
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

if sys.version_info >= (3, 8):  # noqa: UP036 - a lane may have Python 3.7
    from importlib import metadata
else:
    sys.exit(print("Python 3.7 cannot list what is installed, so this is not checked"))

IMPORT_SECONDS = 300
# Users choose the build of these that fits their GPU, so libraries leave them undeclared on purpose.
FRAMEWORKS = {"torch", "jax", "jaxlib", "tensorflow", "triton", "cupy", "paddle"}


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def find(name: str) -> metadata.Distribution | None:
    """Before Python 3.10, a name with a dot is found only as it is spelt."""
    named = next(iter(metadata.distributions(name=name)), None)
    return named or next(
        (d for d in metadata.distributions() if normal(d.metadata["Name"] or "") == normal(name)), None
    )


def requirements(name: str, extras: Iterable[str] = ()) -> Iterator[Any]:
    distribution = find(name)
    for text in distribution and distribution.requires or []:
        from pip._vendor.packaging.requirements import InvalidRequirement, Requirement

        try:
            wanted = Requirement(text)
        except InvalidRequirement:
            continue  # pip cannot hold anything to it either
        if not wanted.marker or any(wanted.marker.evaluate({"extra": extra}) for extra in ["", *extras]):
            yield wanted


def conflict(name: str, wanted: Any) -> str:
    distribution = find(wanted.name)
    if not distribution:
        return f"{name} requires {wanted}, which is not installed"
    version = distribution.version
    allowed = not wanted.specifier or wanted.specifier.contains(version, prereleases=True)
    return "" if allowed else f"{name} requires {wanted}, but {wanted.name} {version} is installed"


def declared(own: list[str], deep: bool) -> tuple[set[str], list[str]]:
    """Returns the distributions that the wheels require, directly or at any depth, and the conflicts among them."""
    queue: list[tuple[str, frozenset[str]]] = [(name, frozenset()) for name in own]
    conflicts = []
    for name, extras in queue:
        for wanted in requirements(name, extras):
            below = (normal(wanted.name), frozenset(wanted.extras))
            conflicts.append(conflict(name, wanted))
            if deep and not conflicts[-1] and below not in queue:
                queue.append(below)
    return {name for name, _ in queue}, sorted(set(filter(None, conflicts)))


def upset(names: set[str], changed: set[str]) -> Iterator[str]:
    """Finds the image's other packages that an upgrade has left behind. What was broken before is not ours."""
    for name in sorted({normal(d.metadata["Name"] or "") for d in metadata.distributions()} - names - {""}):
        yield from filter(None, (conflict(name, r) for r in requirements(name) if normal(r.name) in changed))


def files(names: Iterable[str]) -> set[str]:
    """A suite's set-up may have removed one of them."""
    return {str(d.locate_file(file)) for d in map(find, names) if d for file in d.files or []}


def shipped(name: str) -> list[str]:
    """Names a wheel's outermost packages and modules. A namespace has no code, so its parts stand for it."""
    found = set()
    distribution = find(name)
    for file in distribution and distribution.files or []:
        *folders, last = file.parts
        stem = last.partition(".")[0]
        if last == "__init__.py" and folders:
            found.add(".".join(folders))
        elif last.endswith(".py") and not folders or re.fullmatch(r"\w+\.(cpython-[\w-]+|abi3)\.so", last):
            found.add(".".join([*folders, stem]))
    importable = {m for m in found if all(part.isidentifier() for part in m.split("."))}
    outermost = {m for m in importable if not any(m.startswith(other + ".") for other in importable)}
    return sorted(m for m in outermost if m.partition(".")[0] not in ("test", "tests"))


def import_without(module: str, hidden: set[str], own: set[str]) -> dict[str, Any]:
    """Imports as if the hidden files were not there, and notes the modules that the own files are first to ask for."""
    result: dict[str, Any] = {"asked": {}}

    class Finder(PathFinder):
        @classmethod
        def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
            spec = super().find_spec(name, path, target)
            frames = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(1)))
            asker = next((file for file in frames if "importlib" not in file), "")
            if spec and asker in own and "-packages/" in (spec.origin or ""):
                result["asked"][name] = spec.origin
            return None if spec and spec.origin in hidden else spec

    sys.meta_path = [Finder if finder is PathFinder else finder for finder in sys.meta_path]
    try:
        told = getattr(importlib.import_module(module), "__dict__", {}).get("__version__")
        result["version"] = told if isinstance(told, str) else ""
    except BaseException as error:  # noqa: BLE001 - an import may also exit
        frames = [f for f in traceback.extract_tb(error.__traceback__)[1:] if "importlib" not in f.filename]
        result["error"] = f"{type(error).__name__}: {error}"
        result["trace"] = "".join(traceback.format_list(frames)) + result["error"] + "\n"
        # A package may wrap the error in advice of its own.
        for cause in (error, error.__cause__, error.__context__ if isinstance(error, ImportError) else None):
            if isinstance(cause, ModuleNotFoundError) and cause.name:
                result["missing"] = cause.name
    return result


def in_child(module: str, hidden: set[str], own: set[str]) -> dict[str, Any]:
    """An import that finds no GPU may crash or hang."""
    with tempfile.TemporaryFile("w+") as answer:
        sys.stdout.flush()
        child = os.fork()
        if child == 0:
            signal.alarm(IMPORT_SECONDS)
            json.dump(import_without(module, hidden, own), answer)
            answer.flush()
            os._exit(0)
        os.waitpid(child, 0)
        answer.seek(0)
        return dict(json.loads(answer.read() or '{"asked": {}, "error": "it crashed or hung"}'))


def advice(wheel: str, module: str, missing: str) -> str:
    if any(missing == m or missing.startswith(m + ".") for m in shipped(wheel)):
        return f"{module} imports {missing}, which the wheel does not hold: have the build package it"
    return (
        f"{module} imports {missing}, which a user who installs {wheel} does not get: "
        "declare it in the project's dependencies, or name it in the lane's assumes"
    )


def misnamed(wheel: str, module: str, told: str) -> list[str]:
    """Code may leave out the local part."""
    distribution = find(wheel)
    if not told or not distribution or told.partition("+")[0] == distribution.version.partition("+")[0]:
        return []
    return [
        f"{module}.__version__ is {told}, but its wheel is {distribution.version}: "
        f'set it with importlib.metadata.version("{wheel}"), or write $NIGHTWHEEL_VERSION there in the lane\'s before'
    ]


def main(findings: str | None) -> None:
    del sys.path[0]  # a user has neither these scripts nor the checkout
    wheels = [normal(file.partition("-")[0]) for file in os.environ["NIGHTWHEEL_WHEELS"].split()]
    names, conflicts = declared(wheels, deep=bool(findings))
    if conflicts:
        sys.exit("\n".join(conflicts) + "\nThe wheels' own metadata does not allow this environment.")
    tools = set(os.environ.get("NIGHTWHEEL_TEST_TOOLS", "").split())
    frameworks = [name for name in tools if re.split(r"-(?:cu|rocm|gpu|cpu)|(?<=paddle)paddle", name)[0] in FRAMEWORKS]
    hidden = files(tools - declared(wheels + frameworks, deep=True)[0]) if tools else set()
    if not findings and not hidden:
        return

    changed = set(os.environ.get("NIGHTWHEEL_CHANGED", "").split())
    own, provided, needs, warnings = files(wheels), files(names), set(), list(upset(names, changed) if changed else [])
    only = os.environ.get("NIGHTWHEEL_ONLY")
    for wheel in wheels:
        modules = [m for m in shipped(wheel) if only is None or m.partition(".")[0] in only.split()]
        # Others beside the wheel's namesake are often optional parts, or were packaged by mistake.
        main_ones = [m for m in shipped(wheel) if normal(m) == wheel] or modules
        for module in modules:
            result = in_child(module, hidden, own)
            if result.get("missing") in FRAMEWORKS:
                needs.add(result["missing"])
                warnings.append(advice(wheel, module, result["missing"]))
            elif "missing" in result and module in main_ones:
                sys.exit(result["trace"] + advice(wheel, module, result["missing"]))
            elif "error" in result:
                warnings.append(f"{module} does not import without a GPU or a suite's set-up ({result['error']})")
            elif findings:
                warnings += misnamed(wheel, module, result["version"]) if module in main_ones else []
                undeclared = {name: file for name, file in result["asked"].items() if file not in provided}
                needs |= {name for name, file in undeclared.items() if "error" in in_child(module, {file}, own)}
            print(module, result.get("error", "imports"))
    if findings:
        with open(findings, "w") as out:
            json.dump({"needs": sorted({name.partition(".")[0] for name in needs}), "warnings": warnings}, out)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)
