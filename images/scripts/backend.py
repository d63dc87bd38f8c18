"""Has the project's back end build a wheel, as $NIGHTWHEEL_BACKEND describes."""

from __future__ import annotations

import json
import os
import subprocess
import sys

# For this process alone, so that the tool never mixes with the project's environment.
sys.path.insert(0, "/opt/nightwheel/tools/build")

import build  # noqa: E402

ISOLATED = "/opt/nightwheel/build-env/bin"
MYPYC = "/opt/nightwheel/mypyc"


def main() -> None:
    order = json.loads(os.environ.pop("NIGHTWHEEL_BACKEND"))
    settings = order["settings"]
    # pip gets this one, so that a requirement which it builds from source keeps its own version.
    plain = dict(os.environ)
    os.environ.update(order["env"])
    # hatch-mypyc would write its C files into a folder with a random name, which the compiler cache never knows.
    os.makedirs(MYPYC, exist_ok=True)
    os.environ.setdefault("HATCH_MYPYC_BUILD_DIR", MYPYC)

    python = sys.executable
    if order["isolation"]:
        python = ISOLATED + "/python"
        os.environ["PATH"] = ISOLATED + os.pathsep + os.environ["PATH"]
    builder = build.ProjectBuilder(".", python_executable=python)
    if order["isolation"]:
        requirements = sorted(builder.get_requires_for_build("wheel", settings))
        if requirements:
            subprocess.run([python, "-m", "pip", "install", "--", *requirements], env=plain, check=True)
    builder.build("wheel", os.environ["NIGHTWHEEL_DIST"], settings)


if __name__ == "__main__":
    try:
        main()
    except (build.BuildException, build.BuildBackendException, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
