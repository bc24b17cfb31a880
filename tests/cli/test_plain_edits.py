"""`set add` and `set del` import little, and read their arguments just as click does."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

import xdpp
from tests.support.network import CLIENTS4, CLIENTS6
from tests.support.operating import NEW, OLD
from xdpp.cli import cli, plain_edits, set_edits

SLOW_IMPORTS = {"click", "ctypes", "dataclasses", "hashlib", "numpy", "shutil", "socket"}
SLOW_IMPORTS |= {"subprocess", "threading", "xdpp.api", "xdpp.artifact.manifest"}


@pytest.fixture
def calls(monkeypatch):
    made = []
    for verb in ("add", "delete"):

        def record(interface, name, prefixes, verb=verb):
            made.append((verb, interface, name, dict(prefixes) if verb == "add" else [*prefixes]))
            return len(prefixes)

        monkeypatch.setattr(set_edits, verb, record)
    return made


@pytest.mark.parametrize(
    "line",
    [
        "add bans 192.0.2.7 --dev eth0",
        "add bans 192.0.2.7 --dev eth0 --for=600s",
        "add --for 1H --dev=eth0 bans 2001:db8::/32 192.0.2.5-192.0.2.9 192.0.2.5",
        "add bans 192.000.002.007 --dev eth0 --dev eth1 --format json",
        "del bans 192.0.2.7 --format=text --dev --for",
    ],
)
def test_a_plain_form_does_what_click_would(line, calls, capsys):
    assert plain_edits.run(line.split())
    said = capsys.readouterr().out
    assert CliRunner().invoke(cli, ["set", *line.split()]).stdout == said
    assert calls[0] == calls[1]


@pytest.mark.parametrize(
    "line",
    [
        "",
        "list bans --dev eth0",
        "add bans --dev eth0",
        "add bans 192.0.2.7",
        "add bans 192.0.2.7 --dev",
        "add bans 192.0.2.7 --dev eth0 --help",
        "add bans 192.0.2.7 --dev eth0 --for 0s",
        "add bans 192.0.2.7 --dev eth0 --for=",
        "add bans 192.0.2.7 --dev eth0 --format yaml",
        "add bans 192.0.2.7 --dev eth0 --from -",
        "add bans 192.0.2.7/24 --dev eth0",
        "add bans 192.0.2.777 --dev eth0",
        "add --dev eth0 -- bans 192.0.2.7",
        "del bans 192.0.2.7 --dev eth0 --for 1h",
    ],
)
def test_any_other_is_left_to_click(line, calls):
    assert (plain_edits.run(line.split()), calls) == (False, [])


@pytest.mark.kernel
def test_an_edit_imports_nothing_slow(host):
    def imported(*arguments):
        said = host.net.host.run(sys.executable, "-X", "importtime", *arguments).stderr
        return {line.rpartition("|")[2].strip() for line in said.splitlines()}

    slow = SLOW_IMPORTS - imported("-c", "pass")
    for policy, trial, own in ((OLD, None, {0}), (NEW, 600, {1})):
        host.apply(policy, confirm_within=trial)
        for verb, blocked in (("add", own | {2}), ("del", own)):
            words = "set", verb, "bans", CLIENTS4[2], CLIENTS6[2], "--dev", "eth0"
            assert (imported("-m", "xdpp", *words) & slow, host.blocked()) == (set(), blocked)


def test_the_public_names_load_at_their_first_use():
    code = "import sys, xdpp; assert 'xdpp.api' not in sys.modules; from xdpp import *"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert set(xdpp.__all__) <= set(dir(xdpp))
    assert not hasattr(xdpp, "Mode")
