"""Finds the few sources that send far more than a service's other clients."""

import numpy as np

from xdpp.commands.suggest.table import (
    Column,
    Mask,
    Table,
    commonest,
    count,
    distinct,
    repeats,
    share,
)
from xdpp.model import fields

_FEWEST_BOTS, _MOST_NAMED = 5, 256
_VISIT = 30  # packets; a real visitor sends as many in a moment


def heavy_senders(table: Table, service: Mask, gap: float) -> Mask | None:
    """Real clients differ widely too, but leave no gap between the busy and the rest.

    `gap` is how many times the busy must outnumber those that send half as much or more.
    """
    sent, flow_sizes = repeats(table.source, service), repeats(table.flow, service)
    # Counting flows is surer, since one upload makes any client busy.
    starts = table.nothing.copy()
    starts[np.flatnonzero(service)[np.unique(table.flow[service], return_index=True)[1]]] = True
    if (heavy := _above_gap(table, starts, gap)) is not None:
        return service & heavy
    if (heavy := _above_gap(table, service, gap)) is None:
        return None
    heavy &= service
    if np.median(sent[heavy]) < _VISIT or not _stay(table, heavy):
        return None
    # Players keep one flow each, and stand out from visitors who only ask who is playing.
    is_steady = np.median(flow_sizes[heavy] / sent[heavy]) > 0.5
    regulars = service & (flow_sizes > 3) & (4 * sent < np.median(sent[heavy]))
    return None if is_steady and distinct(table.flow, regulars) < 10 else heavy


def are_clients(table: Table, heavy: Mask, light: Mask) -> bool:
    """Whether the light senders are the ones that look like a tool's, with forged sources."""

    def sameness(column: Column, packets: Mask) -> float:
        return commonest(column[packets])[0][1] / count(packets) if count(packets) else 0

    traits = (fields.TCP_FLAGS, fields.TCP_WINDOW, fields.TTL, fields.PAYLOAD_LENGTH)
    return count(light) > count(heavy) / 4 and any(
        sameness(table[each], light) > 0.9 and sameness(table[each], heavy) < 0.6 for each in traits
    )


def _stay(table: Table, packets: Mask) -> bool:
    """Whether most of their sources send from start to end. Real visitors come and go."""
    rows = np.flatnonzero(packets)
    firsts = np.unique(table.source[rows], return_index=True)[1]
    lasts = len(rows) - 1 - np.unique(table.source[rows[::-1]], return_index=True)[1]
    return bool(np.median(lasts - firsts) > 0.7 * len(rows))


def _above_gap(table: Table, packets: Mask, gap: float) -> Mask | None:
    counts = np.sort(np.unique(table.source[packets], return_counts=True)[1])[::-1]
    cuts = np.arange(_FEWEST_BOTS, len(counts) - 5)
    cuts = cuts[(np.cumsum(counts)[cuts - 1] > 0.3 * count(packets)) & (counts[cuts - 1] >= 8)]
    runners_up = np.searchsorted(-counts, -counts[cuts - 1] / 2, side="right") - cuts
    quiet = len(counts) - cuts - runners_up  # with too few, all the clients are just alike
    widths = cuts / (runners_up + 2) * (quiet >= np.maximum(cuts / 5, 5))
    if not any(widths >= gap):
        return None
    # The highest gap, since busy clients may lie above a lower one.
    is_near = cuts <= 2 * cuts[widths >= gap][0] + 2
    steps = counts[cuts - 1] / counts[cuts]
    is_near |= np.cumsum(~is_near & (widths < gap)) == 0
    cut = cuts[np.argmax(np.where(is_near, widths * steps, 0))]
    return repeats(table.source, packets) >= int(counts[cut - 1])


def nameable(table: Table, flood: Mask, ordinary: Mask) -> Mask:
    """The flood's packets whose sources seem real and are no clients; or none, if few are.

    Real hosts each keep their distance, and are at different ones. A forger's packets all
    travel one path, so they have one TTL, or else random ones.
    """
    paths = table.source << 8 | table[fields.TTL]
    sent = repeats(table.source, flood)
    is_steady = repeats(paths, flood) > 0.9 * sent
    real = flood & (sent >= 10) & is_steady & (repeats(table.source, ordinary) <= 0.02 * sent)
    is_few = distinct(table.source, real) <= _MOST_NAMED
    is_spread = distinct(table[fields.TTL], real) >= 4
    return real if is_few and is_spread and share(real, flood) > 0.9 else table.nothing
