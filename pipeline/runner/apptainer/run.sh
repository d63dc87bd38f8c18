#!/bin/bash
# Runs a container with a fresh folder laid over its image: run.sh IMAGE ""|amd|nvidia OPTION... IMAGE COMMAND...
set -euo pipefail
image=$1 vendor=$2
shift 2
work=$(mktemp -d "${APPTAINER_TMPDIR:-${TMPDIR:-/tmp}}/nightwheel-job.$HOSTNAME.XXXXXX")
trap 'chmod -R u+rwx "$work"; rm -rf "$work"' EXIT
# The container gets these signals too, and its folder must outlast it.
trap : HUP INT TERM
exec 8<"$work" 9<"$image"
flock 8
flock --shared 9 || true
mkdir -p "$work"/overlay/{upper,work}

# Nothing else of the login reaches Apptainer, which would take mounts and variables from it.
env=("PATH=$PATH" "HOME=$HOME" "APPTAINER_TMPDIR=$work")
# Apptainer passes all GPUs, so where Slurm does not confine devices, these keep a job to its own.
if [ -n "${SLURM_JOB_ID:-}" ] && [ "$vendor" = nvidia ] && [ -n "${CUDA_VISIBLE_DEVICES:-}" ]; then
  env+=("APPTAINERENV_CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES")
elif [ -n "${SLURM_JOB_ID:-}" ] && [ "$vendor" = amd ] && [ -n "${ROCR_VISIBLE_DEVICES:-}" ]; then
  env+=("APPTAINERENV_ROCR_VISIBLE_DEVICES=$ROCR_VISIBLE_DEVICES")
fi

# --writable-tmpfs would hold 64 MB. Only in a user namespace may an ordinary user lay a folder over an image.
env -i "${env[@]}" apptainer --quiet exec --userns --overlay "$work/overlay" \
  --containall --no-eval --no-umask --no-mount home,cwd,tmp,hostfs --pwd / "$@"
