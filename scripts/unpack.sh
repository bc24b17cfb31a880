#!/bin/sh
# Unpacks Debian packages into .cache/tools/. Installing them would start daemons on this machine.
# Usage: unpack.sh PACKAGE...
set -eu
[ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || exit 0
tools=$(dirname "$0")/../.cache/tools
mkdir -p "$tools"
cd "$tools"

for package; do
	[ ! -e "$package.unpacked" ] || continue
	echo "Unpacking $package into .cache/ (it is not installed)"
	apt-get download -qq "$package" 2>/dev/null ||
		{ apt-get update -qq && apt-get download -qq "$package" 2>/dev/null; }
	dpkg --fsys-tarfile "$package"_*.deb | tar -x
	rm "$package"_*.deb
	touch "$package.unpacked"
done
