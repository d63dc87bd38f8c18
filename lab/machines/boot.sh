#!/bin/bash
# Turns fresh namespaces into a machine, and starts its role: boot.sh NAME ROLE
set -euo pipefail
export NAME=$1
disk=$LAB/run/$NAME
root=$disk/root

hostname "$NAME"
mount --make-rprivate /
mkdir -p "$root" "$disk"/{changes,work,data}
mount -t overlay overlay -o "lowerdir=$LAB/root,upperdir=$disk/changes,workdir=$disk/work" "$root"
cd "$root"

# Container stores go in /data, since an overlay cannot lie on an overlay.
mkdir -p data host ".$LAB"
mount --bind "$disk/data" data
mount --bind "$LAB" ".$LAB"
mount -t proc proc proc
mount -t sysfs sysfs sys
mount --rbind /sys/fs/cgroup sys/fs/cgroup
mount -t tmpfs tmpfs run
mkdir -m 1777 run/lock

mount -t tmpfs -o mode=755 tmpfs dev
cp -a /dev/{null,zero,full,random,urandom,tty,fd,stdin,stdout,stderr} dev/
# Only the tests of device passthrough need this one.
[ ! -e /dev/userfaultfd ] || cp -a /dev/userfaultfd dev/
mkdir dev/{pts,shm,mqueue}
mount -t devpts -o newinstance,ptmxmode=666,gid=5 devpts dev/pts
mount -t tmpfs tmpfs dev/shm
mount -t mqueue mqueue dev/mqueue
ln -s pts/ptmx dev/ptmx

: >etc/resolv.conf
printf '%s\n' '127.0.0.1 localhost' '10.203.0.11 node1' '10.203.0.12 node2' >etc/hosts
pivot_root . host
cd /
hash -r
umount --lazy /host

until ip -oneline link show eth0 up 2>/dev/null | grep -q .; do sleep 0.05; done
# The hub forwards nothing, but programs look for a default route to find their own address.
[ "$NAME" = hub ] || ip route add default via "$HUB"

# Waits until something listens on each of the ports.
listening() {
  for port; do
    until ss -Hltn "sport = $port" | grep -q .; do sleep 0.1; done
  done
}
export -f listening
exec tini -- bash -euo pipefail "$LAB/run/machines/$2.sh"
