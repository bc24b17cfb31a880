"""Devices on top of others, and drivers' refusals. tests/drivers has those that need a guest."""

import re
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import xdpp
from tests.support.doctoring import PLAIN, build_of, examined, install, levels, problems
from tests.support.files import policy_of
from tests.support.network import CLIENTS4, HOST4, HOST_MAC, wait_until
from xdpp.model.merging import affected_rules
from xdpp.runtime.datapaths.iptables.devices import devices_of
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.datapaths.xdp.refusals import refusal
from xdpp.runtime.linux.interfaces import find_interface

pytestmark = pytest.mark.kernel

LONG = "rule long: drop if length > 1500"
BLOCK = f"rule block: drop if src in {CLIENTS4[0]}"


@pytest.fixture
def bridged(net):
    """The host's address is on br0, whose port eth0 merges what the client sends."""
    net.host.ip(
        "address flush dev eth0",
        f"link add br0 address {HOST_MAC} up type bridge",
        "link set eth0 master br0",
        f"address add {HOST4}/24 dev br0",
    )
    net.host.run("ethtool", "-K", "eth0", "gro", "on")
    net.client.run("ethtool", "-K", "eth0", "tx", "on")
    return net


def upload(net):
    data = bytes(500_000)
    with net.host.socket(HOST4, socket.SOCK_STREAM) as server, ThreadPoolExecutor() as pool:
        server.listen()
        client = net.client.socket("203.0.113.2", socket.SOCK_STREAM)
        client.connect(server.getsockname())
        pool.submit(client.sendall, data)
        with server.accept()[0] as connection:
            connection.settimeout(10)
            assert connection.makefile("rb").read(len(data)) == data


@pytest.mark.parametrize(
    ("rule", "is_affected"),
    [
        ("drop over 100/s per src", True),
        ("drop if udp over 1mbit/s", True),
        ("pass if tcp and not syn under 9/s", True),
        ("drop if length > 1500", True),
        ("drop if not length > 100 and established", True),
        ('drop if payload at 0 == "GET"', True),
        ("drop if tcp.flags has psh", True),
        ('redirect "eth1" if tcp', True),
        ("drop if src in 198.18.0.0/15 or ttl < 5 or dport == 23", False),
        ("drop if tcp and not syn and not established", False),
        ("drop if syn over 100/s per src", False),
        ("drop if (icmp or fragment or tcp.mss < 500) and length > 1000 over 9/s", False),
        ("drop if tcp.flags has fin|psh|urg or tcp.flags == none", False),
        ("drop if length < 29", False),
        ("drop if tcp over 20 ports in 10s per src", False),
        ("count if length > 1500", False),
        ("syncookie if tcp", False),
        ("steer cpus { 0 }", False),
        ("pass if tcp or udp\nrule rest: drop over 9/s", False),
    ],
)
def test_which_rules_merging_can_change(rule, is_affected):
    assert affected_rules(policy_of(f"rule r: {rule}")) == ["r"] * is_affected


def test_a_bridge_sees_merged_packets_and_the_port_that_is_named_does_not(bridged):
    net = bridged
    (done,) = net.apply(LONG.replace("drop", "count"), "br0")
    upload(net)
    assert (done.mode, done.differences, net.packets("long", "br0") > 0) == ("generic", (), True)
    for mode in ("auto", "generic"):
        assert levels(net, LONG, mode, "br0") == {"merging": "error"}
        with pytest.raises(xdpp.XdppError, match=r"on eth0; .* rule long") as refused:
            net.apply(LONG, "br0", mode=mode)
    assert "with `--dev eth0`, after `xdpp detach --dev br0`" in refused.value.hint
    net.host.xdpp("detach", "--dev", "br0")
    net.apply(LONG, "eth0")
    upload(net)
    assert net.packets("long") == 0


def test_the_commands_in_the_hint_stop_the_merging(net):
    net.host.ip("link add br0 type bridge", "link add port master br0 type veth peer far")
    net.host.run("ethtool", "-K", "port", "gro", "on")
    commands = re.findall("`(ethtool.*?)`", problems(net, LONG, "generic", "br0")["merging"].fix)
    assert [command.split()[2] for command in commands] == ["port", "far"]
    for command in commands:
        assert install(net, LONG, "generic", "br0")
        assert levels(net, LONG, "generic", "br0")
        net.host.run(*command.split())
    assert levels(net, LONG, "generic", "br0") == {}


@pytest.mark.parametrize(
    ("setup", "words"),
    [
        (["link add top link eth0 type macvlan"], "veth peer of eth0"),
        (["link add top type vxlan id 7 dstport 4789"], "veth peer of eth0"),
        (["link add top type bridge", "tuntap add tap0 mode tap vnet_hdr"], "behind tap0"),
    ],
    ids=["macvlan", "vxlan", "tap"],
)
def test_other_devices_that_get_merged_packets(net, setup, words):
    net.host.ip(*setup, *["link set tap0 master top"] * ("tap0" in words))
    if "tap0" in words:
        net.host.run("ethtool", "-K", "tap0", "gro", "off")
    assert words in problems(net, LONG, "generic", "top")["merging"].message
    assert problems(net, PLAIN, "generic", "top") == {}


def test_a_parent_or_a_peer_in_another_namespace(net):
    net.client.ip(f"link add top link eth0 netns {net.host.namespace.path} type macvlan")
    assert "in its namespace" in problems(net, LONG, "generic", "top")["merging"].fix
    assert [each.check for each in examined(net, LONG, "generic") if not each.checked] == [
        "merging"
    ]
    assert problems(net, LONG, "native") == {}


def test_a_policy_that_was_on_before_comes_back_with_a_warning(net, pins, policy_file):
    def lose_pins():
        shutil.rmtree(pins)
        wait_until(lambda: "xdp" not in net.host.run("ip", "link", "show", "br0").stdout)

    net.host.ip("link add br0 type bridge")
    net.apply(f"{LONG}\n{PLAIN}", "br0")
    net.apply(LONG, "br0")
    net.host.ip("link set eth0 master br0")
    doctor = net.host.xdpp("doctor", "--dev", "br0", check=False)
    assert re.search("error +merging .* rule long", doctor.stdout)
    assert "`--dev eth0`" in net.host.xdpp("rollback").stderr

    lose_pins()
    assert "`--dev eth0`" in net.host.xdpp("restore").stderr
    assert net.status("br0").mode == "generic"
    lose_pins()
    run = sys.executable, "-m", "xdpp", "run", policy_file(LONG), "--dev", "br0"
    net.host.start(*run, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_until(lambda: net.status("br0"), 60)


def test_merging_can_be_accepted(bridged, policy_file):
    said = bridged.host.xdpp("apply", policy_file(LONG), "--dev", "br0", "--allow-approximate")
    assert said.stderr.count("sees many segments as one packet") == 1


def test_the_fallback_is_warned_of_the_port_that_merges(bridged):
    bridged.host.run("ethtool", "-K", "br0", "gro", "off")
    (finding,) = problems(bridged, LONG, "iptables", "br0").values()
    assert (finding.level, "GRO merges packets on eth0" in finding.message) == ("warning", True)
    assert problems(bridged, PLAIN, "iptables", "br0") == {}
    (done,) = bridged.apply(PLAIN, "br0", mode="iptables")
    assert done.differences == (f"{finding.message}; {finding.fix}",)


def test_the_fallback_needs_the_bridge_that_a_device_on_top_is_in(net):
    net.host.ip("link add top link eth0 up type macvlan mode passthru")
    net.apply(BLOCK, mode="iptables")
    net.host.ip(f"link add br0 address {HOST_MAC} up type bridge", "link set top master br0")
    assert levels(net, BLOCK, "iptables") == {"stacked": "error"}
    assert (levels(net, BLOCK, "native"), install(net, BLOCK, "iptables")) == ({}, None)
    assert net.passes(CLIENTS4[0])

    for family in ("iptables", "ip6tables"):  # as a reboot would
        net.host.run(family, "-t", "raw", "-F", "PREROUTING")
    assert "`--dev eth0 --dev br0`" in net.host.xdpp("restore").stderr
    net.apply(BLOCK, ["eth0", "br0"], mode="iptables")
    assert not net.passes(CLIENTS4[0])
    assert levels(net, BLOCK, "iptables") == {}
    with net.host.namespace.entered():
        assert devices_of(find_interface("eth0"), filters=False) == ["eth0", "br0"]


def test_a_refusal_is_in_the_drivers_words(net):
    net.host.ip("link add eth1 numrxqueues 1 type veth peer far numtxqueues 4")
    net.host.run("ethtool", "-L", "far", "tx", "4")
    with pytest.raises(xdpp.XdppError, match="native XDP: veth: XDP expects number of rx queues"):
        net.apply(PLAIN, "eth1", mode="native")
    assert "not less than peer tx queues" in net.apply(PLAIN, "eth1")[0].reason


def test_asking_for_the_reason_leaves_nothing_attached(net):
    with net.host.namespace.entered():
        instance, failure = Instance.load(build_of(PLAIN)), OSError(12, "No memory")
        said = refusal(instance.program, find_interface("eth0"), "native", failure)
    assert "refused native XDP: No memory" in said.message
    assert "xdp" not in net.host.run("ip", "link", "show", "eth0").stdout
