"""`apply --confirm`, `confirm` and `rollback`."""

import json
import time

import pytest

import xdpp
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, wait_until
from tests.support.operating import NEW, OLD, THIRD, blocking
from xdpp.runtime.lifecycle import modes

pytestmark = pytest.mark.kernel

MOVES = [(old, new) for old in (None, "native", "iptables") for new in ("native", "iptables")]


def confirm(host):
    with host.net.host.namespace.entered():
        return xdpp.confirm()


@pytest.mark.parametrize(("old", "new"), [*MOVES, ("generic", "generic")])
def test_the_previous_policy_is_back_at_the_deadline_with_no_process(host, old, new):
    if old:
        host.apply(OLD, mode=old)
    before = host.leftovers()
    host.apply(NEW, mode=new, confirm_within=2)
    assert host.blocked() == {1}
    time.sleep(3.1)  # `blocked` wants the families to agree, so it must not straddle the deadline
    assert host.blocked() == ({0} if old else set())
    status = host.net.status()
    late = host.xdpp("confirm", check=False)
    assert (status and status.mode, host.leftovers()) == (old, before)
    assert (late.returncode, "is undone" in late.stderr) == (1, True)


@pytest.mark.parametrize(("old", "new"), MOVES)
def test_a_confirmed_policy_stays_and_leaves_no_guard(host, old, new):
    host.apply(NEW, mode=new)
    plain = host.leftovers()
    host.apply(OLD, mode=old) if old else host.xdpp("detach", "--dev", "eth0")
    host.apply(NEW, mode=new, confirm_within=600)
    assert 500 < host.net.status().confirm_within <= 601
    assert confirm(host) == ["eth0"]
    assert (host.blocked(), host.leftovers()) == ({1}, plain)
    assert (host.net.status().confirm_within, confirm(host)) == (None, [])


def test_the_commands_say_what_happens(host, mode):
    host.apply(OLD, mode=mode)
    said = host.xdpp("apply", host.build(NEW), "--dev", "eth0", "--confirm", "10m")
    assert "undone in 10m" in said.stderr
    assert "on trial" in host.xdpp("status", "--dev", "eth0").stdout
    assert host.xdpp("confirm").stdout == "eth0: confirmed\n"


def test_a_second_trial_still_falls_back_to_the_confirmed_policy(host, mode):
    host.apply(OLD, mode=mode)
    host.apply(NEW, confirm_within=600)
    host.apply(THIRD, confirm_within=600)
    assert host.blocked() == {2}
    host.xdpp("rollback")
    assert host.blocked() == {0}


def test_a_plain_apply_or_a_detach_ends_a_trial(host, mode):
    host.apply(OLD, mode="native")
    host.apply(NEW, mode=mode, confirm_within=600)
    host.apply(THIRD)
    assert (host.blocked(), host.net.status().confirm_within) == ({2}, None)
    assert "guards" not in host.leftovers()["pins"]
    host.apply(NEW, confirm_within=600)
    host.xdpp("detach", "--dev", "eth0")
    assert host.blocked() == set()
    assert (host.leftovers()["attached"], host.leftovers()["ipsets"]) == (0, 0)


def test_a_failed_apply_leaves_the_trial_running(host):
    host.apply(OLD)
    host.apply(NEW, confirm_within=600)
    with pytest.raises(xdpp.XdppError, match="could not go back from generic"):
        host.apply(THIRD, mode="generic", confirm_within=600)
    assert (host.blocked(), confirm(host)) == ({1}, ["eth0"])


def test_a_ban_by_the_policy_on_trial_ends_with_it_but_the_operators_stays(host, mode):
    trap = "rule trap: ban bans for 1h if dport == 23"
    host.apply(OLD + trap, mode=mode)
    host.apply(f"{OLD}{trap}\nrule other: count", confirm_within=600)
    host.net.inject(f"udp {CLIENTS4[1]}:9 > {HOST4}:23")
    wait_until(lambda: host.net.entries("bans"))
    host.net.set("add", "bans", CLIENTS4[2], CLIENTS6[2])
    host.xdpp("rollback", "--dev", "eth0")
    assert host.blocked() == {0, 2}


def test_notrack_rules_go_back_with_the_program(host, mode):
    def untracked():
        return "--notrack" in host.net.host.run("iptables-save", "-t", "raw").stdout

    host.apply(OLD, mode=mode)
    host.apply(NEW + "notrack if udp", confirm_within=600)
    assert untracked()
    host.xdpp("rollback")
    assert not untracked()


def test_rollback_returns_to_the_previous_confirmed_build_and_keeps_the_sets(host, mode):
    host.apply(OLD, mode=mode)
    refusal = host.xdpp("rollback", "--dev", "eth0", check=False)
    assert (refusal.returncode, "no other policy" in refusal.stderr) == (2, True)
    host.apply(NEW)
    host.apply(NEW)
    host.net.set("add", "bans", CLIENTS4[2], CLIENTS6[2])
    report = json.loads(host.xdpp("rollback", "--dev", "eth0", "--format", "json").stdout)
    assert (host.blocked(), report["mode"]) == ({0, 2}, mode)
    host.xdpp("rollback")
    assert host.blocked() == {1, 2}


def test_interfaces_applied_together_are_confirmed_and_rolled_back_together(host, mode):
    host.net.host.ip("link add eth1 type veth")
    host.apply(OLD, ["eth0", "eth1"], mode=mode)
    first = host.net.status().build
    host.apply(blocking(1), ["eth0", "eth1"], confirm_within=600)
    assert host.net.status().shared_with == ("eth1",)
    assert host.xdpp("confirm", "--dev", "eth1").stdout == "eth0, eth1: confirmed\n"
    host.xdpp("rollback", "--dev", "eth1")
    assert [host.net.status(name).build for name in ("eth0", "eth1")] == [first, first]


@pytest.mark.parametrize("duration", ["500ms", "2d"])
def test_the_time_to_confirm_has_bounds(host, duration):
    arguments = "apply", host.build(OLD), "--dev", "eth0", "--confirm", duration
    assert "from 1s to 1d" in host.xdpp(*arguments, check=False).stderr


def test_restore_never_makes_a_trial_permanent(host, mode):
    host.net.host.ip("link add eth1 type veth")
    host.apply(OLD, ["eth0", "eth1"], mode=mode)
    host.apply(NEW, ["eth0", "eth1"], confirm_within=600)
    assert ("on already" in host.xdpp("restore").stdout, host.blocked()) == (True, {1})
    host.net.host.ip("link delete eth1", "link add eth1 type veth")
    host.net.host.run("ip6tables", "-t", "raw", "-F")
    host.xdpp("restore")
    assert (host.blocked(), host.net.status("eth1").build) == ({0}, host.net.status().build)
    assert host.xdpp("confirm", check=False).returncode == 1


@pytest.mark.parametrize("old", ["native", "iptables"])
def test_a_confirm_that_the_deadline_overtakes_still_keeps_the_policy(host, old, monkeypatch):
    host.apply(OLD, mode=old)
    host.apply(NEW, mode="iptables", confirm_within=600)
    end_trial = modes.end_trial

    def late(*arguments, **options):
        names = host.net.host.run("ipset", "list", "-name").stdout.split()
        host.net.host.run("ipset", "flush", next(name for name in names if name.endswith("gate")))
        end_trial(*arguments, **options)

    monkeypatch.setattr(modes, "end_trial", late)
    assert (confirm(host), host.blocked()) == (["eth0"], {1})


def test_an_apply_during_a_trial_takes_its_state_from_the_confirmed_policy(host, mode):
    host.apply(OLD, mode=mode)
    host.net.set("add", "bans", CLIENTS4[2], CLIENTS6[2])
    trial = "dynamic set fresh\nrule trap: ban fresh for 1h if dport == 23"
    host.apply(trial, confirm_within=600)
    host.net.inject(f"udp {CLIENTS4[1]}:9 > {HOST4}:23")
    wait_until(lambda: host.net.packets("trap"))
    host.net.set("add", "fresh", "198.18.0.1")
    host.net.set("add", "bans", "198.18.0.2")
    host.apply(OLD + trial)
    assert (host.blocked(), list(host.net.entries("fresh"))) == ({0, 2}, ["198.18.0.1/32"])
    assert "198.18.0.2/32" in host.net.entries("bans")


def test_a_rollback_just_after_the_deadline_goes_no_further_back(host, mode):
    host.apply(OLD, mode=mode)
    host.apply(NEW)
    host.apply(THIRD, confirm_within=1)
    time.sleep(1.1)
    assert ("undone already" in host.xdpp("rollback", check=False).stderr, host.blocked()) == (
        True,
        {1},
    )
    host.xdpp("rollback")
    assert host.blocked() == {0}


def test_ending_a_trial_early_makes_the_ssh_check(host, mode, monkeypatch):
    host.apply(OLD, mode=mode)
    host.apply(NEW, confirm_within=600)
    monkeypatch.setenv("SSH_CONNECTION", f"{CLIENTS4[0]} 50000 {HOST4} 22")
    for flags in ([], ["--confirm", "1m"]):
        assert (host.xdpp("rollback", *flags, check=False).returncode, host.blocked()) == (2, {1})


def test_confirming_another_interface_says_which_is_on_trial(host):
    host.apply(OLD, confirm_within=60)
    assert "eth0 is still on trial" in host.xdpp("confirm", "--dev", "lo").stderr
