#!/bin/sh
# Runs a compiler as it was called, and notes the call if it has worked and may be for this machine alone:
# native.sh PYTHON COMPILER ARGUMENT...
python=$1
shift
# What the compiler starts is part of this call.
unset NIGHTWHEEL_LAUNCHER
case "$* $NVCC_PREPEND_FLAGS $NVCC_APPEND_FLAGS $HIPCC_COMPILE_FLAGS_APPEND $CCC_OVERRIDE_OPTIONS" in
*[=\ ]native* | *xHost* | *-tp[=\ ]host* | *@* | *-options-file* | *-optf*) ;;
*) exec "$@" ;;
esac
"$@" || exit
exec "$python" -E -S "${0%/*}/compile_native.py" "$@"
