#!/bin/bash
# Puts the root into the mirror as debian:12-arm64.
image=$HUB:5000/library/debian:12-arm64
changes=(--change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin')
for name in SSL_CERT_FILE PIP_CERT REQUESTS_CA_BUNDLE GIT_SSL_CAINFO; do changes+=(--change "ENV $name=/etc/lab-ca.crt"); done
podman import --quiet --arch arm64 "${changes[@]}" "$PART/root.tar" "$image" >/dev/null
podman push --quiet "$image"
podman rmi "$image" >/dev/null
