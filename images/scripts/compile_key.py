"""Works out a key for one compile, which stands for all that its object depends on.

The compiler's driver is asked for its steps. They show every flag, wherever it came from, and what "native" means here.
The key covers those steps, the programs and files that they name, and what each pass of the preprocessor reads and
gives. A GPU compiler has a pass for the host and one for each architecture, of which its -E may show only one.
"""

from __future__ import annotations

import glob
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping

from compile_files import Files, Unsure, fingerprint
from compile_passes import Pass, outcome

# With these, the compiler reads files that no step names.
READS_MORE = re.compile(
    r"-f(plugin|pass-plugin|modules(-ts)?$|module-(file|mapper|output)|prebuilt-module-path|profile-use|auto-profile"
    r"|branch-probabilities)|-load$|/dev/stdin"
)
# With these, a GPU compiler writes files beside its object that ccache does not expect.
WRITES_MORE = re.compile(r"-(gsplit-dwarf|split-dwarf-output|ftest-coverage|coverage-notes-file|fstack-usage)")
# The steps' own programs read these, and the driver does not show them.
TOOL_VARIABLE = re.compile(r"OFFLOAD_BUNDLER_|COMPRESSED_BUNDLE_|__?NV|NVVM_|CICC_|PTXAS_|LLVM_")
# gcc and clang quote the words of a step alike.
WORD = re.compile(r'"((?:[^"\\]|\\.)*)"|(\S+)')
NAMES_OUTPUT = {"-o", "-MD", "-MMD", "-MF", "-MT", "-MQ", "-dependency-file", ">"}
# These count by what the passes make of them, so that tonight's version in a macro spares the files that do not use it.
FOR_PASSES = ("-D", "-U", "-I", "-isystem", "-iquote")
RECORDS_MACROS = {"-frecord-gcc-switches", "-debug-info-macro"}
CLANG_ACTIONS = {"-emit-obj", "-emit-llvm", "-emit-llvm-bc", "-S"}


class Key:
    """The key of a compile. scratch is an empty temporary folder, and notes the cache's folder for the passes."""

    def __init__(self, scratch: str, notes: str, known: Files) -> None:
        self.scratch, self.notes, self.known = scratch, notes, known
        self.words: list[str] = []
        self.files: set[str] = set()
        self.passes: list[Pass] = []
        self.for_gpu = False
        # Options that name what nvcc writes, which has more ways to say so than ccache knows.
        self.outputs: list[str] = []
        # Such names are new each time. Where one gets into the code, the preprocessor's output has it.
        self.temporary = re.compile(
            rf'{re.escape(scratch)}/[^\s",]*|{re.escape(os.path.dirname(scratch))}/[^\s",:/]+|tmpxft_\w+'
        )

    def of(self, command: list[str]) -> str:
        env = {**os.environ, "TMPDIR": self.scratch}
        self.add_program(command[0], env)
        if is_nvcc(command[0]):
            self.add_nvcc(command, env)
        else:
            self.add_gcc_or_clang(command, env)
        if not self.passes:
            raise Unsure("it has no source that the preprocessor reads")
        variables = sorted(item for item in os.environ.items() if TOOL_VARIABLE.match(item[0]))
        setting = fingerprint([self.temporary.sub("", os.getcwd()), variables, self.known.contents(self.files)])
        # clang derives a file's ID from all its options. It only has to differ between objects.
        words = [word for word in self.words if not word.startswith("-cuid=")]
        # One note serves all the versions of an object, so that notes do not pile up.
        note = fingerprint(self.lasting([os.getcwd(), *(word.partition("=")[0] for word in command)]))
        call = [self.temporary.sub("", word) if self.scratch in word or "tmpxft_" in word else word for word in words]
        passes = outcome(self.passes, [setting, *call], f"{self.notes}/{note}", self.known)
        return fingerprint([setting, self.lasting(past_the_passes(words)), passes])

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
                self.outputs += ["-MD", "-MF", line.partition("> ")[2]]
            elif not line.startswith(("-- ", "rm ")):
                lines.append(line)
        steps = [shlex.split(re.sub(r'^"\$(\w+)', lambda m: '"' + env.get(m[1], ""), line)) for line in lines]
        self.for_gpu = any(os.path.basename(step[0]) == "cicc" for step in steps)
        self.add_steps(steps, env)

        for line, step in zip(lines, steps):
            if "-E" in step:
                # The line is for a shell, and ends with where its output goes.
                line, _, output = line.rpartition(' -o "')
                if not output.startswith(self.scratch):
                    raise Unsure("it keeps its intermediate files")
                self.passes.append(Pass(["sh", "-c", line + " -v"], env))
            elif "-c" in step and "-x" in step:
                at = step.index("-o")
                self.outputs += step[at : at + 2]
                self.add_host_compile(step[:at], env)
        # cicc links these.
        self.files.update(glob.glob(glob.escape(env.get("NVVMIR_LIBRARY_DIR", self.scratch)) + "/*.bc"))

    def add_host_compile(self, step: list[str], env: Mapping[str, str]) -> None:
        command = [*step, "-o", self.scratch + "/host.o"]
        if step[-1].startswith(self.scratch):
            open(step[-1], "a").close()  # clang wants its input to be there
            self.ask_driver(command, env)
        else:
            self.add_gcc_or_clang(command, env)  # nvcc hands C and C++ on as they are

    def add_steps(self, steps: list[list[str]], env: Mapping[str, str]) -> None:
        words = [word for step in steps for word in step]
        self.words += words
        words = past_the_passes(words)
        outputs = {value for option, value in zip(words, words[1:]) if option in NAMES_OUTPUT}
        for word in set(words):
            if READS_MORE.match(word):
                raise Unsure(f"with {word} it reads files that cannot be listed")
            if self.for_gpu and WRITES_MORE.match(word):
                raise Unsure(f"with {word} it writes files that cannot be kept")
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
