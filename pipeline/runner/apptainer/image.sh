#!/bin/bash
# Prints the file of an image, if this user has it or it can be made: image.sh SERIES HASH [- | ADDRESS USER]
# Standard input has the saved image, or the password for the registry.
set -euo pipefail
series=$1 hash=$2 source=${3:-} user=${4:-}
store=${APPTAINER_CACHEDIR:-$HOME/.apptainer}/nightwheel
file=$store/$series/$hash.sif
mkdir -p "${file%/*}"

# Suites with the same requirements have one image.
held() { [ -e "$file" ] || { same=$(find "$store" -name "$hash.sif" -print -quit) && [ -n "$same" ] && ln -f "$same" "$file"; }; }

convert() {
  work=$(mktemp -d "${APPTAINER_TMPDIR:-${TMPDIR:-/tmp}}/nightwheel-job.$HOSTNAME.XXXXXX") part=$store/$hash.$HOSTNAME.$$.part
  trap 'chmod -R u+rwx "$work"; rm -rf "$work" "$part"' EXIT
  exec 8<"$work"
  flock 8
  if [ "$source" = - ]; then
    cat >"$work/image.tar"
    source=oci-archive:$work/image.tar
  else
    source=docker://$source
    [ -z "$user" ] || { APPTAINER_DOCKER_PASSWORD=$(cat) && export APPTAINER_DOCKER_PASSWORD APPTAINER_DOCKER_USERNAME=$user; }
  fi
  # Apptainer's own cache would keep every layer for ever.
  APPTAINER_TMPDIR=$work apptainer --quiet build --disable-cache "$part" "$source" 2>&1 | { grep -v ' warn rootless{' || true; } >&2
  mv "$part" "$file"
}

# prune KEPT leaves that many of the series, and any on which a container holds its lock.
prune() {
  {
    find "${file%/*}" -maxdepth 1 -name '*.sif' -printf '%T@ %p\n' | sort -rn | tail -n "+$(($1 + 1))" | cut -d ' ' -f 2-
    find "$store" -type f \( -mtime +14 -o -name '*.part' -mmin +180 \)
  } | while read -r old; do
    flock --nonblock --conflict-exit-code 75 "$old" true || [ $? != 75 ] || continue
    rm -f "$old"
  done || true
}

if ! held; then
  [ -n "$source" ] || exit 0
  prune 1 # first, or a home that is at its quota would stay so
  # Nodes that share the folder wait for the first. Where it has no locks, each converts.
  exec 9>"$store/$hash.lock"
  flock 9 || true
  held || convert
fi
touch "$file"
echo "$file"
prune 2 # so that two branches do not evict each other's
