#!/bin/bash
# Removes this user's job folders that no process holds any more. One that is new may not have its lock yet.
# On a shared disk, the locks of other hosts may not show, so their folders are left to them.
find "${APPTAINER_TMPDIR:-${TMPDIR:-/tmp}}/" -maxdepth 1 -type d -name "nightwheel-job.$HOSTNAME.??????" -user "$(id -u)" -mmin +1 | while read -r folder; do
  if flock --nonblock "$folder" true; then
    chmod -R u+rwx "$folder"
    rm -rf "$folder"
  fi
done
