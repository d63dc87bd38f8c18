#!/bin/bash
# Prints "problem TEXT" or "warning TEXT" for each thing that stands in a container's way on this host: check.sh [amd|nvidia]
user=$(id -un) scratch=${APPTAINER_TMPDIR:-${TMPDIR:-/tmp}}

if ! version=$(apptainer version 2>/dev/null); then
  echo "problem $user cannot use apptainer; put it on the PATH of a login that is not interactive, as by a module load in ~/.bashrc"
elif [[ $version =~ ^1\.0\. ]]; then
  echo "problem apptainer $version cannot lay a folder over an image for an ordinary user; install 1.1 or later"
fi
if [ "$(cat /proc/sys/user/max_user_namespaces 2>/dev/null)" = 0 ]; then
  echo "problem user namespaces are switched off, and a writable container needs one; have user.max_user_namespaces raised"
fi
if [ "$1" = amd ] && ! { [ -r /dev/kfd ] && [ -w /dev/kfd ]; }; then
  echo "problem $user may not open /dev/kfd; add the user to the group $(stat -c %G /dev/kfd)"
fi

remedy="set APPTAINER_TMPDIR in the login's profile to a folder on a local disk"
if ! [ -d "$scratch" ] || ! [ -w "$scratch" ]; then
  echo "problem $user cannot write to $scratch, where a job keeps its files; $remedy"
  exit
fi
read -r kind block free < <(stat -f -c '%T %S %a' "$scratch")
if [[ $kind =~ ^(nfs|lustre|gpfs|panfs|fhgfs) ]]; then
  echo "warning $scratch is on $kind, which may not hold a job's overlay; $remedy"
elif ((block * free < 8 << 30)); then
  echo "warning $scratch has $((block * free >> 20)) MiB free, and a job needs about four times the size of its wheels; $remedy"
fi
