#!/bin/sh
# Install Debian packages. Fails quietly unless this is root on a system with apt.
[ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || exit 1
export DEBIAN_FRONTEND=noninteractive
echo "Installing $*" >&2
apt-get -qq update
apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "$@" >/dev/null
