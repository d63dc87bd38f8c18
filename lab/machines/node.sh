#!/bin/bash
# A test host: sshd, podman and Slurm, and on node2 docker as well.
files=$LAB/run/machines
install -D -t /etc/containers "$files"/{containers,storage}.conf
install -D -t /etc/cdi "$files/nvidia.json"
install -D -t /etc/slurm "$files"/{slurm,gres}.conf

# Stand-ins for GPUs: nodes with the numbers of /dev/null, and a hook that does nothing.
mkdir /dev/dri
for device in kfd dri/renderD128 dri/renderD129 nvidiactl nvidia0; do
  mknod -m 666 "/dev/$device" c 1 3
done
ln -s /bin/true /usr/bin/nvidia-container-runtime-hook

install -D -m 600 "$LAB/keys/client.pub" /root/.ssh/authorized_keys
mkdir /run/sshd
/usr/sbin/sshd -D -e -h "$LAB/keys/$NAME" -o MaxStartups=100 &

install -o munge -m 400 "$LAB/keys/munge.key" /etc/munge/munge.key
install -d -o munge /run/munge
setpriv --reuid munge --regid munge --clear-groups munged
mkdir -p /data/slurm/{state,spool}
slurmd -D &

if [ "$NAME" = node1 ]; then
  slurmctld -D &
  listening 6817
else
  dockerd --data-root /data/docker --bridge none --iptables=false --oom-score-adjust 0 &
  until docker info >/dev/null 2>&1; do sleep 0.2; done
fi

listening 22
touch "$LAB/run/$NAME.ready"
wait -n
