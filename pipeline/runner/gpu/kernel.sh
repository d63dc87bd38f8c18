#!/bin/bash
# Lists the GPUs whose device nodes are here, with no vendor's tool: kernel.sh amd|nvidia
# A line is "gpu NAME USED TOTAL UUID", with the VRAM in bytes. NAME is NVIDIA's number, or AMD's render node.
shopt -s nullglob
sys=${NIGHTWHEEL_SYSFS:-/sys} dev=${NIGHTWHEEL_DEV:-/dev}

if [ "$1" = nvidia ]; then
  for node in "$dev"/nvidia[0-9]*; do echo "gpu ${node##*/nvidia} 0 0 -"; done
  exit
fi

amd() {
  local card=$sys/class/drm/renderD$1/device used=0 total=0
  [ -e "$dev/dri/renderD$1" ] || return 0
  { read -r used <"$card/mem_info_vram_used" && read -r total <"$card/mem_info_vram_total"; } 2>/dev/null
  printf 'gpu /dev/dri/renderD%d %d %d GPU-%016x\n' "$1" "$used" "$total" "$2"
}

# ROCm numbers the GPUs as the topology has them. The kernel refuses to describe one that this process may not open.
topology=$sys/class/kfd/kfd/topology/nodes
for ((n = 0; ; n++)); do
  [ -d "$topology/$n" ] || break
  declare -A property=()
  while read -r key value; do property[$key]=$value; done 2>/dev/null <"$topology/$n/properties"
  [ "${property[simd_count]:-0}" = 0 ] || amd "${property[drm_render_minor]}" "${property[unique_id]:-0}"
done
[ "$n" = 0 ] || exit 0

for node in "$dev"/dri/renderD*; do
  vendor=0x1002
  [ ! -e "$sys/class/drm/${node##*/}" ] || read -r vendor 2>/dev/null <"$sys/class/drm/${node##*/}/device/vendor" || vendor=
  [ "$vendor" != 0x1002 ] || amd "${node##*renderD}" 0
done
