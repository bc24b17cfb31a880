"""Reads and fills the table of templates/include/exchanges.h."""

import os
import secrets
import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.results import ExchangeStatus
from xdpp.runtime.datapaths.xdp.instance import Instance

ARRIVAL, UDP_FLOW, ECHO, TCP_OPENING, TCP_OPEN = 0, 1, 2, 4, 8  # `enum stage`

_HEADER = struct.Struct("<QQ")  # the seed, and the count of evictions
_KNOWN_FLOW = struct.Struct("<4QIIQIHH")
_FLOWS_AT_ONCE = 60  # within a page
_ADDRESS_WORDS = {4: 1, 6: 4}
_STEP_BITS, _STEPS = 30, 2**28
_SECONDS = {1: 120, 2: 30, 4: 120, 5: 30, 8: 5 * 86400, 9: 5 * 86400, 10: 5 * 86400, 11: 30}


class Flow(NamedTuple):
    family: int
    stage: int
    addresses: int  # this side's, and then the peer's
    ports: int
    idle: int = 0  # nanoseconds
    expected: int = 0


class Table:
    def __init__(self, instance: Instance) -> None:
        layout = instance.manifest.program.exchanges
        assert layout
        self.layout, self._instance = layout, instance
        self._memory = memoryview(instance.maps["exchanges"].memory)

    def start(self, earlier: "Table | None") -> None:
        """Before any program uses it. It takes over the flows that arrived first."""
        size = self.layout.HEAD_BYTES
        if earlier:
            self._memory[:size] = earlier._memory[:size]
        else:
            _HEADER.pack_into(self._memory, 0, secrets.randbits(64), 0)

    def status(self) -> ExchangeStatus:
        states, now = Counter[int](), _now()
        for family, words in _ADDRESS_WORDS.items():
            states.update(self._slots(family).cast("I")[:: 2 + 2 * words].tolist())
        held = sum(count for state, count in states.items() if _is_live(state, now))
        return ExchangeStatus(held, self.layout.track, _HEADER.unpack_from(self._memory)[1])

    def flows(self) -> Iterator[Flow]:
        slots, now = self.layout.slots, _now()
        for number, (family, words) in enumerate(_ADDRESS_WORDS.items()):
            details = self._memory[self.layout.size - (2 - number) * 8 * slots :][: 8 * slots]
            rows = struct.iter_unpack(f"<II{words}Q", self._slots(family))
            for (state, ports, *halves), (expected, within) in zip(
                rows, struct.iter_unpack("<II", details), strict=True
            ):
                if state and _is_live(state, now):
                    addresses = sum(half << 64 * n for n, half in enumerate(reversed(halves)))
                    idle = max(now - ((state >> 4 << _STEP_BITS) + within), 0)
                    yield Flow(family, state & 15, addresses, ports, idle, expected)

    def add(self, flows: Iterable[Flow]) -> None:
        """Those that it lacks. A program does the writing, as the watchers may be at work."""
        records = map(_packed, flows)
        while batch := b"".join(islice(records, _FLOWS_AT_ONCE)):
            self._instance.programs["xdpp_seeder"].run(batch)

    def _slots(self, family: int) -> memoryview:
        start = self.layout.HEAD_BYTES + 16 * self.layout.slots * (family == 6)
        return self._memory[start:][: 8 * (1 + _ADDRESS_WORDS[family]) * self.layout.slots]


def _now() -> int:
    """times(2) counts the kernel's ticks from the same start as the program's CLOCK_TICKS."""
    return round(os.times().elapsed * SECOND)


def _is_live(state: int, now: int) -> bool:
    idle = ((now >> _STEP_BITS) + 1 - (state >> 4)) % _STEPS - 1
    return state & 15 in _SECONDS and idle < (_SECONDS[state & 15] * SECOND >> _STEP_BITS) + 2


def _packed(flow: Flow) -> bytes:
    words = _ADDRESS_WORDS[flow.family]
    halves = [flow.addresses >> 64 * n & 2**64 - 1 for n in reversed(range(words))]
    kind = min(flow.stage, TCP_OPENING) or UDP_FLOW
    rest = flow.ports, kind, flow.idle, flow.expected, flow.family, flow.stage
    return _KNOWN_FLOW.pack(*halves, *[0] * (4 - words), *rest)
