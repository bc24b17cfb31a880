"""Long lists of rules, and traffic that hits them or just misses. All of it is seeded."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from random import Random

import numpy as np
from numpy.typing import NDArray

from bench.traffic import DROP, PASS, SAMPLES, SERVER, Traffic, clustered_list, flow_traffic
from xdpp.model.names import TCP, UDP
from xdpp.model.prefix import Family, Prefix

FORGED = Prefix(Family.IPV4, 0xC6120000, 15)  # frames from here may go on a link

_FLOWS = 2**17
_ANY_PORT = (0, 65535)
_SRC, _DST, _PROTO, _SPORT, _DPORT = range(5)

Span = tuple[int, int]


@dataclass(frozen=True)
class Row:
    src: Prefix | None
    dst: Prefix | None
    proto: int
    sport: Span
    dport: Span
    drops: bool

    def __str__(self) -> str:
        tests = [f"{side} in {p}" for side, p in (("src", self.src), ("dst", self.dst)) if p]
        tests.append("tcp" if self.proto == TCP else "udp")
        for side, (first, last) in (("sport", self.sport), ("dport", self.dport)):
            tests += [f"{side} in {first}-{last}"] * ((first, last) != _ANY_PORT)
        return f"{'drop' if self.drops else 'pass'} if {' and '.join(tests)}"

    @property
    def box(self) -> list[Span]:
        """Of an IPv6 address, only the top half."""

        def span(prefix: Prefix | None) -> Span:
            if prefix is None:
                return 0, 2**32 - 1
            shift = 64 * (prefix.family is Family.IPV6)
            return prefix.range.first >> shift, prefix.range.last >> shift

        return [span(self.src), span(self.dst), (self.proto, self.proto), self.sport, self.dport]


def text_of(rows: list[Row]) -> str:
    return "".join(f"rule r{number}: {row}\n" for number, row in enumerate(rows))


def in_one_network(count: int) -> list[Row]:
    random = Random(count)
    hosts = (FORGED.address + random.getrandbits(17) for _ in range(count))
    lengths = random.choices([24, 26, 28, 29, 30, 32, 32, 32], k=count)
    return _three_fields(list(map(Prefix.around, [Family.IPV4] * count, hosts, lengths)))


def spread(family: Family) -> Callable[[int], list[Row]]:
    return lambda count: _three_fields(Random(1).sample(clustered_list(family, 40_000), count))


def overlapping(count: int) -> list[Row]:
    """Five fields, with nested prefixes, wildcards and wide ranges: a rule meets an eighth of the
    others. The narrowest come first, as in a real list, or most could never fire."""
    random = Random(count)

    def pool(network: int) -> list[Prefix | None]:
        hosts = [network + random.getrandbits(20) for _ in range(8)]
        nested = (Prefix.around(Family.IPV4, h, n) for h in hosts for n in (12, 14, 16, 20, 24))
        return [*nested, *[None] * len(hosts)]

    def ports() -> Span:
        return (first := random.randrange(1, 35_000)), first + random.randrange(30_000)

    sources, destinations = pool(10 << 24), pool(100 << 24)
    rows = [
        Row(
            random.choice(sources),
            random.choice(destinations),
            random.choice([TCP, UDP]),
            random.choice([_ANY_PORT, ports()]),
            ports(),
            drops=random.random() < 0.5,
        )
        for _ in range(count)
    ]
    return sorted(rows, key=lambda row: prod(last - first + 1 for first, last in row.box))


def flows_for(rows: list[Row]) -> NDArray[np.uint64]:
    """Each is drawn from a random rule. Half then miss it, by one in the source or the port."""
    random = np.random.default_rng(len(rows))
    boxes = np.array([row.box for row in rows], dtype=np.uint64)
    chosen_boxes = boxes[random.integers(len(rows), size=_FLOWS)]
    flows = random.integers(
        chosen_boxes[:, :, 0], chosen_boxes[:, :, 1], endpoint=True, dtype=np.uint64
    )
    slips = random.choice([-1, -1, _SRC, _DPORT], _FLOWS)
    for field, top in ((_SRC, boxes[:, _SRC].max()), (_DPORT, 65535)):
        chosen = (slips == field) & (chosen_boxes[:, field, 1] < top)
        flows[chosen, field] = chosen_boxes[chosen, field, 1] + np.uint64(1)
    if not any(row.dst for row in rows):
        flows[:, _DST] = SERVER
    return flows


def traffic_for(rows: list[Row], family: Family) -> Traffic:
    """The verdicts come from trying every rule on every flow, and owe nothing to xdpp."""
    flows = flows_for(rows)
    verdicts = np.full(len(flows), PASS, dtype=np.uint8)
    order = np.argsort(flows[:, _DPORT])
    ports = flows[order, _DPORT]
    for row in reversed(rows):
        near = order[ports.searchsorted(row.dport[0]) : ports.searchsorted(row.dport[1], "right")]
        lows, highs = np.array(row.box, dtype=np.uint64).T
        inside = ((flows[near] >= lows) & (flows[near] <= highs)).all(axis=1)
        verdicts[near[inside]] = DROP if row.drops else PASS
    drawn = np.random.default_rng(0).integers(len(flows), size=SAMPLES)
    return flow_traffic(family, flows[drawn], verdicts[drawn].tobytes())


def _three_fields(sources: list[Prefix]) -> list[Row]:
    random = Random(len(sources))
    return [
        Row(
            source,
            None,
            random.choice([TCP, UDP]),
            _ANY_PORT,
            (first := random.randrange(1, 64_000), first + random.choice([0, 9, 99, 999])),
            drops=True,
        )
        for source in sources
    ]
