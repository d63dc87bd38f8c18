#!/bin/bash
# Prints a sentence for each thing that keeps this host's GPUs from a container: access.sh RUNTIME amd|nvidia
runtime=$1 vendor=$2

if [ "$vendor $runtime" = "nvidia podman" ]; then
  generate="nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml"
  mapfile -t specs < <(grep -rls nvidia.com/gpu /etc/cdi /var/run/cdi)
  version=$(podman --version)
  if [ ${#specs[@]} = 0 ]; then
    echo "podman finds NVIDIA GPUs through CDI; run $generate there"
  elif [[ ${version##* } =~ ^([0-4]|5\.0)\. ]] && newer=$(grep -l additionalGids "${specs[@]}"); then
    echo "podman ${version##* } cannot read ${newer//$'\n'/ and }, as it does not know the field additionalGids; install podman 5.1 or later," \
      "or write that file again with nvidia-ctk cdi generate --feature-flag no-additional-gids-for-device-nodes"
  fi
fi

if [ "$vendor" = amd ] && [ "$(id -u)" != 0 ] && [ "$runtime" = podman ]; then
  group=$(stat -c %G /dev/kfd)
  if ! [ -r /dev/kfd ] || ! [ -w /dev/kfd ]; then
    echo "$(id -un) may not open /dev/kfd, and so neither may a rootless container; add the user to the group $group"
  elif [[ $(stat -c %A /dev/kfd) != *rw? && $(ls -l /dev/kfd) != ??????????+* && $(podman info --format '{{.Host.OCIRuntime.Name}}') != crun ]]; then
    echo "only crun lets a rootless container keep the group $group, which owns /dev/kfd; install it, and make it the runtime in containers.conf"
  fi
fi
