#!/bin/bash
# Prints the generation of a lane's cache: cache.sh FOLDER [NEW_GENERATION]
# A new one empties the cache, and renews the environments whose layers name it.
set -euo pipefail
if [ -n "${2:-}" ]; then
  find "$1" -mindepth 1 -delete
  echo "$2" >"$1/generation"
fi
cat "$1/generation" 2>/dev/null || true
