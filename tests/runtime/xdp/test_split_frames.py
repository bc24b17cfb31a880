"""A driver may end the first buffer anywhere, and nothing may depend on where."""

from random import Random

import pytest

from tests.runtime.xdp.test_cookies import ALWAYS, ANSWERED, BOTH_FAMILIES, dressed, listen, live_on
from tests.support.files import policy_of
from tests.support.network import HOST4, HOST6, endpoint, frame_of
from xdpp.commands.engines import ReferenceEngine, XdpEngine
from xdpp.compiler.backends.xdp.clang import compile_c
from xdpp.compiler.backends.xdp.emit import fixed_headers
from xdpp.runtime.linux.bpf.objects import load_programs

pytestmark = pytest.mark.kernel

REDIRECTED = 4
EVERY_FIELD = """
rule whole: count if src in { 198.18.0.1, 2001:db8::1 } and dst in { 203.0.113.1, 2001:db8:1::1 }
    and ttl == 9 and dscp == 5
rule syn:   drop if syn and sport == 4000 and dport == 80 and tcp.mss == 1400
rule query: pass if udp and payload at 1 == "bcdefghijklmnop"
rule ping:  pass if icmp.type == echo-request or icmp6.type == echo-request
rule piece: drop if fragment
"""


def packets(source, destination):
    flow = f"{endpoint(source, 4000)} > {endpoint(destination, 80)}"
    return [
        f"tcp {flow} syn mss 1400",
        f'udp {flow} payload "abcdefghijklmnop"',
        f"{'icmp6' if ':' in source else 'icmp'} {source} > {destination}",
        f"udp {source} > {destination} fragment later",
    ]


def test_verdicts_and_counters_hold_at_every_split_of_every_cut():
    policy = policy_of(EVERY_FIELD)
    engine, reference = XdpEngine(policy), ReferenceEngine(policy)
    texts = packets("198.18.0.1", HOST4) + packets("2001:db8::1", HOST6)
    frames = [frame_of(f"{text} ttl 9 dscp 5") for text in texts]
    frames = [dressed(frame, tags, has_options=tags == 1) for frame in frames for tags in range(4)]
    frames.append(frames[0][:12] + b"\x08\x06" + bytes(28))
    for frame in frames:
        for length in range(14, len(frame) + 1):
            for split in range(length + 1) if length == len(frame) else (0, length - 1):
                engine.sandbox.split = lambda _, split=split: split
                assert engine.run(frame[:length]) == reference.run(frame[:length]), (frame, split)
                assert engine.sandbox.split, "this kernel cannot split a frame"
    assert engine.counters() == reference.counters()
    assert engine.counters().keys() == set(policy.counter_names) - {"link"}


@BOTH_FAMILIES
@pytest.mark.parametrize("payload", [0, 4, 100, 5000])  # the reply is longer, as long, or shorter
def test_a_cookie_is_the_same_at_every_split(net, host, client, payload):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    listen(net, host)
    net.apply(ALWAYS)
    length = (40 if host == HOST4 else 60) + payload
    plain = frame_of(f"tcp {endpoint(client, 4000)} > {endpoint(host, 80)} syn length {length}")
    with live_on(net) as instance:
        for syn in (plain, dressed(plain, 2, has_options=True), plain + bytes(6)):
            for split in range(min(len(syn), 140)):
                # A cookie changes once a minute, so one of its neighbours has the same.
                runs = [instance.program.run(syn, split=each)[:2] for each in (None, split, None)]
                assert runs[1] in (runs[0], runs[2]), split
                assert runs[1][0] == ANSWERED


@pytest.mark.parametrize("action", ["balance pool", 'redirect "eth0"', "steer cpus { 0 }"])
def test_a_forwarded_frame_is_the_same_at_every_split(net, action):
    net.host.sysctl("net.ipv4.ip_forward", 1)
    for machine in (net.host, net.client):
        machine.ip("link set eth0 mtu 9000")
    net.host.ip("neighbour replace 203.0.113.2 lladdr 02:00:00:00:00:77 dev eth0")
    net.apply(f"set pool = {{ 203.0.113.2 }}\nrule on: {action} if udp")
    with live_on(net) as instance:
        for size in (0, 22, 23, 1400, 8000):
            frame = frame_of(f"udp 198.18.0.1:4000 > 198.19.0.1:53 length {28 + size}")
            frame = frame[:42] + Random(size).randbytes(size)
            macs = bytes.fromhex("020000000077") + frame[:6] if "pool" in action else frame[:12]
            for split in range(min(len(frame), 50)):
                run = instance.program.run(frame, split=split)
                assert run[:2] == (REDIRECTED, macs + frame[12:]), (size, split)


@pytest.mark.parametrize(("function", "least"), [("pull_link_header", 18), ("pull_front", 128)])
def test_a_frame_leaves_with_its_front_in_the_first_buffer(function, least):
    text = f"""#include "include/buffers.h"
        SEC("xdp.frags") int pull(struct xdp_md *ctx)
        {{ return {function}(ctx) ? first_buffer_end(ctx) - frame_start(ctx) : 0; }}"""
    object_file = compile_c("main.c", {"main.c": text.encode(), **fixed_headers()})
    program = load_programs(object_file, {}, {})[0]["pull"]
    for length in (34, 63, 64, 65, 127, 128, 129, 1514, 9014):
        frame = Random(length).randbytes(length)
        for split in range(min(length, 130)):
            first_buffer, after, _ = program.run(frame, split=split)
            assert first_buffer >= min(least, length)
            assert after == frame
