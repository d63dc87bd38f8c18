"""Sends a miss of the cache to an sccache-dist cluster, if a worker is sure to make the code that its key stands for.

$NIGHTWHEEL_SCHEDULER is the cluster's address.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from compile_files import Unsure, write
from compile_key import Key, is_nvcc
from compile_limits import cores, text_of
from compile_native import SOURCE, arguments
from compile_paths import RECORDS_NAMES
from compile_queue import LOOK_AGAIN, locked
from compile_run import Done
from compile_sccache import Down, Server, Trouble

# A cluster that is down is left alone for so many seconds.
REST = 300
# sccache takes nvcc's steps apart by itself, and misreads those of later toolkits.
NEWEST_CUDA = (13, 2)


def reach(sccache: str | None) -> dict[str, Any]:
    """Gives the settings for one command of the build: the cluster's cores, or why it has none."""
    if not sccache:
        return dict(cores=0, down="sccache could not be installed")
    with tempfile.TemporaryDirectory() as folder:
        try:
            with Server(sccache, folder, folder, os.defpath).running() as server:
                return dict(cores=server.cores(), sccache=sccache)
        except (Unsure, OSError, ValueError) as error:
            return dict(cores=0, down=str(error))


def source_of(command: list[str]) -> str:
    return next(filter(SOURCE.match, command[1:]), "")


def with_full_path(command: list[str]) -> list[str]:
    """sccache gives nvcc its source so, which shows in __FILE__. The key must be of that call."""
    source = source_of(command)
    if not is_nvcc(command[0]) or not source:
        return command
    return [os.path.join(os.getcwd(), word) if word == source else word for word in command]


class Cluster:
    """settings are those of compilers.py."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.cluster, self.shims = settings["cluster"], settings["shims"]
        self.folder, self.shared = settings["memo"] + "/cluster", settings["cache"] + "/live/cluster"

    def check(self, command: list[str], key: Key) -> None:
        """Raises why that compile has to run here."""
        source, told = source_of(command), " ".join(arguments(command))
        cuda = re.search(r"__CUDACC_VER_MAJOR__=(\d+) -D__CUDACC_VER_MINOR__=(\d+)", " ".join(key.words))
        programs = key.programs - set(self.shims)
        if "-cc1" in key.words or not source or source.endswith(".S"):
            raise Unsure("only C, C++ and CUDA that gcc or nvcc compile are sent")
        if cuda and (int(cuda[1]), int(cuda[2])) > NEWEST_CUDA:
            raise Trouble(f"sccache does not know CUDA {cuda[1]}.{cuda[2]}")
        if re.search(r"[= ]native\b(?!/)", told):
            raise Unsure("it is compiled for this machine")
        if key.outputs.beside or RECORDS_NAMES.search(told):
            raise Unsure("it records its call or writes further files")
        # A worker has no shell, and gets only the programs that the driver finds without -B.
        chosen = tuple(map(os.path.abspath, re.findall(r"(?<![^\s,=])-B ?([^\s,]+)", told)))
        if any(is_script(program) or os.path.abspath(program).startswith(chosen) for program in programs):
            raise Unsure("a part of its compiler is a script, or was chosen with -B")
        self.check_up()

    def check_up(self) -> None:
        if not self.cluster["cores"]:
            raise Trouble(self.cluster["down"])
        why = text_of(self.folder + "/down")
        if why and time.time() - os.path.getmtime(self.folder + "/down") < REST:
            raise Trouble(why)

    @contextlib.contextmanager
    def turn(self) -> Iterator[bool]:
        """Waits for a core, and tells whether it is the cluster's. Half of those here are left to the preprocessor."""
        most = os.environ.get("MAX_JOBS", "")
        with contextlib.ExitStack() as stack:
            if most.isdigit() and int(most):
                stack.enter_context(place(self.folder, int(most)))
            number = stack.enter_context(place(self.shared, self.cluster["cores"] + cores() // 2))
            yield number < self.cluster["cores"]

    def compile(self, command: list[str], key: Key) -> Done:
        source = source_of(command)
        packed = f"{self.folder}/toolchain-{key.known.contents(key.programs)}"
        os.makedirs(self.folder, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            # To pack a compiler takes seconds, so an empty file has that done once for all.
            with locked(packed + ".lock"):
                if not os.path.exists(packed):
                    empty = f"{folder}/{os.path.basename(source)}"  # without -o, the object takes this name
                    write(empty, "typedef int nothing;\n")
                    shutil.rmtree(packed + ".new", ignore_errors=True)
                    self.send([empty if word == source else word for word in command], key, packed + ".new")
                    os.rename(packed + ".new", packed)
            shutil.copytree(packed, folder + "/toolchains", copy_function=link_or_copy)
            return self.send(command, key, folder + "/toolchains")

    def send(self, command: list[str], key: Key, toolchains: str) -> Done:
        self.check_up()
        outputs = key.outputs.files().values()
        for output in filter(os.path.exists, outputs):
            os.unlink(output)
        # nvcc must find the host's compiler itself, and not its shim.
        shims = {os.path.dirname(shim) for shim in self.shims if os.path.basename(shim) not in ("nvcc", "hipcc")}
        path = ":".join(folder for folder in os.get_exec_path() if os.path.realpath(folder) not in shims)
        command = [self.shims.get(word, word) for word in command]
        try:
            with tempfile.TemporaryDirectory() as folder:
                server = Server(self.cluster["sccache"], folder, toolchains, path)
                with server.running():
                    done = server.compile(command)
        except Down as why:
            write(self.folder + "/down", str(why))
            raise
        if not all(map(os.path.exists, outputs)):
            raise Unsure("sccache does not bring back all its files")
        return done


def is_script(program: str) -> bool:
    with open(program, "rb") as file:
        return file.read(2) == b"#!"


def link_or_copy(source: str, target: str) -> None:
    """sccache rewrites its list of toolchains in place."""
    if not source.endswith(".json"):
        with contextlib.suppress(OSError):
            return os.link(source, target)
    shutil.copyfile(source, target)


@contextlib.contextmanager
def place(folder: str, count: int) -> Iterator[int]:
    """Holds the first free one of so many. The kernel takes it from a process that is killed."""
    os.makedirs(folder, exist_ok=True)
    with contextlib.ExitStack() as door:
        door.enter_context(locked(folder + "/door"))
        while True:
            for number in range(count):
                with open(f"{folder}/{number}", "ab") as file:
                    try:
                        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    except BlockingIOError:
                        continue
                    door.close()
                    yield number
                    return
            time.sleep(LOOK_AGAIN)
