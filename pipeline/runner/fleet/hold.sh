#!/bin/bash
# Holds this host for one job, for as long as lines keep coming: hold.sh RUNTIME LABEL --exclusive|--shared SILENCE GRACE
# Whoever holds the host may remove containers with the label, since no other job can be using them.
set -euo pipefail
runtime=$1 label=$2 mode=$3 silence=$4 grace=$5

containers() { "$runtime" ps --all --quiet --filter "label=$label"; }
remove_containers() { containers | xargs --no-run-if-empty "$runtime" rm --force --volumes >/dev/null; }
if [ "$runtime" = apptainer ]; then
  # Each of its containers holds a lock on its folder, and has no daemon that could remove it.
  containers() { find "${APPTAINER_TMPDIR:-${TMPDIR:-/tmp}}/" -maxdepth 1 -name "nightwheel-job.$HOSTNAME.??????" -user "$(id -u)" ! -exec flock --nonblock {} true \; -print; }
  remove_containers() { :; }
fi
caller_is_there() { read -r -t "$silence"; }

# A lock on a folder that every host has leaves no file behind, and binds all users alike.
exec 9</run/lock
until flock --nonblock "$mode" 9; do
  caller_is_there || exit 1
done
remove_containers 9<&-
echo nightwheel holds the host

while caller_is_there; do :; done

# Supervisors stop their commands gently, and go by themselves. Only one that is stuck is removed.
deadline=$((SECONDS + grace))
while [ -n "$(containers 9<&-)" ] && [ $SECONDS -lt $deadline ]; do sleep 0.2; done
remove_containers 9<&-
