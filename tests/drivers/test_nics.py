"""What NICs do that veth does not: refuse, reset their link, and strip tags."""

import re

import pytest

import xdpp
from tests.drivers.machine import SERVICE4, Wire
from tests.drivers.support import (
    BALANCE,
    BLOCK,
    COOKIES,
    FORWARDING,
    LAST,
    SYN,
    padded,
    segment,
    syn_ack_in,
    tagged,
    untagged,
    vlan_on,
)

pytestmark = pytest.mark.kernel


def test_a_refusal_is_in_the_drivers_words(guest):
    guest.ip("link set eth2 mtu 9000")
    with pytest.raises(xdpp.XdppError, match="native XDP: vmxnet3: MTU 9000 too large for XDP"):
        guest.apply(BLOCK, "eth2")
    assert "xdp" not in guest.link("eth2")
    guest.ip("link add bond0 type bond mode broadcast", "link set eth0 master bond0")
    reasons = [each.reason for each in guest.apply(BLOCK, ["bond0", "eth3"], "auto")]
    assert reasons == [
        "the driver of bond0 refused native XDP: "
        "No native XDP support for the current bonding mode",
        "the driver of eth3 has no native XDP",
    ]


@pytest.mark.parametrize(("nic", "resets"), [("eth0", False), ("eth2", True)])
def test_a_warning_comes_before_each_reset_of_the_link_and_no_other_time(guest, nic, resets):
    def step(*words):
        before = guest.carrier_changes(nic)
        code, said = guest.call("command", *words, "--dev", nic)
        assert code == 0, said
        return f"take the link of {nic} down" in said, guest.carrier_changes(nic) > before

    guest.connect(nic, nic)
    apply = "apply", guest.build(BLOCK), "--no-diff", "--mode"
    assert ("link-reset" in guest.problems(BLOCK, nic, "auto")) == resets
    assert step(*apply, "generic") == (False, False)
    assert step(*apply, "native") == (resets, resets)
    assert step(*apply, "auto") == (False, False)
    assert step(*apply, "iptables") == (resets, resets)
    assert step(*apply, "native") == (resets, resets)
    assert step("detach") == (resets, resets)


def test_the_backends_stay_resolved_through_a_reset(guest):
    guest.connect("eth2", "eth2")
    guest.call("sysctl", FORWARDING)
    guest.apply(BALANCE, "eth2")
    assert guest.problems(BALANCE, "eth2") == {}
    wire, frame = Wire(guest, "eth2"), padded(f"udp 198.18.0.1:9 > {SERVICE4}:9 length 300")
    wire.send(frame)
    assert wire.receive(lambda each: len(each) == len(frame))[12:] == frame[12:]


def test_a_stripped_tag_is_flagged_and_the_fix_keeps_it(guest):
    def reply_is_tagged():
        wire.send(tagged(segment(4, SYN, 100)))
        reply = wire.receive(syn_ack_in)
        return reply != untagged(reply)

    guest.call("sysctl", {"ipv4/tcp_syncookies": 2})
    guest.call("listen", 80)
    guest.apply(COOKIES, "eth2")
    assert guest.problems(COOKIES, "eth2") == {}  # it is no trunk yet
    guest.ip("link set eth2 address 02:00:00:00:00:02 up", vlan_on("eth2"))
    guest.connect("vlan7", "eth2")
    wire = Wire(guest, "eth2")
    assert guest.problems(BLOCK, "eth2") == {}
    (finding,) = guest.problems(COOKIES, "eth2").values()
    assert (finding.check, reply_is_tagged()) == ("vlan-offload", False)
    guest.call("run", *re.findall("`(.*?)`", finding.fix)[0].split())
    assert (guest.problems(COOKIES, "eth2"), reply_is_tagged()) == ({}, True)


def test_vlan_holds_once_doctor_is_clean(guest):
    policy = "rule seven: drop if vlan == 7"
    guest.ip("link set eth2 address 02:00:00:00:00:02 up", vlan_on("eth2"))
    guest.connect("vlan7", "eth2")
    assert "--dev eth2" in guest.problems(policy, "vlan7", "generic")["vlan"].fix
    guest.apply(policy, "eth2")
    (finding,) = guest.problems(policy, "eth2").values()
    guest.call("run", *re.findall("`(.*?)`", finding.fix)[0].split())
    assert guest.problems(policy, "eth2") == {}

    guest.call("watch", "eth2")
    Wire(guest, "eth2").send(tagged(segment(4, SYN, 100)), LAST)
    guest.call("watched", LAST)
    assert guest.counts("eth2")["seven"] == 1


def test_a_trunk_is_flagged_only_for_a_policy_that_sends_frames(guest):
    guest.ip("link add br0 type bridge vlan_filtering 1", "link set eth2 master br0")
    steering = "rule r: steer cpus { 0 } if udp"
    assert list(guest.problems(steering, "eth2")) == ["vlan-offload"]
    assert guest.problems(BLOCK, "eth2") == guest.problems(steering, "eth2", "generic") == {}
