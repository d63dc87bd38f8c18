"""Checks that torch, JAX and CuPy see a job's GPUs, since tests skip themselves where they do not.

The job has $NIGHTWHEEL_GPUS_COUNTED of $NIGHTWHEEL_GPU_VENDOR, and its suite asks for $NIGHTWHEEL_GPUS_NEEDED.
$NIGHTWHEEL_FRAMEWORKS, if it is set, names the only ones to look at. What a framework was built for is read from its
files, so that a helper is never imported.
"""

from __future__ import annotations

import importlib
import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Callable

# The caller looks for lines that start so.
UNUSABLE = "The GPUs are not usable: "
DOUBTFUL = "GPU tests may skip themselves, as "
WAY_OUT = 'If the tests reach the GPUs in another way, set NIGHTWHEEL_FRAMEWORKS = "" in the suite\'s env'
CPU, CUDA, ROCM = "the CPU alone", "CUDA", "ROCm"
REMEDIES = {
    CUDA: "check that the host's driver is new enough for it, and that libcuda.so.1 is on the library path",
    ROCM: "check that its ROCm supports this GPU and the host's driver, and that the job may open /dev/kfd",
}


def files(package: str, *patterns: str) -> list[Path]:
    try:
        folders = getattr(find_spec(package), "submodule_search_locations", None) or []
    except ValueError:  # something else has taken its place in sys.modules
        return []
    return [file for folder in folders for pattern in patterns for file in Path(folder).glob(pattern)]


def torch_build(wanted: str) -> str | None:
    for file in files("torch", "version.py"):
        named = re.findall(r"""^(cuda|hip)\b.*= *['"]""", file.read_text(), re.M)
        return ROCM if "hip" in named else CUDA if named else CPU
    return None


def jax_build(wanted: str) -> str | None:
    if not files("jax", "version.py"):
        return None
    names = {CUDA: "cuda", ROCM: "rocm"}
    builds = [b for b, name in names.items() if files("jax_plugins", f"*{name}*") or files("jaxlib", f"{name}/*.so")]
    return wanted if wanted in builds else (builds or [CPU])[0]


def cupy_build(wanted: str) -> str | None:
    """Only a released wheel has its platform in its name."""
    if not files("cupy", "_version.py"):
        return None
    if files("cupy", "../cupy_cuda*.dist-info"):
        return CUDA
    return ROCM if files("cupy", "../cupy_rocm*.dist-info", "../amd_cupy*.dist-info") else wanted


def torch_count(torch: Any) -> int:
    torch.cuda.init()  # unlike is_available, it says what is wrong, and never takes NVML's word for it
    return int(torch.cuda.device_count())


def jax_count(jax: Any) -> int:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    return len(jax.local_devices(backend="gpu"))


def cupy_count(cupy: Any) -> int:
    return int(cupy.cuda.runtime.getDeviceCount())


BUILDS = {"torch": torch_build, "jax": jax_build, "cupy": cupy_build}
COUNTS: dict[str, Callable[[Any], int]] = {"torch": torch_count, "jax": jax_count, "cupy": cupy_count}


def shortfall(name: str, wanted: str) -> str:
    needed, counted = (int(os.environ[f"NIGHTWHEEL_GPUS_{what}"]) for what in ("NEEDED", "COUNTED"))
    masks = "".join(f", with {key}={value!r}" for key, value in os.environ.items() if key.endswith("_VISIBLE_DEVICES"))
    advice = f"{masks}: {REMEDIES[wanted]}. {WAY_OUT}"
    try:
        seen = COUNTS[name](importlib.import_module(name))
    except Exception as error:  # noqa: BLE001 - each framework has errors of its own
        return f"{name} sees no GPU ({' '.join(str(error).split())[:300] or type(error).__name__}){advice}"
    print(f"{name} sees {seen} of the job's GPUs")
    if seen < max(1, needed):
        return f"{name} sees {seen} of the {max(1, needed)} GPUs that the suite needs{advice}"
    if seen < counted:
        warn(f"{name} sees {seen} of the job's {counted} GPUs{masks}: if the tests need more, set the suite's gpus")
    return ""


def warn(doubt: str) -> None:
    print(f"\n{DOUBTFUL}{doubt}", flush=True)


def problem(may_import: bool) -> str:
    wanted = ROCM if os.environ["NIGHTWHEEL_GPU_VENDOR"] == "amd" else CUDA
    names = re.findall(r"\w+", os.environ.get("NIGHTWHEEL_FRAMEWORKS", " ".join(BUILDS)).lower())
    unknown = [name for name in names if name not in BUILDS]
    if unknown:
        return f"NIGHTWHEEL_FRAMEWORKS names {unknown[0]}: it takes only {', '.join(BUILDS)}"
    if os.environ.get("JAX_PLATFORMS", os.environ.get("JAX_PLATFORM_NAME")) == "cpu":
        names = [name for name in names if name != "jax"]

    builds = {name: build for name, build in ((name, BUILDS[name](wanted)) for name in names) if build}
    unfit = " and ".join(f"{name} is built for {build}" for name, build in builds.items() if build != wanted)
    # Those that the wheels have imported are the project's own, and the others may only be helpers.
    own = [build for name, build in builds.items() if name in sys.modules] or list(builds.values())
    if unfit and wanted not in own and os.environ["NIGHTWHEEL_GPUS_NEEDED"] != "0":
        return f"{unfit}: install a build for {wanted}, or give the suite gpus = 0. {WAY_OUT}"
    if unfit:
        warn(f"{unfit}. If that is intended, name only the frameworks that need a GPU in NIGHTWHEEL_FRAMEWORKS")
    due = [name for name, build in builds.items() if build == wanted and (may_import or name in sys.modules)]
    return next(filter(None, (shortfall(name, wanted) for name in due)), "")


def check(may_import: bool) -> None:
    found = "NIGHTWHEEL_GPUS_NEEDED" in os.environ and problem(may_import)
    if found:
        print(f"\n{UNUSABLE}{found}", flush=True)
