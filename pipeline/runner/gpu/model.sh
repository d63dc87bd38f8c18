#!/bin/bash
# Prints "model NAME" for each GPU that is here: model.sh amd|nvidia
shopt -s nullglob
sys=${NIGHTWHEEL_SYSFS:-/sys} dev=${NIGHTWHEEL_DEV:-/dev}

if [ "$1" = nvidia ]; then
  names=$(nvidia-smi --query-gpu=name --format=csv,noheader) || exit 0
  while read -r name; do echo "model $name"; done <<<"$names"
  exit
fi

# AMD's tools change their names for a GPU from one release to the next, so the kernel is asked.
for node in "$dev"/dri/renderD*; do
  card=$sys/class/drm/${node##*/}/device vendor='' name='' id=''
  {
    read -r vendor <"$card/vendor"
    read -r name <"$card/product_name"
    read -r id <"$card/device"
  } 2>/dev/null
  [ "$vendor" != 0x1002 ] || echo "model ${name:-AMD $id}"
done
