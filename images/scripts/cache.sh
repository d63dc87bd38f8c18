#!/bin/bash
# Prints the generation of a lane's cache, and copies its memo to OUT: cache.sh FOLDER OUT [NEW_GENERATION]
# A new generation empties the cache, and renews the environments whose layers name it.
set -euo pipefail
if [ -n "${3:-}" ]; then
  find "$1" -mindepth 1 ! -path "$1/memo" -delete
  echo "$3" >"$1/generation"
fi
# These folders were filled under keys that missed edits, so they only take room.
rm -rf "$1"/{ccache,sccache,pip}
cat "$1/generation" 2>/dev/null || true
mkdir -p "$2"
cp "$1/memo" "$2" 2>/dev/null || touch "$2/memo"
