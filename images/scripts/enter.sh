#!/bin/bash
# Runs a command in the lane's environment, after its shell-init: enter.sh COMMAND...
if [ -n "${NIGHTWHEEL_SHELL_INIT:-}" ]; then
  # In a function, so that a sourced script does not take the command for its own arguments.
  shell_init() { eval "$NIGHTWHEEL_SHELL_INIT"; }
  shell_init >&2 || { echo "the lane's shell-init failed" >&2; exit 1; }
fi
export PATH=${NIGHTWHEEL_BIN:+$NIGHTWHEEL_BIN:}$PATH
exec "$@"
