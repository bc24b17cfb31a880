"""`steer` and `redirect` on a veth pair, and the counts that come from tracepoints."""

import os
import socket
import sys
import threading
from collections import Counter
from contextlib import contextmanager

import pytest

import xdpp
from tests.support.files import policy_of
from tests.support.network import HOST4, Machine, Network, frame_of, wait_until
from xdpp.commands.engines import ReferenceEngine
from xdpp.runtime.linux.bpf.handles import Link, Program

pytestmark = pytest.mark.kernel

_EVERY_FRAME = 3
FIRST, SECOND = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
two_cpus = pytest.mark.skipif(FIRST == SECOND, reason="it takes two CPUs")
modes = pytest.mark.parametrize("mode", ["native", "generic"])
TAPPED = frame_of("udp 198.18.0.1:4000 > 203.0.113.1:9 length 100")


@contextmanager
def on_cpu(cpu):
    """A veth frame is received on the CPU that sends it."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {cpu})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def settled(net):
    """Each CPU's counts, once every steered packet is accounted for."""
    found = {}

    def adds_up():
        status = net.status()
        found.update({each.cpu: each for each in status.forwarding.cpus})
        steered = sum(rule.packets for rule in status.rules if rule.name.startswith("steer"))
        return steered == sum(each.enqueued + each.dropped for each in found.values()) and all(
            each.enqueued == each.processed for each in found.values()
        )

    wait_until(adds_up)
    return found


def add_tap(net, *, gro="on"):
    """Gives the host an eth1. Returns the machine at its far end, and a socket there."""
    far = Machine(net)
    far.sysctl("net.ipv6.conf.default.disable_ipv6", 1)
    net.host.sysctl("net.ipv6.conf.default.disable_ipv6", 1)
    net.host.ip(f"link add eth1 up type veth peer name eth0 netns {far.namespace.path}")
    far.ip("link set eth0 up")
    far.run("ethtool", "-K", "eth0", "gro", gro)
    return far, far.packet_socket("eth0", _EVERY_FRAME)


def devices(net):
    return [(each.name, each.sent, each.failed) for each in net.status().forwarding.devices]


def is_loaded(program_id):
    try:
        return bool(Program.by_id(program_id))
    except FileNotFoundError:
        return False


@two_cpus
def test_requests_are_served_on_one_cpu_while_the_other_drops_a_flood(net):
    net.apply(f"rule flood: drop if udp\nrule steer: steer cpus {{ {SECOND} }} if tcp")
    listener = net.host.socket(HOST4, socket.SOCK_STREAM, 80)
    listener.listen()
    stop, flood = threading.Event(), frame_of("udp 198.18.0.1:4000 > 203.0.113.1:53")

    def send():
        with on_cpu(FIRST):
            for _ in range(20_000):
                net.inject(*[flood] * 100)
                if stop.is_set():
                    return

    sender = threading.Thread(target=send)
    sender.start()
    net.callback(sender.join)
    net.callback(stop.set)
    wait_until(lambda: net.packets("flood"))
    with on_cpu(FIRST):
        client = net.client.socket("203.0.113.2", socket.SOCK_STREAM)
        client.connect((HOST4, 80))
        server, dropped = net.enter_context(listener.accept()[0]), net.packets("flood")
        for number in range(100):
            client.send(b"%d" % number)
            server.send(server.recv(9))
            assert client.recv(9) == b"%d" % number
            assert server.getsockopt(socket.SOL_SOCKET, socket.SO_INCOMING_CPU) == SECOND
    assert net.packets("flood") > dropped
    stop.set()
    queue = settled(net)[SECOND]
    assert (queue.enqueued > 100, queue.dropped) == (True, 0)


@two_cpus
def test_each_packet_reaches_the_cpu_that_the_reference_names(net):
    both = f"cpus {{ {FIRST}, {SECOND} }}"
    text = f"""rule steer-tcp: steer {both} by flow if tcp
        rule steer-udp: steer {both} by src if udp
        rule steer-icmp: steer cpus {{ {SECOND} }} if icmp
        rule steer-rest: steer {both} by turn if proto == gre"""
    net.apply(text)
    ends = (f"198.18.0.{n % 7}:{1000 + n} > 192.0.2.1:9" for n in range(60))
    frames = [frame_of(f"{protocol} {each}") for each in ends for protocol in ("tcp", "udp")]
    frames += [frame_of("icmp 198.18.0.1 > 192.0.2.1")] * 5
    reference = ReferenceEngine(policy_of(text))
    expected = Counter(reference.run(frame).target for frame in frames)
    with on_cpu(FIRST):
        net.inject(*frames, *["gre 198.18.0.1 > 192.0.2.1"] * 20)
    assert {f"cpu {cpu}": each.processed - 10 for cpu, each in settled(net).items()} == expected


@modes
def test_a_full_queue_drops_and_the_counts_still_add_up(net, mode):
    net.apply(f"rule steer: steer cpus {{ {FIRST} }} queue 4 if udp", mode=mode)
    frame = frame_of("udp 198.18.0.1:4000 > 192.0.2.1:9")
    with on_cpu(FIRST):
        # The queue's thread shares this CPU, and gets it only now and then.
        wait_until(lambda: net.inject(*[frame] * 500) or settled(net)[FIRST].dropped)
    queue = settled(net)[FIRST]
    assert (queue.queue, queue.enqueued + queue.dropped) == (4, net.packets("steer"))


@modes
def test_redirect_sends_the_frame_unchanged_and_counts_what_is_lost(net, mode):
    far, wire = add_tap(net)
    net.apply('rule tap: redirect "eth1" if udp', mode=mode)
    net.inject(*[TAPPED] * 5)
    assert [wire.recv(2000) for _ in range(5)] == [TAPPED] * 5
    assert devices(net) == [("eth1", 5, 0)]
    if mode == "native":
        far.run("ethtool", "-K", "eth0", "gro", "off")
    else:
        net.host.ip("link set eth1 down")
    net.inject(*[TAPPED] * 3)
    wait_until(lambda: devices(net) == [("eth1", 5, 3)])
    net.host.ip("link del eth1")
    net.inject(*[TAPPED] * 2)
    wait_until(lambda: devices(net) == [("eth1", 5, 5)])


def test_another_namespaces_losses_are_not_counted_here(net, tmp_path):
    other = net.enter_context(Network(tmp_path))
    for each in (net, other):
        far, _ = add_tap(each)
        each.apply('rule tap: redirect "eth1" if udp')
    far.run("ethtool", "-K", "eth0", "gro", "off")
    other.inject(TAPPED)
    wait_until(lambda: devices(other) == [("eth1", 0, 1)])
    assert devices(net) == [("eth1", 0, 0)]


def test_what_the_host_lacks_is_an_error_and_never_the_fallback(net):
    add_tap(net, gro="off")
    net.host.ip(
        "link add br0 up type bridge", "link add spare type veth", "tuntap add tun0 mode tun"
    )
    for action, words in (
        ("steer cpus { 0, 8191 }", "CPU 8191"),
        ('redirect "eth7"', "no interface `eth7`"),
        ('redirect "eth1"', "its peer has neither GRO nor an XDP program"),
        ('redirect "br0"', "the bridge driver"),
        ('redirect "spare"', "it is down"),
        ('redirect "tun0"', "no Ethernet header"),
    ):
        with pytest.raises(xdpp.XdppError, match=words):
            net.apply(f"rule a: {action} if udp", allow_approximate=True)
        assert net.status() is None
    assert net.apply('rule a: redirect "br0" if udp', mode="generic")[0].mode == "generic"


def test_status_top_and_metrics_show_the_counts_or_say_why_they_cannot(net, pins):
    def reports():
        commands = (["status"], ["top", "--once", "--interval", "10ms"], ["metrics"])
        return [" ".join(net.host.xdpp(*c, "--dev", "eth0").stdout.split()) for c in commands]

    add_tap(net)
    net.apply(f'rule tap: redirect "eth1" if udp\nrule steer: steer cpus {{ {FIRST} }} if icmp')
    net.inject(*[TAPPED] * 3, *["icmp 198.18.0.1 > 192.0.2.1"] * 7)
    settled(net)
    status, top, metrics = reports()
    assert f"{FIRST} 2,048 7 0 7" in status
    assert f"cpu {FIRST} 7 0 7" in top
    assert "eth1 3 0" in status
    assert "eth1 3 0" in top
    assert f'xdpp_cpu_processed_total{{cpu="{FIRST}",interface="eth0"}} 7.0' in metrics
    assert 'xdpp_device_sent_total{device="eth1",interface="eth0"} 3.0' in metrics

    tracers = [Link.open(pin).program_id for pin in pins.glob("programs/*/trace_*")]
    assert len(tracers) == 5
    # A container is often given no view of the kernel's types.
    hidden = 'mount -t tmpfs none /sys/kernel/btf && exec "$@"'
    command = sys.executable, "-m", "xdpp", "apply", net.folder / "live.xdpp", "--dev", "eth0"
    net.host.run("unshare", "--mount", "sh", "-c", hidden, "sh", *command)
    net.inject(TAPPED)
    wait_until(lambda: net.packets("tap") == 4)
    status, top, metrics = reports()
    assert "cannot trace, since the kernel's type information" in status
    assert "cannot trace, since the kernel's type information" in top
    assert 'xdpp_redirects_traced{interface="eth0"} 0.0' in metrics
    assert "xdpp_cpu_" not in metrics
    assert "xdpp_device_" not in metrics
    assert devices(net) == [("eth1", None, None)]
    wait_until(lambda: not any(map(is_loaded, tracers)))  # they went with the old program
