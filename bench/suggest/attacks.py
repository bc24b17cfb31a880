"""Generated floods. Another seed gives fresh packets, from the same reflectors and bots."""

from collections.abc import Callable, Iterable
from random import Random

from bench.suggest import wire
from bench.suggest.ordinary import LINUX, Frames, connection
from bench.suggest.wire import Peer, address, any_port, dns_query, real_peer, tcp, udp
from xdpp.model.names import ACK, SYN

Attack = Callable[[Random], Iterable[bytes]]  # a few packets at each call

_POOLS = Random("pools")
REFLECTORS = [real_peer(_POOLS) for _ in range(3000)]
BOTS = [real_peer(_POOLS, 64) for _ in range(40)]
_RECORDS = _POOLS.randbytes(4000)


def forged(rng: Random, ttl: int = 0, ipv6: bool = False) -> Peer:
    """With no `ttl`, the tool picks likely ones."""
    return Peer(address(rng, ipv6), ttl) if ttl else real_peer(rng, ipv6=ipv6)


def endless(attack: Attack, rng: Random) -> Frames:
    while True:
        yield from attack(rng)


def dns_reflection(rng: Random) -> list[bytes]:
    size = rng.choice((1100, 2900, 3400, 3900)) + rng.randrange(60)
    answer = dns_query(rng, "big.example.com", 255, flags=0x8180) + _RECORDS[:size]
    return udp(rng.choice(REFLECTORS), 53, any_port(rng), answer)


def ntp_reflection(rng: Random) -> list[bytes]:
    payload = b"\xd7" + rng.randbytes(1) + b"\x03\x2a\0\x06\0\x48" + rng.randbytes(432)
    return udp(rng.choice(REFLECTORS), 123, 443, payload)


def syn_flood(rng: Random) -> list[bytes]:
    return [tcp(forged(rng, 243), any_port(rng), 443, SYN, 512)]


def ack_flood(rng: Random) -> list[bytes]:
    return [tcp(forged(rng, 52), any_port(rng), 443, ACK, 29200)]


def repeated_payload(rng: Random) -> list[bytes]:
    return udp(forged(rng), any_port(rng), wire.GAME_PORT, _RECORDS[:96])


def random_subdomains(rng: Random) -> list[bytes]:
    query = dns_query(rng, f"{wire.word(rng, 12)}.{wire.ZONE}", flags=0x100)
    return udp(forged(rng), any_port(rng), 53, query)


def botnet(rng: Random) -> Frames:
    return connection(rng, rng.choice(BOTS), LINUX)


def two_at_once(rng: Random) -> list[bytes]:
    return (dns_reflection if rng.random() < 0.3 else syn_flood)(rng)


ATTACKS: dict[str, Attack] = {
    "DNS reflection, with fragments": dns_reflection,
    "NTP reflection at a QUIC port": ntp_reflection,
    "SYN flood": syn_flood,
    "ACK flood": ack_flood,
    "A repeated payload": repeated_payload,
    "Random subdomains": random_subdomains,
    "A botnet's real connections": botnet,
    "Reflection and SYNs at once": two_at_once,
}
