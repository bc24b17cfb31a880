"""The released commits, installed from the repository's history, and what each of them stored.

`sudo python -m tests.upgrade.releases NUMBER` writes a release's archive, once.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.files import ROOT
from tests.support.network import CLIENTS4, CLIENTS6, Network
from tests.support.operating import blocking

RELEASES = {1: "919a90706cacfa2727387922de8e8b38dad11633"}

STATEFUL = """
dynamic set bans size 100
rule banned: drop if src in bans
rule trap: ban bans for 1h if dport == 23
rule slow: drop if dport == 24 over 1/h per src
rule open: pass if established and dport == 25
rule web: syncookie if tcp and dport == 80
notrack if udp and dport == 99
"""
FIRST, SECOND = (blocking(number, STATEFUL) for number in range(2))


class Release:
    def __init__(self, number, folder):
        source, self._installed = folder / "source", folder / "installed"
        source.mkdir()
        archive = subprocess.run(
            ["git", "archive", RELEASES[number]], cwd=ROOT, capture_output=True
        )
        assert archive.returncode == 0, "these tests need the history: `git fetch --unshallow`"
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=source, check=True)
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
        subprocess.run([*install, self._installed, source], check=True, capture_output=True)
        self.builds = [folder / name for name in ("first", "second")]
        for text, build in zip((FIRST, SECOND), self.builds, strict=True):
            build.with_suffix(".xdpp").write_text(text)
            command = [sys.executable, "-m", "xdpp", "compile", build.with_suffix(".xdpp")]
            subprocess.run([*command, "-o", build], cwd=self._installed, capture_output=True)
            assert b'"format": %d' % number in (build / "manifest.json").read_bytes()

    def run(self, machine, *arguments):
        command = sys.executable, "-m", "xdpp", *arguments, "--dev", "eth0"
        return machine.run(*command, cwd=self._installed)


def archive_of(number):
    """It has `build/`, of FIRST; and `state/`, of FIRST and then SECOND, with three entries."""
    return Path(__file__).with_name(f"release-{number}.tar.xz")


def freeze(number, folder):
    release = Release(number, folder)
    (folder / "pins").mkdir()
    subprocess.run(["mount", "-t", "bpf", "bpf", folder / "pins"], check=True)
    os.environ.update(XDPP_PIN_DIR=str(folder / "pins"), XDPP_STATE_DIR=str(folder / "state"))
    try:
        with Network(folder) as net:
            for build in release.builds:
                release.run(net.host, "apply", build)
            release.run(net.host, "set", "add", "bans", CLIENTS4[2], CLIENTS6[2])
            release.run(net.host, "set", "add", "bans", "198.18.0.0/24", "--for", "3650d")
    finally:
        subprocess.run(["umount", folder / "pins"], check=True)
    with tarfile.open(archive_of(number), "x:xz") as archive:
        archive.add(release.builds[0], "build")
        archive.add(folder / "state", "state")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        freeze(int(sys.argv[1]), Path(scratch))
