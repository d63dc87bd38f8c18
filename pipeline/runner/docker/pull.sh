#!/bin/bash
# Pulls an image and renames it: pull.sh RUNTIME ADDRESS NAME USER, with USER's password on standard input.
set -euo pipefail
runtime=$1 address=$2 name=$3 user=$4
if [ -n "$user" ]; then
  # The context, by which rootless docker is found, lies in the folder that is about to be swapped.
  [ "$runtime" != docker ] || DOCKER_HOST=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}
  unset DOCKER_CONTEXT
  # The login lasts for this pull alone, and in memory.
  DOCKER_CONFIG=$(mktemp -d -p /dev/shm)
  trap 'rm -rf "$DOCKER_CONFIG"' EXIT
  export DOCKER_HOST DOCKER_CONFIG REGISTRY_AUTH_FILE=$DOCKER_CONFIG/auth.json
  "$runtime" login --username "$user" --password-stdin "${address%%/*}"
fi
"$runtime" pull --quiet "$address"
# A job that shares the node may have done the same a moment ago.
"$runtime" tag "$address" "$name" || "$runtime" image inspect "$name" >/dev/null
"$runtime" rmi "$address" || true
