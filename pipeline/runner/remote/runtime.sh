#!/bin/bash
# Prints the path at which this machine's runtime listens: runtime.sh docker|podman CALLER
# The caller was lent the socket and not its path. The right one knows this container, which has the label CALLER.
runtime=$1 caller=$2
type "$runtime" >/dev/null || exit
while read -r _ _ _ flags _ _ _ path; do
  [[ $flags == 00010000 && ${path##*/} == *"$runtime"*.sock ]] || continue
  export DOCKER_HOST=unix://$path CONTAINER_HOST=unix://$path
  if [ -n "$(timeout 20 "$runtime" ps --quiet --filter "label=nightwheel.caller=$caller")" ]; then
    echo "$path"
    exit
  fi
done </proc/net/unix
echo "no socket with a name like $runtime.sock belongs to this $runtime" >&2
exit 1
