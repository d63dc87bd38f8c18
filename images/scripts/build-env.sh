#!/bin/bash
# Makes the isolated build environment: build-env.sh [REQUIREMENT...]
# Its path never changes, so the compiler cache also hits on files that include its headers.
set -euo pipefail
python -m venv /opt/nightwheel/build-env
[ $# = 0 ] || /opt/nightwheel/build-env/bin/python -m pip install -- "$@"
