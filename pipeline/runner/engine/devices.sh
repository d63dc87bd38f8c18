#!/bin/bash
# Lists the devices in a file, which keeps them out of the run's log: devices.sh FILE
# It has "PATH MAJOR MINOR" for each character device of the engine's machine, then
# "nvidia" if that driver is loaded. A container has the machine's /sys, but not its /dev.
exec >"$1"
sys=${NIGHTWHEEL_SYSFS:-/sys}
for event in "$sys"/dev/char/*/uevent; do
  declare -A field=()
  while IFS='=' read -r key value; do field[$key]=$value; done <"$event"
  [ -z "${field[DEVNAME]:-}" ] || echo "/dev/${field[DEVNAME]} ${field[MAJOR]} ${field[MINOR]}"
done
[ ! -e "$sys/module/nvidia" ] || echo nvidia
