"""Adds the samples' weights up into rates."""

import heapq
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from xdpp.commands.sample.traits import BREAKDOWNS, VERDICT, Breakdown, Key, traits_of
from xdpp.runtime.datapaths.results import Sample

_MOST_KEYS = 2**17  # more than there are ports; forged sources would have no end


@dataclass(slots=True)
class Amount:
    """In a tally, all of it; in a summary, that of one second. `samples` is a count in both."""

    samples: int = 0
    packets: float = 0
    bits: float = 0
    dropped: float = 0  # packets

    def add(self, other: "Amount", scale: float = 1) -> None:
        self.samples += other.samples
        self.packets += other.packets * scale
        self.bits += other.bits * scale
        self.dropped += other.dropped * scale

    @property
    def dropped_share(self) -> float:
        return self.dropped / self.packets if self.packets else 0

    def to_json(self) -> dict[str, float]:
        return {
            "samples": self.samples,
            "packets_per_second": self.packets,
            "bits_per_second": self.bits,
            "dropped_share": self.dropped_share,
        }


@dataclass(frozen=True)
class Summary:
    seconds: dict[str, float]  # for which each interface was sampled
    total: Amount
    rows: dict[Breakdown, list[tuple[Key, Amount]]]  # the busiest first

    def to_json(self) -> dict[str, Any]:
        head = {"interfaces": list(self.seconds), "seconds": min(self.seconds.values())}
        tables = {
            kind.name: [dict(zip(kind.fields, k, strict=True)) | each.to_json() for k, each in rows]
            for kind, rows in self.rows.items()
        }
        return head | self.total.to_json() | tables


class Tally:
    def __init__(self) -> None:
        # By interface too, since each may have been sampled for a time of its own.
        self._amounts = {kind: defaultdict[tuple[str, Key], Amount](Amount) for kind in BREAKDOWNS}

    def add(self, sample: Sample) -> None:
        (size, keys), weight = traits_of(sample), sample.weight
        amount = Amount(1, weight, 8 * size * weight, weight * (sample.verdict == "drop"))
        for kind, key in keys.items():
            amounts = self._amounts[kind]
            amounts[sample.interface, key].add(amount)
            if len(amounts) > 2 * _MOST_KEYS:
                for light, _ in heapq.nsmallest(_MOST_KEYS, amounts.items(), _packets):
                    del amounts[light]

    def summary(self, seconds: Mapping[str, float], most_rows: int) -> Summary:
        total, rows = Amount(), {}
        for kind, amounts in self._amounts.items():
            rates = defaultdict[Key, Amount](Amount)
            for (interface, key), amount in amounts.items():
                rates[key].add(amount, 1 / seconds[interface] if seconds[interface] > 0 else 0)
            room = len(rates) if kind is VERDICT else most_rows
            rows[kind] = heapq.nlargest(room, rates.items(), _packets)
        for _, rate in rows[VERDICT]:
            total.add(rate)
        return Summary(dict(seconds), total, rows)


def _packets(row: tuple[object, Amount]) -> float:
    return row[1].packets
