#!/bin/bash
# The Dagger engine. Its cache is the one thing that outlives a restart of the lab.
ln -s /usr/sbin/xtables-{legacy,nft}-multi /usr/bin/
cp "$LAB/bin/dnsname" /usr/lib/cni/
install -D "$LAB/run/machines/engine.json" /etc/dagger/engine.json

# A stand-in for NVIDIA's hook, so that Dagger's GPU calls run as far as they can without a GPU.
ln -s /bin/true /usr/bin/nvidia-container-runtime-hook
export _EXPERIMENTAL_DAGGER_GPU_SUPPORT=1

(
  until [ -S "$LAB/run/engine.sock" ]; do sleep 0.1; done
  touch "$LAB/run/engine.ready"
) &

trap 'pkill --parent "$(cat /run/engine.pid)"; wait $!; exit' TERM

# Like a container with a restart policy, it comes back when it is killed, with none of its processes left.
while :; do
  unshare --mount --pid --fork --mount-proc "$LAB/bin/engine" --oci-cni-binary-dir /usr/lib/cni --oci-cni-pool-size 4 &
  echo $! >/run/engine.pid
  wait $! || sleep 1
  rm -rf /run/containers /run/runc /var/lib/cni
done
