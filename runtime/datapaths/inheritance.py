"""What a running policy hands to its successor, in any mode."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from xdpp.runtime.datapaths.sets import Owned
from xdpp.runtime.state.expiries import latest, newer


class Counts(NamedTuple):
    """`struct counter` in counters.h."""

    packets: int = 0
    bytes: int = 0
    evictions: int = 0
    events_skipped: int = 0
    events_lost: int = 0


@dataclass(frozen=True)
class Inheritance:
    counts: dict[str, Counts] = field(default_factory=dict)  # by each rule's fingerprint
    sets: dict[str, Owned] = field(default_factory=dict)

    def entries_of(self, name: str) -> Owned:
        return self.sets.get(name, ({}, {}))

    def after(self, earlier: "Inheritance") -> "Inheritance":
        """The same counts, and only the entries that the packet path has added since."""
        late = {n: newer(own[0], earlier.entries_of(n)[0]) for n, own in self.sets.items()}
        return Inheritance(self.counts, {name: (added, {}) for name, added in late.items()})


def total(parts: Iterable[Iterable[int]]) -> Counts:
    return Counts(*map(sum, zip(*parts, strict=True)))


def merged(parts: Iterable[Inheritance]) -> Inheritance:
    whole = Inheritance()
    for part in parts:
        for fingerprint, counts in part.counts.items():
            whole.counts[fingerprint] = total((whole.counts.get(fingerprint, Counts()), counts))
        for name, (added, listed) in part.sets.items():
            before = whole.entries_of(name)
            whole.sets[name] = latest(before[0], added), latest(before[1], listed)
    return whole
