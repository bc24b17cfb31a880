"""The bytes of wrapped packets and of ICMP errors, read here apart from the reference."""

import struct
from functools import cache
from random import Random

import pytest

from tests.runtime.forwarding.frames import too_big
from tests.support.files import policy_of
from tests.support.network import endpoint, frame_of
from xdpp.commands.engines import ReferenceEngine, XdpEngine
from xdpp.commands.verify.frames import random_frame
from xdpp.compiler.passes.optimize import optimize
from xdpp.compiler.pipeline import build_program
from xdpp.reference.frames import checksum, decode
from xdpp.reference.tunnels import with_checksum
from xdpp.runtime.datapaths.xdp.forwarding.status import read_forwarding
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.datapaths.xdp.sandbox import some_split

pytestmark = pytest.mark.kernel

POLICY = """
set four = { 203.0.113.11, 203.0.113.12 }
set six = { 2001:db8:1::11 }
rule a: balance four via ipip from 198.18.7.0/24 if ttl < 50
rule b: balance four via vxlan 0x123456 port 8472 if ttl < 100
rule c: balance six via ipip if ttl < 150
rule d: balance six via vxlan 0x123456 port 8472
"""
ENDS = {4: ("198.51.100.7", "192.0.2.80"), 6: ("2001:db8:a::7", "2001:db8:80::1")}
DROP, TX, REDIRECT = 1, 3, 4


@cache
def build():
    return build_program(optimize(policy_of(POLICY)))


def flow(family, port, details, protocol="tcp"):
    client, service = ENDS[family]
    return frame_of(f"{protocol} {endpoint(client, port)} > {endpoint(service, 443)} {details}")


def adds_up(data):
    return checksum(data) in (b"\0\0", b"\xff\xff")


def pseudo_header(ipv6):
    return ipv6[8:40] + struct.pack("!HH", ipv6[6], len(ipv6) - 40)


@pytest.mark.parametrize("family", [4, 6])
@pytest.mark.parametrize("ttl", [1, 64, 128, 200])
def test_the_outer_header_is_sound_varies_by_flow_and_has_dscp_and_ecn(family, ttl):
    engine, varying = XdpEngine(build()), set()
    for port in range(1000, 1060):
        details = f'ttl {ttl} dscp 46 vlan 5 payload "odd"' + " fragment first" * (port % 3 == 0)
        frame = bytearray(flow(family, port, details, ("tcp", "udp")[port % 2]))
        frame[19] |= port % 4 << 4 * (family == 6)
        inner = with_checksum(bytes(frame[18:]), len(frame) - 18)
        outer = engine.run(bytes(frame[:18]) + inner).wrapped[2:]
        if ttl < 100:
            service, proto, rest = outer[1], outer[9], outer[20:]
            assert (adds_up(outer[:20]), int.from_bytes(outer[2:4])) == (True, len(outer))
        else:
            service, proto, rest = int.from_bytes(outer[:2]) >> 4 & 255, outer[6], outer[40:]
            assert int.from_bytes(outer[4:6]) == len(rest)
            assert proto != 17 or adds_up(pseudo_header(outer) + rest)
        assert service == 46 << 2 | port % 4
        if ttl in (64, 200):
            assert (proto, *struct.unpack_from("!2xHH", rest)) == (17, 8472, len(rest))
            assert rest[8:22].hex() == "0800000012345600" + "020000123456"
            assert rest[28:] == frame[16:18] + inner
        else:
            assert (proto, rest) == (4 if family == 4 else 41, inner)
        varying.add({1: outer[12:16], 128: outer[2:4]}.get(ttl, rest[:2]))
    assert len(varying) > 30


def test_the_kernel_wraps_as_the_reference_does():
    policy, random, kernel = policy_of(POLICY), Random(1), XdpEngine(build())
    kernel.sandbox.split, reference = some_split, ReferenceEngine(policy)
    for frame in (random_frame(policy, random) for _ in range(1500)):
        assert kernel.run(frame) == reference.run(frame), frame[:200].hex()


@pytest.fixture
def live(farm):
    """Run on test frames, which seem to come from `lo`."""
    for each in ("203.0.113.11", "203.0.113.12", "2001:db8:1::11"):
        farm.balancer.run("ip", "neighbour", "add", each, "lladdr", "2:0:0:0:0:b", "dev", "eth0")
    with farm.balancer.namespace.entered():
        yield Instance.load(build())


@pytest.mark.parametrize("family", [4, 6])
def test_a_packet_that_does_not_fit_gets_the_right_error(live, family):
    for ttl, room, tag in ((1, 1480, ""), (64, 1450, "vlan 5"), (128, 1460, ""), (200, 1430, "")):
        assert (
            live.program.run(flow(family, 9, f"ttl {ttl} length {room} {tag}")).action == REDIRECT
        )
        frame, start = flow(family, 9, f"ttl {ttl} length {room + 1} {tag}"), 18 if tag else 14
        for split in (None, some_split(frame)):
            action, answer, _ = live.program.run(frame, split=split)
            assert (action, answer[:start]) == (TX, frame[6:12] + frame[:6] + frame[12:start])
            asked, error, ip = decode(frame), decode(answer), answer[start:]
            assert (error.src, error.dst, error.length) == (asked.dst, asked.src, len(ip))
            assert (error.icmp_type, error.icmp_code) == ((3, 4) if family == 4 else (2, 0))
            header, icmp = (ip[:20], ip[20:]) if family == 4 else (pseudo_header(ip), ip[40:])
            assert adds_up(header + icmp)
            assert family == 6 or adds_up(header)
            assert (int.from_bytes(icmp[4:8]), icmp[8:]) == (room, frame[start : start + 96])


def test_errors_are_limited_and_answer_no_error_and_every_loss_is_counted(live):
    unanswered = [
        too_big("198.18.0.9", flow(4, 9, "length 1500"), 1470),
        frame_of("udp 198.51.100.7 > 192.0.2.80 fragment later length 1500"),
        frame_of("udp 224.0.0.1:9 > 192.0.2.80:9 length 1500"),
        flow(4, 9, "length 1500")[:200],
    ]
    assert [live.program.run(frame).action for frame in unanswered] == [DROP] * 4
    large = flow(4, 9, "length 1500")
    actions = [live.program.run(large).action for _ in range(20_000)]
    assert 49 <= actions.count(TX) < 10_000
    pool = read_forwarding(live).pools[0]
    assert (pool.too_big, pool.too_big_errors) == (20_004, actions.count(TX))
