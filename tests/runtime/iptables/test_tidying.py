"""Old ipsets go, in whatever order the kernel lists them."""

import pytest

import xdpp
from xdpp.runtime.datapaths.iptables import firewall

pytestmark = pytest.mark.kernel


def test_a_slow_host_still_destroys_a_union_and_then_its_parts(net, policy_file, monkeypatch):
    monkeypatch.setenv("XDPP_IPTABLES", "legacy")  # which lets go of a set at once
    monkeypatch.setattr(firewall, "_RELEASE_SECONDS", 0)
    with net.host.namespace.entered():
        xdpp.apply(policy_file("default pass"), "eth0", mode="iptables", confirm_within=60)
        assert xdpp.detach("eth0") == ["eth0"]
    assert net.host.run("ipset", "list", "-name").stdout == ""
