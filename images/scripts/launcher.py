"""Runs one call of a C, C++, CUDA or HIP compiler through the cache: launcher.py COMPILER ARGUMENT...

ccache keeps the objects, under the key of compile_key.py. Its own keys miss too much: all passes of a GPU compiler
but one, a new header that hides another, and a program that the driver starts. compilers.py gives the settings.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile

from compile_files import Files, Unsure
from compile_key import Key, is_nvcc

SOURCE = re.compile(r"[^-].*\.(c|cc|cpp|cxx|c\+\+|C|m|mm|S|cu|hip)$")
# What a build system compiles to find out about the compiler. It is tiny, and has a new name each time.
PROBE = re.compile(r"CMakeFiles/(CMakeScratch|CMakeTmp|[^/]+/CompilerId)|meson-private|\bconftest\.c")
COMPILES = {"-c", "--compile", "-dc", "--device-c"}
COMPILES_NOTHING = {"-E", "-M", "-MM", "-###", "--dryrun", "-dryrun"}
# ccache knows these options of nvcc only by their short names.
NVCC_NAMES = {
    "--compile": "-c",
    "--output-file": "-o",
    "--pre-include": "-include",
    "--generate-dependencies-with-compile": "-MD",
    "--generate-nonsystem-dependencies-with-compile": "-MMD",
    "--dependency-output": "-MF",
    "--dependency-target-name": "-MT",
}


def behind_shims(command: list[str], shims: dict[str, str]) -> list[str]:
    while os.path.basename(command[0]) == "ccache":
        command = command[1:]
    path = shutil.which(command[0]) or command[0]
    while os.path.realpath(path) in shims:
        path = shims[os.path.realpath(path)]
    return [path, *command[1:]]


def as_ccache_knows_it(command: list[str]) -> list[str]:
    """ccache reads the call only to find its source and its outputs."""
    if not is_nvcc(command[0]):
        return [word for word in command if not word.startswith("-Xarch_")]
    words = []
    for word in command:
        name, equals, value = word.partition("=")
        words += [NVCC_NAMES[name], *[value] * bool(equals)] if name in NVCC_NAMES else [word]
    return words


def without_temporary_name(command: list[str]) -> list[str]:
    """A build in a temporary folder names its inputs from where it stands, or no two nights would read the same."""
    folder = re.match(re.escape(tempfile.gettempdir()) + "/[^/]+", os.getcwd())
    if not folder:
        return command
    inside = re.compile(rf"^(-I|-isystem=?|-iquote)?({re.escape(folder[0])}/(?!.*\.\./).*)")
    return command[:1] + [
        word
        if before in ("-o", "-MF", "-MT", "-MQ")
        else inside.sub(lambda m: (m[1] or "") + os.path.relpath(m[2]), word)
        for before, word in zip(command, command[1:])
    ]


def through_ccache(
    command: list[str], outputs: list[str], key: str, scratch: str, settings: dict[str, str]
) -> tuple[int, str]:
    """Gives the exit code, and "hit", "miss" or why ccache left the call alone."""
    # ccache would rewrite the call, and hipcc then picks other flags.
    with open(scratch + "/call", "wb") as call:
        call.write(os.fsencode(" ".join(["exec", *map(shlex.quote, command)])))
    env = {name: value for name, value in os.environ.items() if not name.startswith("CCACHE_")}
    env.update(
        CCACHE_DIR=settings["cache"] + "/objects",
        CCACHE_MAXSIZE=os.environ.get("CCACHE_MAXSIZE", "20G"),
        CCACHE_CONFIGPATH=os.devnull,
        CCACHE_STATSLOG=scratch + "/result",
        CCACHE_TEMPDIR=scratch,
        CCACHE_COMPILERCHECK=f"string:{settings['salt']}{key}",
        CCACHE_COMPILERTYPE="nvcc" if is_nvcc(command[0]) else "other",
        # The key has the folder and the preprocessor's work, so ccache is spared both.
        CCACHE_NOHASHDIR="1",
        CCACHE_NODIRECT="1",
        CCACHE_PREFIX_CPP="true",
        CCACHE_PREFIX=f"sh {scratch}/call",
    )
    code = subprocess.call([settings["ccache"], *as_ccache_knows_it(command), *outputs], env=env, close_fds=False)
    with open(env["CCACHE_STATSLOG"], "a+") as log:
        log.seek(0)
        events = [line.strip() for line in log if not line.startswith("#")]
    if "preprocessed_cache_hit" in events:
        return code, "hit"
    return code, "miss" if "cache_miss" in events else "ccache says " + " ".join(events)


def compile_one(command: list[str], settings: dict[str, str]) -> tuple[int, str, bool]:
    """Gives the exit code, how the cache took part, and whether the code is for a GPU."""
    with tempfile.TemporaryDirectory() as scratch:
        key = Key(scratch, settings["cache"] + "/passes", Files(settings["memo"]))
        try:
            if COMPILES.isdisjoint(command) and not any(word.startswith("@") for word in command):
                raise Unsure("it is no compile to an object file, as with -c")
            found = key.of(command)
        except (Unsure, OSError, ValueError) as doubt:
            return subprocess.call(command, close_fds=False), str(doubt), key.for_gpu
        return (*through_ccache(command, key.outputs, found, scratch, settings), key.for_gpu)


def main() -> None:
    settings = json.loads(os.environ["NIGHTWHEEL_COMPILERS"])
    del os.environ["NIGHTWHEEL_LAUNCHER"]  # what the compiler starts is part of this call
    command = behind_shims(sys.argv[1:], settings["shims"])
    source = next(filter(SOURCE.match, command[1:]), "")
    may_compile = source or not COMPILES.isdisjoint(command)
    if not may_compile or not COMPILES_NOTHING.isdisjoint(command) or PROBE.search(" ".join([os.getcwd(), *command])):
        os.execv(command[0], command)

    code, result, for_gpu = compile_one(without_temporary_name(command), settings)
    if code == 0:
        call = {"file": source, "result": result, "gpu": for_gpu or source.endswith((".cu", ".hip"))}
        with open(settings["log"], "a") as log:
            log.write(json.dumps(call) + "\n")
    sys.exit(128 - code if code < 0 else code)


if __name__ == "__main__":
    main()
