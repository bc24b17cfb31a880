"""A large IPv4 set, as whole /24s in a bitmap and what is left over in a hash table of /28s.

Neither unit a search, and their few reads do not wait for each other.
"""

import numpy as np

from xdpp.artifact.tables.table import Lookup, Table, array_of
from xdpp.model.ranges import Integers, Ranges

_MULTIPLIERS = (0x9E3779B1, 0x85EBCA6B)  # as in tables.h. Odd, so no two /28s hash alike
_MOST_PIECES_A_RANGE = 3  # past this, sorted edges are smaller
_LEAST_BUCKETS = 2**13  # a bucket then spans so few hashes that 15 low bits tell them apart
_LOADS = (0.85, 0.75, 0.5)  # two buckets of two slots can be filled to 0.89
_MOST_ROUNDS = 2000
_KEYS_AT_ONCE = 2**16  # which keeps the working memory small


def block_table(values: Ranges, most_pieces: int = 0) -> Table | None:
    """None if the set's ranges have too many ragged ends."""
    whole = _whole_blocks(values)
    rest = values - Ranges(whole.bounds << 8)
    lookups = {"a bitmap of /24s": _bitmap(whole)} if whole else {}
    if rest:
        hashed = _hash_table(rest, most_pieces or _MOST_PIECES_A_RANGE * values.span_count)
        if hashed is None:
            return None
        lookups["a hash table of /28s"] = hashed
    return Table(" and ".join(lookups), "u32", tuple(lookups.values()))


def _whole_blocks(values: Ranges) -> Ranges:
    starts, ends = values.bounds[0::2] + 255 >> 8, values.bounds[1::2] >> 8
    is_whole = starts < ends
    return Ranges.from_arrays(starts[is_whole], ends[is_whole] - 1)


def _bitmap(blocks: Ranges) -> Lookup:
    """256 bits for each /16. Those that are alike, as most are, share them."""
    flips = np.zeros(2**24 + 1, dtype=np.uint8)
    flips[blocks.bounds] = 1
    bits = np.packbits(np.bitwise_xor.accumulate(flips[:-1]), bitorder="little")
    leaves, index = np.unique(bits.view("V32"), return_inverse=True)
    arrays = array_of("u16", "index", index.astype("<u2")), array_of("u8", "leaves", leaves, 1)
    return Lookup("in_blocks", arrays, (len(leaves),), weight=4)


def _hash_table(addresses: Ranges, most_pieces: int) -> Lookup | None:
    if (pieces := _pieces(addresses, most_pieces)) is None:
        return None
    keys, members = pieces
    for load in _LOADS:
        buckets = max(_LEAST_BUCKETS, int(len(keys) / 2 / load))
        if (owners := _cuckoo(keys, buckets)) is not None:
            is_taken = owners >= 0
            numbers, choices = owners[is_taken] >> 1, (owners[is_taken] & 1).astype(np.uint32)
            tags = choices << 15 | _hashes(keys[numbers], choices) & 0x7FFF
            entries = np.zeros(2 * buckets, dtype="<u4")
            entries[is_taken] = tags << 16 | members[numbers]
            return Lookup("in_pieces", (array_of("u32", "slots", entries),), (buckets,), weight=12)
    return None


def _pieces(addresses: Ranges, most: int) -> tuple[Integers, Integers] | None:
    """Each /28 that the ranges touch, and which of its 16 addresses they hold."""
    firsts, lasts = (
        addresses.bounds[0::2].astype(np.uint32),
        (addresses.bounds[1::2] - 1).astype(np.uint32),
    )
    counts = (lasts >> 4) - (firsts >> 4) + 1
    if (total := int(counts.sum())) > most:
        return None
    ends = counts.cumsum(dtype=np.uint32)
    starts = ends - counts
    keys = np.arange(total, dtype=np.uint32) + np.repeat((firsts >> 4) - starts, counts)
    members = np.full(total, 0xFFFF, dtype=np.uint16)
    members[starts] = 0xFFFF << (firsts & 15) & 0xFFFF
    members[ends - 1] &= (0xFFFF >> 15 - (lasts & 15)).astype(np.uint16)
    distinct = np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1])))
    return keys[distinct], np.bitwise_or.reduceat(members, distinct)


def _hashes(keys: Integers, choices: Integers) -> Integers:
    hashes: Integers = keys * np.array(_MULTIPLIERS, dtype=np.uint32)[choices] & 2**28 - 1
    return hashes


def _cuckoo(keys: Integers, buckets: int) -> Integers | None:
    """For each slot -1, or twice the number of its key, plus which of its two buckets this is."""
    owners = np.full(2 * buckets, -1, dtype=np.int32)
    homeless = np.arange(0, 2 * len(keys), 2, dtype=np.int32)
    for turn in range(_MOST_ROUNDS):
        groups = (homeless[n : n + _KEYS_AT_ONCE] for n in range(0, len(homeless), _KEYS_AT_ONCE))
        homeless = np.concatenate([_move_in(each, keys, owners, turn) for each in groups]) ^ 1
        if len(homeless) == 0:
            return owners
    return None


def _move_in(homeless: Integers, keys: Integers, owners: Integers, turn: int) -> Integers:
    """All at once. Returns those who lost to another, and those who were put out."""
    hashes = _hashes(keys[homeless >> 1], homeless & 1).astype(np.int64)
    coin = hashes * (2 * turn + 1) >> 10 & 1
    wanted = (hashes * (len(owners) // 2) >> 28) * 2 + coin
    wanted ^= owners[wanted] >= 0
    evicted = owners[wanted]
    owners[wanted] = -1
    np.maximum.at(owners, wanted, homeless)
    has_won = owners[wanted] == homeless
    return np.concatenate((homeless[~has_won], evicted[has_won & (evicted >= 0)]))
