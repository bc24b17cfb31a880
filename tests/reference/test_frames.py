"""How a frame is read, by hand-built frames, in the reference and in the kernel."""

import struct
from random import Random

import pytest
from hypothesis import given, strategies as st

from tests.support.files import policy_of
from xdpp.commands.engines import ReferenceEngine, XdpEngine
from xdpp.commands.explain import read_packet
from xdpp.commands.verify.packets import random_packet
from xdpp.model.packet import option_lengths
from xdpp.model.printer import format_packet
from xdpp.reference.frames import decode, encode
from xdpp.testing.policy_text import policies

POLICY = """
rule offloaded: drop if length >= 65535
rule mss:       drop if tcp.mss == 536
rule payload:   drop if payload at 0 == "hi"
rule first:     drop if fragment and dport == 80
rule port:      drop if dport == 80
rule later:     drop if fragment and (udp or proto == 60)
rule ah:        drop if proto == ah
"""
UDP = struct.pack("!HHHH", 4000, 80, 8, 0)


def ether(ethertype, body, *tags):
    return (
        bytes(12)
        + b"".join(struct.pack("!HH", tag, 7) for tag in tags)
        + ethertype.to_bytes(2)
        + body
    )


def tcp(options=b"", words=None):
    return struct.pack("!HH8xBB6x", 4000, 80, (words or 5 + len(options) // 4) << 4, 2) + options


def ipv4(proto, body, *tags, first=0x45, length=None, fragment=0):
    length = 20 + len(body) if length is None else length
    return ether(
        0x0800, struct.pack("!BxH2xHBB10x", first, length, fragment, 64, proto) + body, *tags
    )


def ipv6(proto, body, *tags, version=6, length=None):
    length = len(body) if length is None else length
    return ether(0x86DD, struct.pack("!B3xHBB32x", version << 4, length, proto, 64) + body, *tags)


def extension(following, more_words=0):
    return bytes([following, more_words]) + bytes(6 + 8 * more_words)


def fragment(following, position):
    return struct.pack("!BBH4x", following, 0xFF, position)


FRAMES = {
    "arp": ("non-ip", ether(0x0806, bytes(28))),
    "tagged arp": ("non-ip", ether(0x0806, bytes(28), 0x8100)),
    "another kind of tag": ("non-ip", ipv4(17, UDP, 0x9100)),
    "runt": ("malformed", bytes(13)),
    "one tag": ("port", ipv4(17, UDP, 0x8100)),
    "two tags": ("port", ipv6(17, UDP, 0x88A8, 0x8100)),
    "three tags": ("malformed", ether(0x0806, bytes(28), 0x8100, 0x8100, 0x8100)),
    "cut tag": ("malformed", ether(0x8100, bytes(3))),
    "cut ipv4": ("malformed", ipv4(47, b"")[:-1]),
    "cut ipv6": ("malformed", ipv6(59, b"")[:-1]),
    "bare ipv6": ("default", ipv6(59, b"")),
    "version 6 as ipv4": ("malformed", ipv4(17, UDP, first=0x65)),
    "version 4 as ipv6": ("malformed", ipv6(17, UDP, version=4)),
    "short ipv4 header": ("malformed", ipv4(17, UDP, first=0x44)),
    "ipv4 options": ("port", ipv4(17, bytes(40) + UDP, first=0x4F)),
    "cut ipv4 options": ("malformed", ipv4(47, bytes(3), first=0x46)),
    "length inside the header": ("malformed", ipv4(47, bytes(30), length=19)),
    "padding is not payload": ("port", ipv4(17, UDP) + b"hi"),
    "padding is not header": ("malformed", ipv4(17, UDP + bytes(30), length=27)),
    "frame shorter than length": ("payload", ipv4(17, UDP + b"hi", length=1000)),
    "offloaded ipv4": ("offloaded", ipv4(6, tcp(), length=0)),
    "offloaded ipv6": ("offloaded", ipv6(6, tcp(), length=0)),
    "zero length udp": ("malformed", ipv4(17, UDP, length=0)),
    "zero length before an extension": ("malformed", ipv6(0, extension(6) + tcp(), length=0)),
    "don't fragment": ("port", ipv4(17, UDP, fragment=0x4000)),
    "first fragment": ("first", ipv4(17, UDP, fragment=0x2000)),
    "later fragment": ("later", ipv4(17, UDP, fragment=1)),
    "tiny later fragment": ("later", ipv4(17, b"x", fragment=9)),
    "tcp fragment at 8": ("malformed", ipv4(6, tcp(), fragment=1)),
    "tcp fragment at 16": ("default", ipv4(6, tcp(), fragment=2)),
    "ipv6 tcp fragment at 8": ("default", ipv6(44, fragment(6, 8) + tcp())),
    "tiny first fragment": ("malformed", ipv4(6, tcp()[:8], fragment=0x2000)),
    "atomic fragment": ("port", ipv6(44, fragment(17, 0) + UDP)),
    "first ipv6 fragment": ("first", ipv6(44, fragment(60, 1) + extension(17) + UDP)),
    "later ipv6 fragment": ("later", ipv6(44, fragment(60, 8) + extension(6) + tcp())),
    "eight extensions": ("port", ipv6(0, extension(43) + extension(60) * 6 + extension(17) + UDP)),
    "nine extensions": ("malformed", ipv6(0, extension(60) * 8 + extension(17) + UDP)),
    "cut extension": ("malformed", ipv6(60, extension(59, 1)[:-1])),
    "headers past one page": (
        "payload",
        ipv6(60, extension(60, 255) * 3 + extension(6) + tcp() + b"hi"),
    ),
    "ah is a protocol": ("ah", ipv6(51, extension(17) + UDP)),
    "cut tcp": ("malformed", ipv4(6, tcp()[:19])),
    "short tcp header": ("malformed", ipv6(6, tcp(words=4))),
    "cut tcp options": ("malformed", ipv4(6, tcp(bytes(4), words=7))),
    "payload after options": ("payload", ipv4(6, tcp(bytes(8)) + b"hi")),
    "mss last": ("mss", ipv4(6, tcp(b"\1" * 36 + b"\2\4\2\x18"))),
    "mss after the end": ("port", ipv4(6, tcp(b"\0\2\4\2\x18\0\0\0"))),
    "mss inside another": ("port", ipv4(6, tcp(b"\x09\x06\2\4\2\x18\1\1"))),
    "mss after a broken one": ("port", ipv4(6, tcp(b"\x09\0\1\1\2\4\2\x18"))),
    "cut udp": ("malformed", ipv6(17, UDP[:7])),
    "cut icmp": ("malformed", ipv4(1, bytes(7))),
    "cut icmp6": ("malformed", ipv6(58, bytes(7))),
    "icmp in the wrong family": ("default", ipv6(1, b"")),
}


@pytest.mark.parametrize(
    "engine", [ReferenceEngine, pytest.param(XdpEngine, marks=pytest.mark.kernel)]
)
def test_each_frame_goes_to_its_rule(engine):
    running = engine(policy_of(POLICY))
    got = {name: running.run(frame).rule for name, (_, frame) in FRAMES.items()}
    assert got == {name: rule for name, (rule, _) in FRAMES.items()}


@given(policies(), st.integers())
def test_a_packet_survives_encoding_and_printing(text, seed):
    policy, random = policy_of(text), Random(seed)
    for packet in (random_packet(policy, random) for _ in range(10)):
        assert decode(encode(packet)) == packet
        assert read_packet(format_packet(packet)) == packet


def test_a_packet_with_options_prints_as_one_that_reads_the_same():
    packet = decode(ipv4(6, tcp(bytes(8)) + b"hi"))
    assert format_packet(packet).endswith('syn window 0 options 8 payload "hi"')
    assert read_packet(format_packet(packet)) == packet


@pytest.mark.parametrize("ends", ["192.0.2.1:1 > 192.0.2.2:2", "[2001:db8::1]:1 > [2001:db8::2]:2"])
@pytest.mark.parametrize("form", ["udp {}", "tcp {}", "tcp {} mss 9 fragment first vlan 0"])
def test_a_frame_holds_every_amount_of_options(ends, form):
    plain = read_packet(form.format(ends) + ' payload "hi"')
    sizes = option_lengths(*plain.kind)
    for size in [*sizes[:25], *sizes[::97], *sizes[-12:]]:
        packet = read_packet(f"{format_packet(plain)} options {size}")
        assert (packet.length, packet.payload_length) == (plain.length + size, 2)
        assert decode(encode(packet)) == packet
