#!/bin/bash
# Gives an image the lane's Python and system packages: python.sh VERSION INTERPRETER COMPILERS APT_PACKAGES DNF_PACKAGES
# It prints "NAME VALUE" lines, and lists the Python packages in packages.txt.
# With no line for bin, the image has no such Python, but one that can fetch it.
set -euo pipefail
wanted=$1 python=$2 compilers=$3 own_apt=$4
read -ra apt <<<"$4"
read -ra dnf <<<"$5"
exec 3>&1 >&2

fail() { echo "$*"; exit 1; }
has() { command -v "$1" >/dev/null; }
version_of() { "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2] + "t" * ("t" in sys.abiflags))' 2>/dev/null; }
# An image whose only 3.13 is free-threaded serves a lane that asks for 3.13.
suits() { has "$1" && [[ -z $wanted || $(version_of "$1") =~ ^${wanted}t?$ ]]; }
from_sys() { "$2" -c 'import sys; print(getattr(sys, sys.argv[1]))' "$1"; }
is_the_systems() { [ -n "$python" ] && [ "$(from_sys base_prefix "$python")" = /usr ]; }
can_fetch() { bash "$(dirname "$0")/any-python.sh" 8 >/dev/null; }
# Ubuntu 22.04 has stayed with a release candidate of 3.11, on which torch's compiler does not import.
apt_has_final() {
  local offer
  offer=$(apt-cache show --no-all-versions "$1" 2>/dev/null) && grep -qx "Package: $1" <<<"$offer" &&
    ! grep -qE '^Version: [0-9.:]+~(a|b|rc)[0-9]' <<<"$offer"
}

with_apt() {
  local release=${wanted:-3}
  [ -e /etc/ssl/certs/ca-certificates.crt ] || apt+=(ca-certificates)
  if [ "$compilers" = true ]; then
    has c++ || apt+=(g++ make)
    has git || apt+=(git)
    has ccache || apt+=(ccache)
  fi
  # Debian splits its Python, also one that a virtual environment rests on.
  local parts=()
  if [ -z "$python" ] || is_the_systems; then
    release=$(version_of "$python" || echo "$release")
    "${python:-false}" -c 'import ensurepip' 2>/dev/null || parts+=("python$release-venv")
    [ "$compilers" = false ] || [ -e "/usr/include/python$release/Python.h" ] || parts+=("python$release-dev")
  fi
  [ $((${#apt[@]} + ${#parts[@]})) != 0 ] || return 0

  apt-get update -qq
  if [ -n "$python" ] || apt_has_final "python$release-venv"; then
    apt+=("${parts[@]}") python=${python:-python$release}
  elif ! can_fetch; then
    apt+=(python3-venv)
  fi
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -- "${apt[@]}" ||
    fail "apt could not install ${apt[*]}${own_apt:+: check the names under apt in the config}"
  apt-get clean
  rm -rf /var/lib/apt/lists/*
}

with_dnf() {
  local manager=$1 helpful=()
  [ ${#dnf[@]} = 0 ] || "$manager" install -y "${dnf[@]}" || fail "dnf could not install ${dnf[*]}: check the names under dnf in the config"
  [ -n "$python" ] || can_fetch || "$manager" install -y python3.11 || "$manager" install -y python3
  if [ "$compilers" = true ]; then
    has c++ || helpful+=(gcc-c++ make)
    has git || helpful+=(git-core)
    if is_the_systems && ! [ -e "/usr/include/python$(version_of "$python")/Python.h" ]; then
      helpful+=("/usr/bin/python$(version_of "$python")-config")
    fi
  fi
  # The build may need none of these, and says so itself if it does.
  [ ${#helpful[@]} = 0 ] || "$manager" install -y "${helpful[@]}" || true
  "$manager" clean all
}

if [ -n "$python" ]; then
  has "$python" || fail "the image has no interpreter $python: mend the lane's interpreter, or leave it out"
else
  abi=cp${wanted/./}
  for candidate in python3 python "python$wanted" "/opt/python/${abi%t}-$abi"{,m}/bin/python; do
    if suits "$candidate"; then
      python=$candidate
      break
    fi
  done
fi

if has apt-get; then
  [ -n "$4" ] || [ -z "$5" ] || fail "the image has apt and not dnf: list its names for $5 under apt"
  with_apt
elif manager=$(command -v dnf || command -v microdnf || command -v yum); then
  [ -n "$5" ] || [ -z "$4" ] || fail "the image has dnf and not apt: list its names for $4 under dnf"
  with_dnf "$manager"
elif [ -n "$4$5" ]; then
  fail "the image has neither apt nor dnf to install ${4:-$5}: install them in a Dockerfile"
fi

if [ -z "$python" ]; then
  can_fetch || fail "the image has no Python $wanted, and none from 3.8 on to fetch it with: choose an image that has one, or set the lane's interpreter"
  exit
fi
suits "$python" || fail "$python is Python $(version_of "$python"), but the lane asks for $wanted: mend its python or its interpreter"

if has python3 && [ "$(version_of python3)" != "$(version_of "$python")" ] &&
  python3 -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("torch"))'; then
  echo "torch-is-in $(version_of python3)" >&3
fi

python=$(command -v "$python")
bin=$(dirname "$python")
# pip may not write among the system's packages, "python" must mean this interpreter, and conda's other programs stay off PATH.
if [[ $(from_sys prefix "$python") == @(/usr|/opt/nightwheel/python) ]] || ! [ "$bin/python" -ef "$python" ]; then
  "$python" -m venv --system-site-packages /opt/nightwheel/venv
  bin=/opt/nightwheel/venv/bin
fi
"$bin/python" -c 'import pip' 2>/dev/null || "$bin/python" -m ensurepip
"$bin/python" -m pip list --disable-pip-version-check --format=freeze >/opt/nightwheel/packages.txt || true

printf '%s\n' "bin $bin" "python $(version_of "$python")" "arch $(uname -m)" "$(getconf GNU_LIBC_VERSION || true)" >&3
