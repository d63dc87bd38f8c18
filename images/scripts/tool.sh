#!/bin/bash
# Installs one of nightwheel's tools into a folder, apart from the project: tool.sh FOLDER REQUIREMENT...
# All tools share the Python in ../python, which is the lane's own only if that is new enough for them.
set -euo pipefail
here=$(dirname "$0") own=$(dirname "$1")/python

if ! [ -e "$own" ]; then
  if ! python=$(bash "$here/any-python.sh" 10); then
    # Where conda-forge is out of reach, the lane's tools may be old enough for its Python.
    python=python
    if bash "$here/portable.sh" "$own-base" python=3.12; then python=$own-base/bin/python; fi
  fi
  if [ "$(command -v "$python")" = "$(command -v python)" ]; then
    python -m venv --without-pip "$own"
  else
    "$python" -m venv "$own"
  fi
fi

python=python
[ ! -e "$own/bin/pip" ] || python=$own/bin/python
# What an image pins is for its own packages.
PIP_CONSTRAINT=/dev/null "$python" -m pip install --quiet --no-input --no-cache-dir --no-warn-conflicts --target "$@"
