"""Says whether a few wide ranges of a set take in much of the internet.

Bogon lists cover most of IPv6, so only the space in use counts. Countries and full bogon lists
cover much of that, so only wide ranges count.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from xdpp.model.addresses import AddressSet
from xdpp.model.prefix import Family, parse_range
from xdpp.model.ranges import Ranges

_IN_USE = AddressSet.of(
    parse_range(text)[0]
    for text in (
        *("1.0.0.0-9.255.255.255", "11.0.0.0-126.255.255.255", "128.0.0.0-223.255.255.255"),
        *("2001::/16", "2400::/12", "2600::/12", "2800::/12", "2a00::/12", "2c00::/12"),
    )
)
_WIDE = {Family.IPV4: 8, Family.IPV6: 12}  # the length of a regional registry's block
_TOO_MUCH = 1 / 3  # so that either half of IPv4 is


class Breadth(NamedTuple):
    family: Family
    share: float
    example: int  # an address in the widest range

    def __str__(self) -> str:
        return f"{self.share:.0%} of the IPv{self.family} addresses in use"


def too_broad(addresses: AddressSet) -> Iterator[Breadth]:
    for family, length in _WIDE.items():
        ranges = addresses[family].bounds.reshape(-1, 2)
        wide = ranges[np.diff(ranges).ravel() >= 1 << family.bits - length]
        covered = Ranges(wide.ravel().tolist()) & _IN_USE[family]
        if (share := covered.size / _IN_USE[family].size) > _TOO_MUCH:
            first, last = max(covered.spans(), key=lambda span: span[1] - span[0])
            yield Breadth(family, share, (first + last) // 2)
