#!/bin/bash
# Builds a lane in the project's folder: build.sh COMMAND [BEFORE...]
# With no COMMAND, the project's back end builds a wheel. Each of these variables, if set, asks for more:
#   NIGHTWHEEL_CACHE        the folder of the compiler cache
#   NIGHTWHEEL_SCHEDULER    the address of an sccache-dist cluster, which compiles the cache's misses
#   NIGHTWHEEL_OWN_OBJECTS  to take nothing that an earlier run has compiled
#   NIGHTWHEEL_LINKS        a folder in which to note what is linked
#   NIGHTWHEEL_TORCH        the Python whose torch the GPU toolkit must fit
set -euo pipefail
exec 2>&1
here=$(dirname "$0") command=$1
shift
mkdir -p "$NIGHTWHEEL_DIST"
export PATH=$PATH:/opt/nightwheel/tools/ninja/bin

if [ -n "${NIGHTWHEEL_OWN_OBJECTS:-}" ]; then
  export NIGHTWHEEL_CACHE_SALT=$NIGHTWHEEL_BUILT_BY PIP_NO_CACHE_DIR=1
fi

if [ -n "${NIGHTWHEEL_LINKS:-}" ]; then
  mkdir -p "$NIGHTWHEEL_LINKS"
  touch "$NIGHTWHEEL_LINKS"/{began,list}
  for linker in ld{,.bfd,.gold,.lld,.mold}; do
    install "$here/linker.sh" "$NIGHTWHEEL_LINKS/$linker"
  done
  export COMPILER_PATH=$NIGHTWHEEL_LINKS${COMPILER_PATH:+:$COMPILER_PATH}
fi

# Each command looks for the compilers anew, since the one before may have installed them.
watched() { python -E "$here/compilers.py" "$@"; }

for before; do
  echo "+ $before"
  watched bash -e -o pipefail -c "$before"
done

[ -z "${NIGHTWHEEL_TORCH:-}" ] || "$NIGHTWHEEL_TORCH" "$here/torch_fit.py"

if [ -n "$command" ]; then
  echo "+ $command"
  watched bash -e -o pipefail -c "$command"
elif [ -n "${NIGHTWHEEL_BACKEND:-}" ]; then
  watched /opt/nightwheel/tools/python/bin/python "$here/backend.py"
fi
echo "$NIGHTWHEEL_BUILT_BY" >"$NIGHTWHEEL_OUT/built-by"
