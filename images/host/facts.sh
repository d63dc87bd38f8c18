#!/bin/bash
# Prints what a container's arguments depend on: the memlock limit in bytes, "nvidia" if
# that driver is there, and "amd" with the groups that own its devices if that one is.
memlock=$(ulimit -Hl)
if [ "$memlock" = unlimited ]; then echo memlock -1; else echo memlock $((memlock * 1024)); fi
[ ! -e /dev/nvidiactl ] || echo nvidia
[ ! -e /dev/kfd ] || stat -c %g /dev/kfd /dev/dri/renderD* 2>/dev/null | sort -u | xargs echo amd
