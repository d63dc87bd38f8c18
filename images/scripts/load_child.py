"""Loads what a wheel offers in a child process, since an import that finds no GPU may crash or hang."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import json
import os
import re
import signal
import sys
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import IO, Any, NamedTuple

from load_errors import is_absent, is_excused, missing_module, shows_machine
from load_packages import normal
from load_user import View
from load_wheel import COMPILED, PACKAGE, PLUGIN, SCRIPT, Offer

IMPORT_SECONDS = 300


class Result(NamedTuple):
    error: str = ""
    trace: str = ""
    # Whether the error shows that a GPU, a driver or a suite's set-up is missing.
    excused: bool = False
    # The module that was not found, whether its whole package is absent, and the files that led there.
    missing: str = ""
    absent: bool = False
    through: Sequence[str] = ()
    version: str = ""
    # The modules that the wheels' own files were first to ask for, with their files.
    asked: dict[str, str] = {}
    # The distributions that it met as the suite's commands left them, and not as a user has them.
    tainted: Sequence[str] = ()


class Loader(NamedTuple):
    view: View
    # The wheels' files and top-level names, and the variables that the lane's suites set.
    own: set[str]
    names: list[str]
    settings: set[str]

    def alone(self, offer: Offer, after: Sequence[str] = ()) -> Result:
        """Loads in a new process, after trying to import some modules."""
        return self.together([offer], after)[0]

    def together(self, offers: list[Offer], after: Sequence[str] = ()) -> list[Result]:
        """Loads in turn, in as few processes as crashes allow."""
        results: list[Result] = []
        while len(results) < len(offers):
            results += self.in_child(offers[len(results) :], after)
        return results

    def in_child(self, offers: list[Offer], after: Sequence[str]) -> list[Result]:
        with tempfile.TemporaryFile("a+") as answers, tempfile.TemporaryFile("a+b", 0) as output:
            sys.stdout.flush()
            child = os.fork()
            if child == 0:
                try:
                    Child(self, output).run(offers, after, answers)
                finally:
                    os._exit(0)
            status = os.waitpid(child, 0)[1]
            answers.seek(0)
            results = [Result(*json.loads(line)) for line in answers]
            return results + ([self.crashed(status, end_of(output))] if len(results) < len(offers) else [])

    def crashed(self, status: int, said: str) -> Result:
        number = os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0
        if number == signal.SIGALRM:
            error = f"it did not end in {IMPORT_SECONDS} seconds"
        elif number:
            error = f"it crashed with signal {number}"
        else:
            error = f"it ended the process with code {os.WEXITSTATUS(status)}"
        return Result(error, said + error + "\n", excused=shows_machine(said, self.names))


def end_of(output: IO[bytes]) -> str:
    """Leaves out the C++ frames that torch prints after its message."""
    output.seek(0)
    return re.sub(rb"(?m)^frame #\d+: .*\n", b"", output.read())[-2000:].decode(errors="replace")


def resolve(module: str, attribute: str) -> Any:
    return functools.reduce(getattr, filter(None, attribute.split(".")), importlib.import_module(module))


def plugin(offer: Offer) -> Any:
    """Some hosts read the name in their own way: fsspec takes a dot for the colon, and pandas a module after it."""
    parent, _, last = offer.module.rpartition(".")
    try:
        return resolve(offer.module, offer.attribute)
    except ModuleNotFoundError as error:
        if offer.attribute or error.name != offer.module or not hasattr(sys.modules.get(parent), last):
            raise
        return resolve(parent, last)
    except AttributeError:
        whole = f"{offer.module}.{offer.attribute}"
        if not is_importable(whole):
            raise
    return resolve(whole, "")


def is_importable(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except (ImportError, AttributeError):
        return False


class Child:
    def __init__(self, loader: Loader, output: IO[bytes]) -> None:
        self.loader, self.output = loader, output
        self.asked: dict[str, str] = {}
        self.unset: set[str] = set()
        # Distributions whose replaced files were imported, and those whose added files were refused.
        self.replaced: set[str] = set()
        self.refused: set[str] = set()

    def run(self, offers: list[Offer], after: Sequence[str], answers: IO[str]) -> None:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(self.output.fileno(), 1)
        os.dup2(self.output.fileno(), 2)
        self.take_view()
        self.watch_variables()
        me = os.getpid()
        for module in after:
            signal.alarm(IMPORT_SECONDS)
            with contextlib.suppress(BaseException):
                importlib.import_module(module)
        for offer in offers:
            signal.alarm(IMPORT_SECONDS)
            self.output.truncate(0)
            result = self.load(offer)
            if os.getpid() != me:
                return  # the import has forked
            print(json.dumps(result), file=answers, flush=True)

    def take_view(self) -> None:
        view, child = self.loader.view, self

        class Finder(PathFinder):
            @classmethod
            def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
                spec = super().find_spec(name, path, target)
                return spec if not spec or child.may_import(name, spec.origin or "") else None

            @classmethod
            def find_distributions(cls, *args: Any, **keywords: Any) -> Iterator[Any]:
                """Or a package would find plugins that it cannot import."""
                for found in getattr(super(), "find_distributions", lambda *_: [])(*args, **keywords):
                    is_copy = str(found.locate_file("")) in view.copies
                    if (
                        not view.hidden_names
                        or is_copy
                        or normal(found.metadata["Name"] or "") not in view.hidden_names
                    ):
                        yield found

        if not hasattr(PathFinder, "find_distributions"):
            del Finder.find_distributions  # Python 3.7 leaves them to a backport
        sys.meta_path = [Finder if finder is PathFinder else finder for finder in sys.meta_path]
        sys.path[:0] = view.copies

    def may_import(self, name: str, file: str) -> bool:
        view = self.loader.view
        if "-packages/" in file and file not in self.loader.own:
            files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(2)))
            if next((asker for asker in files if "importlib" not in asker), "") in self.loader.own:
                self.asked[name] = file
        if file in view.replaced:
            self.replaced.add(view.replaced[file])
        if file in view.added:
            self.refused.add(view.added[file])
        return file not in view.hidden

    def watch_variables(self) -> None:
        """Notes those that the wheels' own code looks for in vain, and those that other code takes for granted."""
        environment: Any = type(os.environ)
        look_up = environment.__getitem__

        def watched(variables: Any, name: str) -> Any:
            try:
                return look_up(variables, name)
            except KeyError:
                files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(1)))
                asker = next((file for file in files if "-packages/" in file), "")
                if asker in self.loader.own or sys._getframe(1).f_code.co_filename == asker:
                    self.unset.add(name)
                raise

        environment.__getitem__ = watched

    def load(self, offer: Offer) -> Result:
        self.asked, self.unset = {}, set()
        # A script's module may run its program when it is imported.
        sys.argv = [offer.module, "--help"] if offer.kind == SCRIPT else [""]
        try:
            found = plugin(offer) if offer.kind == PLUGIN else resolve(offer.module, offer.attribute)
            if offer.kind == SCRIPT and not callable(found):
                raise TypeError(f"{offer.module}:{offer.attribute} cannot be called")
        except BaseException as error:  # noqa: BLE001 - an import may also exit
            ran = offer.kind == SCRIPT and isinstance(error, SystemExit) and not error.code
            # Two builds of one pybind11 module, as for two processors, cannot be in one process.
            twin = offer.kind == COMPILED and isinstance(error, ImportError) and "is already registered" in str(error)
            return Result(tainted=sorted(self.replaced)) if ran or twin else self.failed(error)
        told = getattr(found, "__dict__", {}).get("__version__") if offer.kind == PACKAGE else ""
        return Result(version=told if isinstance(told, str) else "", asked=self.asked, tainted=sorted(self.replaced))

    def failed(self, error: BaseException) -> Result:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        frames = [frame for frame in frames if "importlib" not in frame.filename and frame.filename != __file__]
        sys.stdout.flush()
        said, missing, loader = end_of(self.output), missing_module(error), self.loader
        text = f"{type(error).__name__}: {error}"
        return Result(
            error=text,
            trace=said + "".join(traceback.format_list(frames)) + text + "\n",
            excused=not missing and is_excused(error, said, loader.names, self.unset, loader.settings),
            missing=missing,
            absent=bool(missing) and is_absent(missing),
            through=[frame.filename for frame in frames],
            tainted=sorted(self.replaced | self.refused),
        )
