"""Has the project's back end build a wheel or an sdist, as $NIGHTWHEEL_BACKEND describes."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile

# For this process alone, so that the tool never mixes with the project's environment.
sys.path.insert(0, "/opt/nightwheel/tools/build")

import build  # noqa: E402

ISOLATED = "/opt/nightwheel/build-env/bin"


def in_fixed_folders(backend: str) -> dict[str, str]:
    """Some back ends would choose a new folder every night, and its name gets into what they compile."""
    os.makedirs(os.environ.setdefault("HATCH_MYPYC_BUILD_DIR", "/opt/nightwheel/mypyc"), exist_ok=True)
    if backend == "mesonpy" or backend.startswith("scikit_build_core.build"):
        return {"build-dir": "/opt/nightwheel/build"}
    return {}


def unpack(sdist: str) -> None:
    """Puts what its one folder holds into the working folder."""
    with tempfile.TemporaryDirectory() as temp:
        shutil.unpack_archive(sdist, temp)
        top = os.path.join(temp, *os.listdir(temp))
        for name in os.listdir(top):
            shutil.move(os.path.join(top, name), name)


def main() -> None:
    order = json.loads(os.environ.pop("NIGHTWHEEL_BACKEND"))
    if order["from"]:
        unpack(order["from"])
    # pip gets this one, so that a requirement which it builds from source keeps its own version.
    plain = dict(os.environ)
    os.environ.update(order["env"])
    settings = {**in_fixed_folders(order["backend"]), **(order["settings"] or {})}

    python = os.environ["NIGHTWHEEL_BIN"] + "/python"
    if order["isolation"]:
        python = ISOLATED + "/python"
        os.environ["PATH"] = ISOLATED + os.pathsep + os.environ["PATH"]
    builder = build.ProjectBuilder(".", python_executable=python)
    if order["isolation"]:
        requirements = sorted(builder.get_requires_for_build(order["gives"], settings))
        if requirements:
            install = [python, "-m", "pip", "install", "--", *requirements]
            subprocess.run(install, env={**plain, **(order["pip"] or {})}, check=True)
            with open(os.environ["NIGHTWHEEL_OUT"] + "/packages.txt", "w") as packages:
                subprocess.run([python, "-m", "pip", "list", "--format=freeze", "--exclude=pip"], stdout=packages)
    builder.build(order["gives"], os.environ["NIGHTWHEEL_DIST"], settings)


if __name__ == "__main__":
    try:
        main()
    except (build.BuildException, build.BuildBackendException, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
