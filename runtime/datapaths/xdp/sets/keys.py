"""What every map layout has alike: how a prefix is a key, and which lengths the program seeks."""

from collections import Counter
from collections.abc import Mapping
from mmap import mmap

from xdpp.model.prefix import Family, Prefix
from xdpp.runtime.state.expiries import Expiries

MAP_KINDS = ("index", "entries", "prefixes")
FAMILY_OF = {family.value: family for family in Family}
UNUSED_BITS = {family: 128 - family.bits for family in Family}  # an IPv4 address is at the top

_MOST_INHERITED_LENGTHS = 4
_ALL_64 = 2**64 - 1


def halves(prefix: Prefix) -> tuple[int, int]:
    address = prefix.address << UNUSED_BITS[prefix.family]
    return address >> 64, address & _ALL_64


def hash_of(seed: int, high: int, low: int) -> int:
    """`hash_in` of dynamic.h."""
    mixed = (seed ^ high) * 0x9E3779B97F4A7C15 & _ALL_64
    return (mixed ^ mixed >> 32 ^ low) * 0xD6E8FEB86659FD93 & _ALL_64


def sought(added: Expiries, lengths: Mapping[str, list[int]], index: mmap, place: int) -> Expiries:
    """Has the program look for their lengths too, and leaves out those that it cannot.

    `lengths` are its own, and the others are at that place in the index.
    """
    known = {}
    for number, family in enumerate(Family):
        start = place + number * _MOST_INHERITED_LENGTHS
        stored = index[start : start + _MOST_INHERITED_LENGTHS].rstrip(b"\0")
        own = [*lengths[family.keyword], *(each - 1 for each in stored)]
        new = Counter(e.length for e in added if e.family is family and e.length not in own)
        more = [length for length, _ in new.most_common(_MOST_INHERITED_LENGTHS - len(stored))]
        stored += bytes(length + 1 for length in more)
        index[start : start + len(stored)] = stored
        known[family] = own + more
    return {each: t for each, t in added.items() if each.length in known[each.family]}
