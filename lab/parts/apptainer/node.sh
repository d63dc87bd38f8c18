#!/bin/bash
# Gives a node Apptainer with its helpers and no setuid part, and FUSE as distributions set it up.
[ -e /dev/fuse ] || mknod -m 666 /dev/fuse c 10 229
ln -sf "$PART"/bin/{apptainer,mksquashfs,unsquashfs,squashfuse_ll,fuse-overlayfs} /usr/local/bin/
# It binds this file, which an installed system has.
[ -e /etc/localtime ] || touch /etc/localtime
