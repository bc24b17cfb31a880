#!/bin/sh
# Unpacks the newest of Debian's kernels whose package matches, for qemu. It is never installed.
# Usage: kernel.sh FOLDER PATTERN
set -eu
[ ! -d "$1" ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || exit 0

apt-get update -qq
kernel=$(apt-cache pkgnames linux-image- | grep -E "$2" | sort -V | tail -n 1)
[ -n "$kernel" ] || exit 0
echo "Unpacking $kernel into $1 (it is not installed)"
rm -rf "$1.part"
mkdir -p "$1.part"
(cd "$1.part" && apt-get download -qq "$kernel" 2>/dev/null &&
	dpkg --fsys-tarfile ./*.deb | tar -x && rm ./*.deb)
mv "$1.part" "$1"
