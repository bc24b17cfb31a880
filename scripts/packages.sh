#!/bin/sh
# Installs the system packages that a make target needs and this machine lacks.
# Usage: packages.sh demo|bench|grammar|test
set -eu
PATH=$PATH:/usr/sbin:/sbin
missing=

# need PACKAGE COMMAND...: the package is missing if the command fails.
need() {
	package=$1
	shift
	"$@" >/dev/null 2>&1 || missing="$missing $package"
}
has() { command -v "$1"; }
has_library() { ldconfig -p | grep -q "$1"; }
has_xdp_filter() { ls /usr/lib/*/bpf/xdpfilt_alw_ip.o; }

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

if /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info >= (3, 11))' 2>/dev/null; then
	need python3.11-venv "$(dirname "$0")/python.sh"
else
	need python3-venv "$(dirname "$0")/python.sh"
fi
need clang has clang
if [ "$(id -u)" = 0 ]; then
	if apt-cache show libbpf1 >/dev/null 2>&1; then libbpf=libbpf1; else libbpf=libbpf-dev; fi
	need "$libbpf" has_library 'libbpf\.so\.1'
	need iproute2 has ip
	need iputils-ping has ping
fi
case $1 in bench | test)
	need time test -x /usr/bin/time
	need xdp-tools has_xdp_filter
	;;
esac
case $1 in grammar | test)
	need maven has mvn
	;;
esac
if [ "$1" = test ]; then
	need git has git
	if [ "$(id -u)" = 0 ]; then
		for tool in cpio ethtool hping3 ipset iptables nmap tcpdump; do need $tool has $tool; done
		need kmod has depmod
		need qemu-system-x86 has qemu-system-x86_64
	fi
fi

[ -n "$missing" ] || exit 0
if ! has apt-get >/dev/null || { [ "$(id -u)" != 0 ] && ! has sudo >/dev/null; }; then
	echo "Install these packages (by their Debian names), and run this again:$missing" >&2
	exit 2
fi
echo "Installing system packages:$missing"
as_root apt-get update -qq
# shellcheck disable=SC2086
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null
