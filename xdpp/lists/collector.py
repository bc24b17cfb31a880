"""Gathers millions of entries into an address set, in a few bytes each."""

from array import array

import numpy as np

from xdpp.lists.findings import Batch
from xdpp.model.addresses import AddressSet
from xdpp.model.prefix import AddressRange, Family
from xdpp.model.ranges import EMPTY, Integers, Ranges

_STEP = 1 << 16


class Collector:
    def __init__(self) -> None:
        self._ipv4 = array("I"), array("I")
        self._ipv6 = bytearray(), bytearray()

    def __len__(self) -> int:
        return len(self._ipv4[0]) + len(self._ipv6[0]) // 16

    def add(self, item: AddressRange) -> None:
        if item.family is Family.IPV4:
            self._ipv4[0].append(item.first)
            self._ipv4[1].append(item.last)
        else:
            self._ipv6[0].extend(item.first.to_bytes(16))
            self._ipv6[1].extend(item.last.to_bytes(16))

    def add_batch(self, batch: Batch) -> None:
        for side, bounds in enumerate((batch.firsts, batch.lasts)):
            if batch.family is Family.IPV4:
                self._ipv4[side].frombytes(bounds.astype(np.uint32).tobytes())
            else:
                self._ipv6[side].extend(bounds.tobytes())

    def addresses(self) -> AddressSet:
        ipv4 = (np.frombuffer(side, np.uint32) for side in self._ipv4)
        ipv6 = (np.frombuffer(side, "S16") for side in self._ipv6)
        return AddressSet(Ranges.from_arrays(*ipv4), _merge_wide(*ipv6))


def _merge_wide(firsts: Integers, lasts: Integers) -> Ranges:
    """`Ranges.from_arrays` for big-endian strings, which sort far faster than Python's integers."""
    if len(firsts) == 0:
        return EMPTY
    firsts.sort()
    lasts.sort()
    bounds: list[int] = []
    for start in range(0, len(firsts), _STEP):
        pieces = (side[start : start + _STEP].view("V16").tolist() for side in (firsts, lasts))
        for first, last in zip(*(map(int.from_bytes, piece) for piece in pieces), strict=True):
            if bounds and first <= bounds[-1]:
                bounds[-1] = last + 1
            else:
                bounds += (first, last + 1)
    return Ranges(np.array(bounds, object))
