"""Puts most of the operator's entries in tables like a static set's, which hold no expiries."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdpp.artifact.set_layout import FlatRoom
from xdpp.artifact.tables.blocks import block_table
from xdpp.artifact.tables.table import Lookup
from xdpp.artifact.tables.tree import tree_table
from xdpp.model.ranges import Ranges
from xdpp.runtime.datapaths.xdp.sets.index import Index

_KEY = np.dtype([("bits", "<u4"), ("family", "<u4"), ("high", ">u8"), ("low", ">u8")])
_FLAGS = {"in_blocks": 4, "in_pieces": 8, "rank_in_tree": 16}  # `enum listed_state` in dynamic.h


class Flat(NamedTuple):
    lookups: list[Lookup]
    until: int  # the first expiry among their entries
    left: tuple[bytes, bytes]  # the keys and values of the others

    def write(self, index: Index) -> None:
        shape = index.shape
        places = {
            "index": shape.blocks,
            "leaves": shape.leaves,
            "slots": shape.pieces,
            "nodes": shape.tree,
        }
        for lookup in self.lookups:
            for array in lookup.arrays:
                index.view(places[array.role])[: len(array.data)] = array.data
            if lookup.function == "in_pieces":
                index.bucket_count = lookup.constants[0]
            elif lookup.function == "rank_in_tree":
                index.tree_depth = lookup.constants[1]
            index.state |= _FLAGS[lookup.function]
        index.flat_until = self.until


def flatten(packed_keys: bytes, packed_values: bytes, now: int, room: FlatRoom) -> Flat:
    """Some entry is live."""
    keys, values = (
        np.frombuffer(packed_keys, _KEY),
        np.frombuffer(packed_values, "<u8").reshape(-1, 2),
    )
    expiries, lengths = values[:, 0], keys["bits"].astype(np.int64) - 32
    until = _horizon(expiries[expiries > now])
    lasting = expiries >= until
    is_flat, lookups = np.zeros_like(lasting), []
    ipv4 = lasting & (keys["family"] == 4)
    # A /25 is eight pieces, so many such may not fit.
    for chosen in (ipv4, ipv4 & ((lengths <= 24) | (lengths >= 28))):
        if chosen.any() and (found := _ipv4(keys[chosen], lengths[chosen], room)):
            is_flat, lookups = chosen, found
            break
    ipv6 = lasting & (keys["family"] == 6)
    if ipv6.any() and (found := _ipv6(keys[ipv6], lengths[ipv6], room)):
        is_flat, lookups = is_flat | ipv6, lookups + found
    return Flat(lookups, until, (keys[~is_flat].tobytes(), values[~is_flat].tobytes()))


def _horizon(expiries: NDArray[np.uint64]) -> int:
    """That of a feed, whose entries end together; or else one that nine in ten outlast."""
    times, counts = np.unique(expiries, return_counts=True)
    if 2 * counts.max() >= len(expiries):
        return int(times[counts.argmax()])
    return int(np.sort(expiries)[len(expiries) // 10])


def _ipv4(keys: NDArray[np.void], lengths: NDArray[np.int64], room: FlatRoom) -> list[Lookup]:
    firsts = (keys["high"] >> np.uint64(32)).astype(np.int64)
    table = block_table(
        Ranges.from_arrays(firsts, firsts + (1 << 32 - lengths) - 1), 2 * room.buckets
    )
    most = {"in_blocks": room.leaves, "in_pieces": room.buckets}
    lookups = list(table.lookups) if table else []
    return lookups if all(each.constants[0] <= most[each.function] for each in lookups) else []


def _ipv6(keys: NDArray[np.void], lengths: NDArray[np.int64], room: FlatRoom) -> list[Lookup]:
    firsts = keys["high"].astype(object) << 64 | keys["low"].astype(object)
    lasts = firsts + (1 << (128 - lengths).astype(object)) - 1
    (lookup,) = tree_table(Ranges.from_arrays(firsts, lasts), is_wide=True).lookups
    return [lookup] if lookup.constants[0] <= room.nodes else []
