"""Builds frames for generated traffic. Nothing here is ever sent."""

import struct
from dataclasses import dataclass
from random import Random

from xdpp.model.names import TCP, UDP

HOST, HOST6 = 0xCB007101, 0x20010DB8_0001 << 80 | 1  # 203.0.113.1 and 2001:db8:1::1
GAME_PORT, ZONE = 27015, "example.org"
_MACS = bytes.fromhex("020000000002 020000000001")
_MTU = 1500


@dataclass(frozen=True)
class Peer:
    address: int
    ttl: int

    @property
    def host(self) -> int:
        return HOST6 if self.address >> 32 else HOST


def address(rng: Random, ipv6: bool = False) -> int:
    """From the ranges for benchmarks and documentation."""
    return (
        0x20010DB8 << 96 | 1 << 95 | rng.getrandbits(95)
        if ipv6
        else 0xC6120000 | rng.getrandbits(17)
    )


def real_peer(rng: Random, first_ttl: int = 0, ipv6: bool = False) -> Peer:
    hops = round(rng.triangular(3, 26, 12))
    return Peer(address(rng, ipv6), (first_ttl or rng.choice((64, 64, 64, 128, 255))) - hops)


def ip(
    peer: Peer, proto: int, body: bytes, dst: int = 0, offset: int = 0, more: bool = False
) -> bytes:
    dst = dst or peer.host
    if peer.address >> 32:
        if offset or more:
            proto, body = 44, struct.pack("!BxHI", proto, offset | more, 1) + body
        header = struct.pack("!HIHBB", 0x86DD, 6 << 28, len(body), proto, peer.ttl)
        return _MACS + header + peer.address.to_bytes(16) + dst.to_bytes(16) + body
    position = more << 13 | offset // 8
    header = struct.pack("!HBxH2xHBB2x", 0x0800, 0x45, 20 + len(body), position, peer.ttl, proto)
    return _MACS + header + struct.pack("!II", peer.address, dst) + body


def udp(peer: Peer, sport: int, dport: int, payload: bytes, dst: int = 0) -> list[bytes]:
    """In fragments, if it is large."""
    body = struct.pack("!HHH2x", sport, dport, 8 + len(payload)) + payload
    room = _MTU - (52 if peer.address >> 32 else 20)
    return [
        ip(peer, UDP, body[at : at + room], dst, at, at + room < len(body))
        for at in range(0, len(body), room)
    ]


def tcp(
    peer: Peer,
    sport: int,
    dport: int,
    flags: int,
    window: int,
    options: bytes = b"",
    payload: bytes = b"",
    dst: int = 0,
) -> bytes:
    size = 20 + len(options)
    header = struct.pack("!HH8xBBH4x", sport, dport, size << 2, flags, window)
    return ip(peer, TCP, header + options + payload, dst)


def dns_query(rng: Random, name: str, kind: int = 1, edns: bool = False, flags: int = 0) -> bytes:
    labels = b"".join(bytes([len(each)]) + each.encode() for each in name.split("."))
    header = rng.randbytes(2) + struct.pack("!HH4xH", flags, 1, edns)
    extension = struct.pack("!xHH6x", 41, rng.choice((1232, 4096))) if edns else b""
    return header + labels + struct.pack("!xHH", kind, 1) + extension


def word(rng: Random, length: int) -> str:
    return "".join(rng.choices("abcdefghijklmnopqrstuvwxyz0123456789", k=length))


def ephemeral(rng: Random) -> int:
    return rng.randint(32768, 60999)


def any_port(rng: Random) -> int:
    return rng.randint(1024, 65535)
