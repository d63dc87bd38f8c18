#!/bin/bash
# One night of a pipeline that nightwheel replaces, in the project's folder, with both lanes or those of $LANES side by side:
#   rivals.sh script|cibuildwheel|cibuildwheel-ccache|floor VERSION [PODMAN_BUILD_OPTION...]
# script-image and cibuildwheel-image only make that rival's images.
set -euo pipefail
rival=$1 version=$2
shift 2
options=("$@")
here=$(dirname "$0")

image() {
  podman build --quiet --network=host --layers "${options[@]}" --target "$1" --tag "localhost/$1:$python" \
    --build-arg "BASE=$MIRROR/debian:$debian" --build-arg "PYTHON=$python" "$here"
}

script() {
  image script
  local run=(podman run --rm --network=host --volume "$out:/out" --volume "bench-pip-$python:/root/.cache/pip")
  local start=$SECONDS
  "${run[@]}" --volume "$PWD:/src:O" --env "SETUPTOOLS_SCM_PRETEND_VERSION=$version" "localhost/script:$python" \
    pip wheel --quiet --no-deps --wheel-dir /out /src || exit 125 # which git bisect run takes for a skip
  echo "compiled in $((SECONDS - start))"
  "${run[@]}" --volume "$PWD/tests:/tests:O" "localhost/script:$python" \
    sh -c "pip install --quiet /out/*.whl && pytest -q /tests"
}

stock() {
  image cibuildwheel
  CIBW_CONTAINER_ENGINE="podman; disable_host_mount: true; create_args: --network=host ${mount:-}" \
    CIBW_MANYLINUX_X86_64_IMAGE=localhost/cibuildwheel:$python CIBW_REPAIR_WHEEL_COMMAND='' \
    CIBW_ENVIRONMENT="SETUPTOOLS_SCM_PRETEND_VERSION=$version ${ccache:-}" \
    CIBW_TEST_REQUIRES=pytest CIBW_TEST_COMMAND='pytest -q -o addopts= {project}/tests' \
    cibuildwheel --config-file "$here/cibuildwheel.toml" --only "${python%-*}-manylinux_x86_64" --output-dir "$out"
}

with_ccache() {
  mount="--volume=bench-ccache-$python:/ccache" ccache="CC='ccache gcc' CXX='ccache g++' CCACHE_DIR=/ccache CCACHE_NOHASHDIR=1" stock
}

# The least that a night can be: by hand, in a container that stays up and keeps its object files.
floor() {
  local name=floor-$python
  podman container exists "$name" || podman run --detach --name "$name" --network=host --volume "$PWD:/src:ro" --volume "$here:/bench:ro" "localhost/script:$python" sleep infinity
  podman exec "$name" bash /bench/floor.sh "$version"
}

lanes=()
for lane in ${LANES:-12:cp311-cp311 13:cp313-cp313}; do
  debian=${lane%:*} python=${lane#*:} out=$(mktemp -d)
  case $rival in
    script) script ;;
    floor) floor ;;
    cibuildwheel) stock ;;
    cibuildwheel-ccache) with_ccache ;;
    *-image) image "${rival%-image}" ;;
  esac &
  lanes+=($!)
done
for lane in "${lanes[@]}"; do wait "$lane"; done
