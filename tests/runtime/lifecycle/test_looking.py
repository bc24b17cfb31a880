"""Commands that only look change nothing, and those that report say what happened."""

import json
import time

import pytest

from tests.runtime.lifecycle.test_restore import reboot, state
from tests.support.operating import NEW, OLD
from xdpp.runtime.datapaths.iptables.records import Records

__all__ = ["reboot"]

pytestmark = pytest.mark.kernel

LOOKS = [["status"], ["doctor"], ["metrics"], ["set", "list", "bans"], ["rollback", "--dry-run"]]


def test_looking_leaves_a_trial_that_has_run_out_as_it_is(host, mode):
    def everything():
        files = {path: path.read_bytes() for path in state().rglob("*.json")}
        return host.leftovers(), files

    host.apply(OLD, mode=mode)
    host.apply(NEW, confirm_within=1)
    time.sleep(2.1)
    before = everything()
    status, *_, rollback = (host.xdpp(*each, "--dev", "eth0", check=False) for each in LOOKS)
    assert (everything(), host.blocked()) == (before, {0})
    assert ("is undone" in status.stderr, "on trial" in status.stdout) == (True, False)
    assert "undone already" in rollback.stderr


def test_no_command_creates_a_legacy_table_that_it_does_not_use(host, monkeypatch):
    monkeypatch.setenv("XDPP_IPTABLES", "legacy")
    for command in (["status"], ["apply", host.build(OLD)], *LOOKS, ["detach"]):
        host.xdpp(*command, "--dev", "eth0", check=False)
        names = (f"/proc/net/{stem}_tables_names" for stem in ("ip", "ip6"))
        assert host.net.host.run("cat", *names, check=False).stdout == "", command


def test_a_bare_confirm_is_not_failed_by_another_interfaces_old_trial(host, mode):
    host.net.host.ip("link add eth1 type veth")
    host.apply(OLD, "eth1", confirm_within=600, mode=mode)
    host.xdpp("rollback")
    assert host.xdpp("confirm", check=False).returncode == 1
    host.apply(NEW, confirm_within=600)
    said = host.xdpp("confirm", "--format", "json")
    assert json.loads(said.stdout) == {"confirmed": ["eth0"], "lapsed": ["eth1"]}
    host.xdpp("confirm")
    assert host.xdpp("confirm", "--dev", "eth1", check=False).returncode == 1


@pytest.mark.parametrize("variant", ["nft", "legacy"])
def test_restore_and_rollback_keep_the_iptables_variant(host, reboot, monkeypatch, variant):
    monkeypatch.setenv("XDPP_IPTABLES", variant)
    for policy in (OLD, NEW):
        host.apply(policy, mode="iptables")
    monkeypatch.delenv("XDPP_IPTABLES")
    after = reboot()
    for command, blocked in (("restore", {1}), ("rollback", {0})):
        after.xdpp(command)
        rules = after.net.host.run(f"iptables-{variant}-save").stdout
        assert ("xdpp" in rules, after.blocked()) == (True, blocked)


def test_restore_says_when_it_cannot_have_the_same_mode(host, reboot):
    host.net.host.ip("link add eth1 type veth")
    host.apply(OLD, "eth1", mode="native")
    after = reboot()
    after.net.host.ip("link add eth1 type bridge")
    said = after.xdpp("restore", "--format", "json")
    assert "eth1 was in native mode, but" in said.stderr
    assert json.loads(said.stdout)["interfaces"][0]["warnings"]


def test_a_look_at_xdp_does_not_wait_for_a_change_to_iptables(host):
    host.apply(OLD)
    with Records().locked():
        assert host.xdpp("status", "--dev", "eth0").returncode == 0
