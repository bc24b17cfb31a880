#!/bin/sh
# As root, filters real traffic between two throwaway namespaces. Otherwise, compiles and replays.
set -eu
cd "$(dirname "$0")/.."
PATH=$PWD/.venv/bin:$PATH:/usr/sbin:/sbin

show() {
	printf '\n$'
	for word; do
		case $word in *" "*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac
	done
	echo
	"$@"
}

if [ "${1:-}" = in-namespace ]; then
	work=$2
	mkdir "$work/pins"
	mount -t bpf bpf "$work/pins"
	touch "$work/client"
	unshare --net="$work/client" true
	export XDPP_PIN_DIR="$work/pins/xdpp" XDPP_STATE_DIR="$work/state"
	client() { nsenter --net="$work/client" "$@"; }

	ip link add demo0 type veth peer name client0 netns "$work/client"
	ip address add 198.51.100.1/24 dev demo0
	ip link set demo0 up
	client ip address add 198.51.100.7/24 dev client0
	client ip address add 198.51.100.200/24 dev client0
	client ip link set client0 up

	show xdpp apply examples/edge.xdpp --dev demo0
	for source in 198.51.100.7 198.51.100.200; do
		printf '\nFive pings from %s: ' $source
		client ping -q -c 5 -i 0.1 -W 1 -I $source 198.51.100.1 | grep -o '[0-9]* received' || true
	done
	show xdpp status --dev demo0
	show xdpp detach --dev demo0
	exit
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
show xdpp check examples/edge.xdpp
show xdpp compile examples/edge.xdpp -o "$work/build"
show xdpp explain examples/edge.xdpp "icmp 198.51.100.200 > 198.51.100.1"
if [ "$(id -u)" = 0 ]; then
	unshare --net --mount scripts/demo.sh in-namespace "$work"
else
	python scripts/sample_capture.py "$work/sample.pcap"
	show xdpp replay examples/edge.xdpp "$work/sample.pcap"
	printf '\nRun this as root to see the same policy filter real traffic.\n'
fi
