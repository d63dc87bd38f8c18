#!/bin/bash
# Prints the health of the GPUs as it was and as it is: health.sh amd|nvidia [SECONDS]
# Without SECONDS it only starts to note how it is, beside the working folder, and returns at once.
# The kernel's files come first, as a vendor's tool may hang on a sick GPU.
shopt -s nullglob
sys=${NIGHTWHEEL_SYSFS:-/sys} dev=${NIGHTWHEEL_DEV:-/dev} baseline=$PWD.gpus

# A device that has fallen off the bus reads as all ones.
bus() {
  local LC_ALL=C device vendor
  for device in "$sys/bus/pci/drivers/$1"/*:*; do
    read -r -N 2 vendor <"$device/config" || continue
    [ "$vendor" != $'\xff\xff' ] || echo "off the bus: ${device##*/}"
  done
}

nvidia() {
  bus nvidia
  nvidia-smi --query-gpu=uuid,pci.bus_id,ecc.errors.uncorrected.volatile.total,pstate --format=csv,noheader
  nvidia-smi nvlink --status
}

# AMD's tools read these same files, but for the GPUs of other jobs too. The rows have the form of NVIDIA's.
amd() {
  bus amdgpu
  for node in "$dev"/dri/renderD*; do
    cd -P "$sys/class/drm/${node##*/}/device" || continue
    errors=
    for counts in ras/*_err_count ras/aca_*; do
      while read -r kind count; do
        [[ $kind != [ud]e: ]] || errors=$((errors + count))
      done <"$counts"
    done
    echo "/dev/dri/${node##*/}, ${PWD##*/}, ${errors:-N/A}, N/A"
  done
}

report() { if [ "$1" = nvidia ]; then nvidia; else amd; fi; }

# Each background job gets a process group, and does not ignore the supervisor's SIGINT.
set -m
if [ $# = 1 ]; then
  report "$1" >"$baseline" 2>&1 &
  exit
fi
printf '%s\n' "$(<"$baseline")" "== now"
# Only the timer is waited for: the driver may never let go of a killed tool, and wait -n misses a job that ends early.
exec 2>/dev/null
sleep "$2" &
timer=$!
{ report "$1" 2>&1; kill -KILL $timer; } &
wait $timer
kill -KILL %2
exit 0
