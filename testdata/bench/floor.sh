#!/bin/bash
# Compiles what has changed in the generated project, then links, zips, installs and tests: floor.sh VERSION
set -euo pipefail
info=heavy-$1.dist-info
mkdir -p /objects
cd "$(mktemp -d)"
read -ra flags < <(python -c 'import sysconfig as s; print(s.get_config_var("CFLAGS"), "-fPIC -g0", "-I" + s.get_path("include"))')
for source in /src/src/*.cpp; do
  object=/objects/${source##*/}.o
  [ "$object" -nt "$source" ] || g++ "${flags[@]}" -c "$source" -o "$object"
done
g++ -shared /objects/*.o -o heavy.so
mkdir "$info"
printf 'Metadata-Version: 2.1\nName: heavy\nVersion: %s\n' "$1" >"$info/METADATA"
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: false\n' >"$info/WHEEL"
touch "$info/RECORD"
python -m zipfile --create "heavy-$1-py3-none-any.whl" heavy.so "$info"
pip install --quiet --no-index ./*.whl
pytest -q -p no:cacheprovider /src/tests
