"""Logs a compile that may be for this machine alone, for the audit to judge: compile_native.py COMPILER ARGUMENT..."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys

from compile_files import read
from compile_key import COMPILES, COMPILES_NOTHING, is_nvcc

SOURCE = re.compile(r"[^-].*\.(c|cc|cpp|cxx|c\+\+|C|m|mm|S|cu|hip)$")
# What a build system compiles to find out about the compiler. It is tiny, and has a new name each time.
PROBE = re.compile(r"CMakeFiles/(CMakeScratch|CMakeTmp|[^/]+/CompilerId)|meson-private|\bconftest\.c")
GIVES_NO_CODE = re.compile(r"(-|(-o)?/dev/null|-fsyntax-only|--version|--help.*|--?print.*|-dump(version|machine))$")
# cargo runs these on this machine. Its build scripts compile their probes into their OUT_DIR.
FOR_CARGO = re.compile(r"--crate-name build_script_|--crate-type proc-macro|--out-dir[ =]\S*/build/\S+/out\b")
# A later choice undoes an earlier one. No other argument is logged, since it may hold a secret.
CHOICE = re.compile(
    r"(?:-m(?:arch|cpu)=|target[-_]cpu=|(?:-arch|--gpu-architecture|--offload-arch|-tp)[= ])[\w.+-]+|-xHost\b"
)


def arguments(command: list[str]) -> list[str]:
    """Gives all that a compiler is told, in the order in which it reads that."""

    def variable(name: str) -> list[str]:
        return os.environ.get(name, "").split()

    words, name = command[1:], os.path.basename(command[0])
    if is_nvcc(name):
        words = variable("NVCC_PREPEND_FLAGS") + words + variable("NVCC_APPEND_FLAGS")
    if "hipcc" in name:
        words = words + variable("HIPCC_COMPILE_FLAGS_APPEND")
    if "hipcc" in name or "clang" in name:
        words = words + variable("CCC_OVERRIDE_OPTIONS")
    return with_files(words, ())


def with_files(words: list[str], open_files: tuple[str, ...]) -> list[str]:
    found = []
    for before, word in zip(["", *words], words):
        found.append(word)
        named = re.fullmatch(r"(?:@|--options-file=|-optf=)(.+)", word)
        paths = named[1] if named else word if before in ("--options-file", "-optf") else ""
        for path in filter(os.path.isfile, set(paths.split(",")) - set(open_files)):
            text = os.fsdecode(read(path))
            try:
                inner = shlex.split(text)
            except ValueError:
                inner = text.split()
            found += with_files(inner, (*open_files, path))
    return found


def choices(words: list[str]) -> list[str]:
    return [choice.replace("target_cpu", "target-cpu") for choice in CHOICE.findall(" ".join(words))]


def is_native(words: list[str]) -> bool:
    return any(choice.endswith(("native", "Host", "host")) for choice in choices(words))


def is_real(words: list[str]) -> bool:
    line = " ".join([os.getcwd(), *words])
    if PROBE.search(line) or any(map(GIVES_NO_CODE.match, words)):
        return False
    if any(word.endswith(".rs") for word in words):
        return not FOR_CARGO.search(line)
    return COMPILES_NOTHING.isdisjoint(words) and (any(map(SOURCE.match, words)) or not COMPILES.isdisjoint(words))


def is_for_a_program(words: list[str]) -> bool:
    """Such code is in no library. An object that offers more than main may be, and an empty one is a probe's."""
    output = [word for before, word in zip(words, words[1:]) if before == "-o"]
    if not output or "-shared" in words or "--shared" in words or "-r" in words:
        return False
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        listed = subprocess.run(["nm", "--defined-only", output[-1]], capture_output=True, check=True).stdout
        if COMPILES.isdisjoint(words):
            return bool(re.search(rb"(?m) T main$", listed))
        has_code = "-flto" in " ".join(words) or re.search(rb" [^bdrBDRn] ", listed)
        return re.findall(rb"(?m) [TDBR] (.*)", listed) == [b"main"] or not has_code
    return False


def note(command: list[str]) -> None:
    words = arguments(command)
    # A build that clears the environment is out of reach.
    if "NIGHTWHEEL_COMPILERS" in os.environ and is_native(words) and is_real(words):
        with open(json.loads(os.environ["NIGHTWHEEL_COMPILERS"])["log"], "a") as log:
            log.write(json.dumps({"args": choices(words), "program": is_for_a_program(words)}) + "\n")


def noting(*command: str) -> list[str]:
    """Gives a command that runs that one, and then notes it."""
    return ["/bin/sh", os.path.join(os.path.dirname(__file__), "native.sh"), sys.executable, *command]


if __name__ == "__main__":
    note(sys.argv[1:])
