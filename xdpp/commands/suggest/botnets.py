"""Finds the few sources that send far more than a service's other clients."""

import numpy as np

from xdpp.commands.suggest.table import Mask, Table, count, distinct, repeats, share
from xdpp.model import fields

_FEWEST_BOTS, _MOST_NAMED = 5, 256
_GAP = 3


def heavy_senders(table: Table, service: Mask) -> Mask | None:
    """Real clients differ widely too, but leave no gap between the busy and the rest."""
    sent = repeats(table.source, service)
    counts = np.sort(np.unique(table.source[service], return_counts=True)[1])[::-1]
    cuts = np.arange(_FEWEST_BOTS, len(counts) * 9 // 10 - 5)
    cuts = cuts[np.cumsum(counts)[cuts - 1] > 0.3 * count(service)]
    if not len(cuts):
        return None
    slack = 1 + cuts // 10  # a few of either side may stray into the gap
    wide = counts[cuts - slack] / (counts[cuts + slack] + 2)
    if wide.max() < _GAP:
        return None
    cuts = cuts[wide >= 0.7 * wide.max()]
    cut = cuts[np.argmax(counts[cuts - 1] / counts[cuts])]
    heavy = service & (sent >= counts[cut - 1])
    # Players keep one flow each, and stand out from visitors who only ask who is playing.
    is_steady = distinct(table.flow, heavy) < 2 * cut
    regulars = distinct(table.flow, service & ~heavy & (repeats(table.flow, service) > 3))
    return None if is_steady and regulars < 10 else heavy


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
