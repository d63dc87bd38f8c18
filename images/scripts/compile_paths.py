"""Rewrites a compiler's call so that it is the same for each Python and each night, and finds the same files."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import tempfile

from compile_files import fingerprint, read

# A Python in a folder's name: temp.linux-x86_64-cpython-312, cp312-cp312-linux_x86_64, linux-x86_64-3.12, py312.
TAG = re.compile(r"(?<![a-zA-Z0-9])(?:cpython-|cp|py|linux-\w+-)3\.?\d+t?(?:-cp3\d+t?)?(?![a-zA-Z0-9])")
PACKAGE = re.compile(r"(?:.*/)?(?:site|dist)-packages/\w[^/]*")
TAGGED = re.compile(rf".*?{TAG.pattern}[^/]*(?!.*/include/python3)")
# Such a path needs no quoting, in a file of options or of dependencies.
PLAIN = r"[\w./+-]+"
SEARCHES = ("-I", "-isystem", "-iquote", "-idirafter", "-include")
ATTACHED = re.compile(r"(-I|-isystem=?|-iquote|-idirafter)(.+)")
ONLY_SEARCHES = re.compile(rf'(?:(?:-I|-isystem[ =])(?:{PLAIN}|"{PLAIN}")(?:\s+|$))+')
# With these, the names of the object and of its folder get into what the compiler writes.
RECORDS_NAMES = re.compile(r"\B-(-?coverage|ftest-coverage|fprofile-|fcs-profile|gsplit-dwarf|fstack-usage|frecord-)")


def untagged(text: str) -> str:
    return TAG.sub("python", text)


def working_folder() -> str:
    """Compilers go by $PWD if it is true."""
    named = os.environ.get("PWD", "")
    return named if os.path.isabs(named) and os.path.exists(named) and os.path.samefile(named, ".") else os.getcwd()


class Links:
    """Leads a compiler to an installed package, or to a folder that is named after the Python, through a link.

    Its path is the same in every lane, and so are __FILE__ and the debug information.
    """

    def __init__(self, root: str) -> None:
        self.root = root
        self.used: dict[str, str] = {}
        self.mapped: tuple[str, ...] = ()

    def for_any_python(self, command: list[str], source: str) -> list[str]:
        """It also sets $PWD."""
        if RECORDS_NAMES.search(" ".join(command)):
            return command
        words = [word for word in with_search_path_inline(command) if not maps_nothing(word)]
        # The project has its own names for these.
        self.mapped = tuple(re.findall(r"prefix-map=([^=]+)=", "\n".join(words)))
        # A debugger would look for ../a.c beside the link.
        if not any(re.match(r"(-\w+)?\.\./", word) for word in words):
            os.environ["PWD"] = self.path(working_folder())
        rewritten = [self.path(words[0])]
        for before, word in zip(words, words[1:]):
            attached = ATTACHED.fullmatch(word)
            if before in SEARCHES or word == source:
                word = self.path(word)
            elif attached:
                word = attached[1] + self.path(attached[2])
            rewritten.append(word)
        return rewritten

    def path(self, path: str) -> str:
        package = PACKAGE.match(path)
        found = package or TAGGED.match(path)
        if not found or not re.fullmatch(PLAIN, found[0]) or not os.path.isdir(found[0]):
            return path
        target = os.path.abspath(found[0])
        if target.startswith(self.mapped) or path.startswith(self.mapped) or ".." in found[0].split("/"):
            return path
        name = untagged(os.path.basename(target))
        place = f"site-packages/{name}" if package else f"folders/{name}-{fingerprint(untagged(target))[:4]}"
        link = f"{self.root}/{place}"
        with contextlib.suppress(OSError):
            if not os.path.islink(link):
                os.makedirs(os.path.dirname(link), exist_ok=True)
                os.symlink(target, link)
        # The first folder of that name keeps the link until the command ends.
        if not os.path.exists(link) or not os.path.samefile(link, found[0]):
            return path
        self.used[link] = found[0]
        return link + path[found.end() :]

    def name_real_files(self, depfile: str) -> None:
        """The build system must know a header that it generates by its own name."""
        if not self.used or not os.path.isfile(depfile):
            return
        text = read(depfile)
        for link, real in self.used.items():
            text = text.replace(os.fsencode(link + "/"), os.fsencode(real + "/"))
        with open(depfile, "wb") as file:
            file.write(text)


def with_search_path_inline(command: list[str]) -> list[str]:
    """CMake gives nvcc its search path in a file."""
    words: list[str] = []
    for word in command:
        text = os.fsdecode(read(word)) if words[-1:] == ["--options-file"] and os.path.isfile(word) else ""
        if ONLY_SEARCHES.fullmatch(text):
            words[-1:] = shlex.split(text)
        else:
            words.append(word)
    return words


def maps_nothing(word: str) -> bool:
    """Each of conda-forge's Pythons hands on a new name for the folder in which it was built, which is not here."""
    old = re.fullmatch(r"-fdebug-prefix-map=(/[^=]*)=/usr/local/src/conda/[^=]*", word)
    return bool(old and not os.path.exists(os.path.dirname(old[1])))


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
