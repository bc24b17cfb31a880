"""Gathers millions of entries into an address set, in a few bytes each."""

from collections.abc import Iterator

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
        for side, bounds in zip(
            self._sides[batch.family], (batch.firsts, batch.lasts), strict=True
        ):
            side += bounds.astype(_PACKED[batch.family]).tobytes()

    def ranges(self) -> Iterator[AddressRange]:
        for family, sides in self._sides.items():
            pairs = zip(*(_numbers(side, family) for side in sides), strict=True)
            yield from (AddressRange(family, first, last) for first, last in pairs)

    def addresses(self) -> AddressSet:
        ipv4 = (np.frombuffer(side, ">u4").astype(np.uint32) for side in self._sides[Family.IPV4])
        # The two sides may be sorted apart, since that leaves the union as it is.
        wide = (np.sort(np.frombuffer(side, "S16")).tobytes() for side in self._sides[Family.IPV6])
        firsts, lasts = (_numbers(side, Family.IPV6) for side in wide)
        return AddressSet(
            Ranges.from_arrays(*ipv4), Ranges.from_spans(zip(firsts, lasts, strict=True))
        )


def _numbers(side: bytes | bytearray, family: Family) -> Iterator[int]:
    return map(int.from_bytes, np.frombuffer(side, f"V{family.bits // 8}").tolist())
