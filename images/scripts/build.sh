#!/bin/bash
# Builds a lane in the project's folder: build.sh COMMAND [BEFORE...]
# With no COMMAND, the project's back end builds a wheel.
set -euo pipefail
exec 2>&1
command=$1
shift
mkdir -p "$NIGHTWHEEL_DIST"

if [ -n "${CCACHE_DIR:-}" ] && ccache=$(command -v /opt/nightwheel/ccache/bin/ccache || command -v ccache); then
  mkdir -p /tmp/ccache-bin
  for compiler in cc c++ {,"$(uname -m)"-linux-gnu-}{gcc,g++} clang clang++ "${CC:-}" "${CXX:-}"; do
    if [[ $compiler != */* && $compiler != @(ccache|*hipcc|nvcc) ]] && command -v "$compiler" >/dev/null; then
      ln -sf "$ccache" "/tmp/ccache-bin/$compiler"
    fi
  done
  export PATH=/tmp/ccache-bin:$PATH
  # nvcc and hipcc get launchers instead of links: builds find the toolkit by where those two lie.
  export CMAKE_{C,CXX,CUDA,HIP}_COMPILER_LAUNCHER="$ccache" HIP_CLANG_LAUNCHER=$ccache
  if nvcc=$(command -v nvcc); then
    export PYTORCH_NVCC=${PYTORCH_NVCC:-$ccache $nvcc}
    # ccache gives up on the options with which PyTorch asks nvcc for dependencies, and a fresh build needs none.
    export TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES=${TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES:-1}
  fi
  # Temporary build folders differ every night; files that were just generated are as good as old ones.
  export CCACHE_BASEDIR=/tmp CCACHE_NOHASHDIR=1 CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime
  export CCACHE_MAXSIZE=${CCACHE_MAXSIZE:-20G} CCACHE_STATSLOG=$NIGHTWHEEL_OUT/ccache.log
  touch "$CCACHE_STATSLOG"
fi

sccache=/opt/nightwheel/sccache/bin/sccache
if [[ -n ${CCACHE_DIR:-} && -x $sccache && -z ${RUSTC_WRAPPER:-} ]]; then
  export SCCACHE_DIR=${CCACHE_DIR%/*}/sccache SCCACHE_IDLE_TIMEOUT=0 SCCACHE_IGNORE_SERVER_IO_ERROR=1
  if "$sccache" --start-server >/dev/null; then
    export RUSTC_WRAPPER=$sccache
    trap '"$sccache" --show-stats --stats-format=json >"$NIGHTWHEEL_OUT/sccache.json" && "$sccache" --stop-server >/dev/null || true' EXIT
  fi
fi

for before; do
  echo "+ $before"
  bash -e -o pipefail -c "$before"
done

if [ -n "$command" ]; then
  echo "+ $command"
  bash -e -o pipefail -c "$command"
elif [ -n "${NIGHTWHEEL_BACKEND:-}" ]; then
  /opt/nightwheel/tools/python/bin/python /opt/nightwheel/scripts/backend.py
fi
echo "$NIGHTWHEEL_BUILT_BY" >"$NIGHTWHEEL_OUT/built-by"
