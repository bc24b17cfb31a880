"""A dynamic set in the first map layout: a hash table, a trie, and an index of hints and a heap."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Iterable
from typing import TYPE_CHECKING

from xdpp.model.prefix import Family, Prefix
from xdpp.runtime.datapaths.sets import Owned, among, surplus
from xdpp.runtime.datapaths.xdp.sets.keys import (
    FAMILY_OF,
    MAP_KINDS,
    UNUSED_BITS,
    halves,
    hash_of,
    sought,
)
from xdpp.runtime.state.expiries import Expiries

if TYPE_CHECKING:
    from xdpp.artifact.xdp import MapLayout
    from xdpp.runtime.datapaths.xdp.instance import Instance

_BY_PACKET, _BY_OPERATOR = 0, 1
_WORD = struct.Struct("<Q")
_HEADER_BYTES, _HEAP_ITEM_BYTES = 128, 32

_KEY = struct.Struct("<QQHHI")
_TRIE_KEY = struct.Struct("<II16s")
_TRIE_VALUE = struct.Struct("<QQ")
_HAS_HOSTS, _HAS_PREFIXES, _INHERITED_LENGTHS, _HAS_QUEUED, _QUEUED = 8, 12, 16, 24, 68


class FirstMaps:
    def __init__(self, instance: Instance, layout: MapLayout) -> None:
        maps = (instance.maps[f"{kind}_of_{layout.map}"] for kind in MAP_KINDS)
        index, self._entries, self._trie = maps
        self._index, self._lengths = index.memory, layout.lengths
        self._size: int = layout.size
        self._hint_bits: int = layout.hint_bits
        self._host_hints = _HEADER_BYTES + (2 << self._hint_bits)
        self._heap = self._host_hints + (1 << self._hint_bits)
        self._heap_end = self._heap + self._size * _HEAP_ITEM_BYTES
        self._listed_expiries = self._heap_end + _HEAP_ITEM_BYTES

    def start(self, seed: int, added: Expiries) -> None:
        _WORD.pack_into(self._index, 0, seed)
        added = sought(added, self._lengths, self._index, _INHERITED_LENGTHS)
        self._entries.update({_key(each, _BY_PACKET): _WORD.pack(t) for each, t in added.items()})
        in_order = sorted(added, key=added.__getitem__)  # which makes a heap
        heap = b"".join(_WORD.pack(added[each]) + _key(each, _BY_PACKET) for each in in_order)
        self._index[self._heap : self._heap + len(heap)] = heap
        for hint, bit in self._hints(added):
            self._index[_HEADER_BYTES + 2 * hint] |= 1 << bit
            self._index[_HEADER_BYTES + 2 * hint + 1] += 1
        self._index[_HAS_QUEUED] = bool(added)
        struct.pack_into("<I", self._index, _QUEUED, len(added))

    def take_in(self, added: Expiries) -> None:
        """Forgets them: once the program runs, nothing else can add to its heap."""

    def remove_added(self, prefixes: Iterable[Prefix]) -> None:
        """Makes them expire.

        Only the program may remove one, or reorder its heap. But a time in the heap is only a
        lower bound, so it is safe to zero one with its ancestors, and that place is reused first.
        """
        keys = {_key(prefix, _BY_PACKET) for prefix in prefixes}
        self._entries.overwrite(keys, bytes(_WORD.size))
        heap = memoryview(self._index)[self._heap : self._heap_end]
        times = heap.cast("Q")[:: _HEAP_ITEM_BYTES // 8]
        items = enumerate(struct.iter_unpack("8x24s", heap)) if keys else ()
        for place in [place for place, (key,) in items if key in keys]:
            while place >= 0 and times[place]:
                times[place], place = 0, (place - 1) // 2

    def trim(self, now: int) -> None:
        self.remove_added(surplus(self._size, self.read(), now))

    def settle(self) -> None:
        """It has only the one structure."""

    def losses(self) -> tuple[None, None]:
        return None, None

    def read(self) -> Owned:
        """The packet path's entries and the operator's, expired ones too."""
        owned: Owned = ({}, {})
        for key, value in self._entries.items():
            high, low, number, length, owner = _KEY.unpack(key)
            family = FAMILY_OF[number]
            prefix = Prefix(family, (high << 64 | low) >> UNUSED_BITS[family], length)
            owned[owner][prefix] = _WORD.unpack_from(value)[0]
        for key, value in self._trie.items():
            bits, number, address = _TRIE_KEY.unpack(key)
            family = FAMILY_OF[number]
            prefix = Prefix(family, int.from_bytes(address) >> UNUSED_BITS[family], bits - 32)
            owned[_BY_OPERATOR][prefix] = _TRIE_VALUE.unpack(value)[1]
        return owned

    def find(self, prefixes: Iterable[Prefix]) -> Owned:
        return among(self.read(), prefixes)

    def count_listed(self, now: int) -> int:
        return sum(now < expiry for expiry in self.read()[1].values())

    def write_listed(self, before: Expiries, after: Expiries) -> None:
        """Changes the operator's entries. An address that stays is covered at every step."""
        held = self.read()[1]
        before, after = held, {e: t for e, t in held.items() if e not in before} | after
        (old_hosts, old_prefixes), (hosts, prefixes) = _split(before), _split(after)
        changed = {host: t for host, t in hosts.items() if old_hosts.get(host) != t}
        removed = old_hosts.keys() - hosts.keys()
        for hint, bit in self._hints(changed):
            self._index[self._host_hints + hint] |= 1 << bit
        self._index[_HAS_HOSTS] |= bool(hosts)
        self._index[_HAS_PREFIXES] |= bool(prefixes)
        if prefixes != old_prefixes:
            self._trie.update(dict(_trie_items(prefixes)))
        self._entries.delete(_key(host, _BY_OPERATOR) for host in removed)
        packed = {_key(host, _BY_OPERATOR): _WORD.pack(t) for host, t in changed.items()}
        self._entries.update(packed)
        self._trie.delete(map(_trie_key, old_prefixes.keys() - prefixes.keys()))
        if removed and len(hosts) <= 8192 + 8 * len(removed):  # a stale hint only costs a lookup
            hints = bytearray(1 << self._hint_bits)
            for hint, bit in self._hints(hosts):
                hints[hint] |= 1 << bit
            self._index[self._host_hints : self._heap] = hints
        self._index[_HAS_HOSTS], self._index[_HAS_PREFIXES] = bool(hosts), bool(prefixes)
        expiries = array("Q", sorted(after.values(), reverse=True)).tobytes()
        expiries, start = expiries.ljust(8 * len(before), b"\0"), self._listed_expiries
        self._index[start : start + len(expiries)] = expiries

    def _hints(self, prefixes: Iterable[Prefix]) -> Iterable[tuple[int, int]]:
        (seed,) = _WORD.unpack_from(self._index)
        for prefix in prefixes:
            yield divmod(hash_of(seed, *halves(prefix)) >> 64 - 3 - self._hint_bits, 8)


def _split(entries: Expiries) -> Owned:
    """Into single addresses and wider prefixes."""
    parts: Owned = ({}, {})
    for prefix, expiry in entries.items():
        parts[prefix.length + UNUSED_BITS[prefix.family] < 128][prefix] = expiry
    return parts


def _key(prefix: Prefix, owner: int) -> bytes:
    return _KEY.pack(*halves(prefix), prefix.family, prefix.length, owner)


def _trie_key(prefix: Prefix) -> bytes:
    address = prefix.address << UNUSED_BITS[prefix.family]
    return _TRIE_KEY.pack(32 + prefix.length, prefix.family, address.to_bytes(16))


def _trie_items(prefixes: Expiries) -> Iterable[tuple[bytes, bytes]]:
    around: list[tuple[tuple[Family, int], int]] = []  # each one's end, and its latest expiry
    for prefix in sorted(prefixes):
        while around and around[-1][0] < (prefix.family, prefix.address):
            around.pop()
        latest = max(prefixes[prefix], around[-1][1] if around else 0)
        around.append(((prefix.family, prefix.range.last), latest))
        yield _trie_key(prefix), _TRIE_VALUE.pack(latest, prefixes[prefix])
