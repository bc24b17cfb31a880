"""`doctor` and `vlan`, on a veth. tests/drivers has NICs and VLAN devices."""

from dataclasses import replace

import pytest

from tests.support.doctoring import build_of, examined, levels, problems
from xdpp.commands.apply import checks
from xdpp.commands.apply.ssh import Connection
from xdpp.model.prefix import Family
from xdpp.runtime.datapaths.protocols import Request
from xdpp.runtime.doctor import findings
from xdpp.runtime.linux.interfaces import all_devices, find_interfaces

pytestmark = pytest.mark.kernel

TAGS = "rule seven: drop if vlan == 7"


def test_a_stripped_tag_is_flagged_until_the_fix_is_run(net):
    assert levels(net, "set vlan = { 7 }\nrule vlan: drop if dport in vlan") == {}
    finding = problems(net, TAGS)["vlan"]
    net.host.run(*finding.fix.split("`")[1].split())
    assert levels(net, TAGS) == {}


def test_a_bridge_never_sees_the_tag(net):
    net.host.ip("link add br0 type bridge", "link set eth0 master br0")
    assert "--dev eth0" in problems(net, TAGS, dev="br0")["vlan"].fix


@pytest.mark.parametrize(("via", "expected"), [("", []), ("via vxlan 7", ["warning"])])
def test_generic_mode_would_put_a_stripped_tag_on_a_wrapped_packet(net, monkeypatch, via, expected):
    def as_a_trunk():  # not every kernel has VLANs
        return {n: replace(e, filters_vlans=e.kind == "bridge") for n, e in all_devices().items()}

    net.host.ip("link add br0 type bridge", "link set eth0 master br0")
    monkeypatch.setattr(findings, "all_devices", as_a_trunk)
    found = examined(net, f"set b = {{ 198.18.2.11 }}\nrule b: balance b {via}", "generic")
    assert [each.level for each in found if each.check == "vlan-offload"] == expected


def test_the_ssh_check_takes_a_stripped_tag_as_missing(net, monkeypatch):
    ssh = Connection(Family.IPV4, 1, 4000, 2, 22)
    monkeypatch.setattr(checks, "own_connection", lambda: ssh)
    monkeypatch.setattr(checks, "crossings", lambda *_: [ssh._replace(vlan=7)])
    build = build_of("rule seven: pass if vlan == 7\ndefault drop")

    def warning():
        with net.host.namespace.entered():
            return checks.check_access(
                Request(build, find_interfaces("eth0"), "auto", False), force=True
            )

    assert "drop by default" in warning()
    net.host.run(*problems(net, TAGS)["vlan"].fix.split("`")[1].split())
    assert warning() is None
