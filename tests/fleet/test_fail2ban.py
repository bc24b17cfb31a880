"""The action, run by real fail2ban with a configuration, a socket and a log of its own."""

import os
import shutil
import sys
import time

import pytest

from tests.fleet.support import CONTAINED, FLEET, XDPP
from tests.support.network import CLIENTS4, CLIENTS6, wait_until
from tests.support.tools import UNPACKED, tool

pytestmark = pytest.mark.kernel

POLICY = "dynamic set bans\nrule banned: drop if src in bans"


@pytest.fixture
def fail2ban(net, tmp_path, policy_file, monkeypatch):
    """Starts it with two jails, and returns a way to command it."""
    policy_file(
        f"""
        [Definition]
        socket = {tmp_path}/socket
        pidfile = {tmp_path}/pid
        logtarget = STDERR
        dbfile = None
        allowipv6 = yes
        """,
        "etc/fail2ban.conf",
    )
    policy_file(
        f"""
        [DEFAULT]
        enabled = true
        filter =
        failregex = bad password from <ADDR>
        maxretry = 2
        usedns = no
        ignoreself = false
        backend = polling
        action = xdpp[xdpp={XDPP}, interface=eth0, set=bans]
        [logins]
        logpath = {policy_file("", "logins.log")}
        datepattern = ^{{EPOCH}}
        bantime = 1h
        [for-good]
        logpath = {policy_file("", "other.log")}
        bantime = -1
        """,
        "etc/jail.conf",
    )
    (tmp_path / "etc/action.d").mkdir()
    shutil.copy(FLEET / "fail2ban.conf", tmp_path / "etc/action.d/xdpp.conf")
    monkeypatch.setenv("PYTHONPATH", str(UNPACKED / "usr/lib/python3/dist-packages"), os.pathsep)
    client = [sys.executable, tool("fail2ban-client"), "-c", tmp_path / "etc"]

    def command(*words, check=True):
        return net.host.run(*client, *words, check=check)

    net.host.start(*CONTAINED, *client, "-f", "start")
    wait_until((tmp_path / "socket").exists, 60)
    wait_until(lambda: "for-good" in command("status", check=False).stdout, 60)
    return command


def test_bans_come_from_the_log_and_go_without_touching_other_entries(net, fail2ban, tmp_path):
    guesser4, guesser6 = CLIENTS4[0], CLIENTS6[0]
    by_the_operator, by_another_jail = CLIENTS4[1:3]
    net.apply(POLICY)
    net.set("add", "bans", by_the_operator)

    def held():
        return net.status().sets[0].entries

    lines = [f"{time.time():.0f} bad password from {each}\n" for each in (guesser4, guesser6)]
    (tmp_path / "logins.log").write_text("".join(2 * lines))
    fail2ban("set", "for-good", "banip", by_another_jail)
    wait_until(lambda: held() == 4, 60)
    expiries = {
        prefix.split("/")[0]: entry["expires_in"] for prefix, entry in net.entries("bans").items()
    }
    assert 3000 < expiries[guesser4] <= 3600
    assert 3000 < expiries[guesser6] <= 3600
    assert expiries[by_another_jail] is None
    assert [net.passes(each) for each in (guesser4, guesser6, CLIENTS6[1])] == [False, False, True]

    fail2ban("set", "logins", "unbanip", guesser4)
    assert [net.passes(each) for each in (guesser4, guesser6)] == [True, False]

    fail2ban("stop", "logins")  # which flushes the jail
    sources = (guesser6, by_the_operator, by_another_jail)
    assert [net.passes(each) for each in sources] == [True, False, False]
