#!/bin/sh
# Gets what the tests of the oldest kernel and of a recent clang need, where apt offers them:
# Debian 12's Linux 6.1, unpacked into .cache/, and the newest clang.
set -eu
[ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || exit 0

"$(dirname "$0")/kernel.sh" .cache/linux-6.1 '^linux-image-6\.1\.0-[0-9]+-cloud-amd64$'

clang=$(apt-cache pkgnames clang- | grep -E '^clang-[0-9]+$' | sort -V | tail -n 1)
if [ -n "$clang" ] && ! command -v "$clang" >/dev/null; then
	echo "Installing system packages: $clang"
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$clang" >/dev/null
fi
