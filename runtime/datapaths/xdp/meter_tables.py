"""Reads the tables that templates/include/meters.h keeps, and disturbs nothing."""

import os
import time
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from xdpp.artifact import meter_layout as state
from xdpp.model.policy import Meter, RateMeter, Rule
from xdpp.model.prefix import Family
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.meters import MOST_LISTED, KeyUse, MeterTable, key_text, limit_share
from xdpp.runtime.datapaths.xdp.instance import Instance

_WAYS, _PORT_COUNT = 4, 511
_FAMILIES = {"meter": "any", "meter_ipv4": "ipv4", "meter_ipv6": "ipv6"}


def read_tables(instance: Instance, rules: Mapping[str, Rule]) -> Iterator[MeterTable]:
    for region in instance.manifest["xdp"]["meter_regions"]:
        rule = rules.get(region["rule"])
        if not (rule and rule.meter and region["role"] in _FAMILIES):
            continue
        meter, name = rule.meter, _FAMILIES[region["role"]]
        family = Family.IPV6 if name == "ipv6" else Family.IPV4
        shape = _WAYS << state.bucket_bits(meter), 1 + len(state.pack_key(meter.keys, family))
        memory, start = instance.maps["meters"].memory, 8 * region["first_word"]
        slots = np.frombuffer(memory, "<u8", shape[0] * shape[1], start).reshape(shape)
        states = slots[:, 0].astype(np.int64)
        used, limit = _used(meter, states, _now(meter)), limit_share(meter)
        live = np.flatnonzero(used > 0)
        busiest = live[np.argsort(-used[live], kind="stable")[:MOST_LISTED]]
        listed = tuple(
            KeyUse(_key(meter, family, slots[n, 1:].tolist()), min(share, 1), share > limit)
            for n, share in zip(busiest, used[busiest].tolist(), strict=True)
        )
        yield MeterTable(rule.name, name, len(live), meter.track, int((used > limit).sum()), listed)


def _now(meter: Meter) -> int:
    """times(2) counts the kernel's ticks from the same start as the program's CLOCK_TICKS."""
    if state.clock_for(meter) == "CLOCK_TICKS":
        return round(os.times().elapsed * SECOND)
    return time.monotonic_ns()


def _used(meter: Meter, states: NDArray[np.int64], now: int) -> NDArray[np.float64]:
    if isinstance(meter, RateMeter):
        rate = state.gcra_of(meter)
        return (states - (now << 4 >> rate.coarseness)) / float(max(rate.depth, 1))
    ports = np.where((states & ~_PORT_COUNT) > now, states & _PORT_COUNT, 0)
    return ports / float(meter.threshold)


def _key(meter: Meter, family: Family, words: list[int]) -> str:
    """Undoes `pack_key`: each piece went into the first word that had room."""
    taken, values = [0] * len(words), {}
    for key in meter.keys:
        bits = key.length(family) if key.is_address else 16
        value = 0
        for width in (min(bits, 64), max(bits - 64, 0)):
            word = next(n for n, count in enumerate(taken) if count + width <= 64)
            value = value << width | words[word] >> taken[word] & (1 << width) - 1
            taken[word] += width
        values[key.field] = value << family.bits - bits if key.is_address else value
    return key_text(meter, family, values)
