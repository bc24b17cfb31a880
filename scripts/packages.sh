#!/bin/sh
# Installs the system packages that a make target needs and this machine lacks. A daemon's package
# is only unpacked, into .cache/tools/.
# Usage: packages.sh demo|bench|deb|deb-test|drivers|flood|grammar|picture|test
set -eu
PATH=$PATH:/usr/sbin:/sbin
missing=
daemons=

# need PACKAGE COMMAND...: the package is missing if the command fails.
need() {
	package=$1
	shift
	"$@" >/dev/null 2>&1 || missing="$missing $package"
}
has() { command -v "$1"; }
has_library() { ldconfig -p | grep -q "$1"; }
is_installed() { dpkg-query -W -f '${Status}' "$1" | grep -q ' installed'; }
has_xdp_filter() { ls /usr/lib/*/bpf/xdpfilt_alw_ip.o; }

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

if [ "$1" = deb ]; then
	builders=$(sed -n 's/^Build-Depends: debhelper-compat[^,]*//p' "$(dirname "$0")/../debian/control")
	for each in debhelper lintian $(echo "$builders" | tr -d ,); do need "$each" is_installed "$each"; done
elif /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info >= (3, 11))' 2>/dev/null; then
	need python3.11-venv "$(dirname "$0")/python.sh"
else
	need python3-venv "$(dirname "$0")/python.sh"
fi
[ "$1" = deb ] || need clang has clang
if [ "$1" != deb ] && [ "$(id -u)" = 0 ]; then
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
	need jq has jq
	need neovim has nvim
fi

# daemon PACKAGE [LIBRARY_PACKAGE FILE]...: unpacking brings none of the libraries that it needs.
daemon() {
	daemons="$daemons $1"
	shift
	while [ $# -gt 0 ]; do
		need "$1" has_library "$2"
		shift 2
	done
}
if [ "$(id -u)" = 0 ]; then
	case $1 in bench | flood | test)
		for tool in curl ethtool ipset iptables; do need $tool has $tool; done
		need nftables has nft
		daemon nginx libpcre2-8-0 libpcre2-8
		;;
	esac
	case $1 in drivers | test)
		need cpio has cpio
		need kmod has depmod
		need qemu-system-x86 has qemu-system-x86_64
		;;
	esac
	case $1 in bench | flood)
		need libc6-dev test -e /usr/include/stdio.h
		;;
	esac
	case $1 in
	deb-test)
		for tool in buildah ethtool git ipset iptables mmdebstrap; do need $tool has $tool; done
		need debian-archive-keyring is_installed debian-archive-keyring
		need e2fsprogs has mke2fs
		need openssh-client has ssh
		need qemu-system-x86 has qemu-system-x86_64
		;;
	drivers)
		for tool in ethtool ipset iptables; do need $tool has $tool; done
		need nftables has nft
		;;
	picture)
		need ethtool has ethtool
		;;
	flood)
		daemon iperf3 libiperf0 libiperf
		;;
	test)
		for tool in hping3 nmap tcpdump; do need $tool has $tool; done
		need openssh-client has ssh
		daemon fail2ban
		daemon openssh-server libwrap0 libwrap
		daemon prometheus
		daemon ufw
		if ! has systemd-analyze >/dev/null; then
			need libsystemd-shared ls /usr/lib/*/systemd/libsystemd-shared-*.so
			daemon systemd
		fi
		;;
	esac
fi

if [ -n "$missing" ]; then
	if ! has apt-get >/dev/null || { [ "$(id -u)" != 0 ] && ! has sudo >/dev/null; }; then
		echo "Install these packages (by their Debian names), and run this again:$missing" >&2
		exit 2
	fi
	echo "Installing system packages:$missing"
	as_root apt-get update -qq
	# shellcheck disable=SC2086
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null
fi
# shellcheck disable=SC2086
"$(dirname "$0")/unpack.sh" $daemons
