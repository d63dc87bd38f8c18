# Like Ubuntu 22.04 in that apt offers a release candidate of Python 3.11.
FROM debian:13
RUN mkdir -p /repo /tmp/deb/DEBIAN && cd /repo \
 && printf '%s\n' 'Package: python3.11-venv' 'Version: 3.11.0~rc1-1~22.04' 'Architecture: all' 'Maintainer: lab' 'Description: none' >/tmp/deb/DEBIAN/control \
 && dpkg-deb --build /tmp/deb venv.deb && { cat /tmp/deb/DEBIAN/control; echo 'Filename: ./venv.deb'; echo "Size: $(wc -c <venv.deb)"; } >Packages \
 && echo 'deb [trusted=yes] file:/repo ./' >/etc/apt/sources.list.d/lab.list \
 && apt-get update -qq && apt-cache show python3.11-venv | grep rc1
