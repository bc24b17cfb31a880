"""How a flow picks a CPU or a backend. `flows.h` does the same sums.

Nothing here is seeded, so every host that runs a policy makes the same choice.
"""

import hashlib
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

from xdpp.model.prefix import Family

SLOTS = 65521  # a prime, so that any stride visits every slot
NO_BACKEND = 255
MOST_BACKENDS = NO_BACKEND  # of one family; a slot is one byte

_WORD = 2**64 - 1


class Flow(NamedTuple):
    """What is not known, or must not count, is zero."""

    family: Family
    src: int
    dst: int = 0
    sport: int = 0
    dport: int = 0

    def pick(self, count: int) -> int:
        """A number below `count`."""
        return self.hash() * count >> 32

    def hash(self) -> int:
        words = [self.src << 32 | self.dst]
        if self.family is Family.IPV6:
            words = [*divmod(self.src, 2**64), *divmod(self.dst, 2**64)]
        mixed = 0
        for word in (*words, self.sport << 16 | self.dport):
            mixed = (mixed ^ word) * 0x9E3779B97F4A7C15 & _WORD
            mixed ^= mixed >> 32
        return (mixed * 0xD6E8FEB86659FD93 & _WORD) >> 32


@lru_cache(maxsize=64)
def maglev_table(backends: tuple[str, ...]) -> bytes:
    """Each slot's backend, by its place in `backends`. They take turns to claim a free slot, each
    in an order that depends on its address alone, so a change of members moves few others."""
    table = bytearray([NO_BACKEND]) * SLOTS
    turns = cycle(enumerate(_free_slots(backend, table) for backend in backends))
    for _, (number, free) in zip(range(SLOTS), turns, strict=False):
        table[next(free)] = number
    return bytes(table)


def table_without(backends: tuple[str, ...], down: Collection[str]) -> bytes:
    """Only the slots of the backends that are down change hands."""
    up = tuple(backend for backend in backends if backend not in down)
    whole = maglev_table(backends)
    if up == backends:
        return whole
    numbers = bytes(map(backends.index, up))
    spare = maglev_table(up).translate(numbers.ljust(256, bytes([NO_BACKEND])))
    return bytes(own if own in numbers else other for own, other in zip(whole, spare, strict=True))


def _free_slots(backend: str, table: bytearray) -> Iterator[int]:
    digest = hashlib.sha256(backend.encode()).digest()
    slot, stride = int.from_bytes(digest[:8]) % SLOTS, int.from_bytes(digest[8:16]) % (SLOTS - 1)
    while True:
        if table[slot] == NO_BACKEND:
            yield slot
        slot = (slot + stride + 1) % SLOTS
