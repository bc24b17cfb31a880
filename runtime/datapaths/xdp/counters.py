"""Reads each rule's counters."""

import struct

from xdpp.runtime.datapaths.inheritance import Counts, total
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.linux.bpf.handles import FIRST, Map

_COUNTER = struct.Struct("<5Q")


def read_counters(instance: Instance) -> list[Counts]:
    """In the order of the manifest's rules: over all CPUs, and since the rule last changed."""
    per_cpu = [value for _, value in instance.maps["counters"].items()]
    if "carried" not in instance.maps:
        return [total(_COUNTER.iter_unpack(each)) for each in per_cpu]
    carried = _COUNTER.iter_unpack(instance.maps["carried"].get(FIRST))
    return [
        total((before, *_COUNTER.iter_unpack(each)))
        for before, each in zip(carried, per_cpu, strict=True)
    ]


def carry_counters(olds: list[Instance], new: Instance, others: dict[str, Counts]) -> None:
    """Gives each unchanged rule its earlier counts. They sit apart from the program's own counters,
    so this cannot race with it, and can be done again once the old programs have stopped."""
    earlier = {fingerprint: [counts] for fingerprint, counts in others.items()}
    for old in olds:
        for rule, counts in zip(old.manifest.rules, read_counters(old), strict=True):
            earlier.setdefault(rule.fingerprint, []).append(counts)
    totals = (total(earlier.get(rule.fingerprint, [])) for rule in new.manifest.rules)
    packed = b"".join(_COUNTER.pack(*counts) for counts in totals)
    if "carried" in new.maps:
        new.maps["carried"].put(FIRST, packed)
    else:
        new.maps["carried"] = Map.holding("xdpp_carried", packed)
