"""Gathers millions of entries into an address set, in a few bytes each."""

from collections.abc import Iterator
from functools import partial
from itertools import starmap
from struct import Struct

import numpy as np

from xdpp.lists.findings import Batch
from xdpp.model.addresses import AddressSet
from xdpp.model.prefix import FAMILIES, AddressRange, Family
from xdpp.model.ranges import Ranges

# Big-endian strings sort far faster than Python's integers.
_PACKED = {Family.IPV4: ">u4", Family.IPV6: "S16"}


class Collector:
    def __init__(self) -> None:
        self._sides = {family: (bytearray(), bytearray()) for family in FAMILIES}

    def add(self, item: AddressRange) -> None:
        (firsts, lasts), size = self._sides[item.family], item.family.bits // 8
        firsts += item.first.to_bytes(size)
        lasts += item.last.to_bytes(size)

    def add_batch(self, batch: Batch) -> None:
        firsts, lasts = self._sides[batch.family]
        firsts += batch.firsts.astype(_PACKED[batch.family]).tobytes()
        lasts += batch.lasts.astype(_PACKED[batch.family]).tobytes()

    def ranges(self) -> Iterator[AddressRange]:
        for family, (firsts, lasts) in self._sides.items():
            yield from map(partial(AddressRange, family), *_numbers(family, firsts, lasts))

    def addresses(self) -> AddressSet:
        ipv4 = (np.frombuffer(side, ">u4").astype(np.uint32) for side in self._sides[Family.IPV4])
        # As in `Ranges.from_arrays`, the two sides may be sorted apart.
        ipv6 = (np.sort(np.frombuffer(side, "S16")).tobytes() for side in self._sides[Family.IPV6])
        spans = zip(*_numbers(Family.IPV6, *ipv6), strict=True)
        return AddressSet(Ranges.from_arrays(*ipv4), Ranges.from_sorted(spans))


def _numbers(family: Family, *sides: bytes | bytearray) -> list[Iterator[int]]:
    unpack = Struct(f"{family.bits // 8}s").iter_unpack
    return [starmap(int.from_bytes, unpack(side)) for side in sides]
