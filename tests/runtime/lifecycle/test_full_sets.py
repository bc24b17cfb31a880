"""Sets that a flood has filled, and changes that are made while it goes on."""

import json
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.runtime.xdp.test_dynamic_sets import udp_from
from tests.support.network import wait_until
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.iptables.install import Installation

pytestmark = [pytest.mark.kernel, pytest.mark.slow]

TRAP = "rule trap: ban bans for 1h if dport == 23\n"
OWN = "198.19.255.1"


def policy(size, rules=TRAP, name="bans"):
    return f"dynamic set {name} size {size}\nrule banned: drop if src in {name}\n{rules}"


def fill(net, numbers):
    before = net.packets("trap")
    net.inject(*(udp_from(number, 23) for number in numbers))
    wait_until(lambda: net.packets("trap") == before + len(numbers))


def owned_by(net, owner):
    return [prefix for prefix, each in net.entries("bans").items() if each["added_by"] == owner]


@contextmanager
def banning_flood(net):
    """Each packet has a new source. Gives the numbers of those sent."""
    stop, sent = threading.Event(), []

    def send():
        while len(sent) < 120_000 and not stop.wait(0.002):
            for number in range(len(sent), len(sent) + 10):
                net.inject(udp_from(number, 23))
                sent.append(number)

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield sent
    finally:
        stop.set()
        sender.join()


def test_the_operators_entry_takes_a_bans_place_and_keeps_it(host, mode):
    net = host.net
    host.apply(policy(200), mode=mode)
    fill(net, range(300))
    assert len(net.entries("bans")) == 200
    net.set("add", "bans", OWN, "198.19.254.0/24")
    assert (len(net.entries("bans")), net.passes(OWN)) == (200, False)
    fill(net, range(300, 600))
    assert (len(owned_by(net, "operator")), len(owned_by(net, "policy"))) == (2, 198)
    assert "198.18.2.87/32" in owned_by(net, "policy") or mode == "iptables"
    host.apply(policy(200, TRAP + "rule more: count"), mode=mode)
    assert len(net.entries("bans")) == 200


def test_status_and_metrics_show_what_a_full_set_lost(host):
    net = host.net
    host.apply(policy(2))
    fill(net, range(5))
    net.set("add", "bans", OWN, "198.19.255.2")
    fill(net, range(5, 9))
    assert [(each.evictions, each.refusals) for each in net.status().sets] == [(5, 4)]
    assert "refusals" in host.xdpp("status", "--dev", "eth0").stdout
    metrics = host.xdpp("metrics", "--dev", "eth0").stdout
    assert 'xdpp_set_refusals_total{interface="eth0",set="bans"} 4' in metrics


def test_bans_made_during_an_apply_stay_the_policys_and_none_is_lost(host, tmp_path):
    net = host.net
    sizes = (130_000, 140_000)
    changes = [(1, "native", None), (1, "native", 600), (0, "generic", None)]
    changes += [(0, "iptables", None), (1, "iptables", None), (1, "native", None)]
    for size in (*sizes, 10):
        host.build(policy(size))
    host.apply(policy(sizes[0]))
    with banning_flood(net) as sent:
        for which, mode, trial in changes:
            host.apply(policy(sizes[which]), mode=mode, confirm_within=trial)
            if trial:
                host.xdpp("confirm")
    assert (owned_by(net, "operator"), list(Path(tmp_path).rglob("set-*"))) == ([], [])
    # A veth discards a few frames while its mode changes.
    assert 0.97 * len(sent) < len(owned_by(net, "policy")) <= len(sent)
    host.apply(policy(10))
    assert len(net.entries("bans")) == 10


def test_a_ban_whose_rule_is_removed_stays_the_policys(host, mode):
    net = host.net
    host.apply(policy(50), mode=mode)
    fill(net, range(20))
    host.apply(policy(50, ""), mode=mode)
    assert (len(owned_by(net, "policy")), net.passes("198.18.0.7")) == (20, False)
    net.set("del", "bans", "198.18.0.7")
    assert net.passes("198.18.0.7")
    host.apply(policy(5, ""), mode=mode)
    assert len(owned_by(net, "policy")) == len(net.entries("bans")) == 5


@pytest.mark.parametrize("old", ["native", "iptables"])
def test_a_full_set_under_a_flood_moves_to_iptables_on_trial(host, old):
    net = host.net
    host.build(policy(100))
    host.apply(policy(150), mode=old)
    net.set("add", "bans", OWN)
    with banning_flood(net) as sent:
        wait_until(lambda: len(sent) > 300)
        host.apply(policy(100), mode="iptables", confirm_within=600)
    assert (net.status().mode, net.status().confirm_within > 500) == ("iptables", True)
    assert (len(net.entries("bans")), owned_by(net, "operator")) == (100, [f"{OWN}/32"])


@pytest.mark.parametrize("failing_call", [1, 2], ids=["before the switch", "after it"])
def test_an_apply_fails_whole_or_not_at_all(host, monkeypatch, failing_call):
    host.apply(policy(10))
    inherit, calls = Installation.inherit, iter(range(1, 3))

    def failing(*arguments):
        if next(calls) == failing_call:
            raise XdppError("ipset failed", "")
        inherit(*arguments)

    monkeypatch.setattr(Installation, "inherit", failing)
    if failing_call == 1:
        with pytest.raises(XdppError):
            host.apply(policy(20), mode="iptables", confirm_within=600)
        assert (host.net.status().mode, host.net.status().confirm_within) == ("native", None)
    else:
        (done,) = host.apply(policy(20), mode="iptables", confirm_within=600)
        assert any("may be lost: ipset failed" in each for each in done.differences)
        assert host.xdpp("confirm").stdout == "eth0: confirmed\n"


def test_rollback_brings_back_the_entries_of_a_renamed_set(host, mode):
    net = host.net
    host.apply(policy(10, ""), mode=mode)
    net.set("add", "bans", OWN)
    renamed = host.xdpp("apply", host.build(policy(10, "", "other")), "--dev", "eth0")
    assert "the set `bans` is gone, with its 1 entry" in renamed.stderr
    net.set("add", "other", "198.19.255.2")
    host.apply(policy(10, "", "other"))
    host.xdpp("rollback")
    assert (net.passes(OWN), net.passes("198.19.255.2")) == (False, True)
    host.xdpp("rollback")
    assert (net.passes(OWN), net.passes("198.19.255.2")) == (True, False)
    host.apply(policy(11, "", "other"))
    host.apply(policy(10, ""))
    assert net.entries("bans") == {}


def test_a_removed_set_starts_empty_in_any_other_build(host, mode):
    host.apply(policy(10, ""), mode=mode)
    host.net.set("add", "bans", OWN)
    host.apply(policy(10, "", "other"))
    host.apply(policy(11, ""))
    assert host.net.entries("bans") == {}


@pytest.mark.parametrize("form", ["text", "json", "sorted json"])
@pytest.mark.parametrize("command", ["add", "replace"])
def test_a_listing_keeps_its_expiries_when_it_is_read_back(host, form, command, tmp_path):
    net, path = host.net, tmp_path / "listing"
    host.apply(policy(10))
    net.set("add", "bans", OWN)
    net.set("add", "bans", "2001:db8:ffff:ffff:ffff:ffff::/96", "--for", "2h")
    fill(net, [1])
    text = net.set("list", "bans", "--format", form.split()[-1]).stdout
    path.write_text(json.dumps(json.loads(text), sort_keys=True) if "sorted" in form else text)

    def hours(*options):
        net.set("flush", "bans")
        added = net.set(command, "bans", "--from", path, "--format", "json", *options)
        assert 3 in json.loads(added.stdout).values()
        left = (each["expires_in"] for each in net.entries("bans").values())
        return [each and round(each / 3600) for each in left]

    assert (hours(), hours("--for", "5h")) == ([1, None, 2], [5, 5, 5])
