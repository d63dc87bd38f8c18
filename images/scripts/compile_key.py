"""Works out a key for one compile, which stands for all that its object depends on.

The compiler's driver is asked for its steps. They show every flag, wherever it came from, and what "native" means here.
The key covers those steps, the programs and files that they name, and what each pass of the preprocessor reads and
gives. A GPU compiler has a pass for the host and one for each architecture, of which its -E may show only one.
"""

from __future__ import annotations

import codecs
import glob
import hashlib
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Mapping

# With these, the compiler reads files that no step names.
READS_MORE = re.compile(
    r"-f(plugin|pass-plugin|modules(-ts)?$|module-(file|mapper|output)|prebuilt-module-path|profile-use|auto-profile"
    r"|branch-probabilities)|-load$|/dev/stdin"
)
# With these, a GPU compiler writes files beside its object that ccache does not expect.
WRITES_MORE = re.compile(r"-(gsplit-dwarf|split-dwarf-output|ftest-coverage|coverage-notes-file|fstack-usage)")
# These reach the assembler in string literals, which a macro may have cut anywhere.
CUT = r'(?:"\s*")?'
EMBEDS = re.compile(
    rf'\.{CUT}{CUT.join("inc")}{CUT}(?:{CUT.join("bin")}|{CUT.join("lude")}(?:\s|\\t|")*\\?")'.encode(), re.I
)
# The steps' own programs read these, and the driver does not show them.
TOOL_VARIABLE = re.compile(r"OFFLOAD_BUNDLER_|COMPRESSED_BUNDLE_|__?NV|NVVM_|CICC_|PTXAS_|LLVM_")
LINE_MARKER = re.compile(rb'\n# \d+ "(.*)"')
COMMAND_LINE_MACROS = re.compile(rb'\n# 1 "<command line>" 1\n((?:#(?:define|undef) .*\n)+)')
UNEXPANDED = re.compile(rb"\n *#(?:pragma|define \w+)(.*)")
# gcc and clang quote the words of a step alike.
WORD = re.compile(r'"((?:[^"\\]|\\.)*)"|(\S+)')
NAMES_OUTPUT = {"-o", "-MD", "-MMD", "-MF", "-MT", "-MQ", "-dependency-file", ">"}
# These count by what the passes make of them, so that tonight's version in a macro spares the files that do not use it.
FOR_PASSES = ("-D", "-U", "-I", "-isystem", "-iquote")
RECORDS_MACROS = {"-frecord-gcc-switches", "-debug-info-macro"}
CLANG_ACTIONS = {"-emit-obj", "-emit-llvm", "-emit-llvm-bc", "-S"}
# Above this size, a file is read once in a build.
LARGE = 1 << 20


class Unsure(Exception):
    """Says why no key can stand for a compile."""


class Key:
    """The key of a compile. scratch is an empty temporary folder, and memo one that lasts for a build."""

    def __init__(self, scratch: str, memo: str) -> None:
        self.scratch, self.memo = scratch, memo
        self.hash = hashlib.sha256()
        self.files: set[str] = set()
        self.passes = 0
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
        self.add(self.temporary.sub("", os.getcwd()))
        self.add(repr(sorted(item for item in os.environ.items() if TOOL_VARIABLE.match(item[0]))))
        for path in sorted(self.files):
            self.add(self.content(path))
        return self.hash.hexdigest()

    def add_gcc_or_clang(self, command: list[str], env: Mapping[str, str]) -> None:
        steps = self.ask_driver(command, env)
        for step in steps:
            if "-cc1" in step and not step[-1].startswith(self.scratch):
                # clang's -E leaves the macro in "#pragma unroll N" as it is, so -dD adds the definitions.
                text = run([w for w in without_output(step) if w not in CLANG_ACTIONS] + ["-E", "-dD"], env).stdout
                self.add_pass(without_unused_macros(text))
        if any(os.path.basename(step[0]).startswith("cc1") for step in steps):
            options = ["-E", "-fpch-preprocess", "-fno-working-directory", "-MD", "-MF", self.scratch + "/deps"]
            self.add_pass(run(without_output(command) + options, env).stdout)

    def ask_driver(self, command: list[str], env: Mapping[str, str]) -> list[list[str]]:
        said = os.fsdecode(run([*command, "-###"], env).stderr)
        steps = [
            [plain or re.sub(r"\\(.)", r"\1", quoted) for quoted, plain in WORD.findall(line)]
            for line in said.splitlines()
            if re.match(r" [^ (]", line)
        ]
        self.for_gpu |= any("-fcuda-is-device" in step for step in steps)
        self.add_steps(steps, env)
        return steps

    def add_nvcc(self, command: list[str], env: dict[str, str]) -> None:
        said = os.fsdecode(run([command[0], "--dryrun", *command[1:]], env).stderr)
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
                output = step[step.index("-o") + 1]
                if not output.startswith(self.scratch):
                    raise Unsure("it keeps its intermediate files")
                run(["sh", "-c", line], env)
                self.add_pass(read(output))
            elif "-c" in step and "-x" in step:
                at = step.index("-o")
                self.outputs += step[at : at + 2]
                self.add_host_compile(step[:at], env)
        # cicc links the first, and the code that nvcc generates includes the others.
        self.files.update(glob.glob(glob.escape(env.get("NVVMIR_LIBRARY_DIR", self.scratch)) + "/*.bc"))
        for folder in {os.path.dirname(path) for path in self.files if path.endswith("/crt/host_config.h")}:
            self.files.update(glob.glob(glob.escape(folder) + "/*.h"))

    def add_host_compile(self, step: list[str], env: Mapping[str, str]) -> None:
        command = [*step, "-o", self.scratch + "/host.o"]
        if step[-1].startswith(self.scratch):
            open(step[-1], "a").close()  # clang wants its input to be there
            self.ask_driver(command, env)
        else:
            self.add_gcc_or_clang(command, env)  # nvcc hands C and C++ on as they are

    def add_steps(self, steps: list[list[str]], env: Mapping[str, str]) -> None:
        words = [word for step in steps for word in step]
        if RECORDS_MACROS.isdisjoint(words):
            words = [
                w for before, w in zip(["", *words], words) if before not in FOR_PASSES and not w.startswith(FOR_PASSES)
            ]
        # clang derives a file's ID from all its options. It only has to differ between objects.
        self.add(self.temporary.sub("", " \0".join(w for w in words if not w.startswith("-cuid="))))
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
        self.files.update(re.findall(r"=> (/.*) \(0x", self.once("libraries", path, libraries)))

    def add_pass(self, text: bytes) -> None:
        """The text shows which header was found, and what the macros say. Only the files have the columns."""
        if EMBEDS.search(text):
            raise Unsure("its assembly code embeds a file")
        if b"#pragma GCC pch_preprocess" in text:
            raise Unsure("it uses a precompiled header")
        self.passes += bool(text)
        self.hash.update(hashlib.sha256(text).digest())
        names = (os.fsdecode(codecs.escape_decode(name)[0]) for name in set(LINE_MARKER.findall(b"\n" + text)))
        self.files.update(filter(os.path.isfile, names))

    def add(self, text: str) -> None:
        self.hash.update(os.fsencode(text) + b"\0")

    def content(self, path: str) -> str:
        return self.once("content", path, digest) if os.path.getsize(path) > LARGE else digest(path)

    def once(self, question: str, path: str, answer: Callable[[str], str]) -> str:
        """Nothing can change a file and keep its ctime."""
        stat = os.stat(path)
        note = f"{self.memo}/{question}-{stat.st_dev}-{stat.st_ino}-{stat.st_size}-{stat.st_ctime_ns}"
        if not os.path.exists(note):
            with open(f"{note}.{os.getpid()}", "wb") as draft:
                draft.write(os.fsencode(answer(path)))
            os.replace(draft.name, note)
        return os.fsdecode(read(note))


def is_nvcc(path: str) -> bool:
    return os.path.basename(path) in ("nvcc", "nvcc.real")


def without_output(words: list[str]) -> list[str]:
    return [word for before, word in zip(["", *words], words) if "-o" not in (before, word)]


def without_unused_macros(text: bytes) -> bytes:
    """Drops each macro of the command line that no pragma and no other macro names."""
    macros = COMMAND_LINE_MACROS.search(text)
    if not macros:
        return text
    named = set(re.findall(rb"\w+", b" ".join(UNEXPANDED.findall(text))))
    used = [line for line, name in re.findall(rb"(#\w+ (\w+).*\n)", macros[1]) if name in named]
    return b"".join([text[: macros.start(1)], *used, text[macros.end(1) :]])


def run(command: list[str], env: Mapping[str, str]) -> subprocess.CompletedProcess[bytes]:
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise Unsure(f"{os.path.basename(command[0])} did not say what it would read")
    return done


def libraries(program: str) -> str:
    return os.fsdecode(subprocess.run(["ldd", program], capture_output=True).stdout)


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def digest(path: str) -> str:
    whole = hashlib.sha256()
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(LARGE), b""):
            whole.update(block)
    return whole.hexdigest()
