"""Refuses a GPU toolkit that the torch of this Python was not made for: torch_fit.py

PyTorch would say so only once the build is under way, and only for CUDA.
"""

from __future__ import annotations

import importlib.util
import os
import re
import runpy
import shutil
import subprocess
import sys

REFUSED = 78
# For each kind: its compiler, the variables and the folder by which PyTorch finds it, and what precedes its version.
TOOLKITS = {
    "CUDA": ("nvcc", ("CUDA_HOME", "CUDA_PATH"), "/usr/local/cuda", "release "),
    "ROCm": ("hipcc", ("ROCM_HOME", "ROCM_PATH"), "/opt/rocm", "HIP version: "),
}


def installed(kind: str) -> str | None:
    """Gives the toolkit's version, or "" if its compiler does not tell."""
    compiler, variables, folder, label = TOOLKITS[kind]
    homes = [os.environ[name] for name in variables if os.environ.get(name)]
    paths = [f"{homes[0]}/bin/{compiler}"] if homes else [compiler, f"{folder}/bin/{compiler}"]
    for path in filter(None, map(shutil.which, paths)):
        said = subprocess.run([path, "--version"], capture_output=True, text=True, errors="replace").stdout
        version = re.search(label + r"(\d+\.\d+)", said)
        return version[1] if version else ""
    return None


def misfit() -> str | None:
    spec = importlib.util.find_spec("torch")
    if not spec or not spec.origin:
        return None
    # Importing torch would take seconds.
    torch = runpy.run_path(os.path.join(os.path.dirname(spec.origin), "version.py"))
    kind, other, wanted = ("ROCm", "CUDA", torch["hip"]) if torch.get("hip") else ("CUDA", "ROCm", torch.get("cuda"))
    if not wanted:
        return None
    major, found = wanted.split(".")[0], installed(kind)
    if found is None:
        kind_found, found = other, installed(other)
    elif found.split(".")[0] == major:
        return None
    else:
        kind_found = kind
    if not found:
        return None
    return (
        f"torch {torch['__version__']} is built for {kind} {'.'.join(wanted.split('.')[:2])}, but the lane has "
        f"{kind_found} {found}: name a torch for {kind_found} {found.split('.')[0]} in the lane's pip, with its index "
        f"in indexes if need be, or give the lane an image with {kind} {major}"
    )


if __name__ == "__main__":
    problem = misfit()
    if problem:
        print(problem)
        sys.exit(REFUSED)
