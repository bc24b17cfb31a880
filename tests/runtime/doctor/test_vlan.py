"""`doctor` and `vlan`, on a veth. tests/drivers has NICs and VLAN devices."""

import pytest

from tests.support.doctoring import levels, problems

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
