#!/bin/sh
# Gets what the tests of the oldest kernel and of a recent clang need, where apt offers them:
# Debian 12's Linux 6.1, unpacked into .cache/, and the newest clang.
set -eu
[ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || exit 0

newest() { apt-cache pkgnames | grep -E "$1" | sort -V | tail -n 1; }

if [ ! -d .cache/linux-6.1 ]; then
	apt-get update -qq
	kernel=$(newest '^linux-image-6\.1\.0-[0-9]+-cloud-amd64$')
	if [ -n "$kernel" ]; then
		echo "Unpacking $kernel into .cache/ (it is not installed)"
		mkdir -p .cache/kernel
		(cd .cache/kernel && apt-get download -qq "$kernel" 2>/dev/null &&
			dpkg --fsys-tarfile ./*.deb | tar -x && rm ./*.deb)
		mv .cache/kernel .cache/linux-6.1
	fi
fi

clang=$(newest '^clang-[0-9]+$')
if [ -n "$clang" ] && ! command -v "$clang" >/dev/null; then
	echo "Installing system packages: $clang"
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$clang" >/dev/null
fi
