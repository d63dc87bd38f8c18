"""Works out a key for one compile, which stands for all that its object depends on.

The compiler's driver is asked for its steps. They show every flag, wherever it came from, and what "native" means here.
The key covers those steps, the programs and files that they name, and what each pass of the preprocessor reads and
gives. A GPU compiler has a pass for the host and one for each architecture, of which its -E may show only one.
"""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Mapping

from compile_files import Files, Unsure, fingerprint, read
from compile_passes import Pass, outcome
from compile_paths import RECORDS_NAMES, TAG, working_folder

COMPILES = {"-c", "--compile", "-dc", "--device-c"}
COMPILES_NOTHING = {"-E", "-M", "-MM", "-###", "--dryrun", "-dryrun"}
# With these, the compiler reads files that no step names.
READS_MORE = re.compile(
    r"-f(plugin|pass-plugin|modules(-ts)?$|module-(file|mapper|output)|prebuilt-module-path|profile-use|auto-profile"
    r"|branch-probabilities)|-load$|/dev/stdin"
)
# With these, the compiler writes files that no step names as its output.
WRITES_MORE = re.compile(
    r"-(fdump-|da$|fcallgraph-info|aux-info|fopt-info.*=|fsave-optimization-record|opt-record-file|MJ"
    r"|fdiagnostics-(format=.*-file|(add|set)-output)|fdeps-|fprofile-note|-?save-temps|ftime-trace|serialize-diag"
    r"|stats-file|fthin-link-bitcode|dependency-dot|header-include-file|gen-cdb|a[cdghlmns]*=|-MD$|-?time(=|$))"
)
WRITES_DEPENDENCIES = ("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES")
# With these, a compiler for the host writes one more file, which is named like its object.
BESIDE = {
    ".dwo": {"-gsplit-dwarf", "-split-dwarf-output"},
    ".gcno": {"-ftest-coverage", "-coverage-notes-file"},
    ".su": {"-fstack-usage", "-stack-usage-file"},
}
# Pythons differ in these, and they change no code. They count where a warning may be an error.
PYTHONS_WARNINGS = {"-Wsign-compare", "-Wno-unused-result", "-Wunreachable-code"}
STRICT = re.compile(r"-Werror(?!=(format|implicit))")
# The steps' own programs read these, and the driver does not show them.
TOOL_VARIABLE = re.compile(r"OFFLOAD_BUNDLER_|COMPRESSED_BUNDLE_|__?NV|NVVM_|CICC_|PTXAS_|LLVM_")
# gcc and clang quote the words of a step alike.
WORD = re.compile(r'"((?:[^"\\]|\\.)*)"|(\S+)')
NAMES_DEPFILE = ("-MF", "-dependency-file", "-MD", "-MMD")
NAMES_OUTPUT = {"-o", "-MT", "-MQ", "-dumpdir", "-auxbase-strip", ">", *NAMES_DEPFILE}
# These count by what the passes make of them, so that tonight's version in a macro spares the files that do not use it.
FOR_PASSES = ("-D", "-U", "-I", "-isystem", "-iquote")
RECORDS_MACROS = {"-frecord-gcc-switches", "-debug-info-macro"}
CLANG_ACTIONS = {"-emit-obj", "-emit-llvm", "-emit-llvm-bc", "-S"}


class Outputs:
    """What a compile writes. tag is the Python in the object's path, which the key leaves out."""

    def __init__(self) -> None:
        self.object = self.depfile = self.tag = ""
        self.beside: list[str] = []

    def files(self) -> dict[str, str]:
        beside = {suffix[1:]: os.path.splitext(self.object)[0] + suffix for suffix in self.beside}
        return {name: path for name, path in dict(beside, depfile=self.depfile, object=self.object).items() if path}


class Key:
    """The key of a compile. scratch is an empty temporary folder, and notes the cache's folder for the passes."""

    def __init__(self, scratch: str, notes: str, known: Files) -> None:
        self.scratch, self.notes, self.known = scratch, notes, known
        self.words: list[str] = []
        self.files: set[str] = set()
        self.passes: list[Pass] = []
        self.for_gpu = False
        # How many nvcc could compile at once.
        self.architectures = 0
        self.outputs = Outputs()
        # Such names are new each time. Where one gets into the code, the preprocessor's output has it.
        self.temporary = re.compile(
            rf'{re.escape(scratch)}/[^\s",]*|{re.escape(os.path.dirname(scratch))}/[^\s",:/]+|tmpxft_\w+'
        )

    def of(self, command: list[str], turn: Callable[[], contextlib.AbstractContextManager[object]]) -> str:
        """turn waits for a core, if the passes have to run."""
        told = told_to(command)
        if COMPILES.isdisjoint(told) or not COMPILES_NOTHING.isdisjoint(told):
            raise Unsure("it is no compile to an object file, as with -c")
        env = {**os.environ, "TMPDIR": self.scratch}
        self.add_program(command[0], env)
        if is_nvcc(command[0]):
            self.add_nvcc(command, env)
        else:
            self.add_gcc_or_clang(command, env)
        if not self.passes:
            raise Unsure("it has no source that the preprocessor reads")
        self.find_outputs(told)
        folder = working_folder()
        if not RECORDS_NAMES.search(" ".join(told + self.words)):
            folder = self.temporary.sub("", folder)
            self.outputs.tag = next(iter(TAG.findall(self.outputs.object)), "")
        variables = sorted(item for item in os.environ.items() if TOOL_VARIABLE.match(item[0]))
        setting = fingerprint([folder, variables, self.known.contents(self.files)])
        # clang derives a file's ID from all its options. It only has to differ between objects.
        words = [word for word in self.words if not word.startswith("-cuid=")]
        # One note serves all the versions of a lane's object, so that notes do not pile up.
        place = [os.environ.get("NIGHTWHEEL_LANE", ""), os.getcwd()]
        note = fingerprint(self.lasting([*place, *(word.partition("=")[0] for word in command)]))
        call = [self.temporary.sub("", word) if self.scratch in word or "tmpxft_" in word else word for word in words]
        self.read = outcome(self.passes, [setting, *call], f"{self.notes}/{note}", self.known, turn)
        return fingerprint([setting, self.lasting(self.for_any_python(words, told)), self.read.key])

    def confirm(self) -> None:
        """A compile may wait long for its turn, and its object must be of the files that the key stands for."""
        if self.known.contents(self.read.files) != self.read.contents:
            raise Unsure("its files changed while it was compiled")

    def find_outputs(self, told: list[str]) -> None:
        named: dict[str, list[str]] = {option: [] for option in ("-o", *NAMES_DEPFILE)}
        for before, word in zip(self.words, self.words[1:]):
            bundle = re.fullmatch(r"--?outputs?=(.*)", word)
            option, path = ("-o", bundle[1]) if bundle else (before, word)
            if option in named and not path.startswith((self.scratch, "-")):
                named[option].append(path)
        objects = set(named["-o"])
        if len(objects) != 1 or any(map(os.environ.get, WRITES_DEPENDENCIES)):
            raise Unsure("it gives no single object file")
        outputs = self.outputs
        outputs.object = objects.pop()
        outputs.depfile = outputs.depfile or next((named[option][-1] for option in NAMES_DEPFILE if named[option]), "")
        outputs.beside = [suffix for suffix, options in BESIDE.items() if not options.isdisjoint(self.words)]
        for word in [*told, *self.words]:
            if WRITES_MORE.match(word) or (self.for_gpu and any(word in options for options in BESIDE.values())):
                raise Unsure(f"with {word} it writes files that cannot be kept")
        for path in outputs.files().values():
            if os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path)):
                raise Unsure(f"it writes to {path}, which is no plain file")

    def for_any_python(self, steps: list[str], told: list[str]) -> list[str]:
        """Gives the words that still count after the passes."""

        def untagged(word: str) -> str:
            return word.replace(self.outputs.tag, "\0python") if self.outputs.tag else word

        words = [
            untagged(word) if before in NAMES_OUTPUT or re.match("--?outputs?=", word) else word
            for before, word in zip(["", *steps], steps)
        ]
        # The steps show which programs -B has led to.
        words += [untagged(word) for before, word in zip(["", *told], told) if "-B" not in (before, word[:2])]
        if RECORDS_MACROS.isdisjoint(words) and not any(map(STRICT.search, words)):
            words = [word for word in words if word not in PYTHONS_WARNINGS]
        return past_the_passes(words)

    def lasting(self, words: list[str]) -> str:
        return self.temporary.sub("", " \0".join(words))

    def add_gcc_or_clang(self, command: list[str], env: Mapping[str, str]) -> None:
        steps = self.ask_driver(command, env)
        for step in steps:
            if "-cc1" in step and not step[-1].startswith(self.scratch):
                # clang's -E leaves the macro in "#pragma unroll N" as it is, so -dD adds the definitions.
                words = [word for word in without_output(step) if word not in CLANG_ACTIONS]
                self.passes.append(Pass([*words, "-E", "-dD", "-v"], env))
        if any(os.path.basename(step[0]).startswith("cc1") for step in steps):
            options = ["-E", "-v", "-fpch-preprocess", "-fno-working-directory", "-MD", "-MF", self.scratch + "/deps"]
            self.passes.append(Pass(without_output(command) + options, env))

    def ask_driver(self, command: list[str], env: Mapping[str, str]) -> list[list[str]]:
        said = ask([*command, "-###"], env)
        steps = [
            [plain or re.sub(r"\\(.)", r"\1", quoted) for quoted, plain in WORD.findall(line)]
            for line in said.splitlines()
            if re.match(r" [^ (]", line)
        ]
        self.for_gpu |= any("-fcuda-is-device" in step for step in steps)
        self.add_steps(steps, env)
        return steps

    def add_nvcc(self, command: list[str], env: dict[str, str]) -> None:
        # With threads, nvcc 12 fails a dry run, and 13 names the steps in any order. The last such option counts.
        serial = {**env, "NVCC_APPEND_FLAGS": env.get("NVCC_APPEND_FLAGS", "") + " --threads 1"}
        said = ask([command[0], "--dryrun", *command[1:]], serial)
        lines = []
        for line in re.findall(r"^#\$ (.*)", said, re.M):
            setting = re.match(r"(\w+)=(.*)", line)
            if setting:
                env[setting[1]] = setting[2]
            elif line.startswith("-- Filter Dependencies -- > "):
                self.outputs.depfile = line.partition("> ")[2]
            elif not line.startswith(("-- ", "rm ")):
                lines.append(line)
        steps = [shlex.split(re.sub(r'^"\$(\w+)', lambda m: '"' + env.get(m[1], ""), line)) for line in lines]
        self.architectures = sum(os.path.basename(step[0]) == "cicc" for step in steps)
        self.for_gpu = self.architectures > 0
        self.add_steps(steps, env)

        for line, step in zip(lines, steps):
            if "-E" in step:
                # The line is for a shell, and ends with where its output goes.
                line, _, output = line.rpartition(' -o "')
                if not output.startswith(self.scratch):
                    raise Unsure("it keeps its intermediate files")
                self.passes.append(Pass(["sh", "-c", line + " -v"], env))
            elif "-c" in step and "-x" in step:
                self.add_host_compile(step, env)
        # cicc links these.
        self.files.update(glob.glob(glob.escape(env.get("NVVMIR_LIBRARY_DIR", self.scratch)) + "/*.bc"))

    def add_host_compile(self, step: list[str], env: Mapping[str, str]) -> None:
        source = step[step.index("-o") - 1]
        if source.startswith(self.scratch):
            open(source, "a").close()  # clang wants its input to be there
            self.ask_driver(step, env)
        else:
            self.add_gcc_or_clang(step, env)  # nvcc hands C and C++ on as they are

    def add_steps(self, steps: list[list[str]], env: Mapping[str, str]) -> None:
        words = [word for step in steps for word in step]
        self.words += words
        words = past_the_passes(words)
        outputs = {value for option, value in zip(words, words[1:]) if option in NAMES_OUTPUT}
        outputs.update(word.partition("=")[2] for word in words if re.match("--?outputs?=", word))
        for word in set(words):
            if READS_MORE.match(word):
                raise Unsure(f"with {word} it reads files that cannot be listed")
            for path in {word, *re.split("[=,@]", word)} - outputs:
                if not path.startswith(self.scratch) and os.path.isfile(path):
                    self.files.add(path)
        for program in {step[0] for step in steps}:
            self.add_program(program, env)

    def add_program(self, name: str, env: Mapping[str, str]) -> None:
        """Nearly all of clang, and much of the assembler, lies in shared libraries."""
        path = shutil.which(name, path=env.get("PATH"))
        if not path:
            raise Unsure(f"{name} is not found")
        self.files.add(path)
        self.files.update(self.known.libraries(path))


def is_nvcc(path: str) -> bool:
    return os.path.basename(path) in ("nvcc", "nvcc.real")


def told_to(command: list[str]) -> list[str]:
    """Gives a driver's own options. Its steps do not show all of them, such as the target of nvcc's dependencies."""
    words = command[1:]
    files = [word[1:] for word in words if word.startswith("@") and os.path.isfile(word[1:])]
    if is_nvcc(command[0]):
        words += " ".join(os.environ.get(name, "") for name in ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")).split()
        for paths in re.findall(r"\0(?:--options-file|-optf)[=\0]([^\0]+)", "\0".join(["", *words])):
            files += paths.split(",")
    return words + [word for path in files for word in shlex.split(os.fsdecode(read(path)))]


def without_output(words: list[str]) -> list[str]:
    return [word for before, word in zip(["", *words], words) if "-o" not in (before, word)]


def past_the_passes(words: list[str]) -> list[str]:
    if not RECORDS_MACROS.isdisjoint(words):
        return words
    return [w for before, w in zip(["", *words], words) if before not in FOR_PASSES and not w.startswith(FOR_PASSES)]


def ask(command: list[str], env: Mapping[str, str]) -> str:
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise Unsure(f"{os.path.basename(command[0])} did not name its steps")
    return os.fsdecode(done.stderr)
