#!/bin/bash
# Makes the lab's certificate authority, its servers' certificate and its SSH keys: keys.sh DIR ADDRESS
set -euo pipefail
rm -rf "$1"
mkdir -p "$1"
cd "$1"

new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650)
"${new[@]}" -subj "/CN=nightwheel lab" -addext keyUsage=critical,keyCertSign -keyout ca.key -out ca.crt
"${new[@]}" -subj "/CN=$2" -CA ca.crt -CAkey ca.key -keyout server.key -out server.crt \
  -addext "subjectAltName=IP:$2" -addext basicConstraints=critical,CA:FALSE
cat /etc/ssl/certs/ca-certificates.crt ca.crt >bundle.crt

for key in client node1 node2; do
  ssh-keygen -q -t ed25519 -N '' -C "$key" -f "$key"
done
head -c 128 /dev/urandom >munge.key
