"""Says what the error of an import shows: a missing module, a missing GPU, driver or set-up, or a fault."""

from __future__ import annotations

import errno
import re
import sys
from collections.abc import Iterable

GPU = re.compile(
    r"(?i:cuda|cudnn|cublas|nvidia|nvml|nvrtc|[nr]ccl|rocm|amdgpu|amdsmi|opencl|vulkan|infiniband|ibverbs|/dev/(kfd|dri))"
    r"|(?i:(?<![a-z])([gtxn]pus?|hip|hsa|rdma|drivers?|devices?|accelerators?)(?![a-z]))"
    r"|\b(hip|cu)[A-Z]|NoDevice|DeviceCount|PLATFORM_NOT_FOUND"
)
SETUP = re.compile(
    r"cannot open shared object file|(?i:environment variable|is not set\b|(not|n't) (been )?set up"
    r"|(not|n't|failed to|unable to) (find|locate|load) .*(librar|\.so\b)|(librar|\.so\b).* not (be )?found)"
)
# Code that does not fit the code beside it. The names in such a message say nothing of the machine.
MISMATCH = re.compile(r"cannot import name|undefined symbol|version `\w+_[\d.]+' not found|binary incompatibility")
# A driver's own functions are missing where only a stub of it is installed.
DRIVER_SYMBOL = re.compile(r"undefined symbol: (cu[A-Z]|nvml[A-Z]|hsa_)")
FAULTS = (SyntaxError, NameError, AttributeError, TypeError, RecursionError)


def chain(error: BaseException) -> list[BaseException]:
    """A package may wrap an error in advice of its own, or print that and exit."""
    errors = [error]
    while True:
        last = errors[-1]
        wraps = isinstance(last, (ImportError, SystemExit)) or last.__suppress_context__
        wraps = wraps or isinstance(last.__context__, ImportError) and not is_fault(last)
        below = last.__cause__ or (last.__context__ if wraps else None)
        if below is None or below in errors:
            return errors
        errors.append(below)


def is_fault(error: BaseException) -> bool:
    text = str(error)
    return not DRIVER_SYMBOL.search(text) and (isinstance(error, FAULTS) or bool(MISMATCH.search(text)))


def missing_module(error: BaseException) -> str:
    names = (e.name for e in chain(error) if isinstance(e, ModuleNotFoundError) and e.name)
    return "" if is_fault(error) else next(names, "")


def is_absent(module: str) -> bool:
    """Tells a package that is not installed from a part that an installed one no longer has."""
    parent = sys.modules.get(module.rpartition(".")[0])
    return parent is None or not getattr(parent, "__file__", None)


def shows_machine(text: str, names: Iterable[str]) -> bool:
    """A library's own name, such as cuda_ops, shows nothing, and neither does the path of its files."""
    text = re.sub(r"\S*-packages/\S*", "", text)
    for name in names:
        text = re.sub(rf"(?<![\w/]){re.escape(name)}\b[\w.]*", "", text)
    return bool(GPU.search(text) or SETUP.search(text))


def is_excused(error: BaseException, said: str, names: list[str], unset: set[str], settings: set[str]) -> bool:
    """Takes what the import printed, the wheel's top-level names, the variables that the import looked for in vain,
    and those that the lane's suites set.
    """
    errors = chain(error)
    if any(map(is_fault, errors)):
        return False
    for each in errors:
        text = f"{type(each).__name__}: {each}" + (said if isinstance(each, SystemExit) else "")
        if isinstance(each, FileNotFoundError) and "-packages/" in str(each.filename):
            return False  # the wheel, or a dependency, lacks a file
        if isinstance(each, (FileNotFoundError, ConnectionError)) or getattr(each, "errno", 0) == errno.ENODEV:
            return True
        if shows_machine(text, names) or unset.intersection(re.findall(r"\w+", text)):
            return True
    return bool(unset & settings or SETUP.search(said))
