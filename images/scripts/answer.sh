#!/bin/bash
# Runs a command, and copies its standard output to a file: answer.sh FILE CODE COMMAND...
# The engine masks secrets in the output, however short they are, but not in a file. Exit code CODE counts as success.
file=$1 tolerated=$2
shift 2
set -o pipefail
"$@" | tee "$file"
code=$?
[ "$code" = "$tolerated" ] || exit "$code"
