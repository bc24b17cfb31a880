"""Sets of IPv4 and IPv6 addresses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from xdpp.model.prefix import FAMILIES, AddressRange, Family, Prefix
from xdpp.model.ranges import EMPTY, Ranges


@dataclass(frozen=True)
class AddressSet:
    ipv4: Ranges = EMPTY
    ipv6: Ranges = EMPTY

    @staticmethod
    def of(items: Iterable[AddressRange]) -> AddressSet:
        spans: dict[Family, list[tuple[int, int]]] = {family: [] for family in FAMILIES}
        for item in items:
            spans[item.family].append((item.first, item.last))
        return AddressSet(*(Ranges.from_spans(each) if each else EMPTY for each in spans.values()))

    def __getitem__(self, family: Family) -> Ranges:
        return self.ipv4 if family is Family.IPV4 else self.ipv6

    def __bool__(self) -> bool:
        return bool(self.ipv4 or self.ipv6)

    def __or__(self, other: AddressSet) -> AddressSet:
        return AddressSet(self.ipv4 | other.ipv4, self.ipv6 | other.ipv6)

    def __sub__(self, other: AddressSet) -> AddressSet:
        return AddressSet(self.ipv4 - other.ipv4, self.ipv6 - other.ipv6)

    def prefixes(self) -> Iterator[Prefix]:
        for family in FAMILIES:
            yield from prefixes_of(family, self[family])


def prefixes_of(family: Family, addresses: Ranges) -> Iterator[Prefix]:
    """The fewest prefixes that make up the set, in order."""
    for first, last in addresses.spans():
        yield from AddressRange(family, first, last).prefixes()
