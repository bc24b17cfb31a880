"""Reads each rule's counters."""

import struct
from collections.abc import Iterable
from typing import NamedTuple

from xdpp.runtime.bpf.handles import FIRST, Map
from xdpp.runtime.xdp.instance import Instance

_COUNTER = struct.Struct("<5Q")


class Counts(NamedTuple):
    """`struct counter` in counters.h."""

    packets: int = 0
    bytes: int = 0
    evictions: int = 0
    events_skipped: int = 0
    events_lost: int = 0


def read_counters(instance: Instance) -> list[Counts]:
    """In the order of the manifest's rules: over all CPUs, and since the rule last changed."""
    per_cpu = [value for _, value in instance.maps["counters"].items()]
    if "carried" not in instance.maps:
        return [_total(_COUNTER.iter_unpack(each)) for each in per_cpu]
    carried = _COUNTER.iter_unpack(instance.maps["carried"].get(FIRST))
    return [
        _total((before, *_COUNTER.iter_unpack(each)))
        for before, each in zip(carried, per_cpu, strict=True)
    ]


def carry_counters(olds: list[Instance], new: Instance) -> None:
    """Gives each unchanged rule its earlier counts. They sit apart from the program's own counters,
    so this cannot race with it, and can be done again once the old programs have stopped."""
    earlier: dict[str, list[Counts]] = {}
    for old in olds:
        for rule, counts in zip(old.manifest["rules"], read_counters(old), strict=True):
            earlier.setdefault(rule["fingerprint"], []).append(counts)
    totals = (_total(earlier.get(rule["fingerprint"], [])) for rule in new.manifest["rules"])
    packed = b"".join(_COUNTER.pack(*counts) for counts in totals)
    if "carried" in new.maps:
        new.maps["carried"].put(FIRST, packed)
    else:
        new.maps["carried"] = Map.holding("xdpp_carried", packed)


def _total(parts: Iterable[tuple[int, ...]]) -> Counts:
    return Counts(*map(sum, zip(*parts, strict=True)))
