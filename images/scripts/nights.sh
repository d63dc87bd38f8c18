#!/bin/bash
# Keeps a file for each night in a folder: nights.sh read FOLDER OUT, or nights.sh add FOLDER FILE [NAME_TO_DELETE...]
set -euo pipefail
verb=$1 file=$3
cd "$2"
shift 3
if [ "$verb" = read ]; then
  mkdir -p "${file%/*}"
  # There may be none yet, and another run may delete one meanwhile.
  cat -- *.json >"$file" 2>/dev/null || true
else
  name=${file##*/}
  cp "$file" "$name.part"
  mv "$name.part" "$name"
  rm -f -- "$@"
fi
