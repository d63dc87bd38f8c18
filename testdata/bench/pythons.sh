#!/bin/bash
# One night of cibuildwheel for four Pythons, with one ccache for all, in the project's folder: pythons.sh IMAGE [SETTING...]
# It tests nothing. Its last lines are ccache's counts for the night.
set -euo pipefail
image=$1
shift
cache=--volume=bench-ccache-pythons:/ccache
tuned="CCACHE_DIR=/ccache CCACHE_NOHASHDIR=1 CCACHE_BASEDIR=/ CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime,system_headers"
# PyTorch takes CXX='ccache g++' for a compiler that is too old.
launchers="PATH=/usr/lib/ccache:\$PATH PYTORCH_NVCC='ccache nvcc'"
podman run --rm --network=host $cache --env CCACHE_DIR=/ccache "$image" ccache --zero-stats
CIBW_CONTAINER_ENGINE="podman; disable_host_mount: true; create_args: --network=host $cache" \
  CIBW_MANYLINUX_X86_64_IMAGE=$image CIBW_REPAIR_WHEEL_COMMAND='' CIBW_BUILD='cp31[0-3]-manylinux_x86_64' \
  CIBW_ENVIRONMENT="$tuned $launchers" env "$@" \
  cibuildwheel --config-file "$(dirname "$0")/cibuildwheel.toml" --output-dir "$(mktemp -d)"
podman run --rm --network=host $cache --env CCACHE_DIR=/ccache "$image" ccache --show-stats
