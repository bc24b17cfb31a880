"""An upgrade under a running policy keeps its counters, bans and rollback."""

import json

import pytest

from tests.support.network import CLIENTS4, CLIENTS6, HOST4, wait_until
from tests.support.operating import blocking
from tests.upgrade.releases import RELEASES, STATEFUL, Release
from xdpp.commands.sample import Session

pytestmark = pytest.mark.kernel

NEWER = blocking(0, STATEFUL) + "rule more: count"


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    return Release(request.param, tmp_path_factory.mktemp("release"))


def ban(net, number):
    before = net.packets("trap")
    net.inject(f"udp 198.18.0.{number}:9 > {HOST4}:23")
    wait_until(lambda: net.packets("trap") > before)


def owners(net):
    return {prefix: entry["added_by"] for prefix, entry in net.entries("bans").items()}


@pytest.mark.parametrize("mode", ["native", "generic", "iptables"])
def test_todays_commands_take_over(host, release, mode):
    net, bare = host.net, host.leftovers()
    release.run(net.host, "apply", release.builds[1], "--mode", mode)
    release.run(net.host, "set", "add", "bans", CLIENTS4[2])
    ban(net, 1)
    status = json.loads(host.xdpp("status", "--dev", "eth0", "--format", "json").stdout)
    assert (status["policy"], status["mode"]) == ("second", mode)
    net.set("add", "bans", CLIENTS6[2])
    held = {f"{CLIENTS4[2]}/32": "operator", f"{CLIENTS6[2]}/128": "operator"}
    held["198.18.0.1/32"] = "policy"
    assert (owners(net), host.blocked()) == (held, {1, 2})

    said = host.xdpp("apply", host.build(NEWER), "--dev", "eth0", "--allow-approximate")
    assert "no diff" not in said.stderr
    assert (owners(net), host.blocked(), net.packets("trap")) == (held, {0, 2}, 1)
    assert not net.passes("198.18.0.1")
    ban(net, 2)
    held["198.18.0.2/32"] = "policy"

    host.xdpp("rollback")
    assert (net.status().build, net.status().mode) == (status["build"], mode)
    assert (owners(net), host.blocked(), net.packets("trap")) == (held, {1, 2}, 2)
    net.set("del", "bans", "198.18.0.1")
    assert [net.passes(f"198.18.0.{n}") for n in (1, 2)] == [True, False]

    host.xdpp("detach", "--dev", "eth0")
    assert (host.blocked(), host.leftovers()) == (set(), bare)


def test_its_chains_can_be_sampled_and_its_program_needs_an_apply(host, release):
    net = host.net
    release.run(net.host, "apply", release.builds[0], "--mode", "native")
    refusal = host.xdpp("sample", "--dev", "eth0", check=False)
    assert (refusal.returncode, "xdpp apply POLICY --dev eth0" in refusal.stderr) == (2, True)
    top = json.loads(host.xdpp("top", "--dev", "eth0", "--once", "--format", "json").stdout)
    assert "cannot be sampled" in top["traffic_error"]
    assert "cannot be sampled" in host.xdpp("doctor", "--dev", "eth0", check=False).stdout
    host.xdpp("detach", "--dev", "eth0")
    release.run(net.host, "apply", release.builds[0], "--mode", "iptables")
    with net.host.namespace.entered(), Session(["eth0"]) as session:
        ban(net, 1)
        assert "trap" in {each.rule for each in session.read()}
    assert net.packets("trap") == 1


@pytest.mark.parametrize("mode", ["native", "iptables"])
def test_a_trial_that_the_release_began_can_be_confirmed(host, release, mode):
    release.run(host.net.host, "apply", release.builds[0], "--mode", mode)
    release.run(host.net.host, "apply", release.builds[1], "--mode", mode, "--confirm", "10m")
    assert host.net.status().confirm_within > 500
    assert (host.xdpp("confirm").stdout, host.blocked()) == ("eth0: confirmed\n", {1})
    host.xdpp("rollback")
    assert host.blocked() == {0}
