#!/bin/bash
# Makes the emulator, and a Debian root for aarch64 that holds QEMU: build.sh LAB_SOURCE
[ ! -e "$PART/root.tar" ] || exit 0
mkdir -p "$PART"
export http_proxy=${HTTP_PROXY:-} # the only spelling that apt reads
CGO_ENABLED=0 go -C "$1" build -o "$PART/" ./parts/aarch64/emulator
cd "$PART" || exit

# Unpacked and not installed, since the package would register itself with the host's kernel.
apt-get download -qq -o APT::Sandbox::User=root qemu-user-static
dpkg-deb --fsys-tarfile qemu-user-static_*.deb | tar -x --strip-components=3 ./usr/bin/qemu-aarch64-static
rm qemu-user-static_*.deb

# apt stays root, since in a container the emulator cannot follow a process that has changed its user.
# shellcheck disable=SC2016
./emulator mmdebstrap --quiet --arch=arm64 --skip=check/qemu --variant=apt --mode=root --format=tar \
  --aptopt='Acquire::Check-Valid-Until "false"' --aptopt='APT::Sandbox::User "root"' \
  --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' \
  --extract-hook='cp qemu-aarch64-static "$1/usr/bin/"' --customize-hook="upload $LAB/keys/bundle.crt /etc/lab-ca.crt" bookworm partial.tar
mv partial.tar root.tar
