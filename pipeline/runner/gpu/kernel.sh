#!/bin/bash
# Lists the GPUs whose device nodes are here, and then runs a vendor's tool, if any: kernel.sh amd|nvidia [TOOL...]
# A line is "gpu NAME USED TOTAL UUID NODE TARGET", with the VRAM in bytes. NAME is NVIDIA's number, or AMD's render
# node. NODE and TARGET are AMD's number in the topology and its gfx_target_version, or 0.
# Each line "found WHAT" names something that changes which code a GPU runs.
shopt -s nullglob
sys=${NIGHTWHEEL_SYSFS:-/sys} dev=${NIGHTWHEEL_DEV:-/dev}

nvidia() {
  for node in "$dev"/nvidia[0-9]*; do echo "gpu ${node##*/nvidia} 0 0 - 0 0"; done
  # A libcuda for forward compatibility counts even off the search path, since some programs load it themselves.
  IFS=: read -ra searched <<<"${LD_LIBRARY_PATH:-}"
  for folder in "${searched[@]}" /usr/local/cuda*/compat{,/lib.real} "${CONDA_PREFIX:-}/cuda-compat"; do
    for library in "$folder"/libcuda.so.[0-9][0-9][0-9].*; do echo "found ${library##*/}"; done
  done
}

amd_card() {
  local card=$sys/class/drm/renderD$1/device used=0 total=0
  [ -e "$dev/dri/renderD$1" ] || return 0
  { read -r used <"$card/mem_info_vram_used" && read -r total <"$card/mem_info_vram_total"; } 2>/dev/null
  printf 'gpu /dev/dri/renderD%d %d %d GPU-%016x %d %d\n' "$1" "$used" "$total" "$2" "$3" "$4"
}

amd() {
  for name in "${!HSA_OVERRIDE_GFX_VERSION@}"; do echo "found $name"; done

  # ROCm numbers the GPUs as the topology has them. The kernel refuses to describe one that this process may not open.
  local topology=$sys/class/kfd/kfd/topology/nodes
  for ((n = 0; ; n++)); do
    [ -d "$topology/$n" ] || break
    declare -A property=()
    while read -r key value; do property[$key]=$value; done 2>/dev/null <"$topology/$n/properties"
    [ "${property[simd_count]:-0}" = 0 ] ||
      amd_card "${property[drm_render_minor]}" "${property[unique_id]:-0}" "$n" "${property[gfx_target_version]:-0}"
  done
  [ "$n" = 0 ] || return 0

  for node in "$dev"/dri/renderD*; do
    vendor=0x1002
    [ ! -e "$sys/class/drm/${node##*/}" ] || read -r vendor 2>/dev/null <"$sys/class/drm/${node##*/}/device/vendor" || vendor=
    [ "$vendor" != 0x1002 ] || amd_card "${node##*renderD}" 0 0 0
  done
}

if [ "$1" = nvidia ]; then nvidia; else amd; fi
exec "${@:2}"
