"""On a terminal, long work shows a progress bar."""

import os
import subprocess
import sys
from contextlib import suppress

from tests.cli.test_commands import EDGE, QUERY, capture


def shown_on_a_terminal(*arguments, folder):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "xdpp", *map(str, arguments)]
    options = {"cwd": folder, "env": os.environ | {"TERM": "xterm"}, "stdout": subprocess.DEVNULL}
    shown = b""
    with subprocess.Popen(command, stderr=terminal, **options) as process:
        os.close(terminal)
        with suppress(OSError):  # the other end has closed
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0, shown
    return shown.decode()


def test_a_long_list(policy_file, tmp_path):
    (tmp_path / "long.txt").write_text("198.18.0.1\n" * 400_000)
    policy_file('set s = file "long.txt"\nrule r: drop if src in s')
    shown = shown_on_a_terminal("check", "policy.xdpp", folder=tmp_path)
    assert ("long.txt" in shown, "%" in shown) == (True, True)


def test_a_long_capture(tmp_path):
    capture(tmp_path / "long.pcap", *[(0, f"{QUERY} length 60000")] * 70)
    shown = shown_on_a_terminal("replay", EDGE, "long.pcap", folder=tmp_path)
    assert ("long.pcap" in shown, "100%" in shown) == (True, True)


def test_verify(tmp_path):
    arguments = ["verify", EDGE, "--engine", "optimizer", "--budget", 10]
    shown = shown_on_a_terminal(*arguments, folder=tmp_path)
    assert ("optimizer" in shown, "100%" in shown) == (True, True)
