"""Lists, and varied traffic to run against them. All of it is seeded."""

from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdpp.model.names import ACK, TCP, UDP
from xdpp.model.packet import Packet
from xdpp.model.prefix import Family, Prefix
from xdpp.model.ranges import Ranges
from xdpp.reference.frames import encode

SAMPLES = 2**20
DROP, PASS, REDIRECT = 1, 2, 4
SERVER = 0xCB007101  # 203.0.113.1

_IPV4_SAMPLE = np.dtype(
    [
        ("ttl", "u1"),
        ("proto", "u1"),
        ("sum", "u2"),
        ("src", ">u4"),
        ("dst", ">u4"),
        ("ports", ">u2", 2),
    ]
)
_IPV6_FLOW = np.dtype([("src", ">u8"), ("ports", ">u2", 2), ("proto", "<u4")])


@dataclass(frozen=True)
class Traffic:
    frame: bytes
    samples: bytes  # 16 for each packet; see programs.c
    verdicts: bytes
    leeway: float = 0  # the share of packets that a rate limit may let through
    has_ipv6_flows: bool = False
    has_payloads: bool = False


def clustered_list(family: Family, count: int) -> list[Prefix]:
    """Like a real list: a few crowded networks and many sparse ones, and mixed lengths."""
    random = Random(count)
    if family is Family.IPV4:
        networks = [
            random.randrange(1 << 8, 224 << 8) << 16 for _ in range(min(count // 6, 45_000))
        ]
        lengths, host_bits = [32] * 85 + [31, 30, 29, 28] * 3 + [26, 25, 24], 16
    else:
        registries = [0x2001, 0x2400, 0x2401, 0x2600, 0x2602, 0x2620, 0x2804, 0x2A02]
        networks = [
            (random.choice(registries) << 12 | random.getrandbits(12)) << 100
            for _ in range(count // 20)
        ]
        lengths, host_bits = [48] * 10 + [40, 44, 44, 56, 56, 64, 64, 64], 100
    found: set[Prefix] = set()
    while len(found) < count:
        network = networks[int(len(networks) * random.random() ** 2)]
        found.add(
            Prefix.around(family, network + random.getrandbits(host_bits), random.choice(lengths))
        )
    return sorted(found)


def hits(members: Ranges) -> list[int]:
    """Each range is as likely as any other, so the whole table is in use."""
    random, spans = Random(1), list(members.spans())
    return [random.randint(*span) for span in random.choices(spans, k=SAMPLES)]


def near_misses(members: Ranges) -> list[int]:
    """Within 16 addresses after a listed range, which takes a trie to its full depth."""
    random, bounds = Random(2), members.bounds.tolist()
    gaps = [
        (start, min(start + 16, end) - 1)
        for start, end in zip(bounds[1::2], bounds[2::2], strict=False)
    ]
    return [random.randint(*gap) for gap in random.choices(gaps, k=SAMPLES)]


def from_sources(family: Family, sources: list[int], verdicts: bytes, leeway: float = 0) -> Traffic:
    if family is Family.IPV4:
        return ipv4_traffic(np.array(sources), UDP, 4000, 53, verdicts, leeway)
    frame = encode(Packet(family, 0, 1, UDP, 48, sport=4000, dport=53))
    return Traffic(frame, b"".join(source.to_bytes(16) for source in sources), verdicts, leeway)


def ipv4_traffic(
    sources: NDArray[Any],
    protocols: Any,
    sports: Any,
    dports: Any,
    verdicts: bytes,
    leeway: float = 0,
    destinations: Any = SERVER,
) -> Traffic:
    samples = np.zeros(SAMPLES, _IPV4_SAMPLE)
    samples["ttl"], samples["proto"] = 64, protocols
    samples["src"], samples["dst"] = sources, destinations
    samples["ports"][:, 0], samples["ports"][:, 1] = sports, dports
    # Room for a TCP header, which serves as a UDP one too.
    frame = encode(Packet(Family.IPV4, 0, SERVER, TCP, 40, sport=0, dport=0, tcp_flags=ACK))
    return Traffic(frame, samples.tobytes(), verdicts, leeway)


def flow_traffic(family: Family, flows: NDArray[Any], verdicts: bytes) -> Traffic:
    """A flow is two addresses, a protocol and two ports. Of IPv6, only the source's /64."""
    sources, destinations, protocols, sports, dports = flows.T
    if family is Family.IPV4:
        return ipv4_traffic(sources, protocols, sports, dports, verdicts, destinations=destinations)
    samples = np.zeros(SAMPLES, _IPV6_FLOW)
    samples["src"], samples["proto"] = sources, protocols
    samples["ports"][:, 0], samples["ports"][:, 1] = sports, dports
    frame = encode(Packet(family, 1, 1, TCP, 60, sport=0, dport=0, tcp_flags=ACK))
    return Traffic(frame, samples.tobytes(), verdicts, has_ipv6_flows=True)


def payload_traffic(payloads: list[bytes], verdicts: bytes) -> Traffic:
    """1,024 of 256 bytes."""
    packet = Packet(Family.IPV4, 1, SERVER, UDP, 284, sport=4000, dport=5060, payload=payloads[0])
    samples = b"".join(payloads).ljust(16 * SAMPLES, b"\0")
    return Traffic(encode(packet), samples, verdicts.ljust(SAMPLES, b"\0"), has_payloads=True)


def always(verdict: int) -> bytes:
    return bytes([verdict]) * SAMPLES
