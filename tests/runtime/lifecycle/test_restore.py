"""The state directory, and `restore`. A reboot is a new namespace with the same state directory."""

import json
import os
import time
from pathlib import Path

import pytest

import xdpp
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, Network, wait_until
from tests.support.operating import NEW, OLD, THIRD, Watched

pytestmark = pytest.mark.kernel


@pytest.fixture
def reboot(host, pins, tmp_path, builds_folder, monkeypatch):
    def boot():
        monkeypatch.setenv("XDPP_PIN_DIR", str(pins.with_name("after")))
        monkeypatch.setenv("XDPP_CLANG", "/nowhere")
        return Watched(host.net.enter_context(Network(tmp_path)), builds_folder)

    return boot


def state():
    return Path(os.environ["XDPP_STATE_DIR"])


def test_the_confirmed_build_and_the_operators_entries_are_back(host, reboot, mode, monkeypatch):
    host.apply(OLD + "rule trap: ban bans for 1h if dport == 23", mode=mode)
    host.net.set("add", "bans", CLIENTS4[2], "198.18.0.1")
    host.net.set("add", "bans", CLIENTS6[2], "--for", "1h")
    host.net.set("del", "bans", "198.18.0.1")
    host.net.set("add", "bans", "198.18.1.0/24", "--for", "1s")
    brief_until = time.monotonic() + 1
    host.net.inject(f"udp 198.18.0.9:9 > {HOST4}:23")
    wait_until(lambda: "198.18.0.9/32" in host.net.entries("bans"))
    host.apply(NEW, confirm_within=600)
    time.sleep(max(brief_until - time.monotonic(), 0))

    after = reboot()
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    restored = after.xdpp("restore")
    assert not any(heavy in restored.stderr for heavy in ("numpy", "antlr4", "jinja2"))
    assert (after.blocked(), after.net.status().mode) == ({0, 2}, mode)
    entries = after.net.entries("bans")
    assert list(entries) == [f"{CLIENTS4[2]}/32", f"{CLIENTS6[2]}/128"]
    assert entries[f"{CLIENTS4[2]}/32"]["expires_in"] is None
    assert 3500 < entries[f"{CLIENTS6[2]}/128"]["expires_in"] < 3601
    assert "on already" in after.xdpp("restore", "--dev", "eth0").stdout


def test_a_detached_policy_stays_off_and_leaves_no_state(host, reboot, mode):
    host.apply(OLD, mode=mode)
    host.net.set("add", "bans", CLIENTS4[2])
    host.xdpp("detach", "--dev", "eth0")
    assert [path.name for path in state().rglob("*") if path.is_file()] == ["format.json"]
    assert reboot().xdpp("restore").stdout == "there is nothing to restore\n"


def test_a_missing_interface_is_reported_and_can_be_forgotten(host, reboot, mode):
    host.net.host.ip("link add eth1 type veth")
    host.apply(OLD, ["eth0", "eth1"], mode=mode)
    host.xdpp("set", "add", "bans", CLIENTS4[2], CLIENTS6[2], "--dev", "eth1")
    after = reboot()
    result = after.xdpp("restore", check=False)
    assert (result.returncode, "no interface `eth1`" in result.stderr) == (1, True)
    assert after.blocked() == {0, 2}
    after.net.host.ip("link add eth1 type veth")
    after.xdpp("restore", "--dev", "eth1")
    assert after.net.status("eth1").shared_with == ("eth0",)
    after.net.host.ip("link delete eth1")
    after.xdpp("detach", "--dev", "eth1")
    after.xdpp("restore")
    assert "eth1" not in after.net.host.run("iptables-save").stdout


def test_status_notices_that_the_filter_is_gone(host, pins, mode):
    host.apply(OLD, mode=mode)
    host.net.set("add", "bans", CLIENTS4[2], CLIENTS6[2])
    for link in pins.glob("links/*"):
        link.unlink()
    for tool in ("iptables", "ip6tables"):
        host.net.host.run(tool, "-t", "raw", "-F")
    wait_until(lambda: not host.leftovers()["attached"])
    status = host.xdpp("status", "--dev", "eth0", "--format", "json", check=False)
    assert (status.returncode, bool(json.loads(status.stdout)["missing"])) == (1, True)
    assert "xdpp restore --dev eth0" in status.stderr
    host.xdpp("restore")
    assert host.blocked() == {0, 2}


def test_namespaces_that_share_the_state_directory_keep_apart(host, mode):
    host.apply(OLD, mode=mode)
    host.apply(NEW)
    host.net.client.xdpp("apply", host.build("rule theirs: count"), "--dev", "eth0")
    host.xdpp("rollback")
    assert host.blocked() == {0}


def test_only_two_builds_are_kept_and_root_alone_can_reach_them(host, mode):
    for policy in (OLD, NEW, THIRD):
        host.apply(policy, mode=mode)
    assert len(list(state().glob("builds/*"))) == 2
    assert not any(path.stat().st_mode & 0o077 for path in (state(), *state().rglob("*")))


def test_a_state_directory_that_cannot_be_trusted_is_refused(host, reboot):
    host.apply(OLD)
    after = reboot()

    def refusal():
        result = after.xdpp("restore", check=False)
        assert (result.returncode > 0, after.blocked()) == (True, set())
        return result.stderr

    state().chmod(0o777)
    assert "others than root can write" in refusal()
    state().chmod(0o700)
    version = (state() / "format.json").read_text()
    (state() / "format.json").write_text('{"format": 99}')
    assert "has format 99" in refusal()
    (state() / "format.json").write_text(version)
    next(state().glob("builds/*/*.bpf.o")).write_bytes(b"junk")
    assert "does not match the manifest" in refusal()


@pytest.mark.parametrize("junk", ["", "[]", '{"format": 1, "confirmed": {"build": 1}}'])
def test_a_damaged_record_stops_neither_status_nor_detach(host, mode, junk):
    host.apply(OLD, mode=mode)
    next(state().rglob("history.json")).write_text(junk)
    with pytest.raises(xdpp.XdppError, match="is damaged"):
        host.apply(NEW)
    assert host.net.status().mode == mode
    host.xdpp("detach", "--dev", "eth0")
    host.apply(NEW)
    assert host.blocked() == {1}


def test_what_is_saved_is_what_the_confirmed_sets_hold(host, reboot):
    host.net.host.ip("link add eth1 type veth")
    host.apply(OLD)
    host.apply("dynamic set bans size 1\nrule banned: drop if src in bans", "eth1")
    host.apply(NEW, ["eth0", "eth1"], confirm_within=600)
    warned = host.net.set("add", "bans", CLIENTS4[2], CLIENTS6[2]).stderr
    assert "the end of the trial would undo it: the set `bans` is full" in warned
    after = reboot()
    after.net.host.ip("link add eth1 type veth")
    after.xdpp("restore")
    assert (after.blocked(), after.net.status("eth1").sets[0].entries) == ({0, 2}, 0)


def test_damaged_files_keep_no_other_filter_off(host, mode, reboot):
    host.net.host.ip("link add eth1 type veth")
    host.apply(OLD, mode=mode)
    host.apply(NEW, "eth1")
    host.net.set("add", "bans", CLIENTS4[2], CLIENTS6[2])
    for pattern in ("eth0/set-*.json", "eth1/history.json"):
        next(state().rglob(pattern)).write_text("{")
    after = reboot()
    result = after.xdpp("restore", check=False)
    assert (result.returncode, result.stderr.count("error"), after.blocked()) == (1, 2, {0})


def test_replace_counts_distinct_entries_against_min(host, mode):
    host.apply(OLD, mode=mode)
    result = host.net.set("replace", "bans", "198.18.0.1", "198.18.0.1", "--min", "2", check=False)
    assert (result.returncode, host.net.entries("bans")) == (2, {})


@pytest.mark.parametrize("ending", ["rollback", "apply"])
def test_a_trial_over_a_lost_filter_loses_no_entry_and_no_edit(host, pins, ending):
    host.apply(OLD)
    host.net.set("add", "bans", "198.18.0.1", "198.18.0.2")
    for link in pins.glob("links/*"):
        link.unlink()
    wait_until(lambda: not host.leftovers()["attached"])
    host.apply("default pass", confirm_within=600)
    host.net.set("del", "bans", "198.18.0.1")
    host.net.set("add", "bans", "198.18.0.3")
    if ending == "rollback":
        assert "back to no policy" in host.xdpp("rollback").stdout
        host.xdpp("restore")
    else:
        host.apply(OLD)
    assert list(host.net.entries("bans")) == ["198.18.0.2/32", "198.18.0.3/32"]


@pytest.mark.parametrize(("mode", "rules"), [("iptables", "iptables"), ("native", "`notrack`")])
def test_a_device_that_is_made_later_is_noticed_and_covered(host, mode, rules):
    host.apply(OLD + "notrack if udp and dport == 53", mode=mode)
    host.net.host.ip("link add top link eth0 up type macvlan")
    said = host.xdpp("doctor", "--dev", "eth0", check=False).stdout
    assert f"the {rules} rules of eth0 miss what arrives on top" in said
    assert "back on" in host.xdpp("restore").stdout
    assert "-i top " in host.net.host.run("iptables-save", "-t", "raw").stdout
    assert "on already" in host.xdpp("restore").stdout


def test_native_mode_comes_back_once_the_driver_takes_it(host, reboot):
    host.net.host.ip("link add eth1 type veth peer far")
    host.apply(OLD, "eth1")
    after = reboot()
    after.net.host.ip("link add eth1 numrxqueues 4 type veth peer far numtxqueues 4")
    after.net.host.run("ethtool", "-L", "eth1", "rx", "1")
    after.net.host.run("ethtool", "-L", "far", "tx", "4")
    for _ in range(2):
        assert "eth1 was in native mode" in after.xdpp("restore").stderr
        assert after.net.status("eth1").mode == "generic"
    after.net.host.run("ethtool", "-L", "eth1", "rx", "4")
    assert (after.xdpp("restore").stderr, after.net.status("eth1").mode) == ("", "native")


def test_the_api_warns_as_the_command_does(host):
    with pytest.warns(xdpp.XdppWarning, match="nothing on this host listens"):
        host.apply("rule web: syncookie if tcp and dport == 80")
