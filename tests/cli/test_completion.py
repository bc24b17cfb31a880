"""Completion, by pressing Tab in a real bash."""

import os
import select
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.network import wait_until
from xdpp.cli import cli


def completed(folder, lines):
    """What each line has become after one Tab."""
    command = folder / "bin" / "xdpp"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m xdpp "$@"\n')
    command.chmod(0o755)
    Path(folder, "rc").write_text(
        f"""PATH="{command.parent}:$PATH"; eval "$(xdpp completion bash)"; unset HISTFILE
        bind -x '"\\C-t": printf "%s\\n" "$READLINE_LINE" >> lines; READLINE_LINE='"""
    )
    keys, line = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), line)
    shell = ["setsid", "--ctty", "bash", "--noprofile", "--rcfile", "rc", "-i"]
    environment = os.environ | {"TERM": "xterm", "INPUTRC": os.devnull}
    with subprocess.Popen(shell, cwd=folder, env=environment, **streams) as bash:
        try:
            assert select.select([keys], [], [], 30)[0], "bash gave no prompt"
            os.write(keys, "".join(f"{each}\t\x14" for each in lines).encode() + b"exit\n")
            wait_until(lambda: _drain(keys) or bash.poll() is not None, 60)
        finally:
            bash.kill()
            os.close(keys)
            os.close(line)
    return Path(folder, "lines").read_text().splitlines()


def _drain(keys):
    while select.select([keys], [], [], 0)[0]:
        os.read(keys, 65536)


def test_commands_choices_and_policy_files(tmp_path):
    for name in ("edge.xdpp", "edge.txt", "odd $(name).xdpp"):
        (tmp_path / name).touch()
    (tmp_path / "sites").mkdir()
    expected = {
        "xdpp doc": "xdpp doctor ",
        "xdpp apply e": "xdpp apply edge.xdpp ",
        "xdpp apply edge.xdpp --mode ip": "xdpp apply edge.xdpp --mode iptables ",
        "xdpp check si": "xdpp check sites/",
        "xdpp diff edge.xdpp od": r"xdpp diff edge.xdpp odd\ \$\(name\).xdpp ",
    }
    assert completed(tmp_path, expected) == list(expected.values())


@pytest.mark.kernel
def test_interfaces_and_live_sets(net, tmp_path):
    net.apply("dynamic set offenders\nrule banned: drop if src in offenders", mode="iptables")
    net.host.ip("link add e$(x) type bridge", "link add br0 type bridge")
    net.apply("dynamic set guests\nrule known: pass if src in guests", "br0", mode="generic")
    expected = {
        "xdpp top --dev e": "xdpp top --dev eth0 ",
        "xdpp set add o": "xdpp set add offenders ",
        "xdpp set list --dev br0 ": "xdpp set list --dev br0 guests ",
    }
    with net.host.namespace.entered():
        assert completed(tmp_path, expected) == list(expected.values())


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_the_other_shells_get_their_own_protocol(shell):
    assert (
        f"_XDPP_COMPLETE={shell}_complete" in CliRunner().invoke(cli, ["completion", shell]).stdout
    )
