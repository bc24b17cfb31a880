"""Reads the tables that templates/include/meters.h keeps, and disturbs nothing."""

import os
import time
from collections.abc import Iterator, Mapping

from xdpp.artifact.meter_layout import WAYS, bucket_bits, clock_for, gcra_of, key_pieces
from xdpp.common.lazy import np
from xdpp.model.policy import Meter, RateMeter, Rule
from xdpp.model.prefix import Family
from xdpp.model.ranges import Integers
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.meters import MOST_LISTED, KeyUse, MeterTable, key_text, limit_share
from xdpp.runtime.datapaths.xdp.instance import Instance

_PORT_COUNT = 511
_FAMILIES = {"meter": "any", "meter_ipv4": "ipv4", "meter_ipv6": "ipv6"}


def read_tables(instance: Instance, rules: Mapping[str, Rule]) -> Iterator[MeterTable]:
    for region in instance.manifest.program.meter_regions:
        rule = rules.get(region.rule)
        if not (rule and rule.meter and region.role in _FAMILIES):
            continue
        meter, name = rule.meter, _FAMILIES[region.role]
        family = Family.IPV6 if name == "ipv6" else Family.IPV4
        last_word = max((word for *_, word, _ in key_pieces(meter.keys, family)), default=0)
        shape = WAYS << bucket_bits(meter), 2 + last_word
        memory, start = instance.maps["meters"].memory, 8 * region.first_word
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
    if clock_for(meter) == "CLOCK_TICKS":
        return round(os.times().elapsed * SECOND)
    return time.monotonic_ns()


def _used(meter: Meter, states: Integers, now: int) -> Integers:
    if isinstance(meter, RateMeter):
        rate = gcra_of(meter)
        ahead: Integers = states - (now << 4 >> rate.coarseness)
        return ahead / float(max(rate.depth, 1))
    ports = np.where((states & ~_PORT_COUNT) > now, states & _PORT_COUNT, 0)
    return ports / float(meter.threshold)


def _key(meter: Meter, family: Family, words: list[int]) -> str:
    values = {key.field: 0 for key in meter.keys}
    for key, half, bits, word, shift in key_pieces(meter.keys, family):
        below = family.bits - 64 * half - bits if key.is_address else 0
        values[key.field] |= (words[word] >> shift & (1 << bits) - 1) << below
    return key_text(meter, family, values)
