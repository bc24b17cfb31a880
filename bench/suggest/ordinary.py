"""What a host with a web site, a DNS zone and a game server receives on a calm day."""

import struct
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from random import Random
from typing import NamedTuple

from bench.suggest import wire
from bench.suggest.wire import Peer, dns_query, ephemeral, real_peer, tcp, udp
from xdpp.model.names import ACK, FIN, ICMP, RST, SYN

Frames = Iterator[bytes]
PUSH = ACK | 8
TIMESTAMPS = bytes.fromhex("0101080a") + bytes(8)
RESOLVERS = (Peer(0xC0000235, 61), Peer(0xC0000236, 60))  # 192.0.2.53 and its neighbour
MIX = {"web": 52, "quic": 8, "dns": 12, "answers": 4, "game": 22, "noise": 2}
_OPEN_AT_ONCE = 60


class System(NamedTuple):
    ttl: int
    window: int  # of a SYN
    options: str  # after the MSS
    later: bytes  # the options after the SYN
    windows: range


LINUX = System(64, 64240, "0402080a000000000000000001030307", TIMESTAMPS, range(501, 504))
SYSTEMS = (
    LINUX,
    System(64, 65535, "0402080a000000000000000001030309", TIMESTAMPS, range(128, 900)),  # Android
    System(64, 65535, "010303060101080a000000000000000004020000", TIMESTAMPS, range(2040, 2060)),
    System(128, 64240, "0103030801010402", b"", range(508, 518)),  # Windows
    System(128, 8192, "0103030201010402", b"", range(16300, 16430)),
    System(255, 4128, "", b"", range(3000, 4129)),  # a router
)
_SYSTEM_WEIGHTS = (20, 28, 22, 25, 4, 1)
_NAMES = ("www", "", "mail", "api", "cdn", "ns1", "ns2", "_dmarc", "play", "static.eu", "login")
_AGENTS = ("Mozilla/5.0 (X11; Linux x86_64)", "Mozilla/5.0 (Windows NT 10.0)", "curl/8.5.0")


def syn(peer: Peer, system: System, sport: int, dport: int, mss: int = 1460) -> bytes:
    options = struct.pack("!BBH", 2, 4, mss) + bytes.fromhex(system.options)
    return tcp(peer, sport, dport, SYN, system.window, options)


def connection(rng: Random, peer: Peer, system: System, path: str = "") -> Frames:
    sport, dport = ephemeral(rng), 80 if path else rng.choice((443, 443, 443, 443, 80))

    def segment(flags: int, payload: bytes = b"") -> bytes:
        return tcp(peer, sport, dport, flags, rng.choice(system.windows), system.later, payload)

    yield syn(peer, system, sport, dport, (1460, 1460, 1452, 1400, 1380)[peer.address % 5])
    yield segment(ACK)
    if dport == 443:
        hello = rng.randbytes(rng.randint(60, 120)) + f"www.{wire.ZONE}".encode()
        yield segment(PUSH, b"\x16\x03\x01\x02\x00\x01" + hello.ljust(511, b"\0"))
    for _ in range(min(int(rng.paretovariate(1.5)), 30)):
        if dport == 80:
            page = path or wire.word(rng, rng.randint(0, 20))
            request = f"GET /{page} HTTP/1.1\r\nHost: www.{wire.ZONE}"
            yield segment(PUSH, f"{request}\r\nUser-Agent: {rng.choice(_AGENTS)}\r\n\r\n".encode())
        else:
            size = rng.choice((rng.randint(30, 700), rng.randint(30, 700), 1380))
            yield segment(PUSH, b"\x17\x03\x03" + size.to_bytes(2) + rng.randbytes(size))
        yield from (segment(ACK) for _ in range(min(int(rng.paretovariate(1.2)), 150)))
    yield segment(FIN | ACK) if rng.random() < 0.85 else tcp(peer, sport, dport, RST, 0)


class Ordinary:
    """Each seed has clients of its own. Only the resolvers stay."""

    def __init__(self, rng: Random, path: str = "") -> None:
        self._rng, self._path = rng, path
        systems = rng.choices(SYSTEMS, _SYSTEM_WEIGHTS, k=4000)
        self._clients = [(real_peer(rng, e.ttl, rng.random() < 0.15), e) for e in systems]
        self._popularity = list(accumulate(1 / (rank + 20) for rank in range(4000)))
        self._askers = [real_peer(rng, ipv6=rng.random() < 0.2) for _ in range(4000)]
        self._players = [
            (real_peer(rng, rng.choice((128, 128, 64))), rng.choice((27005, ephemeral(rng))))
            for _ in range(60)
        ]

    def frames(self, mix: dict[str, int] = MIX) -> Frames:
        streams = [
            self._interleaved(
                getattr(self, f"_{name}"), _OPEN_AT_ONCE if name in ("web", "quic") else 1
            )
            for name in mix
        ]
        while True:
            yield from map(next, self._rng.choices(streams, list(mix.values()), k=1000))

    def _interleaved(self, start: Callable[[], Iterable[bytes]], at_once: int) -> Frames:
        going = [iter(start()) for _ in range(at_once)]
        while True:
            slot = self._rng.randrange(at_once)
            if frame := next(going[slot], None):
                yield frame
            else:
                going[slot] = iter(start())

    def _client(self) -> tuple[Peer, System]:
        return self._rng.choices(self._clients, cum_weights=self._popularity)[0]

    def _web(self) -> Frames:
        return connection(self._rng, *self._client(), self._path)

    def _quic(self) -> Frames:
        rng, (peer, _) = self._rng, self._client()
        sport, identity = ephemeral(rng), rng.randbytes(8)
        yield from udp(peer, sport, 443, b"\xc3\0\0\0\x01\x08" + identity + rng.randbytes(1186))
        for _ in range(min(int(4 * rng.paretovariate(1.3)), 200)):
            size = rng.choice((rng.randint(22, 40), rng.randint(22, 40), rng.randint(60, 1200)))
            yield from udp(
                peer, sport, 443, bytes([rng.randint(64, 127)]) + identity + rng.randbytes(size)
            )

    def _dns(self) -> list[bytes]:
        rng = self._rng
        peer = rng.choices(self._askers, cum_weights=self._popularity)[0]
        label = rng.choices(_NAMES, [1 / n for n in range(1, len(_NAMES) + 1)])[0]
        label = wire.word(rng, rng.randint(3, 14)) if rng.random() < 0.04 else label
        name = f"{label}.{wire.ZONE}".lstrip(".")
        if peer.address % 4 == 0:  # as resolvers do against forged answers
            name = "".join(rng.choice((each, each.upper())) for each in name)
        query = dns_query(
            rng, name, rng.choice((1, 1, 1, 28, 28, 65, 15, 16)), peer.address % 8 > 0
        )
        return udp(peer, wire.any_port(rng), 53, query)

    def _answers(self) -> list[bytes]:
        rng = self._rng
        size = rng.choices((rng.randint(16, 200), rng.randint(200, 1150), 1700), (90, 9, 1))[0]
        name = f"{wire.word(rng, rng.randint(3, 12))}.example.net"
        answer = dns_query(rng, name, flags=0x8180) + b"\xc0\x0c" + rng.randbytes(size)
        return udp(rng.choice(RESOLVERS), 53, ephemeral(rng), answer)

    def _game(self) -> list[bytes]:
        rng = self._rng
        if rng.random() < 0.03:
            query = b"\xff\xff\xff\xffTSource Engine Query\0"
            return udp(real_peer(rng), ephemeral(rng), wire.GAME_PORT, query)
        peer, sport = rng.choice(self._players)
        counters = struct.pack("<II", rng.randrange(60000), rng.randrange(60000))
        return udp(peer, sport, wire.GAME_PORT, counters + rng.randbytes(rng.randint(20, 180)))

    def _noise(self) -> list[bytes]:
        """Pings, scans, the time, a login, and the host's own downloads."""
        rng, peer = self._rng, real_peer(self._rng)
        ping = b"\x08\0" + rng.randbytes(6) + bytes(range(rng.choice((32, 56))))
        admin, mirror = Peer(0xC0000205, 58), Peer(0xC6336450, 52)
        choices = (
            [wire.ip(peer, ICMP, ping)],
            [tcp(peer, ephemeral(rng), rng.choice((22, 23, 445, 3389, 8080)), SYN, 1024)],
            udp(Peer(0xC633647B, 55), 123, ephemeral(rng), b"\x24\x02" + rng.randbytes(46)),
            [tcp(admin, 50022, 22, PUSH, 501, TIMESTAMPS, rng.randbytes(36))],
            [tcp(mirror, 443, 41000, ACK, 130, TIMESTAMPS, rng.randbytes(1448))],
        )
        return rng.choices(choices, (3, 2, 1, 2, 3))[0]
