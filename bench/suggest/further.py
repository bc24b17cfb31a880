"""Other kinds of flood, which show whether the method is general."""

from collections.abc import Iterator
from random import Random

from bench.suggest import wire
from bench.suggest.attacks import BOTS, REFLECTORS, Attack, forged
from bench.suggest.ordinary import LINUX, PUSH, TIMESTAMPS
from bench.suggest.wire import HOST, Peer, any_port, dns_query, ip, tcp, udp
from xdpp.model.names import ACK, FIN, ICMP, RST, SYN, UDP

_GRE = 47


def _gre(rng: Random) -> list[bytes]:
    return [ip(forged(rng), _GRE, b"\0\0\x08\0" + rng.randbytes(540))]


def _pings(rng: Random) -> list[bytes]:
    return [ip(forged(rng), ICMP, b"\x08\0" + rng.randbytes(6 + 1000))]


def _unreachables(rng: Random) -> list[bytes]:
    return [ip(forged(rng), ICMP, b"\x03\x03" + rng.randbytes(34))]


def _land(rng: Random) -> list[bytes]:
    return [tcp(Peer(HOST, 60), 80, 80, SYN, rng.getrandbits(16))]


def _later_fragments(rng: Random) -> list[bytes]:
    return [ip(forged(rng), UDP, rng.randbytes(rng.randint(8, 1400)), 0, 8 * rng.randint(2, 4000))]


def _one_length(rng: Random) -> list[bytes]:
    return udp(forged(rng), any_port(rng), wire.GAME_PORT, rng.randbytes(512))


def _xmas(rng: Random) -> list[bytes]:
    return [tcp(forged(rng), any_port(rng), 80, FIN | 8 | 32, rng.getrandbits(16))]


def _random_flags(rng: Random) -> list[bytes]:
    return [tcp(forged(rng), any_port(rng), 443, rng.getrandbits(6), 4096)]


def _resets(rng: Random) -> list[bytes]:
    return [tcp(forged(rng), any_port(rng), any_port(rng), RST, 0)]


def _reflected_syn_acks(rng: Random) -> list[bytes]:
    window, mss = rng.choice((28960, 65160, 65535, 8192, 14480)), b"\x02\x04\x05\xb4"
    return [
        tcp(rng.choice(REFLECTORS), rng.choice((80, 443)), any_port(rng), SYN | ACK, window, mss)
    ]


def _carpet(rng: Random) -> list[bytes]:
    answer = b"HTTP/1.1 200 OK\r\nST: upnp:rootdevice\r\nUSN: " + rng.randbytes(
        rng.randint(220, 300)
    )
    return udp(rng.choice(REFLECTORS), 1900, any_port(rng), answer, HOST - 1 + rng.randrange(256))


def _random_udp(rng: Random) -> list[bytes]:
    return udp(forged(rng), any_port(rng), any_port(rng), rng.randbytes(rng.randint(1, 1400)))


def _large_junk(rng: Random) -> list[bytes]:
    peer = forged(rng, rng.randint(30, 255))
    return udp(peer, any_port(rng), wire.GAME_PORT, rng.randbytes(rng.randint(300, 1200)))


def _any_queries(rng: Random) -> list[bytes]:
    return udp(forged(rng), any_port(rng), 53, dns_query(rng, wire.ZONE, 255, True, 0x100))


def _subdomains_by_resolvers(rng: Random) -> list[bytes]:
    name = f"{wire.word(rng, rng.randint(6, 16))}.shop.{wire.ZONE}"
    name = "".join(rng.choice((each, each.upper())) for each in name)
    return udp(rng.choice(REFLECTORS), any_port(rng), 53, dns_query(rng, name, 1, True))


def _ipv6_syns(rng: Random) -> list[bytes]:
    return [tcp(forged(rng, ipv6=True), any_port(rng), 443, SYN, rng.getrandbits(16))]


def _requests(rng: Random) -> list[bytes]:
    request = f"GET /?{wire.word(rng, rng.randint(4, 12))} HTTP/1.1\r\nUser-Agent: stress/2\r\n\r\n"
    window = rng.choice(LINUX.windows)
    return [tcp(forged(rng), any_port(rng), 80, PUSH, window, TIMESTAMPS, request.encode())]


def _game_bots(rng: Random) -> Iterator[bytes]:
    payload = rng.randbytes(rng.randint(28, 188))
    yield from udp(rng.choice(BOTS[:12]), any_port(rng), wire.GAME_PORT, payload)


ATTACKS: dict[str, Attack] = {
    "GRE": _gre,
    "Large pings": _pings,
    "ICMP errors": _unreachables,
    "Land": _land,
    "Later fragments alone": _later_fragments,
    "One length, random payloads": _one_length,
    "Xmas packets": _xmas,
    "Random TCP flags": _random_flags,
    "Resets": _resets,
    "Reflected SYN-ACKs": _reflected_syn_acks,
    "SSDP across a /24": _carpet,
    "Random UDP to random ports": _random_udp,
    "Large junk with random TTLs": _large_junk,
    "ANY queries": _any_queries,
    "Subdomains through resolvers": _subdomains_by_resolvers,
    "IPv6 SYNs with random windows": _ipv6_syns,
    "HTTP requests with no handshake": _requests,
    "Bots that play the game": _game_bots,
}
