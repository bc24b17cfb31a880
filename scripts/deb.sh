#!/bin/sh
# Builds Debian's packages from a copy of the sources, and has lintian check them.
# Usage: deb.sh FOLDER
set -eu
mkdir -p "$1"
output=$(realpath "$1")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022

mkdir "$work/xdpp"
tar -c --exclude-vcs --exclude __pycache__ --exclude .hypothesis --exclude node_modules \
	README.md pyproject.toml setup.py \
	compiler debian docs editors examples grammar runtime templates xdpp | tar -x -C "$work/xdpp"
version=$(sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
# apt would not install a second build of one version, though its carried libraries may be newer.
now=@${SOURCE_DATE_EPOCH:-$(date +%s)}
cat >"$work/xdpp/debian/changelog" <<END
xdpp ($version+$(date -u -d "$now" +%Y%m%d%H%M%S)) unstable; urgency=medium

  * Version $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -d "$now")
END

cd "$work/xdpp"
# The system's own Python, whichever one the caller has.
PATH=/usr/sbin:/usr/bin:/sbin:/bin
unset MAKEFLAGS PYTHONPATH
dpkg-buildpackage --build=binary --no-sign --ignore-builtin-builddeps >../log 2>&1 || { cat ../log >&2; exit 1; }
lintian --allow-root --fail-on error ../*.deb
rm -f "$output"/xdpp_*.deb "$output"/xdpp-runtime_*.deb
cp ../*.deb "$output"
du -k "$output"/xdpp*.deb
