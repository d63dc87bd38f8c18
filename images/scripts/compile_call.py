"""Takes one call of a C, C++, CUDA or HIP compiler through the cache. compilers.py gives the settings."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable

from compile_files import Files, Unsure, fingerprint
from compile_key import COMPILES, COMPILES_NOTHING, Key
from compile_paths import Links, untagged, without_temporary_name
from compile_queue import Queue
from compile_run import Compiler, Done
from compile_store import Entry

SOURCE = re.compile(r"[^-].*\.(c|cc|cpp|cxx|c\+\+|C|m|mm|S|cu|hip)$")
# What a build system compiles to find out about the compiler. It is tiny, and has a new name each time.
PROBE = re.compile(r"CMakeFiles/(CMakeScratch|CMakeTmp|[^/]+/CompilerId)|meson-private|\bconftest\.c")
# A stream can be neither read twice nor stored.
STREAM = re.compile(r"-$|(-o|-MF|@)?/(dev/(?!shm/)|proc/self/)")
# The memory for the passes of the preprocessor, which run one by one.
PASSES_NEED = 200 << 20
DOUBTS = (Unsure, OSError, ValueError)


def behind_shims(command: list[str], shims: dict[str, str]) -> list[str]:
    while os.path.basename(command[0]) == "ccache":
        command = command[1:]
    path = shutil.which(command[0]) or command[0]
    while os.path.realpath(path) in shims:
        path = shims[os.path.realpath(path)]
    return [path, *command[1:]]


def cpu_time() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def no_passes() -> contextlib.AbstractContextManager[object]:
    raise Unsure("its passes have to run")


class Call:
    """compiles is false for a call that only has to be passed on, as command."""

    def __init__(self, command: list[str]) -> None:
        self.cpu_before = cpu_time()
        self.settings = json.loads(os.environ["NIGHTWHEEL_COMPILERS"])
        self.command = command = behind_shims(command, self.settings["shims"])
        self.source = next(filter(SOURCE.match, command[1:]), "")
        self.compiles = (
            bool(self.source or not COMPILES.isdisjoint(command))
            and COMPILES_NOTHING.isdisjoint(command)
            and not PROBE.search(" ".join([os.getcwd(), *command]))
            and not any(map(STREAM.match, command))
        )
        self.links = Links(self.settings["links"])
        if self.compiles:
            self.command = without_temporary_name(self.links.for_any_python(command, self.source))

    def from_cache(self) -> Done | None:
        """Serves a hit that needs no pass, and never waits."""
        with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(*DOUBTS):
            key = self.new_key(scratch)
            done = self.entry(key, no_passes).restore()
            return done and self.finish(done, "hit", key)
        return None

    def run(self) -> Done:
        queue = Queue(self.settings["cache"] + "/live", self.settings["memo"])
        with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
            key = self.new_key(scratch)
            try:
                entry = self.entry(key, lambda: queue.turn(PASSES_NEED))
                stack.enter_context(entry.claimed())
            except DOUBTS as doubt:
                return self.finish(self.compile(key, queue), str(doubt), key)
            done = entry.restore()
            if done:
                return self.finish(done, "hit", key)
            done = self.compile(key, queue)
            try:
                if done.code == 0:
                    key.confirm()
                    entry.save(done)
            except DOUBTS as doubt:
                return self.finish(done, str(doubt), key)
            return self.finish(done, "miss", key)

    def new_key(self, scratch: str) -> Key:
        return Key(scratch, self.settings["cache"] + "/passes", Files(self.settings["memo"]))

    def entry(self, key: Key, turn: Callable[[], contextlib.AbstractContextManager[object]]) -> Entry:
        name = fingerprint([self.settings["salt"], key.of(self.command, turn)])
        return Entry(self.settings["cache"], name, key.outputs)

    def compile(self, key: Key, queue: Queue) -> Done:
        kind = "gpu" if self.for_gpu(key) else "c" if self.source.endswith((".c", ".S")) else "c++"
        return Compiler(self.command, key.scratch, queue, self.usage(key), kind, key.architectures).run()

    def usage(self, key: Key) -> str:
        name = fingerprint(untagged(key.lasting([os.path.abspath(self.source), key.outputs.object])))
        return f"{self.settings['cache']}/usage/{name}"

    def for_gpu(self, key: Key) -> bool:
        return key.for_gpu or self.source.endswith((".cu", ".hip"))

    def finish(self, done: Done, result: str, key: Key) -> Done:
        if done.code == 0:
            self.links.name_real_files(key.outputs.depfile)
            # A remote cache keeps what a night has used.
            with contextlib.suppress(OSError):
                os.utime(self.usage(key))
        if done.code == 0 or done.out_of_memory:
            line = dict(
                file=self.source, result="out of memory" if done.out_of_memory else result, gpu=self.for_gpu(key)
            )
            line.update(cpu=round(cpu_time() - self.cpu_before, 3), seconds=round(done.seconds, 3), memory=done.memory)
            with open(self.settings["log"], "a") as log:
                log.write(json.dumps(line) + "\n")
        return done


def main(command: list[str]) -> int:
    os.unsetenv("NIGHTWHEEL_LAUNCHER")
    call = Call(command)
    if not call.compiles:
        os.execv(call.command[0], call.command)
    done = call.run()
    for stream, said in (sys.stdout, done.stdout), (sys.stderr, done.stderr):
        if said:
            stream.buffer.write(said)
    return done.code
