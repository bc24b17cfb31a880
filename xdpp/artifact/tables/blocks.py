"""A large IPv4 set, as whole /24s in a bitmap and what is left over in a hash table of /28s.

Neither unit a search, and their few reads do not wait for each other.
"""

import numpy as np
from numpy.typing import NDArray

from xdpp.artifact.tables.table import Lookup, Table, array_of
from xdpp.model.ranges import Ranges

_Integers = NDArray[np.int64]

_MULTIPLIERS = (0x9E3779B1, 0x85EBCA6B)  # as in tables.h. Odd, so no two /28s hash alike
_MOST_PIECES_A_RANGE = 3  # past this, sorted edges are smaller
_LEAST_BUCKETS = 2**13  # a bucket then spans so few hashes that 15 low bits tell them apart
_LOADS = (0.85, 0.75, 0.5)  # two buckets of two slots can be filled to 0.89
_MOST_ROUNDS = 2000


def block_table(values: Ranges) -> Table | None:
    """None if the set's ranges have too many ragged ends."""
    starts, ends = values.bounds[0::2] + 255 >> 8, values.bounds[1::2] >> 8
    is_whole = starts < ends
    whole = Ranges.from_arrays(starts[is_whole], ends[is_whole] - 1)
    rest = values - Ranges(whole.bounds << 8)
    lookups = {"a bitmap of /24s": _bitmap(whole)} if whole else {}
    if rest:
        hashed = _hash_table(rest, _MOST_PIECES_A_RANGE * values.span_count)
        if hashed is None:
            return None
        lookups["a hash table of /28s"] = hashed
    return Table(" and ".join(lookups), "u32", tuple(lookups.values()))


def _bitmap(blocks: Ranges) -> Lookup:
    """256 bits for each /16. Those that are alike, as most are, share them."""
    flips = np.zeros(2**24 + 1, dtype=np.uint8)
    flips[blocks.bounds] = 1
    bits = np.packbits(np.bitwise_xor.accumulate(flips[:-1]), bitorder="little")
    leaves, index = np.unique(bits.view("V32"), return_inverse=True)
    arrays = array_of("u16", "index", index.astype("<u2")), array_of("u8", "leaves", leaves, 1)
    return Lookup("in_blocks", arrays, (len(leaves),), weight=4)


def _hash_table(addresses: Ranges, most_pieces: int) -> Lookup | None:
    firsts, lasts = addresses.bounds[0::2], addresses.bounds[1::2] - 1
    counts = (lasts >> 4) - (firsts >> 4) + 1
    if counts.sum() > most_pieces:
        return None
    keys, members = _pieces(firsts, lasts, counts)
    hashes = np.stack([keys * multiplier & 2**28 - 1 for multiplier in _MULTIPLIERS])
    for load in _LOADS:
        buckets = max(_LEAST_BUCKETS, int(len(keys) / 2 / load))
        if placed := _cuckoo(hashes * buckets >> 28, buckets):
            slots, choices = placed
            tags = choices << 15 | hashes[choices, np.arange(len(keys))] & 0x7FFF
            entries = np.zeros(2 * buckets, dtype="<u4")
            entries[slots] = tags << 16 | members
            return Lookup("in_pieces", (array_of("u32", "slots", entries),), (buckets,), weight=12)
    return None


def _pieces(firsts: _Integers, lasts: _Integers, counts: _Integers) -> tuple[_Integers, _Integers]:
    """Each /28 that the ranges touch, and which of its 16 addresses they hold."""
    keys = np.arange(counts.sum()) + np.repeat((firsts >> 4) - (counts.cumsum() - counts), counts)
    lowest = np.maximum(np.repeat(firsts, counts) - (keys << 4), 0)
    highest = np.minimum(np.repeat(lasts, counts) - (keys << 4), 15)
    distinct = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[distinct], np.bitwise_or.reduceat((2 << highest) - (1 << lowest), distinct)


def _cuckoo(candidates: _Integers, buckets: int) -> tuple[_Integers, _Integers] | None:
    """Each key's slot, and which of its two buckets that is in. All homeless keys move at once."""
    owners = np.full(2 * buckets, -1)
    homeless = np.arange(candidates.shape[1])
    choices = np.zeros_like(homeless)
    for turn in range(_MOST_ROUNDS):
        first = 2 * candidates[choices[homeless], homeless]
        coin = (homeless + 1) * _MULTIPLIERS[0] * (2 * turn + 1) >> 20 & 1
        wanted = first + np.where(owners[first + coin] < 0, coin, 1 - coin)
        slots, winners = np.unique(wanted, return_index=True)
        evicted = owners[slots]
        owners[slots] = homeless[winners]
        homeless = np.concatenate((np.delete(homeless, winners), evicted[evicted >= 0]))
        choices[homeless] ^= 1
        if len(homeless) == 0:
            taken = np.flatnonzero(owners >= 0)
            return taken[np.argsort(owners[taken])], choices
    return None
